"""Learning the prior of signals from many regions, by stochastic EM."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bmix_core.common import Floats, Progress
from bmix_core.model.signals import layouts
from bmix_core.model.signals.draws import Draws
from bmix_core.model.signals.preparation.region import Region
from bmix_core.model.signals.prior import SignalPrior, Tally
from bmix_core.model.signals.sampling.sampler import Walk, region_tables
from bmix_core.parallel import blocks, parallel_map

FEWEST_LOCI = 5
_ROUNDS = 24
_AVERAGED = 8
_DRAWS_PER_ROUND = 2500
_FOLDS = 16


class _Seen(NamedTuple):
    """What one round showed in one fold of the regions."""

    signals: Tally
    layouts: Floats
    """(regions, signals, layouts)"""
    evidence: Floats
    p_signal: Floats


def learn_prior(
    regions: Sequence[Region],
    weights: Floats,
    n_variants: float,
    independence: float,
    progress: Progress,
) -> tuple[SignalPrior, list[SignalPrior]]:
    """The prior, and for each of these regions the prior that the others give.

    A region judged by a prior that it helped to shape would vouch for itself. Each stands for
    `weights` of the regions in a genome of `n_variants`. Regions that repeat one locus
    count for their `independence`, and too few loci give the default.
    """
    sizes = np.array([region.n_variants for region in regions])

    def rate(p_signal: Floats) -> float:
        quiet = max(n_variants - (weights * p_signal) @ sizes, 0)
        return (weights @ p_signal + 0.5) / (quiet + 0.5 * sizes.mean())

    n_traits = len(regions[0].statistics.noise)
    p_linked = np.mean([region.p_linked for region in regions], axis=0) + np.array([2e-4, 1e-4])
    prior = SignalPrior.default(n_traits, rate(np.full(len(regions), 0.5)), p_linked)
    if independence * len(regions) < FEWEST_LOCI:
        return prior, [prior] * len(regions)
    walks = [Walk.start(region) for region in regions]
    folds = blocks(len(walks), -(-len(walks) // _FOLDS))
    n_draws = int(np.clip(_DRAWS_PER_ROUND // len(regions), 12, 200))
    rounds: list[list[_Seen]] = []
    for number in range(_ROUNDS):
        progress("Learning what signals are like", number / _ROUNDS)
        latest, chances = _round(
            walks, independence * weights / weights.min(), folds, prior, n_draws
        )
        if number == 0:  # the chains start empty
            continue
        rounds = [*rounds, latest] if number > _ROUNDS - _AVERAGED else [latest]
        p_signal = np.mean([np.hstack([seen.p_signal for seen in one]) for one in rounds], axis=0)
        prior, before = _prior(rounds, rate(p_signal), p_linked), prior.layout
        if number < _ROUNDS - _AVERAGED:
            n_seen = np.vstack([seen.layouts for seen in latest])
            prior = replace(prior, layout=layouts.weights_ahead(before, n_seen, chances))
    others = []
    for index, fold in enumerate(folds):
        rest = [one[:index] + one[index + 1 :] for one in rounds]
        others += [_prior(rest, prior.rate, p_linked)] * len(walks[fold])
    return prior, others


def _round(
    walks: list[Walk], weights: Floats, folds: list[slice], prior: SignalPrior, n_draws: int
) -> tuple[list[_Seen], Floats]:
    tables, chances = region_tables(prior, [walk.region for walk in walks])

    def advance(fold: slice) -> _Seen:
        pairs = zip(walks[fold], tables[fold], strict=True)
        draws, traces = zip(*(walk.advance(own, n_draws) for walk, own in pairs), strict=True)
        n_signals, layout = np.array(traces)[:, :, :2].astype(int).transpose(2, 0, 1)
        n_seen, each = np.zeros(chances[fold].shape), weights[fold] / n_draws
        cells = np.minimum(n_signals, layouts.MOST_COUNTED), layout
        np.add.at(n_seen, (np.arange(len(n_seen))[:, None], *cells), each[:, None])
        return _Seen(
            Tally.of(Draws.join(draws), each.repeat(n_draws)),
            n_seen,
            layouts.evidence(prior.layout, n_seen, chances[fold]),
            (n_signals > 0).mean(axis=1),
        )

    return parallel_map(advance, folds), chances


def _prior(rounds: list[list[_Seen]], rate: float, p_linked: Floats) -> SignalPrior:
    seen, weight = [fold for one in rounds for fold in one], 1 / len(rounds)
    evidence = weight * np.sum([fold.evidence for fold in seen], axis=0)
    signals = Tally.total([fold.signals for fold in seen], weight)
    return SignalPrior(signals, rate, p_linked, layouts.weights_from(*evidence))
