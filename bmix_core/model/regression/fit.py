"""The mixture as the prior of every variant in one regression, by message passing or sampling."""

from dataclasses import replace

import numpy as np

from bmix_core.common import Progress
from bmix_core.model.association.choice import Association
from bmix_core.model.choices import Choices
from bmix_core.model.data.observations import Observations
from bmix_core.model.fitted import Model
from bmix_core.model.ld.structure import suits_messages
from bmix_core.model.mixture.start import starting_model
from bmix_core.model.regression.design import Regression
from bmix_core.model.regression.estimate import Estimate, weight_counts
from bmix_core.model.regression.message_passing import pass_messages
from bmix_core.model.result import Algorithm, JointFit, Learning, Result

# Message passing rests on averages over individuals, which need this many to be steady.
_MIN_INDIVIDUALS_FOR_MESSAGES = 200
# It also holds every genotype in memory.
_MAX_GENOTYPES_FOR_MESSAGES = 1_000_000_000


def fit_regression(
    found: Association, choices: Choices, progress: Progress, *, with_sets: bool
) -> Result:
    """`with_sets` asks for credible sets, which only sampling gives."""
    data, observations = found.data, found.observations
    model = starting_model(observations, found.tested.null_correlation, choices, "joint")
    counts = None if choices.options.fixed_weights else weight_counts(model, choices.null_penalty)
    estimate = None
    if not with_sets and _can_pass_messages(found):
        estimate = pass_messages(Regression(data), model.prior, counts, progress)
    if estimate is not None:
        return _result(estimate, observations, model, "message passing")
    # Imported here because it loads Numba, which unlinked variants never need.
    from bmix_core.model.regression.mcmc.fit import sample_mixture

    estimate = sample_mixture(found, model, counts, progress, with_sets=with_sets)
    return _result(estimate, observations, model, "sampling")


def _can_pass_messages(found: Association) -> bool:
    data = found.data
    return bool(
        found.record.is_least_squares
        and found.degrees.min() >= _MIN_INDIVIDUALS_FOR_MESSAGES
        and data.genotypes.n_variants * len(data.phenotypes) <= _MAX_GENOTYPES_FOR_MESSAGES
        and (data.unlinked or suits_messages(found.ld, int(found.degrees.max())))
    )


def _result(
    estimate: Estimate, observations: Observations, model: Model, algorithm: Algorithm
) -> Result:
    model = replace(model, prior=model.prior.with_weights(estimate.weights))
    return Result(
        model=model,
        method="joint",
        traits=observations.traits,
        beta=observations.beta,
        se=observations.se,
        mean=estimate.mean,
        sd=estimate.sd,
        lfsr=estimate.lfsr,
        log10_bf=estimate.log_bf / np.log(10),
        variant_loglik=np.full(len(observations), np.nan),
        pattern_probabilities=np.minimum(estimate.probabilities @ model.membership.T, 1),
        p_pleiotropy=np.minimum(estimate.probabilities @ model.is_pleiotropic, 1),
        observations=observations,
        learning=Learning(estimate.history),
        joint=JointFit(
            algorithm,
            estimate.convergence,
            estimate.residual_covariance,
        ),
        fine_mapping=estimate.fine_mapping,
        remarks=(estimate.convergence,),
    )
