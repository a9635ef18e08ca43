"""From posterior draws to signals, each with its credible set, and to their locus."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from bmix_core.common import Bools, Ints
from bmix_core.model.fine_mapping import COVERAGE, CredibleSet, FineMapping, Inclusion, Locus
from bmix_core.model.ld.correlations import Ld
from bmix_core.model.signals.draws import Draws

MIN_CORRELATION = 0.5
_MOSTLY = 0.5
_IDENTICAL = 0.9999
_LEAST_LEAD_PROBABILITY = 0.002


def summarise(
    draws: Draws,
    rows: Ints,
    ld: Ld | None,
    one_signal: str | None = None,
    places: Ints | None = None,
) -> FineMapping:
    """One locus, if it probably holds an effect. The draws and `ld` are indexed like `rows`.

    With `places`, each entry is reported at that variant, which may be one without LD.
    """
    tagged, draws = draws, draws if places is None else replace(draws, variant=places)
    effects, affects = draws.effects, draws.effects != 0
    once = np.unique(draws.draw * len(rows) + draws.variant)  # Two causes can have one tag.
    pip = np.bincount(once % len(rows), minlength=len(rows)) / draws.n_draws
    used = np.flatnonzero(pip)
    values = affects, affects & ~draws.is_shared[:, None], effects > 0, effects, effects**2
    means = (draws.per_variant(value, len(rows))[used] for value in values)
    inclusion = Inclusion(rows[used], pip[used], *means)
    affected = draws.per_draw(np.column_stack([draws.is_shared, affects])) > 0
    n_affected = affected[:, 1:].sum(axis=1)
    if (n_affected > 0).mean() < 0.5:
        return FineMapping((), inclusion=inclusion)
    sets = [
        replace(found, rows=rows[found.rows], locus=1)
        for found in credible_sets(tagged, ld, draws.variant)
    ]
    strongest = inclusion.rows[inclusion.mean_square.sum(axis=1).argmax()]
    shared = max(sets, key=lambda found: found.p_shared, default=None)
    lead = shared.rows[0] if shared and shared.p_shared >= 0.5 else strongest
    locus = Locus(
        rows=rows,
        lead=int(lead),
        p_traits=affected[:, 1:].mean(axis=0),
        p_multiple=float((n_affected >= 2).mean()),
        p_shared=float(affected[:, 0].mean()),
        one_signal=one_signal,
    )
    return FineMapping(tuple(sets), (locus,), inclusion)


def credible_sets(draws: Draws, ld: Ld | None, places: Ints) -> list[CredibleSet]:
    """Signals have no labels in the draws, so each is followed from a likely variant and trait.

    In every draw, the signal is the nearest variant in LD that affects that trait, and that no
    earlier signal has claimed. Without `ld` a trait has one signal, wherever it lies. Those with a
    95% set come first, then the probable ones. A trait that surely has a signal, and still no set,
    gets the best there is.
    """
    order = np.argsort(draws.variant, kind="stable")
    draws = Draws(draws.n_draws, draws.draw[order], draws.variant[order], draws.effects[order])
    unclaimed, places = draws.effects != 0, places[order]
    sets = [
        found
        for least in (COVERAGE, _MOSTLY)
        for found in _follow(draws, places, ld, unclaimed, least)
    ]
    for trait in range(unclaimed.shape[1]):
        has_set = any(one.p_traits[trait] >= _MOSTLY * one.coverage for one in sets)
        if not has_set and _is_sure(draws, unclaimed[:, trait]):
            own = unclaimed & (np.arange(unclaimed.shape[1]) == trait)
            sets += islice(_follow(draws, places, ld, own, 0), 1)
    return sorted(sets, key=lambda found: found.rows.min())


def _is_sure(draws: Draws, entries: Bools) -> bool:
    """Whether 95% of the draws have one of these entries."""
    return bool(np.count_nonzero(np.bincount(draws.draw[entries])) >= COVERAGE * draws.n_draws)


def _follow(
    draws: Draws, places: Ints, ld: Ld | None, unclaimed: Bools, least_coverage: float
) -> Iterator[CredibleSet]:
    """The draws are in the order of the variants. `unclaimed` is updated in place."""
    n_variants = int(draws.variant.max(initial=0)) + 1 if ld is None else len(ld.available)
    starts = np.searchsorted(draws.variant, np.arange(n_variants + 1))
    untried, is_shared = unclaimed.copy(), draws.is_shared
    # The small second term lets a shared variant be followed in its stronger trait.
    weight = 1 + 1e-6 * np.abs(draws.effects, dtype=float)
    promise = draws.per_variant(untried * weight, n_variants)
    while promise.max() >= _LEAST_LEAD_PROBABILITY:
        lead, trait = np.unravel_index(promise.argmax(), promise.shape)
        if not _is_sure(draws, unclaimed[:, trait]):
            promise[:, trait] = -np.inf
            continue
        closeness = np.ones(n_variants, np.float32)
        if ld is not None:
            closeness = np.abs(ld.correlations(np.array([lead]), np.arange(n_variants))[0])
            closeness[lead] = 2
        near = np.flatnonzero(closeness >= MIN_CORRELATION)
        near = near[np.argsort(-closeness[near], kind="stable")]
        lengths = np.diff(starts)[near]
        entries = np.repeat(starts[near] - lengths.cumsum() + lengths, lengths) + np.arange(
            lengths.sum()
        )
        open_entries = entries[unclaimed[entries, trait]]
        if is_shared[open_entries].sum() > _MOSTLY * draws.n_draws:
            # A shared signal keeps its evidence where a neighbour of one trait lies nearer.
            open_entries = open_entries[np.argsort(~is_shared[open_entries], kind="stable")]
        picked = open_entries[np.unique(draws.draw[open_entries], return_index=True)[1]]
        spent = np.zeros(draws.effects.shape[1], bool)
        if len(picked) >= max(least_coverage * draws.n_draws, 1):
            yield (found := _describe(draws, picked, places[picked], entries, near, ld))
            # A trait that probably has a signal of its own keeps these draws for it.
            spent = found.p_traits >= 0.5 * len(picked) / draws.n_draws
            unclaimed[picked] &= ~spent
        spent[trait] = True
        tried: Bools = untried[picked] & spent
        np.subtract.at(promise, draws.variant[picked], tried * weight[picked] / draws.n_draws)
        untried[picked] &= ~spent
        promise[lead, trait] = 0


def _describe(
    draws: Draws, picked: Ints, places: Ints, nearby: Ints, near: Ints, ld: Ld | None
) -> CredibleSet:
    counts = np.bincount(places, minlength=near.max() + 1)
    ranked = np.argsort(-counts, kind="stable")
    reachable = draws.n_draws if len(picked) >= COVERAGE * draws.n_draws else len(picked)
    n_needed = np.searchsorted(counts[ranked].cumsum(), COVERAGE * reachable) + 1
    members, min_correlation = ranked[:n_needed], np.nan
    signs = np.sign(draws.effects[picked]).astype(np.int8)
    if ld is not None:
        known = members[members < len(ld.available)]
        twins = near[(np.abs(ld.correlations(known, near)) > _IDENTICAL).any(axis=0)]
        members = ranked[np.isin(ranked, np.append(members, twins))]
        if len(twins):
            min_correlation = min(1.0, float(np.abs(ld.correlations(twins)).min()))
        # As effects of the lead variant's allele.
        is_opposed = ld.correlations(np.append(known, near)[:1], np.arange(near.max() + 1))[0] < 0
        signs[is_opposed[draws.variant[picked]]] *= -1
    is_shared = np.zeros(draws.n_draws, bool)
    is_shared[draws.draw[picked]] = np.count_nonzero(signs, axis=1) >= 2
    around = Draws(draws.n_draws, draws.draw[nearby], draws.variant[nearby], draws.effects[nearby])
    several = np.count_nonzero(around.per_draw(around.effects != 0), axis=1) >= 2
    codes = (signs + 1) @ 3 ** np.arange(signs.shape[1])
    _, first, n_seen = np.unique(codes, return_index=True, return_counts=True)
    return CredibleSet(
        members,
        coverage=float(counts[members].sum() / draws.n_draws),
        min_correlation=min_correlation,
        p_traits=np.count_nonzero(signs, axis=0) / draws.n_draws,
        p_shared=float(is_shared.mean()),
        p_separate=float((several & ~is_shared).mean()),
        signs=signs[first],
        p_signs=n_seen / draws.n_draws,
    )
