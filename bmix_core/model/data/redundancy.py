"""What LD does to the amount of evidence, judged from the z-scores alone."""

import numpy as np

from bmix_core.common import Floats, Ints
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.subsample import Sample

_LOUD_Z = 4.5
_LEAST_QUIET_SHARE = 0.25
_LEAST_QUIET_VARIANTS = 100


def nearness(data: Observations, counts: Floats | float = 1.0) -> Floats:
    """How near each z is to zero, centred and weighted; bounded, so that no signal dominates."""
    near = np.exp(-(data.z**2) / 2)
    weights = np.reshape(counts, (-1, 1)) * ~np.isnan(near)
    near[weights == 0] = 0
    totals = np.einsum("nr,nr->r", weights, near), np.einsum("nr->r", weights) + 1e-300
    return weights * (near - totals[0] / totals[1])


def design_effect(terms: Floats, regions: Ints | None) -> float:
    """How much LD multiplies the variance of a sum of centred `terms`, (variants, any)."""
    if regions is None:
        return 1.0
    names, region = np.unique(regions, return_inverse=True)
    if len(names) == 1:
        return float(len(region))
    by_region = sum((np.bincount(region, column) ** 2).sum() for column in terms.T)
    return max(1.0, by_region / ((terms**2).sum() + 1e-300) * len(names) / (len(names) - 1))


def redundancy(sample: Sample) -> float:
    """How many of these variants say as much about the noise as one unlinked variant."""
    data = sample.observations
    if data.regions is None:
        return 1.0
    return design_effect(nearness(data, sample.counts), data.regions)


def quiet_part(sample: Sample) -> Sample:
    """The regions far from any strong signal, or failing enough of those the quietest.

    One strong signal lifts all its neighbours a little, which would pass for inflation, and a
    shared one for a null correlation.
    """
    data = sample.observations
    if data.regions is None:
        return sample
    names, region = np.unique(data.regions, return_inverse=True)
    own = np.zeros(len(names))
    np.fmax.at(own, region, np.fmax.reduce(np.abs(data.z), axis=1))
    peak, adjacent = own.copy(), np.diff(names) == 1
    peak[1:] = np.maximum(peak[1:], own[:-1] * adjacent)
    peak[:-1] = np.maximum(peak[:-1], own[1:] * adjacent)
    share = np.clip(_LEAST_QUIET_VARIANTS * redundancy(sample) / len(sample), _LEAST_QUIET_SHARE, 1)
    needed = np.quantile(peak[region], share, weights=sample.counts, method="inverted_cdf")
    loud = np.sqrt(_LOUD_Z**2 + 2 * np.log(len(data.traits) / 2))
    return sample.take(np.flatnonzero(peak[region] <= max(loud, needed)))
