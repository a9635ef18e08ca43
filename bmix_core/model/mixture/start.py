"""The mixture that a per-trait or joint fit of genotypes starts from."""

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.choices import Choices
from bmix_core.model.data.noise import Noise
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.subsample import usable_sample
from bmix_core.model.fitted import Model
from bmix_core.model.learning.automatic_prior import automatic_prior
from bmix_core.model.prior import Prior


def starting_model(data: Observations, correlation: Floats, choices: Choices, method: str) -> Model:
    noise = Noise(correlation, np.ones(len(data.traits)), "from the phenotypes", "assumed")
    prior, resolution = choices.prior, None
    if prior is None:
        # Patterns learned one variant at a time would take two linked signals for a shared one.
        fine, resolution = automatic_prior(
            usable_sample(data, None), noise, "effect", extra=choices.extra_patterns, learn=False
        )
        # Scales start at one standard error: smaller effects act as part of the residual.
        n_scales = 1 + max(1, int(np.ceil(np.log2(fine.scales.max()))))
        prior = Prior(fine.patterns, 2.0 ** np.arange(n_scales), null_weight=0.5)
    record = choices.record()
    return Model(data.traits, prior, noise, resolution=resolution, settings=record, method=method)
