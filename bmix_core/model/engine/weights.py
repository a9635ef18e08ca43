"""Maximum-likelihood weights: a convex problem, solved by Newton steps on a working set."""

from dataclasses import dataclass

import numpy as np

from bmix_core.common import Floats, Ints
from bmix_core.errors import NotConvergedError
from bmix_core.parallel import blocks, parallel_map

_MAX_ITERATIONS = 300
_NEW_PER_STEP = 30
_WARM_UP_VARIANTS = 3_000
_BLOCK = 12_504


@dataclass(frozen=True, eq=False)
class Step:
    """One iteration of a fit: the component weights and the objective that they reach."""

    weights: Floats
    objective: float


@dataclass(frozen=True, eq=False)
class Solution:
    weights: Floats
    objective: float
    """The log likelihood plus the penalty, less the logs that the rows were divided by."""
    gap: float
    """No weights reach an objective more than this much higher."""
    history: tuple[Step, ...]


@dataclass(frozen=True, eq=False)
class Penalty:
    """Adds `count × log(total weight of the members)` to the objective, for each group."""

    members: Floats
    """(groups, components)"""
    counts: Floats

    def value(self, weights: Floats) -> float:
        return float(self.counts @ np.log(self.members @ weights))


def favour_null(n_components: int, null_penalty: float) -> Penalty:
    n_groups = int(null_penalty > 1)
    return Penalty(np.eye(n_groups, n_components), np.full(n_groups, null_penalty - 1.0))


def solve_weights(
    relative: Floats,
    *,
    counts: Floats | None = None,
    penalty: Penalty | None = None,
    start: Floats | None = None,
    tolerance: float = 1e-5,
) -> Solution:
    """Maximise Σ counts × log(weights · likelihoods) over the simplex.

    Args:
        relative: Likelihoods (components, variants), each column's largest being 1.
        counts: How many variants each column stands for; one by default.
        tolerance: The optimality gap to reach, in log-likelihood units.
    """
    n_components, n_variants = relative.shape
    counts = np.ones(n_variants) if counts is None else counts
    problem = _Problem(relative, counts, penalty or favour_null(n_components, 1))
    weights = problem.warm_up() if start is None else start
    weights, mixture = problem.cover_every_variant(weights)
    history: list[Step] = []
    for _ in range(_MAX_ITERATIONS):
        ratios = problem.ratios(weights, mixture)
        gap = max(0.0, problem.total * (ratios.max() - 1))
        history.append(Step(weights, problem.objective(weights, mixture)))
        # Beyond the second bound, rounding in the sums exceeds what is left to gain.
        if gap <= max(tolerance, 1e-10 * problem.total):
            return Solution(weights, history[-1].objective, gap, tuple(history))
        weights, mixture = problem.newton_step(weights, mixture, ratios)
    raise NotConvergedError(
        f"The weights did not converge in {_MAX_ITERATIONS} iterations (gap {gap:.3g}). "
        "Try a prior with fewer near-identical components."
    )


class _Problem:
    """The objective and its derivatives. `mixture` is always weights · likelihoods."""

    def __init__(self, relative: Floats, counts: Floats, penalty: Penalty) -> None:
        self.relative, self.counts, self.penalty = relative, counts, penalty
        self.total = float(counts.sum() + penalty.counts.sum())
        self.blocks = blocks(len(counts), _BLOCK)

    def objective(self, weights: Floats, mixture: Floats) -> float:
        bonus = self.penalty.value(weights)
        return float(np.einsum("n,n->", self.counts, np.log(mixture)) + bonus)

    def mix(self, weights: Floats) -> Floats:
        used = np.flatnonzero(weights)
        parts = parallel_map(lambda rows: weights[used] @ self.relative[used, rows], self.blocks)
        return np.concatenate(parts)

    def ratios(self, weights: Floats, mixture: Floats) -> Floats:
        """The gradient over the total count: at most 1 everywhere exactly at the optimum."""
        share = self.counts / mixture
        gradient = sum(parallel_map(lambda rows: self.relative[:, rows] @ share[rows], self.blocks))
        members = self.penalty.members
        return (gradient + (self.penalty.counts / (members @ weights)) @ members) / self.total

    def curvature(self, weights: Floats, mixture: Floats, working: Ints) -> Floats:
        root = np.sqrt(self.counts) / mixture

        def block_curvature(rows: slice) -> Floats:
            scaled = self.relative[working, rows]
            scaled *= root[rows]
            return scaled @ scaled.T

        members = self.penalty.members[:, working].T / (self.penalty.members @ weights)
        bonus = (members * self.penalty.counts) @ members.T
        return (sum(parallel_map(block_curvature, self.blocks)) + bonus) / self.total

    def warm_up(self) -> Floats:
        """A sparse start: the solution for a thinned sample, or a few EM steps on a small one."""
        n_components, n_variants = self.relative.shape
        stride = n_variants // _WARM_UP_VARIANTS
        if stride > 2:
            thinned = np.ascontiguousarray(self.relative[:, ::stride])
            counts = self.counts[::stride] * stride
            return solve_weights(
                thinned, counts=counts, penalty=self.penalty, tolerance=1e-3 * self.total
            ).weights
        weights = np.full(n_components, 1 / n_components)
        for _ in range(4):
            weights = weights * self.ratios(weights, weights @ self.relative)
        weights[np.argsort(weights)[:-_NEW_PER_STEP]] = 0
        return weights / weights.sum()

    def cover_every_variant(self, weights: Floats) -> tuple[Floats, Floats]:
        """Give weight to the best component of any variant that the start cannot explain.

        At the optimum each variant's mixture is at least its share of the count, and Newton
        steps would only double a smaller one each time.
        """
        mixture = self.mix(weights)
        share = self.counts / self.total
        starved = np.flatnonzero(mixture < 0.1 * share)
        members, claims = self.penalty.members, self.penalty.counts / self.total
        empty = members @ weights < 0.1 * claims
        if starved.size == 0 and not empty.any():
            return weights, mixture
        best = self.relative[:, starved].argmax(axis=0)
        weights = weights + np.bincount(best, share[starved], len(weights))
        weights += np.bincount(members[empty].argmax(axis=1), claims[empty], len(weights))
        weights /= weights.sum()
        return weights, self.mix(weights)

    def newton_step(
        self, weights: Floats, mixture: Floats, ratios: Floats
    ) -> tuple[Floats, Floats]:
        """Step on `objective/total − Σ weights`, whose free maximum lies on the simplex."""
        wanted = np.argsort(np.where(weights > 0, 0, ratios))[-_NEW_PER_STEP:]
        working = np.union1d(np.flatnonzero(weights), wanted[ratios[wanted] > 1])
        target = np.zeros_like(weights)
        target[working] = _minimise_quadratic(
            self.curvature(weights, mixture, working), 1 - ratios[working], weights[working]
        )
        direction = target - weights
        change = self.mix(target) / mixture - 1
        members = self.penalty.members
        member_change = (members @ direction) / (members @ weights)
        slope = (ratios - 1) @ direction
        # No variant's likelihood may fall more than tenfold: the quadratic model fails there.
        length = 0.9 / max(0.9, -change.min(), -member_change.min(initial=0))
        for _ in range(40):
            gain = np.einsum("n,n->", self.counts, np.log1p(length * change))
            gain += self.penalty.counts @ np.log1p(length * member_change)
            if gain / self.total - length * direction.sum() >= 0.01 * length * slope - 1e-15:
                break
            length /= 2
        weights = target if length == 1 else weights + length * direction
        return weights / weights.sum(), mixture * (1 + length * change) / weights.sum()


def _minimise_quadratic(curvature: Floats, slope: Floats, centre: Floats) -> Floats:
    """Minimise slope·d + d'·curvature·d / 2 over centre + d ≥ 0."""
    from scipy.optimize import nnls

    unit = 1 / np.sqrt(np.maximum(np.diag(curvature), 1e-12))
    # Neighbouring scales are almost collinear; the ridge damps the step without moving the optimum.
    values, vectors = np.linalg.eigh(curvature * np.outer(unit, unit))
    roots = np.sqrt(values.clip(0) + 1e-11)
    target = roots * (centre / unit @ vectors) - (slope * unit @ vectors) / roots
    return unit * nnls((vectors * roots).T, target, maxiter=100 * len(unit))[0]
