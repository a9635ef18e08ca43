"""Choosing the joint fit's algorithm, and reporting its answer."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bmix_core.common import Floats, Ints, Progress
from bmix_core.errors import Remedy, TooLargeError
from bmix_core.model.association.covariates import adjusted_ld, covariate_basis
from bmix_core.model.data.genotypes import GenotypeArray, GenotypeData, read_rows
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.sites import Sites
from bmix_core.model.fitted import Model
from bmix_core.model.ld.clumping import DEFAULT_DISTANCE, group_loci
from bmix_core.model.ld.correlations import Ld
from bmix_core.model.ld.regions import find_regions, strengths
from bmix_core.model.ld.structure import cut_into_pieces, looks_unlinked
from bmix_core.model.regression.design import Regression
from bmix_core.model.regression.estimate import Estimate, weight_counts
from bmix_core.model.regression.mcmc.statistics import SufficientStatistics
from bmix_core.model.regression.message_passing import pass_messages
from bmix_core.model.result import JointFit, Learning, Result
from bmix_core.model.signals.fit import MAX_TRAITS

# Message passing rests on averages over individuals, which need this many to be steady.
_MIN_INDIVIDUALS_FOR_MESSAGES = 200
# It also holds every genotype in memory.
_MAX_GENOTYPES_FOR_MESSAGES = 1_000_000_000
# The mixture is sampled for this many variants at once, and for more in pieces of half the size.
_ONE_PIECE = 2000
# A small study is dense if this many, and this share, of its variants have such a z of their own.
_DENSE_Z = 3.0
_DENSE_SHARE = 0.02
_DENSE_COUNT = 6
_ASSUMED_SPACING = 5000


def check_size(n_variants: int, n_individuals: int, n_traits: int) -> None:
    """Refuse a joint fit that is too large. Only the traits are limited."""
    if n_traits > MAX_TRAITS:
        raise TooLargeError(
            f"The joint method takes at most {MAX_TRAITS} traits, and there are {n_traits}.",
            Remedy("choose some", "traits"),
            Remedy("test one variant at a time", "method", "marginal"),
        )


def fit_joint(
    data: GenotypeData,
    observations: Observations,
    model: Model,
    *,
    null_penalty: float | None,
    progress: Progress,
    sites: Sites | None = None,
) -> Result:
    """Fit `model` to all variants at once. Without a `null_penalty`, its weights stay fixed."""
    progress("Measuring linkage", 0.0)
    counts = None if null_penalty is None else weight_counts(model, null_penalty)
    n_variants, n_individuals = data.genotypes.n_variants, data.genotypes.n_individuals
    basis = covariate_basis(data.covariates, np.ones(n_individuals, dtype=bool))
    n_measured = np.count_nonzero(~np.isnan(data.phenotypes), axis=0)
    degrees = n_measured - basis.shape[1]

    ld, estimate = adjusted_ld(data), None
    if (
        degrees.min() >= _MIN_INDIVIDUALS_FOR_MESSAGES
        and n_variants * n_individuals <= _MAX_GENOTYPES_FOR_MESSAGES
        and (data.unlinked or looks_unlinked(ld, n_individuals - basis.shape[1]))
    ):
        progress("Loading the genotypes", 0.0)
        estimate = pass_messages(Regression(data), model.prior, counts, progress)
    if estimate is None:

        def statistics(rows: Ints) -> SufficientStatistics:
            piece = replace(data, genotypes=GenotypeArray(read_rows(data.genotypes, rows)))
            return SufficientStatistics.of_regression(Regression(piece))

        # Measured against the trait's whole variance, all z-scores have one scale.
        t2 = (observations.beta / observations.se) ** 2
        se = observations.se * np.sqrt((degrees + t2) / (degrees + 1))
        scores, sites = replace(observations, se=se), sites or Sites.of(data.variants)
        if counts is not None and _is_sparse(scores, ld, model):
            estimate = _sample_signals(scores, ld, sites, model, counts, progress)
            sd = np.nanstd(data.phenotypes, axis=0)
            estimate = replace(
                estimate, residual_covariance=model.noise.covariance * np.outer(sd, sd)
            )
        else:
            estimate = _sample_mixture(ld, statistics, model, counts, degrees.min(), progress)
    return replace(_result(estimate, observations, model), variants=data.variant_names)


def fit_joint_scores(
    observations: Observations,
    ld: Ld,
    sites: Sites | None,
    model: Model,
    *,
    null_penalty: float | None,
    progress: Progress,
) -> Result:
    """As `fit_joint`, from estimates whose z-scores have this LD and the model's noise."""
    counts = None if null_penalty is None else weight_counts(model, null_penalty)

    def statistics(rows: Ints) -> SufficientStatistics:
        beta, se, noise = observations.beta[rows], observations.se[rows], model.noise.covariance
        return SufficientStatistics.of_scores(beta / se, se, ld.correlations(rows), noise)

    if counts is not None and _is_sparse(observations, ld, model):
        estimate = _sample_signals(observations, ld, sites, model, counts, progress)
    else:
        estimate = _sample_mixture(ld, statistics, model, counts, ld.size, progress)
    return _result(estimate, observations, model)


def _is_sparse(observations: Observations, ld: Ld, model: Model) -> bool:
    """Whether a few signals in each region describe the study, as they do any real genome."""
    if not model.is_automatic:
        return False
    if len(observations) > _ONE_PIECE:
        return True
    sizes = np.abs(np.nan_to_num(observations.beta / observations.se))
    for size in (sizes / np.sqrt(model.noise.covariance.diagonal())).T:
        rows = np.flatnonzero(size > _DENSE_Z)
        if len(rows) >= (most := max(_DENSE_COUNT, _DENSE_SHARE * len(size))):
            _, leads = group_loci(
                0 * rows, rows + 1, size[rows], distance=len(size), ld=ld.take(rows)
            )
            if len(leads) >= most:
                return False
    return True


def _sample_signals(
    observations: Observations,
    ld: Ld,
    sites: Sites | None,
    model: Model,
    counts: Floats,
    progress: Progress,
) -> Estimate:
    # The samplers are imported late because they load Numba, which unlinked variants never need.
    from bmix_core.model.signals.distant import without_distant_signals
    from bmix_core.model.signals.genome import ZScores
    from bmix_core.model.signals.per_variant import fit_sparse

    z, noise = observations.beta / observations.se, model.noise.covariance
    chrom, pos = np.zeros(len(z), np.int64), _ASSUMED_SPACING * np.arange(1, len(z) + 1)
    if sites is not None and (sites.pos >= 1).all():
        chrom, pos = sites.chrom, sites.pos
    progress("Finding regions", 0.0)
    strength = strengths(z, noise)
    regions = find_regions(chrom, pos, strength, ld, DEFAULT_DISTANCE)
    z = without_distant_signals(z, strength, chrom, regions, ld, noise)
    units = np.nan_to_num(observations.se)
    return fit_sparse(
        ZScores(z, None, noise, ld), regions, units, observations, model, counts, progress
    )


def _sample_mixture(
    ld: Ld,
    statistics: Callable[[Ints], SufficientStatistics],
    model: Model,
    counts: Floats | None,
    degrees: float,
    progress: Progress,
) -> Estimate:
    from bmix_core.model.regression.mcmc.fit import fit_mixture

    n_variants = len(ld.available)
    pieces = cut_into_pieces(
        ld, max(n_variants, 4) if n_variants <= _ONE_PIECE else _ONE_PIECE // 2
    )
    return fit_mixture(pieces, statistics, model, counts, degrees, progress)


def _result(estimate: Estimate, observations: Observations, model: Model) -> Result:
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
            "message passing" if estimate.fine_mapping is None else "sampling",
            estimate.convergence,
            estimate.residual_covariance,
        ),
        fine_mapping=estimate.fine_mapping,
        notes=(estimate.convergence,),
    )
