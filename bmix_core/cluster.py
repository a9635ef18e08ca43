"""Running work on a Dask cluster. The scheduler gives the tasks of a worker that dies to others."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from bmix_core.errors import InputError, Remedy

type Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Like `map`, keeping the order."""

_TIMEOUT = 15  # seconds


@contextmanager
def open_cluster(scheduler: str) -> Iterator[Mapper]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "needs Dask: in the checkout, pip install '.[cluster]'.", option="scheduler"
        ) from None
    try:
        client = Client(scheduler, timeout=_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}).",
            Remedy("check the address", "scheduler"),
        ) from None

    def on_cluster(work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        for future in client.map(work, items, pure=False):
            try:
                yield future.result()
            except (KilledWorker, CancelledError) as error:
                raise InputError(
                    f"The cluster at {scheduler} lost a piece of the work ({error}). Check the "
                    "scheduler and the workers' memory, then repeat the command."
                ) from None

    with client:
        yield on_cluster
