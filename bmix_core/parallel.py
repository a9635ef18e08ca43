"""One thread pool for all blocked numerical work, so concurrent callers share the cores."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

N_THREADS = min(8, os.process_cpu_count() or 1)
_THREAD_PREFIX = "bmix-worker"
_pool = ThreadPoolExecutor(N_THREADS, _THREAD_PREFIX)
_blas_lock = threading.Lock()
_blas_limits: list = []


def _renew_after_fork() -> None:
    """A forked process inherits the pool and the lock but not their threads, and would hang."""
    global _pool, _blas_lock
    _pool, _blas_lock = ThreadPoolExecutor(N_THREADS, _THREAD_PREFIX), threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_after_fork)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _take_control_of_blas() -> None:
    """From threadpoolctl 3.8 only the first thread to set a limit can: others are ignored.

    A fit on one of those would run threaded BLAS, which sums in another order.
    """
    for library in _blas().lib_controllers:
        if hasattr(library, "clear_controlling_thread"):
            library.clear_controlling_thread(force=True)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on one thread: its idle workers spin and would compete with the pool.

    The limit is process-wide, so it is lifted only when the last caller leaves.
    """
    with _blas_lock:
        _take_control_of_blas()
        _blas_limits.append(None if _blas_limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            if (limit := _blas_limits.pop()) is not None:
                _take_control_of_blas()
                limit.restore_original_limits()


def blocks(n_rows: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` rows that cover `n_rows`."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def parallel_map[Item, Answer](
    work: Callable[[Item], Answer], items: Iterable[Item]
) -> list[Answer]:
    """Apply `work` to every item on the shared pool, keeping their order."""
    items = list(items)
    # A worker that waited on the pool it belongs to could deadlock it.
    if len(items) < 2 or threading.current_thread().name.startswith(_THREAD_PREFIX):
        return [work(item) for item in items]
    with serial_blas():
        return list(_pool.map(work, items))
