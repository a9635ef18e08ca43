"""The model that the algorithms fit, and the form of their answers."""

from dataclasses import dataclass

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.engine.weights import Step
from bmix_core.model.fine_mapping import FineMapping
from bmix_core.model.fitted import Model

# What the Dirichlet prior on the weights is worth, in variants, for each group of components.
# Counting per pattern instead would favour pleiotropy merely for having more patterns, and take
# two linked single-trait signals for a shared one.
_ONE_TRAIT_COUNT = 4.0
_PLEIOTROPIC_COUNT = 2.0
# The prior on the residual covariance is worth this share of one individual's variance.
RESIDUAL_PRIOR_SHARE = 0.2


def weight_counts(model: Model, null_penalty: float) -> Floats:
    """The parameters of the Dirichlet prior on learned weights, null first."""
    is_pleiotropic = model.is_pleiotropic[1:]
    group = is_pleiotropic.astype(int)
    totals = np.where(is_pleiotropic, _PLEIOTROPIC_COUNT, _ONE_TRAIT_COUNT)
    return np.append(null_penalty, totals / np.bincount(group)[group])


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
    fine_mapping: FineMapping | None = None
