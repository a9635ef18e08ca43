"""Recognising statistics that rest on too few carriers to be normal.

With E carriers expected among the cases, a null score statistic is a standardised Poisson count.
E is proportional to the variant's precision, by a factor that depends on the trait's unknown units.
The factor is found by matching the characteristic function, which real signals barely disturb.
"""

import numpy as np
from scipy import special

from bmix_core.common import Floats, Ints
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.redundancy import redundancy
from bmix_core.model.data.sparse import Sparseness
from bmix_core.model.data.subsample import Sample

_ROWS_TESTED = 60_000
_MIN_VARIANTS = 500
_FEW_CARRIERS = 5.0
_FREQUENCIES = np.array([2.0, 3.0, 4.0], np.float32)
_BIN = 0.15
_TAIL = (3.0, 4.5)
_CLEAR_GAIN = 25
_LEAST_EXPLAINED = 0.5


def find_sparseness(data: Observations) -> Sparseness | None:
    """None unless some trait's least precise statistics are clearly those of small counts."""
    data = data.take(slice(None, None, 1 + len(data) // _ROWS_TESTED))
    copies, n_traits = data.minor_copies, len(data.traits)
    if len(data) < _MIN_VARIANTS or (copies is None and not data.se_varies):
        return None
    per_copy, per_precision = np.full((2, n_traits), np.inf)
    for trait in range(n_traits):
        se = data.se[:, trait]
        z, size = data.beta[:, trait] / se, se**-2.0
        by_copies = copies is not None and (copies[:, trait] > 0).sum() > 0.9 * (se > 0).sum()
        if copies is not None and by_copies:
            size = copies[:, trait].astype(float)
        if data.frequency is not None:
            z = np.where(data.frequency[:, trait] > 0.5, -z, z)
        known = (size > 0) & (se > 0)
        factor = _per_size(z[known], size[known], data) if known.sum() >= _MIN_VARIANTS else None
        if factor is not None and by_copies:
            per_copy[trait] = factor
        if factor is not None and not data.z_only:
            per_precision[trait] = factor * np.median(size[known] * se[known] ** 2)
    is_sparse = np.isfinite([per_copy, per_precision]).any()
    return Sparseness(per_copy, per_precision) if is_sparse else None


def _per_size(z: Floats, size: Floats, data: Observations) -> float | None:
    """The expected carriers per unit of `size`, if small ones have the excess tails of counts."""
    log_size = np.log(size)
    bins = ((log_size - log_size.min()) / _BIN).astype(np.int64)
    n = np.bincount(bins)
    used = n > 0
    if used.sum() < 6:
        return None

    def mean_by_bin(values: np.ndarray) -> Floats:
        return np.bincount(bins, values)[used] / n[used]

    angles = np.outer(_FREQUENCIES, z.astype(np.float32))
    found = np.array([mean_by_bin(np.cos(row)) + 1j * mean_by_bin(np.sin(row)) for row in angles])
    centres = mean_by_bin(log_size)
    # The candidates put one expected carrier anywhere from just below the sizes to their top.
    units = np.arange(centres[0] - 1, centres[-1] + 1, _BIN / 3)
    gains, oddness = _gains(found, n[used], centres, units)
    clarity = gains.max() / _CLEAR_GAIN
    # Errors that were recovered from rounded numbers follow z too, but not in this way.
    if clarity < 1 or gains.max() < _LEAST_EXPLAINED * oddness:
        return None
    if clarity < redundancy(Sample(data, np.ones(len(data)))):
        return None
    expected = np.exp(log_size - units[gains.argmax()])
    sparse = expected < _FEW_CARRIERS
    if not _has_excess_tail(np.abs(z[sparse]), expected[sparse]):
        return None
    return float(np.exp(-units[gains.argmax()]))


def _gains(found: np.ndarray, n: Ints, centres: Floats, units: Floats) -> tuple[Floats, float]:
    """Per unit, the fall in χ² from normal statistics to counts; and the χ² beyond chance."""
    root = np.exp((centres - units[:, None, None]) / 2).clip(max=1e3)
    t = _FREQUENCIES[:, None].astype(float)
    poisson = np.exp(root**2 * np.expm1(1j * t / root) - 1j * t * root)
    # Signal and inflation shift the real part, by more in more precise variants.
    weight = np.sqrt(2 * n)
    trend = np.linalg.qr(np.array([weight, weight * centres]).T)[0]

    def misfit(real: Floats) -> Floats:
        weighted = real * weight
        return (weighted**2).sum(axis=(-2, -1)) - ((weighted @ trend) ** 2).sum(axis=(-2, -1))

    # The skew is seen only if the effect allele is usually the minor one, or usually the major.
    aligned = (2 * n * found.imag * poisson.imag).sum(axis=(1, 2))
    skew = 2 * np.abs(aligned) - (2 * n * poisson.imag**2).sum(axis=(1, 2))
    gains = misfit(found.real) - misfit(found.real - poisson.real) + np.maximum(skew, 0)
    return gains, float(misfit(found.real) + (2 * n * found.imag**2).sum() - 2 * found.size)


def _has_excess_tail(z: Floats, expected: Floats) -> bool:
    """False for saddlepoint and Firth tests, whose bulk is as lumpy but whose tails are right."""
    low, high = (np.floor(expected + edge * np.sqrt(expected)) for edge in _TAIL)
    poisson = (special.pdtr(high, expected) - special.pdtr(low, expected)).sum()
    normal = 2 * (special.ndtr(_TAIL[1]) - special.ndtr(_TAIL[0])) * len(z)
    seen = ((z > _TAIL[0]) & (z <= _TAIL[1])).sum()
    return bool(seen > max((normal + poisson) / 2, normal + 3 * np.sqrt(normal)))
