"""The kinds of value that links and forms share. `parse` raises ValueError saying what is valid."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Number:
    low: float
    high: float
    step: float
    """Whole numbers only if this is an int."""

    def parse(self, text: str) -> float:
        whole = isinstance(self.step, int)
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not self.low <= value <= self.high or (whole and not value.is_integer()):
            kind = "a whole number" if whole else "a number"
            raise ValueError(f"{kind} from {self.low:,.12g} to {self.high:,.12g}")
        return int(value) if whole else value

    def write(self, value: float) -> str:
        return f"{value:.12g}"


@dataclass(frozen=True)
class Choice:
    labels: dict[str, str]
    """Each option as it is stored, and as shown on screen."""

    def parse(self, text: str) -> str:
        if text not in self.labels:
            raise ValueError(f"one of {', '.join(self.labels)}")
        return text

    def write(self, value: str) -> str:
        return value
