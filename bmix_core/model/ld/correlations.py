"""The one form in which LD reaches the statistics: signed correlations between a study's rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from bmix_core.common import Bools, Ints, Singles
from bmix_core.model.data.genotypes import Counts, centred


class Ld(Protocol):
    """Correlations between the counts of a study's effect alleles.

    Rows are the study's, in any order, and must be `available`. A variant that does not vary has
    a correlation of 0 with every variant, itself included.
    """

    @property
    def available(self) -> Bools: ...

    @property
    def size(self) -> float:
        """The individuals behind it: a true 0 is measured as r² = 1/size. Infinite if exact."""

    def correlations(self, rows: Ints, columns: Ints | None = None) -> Singles:
        """(rows, columns), or the rows with each other. The cost depends on these alone."""

    def take(self, rows: Ints) -> Ld:
        """These rows, numbered from 0 and held in memory: quick to query, and can be pickled."""


@dataclass(frozen=True, eq=False)
class UnitLd:
    """`Ld` from genotypes in memory, each variant centred and scaled to length 1."""

    units: Singles
    size: float

    @property
    def available(self) -> Bools:
        return np.asarray(self.units.any(axis=1))

    def correlations(self, rows: Ints, columns: Ints | None = None) -> Singles:
        first = _rows(self.units, rows)
        return first @ (first if columns is None else _rows(self.units, columns)).T

    def take(self, rows: Ints) -> UnitLd:
        return UnitLd(self.units[rows], self.size)


@dataclass(frozen=True, eq=False)
class GenotypeLd:
    """`Ld` from genotypes that are fetched when needed. `units(rows)` is as in `UnitLd`."""

    available: Bools
    size: float
    units: Callable[[Ints], Singles]

    def correlations(self, rows: Ints, columns: Ints | None = None) -> Singles:
        first = self.units(rows)
        return first @ (first if columns is None else self.units(columns)).T

    def take(self, rows: Ints) -> UnitLd:
        return UnitLd(self.units(rows), self.size)


@dataclass(frozen=True, eq=False)
class MatrixLd:
    """`Ld` from a matrix, which is 0 on the diagonal where a variant is not available."""

    matrix: Singles
    size: float

    @property
    def available(self) -> Bools:
        return self.matrix.diagonal() > 0

    def correlations(self, rows: Ints, columns: Ints | None = None) -> Singles:
        return self.matrix[np.ix_(rows, rows if columns is None else columns)]

    def take(self, rows: Ints) -> MatrixLd:
        return MatrixLd(self.correlations(rows), self.size)


def with_size(ld: Ld, size: float) -> Ld:
    """The same correlations, trusted as if they came from so many individuals."""
    return replace(ld, size=size)  # type: ignore[type-var]


def to_units(counts: Counts) -> Singles:
    """Each variant centred and scaled to length 1. A missing call counts as its mean."""
    return scale_to_unit(centred(counts))


def scale_to_unit(values: Singles) -> Singles:
    """In place. Rows of zeros stay so."""
    lengths = np.sqrt(np.vecdot(values, values))
    values /= np.where(lengths > 1e-3, lengths, np.inf)[:, None]
    return values


def _rows(matrix: Singles, rows: Ints) -> Singles:
    """Without a copy if they are consecutive."""
    is_run = len(rows) > 1 and (np.diff(rows) == 1).all()
    return matrix[rows[0] : rows[-1] + 1] if is_run else matrix[rows]
