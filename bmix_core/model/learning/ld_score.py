"""LD-score regression, for all traits and pairs at once.

The product of two traits' z-scores has the mean `intercept + slope * sqrt(n1 * n2) * score`:
real effects grow with LD, and noise does not (Bulik-Sullivan et al. 2015).
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bmix_core.common import Bools, Floats, Ints
from bmix_core.model.data.noise import to_correlation
from bmix_core.model.heritability import Heritability
from bmix_core.model.ld.scores import REACH, LdScores

LEAST_MEGABASES = 20
_MEGABASES_PER_BLOCK = 3
_MOST_BLOCKS = 200
_LEAST_BLOCKS = 10
# A chi-square this many times the mean is a large effect, whose surroundings hide the intercept.
_LARGE = 20
_STRETCH = 125_000
_STRETCHES_AROUND = 3

type Estimate = tuple[Floats, Floats]
"""Values and their standard errors."""


@dataclass(frozen=True, eq=False)
class ScoreRegression:
    heritability: Heritability
    correlation: Estimate
    """That of the intercepts."""
    mean_square: Estimate
    """Of each trait's z-scores away from large effects: its inflation can be no more."""


def n_megabases(places: Ints) -> int:
    return int(np.count_nonzero(np.diff(places // REACH))) + bool(len(places))


def regress(
    scores: LdScores, z: Floats, n: Floats | None, traits: tuple[str, ...]
) -> ScoreRegression:
    """`z` and `n` are for the rows of `scores`, and NaN where unknown.

    The intercepts come from the stretches without large effects, and the slopes then from all.
    A trait with no `n` has no heritability, but its genetic correlations do not need one.
    """
    n = np.full(z.shape, np.nan) if n is None else np.where((n > 0) & ~np.isnan(z), n, np.nan)
    known = [column[np.isfinite(column)] for column in n.T]
    typical_n = np.array([np.median(column) if len(column) else np.nan for column in known])
    relative_n = np.nan_to_num(n / typical_n, nan=1.0, posinf=1.0)
    present, z = ~np.isnan(z), np.nan_to_num(z)
    edges = _block_edges(scores.places)
    quiet = np.column_stack(
        [_is_quiet(scores.places, *trait) for trait in zip(z.T**2, present.T, strict=True)]
    )
    # Traits and pairs with too few variants divide 0 by 0, and are NaN from there on.
    with np.errstate(divide="ignore", invalid="ignore"):
        one, x, xx, y, xy = _sums(scores, z, relative_n, quiet, edges)
        intercept = (xx * y - x * xy) / (one * xx - x**2)
        mean_square = _diagonals(y / one)
        _, x, xx, _, xy = _sums(scores, z, relative_n, present, edges)
        slope = (xy - intercept * x) / xx
        correlation, (rg, rg_se) = (_jackknife(_scaled(each)) for each in (intercept, slope))
    per_variant, per_variant_se = _jackknife(_diagonals(slope))
    # Dividing by a heritability that may be 0 gives any number at all.
    is_heritable = per_variant > 2 * per_variant_se
    blank = np.where(np.outer(is_heritable, is_heritable), 1, np.nan)
    heritability = Heritability(
        traits=traits,
        h2=per_variant * scores.n_variants / typical_n,
        h2_se=per_variant_se * scores.n_variants / typical_n,
        rg=rg * blank,
        rg_se=rg_se * blank,
        intercept=intercept[0],
        intercept_se=_jackknife(intercept)[1],
        method="LD-score regression",
    )
    return ScoreRegression(heritability, correlation, _jackknife(mean_square))


def inflation_of(regression: ScoreRegression) -> Floats:
    """The intercepts, as far as the data show that they are not 1.

    An intercept also falls below 1 by chance and by a wrong model, so only z-scores that are
    themselves too small lower the inflation.
    """
    found, (mean_square, error) = regression.heritability, regression.mean_square
    excess = _beyond_chance(found.intercept.diagonal() - 1, 2 * found.intercept_se.diagonal())
    lack = _beyond_chance(1 - mean_square, 3 * error)
    return np.where(lack > 0, 1 - lack, 1 + np.maximum(excess, 0))


def null_correlation_of(estimate: Floats, se: Floats) -> Floats:
    """A positive definite matrix, with 0 for the pairs that the data do not show to differ."""
    matrix = np.clip(np.nan_to_num(_beyond_chance(estimate, 2 * se)), -1, 1)
    np.fill_diagonal(matrix, 1)
    # No direction may have less noise than the errors can vouch for.
    floor = max(0.01, float(np.median(np.nan_to_num(se).max(axis=0))))
    values, vectors = np.linalg.eigh(matrix)
    if values[0] >= floor:
        return to_correlation(matrix)
    return to_correlation((vectors * np.maximum(values, floor)) @ vectors.T)


def _beyond_chance(values: Floats, bound: Floats) -> Floats:
    """0 within the bound, and rising from there to nearly the whole value at twice the bound."""
    ratio = np.divide(bound, values, out=np.ones_like(values), where=np.abs(values) > bound)
    return values * (1 - ratio**4) + 0.0


def _block_edges(places: Ints) -> Ints:
    """Blocks of about equally many variants, long enough to be independent of each other."""
    wanted = np.clip(n_megabases(places) // _MEGABASES_PER_BLOCK, _LEAST_BLOCKS, _MOST_BLOCKS)
    return np.linspace(0, len(places), wanted + 1).astype(int)


def _is_quiet(places: Ints, square: Floats, present: Bools) -> Bools:
    """The variants with no large effect nearby. What is large grows with the polygenic signal."""
    if not present.any():
        return present
    gaps = np.minimum(np.diff(places // _STRETCH), _STRETCHES_AROUND + 1)
    stretch = np.append(0, np.cumsum(gaps))
    peaks = np.zeros(stretch[-1] + 1)
    np.maximum.at(peaks, stretch, square)
    around = sliding_window_view(np.pad(peaks, _STRETCHES_AROUND), 2 * _STRETCHES_AROUND + 1)
    peak = around.max(axis=1)[stretch]
    limit = max(_LARGE, np.quantile(peak[present], 0.2))
    while (higher := _LARGE * square[present & (peak <= limit)].mean()) > limit:
        limit = higher
    return present & (peak <= limit)


def _sums(scores: LdScores, z: Floats, n: Floats, used: Bools, edges: Ints) -> Floats:
    """The weighted sums of 1, x, x², y and xy: (5, all blocks and then all but each, pairs).

    A pair's weight is a product of one factor for each trait, so each sum is a matrix product.
    """
    signal = n * np.maximum(scores.scores, 1)[:, None]
    slope = np.maximum(((z**2 - 1) * used).sum(axis=0) / (signal * used).sum(axis=0), 0)
    weight = used / (1 + np.nan_to_num(slope) * signal) / np.sqrt(scores.redundancy)[:, None]
    sums = np.zeros((5, len(edges), z.shape[1], z.shape[1]))
    for block, ends in enumerate(pairwise(edges), start=1):
        rows = slice(*ends)
        w, root, score = weight[rows], np.sqrt(n[rows]), scores.scores[rows, None]
        terms = (w, 0), (w * root, 1), (w * root**2, 2), (w * z[rows], 0), (w * root * z[rows], 1)
        sums[:, block] = [(factor * score**power).T @ factor for factor, power in terms]
    is_spread = np.count_nonzero(sums[0], axis=0) >= _LEAST_BLOCKS / 2
    return np.where(is_spread, sums.sum(axis=1, keepdims=True) - sums, np.nan)


def _jackknife(estimates: Floats) -> Estimate:
    """From the estimate with all blocks, followed by those that leave one out."""
    return estimates[0], np.sqrt((len(estimates) - 2) * estimates[1:].var(axis=0))


def _diagonals(matrices: Floats) -> Floats:
    return matrices.diagonal(axis1=1, axis2=2)


def _scaled(covariances: Floats) -> Floats:
    sd = np.sqrt(_diagonals(covariances))
    return covariances / (sd[:, :, None] * sd[:, None, :])
