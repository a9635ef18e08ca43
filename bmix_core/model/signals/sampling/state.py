"""What the compiled moves share: a region's statistics, a chain's state, and the prior density."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bmix_core.common import Floats, Ints, Singles
from bmix_core.model.engine.compiled import lean_kernel
from bmix_core.model.signals.defaults import DEFAULTS
from bmix_core.model.signals.layouts import MOST_SIGNALS, UNLINKED, WITH_SHARED
from bmix_core.model.signals.prior import FLOOR, SIZES, Tables

# Finite, so that a state outside the prior's support cancels from a ratio.
IMPOSSIBLE = -1e9
_LACKING = -1e3
_FURTHER_PAIR = DEFAULTS.further_pair


class Statistics(NamedTuple):
    """Sufficient statistics: the log likelihood of effects b is `b·cross - b·Q·b / 2`.

    Between trait t at variant i and trait s at j, Q sums `weights[k, t, s] * matrices[k, i, j]`.
    At its simplest there is one term: the noise's precision and the LD.
    """

    cross: Floats
    """(traits, variants)"""
    weights: Floats
    matrices: Singles
    diagonals: Floats
    """Of the `matrices`."""
    links: NDArray[np.uint8]
    """Each pair's class, from `layouts.link_classes`."""
    noise: Floats
    per_trait: int
    """The most signals that may affect one trait."""
    required: int
    """A bit for each trait that must have a signal, since a significant association is real."""
    spread: float
    """The SD of the normal that stands in for the prior when effects are proposed."""
    births: Floats
    """The chance of proposing a new signal at each variant."""


class SignalState(NamedTuple):
    effects: Floats
    """(variants, traits)"""
    scores: Floats
    """The gradient of the log likelihood, (traits, variants)."""
    active: Ints
    """The number of signals, and then their variants."""
    traits: Ints
    """Per variant, a bit for each trait that it affects."""


@lean_kernel
def relist(chain: SignalState, variant: int) -> None:
    """Bring `active` and `traits` up to date after a change to this variant's effects."""
    active, bits = chain.active, 0
    for trait in range(chain.effects.shape[1]):
        if chain.effects[variant, trait] != 0:
            bits += 1 << trait
    chain.traits[variant], has_effect = bits, bits > 0
    for slot in range(1, active[0] + 1):
        if active[slot] == variant:
            if not has_effect:
                active[slot] = active[active[0]]
                active[0] -= 1
            return
    if has_effect:
        active[0] += 1
        active[active[0]] = variant


@lean_kernel
def shift_scores(data: Statistics, scores: Floats, variant: int, trait: int, change: float) -> None:
    """Allow for a change in one effect."""
    for term in range(len(data.weights)):
        for other in range(len(scores)):
            step = change * data.weights[term, other, trait]
            if step != 0:
                for place in range(scores.shape[1]):
                    scores[other, place] -= step * data.matrices[term, variant, place]


@lean_kernel
def square(data: Statistics, term: int, pieces: Floats) -> float:
    """The first row of `pieces`, squared under one term's weights."""
    total = 0.0
    for trait in range(pieces.shape[1]):
        if pieces[0, trait] != 0:
            for other in range(pieces.shape[1]):
                total += pieces[0, trait] * data.weights[term, trait, other] * pieces[0, other]
    return total


@lean_kernel
def signal_density(prior: Tables, effects: Floats, row: int) -> float:
    """The log prior density of one row of effects."""
    lead = 0
    for trait in range(effects.shape[1]):
        if abs(effects[row, trait]) > abs(effects[row, lead]):
            lead = trait
    largest = abs(effects[row, lead])
    if largest < SIZES[0]:
        return IMPOSSIBLE
    size = 0
    while size < len(SIZES) - 2 and largest > SIZES[size + 1]:
        size += 1
    total, n_others = prior.size[lead, size], 0
    for trait in range(effects.shape[1]):
        effect = effects[row, trait]
        if trait != lead and effect != 0:
            if abs(effect) < FLOOR:
                return IMPOSSIBLE
            ratio = (abs(effect) - FLOOR) / (largest - FLOOR)
            total += prior.ratio[min(int(ratio * len(prior.ratio)), len(prior.ratio) - 1)]
            total += prior.other[lead, trait, int(effect * effects[row, lead] < 0)]
            n_others += 1
    return total + prior.breadth[lead, n_others] - n_others * math.log(largest - FLOOR)


@lean_kernel
def closest_rival(links: NDArray[np.uint8], active: Ints, traits: Ints, site: int) -> int:
    closest = 0
    for slot in range(1, active[0] + 1):
        if traits[site] & traits[active[slot]] == 0:
            closest = max(closest, links[site, active[slot]])
    return closest


@lean_kernel
def layout_of(links: NDArray[np.uint8], active: Ints, traits: Ints) -> int:
    closest = shared = 0
    for slot in range(1, active[0] + 1):
        bits = traits[active[slot]]
        if bits & (bits - 1):
            shared = WITH_SHARED
        closest = max(closest, closest_rival(links, active, traits, active[slot]))
    return shared + closest


@lean_kernel
def per_pair(total: float, n_linked: float) -> float:
    """From the halves that these signals bring. Three linked signals are no more than one pair."""
    n_pairs = 1 + _FURTHER_PAIR * max(np.floor(n_linked / 2) - 1, 0.0)
    return total * 2 * n_pairs / max(n_linked, 2.0)


@lean_kernel
def layout_weight(data: Statistics, prior: Tables, active: Ints, traits: Ints) -> float:
    """Each signal with a linked rival brings half of the weight of that link."""
    shared, closest = divmod(layout_of(data.links, active, traits), WITH_SHARED)
    k, first = min(active[0], MOST_SIGNALS), shared * WITH_SHARED
    total = n_linked = 0.0
    for slot in range(1, active[0] * (closest > UNLINKED) + 1):
        link = closest_rival(data.links, active, traits, active[slot])
        total += prior.linked[k, first + link, active[slot]]
        n_linked += link > UNLINKED
    return prior.layout[k, first + min(closest, UNLINKED)] + per_pair(total, n_linked)


@lean_kernel
def log_prior(data: Statistics, prior: Tables, chain: SignalState) -> float:
    active = chain.active
    if active[0] >= len(prior.number):
        return IMPOSSIBLE
    total = prior.number[active[0]]
    total += layout_weight(data, prior, active, chain.traits)
    lacking = data.required
    for slot in range(1, active[0] + 1):
        total += signal_density(prior, chain.effects, active[slot])
        lacking &= ~chain.traits[active[slot]]
    while lacking:
        total, lacking = total + _LACKING, lacking & (lacking - 1)
    return total


@lean_kernel
def pick(weights: Floats, ticket: float) -> np.int64:
    """The first place at which the running sum of `weights` passes `ticket`."""
    last = 0
    for index in range(len(weights)):
        if weights[index] > 0:
            last = index
            ticket -= weights[index]
            if ticket < 0:
                break
    return np.int64(last)
