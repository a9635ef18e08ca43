"""The compiled moves on a region's signals. Each leaves the posterior unchanged."""

import math

import numpy as np
from numpy.random import Generator

from bmix_core.common import Floats, Ints, Singles
from bmix_core.model.engine.compiled import lean_kernel
from bmix_core.model.signals.layouts import LOOSE, MOST_SIGNALS, TIGHT, UNLINKED, WITH_SHARED
from bmix_core.model.signals.prior import MAX_SIGNALS, Tables
from bmix_core.model.signals.sampling.state import (
    IMPOSSIBLE,
    SignalState,
    Statistics,
    closest_rival,
    layout_of,
    layout_weight,
    log_prior,
    per_pair,
    pick,
    relist,
    shift_scores,
    signal_density,
    square,
)

_NEGLIGIBLE = 36.0  # log units below the best choice
_SHARING_HINT = 0.5


def scratch_for(chain: SignalState) -> tuple[Floats, Ints, Floats]:
    """The arrays that `run` works in."""
    n, n_traits = chain.effects.shape
    work = np.empty((MAX_SIGNALS + 7, max(n, MAX_SIGNALS + 1)))
    return work, np.empty(MAX_SIGNALS + 2, np.int64), np.empty((2, n_traits))


@lean_kernel
def _weight(gain: float) -> float:
    """exp of a gain of at most 0, to six digits. Unlike `math.exp`, it lets a loop vectorise."""
    small, value = max(gain, -_NEGLIGIBLE) * (1 / 128), 1.0
    for order in range(7, 0, -1):
        value = 1 + value * small * (1 / order)
    for _ in range(7):
        value *= value
    return value if gain > -_NEGLIGIBLE else 0.0


@lean_kernel
def refit(
    data: Statistics,
    prior: Tables,
    chain: SignalState,
    trait: int,
    work: Floats,
    sites: Ints,
    rng: Generator,
) -> None:
    """Add, drop or move one of a trait's effects, and draw all of them afresh.

    The proposal is the exact posterior under a normal prior, with the trait's effects integrated
    out, so that a signal can move although its neighbours must then change.
    """
    effects, active, n = chain.effects, chain.active, len(chain.effects)
    ridge, hint = data.spread**-2, math.exp(min(prior.number[2] - prior.number[1], -1.0))
    score, left, weight, old, new, solved = MAX_SIGNALS + 1, MAX_SIGNALS + 2, -4, -3, -2, -1
    n_old = 0
    for slot in range(1, active[0] + 1):
        if effects[active[slot], trait] != 0:
            sites[n_old] = active[slot]
            n_old += 1
    size = n_old
    if rng.random() < 0.5:
        if n_old == 0:
            return
        size, chosen = size - 1, int(rng.random() * n_old)
        sites[chosen], sites[size] = sites[size], sites[chosen]

    before = log_prior(data, prior, chain)
    for j in range(n):
        work[score, j] = chain.scores[trait, j]
        work[left, j] = ridge
    for row in range(n_old):
        for j in range(n):
            work[row, j] = 0.0
    for term in range(len(data.weights)):
        own = data.weights[term, trait, trait]
        if own != 0:
            for j in range(n):
                work[left, j] += own * data.diagonals[term, j]
            for row in range(n_old):
                site = sites[row]
                for j in range(n):
                    work[row, j] += own * data.matrices[term, site, j]
    for row in range(n_old):
        site = sites[row]
        work[old, row] = value = effects[site, trait]
        before += 0.5 * ridge * value**2 + math.log(data.spread * math.sqrt(2 * math.pi))
        effects[site, trait] = 0.0
        relist(chain, site)
        for j in range(n):
            work[score, j] += value * work[row, j]
    # A Cholesky factor of the kept effects' precision, extended to every variant.
    for row in range(size):
        site = sites[row]
        root = math.sqrt(max(work[left, site], ridge))
        for earlier in range(row):
            shared = work[earlier, site]
            for j in range(n):
                work[row, j] -= shared * work[earlier, j]
        work[solved, row] = value = work[score, site] / root
        for j in range(n):
            work[row, j] *= 1 / root
            work[score, j] -= value * work[row, j]
            work[left, j] -= work[row, j] ** 2
        work[row, site] = root

    top = total = 0.0
    for j in range(n):
        work[left, j] = max(work[left, j], ridge)
        work[weight, j] = 0.5 * work[score, j] ** 2 / work[left, j]
    for row in range(size):
        work[weight, sites[row]] = IMPOSSIBLE
    for j in range(n):
        top = max(top, work[weight, j])
    opening = hint * (size < data.per_trait)
    for j in range(n):
        work[weight, j] = opening * _weight(work[weight, j] - top) / math.sqrt(work[left, j])
    extra = np.int64(sites[size] if size < n_old else -1)
    for slot in range(1, active[0] + 1):
        work[weight, active[slot]] *= _SHARING_HINT / hint
        before -= math.log(_SHARING_HINT / hint) * (active[slot] == extra)
    before -= math.log(hint) * (size < n_old)
    for j in range(n):
        total += work[weight, j]
    ticket = rng.random() * (total + math.exp(-top) * data.spread * (size + 1))
    after, n_new, added = 0.0, size, np.int64(-1)
    if ticket < total:
        added = pick(work[weight, :n], ticket)
        after -= math.log(hint)
        for slot in range(1, active[0] + 1):
            after -= math.log(_SHARING_HINT / hint) * (active[slot] == added)
        work[size, added] = math.sqrt(work[left, added])
        work[solved, size] = work[score, added] / work[size, added]
        sites[size], n_new = added, size + 1

    for row in range(n_new - 1, -1, -1):
        value = work[solved, row] + rng.standard_normal()
        for later in range(row + 1, n_new):
            value -= work[row, sites[later]] * work[new, later]
        work[new, row] = effects[sites[row], trait] = value = value / work[row, sites[row]]
        after += 0.5 * ridge * value**2 + math.log(data.spread * math.sqrt(2 * math.pi))
        relist(chain, sites[row])
    if math.log(rng.random()) < after + log_prior(data, prior, chain) - before:
        for row in range(n_new):
            change = work[new, row] - (work[old, row] if row < size else 0.0)
            shift_scores(data, chain.scores, sites[row], trait, change)
        if extra >= 0:
            shift_scores(data, chain.scores, extra, trait, -work[old, size])
        return
    if added >= 0:
        effects[added, trait] = 0.0
        relist(chain, added)
    sites[size] = extra
    for row in range(n_old):
        effects[sites[row], trait] = work[old, row]
        relist(chain, sites[row])


@lean_kernel
def _add(data: Statistics, chain: SignalState, variant: int, pieces: Floats, sign: float) -> None:
    """Add the first row of `pieces` to a variant's effects."""
    for trait in range(pieces.shape[1]):
        if pieces[0, trait] != 0:
            chain.effects[variant, trait] += sign * pieces[0, trait]
            shift_scores(data, chain.scores, variant, trait, sign * pieces[0, trait])
    relist(chain, variant)


@lean_kernel
def relocate(
    data: Statistics,
    prior: Tables,
    chain: SignalState,
    moving: int,
    work: Floats,
    pieces: Floats,
    rng: Generator,
) -> None:
    """Lift one signal's effects on the `moving` traits (as bits), and draw their variant among all.

    They may land on a signal that affects only other traits. So one draw weighs "shared" against
    every way of being separate, which is what makes the chain mix between the two.
    """
    effects, active = chain.effects, chain.active
    n, n_traits = effects.shape
    source, n_sources = np.int64(0), 0
    for slot in range(1, active[0] + 1):
        if chain.traits[active[slot]] & moving:
            n_sources += 1
            if rng.random() * n_sources < 1:
                source = active[slot]
    if n_sources == 0:
        return
    for trait in range(n_traits):
        pieces[0, trait] = effects[source, trait] * (moving >> trait & 1)
    _add(data, chain, source, pieces, -1.0)

    # Row 0 of `work` is for keeping the effects' signs, and row 1 for reversing them.
    alone = signal_density(prior, pieces, np.int64(0))
    if active[0] < MAX_SIGNALS:
        alone += prior.number[active[0] + 1] - prior.number[active[0]]
    else:
        alone += IMPOSSIBLE
    bits = 0
    for j in range(n):
        work[0, j] = work[1, j] = 0.0
    for trait in range(n_traits):
        value = pieces[0, trait]
        if value != 0:
            bits += 1 << trait
            for j in range(n):
                work[0, j] += value * chain.scores[trait, j]
    for term in range(len(data.weights)):
        cost = 0.5 * square(data, term, pieces)
        if cost != 0:
            for j in range(n):
                work[1, j] -= cost * data.diagonals[term, j]
    for j in range(n):
        work[0, j], work[1, j] = work[1, j] + work[0, j], work[1, j] - work[0, j]
    shared, closest = divmod(layout_of(data.links, active, chain.traits), WITH_SHARED)
    if bits & (bits - 1):
        shared = 1
    # As `layout_weight`, for every place at once. Rows 2 to 4 are the rivals' halves, the new
    # signal's closest link, and the number of linked rivals.
    k, first = min(active[0] + 1, MOST_SIGNALS), shared * WITH_SHARED
    loose, tight = prior.linked[k, first + LOOSE], prior.linked[k, first + TIGHT]
    total = n_linked = 0.0
    for j in range(n):
        work[2, j] = work[3, j] = work[4, j] = 0.0
    for slot in range(1, active[0] + 1):
        site = active[slot]
        link = closest_rival(data.links, active, chain.traits, site)
        if_loose, if_tight = loose[site], tight[site]
        if chain.traits[site] & bits:
            total += if_loose * (link == LOOSE) + if_tight * (link == TIGHT)
            n_linked += link > UNLINKED
            continue
        closest = UNLINKED
        for j in range(n):
            nearer = max(link, data.links[site, j])
            work[2, j] += if_loose * (nearer == LOOSE) + if_tight * (nearer == TIGHT)
            work[3, j] = max(work[3, j], data.links[site, j])
            work[4, j] += nearer > UNLINKED
    alone += prior.layout[k, first + min(closest, UNLINKED)]
    for j in range(n):
        own = loose[j] * (work[3, j] == LOOSE) + tight[j] * (work[3, j] == TIGHT)
        count = n_linked + work[4, j] + (work[3, j] > UNLINKED)
        work[2, j] = alone + per_pair(total + work[2, j] + own, count)
    for slot in range(1, active[0] + 1):
        site = active[slot]
        work[2, site] = 10 * IMPOSSIBLE
        if chain.traits[site] & moving:
            continue
        chain.traits[site] += bits
        work[2, site] = layout_weight(data, prior, active, chain.traits)
        chain.traits[site] -= bits
        work[2, site] -= signal_density(prior, effects, site)
        for side in range(2):
            for trait in range(n_traits):
                pieces[1, trait] = effects[site, trait] + (1 - 2 * side) * pieces[0, trait]
            work[side, site] += signal_density(prior, pieces, np.int64(1))
    top, total = -np.inf, 0.0
    for j in range(n):
        work[0, j] += work[2, j]
        work[1, j] += work[2, j]
        top = max(top, max(work[0, j], work[1, j]))
    for j in range(n):
        kept, flipped = work[0, j] - top, work[1, j] - top
        work[0, j] = _weight(kept)
        work[1, j] = work[0, j] + _weight(flipped)
        total += work[1, j]
    site = pick(work[1, :n], rng.random() * total)
    _add(data, chain, site, pieces, 1.0 if rng.random() * work[1, site] < work[0, site] else -1.0)


@lean_kernel
def create_or_remove(
    data: Statistics, prior: Tables, chain: SignalState, pieces: Floats, rng: Generator
) -> None:
    """A whole signal at once: it may be clear from all its traits together, and from none alone."""
    effects, active = chain.effects, chain.active
    n_traits, is_new = effects.shape[1], rng.random() < 0.5
    if not is_new and active[0] == 0:
        return
    site = pick(data.births, rng.random()) if is_new else active[1 + int(rng.random() * active[0])]
    for trait in range(n_traits):
        if is_new and effects[site, trait] != 0:
            return
        pieces[0, trait] = effects[site, trait]
    for trait in range(n_traits):
        pieces[1, trait] = chain.scores[trait, site]
        for term in range(0 if is_new else len(data.weights)):
            for other in range(n_traits):
                weight = data.weights[term, trait, other] * data.diagonals[term, site]
                pieces[1, trait] += weight * pieces[0, other]
    gain = -math.log(data.births[site] * (active[0] + is_new))
    for trait in range(n_traits):
        centre, variance = 0.0, data.noise[trait, trait] / data.diagonals[0, site]
        for other in range(n_traits):
            centre += data.noise[trait, other] * pieces[1, other] / data.diagonals[0, site]
        chance = 0.01 + 0.98 / (1 + math.exp(3 - 0.5 * centre**2 / variance))
        if is_new and rng.random() < chance:
            pieces[0, trait] = centre + math.sqrt(variance) * rng.standard_normal()
        if pieces[0, trait] == 0:
            gain -= math.log(1 - chance)
        else:
            gain += 0.5 * (pieces[0, trait] - centre) ** 2 / variance
            gain -= math.log(chance / math.sqrt(2 * math.pi * variance))
    for term in range(len(data.weights)):
        gain -= 0.5 * square(data, term, pieces) * data.diagonals[term, site]
    for trait in range(n_traits):
        value = pieces[0, trait]
        gain += value * pieces[1, trait]
        for slot in range(1, active[0] + 1):
            if is_new and value != 0 and data.per_trait == 1 and effects[active[slot], trait] != 0:
                return
    sign, before, n_before = 1.0 if is_new else -1.0, log_prior(data, prior, chain), active[0]
    for trait in range(n_traits):
        effects[site, trait] = pieces[0, trait] * is_new
    relist(chain, site)
    change = log_prior(data, prior, chain) - before if active[0] != n_before else IMPOSSIBLE
    for trait in range(n_traits):
        effects[site, trait] = pieces[0, trait] * (not is_new)
    relist(chain, site)
    if math.log(rng.random()) < sign * gain + change:
        _add(data, chain, site, pieces, sign)


@lean_kernel
def run(
    data: Statistics,
    prior: Tables,
    chain: SignalState,
    n_moves: int,
    variants: Ints,
    effects: Singles,
    trace: Floats,
    scratch: tuple[Floats, Ints, Floats],
    rng: Generator,
) -> int:
    """Take one draw for each row of `trace`, and return the number of entries written.

    `trace` gets each draw's number of signals, their layout, and its log posterior.
    """
    n_traits = chain.effects.shape[1]
    work, sites, pieces = scratch
    n_entries = 0
    for draw in range(len(trace)):
        for trait in range(n_traits):
            for _ in range(1 + n_moves // n_traits):
                refit(data, prior, chain, np.int64(trait), work, sites, rng)
        for move in range(2 * n_moves):
            # Every other move lifts a whole signal.
            moving, share = (1 << n_traits) - 1, rng.random() - 0.5
            if move % 2:
                moving = 1 << int(rng.random() * n_traits)
                for trait in range(n_traits if share > 0 and n_traits > 2 else 0):
                    moving |= (rng.random() < share) << trait
            relocate(data, prior, chain, moving, work, pieces, rng)
        create_or_remove(data, prior, chain, pieces, rng)
        total = log_prior(data, prior, chain)
        for slot in range(1, chain.active[0] + 1):
            variants[n_entries] = site = chain.active[slot]
            for trait in range(n_traits):
                effects[n_entries, trait] = value = chain.effects[site, trait]
                total += 0.5 * value * (data.cross[trait, site] + chain.scores[trait, site])
            n_entries += 1
        trace[draw, 0], trace[draw, 2] = chain.active[0], total
        trace[draw, 1] = layout_of(data.links, chain.active, chain.traits)
    return n_entries
