"""How well a panel's LD suits the studies, which it may not if their ancestries differ.

Taking out an effect b with a panel of n leaves errors of variance b²/n in its neighbours. The
errors around the strongest signals therefore show the panel's effective size.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bmix_core.common import Floats, Ints
from bmix_core.model.ld.correlations import Ld
from bmix_core.model.signals.genome import ZScores
from bmix_core.model.signals.preparation.repair import against_whole_variance, to_full_sample
from bmix_core.model.signals.preparation.stepwise import stepwise
from bmix_core.parallel import parallel_map

_REGIONS = 60
_FEWEST_SIGNALS = 8
_NEIGHBOUR_R2 = (0.3, 0.9)
_LEAST_REACH = 0.92
_WEAKEST_Z = 7.0
_FEWEST_VARIANTS = 30
_MOST_VARIANTS = 400
_LEAST_UNEXPLAINED = 0.25
_MOST_UNEXPLAINED = 0.75
_LARGEST_SQUARE = 16
# Of one region's mean squared error, as a share of it: LD leaves about 20 independent values.
_RELATIVE_SD = 0.3


def effective_size(study: ZScores, ld: Ld, regions: Sequence[Ints], peaks: Floats) -> float | None:
    """None unless the errors are clearly larger than the panel's own size explains."""
    if np.isinf(ld.size):
        return None
    z, n, peaks = study.z, study.n, peaks.max(axis=1)
    # Little of the background is left in the differences between linked variants.
    noise = study.noise + (study.background.typical / 4 if study.background else 0)
    strongest = np.argsort(-peaks, kind="stable")[: min(_REGIONS, (peaks > _WEAKEST_Z).sum())]

    def measure(index: int) -> tuple[float, float] | None:
        rows = regions[index]
        return _excess(z[rows], None if n is None else n[rows], noise, ld.take(rows))

    if not (found := list(filter(None, parallel_map(measure, strongest)))):
        return None
    excess, sd = np.median(found, axis=0)
    # One region's estimate has a long upper tail, which the median of several has not.
    margin = sd * max(2.5 / np.sqrt(len(found)), 4 / len(found))
    return float(1 / excess) if excess - margin > 1 / ld.size else None


def is_too_long(study: ZScores, ld: Ld, regions: Sequence[Ints], peaks: Floats) -> bool:
    """Whether some trait's signals clearly reach their neighbours less than the panel says.

    That is a bias, which no wider noise makes up for: further signals would be made to cancel it.
    """

    def reach(index: int, trait: int) -> float:
        rows, own = regions[index], ld.take(regions[index])
        z = to_full_sample(study.z[rows], None if study.n is None else study.n[rows])[0][:, trait]
        if not len(known := np.flatnonzero(own.available & ~np.isnan(z))):
            return np.nan
        lead = known[np.abs(z[known]).argmax()]
        r = own.correlations(np.array([lead]), known)[0]
        r = r * ((r**2 > _NEIGHBOUR_R2[0]) & (r**2 < _NEIGHBOUR_R2[1]))
        return r @ z[known] / (r @ r * z[lead]) if r.any() else np.nan

    for trait, own in enumerate(peaks.T if np.isfinite(ld.size) else ()):
        strongest = np.argsort(-own, kind="stable")[: min(_REGIONS // 2, (own > _WEAKEST_Z).sum())]
        found = np.array(parallel_map(partial(reach, trait=trait), strongest))
        found = found[np.isfinite(found)]
        if len(found) >= _FEWEST_SIGNALS and np.quantile(found, 0.75) < _LEAST_REACH:
            return True
    return False


def _excess(z: Floats, n: Floats | None, noise: Floats, ld: Ld) -> tuple[float, float] | None:
    """The errors' variance beyond the noise, per squared effect, and the SD of that estimate."""
    present = np.flatnonzero(ld.available)
    if len(present) < _FEWEST_VARIANTS:
        return None
    z, shortfall = (values[present] for values in to_full_sample(against_whole_variance(z, n), n))
    fit = stepwise(z, ld.take(present), noise)
    squares = (fit.noise - noise).diagonal() * ld.size
    trait = int(squares.argmax())
    rows = np.flatnonzero((shortfall[:, trait] == 0) & ~np.isnan(z[:, trait]))
    if len(rows) < _FEWEST_VARIANTS or squares[trait] < _WEAKEST_Z**2:
        return None
    rows = rows[:: -(-len(rows) // _MOST_VARIANTS)]
    left = ld.correlations(present[rows]) - fit.basis[:, rows].T @ fit.basis[:, rows]
    errors, expected = _differences(fit.residuals[rows, trait], left), fit.noise[trait, trait]
    if len(errors) < _FEWEST_VARIANTS:
        return None
    variance = np.minimum(errors**2, _LARGEST_SQUARE * expected).mean()
    excess, sd = (
        np.array([variance - noise[trait, trait], _RELATIVE_SD * expected]) / squares[trait]
    )
    return excess, sd


def _differences(residuals: Floats, covariance: Floats) -> Floats:
    """Each residual given that of a linked variant, standardised. Real effects lift both alike."""
    own = covariance.diagonal()
    slopes = covariance / np.maximum(own, _LEAST_UNEXPLAINED)
    left = own[:, None] - slopes * covariance
    is_open = (left > _LEAST_UNEXPLAINED) & (left < _MOST_UNEXPLAINED * own[:, None])
    left = np.where(is_open & (own > _LEAST_UNEXPLAINED), left, np.inf)
    rows = np.flatnonzero(np.isfinite(left).any(axis=1))
    partner = left[rows].argmin(axis=1)
    misses = residuals[rows] - slopes[rows, partner] * residuals[partner]
    return misses / np.sqrt(left[rows, partner])
