"""What a question says, and how it is written. Nothing here loads NumPy."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

KEYWORDS = ("and", "or", "not", "same", "opposite")
BARE_WORD = r"""[^\s(),'"]+"""


@dataclass(frozen=True)
class Trait:
    name: str


@dataclass(frozen=True)
class Signs:
    relation: Literal["same", "opposite"]
    first: str
    second: str


@dataclass(frozen=True)
class Not:
    part: Expression


@dataclass(frozen=True)
class Combination:
    by: Literal["and", "or"]
    parts: tuple[Expression, ...]


type Expression = Trait | Signs | Not | Combination


@dataclass(frozen=True)
class Question:
    name: str
    expression: Expression

    def __str__(self) -> str:
        return f"{self.name}={written(self.expression)}"

    @property
    def traits(self) -> tuple[str, ...]:
        """Those that it names, in the order of their first mention."""
        return tuple(dict.fromkeys(_named(self.expression)))

    @property
    def words(self) -> str:
        """What follows "variants that", such as "affect CAD and (LDL or TG)"."""
        return _in_words(self.expression)


def quoted(trait: str) -> str:
    """Any trait's name as an expression takes it."""
    if re.fullmatch(BARE_WORD, trait) and trait.lower() not in KEYWORDS:
        return trait
    return '"' + trait.replace('"', '""') + '"'


def written(expression: Expression) -> str:
    """Text that parses back to the same expression."""

    def enclosed(part: Expression) -> str:
        return f"({written(part)})" if isinstance(part, Combination) else written(part)

    match expression:
        case Trait(name):
            return quoted(name)
        case Signs(relation, first, second):
            return f"{relation}({quoted(first)}, {quoted(second)})"
        case Not(part):
            return f"not {enclosed(part)}"
        case Combination(by, parts):
            return f" {by} ".join(map(enclosed, parts))


def write_expression(
    all_of: Sequence[str] = (),
    any_of: Sequence[str] = (),
    none_of: Sequence[str] = (),
    same: Sequence[tuple[str, str]] = (),
    opposite: Sequence[tuple[str, str]] = (),
) -> str:
    """The expression that asks for all of these, whatever the traits' names. Empty if none."""
    parts: list[Expression] = [Trait(name) for name in all_of]
    parts += [joined("or", [Trait(name) for name in any_of])] if any_of else []
    parts += [Signs("same", *pair) for pair in same]
    parts += [Signs("opposite", *pair) for pair in opposite]
    parts += [Not(Trait(name)) for name in none_of]
    return written(joined("and", parts))


def joined(by: Literal["and", "or"], parts: Sequence[Expression]) -> Expression:
    return parts[0] if len(parts) == 1 else Combination(by, tuple(parts))


def _named(expression: Expression) -> Iterator[str]:
    match expression:
        case Trait(name):
            yield name
        case Signs(_, first, second):
            yield from (first, second)
        case Not(part):
            yield from _named(part)
        case Combination(_, parts):
            for part in parts:
                yield from _named(part)


def _in_words(expression: Expression, verb: str = "affect ") -> str:
    match expression:
        case Trait(name):
            return verb + name
        case Signs(relation, first, second):
            way = "the same direction" if relation == "same" else "opposite directions"
            return f"move {first} and {second} in {way}"
        case Not(Combination() as part):
            return f"do not ({_in_words(part)})"
        case Not(part):
            return f"do not {_in_words(part)}"
        case Combination(by, parts):
            # One verb serves a clause of plain traits; otherwise each part has its own.
            is_plain = _is_plain(expression)
            clauses = [_in_words(part, "" if is_plain else verb) for part in parts]
            clauses = [
                f"({clause})" if isinstance(part, Combination) else clause
                for part, clause in zip(parts, clauses, strict=True)
            ]
            return (verb if is_plain else "") + f" {by} ".join(clauses)


def _is_plain(expression: Expression) -> bool:
    if isinstance(expression, Combination):
        return all(map(_is_plain, expression.parts))
    return isinstance(expression, Trait)
