"""Names shared by every layer."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Rows = Ints | slice
EVERY = slice(None)

Progress = Callable[[str, float], None]
"""Called with the current step in words and its fraction done. It may raise to stop the work."""


def no_progress(step: str, fraction: float) -> None:
    """The default `Progress`: report nothing."""


def counted(number: int, noun: str) -> str:
    """Such as "1 signal" or "1,200 signals"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
