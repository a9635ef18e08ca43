"""Bayes' rule for one variant, with its own numbers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from bmix_core.common import Floats
from bmix_core.model.result import Result


@dataclass(frozen=True, eq=False)
class Explanation:
    """Per pattern: posterior = prior × Bayes factor, divided by the sum of those products."""

    pattern_names: tuple[str, ...]
    prior: Floats
    log10_bf: Floats
    """Against the null, averaged over the pattern's scales by their weights."""
    posterior: Floats


def explain(result: Result, row: int) -> Explanation:
    """How the prior and the data combine for the variant in `row`.

    Sampled signals have no such sum, so theirs is that of the variant on its own.
    """
    prior, log10_bf = result.model.pattern_weights, result.pattern_log10_bf(row)
    posterior = result.pattern_probabilities[row].astype(float)
    if result.is_from_signals:
        with np.errstate(divide="ignore"):
            posterior = softmax(np.log(prior) + np.log(10) * log10_bf)
    return Explanation(result.model.pattern_names, prior, log10_bf, posterior)
