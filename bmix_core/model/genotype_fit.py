"""The entry point for individual-level data: scan the variants, then fit by any method."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from bmix_core.common import Progress, no_progress
from bmix_core.model.association.choice import Association, associate, least_squares
from bmix_core.model.association.estimates import Estimates
from bmix_core.model.association.linear import Scan, scan
from bmix_core.model.choices import Choices
from bmix_core.model.data.genotypes import GenotypeData
from bmix_core.model.data.hits import has_only_hits
from bmix_core.model.data.noise import Noise
from bmix_core.model.data.observations import Observations, check_observations
from bmix_core.model.data.sites import Sites
from bmix_core.model.data.subsample import usable_sample
from bmix_core.model.fitted import Model
from bmix_core.model.learning.automatic_prior import automatic_prior
from bmix_core.model.mixture.marginal import fit_marginal
from bmix_core.model.mixture.per_trait import fit_per_trait, standardise
from bmix_core.model.options import Keywords, Options, takes_options
from bmix_core.model.prior import Prior
from bmix_core.model.questions.answers import answer_questions
from bmix_core.model.regression.fit import check_size, fit_joint, fit_joint_scores
from bmix_core.model.result import Result
from bmix_core.parallel import serial_blas


@takes_options
def fit_genotypes(
    data: GenotypeData,
    *,
    estimates: Scan | None = None,
    progress: Progress = no_progress,
    **options: Unpack[Keywords],
) -> Result:
    """Fit the mixture to genotypes and phenotypes, by the joint method unless another is named.

    Relatedness, binary traits and skewed ones are allowed for where the data have them. With
    `estimates`, a least-squares scan of `data` that has been run already, they are not.

    Raises:
        NotConvergedError: If a joint fit does not converge.
        InputError: For input that cannot be used, or is too large for the joint method.
    """
    return fit_cohort(data, Options.of(options), estimates, progress)


def fit_cohort(
    data: GenotypeData, options: Options, estimates: Scan | None, progress: Progress
) -> Result:
    method, choices = options.setting(genotypes=True).method, Choices.of(options, data.traits)
    if method == "joint":
        check_size(data.genotypes.n_variants, data.genotypes.n_individuals, len(data.traits))
    if estimates is None and method != "per-trait":
        found = associate(data, options, progress)
    else:
        found = least_squares(data, options, estimates or scan(data, progress=progress))
    result = _fit(found, method, choices, progress)
    result = replace(
        result,
        model=replace(result.model, settings=choices.record(), method=method),
        variants=data.variant_names,
        identity=None if isinstance(data.variants, Sequence) else data.variants,
        beta=found.reported.beta,
        se=found.reported.se,
        association=found.record,
        heritability=found.heritability,
        notes=(*data.notes, *found.notes, *result.notes),
    )
    return result.with_answers(answer_questions(result, options.question))


@serial_blas()
def _fit(found: Association, method: str, choices: Choices, progress: Progress) -> Result:
    data, estimates = found.data, found.tested
    observations = check_observations(estimates.beta, estimates.se, data.traits)
    penalty = None if choices.options.fixed_weights else choices.null_penalty
    if method == "marginal":
        choices = _with_phenotype_noise(choices, estimates, observations)
        sites = Sites.of(data.variants) and found.sites
        return fit_marginal(observations, choices, sites=sites, progress=progress)
    if method == "per-trait":
        assert isinstance(estimates, Scan)
        standardised = standardise(estimates, data.traits)
        model = _starting_model(standardised, estimates, choices)
        return fit_per_trait(
            estimates, standardised, model, null_penalty=penalty, progress=progress
        )
    model = _starting_model(observations, estimates, choices)
    if found.ld is None:
        return fit_joint(
            data, observations, model, sites=found.sites, null_penalty=penalty, progress=progress
        )
    return fit_joint_scores(
        observations, found.ld, found.sites, model, null_penalty=penalty, progress=progress
    )


def _with_phenotype_noise(
    choices: Choices, estimates: Estimates, observations: Observations
) -> Choices:
    """The phenotypes' own correlation, unless one was given. Inflation is still estimated."""
    if choices.correlation is not None:
        return choices
    is_open = choices.prior is None and not has_only_hits(observations)
    if choices.options.inflation is None and not is_open:
        choices = replace(
            choices, inflation=np.ones(len(observations.traits)), inflation_origin="assumed"
        )
    return replace(
        choices, correlation=estimates.null_correlation, correlation_origin="from the phenotypes"
    )


def _starting_model(observations: Observations, estimates: Estimates, choices: Choices) -> Model:
    n_traits = len(observations.traits)
    noise = Noise(estimates.null_correlation, np.ones(n_traits), "from the phenotypes", "assumed")
    prior, resolution = choices.prior, None
    if prior is None:
        # Patterns learned one variant at a time would take two linked signals for a shared one.
        fine, resolution = automatic_prior(
            usable_sample(observations, None),
            noise,
            "effect",
            extra=choices.extra_patterns,
            learn=False,
        )
        # Scales start at one standard error: smaller effects act as part of the residual.
        n_scales = 1 + max(1, int(np.ceil(np.log2(fine.scales.max()))))
        prior = Prior(fine.patterns, 2.0 ** np.arange(n_scales), null_weight=0.5)
    return Model(observations.traits, prior, noise, resolution=resolution)
