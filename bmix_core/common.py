"""Names shared by every layer."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Singles = NDArray[np.float32]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]
type Rows = Ints | slice
EVERY = slice(None)

type Progress = Callable[[str, float], None]
"""Called with the current step in words and its fraction done. It may raise to stop the work."""


def no_progress(step: str, fraction: float) -> None:
    """The default `Progress`: report nothing."""


def counted(number: int, noun: str) -> str:
    """Such as "1 signal" or "1,200 signals"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
