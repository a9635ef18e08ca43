"""Genotypes as the statistics see them: allele counts, one block of variants at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bmix_core.common import Floats, Ints, Singles
from bmix_core.parallel import blocks

type Counts = NDArray[np.int8]
"""Copies of the effect allele, (variants, individuals), with `MISSING` where not called."""

MISSING = -127
_TILE_VARIANTS = 64
_TILE_INDIVIDUALS = 2560


class Genotypes(Protocol):
    """A source of allele counts that need not fit in memory."""

    @property
    def n_variants(self) -> int: ...

    @property
    def n_individuals(self) -> int: ...

    @property
    def blocks(self) -> list[slice]:
        """Consecutive runs of variants that cover them all."""

    def read(self, block: slice) -> Counts:
        """The counts of one of `blocks`. Callers must not change them."""


def block_rows(n_individuals: int) -> int:
    """Variants per block: enough for matrix products to pay, few enough to stay in cache."""
    return int(np.clip(640_000 // n_individuals, _TILE_VARIANTS, 2048))


@dataclass(frozen=True, eq=False)
class GenotypeArray:
    """`Genotypes` held in memory."""

    counts: Counts

    @property
    def n_variants(self) -> int:
        return self.counts.shape[0]

    @property
    def n_individuals(self) -> int:
        return self.counts.shape[1]

    @property
    def blocks(self) -> list[slice]:
        return blocks(self.n_variants, block_rows(self.n_individuals))

    def read(self, block: slice) -> Counts:
        return self.counts[block]

    def read_rows(self, rows: Ints) -> Counts:
        return self.counts[rows]


@dataclass(frozen=True, eq=False)
class WholeGenome:
    """All of a cohort's variants, of which those in `rows` are analysed."""

    genotypes: Genotypes
    variants: Any
    rows: Ints


@dataclass(frozen=True, eq=False)
class GenotypeData:
    """Genotypes with the phenotypes and covariates of the same individuals, in the same order.

    `phenotypes` is (individuals, traits) with NaN where not measured; `covariates` is
    (individuals, covariates), complete and without the intercept. `variants` is a Polars frame
    with a `variant` column, or the names alone. `unlinked` promises that the variants are
    independent, which spares the joint method from measuring their correlations, and that the
    individuals are unrelated. `genome` is there if `genotypes` are only a part of it.
    """

    genotypes: Genotypes
    phenotypes: Floats
    traits: tuple[str, ...]
    variants: Any
    covariates: Floats | None = None
    notes: tuple[str, ...] = ()
    unlinked: bool = False
    genome: WholeGenome | None = None

    @property
    def variant_names(self) -> Sequence[str]:
        return self.variants if isinstance(self.variants, Sequence) else self.variants["variant"]


def read_rows(genotypes: Genotypes, rows: Ints) -> Counts:
    """The counts of any variants. A source with a `read_rows` of its own reads no others."""
    if hasattr(genotypes, "read_rows"):
        return genotypes.read_rows(rows)
    counts = np.empty((len(rows), genotypes.n_individuals), np.int8)
    for block in genotypes.blocks:
        if (inside := (rows >= block.start) & (rows < block.stop)).any():
            counts[inside] = genotypes.read(block)[rows[inside] - block.start]
    return counts


def tiles(counts: NDArray[Any], dtype: type) -> Iterator[tuple[slice, slice, NDArray[Any]]]:
    """Floating-point copies of cache-sized pieces, each with its variants and individuals."""
    n_variants, n_individuals = counts.shape
    width = min(n_individuals, _TILE_INDIVIDUALS)
    for rows in blocks(n_variants, _TILE_VARIANTS * _TILE_INDIVIDUALS // width):
        for columns in blocks(n_individuals, width):
            yield rows, columns, counts[rows, columns].astype(dtype)


def tile_product(tile: NDArray[Any], matrix: NDArray[Any]) -> NDArray[Any]:
    """`tile @ matrix`. For a few columns, BLAS is twice as fast one column at a time."""
    if matrix.shape[1] > 4:
        return tile @ matrix
    return (tile @ np.ascontiguousarray(matrix.T)[:, :, None])[:, :, 0].T


def mean_counts(counts: Counts) -> Floats:
    """Each variant's mean over the individuals that have a call; 0 if none has."""
    if counts.size and counts.min() >= 0:
        return counts.sum(axis=1, dtype=np.int32) / counts.shape[1]
    called = counts >= 0
    return (counts * called).sum(axis=1, dtype=np.int32) / np.maximum(
        np.count_nonzero(called, axis=1), 1
    )


def centred(counts: Counts) -> Singles:
    """Each variant less its mean. A missing call counts as that mean."""
    values = np.array(counts, np.float32, order="C")
    values -= mean_counts(counts)[:, None].astype(np.float32)
    if counts.size and counts.min() < 0:
        values[counts < 0] = 0
    return values
