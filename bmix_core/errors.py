"""Errors that are the user's to act on. Interfaces show their text, never a traceback."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

type Spelling = Callable[[str, Any], str]
"""How one interface writes an option, given its name and a value or None. Empty if it has none."""


@dataclass(frozen=True)
class Remedy:
    """A way forward. `action` reads well on its own; `option` and `value` say how to take it."""

    action: str
    option: str | None = None
    value: Any = None


def as_keyword(option: str, value: Any = None) -> str:
    return option if value is None else f"{option}={value!r}"


class InputError(ValueError):
    """Input that cannot be used.

    `cause` names the place and what is wrong there. With `option`, that option is the subject of
    its first sentence, as in `InputError("must be positive.", option="fdr")`.
    """

    def __init__(self, cause: str = "", *remedies: Remedy, option: str | None = None) -> None:
        super().__init__(cause)
        self.cause, self.remedies, self.option = cause, remedies, option

    def worded(self, spell: Spelling) -> str:
        """The whole message, with options as `spell` writes them."""
        ways = [
            f"{way.action} ({how})" if way.option and (how := spell(way.option, way.value))
            else way.action
            for way in self.remedies
        ]  # fmt: skip
        advice = ", or ".join(filter(None, [", ".join(ways[:-1]), *ways[-1:]]))
        subject = self.option and (spell(self.option, None) or self.option)
        parts = (subject, self.cause, advice and f"{advice[0].upper()}{advice[1:]}.")
        return " ".join(filter(None, parts))

    def __str__(self) -> str:
        return self.worded(as_keyword)

    def __reduce__(self) -> tuple[Any, ...]:
        # By fields, so that a subclass with its own signature can leave a worker process.
        return type(self).__new__, (type(self),), vars(self)


class HitsOnlyError(InputError):
    """The input holds only strong signals, so it cannot describe the noise or the genome."""


class NotConvergedError(InputError):
    """A fit did not converge, so there is no result to show."""


class TooLargeError(InputError):
    """The input is past a stated limit."""
