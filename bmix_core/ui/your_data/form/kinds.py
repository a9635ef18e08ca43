"""The kinds of control: what each shows, and what it then gives a `Request`."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum
from typing import Any

from bmix_core.analysis.request import Request
from bmix_core.errors import InputError
from bmix_core.model.questions.parser import parse_questions
from bmix_core.ui.kinds import Choice, Number
from bmix_core.ui.your_data.workspace import Workspace


class Incomplete(InputError):
    """Nothing is wrong, but the visitor has more to give before a fit can start."""


class Section(Enum):
    """Where a control stands on the page."""

    DATA = "Data"
    REFERENCES = "LD and genes"
    STUDY = "Study"
    PRIOR = "Prior"
    NOISE = "Noise"
    LOCI = "Regions and loci"
    QUESTIONS = "Questions"
    DOWNLOAD = "Download"


OPTION_SECTIONS = (Section.PRIOR, Section.NOISE, Section.LOCI)
"""The columns under Options."""
AFTER_THE_FIT = (Section.QUESTIONS, Section.DOWNLOAD)


@dataclass(frozen=True)
class Control:
    """`name` is the field of `Request` that it sets. The request says when that applies."""

    name: str
    label: str
    help: str
    _: KW_ONLY
    section: Section | None = None
    reads: bool = False
    """Whether it changes what is read from the data."""
    when: Callable[[Workspace], bool] = lambda workspace: True
    """A further condition for showing and applying it."""

    @property
    def initial(self) -> Any:
        return getattr(Request, self.name, None)

    def shown(self, workspace: Workspace) -> Any:
        return workspace.options.get(self.name, self.initial)

    def is_changed(self, workspace: Workspace) -> bool:
        return bool(self.shown(workspace) != self.initial)

    def value(self, workspace: Workspace) -> Any:
        """What the request gets, once the control is changed."""
        return self.shown(workspace)

    def words(self, workspace: Workspace) -> str:
        return str(self.shown(workspace))

    def parts(self, workspace: Workspace) -> Iterator[Control]:
        """This control, and any that its state brings out."""
        yield self


@dataclass(frozen=True)
class Switch(Control):
    def words(self, workspace: Workspace) -> str:
        return "yes" if self.shown(workspace) else "no"


@dataclass(frozen=True, kw_only=True)
class NumberBox(Control):
    """It can be empty if the request's default is None."""

    kind: Number
    unit: int = 1
    placeholder: str = ""

    @property
    def initial(self) -> Any:
        default = super().initial
        return default and type(self.kind.step)(default / self.unit)

    def value(self, workspace: Workspace) -> Any:
        return self.shown(workspace) * self.unit


@dataclass(frozen=True, kw_only=True)
class Text(Control):
    """`parse` may raise ValueError, for which the visitor is told the `form`."""

    placeholder: str
    parse: Callable[[str], Any] = str
    form: str = ""

    @property
    def initial(self) -> str:
        return ""

    def is_changed(self, workspace: Workspace) -> bool:
        return bool(self.shown(workspace).strip(" ,;"))

    def value(self, workspace: Workspace) -> Any:
        text = self.shown(workspace).strip()
        try:
            return self.parse(text)
        except ValueError:
            raise InputError(f"must be {self.form}; not {text!r}.", option=self.name) from None


@dataclass(frozen=True, kw_only=True)
class Menu(Control):
    """The first choice is the default. A choice in `more` takes another control's value."""

    kind: Choice
    more: Mapping[str, Control] = field(default_factory=dict)
    as_buttons: bool = False

    @property
    def initial(self) -> str:
        return next(iter(self.kind.labels))

    def value(self, workspace: Workspace) -> Any:
        *_, last = self.parts(workspace)
        if last is self:
            return self.shown(workspace)
        if not last.is_changed(workspace):
            raise Incomplete(f"Still needed: “{last.label}”, or another choice of “{self.label}”.")
        return last.value(workspace)

    def words(self, workspace: Workspace) -> str:
        *_, last = self.parts(workspace)
        is_given = last is not self and last.is_changed(workspace)
        return last.words(workspace) if is_given else self.kind.labels[self.shown(workspace)]

    def parts(self, workspace: Workspace) -> Iterator[Control]:
        yield self
        if (further := self.more.get(self.shown(workspace))) is not None:
            yield further


@dataclass(frozen=True, kw_only=True)
class TraitMenu(Control):
    """One of `among`, which is empty while unknown. A name waits, unused, while it is absent."""

    among: Callable[[Workspace], Sequence[str]]
    placeholder: str

    def shown(self, workspace: Workspace) -> Any:
        name, known = super().shown(workspace), self.among(workspace)
        return name if name in known or not known else None


@dataclass(frozen=True, kw_only=True)
class TraitsMenu(TraitMenu):
    """Any number of `among` or, with `exactly`, that many."""

    exactly: int | None = None

    @property
    def initial(self) -> list[str]:
        return []

    def shown(self, workspace: Workspace) -> list[str]:
        known = self.among(workspace)
        return [name for name in workspace.options.get(self.name, ()) if name in known or not known]

    def value(self, workspace: Workspace) -> tuple[str, ...]:
        names = self.shown(workspace)
        return tuple(names) if self.exactly in (None, len(names)) else ()

    def words(self, workspace: Workspace) -> str:
        return ", ".join(self.shown(workspace))


@dataclass(frozen=True)
class Questions(Control):
    """Each is `NAME=EXPRESSION`. One that does not suit the last fit waits, unasked."""

    def value(self, workspace: Workspace) -> tuple[str, ...]:
        return tuple(text for text, mistake in self.judged(workspace) if mistake is None)

    def judged(self, workspace: Workspace) -> list[tuple[str, InputError | None]]:
        return [(text, _mistake(workspace, [text])) for text in self.shown(workspace)]

    def mistake(self, workspace: Workspace, text: str) -> InputError | None:
        """What is wrong with `text` as a further question."""
        names = (one.partition("=")[0] for one in self.shown(workspace))
        return _mistake(workspace, [text]) or _mistake(None, [*(f"{n}=x" for n in names), text])


def _mistake(workspace: Workspace | None, texts: list[str]) -> InputError | None:
    try:
        if workspace and workspace.fitted:
            result = workspace.fitted
            parse_questions(texts, result.traits, taken=result.model.prior.names)
        else:
            parse_questions(texts)
    except InputError as error:
        return error.with_traceback(None)
    return None


def regions(text: str) -> tuple[str, ...]:
    """Regions between spaces, semicolons or commas; a comma within a number is part of it."""
    return tuple(filter(None, re.split(r"[;\s]+|,(?!\d{3}(?!\d))", text)))


def numbers(text: str) -> tuple[float, ...]:
    return tuple(float(word) for word in re.split(r"[,;\s]+", text) if word)
