"""Tails of a score statistic that is far from normal, as with a rare variant and few cases.

The score is a sum over individuals, so its cumulant generating function is the sum of theirs.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from bmix_core.common import Bools, Floats, Ints, Progress
from bmix_core.model.association.covariates import residualise
from bmix_core.model.association.logistic import NullModel
from bmix_core.model.data.genotypes import Genotypes, block_rows, centred, read_rows
from bmix_core.parallel import blocks, parallel_map

NORMAL_ENOUGH = 2.0
_LARGEST_TILT = 30.0
_BLOCKS_PER_REPORT = 16


@dataclass(frozen=True, eq=False)
class Errors:
    """The distribution of a trait's errors among `rows` of the individuals.

    `cumulants(tilt, order)` is that derivative of each one's generating function: with `order` 0
    the function itself, and otherwise the first three, stacked.
    """

    rows: Ints
    basis: Floats
    sd: Floats
    cumulants: Callable[[Floats, int], Floats]

    @classmethod
    def binary(cls, null: NullModel) -> Errors:
        def cumulants(tilt: Floats, order: int) -> Floats:
            if order == 0:
                return np.log1p(null.risk * np.expm1(tilt)) - tilt * null.risk
            risk = 1 / (1 + np.exp(-null.log_odds - tilt))
            variance = risk * (1 - risk)
            return np.array([risk - null.risk, variance, variance * (1 - 2 * risk)])

        return cls(null.rows, null.weighted_basis, np.sqrt(null.variance), cumulants)

    @classmethod
    def empirical(cls, rows: Ints, basis: Floats, residuals: Floats) -> Errors:
        """Everyone's error is a draw from the residuals."""
        values, sizes = np.unique((residuals / residuals.std()).round(2), return_counts=True)
        values -= np.average(values, weights=sizes)
        grid = np.sinh(np.linspace(-1, 1, 4001) * np.arcsinh(50 * _LARGEST_TILT)) / 50
        logs = np.outer(grid, values) + np.log(sizes / sizes.sum())
        generating = logsumexp(logs, axis=1)
        tilted = np.exp(logs - generating[:, None])
        mean = tilted @ values
        tables = [mean, *(np.vecdot(tilted, (values - mean[:, None]) ** k) for k in (2, 3))]

        def cumulants(tilt: Floats, order: int) -> Floats:
            if order == 0:
                # Over the square, since near 0 the function itself is no straight line.
                ratio = generating / np.where(grid == 0, 1, grid**2)
                return tilt**2 * np.interp(tilt, grid, np.where(grid == 0, tables[1] / 2, ratio))
            return np.array([np.interp(tilt, grid, table) for table in tables])

        return cls(rows, basis, np.ones(len(rows)), cumulants)


def calibrate(
    genotypes: Genotypes, errors: Errors, z: Floats, progress: Progress, *, effects: bool = False
) -> tuple[Floats, Floats]:
    """The normal z-scores with the same tail probabilities as the scores `z`.

    Also each effect over its standard error under the null. With `effects`, that is the root of
    the score equation with Firth's penalty, and otherwise just the first step towards it, `z`.
    """
    far = np.flatnonzero(np.abs(z) > NORMAL_ENOUGH)

    def part(block: slice) -> Floats:
        rows = far[block]
        counts = read_rows(genotypes, rows).take(errors.rows, axis=1)
        x = residualise(centred(counts) * errors.sd, errors.basis)
        # With a variance of 1 under the null, and facing so that the score is positive.
        x *= (np.sign(z[rows]) / np.sqrt(np.vecdot(x, x)))[:, None] / errors.sd
        score = np.abs(z[rows])
        tilt, variance = _solve(x, score, errors, firth=False)
        gain = tilt * score - errors.cumulants(tilt[:, None] * x, 0).sum(axis=1)
        root = np.sqrt(2 * np.maximum(gain, 0.1))
        normal = np.maximum(root + np.log(tilt * np.sqrt(variance) / root) / root, 0.5)
        size = _solve(x, score, errors, firth=True)[0] if effects else score
        return np.sign(z[rows]) * [normal, size]

    answers, all_blocks = np.array([z, z]), blocks(len(far), block_rows(len(errors.rows)) // 4)
    for batch in blocks(len(all_blocks), _BLOCKS_PER_REPORT):
        progress("Calibrating the tests", batch.start / len(all_blocks))
        for block, found in zip(
            all_blocks[batch], parallel_map(part, all_blocks[batch]), strict=True
        ):
            answers[:, far[block]] = found
    return answers[0], answers[1]


def _solve(x: Floats, score: Floats, errors: Errors, *, firth: bool) -> tuple[Floats, Floats]:
    """The tilt under which `score` is expected, and the variance there: Newton within a bracket."""
    low, high = np.zeros(len(x)), _LARGEST_TILT / np.abs(x).max(axis=1)
    tilt, variance = np.minimum(score, high / 10), np.ones(len(x))
    active: Bools = np.ones(len(x), bool)
    for _ in range(40):
        own, now = x[active], tilt[active]
        first, second, third = errors.cumulants(now[:, None] * own, 1)
        variance[active] = slope = np.vecdot(second, own * own) + 1e-12
        excess = np.vecdot(first, own) - score[active]
        if firth:
            excess -= np.vecdot(third, own * own * own) / (2 * slope)
        low[active] = np.where(excess < 0, now, low[active])
        high[active] = np.where(excess < 0, high[active], now)
        step = now - excess / slope
        is_inside = (step >= low[active]) & (step <= high[active])
        tilt[active] = np.where(is_inside, step, (low + high)[active] / 2)
        active[active] = np.abs(tilt[active] - now) > 1e-4 * now
        if not active.any():
            break
    return tilt, variance
