"""Drawing one region's signals until what is reported no longer depends on the chain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.signals.draws import Draws
from bmix_core.model.signals.preparation.region import Region
from bmix_core.model.signals.prior import MAX_SIGNALS, SignalPrior, Tables
from bmix_core.model.signals.sampling import moves
from bmix_core.model.signals.sampling.state import SignalState

_CHAINS = 6
_WARM_UP = 30
_FIRST_DRAWS = 100
# A chain this far below the best in log posterior is stuck on a mode that holds no weight.
_STUCK = 8.0
_ROUGH = 0.05
_REPORTED_SIZE = 4.0


@dataclass(frozen=True, eq=False)
class Walk:
    """One chain on one region. Its randomness depends on nothing outside the region."""

    region: Region
    chain: SignalState
    rng: np.random.Generator

    @staticmethod
    def start(region: Region, number: int = 0) -> Walk:
        """With no signal: the first moves add them, in a different order for each `number`."""
        cross = region.statistics.cross
        active, traits = np.zeros(MAX_SIGNALS + 3, np.int64), np.zeros(len(region.rows), np.int64)
        chain = SignalState(np.zeros(cross.T.shape), cross.copy(), active, traits)
        return Walk(region, chain, np.random.default_rng([int(region.rows[0]), number]))

    def advance(self, tables: Tables, n_draws: int) -> tuple[Draws, Floats]:
        """The draws, and the trace of `moves.run`."""
        room = n_draws * MAX_SIGNALS
        variants, trace = np.empty(room, np.int64), np.empty((n_draws, 3))
        effects = np.empty((room, self.chain.effects.shape[1]), np.float32)
        n_moves = min(max(1, self.region.n_leads), 8)
        state, scratch = (self.region.statistics, tables, self.chain), moves.scratch_for(self.chain)
        n = moves.run(*state, n_moves, variants, effects, trace, scratch, self.rng)
        draw = np.repeat(np.arange(n_draws), trace[:, 0].astype(int))
        return Draws(n_draws, draw, variants[:n].copy(), effects[:n].copy()), trace


def region_tables(prior: SignalPrior, regions: Sequence[Region]) -> tuple[list[Tables], Floats]:
    """The prior in each region, and the chances of its layouts."""
    limited = np.array([region.one_signal is not None for region in regions])
    chances = prior.layout_chances(limited)
    sizes = np.array([region.n_variants for region in regions])
    tables = prior.tables(sizes, chances, [region.sparseness for region in regions])
    for own, region in zip(tables, regions, strict=True):
        own.number[0] += region.log_null_bonus
    return tables, chances


def sample(region: Region, prior: SignalPrior, tolerance: float) -> tuple[Draws, float]:
    """Draws, and the largest Monte Carlo error of the probabilities that are watched."""
    (tables,), _ = region_tables(prior, [region])
    walks = [Walk.start(region, number) for number in range(_CHAINS)]
    warm_up = _WARM_UP * max(1, region.n_leads // 2)
    heights = [walk.advance(tables, warm_up)[1][warm_up // 2 :, 2].mean() for walk in walks]
    best = walks[int(np.argmax(heights))].chain
    for walk, height in zip(walks, heights, strict=True):
        if height < max(heights) - _STUCK:
            for own, better in zip(walk.chain, best, strict=True):
                own[:] = better
    parts: list[Draws] = []
    totals, n_draws = np.zeros((_CHAINS, 1)), 0
    while True:
        more = max(n_draws, _FIRST_DRAWS)
        latest = [walk.advance(tables, more)[0] for walk in walks]
        totals = totals + _watched(Draws.join(latest)).reshape(_CHAINS, more, -1).sum(axis=1)
        parts, n_draws = parts + latest, n_draws + more
        error = float((totals / n_draws).std(axis=0, ddof=1).max() / np.sqrt(_CHAINS))
        # Independent draws would reach the tolerance with a sixth of this many.
        budget = 1.5 / tolerance**2 * (4 if error > _ROUGH else 1)
        if error <= tolerance or _CHAINS * n_draws > budget:
            return Draws.join(parts), error


def _watched(draws: Draws) -> Floats:
    """Per draw, its number of shared signals that could get a set, and of traits affected."""
    is_clear = np.abs(draws.effects).max(axis=1) > _REPORTED_SIZE
    counts = draws.per_draw(np.column_stack([draws.is_shared & is_clear, draws.effects != 0]))
    n_traits = np.count_nonzero(counts[:, 1:], axis=1)
    return np.column_stack([counts[:, 0], n_traits >= 1, n_traits >= 2])
