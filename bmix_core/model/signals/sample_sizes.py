"""Sample sizes that vary although a file does not say so, as in most meta-analyses.

A variant's precision over its genotype variance is proportional to its sample. Rounding and rough
frequencies blur that equally up and down, so only what is one-sided counts.
"""

from collections.abc import Sequence

import numpy as np

from bmix_core.common import Floats, Singles
from bmix_core.model.data.observations import Observations

_UNKNOWN = 1e9  # Only ratios matter then.
_SAMPLED = 20_000
_FEWEST = 50
_LEAST_VARIANCE = 0.02
_STEADY = 0.97


def sample_sizes(data: Observations, traits: Sequence[int]) -> Singles | None:
    """Those given, and for these `traits` those implied, where the given ones hardly vary."""
    if data.frequency is None or data.z_only:
        return data.n
    n = np.full(data.se.shape, np.nan, np.float32) if data.n is None else data.n.copy()
    variances = 2 * data.frequency * (1 - data.frequency)
    every = slice(None, None, 1 + len(data) // _SAMPLED)
    for trait in traits:
        given = n[every, trait][n[every, trait] > 0]
        if len(given) and np.quantile(given, 0.02) < _STEADY * np.quantile(given, 0.98):
            continue
        size, variance = given.max() if len(given) else _UNKNOWN, variances[:, trait]
        if np.isnan(variance).all():
            variance = np.fmax.reduce(variances, axis=1)
        se = (data.se if data.stated_se is None else data.stated_se)[:, trait]
        with np.errstate(divide="ignore", invalid="ignore"):
            implied = -np.log(variance * se**2)
            # A strong variant shrinks its own error in some programs, and not in others.
            shrunk = np.log1p((data.beta[:, trait] / se) ** 2 / size)
        usual = implied[every][(variance[every] > _LEAST_VARIANCE) & np.isfinite(implied[every])]
        if len(usual) >= _FEWEST:
            known = np.where(n[:, trait] > 0, n[:, trait], size)
            inferred = size * np.exp(_beyond_blur(implied, shrunk, np.sort(usual)))
            n[:, trait] = np.where(known < _STEADY * size, known, inferred)
    return n


def _beyond_blur(values: Floats, leeway: Floats, usual: Floats) -> Floats:
    """Each value's distance from the mode of `usual`, as far as the other side has none so far.

    A value may be too high by its `leeway`.
    """
    span = len(usual) // 4
    start = int((usual[span:] - usual[:-span]).argmin())
    mode = usual[start + span // 2]
    reach = np.quantile(np.abs(usual - mode), 1 - np.linspace(1, 0, 50) ** 2)
    below = np.searchsorted(usual, mode - reach, "right") + 1
    above = len(usual) - np.searchsorted(usual, mode + reach) + 1
    trust = (3 - 6 * np.append((above / below)[::-1], below / above)).clip(0, 1)
    gaps = np.nan_to_num(values - mode - np.clip(values - mode, 0, leeway), posinf=0, neginf=0)
    return gaps * np.interp(gaps, np.append(-reach[::-1], reach), trust)
