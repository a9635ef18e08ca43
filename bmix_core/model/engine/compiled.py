"""The one place that compiles with Numba. Import it only on paths that need a kernel."""

from collections.abc import Callable
from typing import Any

import numba

type Function = Callable[..., Any]

# Reordered sums let loops vectorise; the flags that assume away NaN and infinity stay off.
_REORDERED = {"reassoc", "contract"}


def kernel(function: Function, **more: Any) -> Function:
    """Compile a serial kernel that releases the GIL, so any number of threads may call it."""
    options = {"nogil": True, "fastmath": _REORDERED, "error_model": "numpy", **more}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No writable cache folder: compile once per process.
        return numba.njit(**options)(function)


def lean_kernel(function: Function) -> Function:
    """A `kernel` that makes no array and meets no NaN, and so may be called very often.

    Counting references to the arrays that are passed around would take half of the time.
    """
    return kernel(function, _nrt=False, forceinline=True, fastmath=_REORDERED | {"nnan", "nsz"})
