"""How much many small effects add to the z-scores, beside their errors and the signals."""

from dataclasses import replace

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.data.noise import KnownNoise, Noise
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.subsample import usable_sample
from bmix_core.model.learning.noise_model import learn_noise

_FEWEST_MEGABASES = 20
_VARIANTS = 10_000


def typical_background(observations: Observations, noise: Noise) -> Floats:
    """What a typical variant's z-scores vary and covary by, beyond `noise`.

    LD-score regression rightly leaves this out of the noise. But taken for signals, it would
    lend every strong variant a weak effect on the other traits.
    """
    n_traits, regions = len(observations.traits), observations.regions
    if regions is None or np.count_nonzero(np.diff(regions)) < _FEWEST_MEGABASES:
        return np.zeros((n_traits, n_traits))
    everywhere = replace(observations, regions=None)
    rows = slice(None, None, 1 + len(everywhere) // (20 * _VARIANTS))
    sample = usable_sample(everywhere.take(rows), None).thin(_VARIANTS)
    found = learn_noise(sample, KnownNoise())
    if found.unbounded is not None:
        found = replace(found, inflation=np.maximum(found.unbounded, found.inflation))
    values, vectors = np.linalg.eigh(found.covariance - noise.covariance)
    return (vectors * values.clip(0)) @ vectors.T
