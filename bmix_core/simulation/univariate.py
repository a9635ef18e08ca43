"""A mixture of normals on one axis: the smallest example of the model."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from bmix_core.common import Floats


@dataclass(frozen=True)
class NormalMixture:
    """Each field has one entry per component. Methods take points and return (points, ...)."""

    weights: Floats
    means: Floats
    sds: Floats

    def weighted_densities(self, points: ArrayLike) -> Floats:
        """Weight times density, (points, components). Rows sum to the mixture's density."""
        return np.exp(self.log_weighted_densities(points))

    def membership(self, points: ArrayLike) -> Floats:
        """The posterior probability of each component, (points, components)."""
        log_terms = self.log_weighted_densities(points)
        terms = np.exp(log_terms - log_terms.max(axis=1, keepdims=True))
        return terms / terms.sum(axis=1, keepdims=True)

    def with_noise(self, se: float) -> NormalMixture:
        """The distribution of estimates of effects that follow this mixture."""
        return replace(self, sds=np.hypot(self.sds, se))

    def posterior_mean(self, estimates: ArrayLike, se: float) -> Floats:
        """The expected true effect behind each noisy estimate."""
        noisy = self.with_noise(se)
        kept = (self.sds / noisy.sds) ** 2
        shrunk = self.means + kept * (np.reshape(estimates, (-1, 1)) - self.means)
        return (noisy.membership(estimates) * shrunk).sum(axis=1)

    def log_weighted_densities(self, points: ArrayLike) -> Floats:
        z = (np.reshape(points, (-1, 1)) - self.means) / self.sds
        with np.errstate(divide="ignore"):  # A weight of zero is allowed.
            return np.log(self.weights / (self.sds * np.sqrt(2 * np.pi))) - z**2 / 2
