"""The unit of work: some rows of one Parquet partition. The same code runs on every worker."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from bmix_core.analysis.dataset import Dataset
from bmix_core.analysis.set_aside import listed_cells
from bmix_core.io.associations import Associations, read_rows
from bmix_core.io.output import write_table
from bmix_core.io.result_table import result_table
from bmix_core.io.sources import Limits, Source
from bmix_core.io.tables.containers import open_parquet
from bmix_core.model.fitted import Model
from bmix_core.model.mixture.marginal import score_marginal

_ERROR = "local error behind "
_ANY_SIZE = Limits(max_bytes=2**62, max_rows=2**32 - 1)


@dataclass(frozen=True)
class Job:
    """What all pieces share. Every worker must see `work` and the partitions at these paths."""

    work: Path
    model: Model
    columns: dict[str, str]
    df: tuple[float, ...] | None

    @contextmanager
    def creating(self, path: Path) -> Iterator[Path]:
        """Yield a scratch path that becomes `path` once written, so a killed worker leaves none."""
        scratch = self.work / "scratch" / f"{uuid.uuid4().hex}{path.suffix}"
        yield scratch
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.replace(path)


@dataclass(frozen=True)
class Piece:
    number: int
    partition: Path
    rows: range
    output: Path  # relative to the folder of results

    def file(self, job: Job, name: str) -> Path:
        return job.work / "pieces" / f"{self.number}.{name}"

    def is_scored(self, job: Job) -> bool:
        return self.file(job, "errors.npy").exists()

    def result(self, job: Job) -> Path:
        return job.work / "variants" / self.output


def read_piece(
    piece: Piece, columns: dict[str, str], traits: tuple[str, ...] | None, n_rows: int | None = None
) -> Associations:
    table = open_parquet(Source(piece.partition), _ANY_SIZE, piece.rows[:n_rows])
    return read_rows(table, traits, columns=columns, limits=_ANY_SIZE)


def score_piece(job: Job, piece: Piece) -> None:
    """Write the piece's posteriors, its dropped rows and, last, its sorted local errors."""
    data = replace(read_piece(piece, job.columns, job.model.traits), degrees_of_freedom=None)
    errors, dropped = np.empty(0), data.dropped
    if data.variants.height:
        dataset = Dataset.of(data).allowing_for(job.df)
        assert dataset.observations is not None
        result = score_marginal(job.model, dataset.observations)
        dropped = pl.concat([dropped, *listed_cells(result, dataset)])
        column, errors = result.call_rule.column, result.call_errors
        table = result_table(data.variants, result).hstack([pl.Series(_ERROR + column, errors)])
        with job.creating(piece.file(job, "scored.arrow")) as path:
            table.write_ipc(path, compression="lz4")
    with job.creating(piece.file(job, "dropped.parquet")) as path:
        write_table(dropped, path)
    with job.creating(piece.file(job, "errors.npy")) as path:
        np.save(path, np.array(np.unique(errors, return_counts=True)))


def finish_piece(job: Job, piece: Piece) -> None:
    """Write the piece's results with the q-values of the whole scan."""
    errors = np.load(piece.file(job, "errors.npy"))[0]
    if not len(errors):
        return
    table = pl.read_ipc(piece.file(job, "scored.arrow").read_bytes())
    own = table.drop_in_place(table.columns[-1])
    q = np.fromfile(piece.file(job, "q"))[np.searchsorted(errors, own.to_numpy())]
    with job.creating(piece.result(job)) as path:
        write_table(table.with_columns(pl.Series(own.name.removeprefix(_ERROR), q)), path)
