"""Taking the covariates out of phenotypes and genotypes."""

import numpy as np

from bmix_core.common import Bools, Floats, Ints, Singles
from bmix_core.model.data.genotypes import Counts, GenotypeData, centred, read_rows
from bmix_core.model.ld.correlations import GenotypeLd, scale_to_unit

COLLINEAR = 1e-9


def covariate_basis(covariates: Floats | None, measured: Bools) -> Floats:
    """Orthonormal columns spanning the intercept and covariates on the `measured` rows, else 0."""
    n_measured = int(measured.sum())
    columns = np.full((n_measured, 1), n_measured**-0.5)
    if covariates is not None and covariates.size:
        values = covariates[measured]
        values = values[:, np.ptp(values, axis=0) > 0]
        values = values - values.mean(axis=0)
        vectors, lengths, _ = np.linalg.svd(
            values / np.linalg.norm(values, axis=0), full_matrices=False
        )
        columns = np.hstack([columns, vectors[:, lengths**2 > COLLINEAR]])
    basis = np.zeros((len(measured), columns.shape[1]))
    basis[measured] = columns
    return basis


def residualise[Values: (Floats, Singles)](values: Values, basis: Floats | Singles) -> Values:
    """`values`, with individuals on the last axis, less their fit on an orthonormal basis."""
    columns = basis.astype(values.dtype, copy=False)
    return values - (values @ columns) @ columns.T


def adjusted_genotypes(counts: Counts, basis: Floats) -> Singles:
    """A missing call counts as the variant's mean."""
    return residualise(centred(counts), basis)


def adjusted_ld(data: GenotypeData) -> GenotypeLd:
    """The LD of least-squares statistics."""
    n_individuals = data.genotypes.n_individuals
    basis = covariate_basis(data.covariates, np.ones(n_individuals, bool))

    def units(rows: Ints) -> Singles:
        return scale_to_unit(adjusted_genotypes(read_rows(data.genotypes, rows), basis))

    # A trait that only some individuals have sees slightly other LD, as if from a panel.
    mismatch = 1 / np.count_nonzero(~np.isnan(data.phenotypes), axis=0).min() - 1 / n_individuals
    size = 1 / mismatch if mismatch else np.inf
    return GenotypeLd(np.ones(data.genotypes.n_variants, bool), size, units)
