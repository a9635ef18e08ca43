"""Deciding what these variants can say about their noise, and assembling its model."""

from dataclasses import replace

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.data.noise import FROM_VARIANTS, KnownNoise, Noise, to_correlation
from bmix_core.model.data.redundancy import quiet_part
from bmix_core.model.data.strata import Strata, stratum_of
from bmix_core.model.data.subsample import Sample
from bmix_core.model.learning.automatic_prior import automatic_prior
from bmix_core.model.learning.noise import (
    NoiseFit,
    deflation,
    estimate_noise,
    nearest_correlation,
    rough_noise,
)
from bmix_core.model.learning.stratification import find_splits

MAX_INFLATION = 1.5
"""What confounding plausibly gives. Without LD, more cannot be told from many small effects."""
REGIONS_FOR_INFLATION = 20

_NOISE_VARIANTS = 25_000
_SPLIT_VARIANTS = 60_000
_SMALLEST_DIFFERENCE = 0.05
_COARSE_ERRORS = 9
_DOUBTED_REGIONS = 4


def count_regions(sample: Sample) -> float:
    """The stretches of LD that the variants lie in; infinite if they are unlinked."""
    regions = sample.observations.regions
    return np.inf if regions is None else len(np.unique(regions))


def learn_noise(sample: Sample, known: KnownNoise) -> Noise:
    """Whatever is not `known`. Noise that the user states is the same for every variant."""
    correlation, inflation, origins = known.correlation, known.inflation, known[2:]
    n_regions = count_regions(sample)
    may_vary = origins[0] in FROM_VARIANTS and n_regions >= REGIONS_FOR_INFLATION
    if correlation is not None and inflation is not None and not may_vary:
        return Noise(correlation, inflation, *origins)

    sample = quiet_part(sample)
    tested = sample.thin(_SPLIT_VARIANTS)
    rough = rough_noise(tested)
    splits = find_splits(tested, rough) if may_vary else ()
    if correlation is not None and inflation is not None and not splits:
        return Noise(correlation, inflation, *origins)
    stratum = stratum_of(splits, sample.observations)
    if splits:
        size = int(_NOISE_VARIANTS / np.sqrt(len(splits) + 1))
        parts = (sample.take(np.flatnonzero(stratum == k)) for k in range(len(splits) + 1))
        fixed = inflation if origins[1] == "stated" else None
        found = _adopted([_fit(part.thin(size), None, None, fixed) for part in parts])
    else:
        found = _adopted([_fit(sample.thin(_NOISE_VARIANTS), rough, correlation, inflation)])
    found = [_shrunk(noise, n_regions, known) for noise in found]
    shares = np.bincount(stratum, sample.counts) / sample.counts.sum()
    wanted, unbounded = shares @ [noise.inflation for noise in found], None
    if inflation is None:
        lowest = _lowest_inflation(tested)
        found = [replace(x, inflation=x.inflation.clip(lowest, MAX_INFLATION)) for x in found]
        unbounded = wanted if wanted.max() > MAX_INFLATION else None
    if not splits:
        return Noise(found[0].correlation, found[0].inflation, *origins, unbounded=unbounded)

    covariances = np.array([noise.covariance for noise in found])
    mean = np.tensordot(shares, covariances, 1)
    noise = Noise(
        to_correlation(mean) if correlation is None else correlation,
        mean.diagonal().round(12) if inflation is None else inflation,
        *origins,
        unbounded=unbounded,
    )
    covariances = _centred_on(noise.covariance, mean, covariances)
    varies = np.ptp(covariances, axis=0).max() > _SMALLEST_DIFFERENCE * noise.inflation.min()
    return replace(noise, strata=Strata(splits, covariances)) if varies else noise


def _shrunk(noise: Noise, n_regions: float, known: KnownNoise) -> Noise:
    """What few regions show may be their own signals, so it is drawn toward plain noise."""
    kept = 1 / (1 + (_DOUBTED_REGIONS / n_regions) ** 2)
    if known.correlation is None:
        none = np.eye(len(noise.inflation))
        noise = replace(noise, correlation=none + kept * (noise.correlation - none))
    return replace(noise, inflation=noise.inflation**kept) if known.inflation is None else noise


def _fit(
    sample: Sample, rough: Noise | None, correlation: Floats | None, inflation: Floats | None
) -> NoiseFit:
    rough = rough or rough_noise(sample)
    start = Noise(
        rough.correlation if correlation is None else correlation,
        rough.inflation if inflation is None else inflation,
    )
    working, _ = automatic_prior(sample, start, "z", coarse=True)
    return estimate_noise(
        sample,
        working,
        start,
        free_correlation=correlation is None,
        free_inflation=inflation is None,
    )


def _adopted(fits: list[NoiseFit]) -> list[Noise]:
    """Inflation looks much like many tiny effects, so it must fit clearly better than none."""
    # Chance alone gains about a quarter of a log unit per trait. And where nearly every variant
    # has an effect, severalfold inflation would fit as well, so it needs far more support.
    margin = sum(
        fit.gain
        - 0.5 * len(excess := fit.inflated.inflation - 1)
        - 2 * np.mean(excess.clip(0) ** 2)
        for fit in fits
    )
    return [fit.inflated if margin > 3.5 else fit.plain for fit in fits]


def _lowest_inflation(sample: Sample) -> Floats:
    """Zero where all of a trait's standard errors are too large, and otherwise 1.

    Rare variants alone often have too narrow a bulk and yet tails that are right. So have
    errors of one digit, which were read as the most that they may have been.
    """
    deflated = deflation(sample) < 1
    for trait in np.flatnonzero(deflated):
        se = sample.observations.se[:, trait]
        precise = sample.take(np.flatnonzero(se <= np.nanquantile(se, 0.25)))
        is_coarse = 1 < len(np.unique(se[se <= np.nanquantile(se, 0.9)])) <= _COARSE_ERRORS
        deflated[trait] = deflation(precise, strictness=2)[trait] < 1 and not is_coarse
    return np.where(deflated, 0.0, 1.0)


def _centred_on(typical: Floats, mean: Floats, covariances: Floats) -> Floats:
    """Take out of each stratum its share of what LD-score regression finds to be genetic.

    Like inflation, that share grows with the sample size.
    """
    centred = []
    for covariance in covariances:
        excess = [np.maximum(each.diagonal() - 1, 0) + 0.02 for each in (covariance, mean)]
        reach = np.sqrt(excess[0] / excess[1])
        own = covariance - np.outer(reach, reach) * (mean - typical)
        sd = np.sqrt(np.maximum(own.diagonal(), np.minimum(typical.diagonal(), 1)))
        scale = np.outer(sd, sd)
        correlation = own / scale
        np.fill_diagonal(correlation, 1)
        centred.append(nearest_correlation(correlation) * scale)
    return np.array(centred)
