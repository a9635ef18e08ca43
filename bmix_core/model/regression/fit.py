"""Choosing the joint fit's algorithm, and reporting its answer."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bmix_core.common import Floats, Ints, Progress
from bmix_core.model.data.genotypes import GenotypeArray, read_rows
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.sites import Sites
from bmix_core.model.fitted import Model
from bmix_core.model.ld.clumping import DEFAULT_DISTANCE, group_loci
from bmix_core.model.ld.correlations import Ld
from bmix_core.model.ld.regions import find_regions, strengths
from bmix_core.model.ld.structure import cut_into_pieces
from bmix_core.model.regression.design import Regression
from bmix_core.model.regression.estimate import Estimate, weight_counts
from bmix_core.model.regression.mcmc.statistics import SufficientStatistics
from bmix_core.model.regression.message_passing import pass_messages
from bmix_core.model.result import JointFit, Learning, Result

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


def fit_regression(found, choices, progress, *, with_signals, linked):
    from bmix_core.model.mixture.start import starting_model

    data, observations, ld = found.data, found.observations, found.ld
    model = starting_model(observations, found.tested.null_correlation, choices, "joint")
    counts = None if choices.options.fixed_weights else weight_counts(model, choices.null_penalty)
    is_plain, estimate = found.record.is_least_squares, None
    if not linked:
        estimate = pass_messages(Regression(data), model.prior, counts, progress)

    def statistics(rows: Ints) -> SufficientStatistics:
        if not is_plain:
            beta, se, noise = observations.beta[rows], observations.se[rows], model.noise.covariance
            return SufficientStatistics.of_scores(beta / se, se, ld.correlations(rows), noise)
        piece = replace(data, genotypes=GenotypeArray(read_rows(data.genotypes, rows)))
        return SufficientStatistics.of_regression(Regression(piece))

    if with_signals:
        estimate = _sample_signals(found.scores, ld, found.sites, model, counts, progress)
    elif estimate is None:
        degrees = found.degrees.min() if is_plain else ld.size
        estimate = _sample_mixture(ld, statistics, model, counts, degrees, progress)
    return _result(estimate, observations, model)


def _is_sparse(observations: Observations, ld: Ld) -> bool:
    """Whether a few signals in each region describe the study, as they do any real genome."""
    if len(observations) > _ONE_PIECE:
        return True
    sizes = np.abs(np.nan_to_num(observations.beta / observations.se))
    for size in sizes.T:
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
        remarks=(estimate.convergence,),
    )
