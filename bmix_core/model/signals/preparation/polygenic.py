"""Integrating out the many small effects around a region's signals.

If every variant has an effect of covariance G, the z-scores vary by `R ⊗ V + R² ⊗ G`. So the
background is strong in what many variants have in common, and weak in how neighbours differ, which
is what tells shared from linked. Taken as more noise, it would blur both alike.
"""

from typing import NamedTuple

import numpy as np

from bmix_core.common import Floats, Ints
from bmix_core.model.ld.correlations import Ld
from bmix_core.model.signals.preparation.stepwise import Stepwise

_MOST_CARRIERS = 300
_LARGEST_RESIDUAL = 4.0
# Combinations of traits whose backgrounds are within this factor count as alike.
_ALIKE = 2.0
_MOST_TERMS = 4


class Background(NamedTuple):
    """Covariances between the traits, in z-scores."""

    typical: Floats
    """What it adds to the noise of a typical variant."""
    per_variant: Floats
    """That of each variant's own effect."""


class Carriers(NamedTuple):
    """Evenly chosen variants that stand in for all of a region's."""

    z: Floats
    ld: Floats
    to_candidates: Floats
    covariance: Floats

    @staticmethod
    def choose(z: Floats, fit: Stepwise, ld: Ld, candidates: Ints, effect: Floats) -> Carriers:
        """Among the variants that most traits have."""
        # They are not checked against the LD, so no residual may be large. Gaps get the fit.
        bound = _LARGEST_RESIDUAL * np.sqrt(fit.noise.diagonal())
        tidy = fit.columns.T @ fit.effects + fit.residuals.clip(-bound, bound)
        n_known = np.count_nonzero(~np.isnan(z), axis=1)
        rows = np.flatnonzero(n_known >= np.quantile(n_known, 0.75))
        rows = rows[:: -(-len(rows) // _MOST_CARRIERS)]
        among, across = (ld.correlations(rows, to).astype(float) for to in (rows, candidates))
        return Carriers(tidy[rows], among, across, effect * len(z) / len(rows))

    def added_noise(self, size: float) -> Floats:
        """At a typical candidate. `size` is that of the panel."""
        scores = (self.to_candidates**2 - 1 / size).sum(axis=0)
        return self.covariance * max(0.0, float(np.median(scores)))

    def removed(self, z: Floats, ld: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
        """The candidates' z-scores less the background, and the terms of `Statistics`.

        The first matrix holds the least information.
        """
        # Combinations of traits that are independent in both the noise and the background.
        whiten = np.linalg.inv(np.linalg.cholesky(noise))
        strengths, turn = np.linalg.eigh(whiten @ self.covariance @ whiten.T)
        steps = np.log(np.maximum(strengths / strengths.max(), 1e-9)) / -np.log(_ALIKE)
        groups = np.minimum(steps.astype(int), _MOST_TERMS - 1)
        weights, matrices = [], []
        for group in np.unique(groups):
            own = whiten.T @ turn[:, groups == group]
            strength = max(strengths[groups == group].mean(), 0)
            spread = np.eye(len(self.ld)) + strength * self.ld
            reach = strength * np.linalg.solve(spread, self.to_candidates).T
            weights.append(own @ own.T)
            matrices.append(ld - reach @ self.to_candidates)
            z = z - reach @ self.z @ weights[-1] @ noise
        return z, np.array(weights), np.array(matrices)
