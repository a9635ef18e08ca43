"""The signals' posterior in the form of the mixture's: for every variant and component."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bmix_core.common import Floats, Ints, Progress
from bmix_core.model.data.observations import Observations
from bmix_core.model.engine.likelihood import log_bayes_factors
from bmix_core.model.engine.weights import Step
from bmix_core.model.fine_mapping import FineMapping
from bmix_core.model.fitted import Model
from bmix_core.model.regression.estimate import Estimate
from bmix_core.model.signals.genome import ZScores, describe, fit_regions
from bmix_core.model.signals.prior import SignalPrior
from bmix_core.model.signals.region import Region
from bmix_core.model.signals.sampling.sampler import sample
from bmix_core.parallel import blocks

# Smaller probabilities than this are beyond what the draws can measure.
_RESOLUTION = 1e-4


class _Part(NamedTuple):
    found: FineMapping
    rows: Ints
    moments: Floats
    """(variants, 5, traits): the mean, the mean square, P(above 0), P(below 0), P(only this)."""
    p_shared: Floats


def fit_sparse(
    study: ZScores,
    regions: list[Ints],
    units: Floats,
    observations: Observations,
    model: Model,
    counts: Floats,
    progress: Progress,
) -> Estimate:
    """`units` turn z-scores into effects. Only the variants that were drawn have any effect."""
    n_variants, n_traits = study.z.shape
    nothing = _Part(FineMapping(()), np.zeros(0, np.int64), np.zeros((0, 5, n_traits)), np.zeros(0))
    parts, prior = fit_regions(study, regions, _part, progress=progress) if regions else ([], None)
    founds, *columns = zip(nothing, *parts, strict=True)
    rows, moments, p_shared = map(np.concatenate, columns)
    first, second, above, below, only = moments.swapaxes(0, 1)
    mean, sd, lfsr = np.zeros(study.z.shape), np.zeros(study.z.shape), np.ones(study.z.shape)
    mean[rows] = first * units[rows]
    sd[rows] = np.sqrt(np.maximum(second - first**2, 0)) * units[rows]
    lfsr[rows] = np.clip(1 - np.maximum(above, below), 0, 1)

    def log_bf(chosen: slice | Ints) -> Floats:
        evidence, _ = model.measure(observations).evidence(chosen)
        return log_bayes_factors(evidence, model.prior.loadings, model.prior.scales).T

    # The draws say which traits; a variant's own estimates choose among the components that agree.
    drawn = np.zeros((len(rows), len(counts)))
    groups = [*(model.touches & ~model.is_pleiotropic[:, None]).T, model.is_pleiotropic]
    support = log_bf(rows) + np.log(counts) if len(rows) else drawn
    for members, p_group in zip(groups, [*only.T, p_shared], strict=True):
        if members.any() and len(rows):
            drawn[:, members] = p_group[:, None] * softmax(support[:, members], axis=1)
    pip = np.zeros(n_variants)
    pip[rows] = np.minimum(drawn.sum(axis=1), 1)
    weights = drawn.sum(axis=0) + counts
    weights[0] += n_variants - pip.sum()
    weights /= weights.sum()
    probabilities = np.zeros((n_variants, len(counts)))
    probabilities[rows] = drawn
    probabilities[:, 0] = 1 - pip

    # Where the draws are all or nothing they only bound the Bayes factor, and its own sets it.
    shares = np.log(weights[1:] / weights[1:].sum())
    own = [
        np.logaddexp.reduce(log_bf(part)[:, 1:] + shares, axis=1)
        for part in blocks(n_variants, 20_000)
    ]
    with np.errstate(divide="ignore"):
        near = np.clip(pip + _RESOLUTION * np.array([[-1], [1]]), 0, 1)
        bounds = np.log(near) - np.log1p(-near) - np.log(weights[1:].sum() / weights[0])
    found = replace(FineMapping.join(founds), prior=prior.to_dict() if prior else {})
    loglik = 0.5 * float(
        (first * (np.nan_to_num(study.z[rows]) @ np.linalg.inv(study.noise))).sum()
    )
    return Estimate(
        weights=weights,
        probabilities=probabilities,
        log_bf=np.clip(np.concatenate(own), *bounds),
        mean=mean,
        sd=sd,
        lfsr=lfsr,
        residual_covariance=study.noise,
        history=(Step(model.prior.component_weights, 0.0), Step(weights, loglik)),
        convergence=(
            f"The signals of {len(regions):,} regions were sampled, with a largest Monte Carlo "
            f"error of {found.error:.3f}. Effects under three standard errors count as none."
        ),
        fine_mapping=found,
    )


def _part(region: Region, prior: SignalPrior, tolerance: float) -> _Part:
    draws, error = sample(region, prior, tolerance)
    effects, is_shared, n = draws.effects, draws.is_shared[:, None], len(region.rows)
    values = (effects, effects**2, effects > 0, effects < 0, (effects != 0) & ~is_shared)
    moments = np.stack([draws.per_variant(value, n) for value in values], axis=1)
    p_shared = draws.per_variant(is_shared, n)[:, 0]
    return _Part(describe(region, draws, error), region.rows, moments, p_shared)
