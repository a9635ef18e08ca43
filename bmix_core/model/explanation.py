"""Bayes' rule for one variant, with its own numbers."""

from dataclasses import dataclass

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.likelihood import log_bayes_factors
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
    model, prior = result.model, result.model.prior
    evidence, _ = model.measure(result.observations).evidence(slice(row, row + 1))
    log_bf = log_bayes_factors(evidence, prior.loadings, prior.scales)[:, 0]
    by_pattern = []
    for members in model.membership > 0:
        weights = prior.component_weights[members]
        # A pattern without weight still has a Bayes factor, with its scales taken equally.
        weights = weights if weights.any() else np.ones(len(weights))
        used = weights > 0
        terms = log_bf[members][used] + np.log(weights[used] / weights.sum())
        by_pattern.append(np.logaddexp.reduce(terms) if terms.size else 0.0)
    return Explanation(
        model.pattern_names,
        model.pattern_weights,
        np.array(by_pattern) / np.log(10),
        result.pattern_probabilities[row].astype(float),
    )
