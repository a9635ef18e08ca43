"""The model that both algorithms fit, and the form of their answers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bmix_core.common import Floats
from bmix_core.model.prior import Prior
from bmix_core.model.weights import Step

# The Dirichlet prior on the weights is worth this many variants over all non-null components,
# which makes it uniform for the lecture's seven patterns.
_NON_NULL_COUNT = 6.0
# The prior on the residual covariance is worth this share of one individual's variance.
RESIDUAL_PRIOR_SHARE = 0.2


def weight_counts(prior: Prior, null_penalty: float) -> Floats:
    """The parameters of the Dirichlet prior on learned weights, null first."""
    n_non_null = prior.component_weights.size - 1
    return np.append(null_penalty, np.full(n_non_null, min(1.0, _NON_NULL_COUNT / n_non_null)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    """A joint posterior. Matrices are (variants, traits) unless said otherwise."""

    weights: Floats
    probabilities: Floats
    """(variants, components)"""
    log_bf: Floats
    mean: Floats
    sd: Floats
    lfsr: Floats
    residual_covariance: Floats
    history: tuple[Step, ...]
    convergence: str
    """How convergence was established, as a sentence."""
    sizes: NDArray[np.float16] | None = None
    """Sampled effect sizes in standard errors, (variants, traits, draws); 0 counts as no effect."""
