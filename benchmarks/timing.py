"""The stopwatch that the benchmarks share."""

import statistics
import timeit
from collections.abc import Callable


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median over `repeats` runs."""
    return statistics.median(timeit.repeat(work, "gc.enable()", repeat=repeats, number=1))
