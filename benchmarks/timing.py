"""The stopwatch that the benchmarks share."""

import time
from collections.abc import Callable


def timed[Answer](work: Callable[[], Answer], clock=time.perf_counter) -> tuple[float, Answer]:
    start = clock()
    answer = work()
    return clock() - start, answer


def seconds(work: Callable[[], object], repeats: int = 1, clock=time.perf_counter) -> float:
    """The best of `repeats` runs, since whatever else the machine does can only add time."""
    return min(timed(work, clock)[0] for _ in range(repeats))
