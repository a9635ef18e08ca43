"""Testing each variant in a multivariate mixed model.

Along the axes of `reml`, that is one generalised least squares per axis: genotypes and phenotypes
are whitened by the Cholesky factor of the axis's covariance.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import strmm
from scipy.linalg.lapack import spotrf, strtri

from bmix_core.common import Bools, Floats, Ints, Progress, Singles
from bmix_core.errors import InputError, Remedy
from bmix_core.model.association.covariates import covariate_basis, residualise
from bmix_core.model.association.estimates import Estimates
from bmix_core.model.association.kinship import Kinship, among, times
from bmix_core.model.association.layout import Fold
from bmix_core.model.association.reml import Axes
from bmix_core.model.association.traits import Group
from bmix_core.model.data.genotypes import GenotypeData, centred, read_rows
from bmix_core.model.data.noise import to_correlation
from bmix_core.model.ld.correlations import GenotypeLd, scale_to_unit
from bmix_core.parallel import blocks

_VARIANTS_AT_ONCE = 1024
_KEPT_BYTES = 2**29


@dataclass(frozen=True, eq=False)
class Whitener:
    """Makes independent what has the covariance h·K + (1 − h)·I, and removes the covariates."""

    factor: Singles
    basis: Singles

    @classmethod
    def of(cls, kinship: Singles, heritability: float, basis: Floats) -> Whitener:
        """Overwrites `kinship`."""
        kinship *= np.float32(heritability)
        kinship[np.diag_indices_from(kinship)] += 1 - heritability
        factor, failed = spotrf(kinship.T, overwrite_a=True, clean=False)
        if failed:
            raise InputError(
                "is far from positive definite, so it is not a covariance between individuals.",
                Remedy("let it be measured from the genotypes", "kinship", "auto"),
                option="kinship",
            )
        factor = strtri(factor, overwrite_c=True)[0]
        return cls(factor, np.linalg.qr(strmm(1.0, factor, basis, trans_a=True))[0])

    def __call__(self, values: Singles) -> Singles:
        """Individuals are on the last of two axes."""
        return residualise(strmm(1.0, self.factor, values.T, trans_a=True).T, self.basis)

    def back(self, whitened: Singles) -> Singles:
        """What the original values must be multiplied by for their products with `whitened`."""
        return strmm(1.0, self.factor, whitened.T).T


def scan_mixed(
    data: GenotypeData,
    kinship: Kinship,
    folds: Sequence[Fold],
    groups: Sequence[Group],
    fitted: Sequence[Axes],
    progress: Progress,
) -> tuple[Estimates, Floats]:
    """The estimates, and their errors under the null. A missing call counts as the mean."""
    n_variants, n_traits = data.genotypes.n_variants, len(data.traits)
    along = np.full((3, n_variants, n_traits), np.nan)  # effect, variance, and that under the null
    scatter, n_done = np.zeros((n_traits, n_traits)), 0
    for fold in folds:
        matrix = kinship.matrix(fold.left_out)
        residuals = np.zeros((n_traits, len(matrix)))
        for group, axes in zip(groups, fitted, strict=True):
            scores = np.linalg.solve(axes.loadings, group.values.T).astype(np.float32)
            for axis, share, values in zip(group.traits, axes.heritability, scores, strict=True):
                whiten = Whitener.of(among(matrix, group.rows), share, group.basis)
                y = whiten(values[None])
                residuals[axis, group.rows] = whiten.back(y)[0] * group.weights
                for block in blocks(len(fold.tested), _VARIANTS_AT_ONCE):
                    progress("Testing each variant with kinship", n_done / along[0].size)
                    rows = fold.tested[block]
                    x = centred(read_rows(data.genotypes, rows).take(group.rows, axis=1))
                    x *= group.weights.astype(np.float32)
                    along[:, rows, axis] = _regress(whiten(x), y[0], whiten.basis.shape[1])
                    n_done += len(rows)
                del whiten
        # Given the phenotypes, scores vary as a variant would that follows the kinship.
        scatter += len(fold.tested) * times(matrix, residuals) @ residuals.T
        del matrix

    typical = np.zeros((n_traits, n_traits))
    for group, axes in zip(groups, fitted, strict=True):
        effect, *variances = along[:, :, group.traits]
        known = variances[1][~np.isnan(effect).any(axis=1)]
        sd = np.sqrt(np.median(known, axis=0)) if len(known) else 1
        typical[np.ix_(group.traits, group.traits)] = axes.loadings * sd
        along[0][:, group.traits] = effect @ axes.loadings.T
        along[1:, :, group.traits] = np.sqrt(variances @ np.square(axes.loadings.T))
    correlation = to_correlation(typical @ to_correlation(scatter) @ typical.T)
    return Estimates(along[0], along[1], correlation), along[2]


def _regress(x: Singles, y: Singles, n_covariates: int) -> Floats:
    xx, xy, yy = np.vecdot(x, x).astype(float), np.vecdot(x, y).astype(float), float(y @ y)
    xx[xx < 1e-6] = np.nan
    degrees = len(y) - n_covariates
    unexplained = np.maximum(yy - xy**2 / xx, 1e-6 * yy)
    return np.array([xy, unexplained / (degrees - 1), np.full(len(xy), yy / degrees)]) / xx


def whitened_ld(
    data: GenotypeData, kinship: Kinship, folds: Sequence[Fold], heritability: float, usable: Bools
) -> GenotypeLd:
    """The correlations of the scan's statistics, for a trait of typical heritability."""
    n = data.genotypes.n_individuals
    basis = covariate_basis(data.covariates, np.ones(n, bool))
    fold_of = np.zeros(len(usable), np.int64)
    for index, fold in enumerate(folds):
        fold_of[fold.tested] = index
    kept: dict[int, Whitener] = {}
    lock = threading.Lock()

    def whiten(index: int, values: Singles) -> Singles:
        with lock:
            if index not in kept:
                while kept and 4 * n * n * (len(kept) + 1) > _KEPT_BYTES:
                    del kept[next(iter(kept))]
                matrix = kinship.matrix(folds[index].left_out)
                kept[index] = Whitener.of(matrix, heritability, basis)
            return kept[index](values)

    def units(rows: Ints) -> Singles:
        values = centred(read_rows(data.genotypes, rows))
        for index in np.unique(fold_of[rows]).tolist():
            own = fold_of[rows] == index
            values[own] = whiten(index, values[own])
        return scale_to_unit(values)

    return GenotypeLd(usable, n, units)
