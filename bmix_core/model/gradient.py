"""How the log likelihood changes with a covariance: the basis for learning noise and patterns.

If a variant's estimates have covariance S under a component, the gradient in S is
(aa' − S⁻¹) / 2, where a = score − precision·mean and S⁻¹ = precision − precision·cov·precision.
"""

from dataclasses import dataclass

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.evidence import Evidence
from bmix_core.model.posterior import ComponentPosterior


@dataclass(frozen=True, eq=False)
class Scatter:
    """Weighted sums over variants, each (traits, traits)."""

    observed: Floats
    """Σ aa'"""
    expected: Floats
    """Σ S⁻¹"""

    @property
    def gradient(self) -> Floats:
        return (self.observed - self.expected) / 2


def summed_precision(evidence: Evidence, weights: Floats) -> Floats:
    if evidence.precision.shape[-1] == 1:
        return evidence.precision[:, :, 0] * weights.sum()
    return evidence.precision @ weights


def scatter(evidence: Evidence, weights: Floats, component: ComponentPosterior | None) -> Scatter:
    """For one component, read out by `precision_readout`; None stands for the null."""
    residual, expected = evidence.score, summed_precision(evidence, weights)
    if component is not None:
        residual = residual.copy()
        residual[component.outputs] -= component.mean
        moved = np.arange(len(expected))[component.outputs]
        expected[np.ix_(moved, moved)] -= component.summed_covariance(weights)
    return Scatter((residual * weights) @ residual.T, expected)
