"""The one place that compiles with Numba. Import it only on paths that need a kernel."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

type Function = Callable[..., Any]

# Reordered sums let loops vectorise; the flags that assume away NaN and infinity stay off.
_REORDERED = {"reassoc", "contract"}


def kernel(function: Function, **more: Any) -> Function:
    """Compile a serial kernel that releases the GIL, so any number of threads may call it."""
    options = {"nogil": True, "fastmath": _REORDERED, "error_model": "numpy", **more}
    # Numba names its cache after the function, and watches only the function's own file.
    function.__qualname__ += f"_{_digest(function):08x}"
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No writable cache folder: compile once per process.
        return numba.njit(**options)(function)


def _digest(function: Function) -> int:
    """Of all that gets compiled in: the file, and the constants, records and kernels it imports."""
    digest = zlib.crc32(Path(function.__code__.co_filename).read_bytes())
    for value in function.__globals__.values():
        if isinstance(value, int | float | np.ndarray):
            digest = zlib.crc32(np.asarray(value).tobytes(), digest)
        elif hasattr(value, "py_func") or hasattr(value, "_fields"):
            name = getattr(value, "_fields", None) or value.py_func.__qualname__
            digest = zlib.crc32(repr(name).encode(), digest)
    return digest


def lean_kernel(function: Function) -> Function:
    """A `kernel` that makes no array and meets no NaN, and so may be called very often.

    Counting references to the arrays that are passed around would take half of the time.
    """
    return kernel(function, _nrt=False, forceinline=True, fastmath=_REORDERED | {"nnan", "nsz"})
