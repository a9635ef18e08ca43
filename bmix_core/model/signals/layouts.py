"""How a region's signals lie together, which is what decides between shared and separate.

Two signals are rivals if they have no trait in common, since one shared variant could mimic them.
A layout says whether any signal is shared, and how the closest rivals are linked. Each layout has
a learned weight against its chance, so that signals need not be independent of each other.
"""

import numpy as np
from numpy.typing import NDArray

from bmix_core.common import Bools, Floats
from bmix_core.model.signals.defaults import DEFAULTS

NO_RIVALS, UNLINKED, LOOSE, TIGHT = range(4)
WITH_SHARED = 4
N_LAYOUTS = 8
MOST_SIGNALS = 4
"""Regions with more signals than this are weighted like those with this many."""
MOST_COUNTED = 10
"""The chances of layouts are worked out for up to this many."""
WEIGHTED_AS = np.minimum(np.arange(MOST_COUNTED + 1), MOST_SIGNALS)

DEFAULT_WEIGHTS = np.tile([1, 1, DEFAULTS.linked, DEFAULTS.linked], (MOST_SIGNALS + 1, 2))
_MOST_PAIRS = MOST_COUNTED * (MOST_COUNTED - 1) // 2
_SIMULATED = 1000
_STEPS = 8


def link_classes(r: np.ndarray) -> NDArray[np.uint8]:
    loose, tight = DEFAULTS.link_r2
    return UNLINKED + (r**2 >= loose).astype(np.uint8) + (r**2 >= tight)


def share_linked(r: np.ndarray) -> Floats:
    """The share of these correlations that are at least loose, and tight."""
    return np.array([(r**2 >= least).mean() for least in DEFAULTS.link_r2])


def sparseness(links: NDArray[np.uint8], n_variants: int) -> Floats:
    """(loose and tight, variants): the region's variants for each partner of that class."""
    n_partners = np.array(
        [np.count_nonzero(links == c, axis=1) - (links.diagonal() == c) for c in (LOOSE, TIGHT)]
    )
    with_any = np.maximum(np.mean(n_partners > 0, axis=1, keepdims=True), 0.25)
    return n_variants / with_any / np.maximum(n_partners, 1)


def link_halves(weights: Floats, p_linked: Floats, sparse: Floats) -> Floats:
    """(signals, layouts, variants): half of the log weight of a link, against having none.

    What chance gives falls on all pairs alike. The excess falls on all variants alike, so each
    pair in a small block of LD gets more of it. `sparse` is from `sparseness`.
    """
    by_link = weights.reshape(-1, WITH_SHARED)
    mean = (by_link[:, LOOSE:] / by_link[:, [UNLINKED]])[:, :, None]
    share = -np.diff(p_linked, append=0)[:, None] * sparse
    halves = np.zeros((*by_link.shape, sparse.shape[1]))
    halves[:, LOOSE:] = np.log(np.minimum(mean, 1) + np.maximum(mean - 1, 0) * share) / 2
    return halves.reshape(*weights.shape, -1)


def rival_counts(breadth: Floats, affinity: Floats) -> Floats:
    """For independent signals, the chance of (signals, any shared, pairs of rivals)."""
    rng, n_traits = np.random.default_rng(0), len(breadth)
    shape = (_SIMULATED, MOST_COUNTED)
    lead, n_others = np.divmod(rng.choice(breadth.size, shape, p=breadth.ravel()), n_traits)
    order = rng.exponential(size=(*shape, n_traits)) / affinity[lead]
    np.put_along_axis(order, lead[:, :, None], -1, axis=2)
    traits = (order.argsort().argsort() <= n_others[:, :, None]) @ (1 << np.arange(n_traits))
    are_rivals = np.tril(traits[:, :, None] & traits[:, None, :] == 0)
    n_pairs, any_shared = are_rivals.sum(axis=2).cumsum(axis=1), n_others.cumsum(axis=1) > 0
    counts = np.full((MOST_COUNTED + 1, 2, _MOST_PAIRS + 1), 1e-9)
    np.add.at(counts, (np.arange(1, MOST_COUNTED + 1), any_shared.astype(int), n_pairs), 1)
    counts[0, 0, 0] = _SIMULATED  # No signal has one layout, so its weight stays 1.
    return counts / _SIMULATED


def chances(rivals: Floats, p_linked: Floats, one_per_trait: Bools) -> Floats:
    """(regions, signals, layouts), for independent signals at random places.

    With one signal per trait all are rivals, and the chances sum to less than 1.
    """
    n_pairs, k = np.arange(_MOST_PAIRS + 1), np.arange(MOST_COUNTED + 1)[:, None, None]
    links = np.diff((1 - p_linked) ** n_pairs[:, None], prepend=0, append=1)
    links = np.pad(links, ((0, 0), (1, 0)))
    links[0] = np.arange(WITH_SHARED) == NO_RIVALS
    limited = rivals * (n_pairs == k * (k - 1) // 2) + 1e-4 / _SIMULATED
    either = np.array([rivals, limited]) @ links
    return either.reshape(2, -1, N_LAYOUTS)[one_per_trait.astype(int)]


def evidence(weights: Floats, n_seen: Floats, chance: Floats) -> Floats:
    """How often each layout was seen, and would have been at a weight of 1.

    `n_seen` and `chance` are (regions, signals, layouts), and the answer is two like `weights`.
    """
    shares = chance / np.vecdot(chance, weights[WEIGHTED_AS])[:, :, None]
    both = np.array([n_seen, n_seen.sum(axis=2, keepdims=True) * shares]).sum(axis=1)
    return np.add.reduceat(both, np.arange(MOST_SIGNALS + 1), axis=1)


def weights_from(n_seen: Floats, exposure: Floats) -> Floats:
    """One EM step, from the `evidence`.

    Few regions have each layout, so its weight leans on the product of two: one for its linkage,
    and one for its number of signals and whether any is shared.
    """
    seen, expected = (one.reshape(-1, WITH_SHARED) for one in (n_seen, exposure))
    by_link, few = np.ones(WITH_SHARED), DEFAULTS.link_count
    for _ in range(_STEPS):
        by_kind = (seen.sum(axis=1) + 1) / (expected @ by_link + 1)
        fitted = (seen.sum(axis=0) + few) / (by_kind @ expected + few / DEFAULTS.linked)
        # Links are never rarer than by chance, though ones that pass for shared make them seem so.
        by_link[LOOSE:] = np.maximum(fitted[LOOSE:], DEFAULTS.linked)
    by_link[TIGHT] = max(by_link[TIGHT], DEFAULTS.tight_share * by_link[LOOSE])
    usual = np.outer(by_kind, by_link).reshape(n_seen.shape)
    return (n_seen + DEFAULTS.layout_count) / (exposure + DEFAULTS.layout_count / usual)


def weights_ahead(weights: Floats, n_seen: Floats, chance: Floats) -> Floats:
    """Several EM steps from one round of draws, which are reweighted in between.

    Tight rivals look much like a shared signal, so single steps would take a hundred rounds.
    """

    def odds(weights: Floats) -> Floats:
        own = weights[WEIGHTED_AS]
        return own / np.vecdot(chance, own)[:, :, None]

    fits, total = n_seen / odds(weights), n_seen.sum(axis=(1, 2), keepdims=True)
    for _ in range(_STEPS):
        seen = fits * odds(weights)
        seen *= total / seen.sum(axis=(1, 2), keepdims=True)
        weights = weights_from(*evidence(weights, seen, chance))
    return weights
