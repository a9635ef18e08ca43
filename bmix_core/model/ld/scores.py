"""LD scores: for a variant, the sum of its r² with the variants around it, itself included."""

from dataclasses import dataclass

import numpy as np

from bmix_core.common import Bools, Floats, Ints, Progress, Singles, no_progress
from bmix_core.model.ld.correlations import Ld
from bmix_core.parallel import N_THREADS, blocks, parallel_map

REACH = 1_000_000
# Denser variants repeat each other, so that more would hardly lower the errors.
MOST_SCORED = 200_000
_TILE = 2048
_STRIP = 256
_FAR_PAIRS = 200
_TYPICAL = 200
_NEIGHBOURS = 500


@dataclass(frozen=True, eq=False)
class LdScores:
    """For some `rows` of a study, in the order of their `places`."""

    rows: Ints
    places: Ints
    scores: Floats
    redundancy: Floats
    """The sum of r² with the other `rows` alone: how often a variant's evidence is repeated."""
    n_variants: float
    """How many variants the scores sum over, and so the heritability."""

    def take(self, kept: Bools) -> LdScores:
        rows, places = self.rows[kept], self.places[kept]
        return LdScores(rows, places, self.scores[kept], self.redundancy[kept], self.n_variants)


def ld_scores(
    ld: Ld, rows: Ints, places: Ints, *, most: int = MOST_SCORED, progress: Progress = no_progress
) -> LdScores:
    """Scores for at most `most` evenly chosen `rows`, each summed over all `rows` in reach."""
    step = -(-len(rows) // most)
    scored, scored_places = rows[::step], places[::step]

    def from_tile(tile: slice) -> tuple[slice, Floats]:
        here, near = np.arange(tile.start, tile.stop), _in_reach(scored_places, places[tile])
        wanted, sums = step * np.arange(near.start, near.stop), np.zeros(near.stop - near.start)
        for part in blocks(len(wanted), 2 * _TILE):
            held = np.union1d(here, wanted[part])
            first, second = np.searchsorted(held, wanted[part]), np.searchsorted(held, here)
            sums[part] = _sums(ld.take(rows[held]), places[held], first, second)
        return near, sums

    scores, tiles = np.zeros(len(scored)), blocks(len(rows), _TILE)
    for batch in blocks(len(tiles), 16 * N_THREADS):
        progress("Computing LD scores", batch.start / len(tiles))
        for near, sums in parallel_map(from_tile, tiles[batch]):
            scores[near] += sums
    # One that does not vary in the panel scores below 0.
    varies = scores > 0
    redundancy = 1 + np.maximum(scores - 1, 0) / step
    n_variants = len(rows) * float(varies.mean())
    return LdScores(scored, scored_places, scores, redundancy, n_variants).take(varies)


def _in_reach(places: Ints, others: Ints) -> slice:
    return slice(*np.searchsorted(places, [others[0] - REACH, others[-1] + REACH + 1]))


def _sums(ld: Ld, places: Ints, rows: Ints, columns: Ints) -> Floats:
    """Each row's r² with the columns in its reach. Narrow strips skip most of the other pairs."""
    sums, own = np.zeros(len(rows)), places[rows]
    for strip in blocks(len(columns), _STRIP):
        here = places[columns[strip]]
        near = _in_reach(own, here)
        starts = np.searchsorted(here, own[near] - REACH)
        stops = np.searchsorted(here, own[near] + REACH, "right")
        r, index = ld.correlations(rows[near], columns[strip]), np.arange(len(here))
        edge = np.flatnonzero(stops - starts < len(here))
        r[edge] *= (index >= starts[edge, None]) & (index < stops[edge, None])
        sums[near] += _unbiased(np.vecdot(r, r), stops - starts, ld.size)
    return sums


def r2_beyond_reach(ld: Ld, rows: Ints, places: Ints) -> float:
    """The mean r² of variants just too far apart to count in each other's scores."""
    first = np.unique(np.linspace(0, len(rows) - 1, _FAR_PAIRS).astype(int))
    second = np.minimum(np.searchsorted(places, places[first] + REACH), len(rows) - 1)
    is_far = (places[second] - places[first]) // REACH == 1
    if is_far.sum() < _FAR_PAIRS / 4:
        return 0.0
    r = ld.correlations(rows[first[is_far]], rows[second[is_far]]).diagonal()
    return float(_unbiased(r @ r, len(r), ld.size) / len(r))


def _unbiased(sum_of_r2: Singles, n_pairs: Ints | int, size: float) -> Floats:
    """Less what chance adds in a panel of this size."""
    return np.asarray(sum_of_r2 - (n_pairs - sum_of_r2) / max(size - 2, 1), float)


def typical_score(ld: Ld, rows: Ints, places: Ints) -> float:
    """The median score of a few evenly chosen `rows`, each from a sample of its neighbours."""

    def score(index: int) -> float:
        near = rows[_in_reach(places, places[[index]])]
        near = near[near != rows[index]]
        step = 1 + len(near) // _NEIGHBOURS
        (r,) = ld.correlations(rows[[index]], near[::step])
        return 1 + step * max(0.0, float(_unbiased(r @ r, len(r), ld.size)))

    return float(np.median(parallel_map(score, range(0, len(rows), 1 + len(rows) // _TYPICAL))))
