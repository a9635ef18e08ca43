"""How alike the individuals are, across the genome or without a part of it.

Matrices are single precision, and only their lower triangles mean anything.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bmix_core.common import Ints, Progress, Singles, no_progress
from bmix_core.errors import InputError, Remedy, TooLargeError
from bmix_core.model.association.layout import MarkerLayout
from bmix_core.parallel import blocks

MAX_INDIVIDUALS = 20_000
_MARKERS_AT_ONCE = 1024
_ROWS = 512
_CLOSE = 0.15
# With few markers, kinship between families counts this much: most of it is noise, and the part
# within families must then carry what the markers miss.
_BETWEEN_FAMILIES = 0.5


def check_individuals(n_individuals: int) -> None:
    if n_individuals > MAX_INDIVIDUALS:
        raise TooLargeError(
            f"Allowing for relatives or population structure takes a mixed model, whose limit is "
            f"{MAX_INDIVIDUALS:,} individuals, and this cohort has {n_individuals:,}.",
            Remedy(
                "test the variants with a biobank tool such as REGENIE, SAIGE or BOLT-LMM and fit "
                "its summary statistics, with these genotypes as the LD panel",
                "ld",
            ),
            Remedy("remove relatives and add principal components as covariates", "covar"),
        )


@dataclass(frozen=True, eq=False)
class Kinship:
    """`total` is `unit` times a matrix under which individuals have a variance of 1."""

    total: Singles
    unit: float
    """That variance in the matrix as given, or per marker: the unit of genetic covariances."""
    families: Ints
    """A label for each individual, shared with its close relatives."""
    layout: MarkerLayout | None = None
    n_markers: int = 0

    @classmethod
    def measure(cls, layout: MarkerLayout, progress: Progress = no_progress) -> Kinship:
        """The mean product of centred genotypes."""
        total = np.zeros((layout.genotypes.n_individuals,) * 2, np.float32)
        n_markers = _add_products(total, layout, layout.markers, 1.0, progress)
        variance = float(total.diagonal().mean())
        return cls(total, variance / n_markers, _families(total, variance), layout, n_markers)

    @classmethod
    def given(cls, matrix: Any, n_individuals: int) -> Kinship:
        check_individuals(n_individuals)
        try:
            total = np.ascontiguousarray(matrix, np.float32)
        except TypeError, ValueError:
            raise InputError(
                "must be 'auto', 'none' or a matrix here. `bmix_core.fit` also takes a file.",
                option="kinship",
            ) from None
        if total.shape != (n_individuals, n_individuals):
            raise InputError(
                f"has shape {total.shape}, but {n_individuals:,} individuals are analysed.",
                option="kinship",
            )
        variance = float(total.diagonal().mean(dtype=float) - total.mean(dtype=float))
        tolerance = 1e-3 * variance
        if not variance > 0 or not all(
            np.abs(total[rows] - total[:, rows].T).max() <= tolerance
            for rows in blocks(n_individuals, _ROWS)
        ):
            raise InputError(
                "must be a symmetric matrix of finite numbers that are largest on its diagonal.",
                option="kinship",
            )
        return cls(total, variance, _families(total, variance))

    def matrix(self, left_out: Ints | None = None) -> Singles:
        """Without some markers, and scaled so that individuals have a variance of 1."""
        if self.layout is None:
            return self.total / np.float32(self.unit)
        matrix = self.total.copy()
        if left_out is not None:
            _add_products(matrix, self.layout, left_out, -1.0)
        matrix /= matrix.diagonal().mean()
        if self.n_markers < 2 * len(matrix) and np.bincount(self.families).max() > 1:
            for rows in blocks(len(matrix), _ROWS):
                apart = self.families[rows, None] != self.families
                np.multiply(matrix[rows], _BETWEEN_FAMILIES, out=matrix[rows], where=apart)
        return matrix


def among(matrix: Singles, rows: Ints) -> Singles:
    """A copy for some individuals, whose rows must ascend."""
    if len(rows) == len(matrix):
        return matrix.copy()
    part = np.empty((len(rows), len(rows)), np.float32)
    for block in blocks(len(rows), _ROWS):
        matrix[rows[block]].take(rows, axis=1, out=part[block], mode="clip")
    return part


def times(matrix: Singles, values: np.ndarray) -> Singles:
    """`values`, with individuals on the last of two axes, times the symmetric matrix."""
    from scipy.linalg.blas import ssymm

    return ssymm(1.0, matrix.T, values.T.astype(np.float32)).T


def _add_products(
    matrix: Singles,
    layout: MarkerLayout,
    markers: Ints,
    sign: float,
    progress: Progress = no_progress,
) -> int:
    from scipy.linalg.blas import ssyrk

    n_used = 0
    for part in blocks(len(markers), _MARKERS_AT_ONCE):
        progress("Measuring kinship", part.start / len(markers))
        if len(values := layout.common(markers[part])):
            ssyrk(sign, values.T, 1.0, matrix.T, overwrite_c=True)
        n_used += len(values)
    return n_used


def _families(total: Singles, variance: float) -> Ints:
    """Join those whose kinship stands far out from that of a usual pair."""
    n = len(total)
    pairs = np.sort(np.random.default_rng(0).integers(n, size=(2, 20_000)), axis=0)
    low, usual, high = np.quantile(total[pairs[1], pairs[0]], [0.16, 0.5, 0.84])
    threshold = usual + max(_CLOSE * variance, 2.5 * (high - low))
    labels = np.arange(n)
    for row in range(1, n):
        relatives = labels[:row][total[row, :row] > threshold]
        if relatives.size:
            labels[row] = relatives.min()
            if relatives.max() > labels[row]:
                labels[np.isin(labels, relatives)] = labels[row]
    return labels
