"""The lecture's approximation: a variant's Bayes factor is the product of one per trait.

That is the engine's answer for uncorrelated noise and patterns stripped of their correlations.
As in the lecture, the prior variance applies to standardised genotypes.
"""

from dataclasses import replace

import numpy as np

from bmix_core.common import Progress
from bmix_core.model.association.choice import Association
from bmix_core.model.association.linear import Scan
from bmix_core.model.choices import Choices
from bmix_core.model.data.noise import Noise
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.subsample import usable_sample
from bmix_core.model.learning.train import MAX_TRAINING_VARIANTS, Training, learn_weights
from bmix_core.model.mixture.scoring import apply_model
from bmix_core.model.mixture.start import starting_model
from bmix_core.model.result import Result


def standardise(estimates: Scan, traits: tuple[str, ...]) -> Observations:
    """The lecture's statistics: z = r·√(N − 1), with standard error SD(phenotype)/√N."""
    n_less_one = estimates.degrees + 1
    explained = estimates.beta**2 * estimates.genotype_squares
    total = explained + estimates.se**2 * estimates.genotype_squares * estimates.degrees
    z = np.sign(estimates.beta) * np.sqrt(explained / total * n_less_one)
    se = np.sqrt(total / (n_less_one * (n_less_one + 1)))
    return Observations(traits, z * se, se)


def fit_per_trait(found: Association, choices: Choices, progress: Progress) -> Result:
    """Effects are reported per allele."""
    estimates = found.tested
    assert isinstance(estimates, Scan)
    standardised = standardise(estimates, found.data.traits)
    model = starting_model(standardised, estimates.null_correlation, choices, "per-trait")
    identity = np.eye(len(model.traits))
    diagonal = model.prior.with_covariances(model.prior.covariances * identity)
    noise = Noise(identity, model.inflation, "assumed", "assumed")
    training = Training(replace(model, prior=diagonal, noise=noise))
    if not choices.options.fixed_weights:
        sample = usable_sample(standardised, None).thin(MAX_TRAINING_VARIANTS)
        training = learn_weights(training.model, sample, choices.null_penalty)
    result = apply_model(training.model, standardised, progress)
    # A variant that does not vary has no SD to convert by, and keeps its prior.
    genotype_sd = np.sqrt(
        np.where(np.isnan(estimates.se), 1, estimates.genotype_squares / (estimates.degrees + 1))
    )
    return replace(
        result,
        method="per-trait",
        mean=result.mean / genotype_sd,
        sd=result.sd / genotype_sd,
        learning=training.learning,
    )
