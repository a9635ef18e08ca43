"""Run a function over pieces, here or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from bmix_core.cluster import open_cluster
from bmix_core.errors import InputError
from bmix_core.streaming.pieces import Job, Piece

type Work = Callable[[Job, Piece], None]
type Runner = Callable[[Work, Job, Sequence[Piece]], Iterator[None]]
"""Yields once for each piece that is done."""


def _here(work: Work, job: Job, pieces: Sequence[Piece]) -> Iterator[None]:
    for piece in pieces:
        work(job, piece)
        yield


def _on_worker(piece: Piece, *, work: Work, job: Job) -> None:
    if not job.work.is_dir():
        raise InputError(
            f"A worker cannot see {job.work.parent}. Put the input and the output on a file system "
            "that all workers mount at the same path."
        )
    work(job, piece)


@contextmanager
def open_runner(scheduler: str | None) -> Iterator[Runner]:
    if scheduler is None:
        yield _here
        return
    with open_cluster(scheduler) as mapper:
        yield lambda work, job, pieces: iter(
            mapper(partial(_on_worker, work=work, job=job), pieces)
        )
