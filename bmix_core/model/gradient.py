"""How the log likelihood changes with a covariance: the basis for learning noise and patterns.

If a variant's estimates have covariance S under a component, the gradient in S is
(aa' − S⁻¹) / 2, where a = score − precision·mean and S⁻¹ = precision − precision·cov·precision.
"""

from collections.abc import Iterable

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.evidence import Evidence
from bmix_core.model.posterior import ComponentPosterior


def summed_precision(evidence: Evidence, weights: Floats) -> Floats:
    if evidence.precision.shape[-1] == 1:
        return evidence.precision[:, :, 0] * weights.sum()
    return evidence.precision @ weights


def covariance_gradient(
    evidence: Evidence, weights: Floats, components: Iterable[ComponentPosterior]
) -> tuple[Floats, Floats]:
    """The gradient and the mean S⁻¹, each summed over variants with `weights`.

    `components` are the non-null parts of the posterior, read out by `precision_readout`.
    """
    mean = np.zeros_like(evidence.score)
    information = summed_precision(evidence, weights)
    outer = (evidence.score * weights) @ evidence.score.T
    for component in components:
        moved = np.arange(len(mean))[component.outputs]
        square = np.ix_(moved, moved)
        share, centre = weights * component.probability, component.mean
        weighted = centre * share
        mean[component.outputs] += weighted
        outer[square] += weighted @ centre.T
        information[square] -= component.summed_covariance(share)
    cross = mean @ evidence.score.T
    return (outer - cross - cross.T - information) / 2, information
