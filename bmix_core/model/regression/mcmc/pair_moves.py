"""Compiled moves on two linked variants at once, with both effects integrated out.

One variant at a time, a strong signal could never pass to its neighbour: the state between, with
both or neither, is too unlikely. Each move here leaves the joint posterior unchanged.
"""

import math

import numpy as np
from numpy.random import Generator

from bmix_core.common import Floats, Ints, Singles
from bmix_core.model.engine.compiled import kernel
from bmix_core.model.regression.mcmc.sweep import RotatedPrior, State, place
from bmix_core.model.signals.sampling.state import pick

_RELOCATION_TRIES = 64


@kernel
def _gather(
    state: State, gram: Singles, pair: Ints, removed: Ints, squares: Floats, scores: Floats
) -> None:
    """The pair's inner products, and its scores without the effects of the `removed` pair."""
    for side in range(2):
        variant = pair[side]
        squares[side, 0], squares[side, 1] = gram[pair[0], variant], gram[pair[1], variant]
        for trait in range(scores.shape[1]):
            score = state.scores[trait, variant]
            for other in removed:
                score += gram[other, variant] * state.effects[other, trait]
            scores[side, trait] = score


@kernel
def _pair_prior(state: State, components: Ints) -> float:
    """Proportional to the prior probability of two components that are out of the urn."""
    first, second = components[0], components[1]
    return state.urn[first] * (state.urn[second] + state.urn_step * (first == second))


@kernel
def _pair_evidence(
    patterns: RotatedPrior,
    components: Ints,
    squares: Floats,
    scores: Floats,
    work: Floats,
    axes: Ints,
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
    patterns: RotatedPrior, work: Floats, axes: Ints, size: int, effects: Floats, rng: Generator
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
    patterns: RotatedPrior,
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
    components, urn, urn_step = state.components, state.urn, state.urn_step
    listed = np.zeros(len(urn))
    for component in proposals:
        listed[component] += 1
    active = np.empty(len(components), dtype=np.int64)
    n_active = _list_active(components, active)
    pair, old, new = np.empty(2, np.int64), np.empty(2, np.int64), np.empty(2, np.int64)
    squares, scores, drawn = np.empty((2, 2)), np.empty((2, n_traits)), np.empty((2, n_traits))
    work, axes = np.empty((2 * n_traits + 1, 2 * n_traits)), np.empty((2 * n_traits, 3), np.int64)

    for _ in range(n_moves if n_active else 0):
        place_in_list = int(rng.random() * n_active)
        pair[0] = active[place_in_list]
        slot = pick(chances[pair[0]], rng.random())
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
        _gather(state, gram, pair, pair, squares, scores)
        if not is_swap:
            odds *= listed[old[0]] * listed[old[1]] / (listed[new[0]] * listed[new[1]])
            odds *= _pair_prior(state, new) / _pair_prior(state, old)
        before, _ = _pair_evidence(patterns, old, squares, scores, work, axes)
        after, size = _pair_evidence(patterns, new, squares, scores, work, axes)
        if np.log(rng.random()) < after - before + np.log(odds):
            _draw_pair(patterns, work, axes, size, drawn, rng)
            for side in range(2):
                place(state, gram, pair[side], new[side], drawn[side])
            if n_after != n_active:
                n_active = _list_active(components, active)
            elif new[0] == 0:
                active[place_in_list] = pair[1]
        for side in range(2):
            urn[components[pair[side]]] += urn_step


@kernel
def _choose_neighbours(
    components: Ints, priorities: Floats, weights: Floats, pair: Ints, rng: Generator
) -> tuple[int, int]:
    """Put two effects in `pair`, favouring large ones, and return a random window around both.

    The window is empty if it held no second effect.
    """
    for variant in range(len(components)):
        weights[variant] = priorities[components[variant]]
    pair[0] = pick(weights, rng.random() * weights.sum())
    weights[pair[0]] = 0.0
    width = int(8 * 2 ** (4 * rng.random() ** 2))
    start = pair[0] - int(rng.random() * width)
    start, stop = max(start, 0), min(start + width, len(components))
    total = weights[start:stop].sum()
    pair[1] = start + pick(weights[start:stop], rng.random() * total)
    return start, stop if total > 0 else start


@kernel
def relocate_pairs(
    state: State,
    gram: Singles,
    patterns: RotatedPrior,
    priorities: Floats,
    n_moves: int,
    rng: Generator,
) -> None:
    """Let two neighbouring effects try other places and patterns, singly and together.

    They keep their scales, on which alone `priorities` depends, and stay within their window, so
    choosing them is as likely after the move as before.
    """
    n_variants, n_traits = state.effects.shape
    n_patterns, n_scales = len(patterns.ranks), len(patterns.variances)
    components, urn, urn_step = state.components, state.urn, state.urn_step
    home, weights, nothing = np.empty(2, np.int64), np.empty(n_variants), np.zeros(n_traits)
    places, kinds = np.empty(2, np.int64), np.empty(2, np.int64)
    new_places, new_kinds = np.empty(2, np.int64), np.empty(2, np.int64)
    squares, scores, drawn = np.empty((2, 2)), np.empty((2, n_traits)), np.empty((2, n_traits))
    work, axes = np.empty((2 * n_traits + 1, 2 * n_traits)), np.empty((2 * n_traits, 3), np.int64)

    for _ in range(n_moves):
        start, stop = _choose_neighbours(components, priorities, weights, home, rng)
        if start == stop:
            continue
        for side in range(2):
            places[side], kinds[side] = home[side], components[home[side]]
            urn[kinds[side]] -= urn_step
        current = -np.inf
        for attempt in range(_RELOCATION_TRIES):
            is_free = True
            for side in range(2):
                spot, kind = places[side], kinds[side]
                # The first attempt changes nothing: it measures the starting point.
                if attempt and rng.random() < 0.7:
                    spot = start + int(rng.random() * (stop - start))
                if attempt and rng.random() < 0.3:
                    kind = 1 + int(rng.random() * n_patterns) * n_scales + (kind - 1) % n_scales
                is_free &= components[spot] == 0 or spot == home[0] or spot == home[1]
                new_places[side], new_kinds[side] = spot, kind
            if is_free and new_places[0] != new_places[1]:
                _gather(state, gram, new_places, home, squares, scores)
                proposed, size = _pair_evidence(patterns, new_kinds, squares, scores, work, axes)
                proposed += np.log(_pair_prior(state, new_kinds))
                if np.log(rng.random()) < proposed - current:
                    current = proposed
                    for side in range(2):
                        places[side], kinds[side] = new_places[side], new_kinds[side]
        _gather(state, gram, places, home, squares, scores)
        current, size = _pair_evidence(patterns, kinds, squares, scores, work, axes)
        _draw_pair(patterns, work, axes, size, drawn, rng)
        for side in range(2):
            place(state, gram, home[side], np.int64(0), nothing)
        for side in range(2):
            place(state, gram, places[side], kinds[side], drawn[side])
            urn[kinds[side]] += urn_step
