"""How each kind of setting is written in a link. `parse` raises ValueError saying what is valid."""

from dataclasses import dataclass
from typing import Any, Protocol

from bmix_core.ui.kinds import Number

# Browsers and chat programs leave these two as they are; commas and colons become %2C and %3A.
_BETWEEN_FIELDS = "_"
_BETWEEN_PATTERNS = "~"

MAX_PATTERNS = 12
AFFECTS = ("first", "second", "all")


class Codec(Protocol):
    def parse(self, text: str) -> Any: ...

    def write(self, value: Any) -> str: ...


@dataclass(frozen=True)
class Numbers:
    each: Number
    fewest: int
    most: int

    def parse(self, text: str) -> tuple[float, ...]:
        fields = text.replace(",", _BETWEEN_FIELDS).split(_BETWEEN_FIELDS)
        if not self.fewest <= len(fields) <= self.most:
            count = self.most if self.fewest == self.most else f"{self.fewest} to {self.most}"
            raise ValueError(f"{count} numbers joined by {_BETWEEN_FIELDS}")
        return tuple(map(self.each.parse, fields))

    def write(self, values: tuple[float, ...]) -> str:
        return _BETWEEN_FIELDS.join(map(self.each.write, values))


@dataclass(frozen=True)
class Pattern:
    """One editable row of the prior."""

    number: int
    affects: str
    weight: float = 1.0
    correlation: float = 0.0
    size: float = 1.0
    """Its variance, as a multiple of the prior's effect variance."""

    @property
    def name(self) -> str:
        return f"M{self.number}"


PATTERN_NUMBER = Number(1, 99, 1)
PATTERN_FIELDS = {
    "weight": Number(0.0, 1000.0, 0.25),
    "correlation": Number(-1.0, 1.0, 0.1),
    "size": Number(0.01, 100.0, 0.25),
}
_FIELD_LETTERS = {"w": "weight", "r": "correlation", "v": "size"}


class Patterns:
    """Such as `M1_first~M4_all_w2_r0.1`: a code, the traits affected, and any w, r or v."""

    def parse(self, text: str) -> tuple[Pattern, ...]:
        patterns = tuple(map(self._parse_one, text.split(_BETWEEN_PATTERNS)))
        if not len({pattern.number for pattern in patterns}) == len(patterns) <= MAX_PATTERNS:
            raise ValueError(f"at most {MAX_PATTERNS} patterns, each with its own code")
        return patterns

    def write(self, patterns: tuple[Pattern, ...]) -> str:
        return _BETWEEN_PATTERNS.join(map(self._write_one, patterns))

    def _parse_one(self, text: str) -> Pattern:
        code, _, rest = text.partition(_BETWEEN_FIELDS)
        affects, *fields = rest.split(_BETWEEN_FIELDS)
        letters = [field[:1] for field in fields]
        if code[:1] != "M" or affects not in AFFECTS or not set(letters) <= set(_FIELD_LETTERS):
            raise ValueError("patterns written like M1_first~M4_all_w2_r0.1")
        names = [_FIELD_LETTERS[letter] for letter in letters]
        numbers = {
            name: PATTERN_FIELDS[name].parse(field[1:])
            for name, field in zip(names, fields, strict=True)
        }
        return Pattern(int(PATTERN_NUMBER.parse(code[1:])), affects, **numbers)

    def _write_one(self, pattern: Pattern) -> str:
        plain = Pattern(pattern.number, pattern.affects)
        fields = [
            letter + PATTERN_FIELDS[name].write(getattr(pattern, name))
            for letter, name in _FIELD_LETTERS.items()
            if getattr(pattern, name) != getattr(plain, name)
        ]
        return _BETWEEN_FIELDS.join([pattern.name, pattern.affects, *fields])
