"""The sampler's compiled moves. Each leaves the joint posterior unchanged.

The formulas are the engine's (see `likelihood`), for one variant or one pair at a time: a chain
cannot be vectorised, because each move depends on the one before.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bmix_core.common import Floats, Ints
from bmix_core.model.compiled import kernel
from bmix_core.model.joint.regression import Singles


class State(NamedTuple):
    """One chain's position. `scores` is X'(Y − XB), (traits, variants)."""

    components: Ints
    effects: Floats
    scores: Floats
    urn: Floats
    """Proportional to each component's prior probability, given the other variants."""
    urn_step: float
    """What a variant adds to its component's `urn`: 1 if weights are learned, else 0."""


class Patterns(NamedTuple):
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


@kernel
def _place(state: State, gram: Singles, variant: int, component: int, effect: Floats) -> None:
    """Give a variant that is out of the urn its new component and effect."""
    state.components[variant] = component
    state.urn[component] += state.urn_step
    row = gram[variant]
    for trait in range(len(effect)):
        change = effect[trait] - state.effects[variant, trait]
        if change != 0:
            state.effects[variant, trait] = effect[trait]
            scores = state.scores[trait]
            for other in range(len(row)):
                scores[other] -= change * row[other]


@kernel
def _pick(weights: Floats, ticket: float) -> int:
    """The first place at which the running sum of `weights` passes `ticket`."""
    last = 0
    for index in range(len(weights)):
        if weights[index] > 0:
            last = index
            ticket -= weights[index]
            if ticket < 0:
                break
    return last


@kernel
def sweep(state: State, gram: Singles, patterns: Patterns, sums: Sums, rng: Generator) -> None:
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
        log_null[variant] = np.logaddexp(log_null[variant], np.log(urn[0] / total) - top)

        # A non-null component is drawn even for a null variant, to estimate its small mean.
        index = _pick(weights, rng.random() * effect_weight)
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
        if is_null and components[variant] == 0:
            urn[0] += urn_step
        else:
            _place(state, gram, variant, 0 if is_null else index + 1, effect)


@kernel
def _pair_evidence(
    patterns: Patterns, components: Ints, squares: Floats, scores: Floats, work: Floats, axes: Ints
) -> tuple[float, int]:
    """The log Bayes factor of two variants' components, with both effects integrated out.

    Leaves in `work` the Cholesky factor of the coordinates' posterior precision, with the solved
    score in its last row, and in `axes` each coordinate's variant, pattern and place in it.
    Returns the number of coordinates too.
    """
    ranks, precisions, to_coordinates, to_effects, variances = patterns
    n_traits, last = scores.shape[1], len(work) - 1
    size, log_bf = 0, 0.0
    for side in range(2):
        if components[side] == 0:
            continue
        pattern, scale = divmod(components[side] - 1, len(variances))
        first, determinant = size, 1.0
        for axis in range(ranks[pattern]):
            axes[size, 0], axes[size, 1], axes[size, 2] = side, pattern, axis
            pivot = 1 / variances[scale] + squares[side, side] * precisions[pattern, axis]
            solved = 0.0
            for trait in range(n_traits):
                solved += to_coordinates[pattern, axis, trait] * scores[side, trait]
            for column in range(size):
                entry = 0.0
                if column < first:
                    for trait in range(n_traits):
                        loading = to_effects[axes[column, 1], axes[column, 2], trait]
                        entry += squares[0, 1] * to_coordinates[pattern, axis, trait] * loading
                else:
                    for inner in range(column):
                        entry -= work[size, inner] * work[column, inner]
                entry /= work[column, column]
                work[size, column] = entry
                pivot -= entry * entry
                solved -= entry * work[last, column]
            # Rounding in the Gram matrix must not make the posterior wider than the prior.
            pivot = max(pivot, 1 / variances[scale])
            work[size, size] = math.sqrt(pivot)
            work[last, size] = solved / work[size, size]
            log_bf += 0.5 * work[last, size] ** 2
            determinant *= pivot * variances[scale]
            size += 1
        log_bf -= 0.5 * math.log(determinant)
    return log_bf, size


@kernel
def _draw_pair(
    patterns: Patterns, work: Floats, axes: Ints, size: int, effects: Floats, rng: Generator
) -> None:
    """Draw both effects from the posterior that `_pair_evidence` left behind."""
    drawn = work[-1]
    for side in range(2):
        for trait in range(effects.shape[1]):
            effects[side, trait] = 0.0
    for row in range(size - 1, -1, -1):
        value = drawn[row] + rng.standard_normal()
        for later in range(row + 1, size):
            value -= work[later, row] * drawn[later]
        drawn[row] = value / work[row, row]
        for trait in range(effects.shape[1]):
            loading = patterns.to_effects[axes[row, 1], axes[row, 2], trait]
            effects[axes[row, 0], trait] += loading * drawn[row]


@kernel
def _list_active(components: Ints, active: Ints) -> int:
    n_active = 0
    for variant in range(len(components)):
        if components[variant]:
            active[n_active] = variant
            n_active += 1
    return n_active


@kernel
def move_pairs(
    state: State,
    gram: Singles,
    patterns: Patterns,
    partners: Ints,
    chances: Floats,
    proposals: Ints,
    n_moves: int,
    rng: Generator,
) -> None:
    """Metropolis-Hastings moves on a variant with an effect and one linked to it.

    Half swap the two components, which moves a signal along a locus. Half draw both afresh
    from the list `proposals`, which splits a shared signal in two, or merges two into one.
    """
    n_traits = state.effects.shape[1]
    components, effects, all_scores, urn, urn_step = state
    listed = np.zeros(len(urn))
    for component in proposals:
        listed[component] += 1
    active = np.empty(len(components), dtype=np.int64)
    n_active = _list_active(components, active)
    pair, old, new = np.empty(2, np.int64), np.empty(2, np.int64), np.empty(2, np.int64)
    squares, scores, drawn = np.empty((2, 2)), np.empty((2, n_traits)), np.empty((2, n_traits))
    work, axes = np.empty((2 * n_traits + 1, 2 * n_traits)), np.empty((2 * n_traits, 3), np.int64)

    for _ in range(n_moves if n_active else 0):
        pair[0] = active[int(rng.random() * n_active)]
        slot = _pick(chances[pair[0]], rng.random())
        pair[1], forward, backward = partners[pair[0], slot], chances[pair[0], slot], 0.0
        if forward == 0:
            continue
        for slot in range(partners.shape[1]):
            backward += chances[pair[1], slot] * (partners[pair[1], slot] == pair[0])
        is_swap = rng.random() < 0.5
        for side in range(2):
            old[side] = components[pair[side]]
            new[1 - side] = old[side] if is_swap else proposals[int(rng.random() * len(proposals))]
        n_after = n_active - 1 - (old[1] > 0) + (new[0] > 0) + (new[1] > 0)
        chance_back = forward * (new[0] > 0) + backward * (new[1] > 0)
        if chance_back == 0:
            continue
        odds = chance_back * n_active / (n_after * (forward + backward * (old[1] > 0)))

        for side in range(2):
            urn[old[side]] -= urn_step
            for other in range(2):
                squares[side, other] = gram[pair[side], pair[other]]
            for trait in range(n_traits):
                own = squares[side, 0] * effects[pair[0], trait]
                own += squares[side, 1] * effects[pair[1], trait]
                scores[side, trait] = all_scores[trait, pair[side]] + own
        if not is_swap:
            odds *= listed[old[0]] * listed[old[1]] / (listed[new[0]] * listed[new[1]])
            odds *= urn[new[0]] * (urn[new[1]] + urn_step * (new[0] == new[1]))
            odds /= urn[old[0]] * (urn[old[1]] + urn_step * (old[0] == old[1]))
        before, _ = _pair_evidence(patterns, old, squares, scores, work, axes)
        after, size = _pair_evidence(patterns, new, squares, scores, work, axes)
        if np.log(rng.random()) < after - before + np.log(odds):
            _draw_pair(patterns, work, axes, size, drawn, rng)
            for side in range(2):
                _place(state, gram, pair[side], new[side], drawn[side])
            n_active = _list_active(components, active)
        else:
            for side in range(2):
                urn[old[side]] += urn_step
