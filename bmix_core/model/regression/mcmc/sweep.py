"""The sampler's state, and its compiled Gibbs sweep over single variants.

The formulas are the engine's (see `likelihood`), for one variant at a time: a chain cannot
be vectorised, because each move depends on the one before.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bmix_core.common import Floats, Ints, Singles
from bmix_core.model.engine.compiled import kernel
from bmix_core.model.signals.sampling.state import pick

_TINY = 1e-200


class State(NamedTuple):
    """One chain's position. `scores` is X'(Y − XB), (traits, variants)."""

    components: Ints
    effects: Floats
    scores: Floats
    urn: Floats
    """Proportional to each component's prior probability, given the other variants."""
    urn_step: float
    """What a variant adds to its component's `urn`: 1 if weights are learned, else 0."""


class RotatedPrior(NamedTuple):
    """The prior in coordinates where the residual precision is diagonal.

    Arrays are (patterns, coordinates[, traits]); a pattern uses its first `ranks` coordinates.
    """

    ranks: Ints
    precisions: Floats
    to_coordinates: Floats
    to_effects: Floats
    variances: Floats
    """The squared scales."""


class Sums(NamedTuple):
    """Running totals over sweeps of each variant's posterior given all the others."""

    probabilities: Floats
    moments: Floats
    """(variants, 4, traits): the mean, the mean square, P(above zero) and P(below zero)."""
    log_null: Floats
    """The log of the sum of the null's probabilities that are too tiny for `probabilities`."""


@kernel
def place(state: State, gram: Singles, variant: int, component: int, effect: Floats) -> None:
    """Give a variant its new component and effect. The urn is the caller's to keep."""
    state.components[variant] = component
    row = gram[variant]
    for trait in range(len(effect)):
        change = effect[trait] - state.effects[variant, trait]
        if change != 0:
            state.effects[variant, trait] = effect[trait]
            scores = state.scores[trait]
            for other in range(len(row)):
                scores[other] -= change * row[other]


@kernel
def sweep(state: State, gram: Singles, patterns: RotatedPrior, sums: Sums, rng: Generator) -> None:
    """Draw every variant's component and effect given all the others, and add to `sums`."""
    n_variants, n_traits = state.effects.shape
    n_patterns, n_scales = len(patterns.ranks), len(patterns.variances)
    ranks, precisions, to_coordinates, to_effects, variances = patterns
    components, effects, scores, urn, urn_step = state
    probabilities, moments, log_null = sums
    score, effect = np.empty(n_traits), np.empty(n_traits)
    centre, variance = np.empty(n_traits), np.empty(n_traits)
    rotated = np.empty((n_patterns, n_traits))
    exponents, weights = np.empty(len(urn) - 1), np.empty(len(urn) - 1)

    for variant in range(n_variants):
        squares = float(gram[variant, variant])
        urn[components[variant]] -= urn_step
        for trait in range(n_traits):
            score[trait] = scores[trait, variant] + squares * effects[variant, trait]

        top = 0.0
        for pattern in range(n_patterns):
            for axis in range(ranks[pattern]):
                value = 0.0
                for trait in range(n_traits):
                    value += to_coordinates[pattern, axis, trait] * score[trait]
                rotated[pattern, axis] = value
            for scale in range(n_scales):
                exponent, determinant = 0.0, 1.0
                for axis in range(ranks[pattern]):
                    pivot = 1 + variances[scale] * squares * precisions[pattern, axis]
                    exponent += rotated[pattern, axis] ** 2 / pivot
                    determinant *= pivot
                index = pattern * n_scales + scale
                weights[index] = urn[index + 1] / math.sqrt(determinant)
                exponents[index] = 0.5 * variances[scale] * exponent if weights[index] > 0 else 0.0
                top = max(top, exponents[index])
        effect_weight = 0.0
        for index in range(len(weights)):
            weights[index] *= math.exp(exponents[index] - top)
            effect_weight += weights[index]
        null_weight = urn[0] * math.exp(-top)
        total = effect_weight + null_weight
        p_effect = effect_weight / total

        probabilities[variant, 0] += null_weight / total
        for index in range(len(weights)):
            probabilities[variant, index + 1] += weights[index] / total
        if null_weight < _TINY * total:
            log_null[variant] = np.logaddexp(log_null[variant], np.log(urn[0] / total) - top)

        # A non-null component is drawn even for a null variant, to estimate its small mean.
        index = pick(weights, rng.random() * effect_weight)
        pattern, scale = divmod(index, n_scales)
        is_null = rng.random() >= p_effect
        for trait in range(n_traits):
            centre[trait] = variance[trait] = effect[trait] = 0.0
        for axis in range(ranks[pattern]):
            spread = 1 / (1 / variances[scale] + squares * precisions[pattern, axis])
            middle = spread * rotated[pattern, axis]
            drawn = 0.0 if is_null else middle + math.sqrt(spread) * rng.standard_normal()
            for trait in range(n_traits):
                loading = to_effects[pattern, axis, trait]
                centre[trait] += loading * middle
                variance[trait] += loading * loading * spread
                effect[trait] += loading * drawn
        for trait in range(n_traits):
            if variance[trait] > 0:
                below = 0.5 * math.erfc(centre[trait] / math.sqrt(2 * variance[trait]))
                moments[variant, 0, trait] += p_effect * centre[trait]
                moments[variant, 1, trait] += p_effect * (centre[trait] ** 2 + variance[trait])
                moments[variant, 2, trait] += p_effect * (1 - below)
                moments[variant, 3, trait] += p_effect * below
        component = 0 if is_null else index + 1
        urn[component] += urn_step
        if component or components[variant]:
            place(state, gram, variant, component, effect)
