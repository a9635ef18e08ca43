"""Run a function over pieces, here or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager

from bmix_core.errors import InputError
from bmix_core.streaming.pieces import Job, Piece

Work = Callable[[Job, Piece], None]
Runner = Callable[[Work, Job, Sequence[Piece]], Iterator[None]]
"""Yields once for each piece that is done."""

_TIMEOUT = 15  # seconds


def _here(work: Work, job: Job, pieces: Sequence[Piece]) -> Iterator[None]:
    for piece in pieces:
        work(job, piece)
        yield


def _on_worker(piece: Piece, *, work: Work, job: Job) -> None:
    if not job.work.is_dir():
        raise InputError(
            f"A worker cannot see {job.work.parent}. Put the input and --out on a file system "
            "that all workers mount at the same path."
        )
    work(job, piece)


@contextmanager
def open_runner(scheduler: str | None) -> Iterator[Runner]:
    """The scheduler gives the pieces of a worker that dies to the others."""
    if scheduler is None:
        yield _here
        return
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError(
            "--scheduler needs Dask: in the checkout, pip install '.[cluster]'."
        ) from None
    try:
        client = Client(scheduler, timeout=_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Check the address."
        ) from None

    def on_cluster(work: Work, job: Job, pieces: Sequence[Piece]) -> Iterator[None]:
        futures = client.map(_on_worker, pieces, work=work, job=job, pure=False)
        for future in as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except (KilledWorker, CancelledError) as error:
                raise InputError(
                    f"The cluster at {scheduler} lost a piece of the scan ({error}). Check the "
                    "scheduler and the workers' memory, then repeat the command to resume."
                ) from None

    with client:
        yield on_cluster
