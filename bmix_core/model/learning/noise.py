"""The null correlation and each trait's inflation, by maximising the mixture's likelihood.

Taking the correlation of the variants with small z-scores is biased towards zero. Here every
variant counts, and the weights are refitted at each step, so that signal is not taken for noise.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bmix_core.common import Bools, Floats
from bmix_core.model.data.noise import Noise, to_correlation
from bmix_core.model.data.redundancy import redundancy
from bmix_core.model.data.subsample import Sample
from bmix_core.model.engine.evidence import Measurements
from bmix_core.model.engine.gradient import differentiate
from bmix_core.model.engine.likelihood import likelihoods, variant_blocks
from bmix_core.model.engine.weights import favour_null, solve_weights
from bmix_core.model.options import NULL_PENALTY
from bmix_core.model.prior import Prior
from bmix_core.parallel import parallel_map

# As if this many uncorrelated variants had been seen: keeps tiny or duplicated inputs invertible.
_PSEUDO_VARIANTS = 4.0
_NULL_MEDIAN = 0.6745
_FLAT_ENOUGH = 0.05


def downweighting(n_traits: int) -> float:
    """Weights exp(−gamma·χ²/2) shrink a normal's covariance by exactly 1 + gamma."""
    return min(0.6, 2.5 / n_traits)


def deflation(sample: Sample, strictness: float = 4) -> Floats:
    """Per trait, roughly the variance of the z-scores if they are clearly too small, else 1."""
    found = np.ones(len(sample.observations.traits))
    for trait, z in enumerate(np.abs(sample.observations.z).T):
        # Exact zeros come from rounding or stand for gaps.
        z, counts = z[z > 0], sample.counts[z > 0]
        excess = counts @ (z < _NULL_MEDIAN) - counts.sum() / 2
        if excess > 0.02 * counts.sum() and excess > strictness / 2 * np.sqrt(
            counts @ counts * redundancy(sample)
        ):
            median = np.quantile(z, 0.5, weights=counts, method="inverted_cdf")
            found[trait] = (median / _NULL_MEDIAN) ** 2
    return found


def rough_noise(sample: Sample) -> Noise:
    """The covariance of the z-scores, with outlying variants weighted down smoothly."""
    observed = ~np.isnan(sample.observations.se)
    z = np.where(observed, sample.observations.z, 0.0)
    n_traits, usual = z.shape[1], deflation(sample)
    gamma = downweighting(n_traits)
    target = covariance = np.diag(usual)
    is_complete = observed.all()
    for _ in range(6):
        if is_complete:
            chi_square = np.einsum("nr,nr->n", z @ np.linalg.inv(covariance), z)
        else:
            chi_square = Measurements(sample.observations, covariance, "z").null_fit().chi_square
        weights = sample.counts * np.exp(-gamma * (chi_square - chi_square.min()) / 2)
        pseudo = (_PSEUDO_VARIANTS + n_traits) * weights.max() / sample.counts.max()
        pairs = (weights.sum() if is_complete else (observed.T * weights) @ observed) + pseudo
        covariance = ((1 + gamma) * (z.T * weights) @ z + pseudo * target) / pairs
        sd = np.sqrt(np.diag(covariance))
        correlation = nearest_correlation(covariance / np.outer(sd, sd))
        covariance = correlation * np.outer(sd, sd)
    return Noise(correlation, np.where(usual < 1, usual, np.maximum(sd**2, 1)))


def nearest_correlation(matrix: Floats) -> Floats:
    """Estimates from different pairs of traits need not form a valid matrix together."""
    values, vectors = np.linalg.eigh(matrix)
    return to_correlation((vectors * np.maximum(values, max(1e-3, -values[0]))) @ vectors.T)


class NoiseFit(NamedTuple):
    plain: Noise
    inflated: Noise
    gain: float
    """In log likelihood, from `plain` to `inflated`."""


def estimate_noise(
    sample: Sample, prior: Prior, start: Noise, *, free_correlation: bool, free_inflation: bool
) -> NoiseFit:
    """Refine the free parts of `start`, under a working `prior` on the z scale.

    A trait that starts deflated is free in both fits: held at 1, it would pass for a correlation.
    """
    profile = _NoiseProfile(sample, prior, np.minimum(start.inflation, 1))
    free = np.full(prior.n_traits, free_inflation)
    inflated, with_inflation = profile.maximise(start, free_correlation, free)
    deflated = free & (start.inflation < 1)
    if not free_inflation or (inflated.inflation[~deflated] == 1).all():
        return NoiseFit(inflated, inflated, 0.0)
    plain = replace(inflated, inflation=np.where(deflated, inflated.inflation, 1))
    plain, without_inflation = profile.maximise(plain, free_correlation, deflated)
    return NoiseFit(plain, inflated, with_inflation - without_inflation)


class _NoiseProfile:
    """The likelihood as a function of the noise alone, the weights being refitted."""

    def __init__(self, sample: Sample, prior: Prior, usual: Floats) -> None:
        self.sample, self.prior, self.usual = sample, prior, usual
        # A thinned sample carries only its own size in information, and a linked one less.
        self.counts = sample.counts / max(1.0, float(np.median(sample.counts))) / redundancy(sample)
        self.weights: Floats | None = None

    def evaluate(self, noise: Floats) -> tuple[float, Floats]:
        """The penalised log likelihood and its gradient in the noise covariance."""
        measurements = Measurements(self.sample.observations, noise, "z")
        table = likelihoods(measurements, self.prior)
        solution = solve_weights(
            table.relative,
            counts=self.counts,
            penalty=favour_null(len(table.relative), NULL_PENALTY),
            start=self.weights,
            tolerance=0.5,
        )
        self.weights = solution.weights
        fitted = self.prior.with_weights(solution.weights)

        def block_gradient(rows: slice) -> Floats:
            return differentiate(measurements.evidence(rows)[0], fitted, self.counts[rows]).gradient

        work = variant_blocks(measurements, 8 + 2 * len(noise))
        inverse = np.linalg.inv(noise)
        shrinkage = (
            -_PSEUDO_VARIANTS / 2 * (np.linalg.slogdet(noise)[1] + inverse.diagonal() @ self.usual)
        )
        return (
            solution.objective + float(self.counts @ table.log_largest) + shrinkage,
            sum(parallel_map(block_gradient, work))
            + _PSEUDO_VARIANTS / 2 * ((inverse * self.usual) @ inverse - inverse),
        )

    def maximise(
        self, start: Noise, free_correlation: bool, free_inflation: Bools
    ) -> tuple[Noise, float]:
        """Climb in coordinates in which the curvature is about 1 in every direction."""
        n_traits = len(start.inflation)
        values, vectors = np.linalg.eigh(start.correlation)
        root = (vectors * np.sqrt(values)) @ vectors.T
        unit = 1 / np.sqrt(self.counts.sum() + _PSEUDO_VARIANTS)
        information = (1 + np.diag(np.linalg.inv(start.correlation))) / 4
        inflation_unit = unit / np.sqrt(information)

        def unpack(point: Floats) -> tuple[Noise, Floats]:
            twist = point[n_traits:].reshape(n_traits, n_traits)
            factor = root @ (np.eye(n_traits) + unit * twist)
            correlation = (
                to_correlation(factor @ factor.T) if free_correlation else start.correlation
            )
            inflation = start.inflation * np.exp(inflation_unit * point[:n_traits])
            return Noise(correlation, inflation), factor

        def objective(point: Floats) -> tuple[float, Floats]:
            noise, factor = unpack(point)
            value, gradient = self.evaluate(noise.covariance)
            by_log_variance = (gradient * noise.covariance).sum(axis=1)
            stretch = np.sqrt(noise.inflation / (factor**2).sum(axis=1))
            by_product = (gradient - np.diag(by_log_variance / noise.inflation)) * np.outer(
                stretch, stretch
            )
            by_twist = 2 * unit * root @ by_product @ factor
            return value, np.append(
                free_inflation * inflation_unit * by_log_variance, free_correlation * by_twist
            )

        lowest = np.full(n_traits + n_traits**2, -np.inf)
        floor = np.where(self.usual < 1, self.usual / 2, 1)
        lowest[:n_traits] = np.minimum(np.log(floor / start.inflation), 0) / inflation_unit
        point, value = _climb(objective, lowest)
        best = unpack(point)[0]
        return replace(best, inflation=best.inflation.round(12)), value


def _climb(
    objective: Callable[[Floats], tuple[float, Floats]], lowest: Floats
) -> tuple[Floats, float]:
    """From zero, to statistical rather than numerical precision: each evaluation is costly."""
    from scipy.optimize import Bounds, minimize

    def loss(point: Floats) -> tuple[float, Floats]:
        value, gradient = objective(point)
        return -value, -gradient

    stops: Any = {"gtol": _FLAT_ENOUGH, "maxfun": 25, "maxls": 4, "ftol": 0}
    found = minimize(
        loss,
        np.zeros(len(lowest)),
        method="L-BFGS-B",
        jac=True,
        bounds=Bounds(lowest),
        options=stops,
    )
    return found.x, -float(found.fun)
