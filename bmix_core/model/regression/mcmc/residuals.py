"""A chain's residual covariance: known, or drawn along with the missing phenotypes.

`draw` returns the covariance, its inverse and the log likelihood.
"""

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.regression.design import Regression, measured_precisions
from bmix_core.model.regression.estimate import RESIDUAL_PRIOR_SHARE
from bmix_core.model.regression.mcmc.sweep import State


class KnownResiduals:
    def __init__(self, covariance: Floats, cross: Floats, state: State) -> None:
        self.covariance, self.cross, self.state = covariance, cross, state
        self.precision = np.linalg.inv(covariance).astype(float)

    def draw(self) -> tuple[Floats, Floats, float]:
        explained = (self.cross + self.state.scores) @ self.state.effects
        return self.covariance, self.precision, float(np.vdot(self.precision, explained) / 2)


class DrawnResiduals:
    def __init__(
        self, regression: Regression, cross: Floats, state: State, rng: np.random.Generator
    ) -> None:
        self.regression, self.cross, self.state, self.rng = regression, cross.copy(), state, rng
        self.phenotypes = regression.adjusted_phenotypes.copy()
        self.incomplete, self.incomplete_dosages = regression.incomplete
        self._summarise_phenotypes()

    def draw(self) -> tuple[Floats, Floats, float]:
        covariance, precision, loglik = self._draw_covariance()
        if self.incomplete.size:
            self._draw_missing_phenotypes(covariance)
        return covariance, precision, loglik

    def _summarise_phenotypes(self) -> None:
        self.on_covariates = self.regression.dosages.basis.T @ self.phenotypes
        explained = self.on_covariates.T @ self.on_covariates
        self.phenotype_squares = self.phenotypes.T @ self.phenotypes - explained

    def _draw_covariance(self) -> tuple[Floats, Floats, float]:
        """An inverse-Wishart draw by Bartlett's decomposition, its inverse and the likelihood."""
        regression = self.regression
        n_traits = regression.n_traits
        scatter = self.phenotype_squares - (self.cross + self.state.scores) @ self.state.effects
        scatter = (scatter + scatter.T) / 2
        root = np.linalg.cholesky(scatter + np.diag(RESIDUAL_PRIOR_SHARE * regression.variances))
        bartlett = np.tril(self.rng.standard_normal((n_traits, n_traits)), -1)
        degrees = regression.degrees + n_traits - np.arange(n_traits)
        np.fill_diagonal(bartlett, np.sqrt(self.rng.chisquare(degrees)))
        factor = np.linalg.solve(root.T, bartlett)
        precision = factor @ factor.T
        log_det = np.log(np.square(bartlett.diagonal() / root.diagonal()) / (2 * np.pi)).sum()
        loglik = (regression.n_individuals * log_det - np.vdot(precision, scatter)) / 2
        return np.linalg.inv(precision), precision, float(loglik)

    def _draw_missing_phenotypes(self, covariance: Floats) -> None:
        """Draw noise for every trait, then correct it to agree with the measured ones."""
        regression = self.regression
        dosages, rows = self.incomplete_dosages, self.incomplete
        root = np.linalg.cholesky(covariance).T
        coefficients = (
            self.on_covariates + self.rng.standard_normal(self.on_covariates.shape) @ root
        )
        effects = self.state.effects * (regression.squares > 0)[:, None]
        drawn = dosages.predict(effects) + dosages.basis @ coefficients
        drawn += self.rng.standard_normal(drawn.shape) @ root
        gains = measured_precisions(covariance, regression.measured_sets) @ covariance
        current = self.phenotypes[rows]
        drawn += np.einsum("ir,irs->is", current - drawn, gains[regression.set_of[rows]])
        change = np.where(regression.measured[rows], 0, drawn - current)
        self.phenotypes[rows] += change
        shift = dosages.correlate(change).T * (regression.squares > 0)
        self.cross += shift
        self.state.scores[:] += shift
        self._summarise_phenotypes()
