"""Following a plan: the noise, the per-variant model, fine-mapping, then the answers."""

from contextlib import nullcontext
from dataclasses import replace
from functools import reduce
from typing import cast

import numpy as np
import polars as pl

from bmix_core.analysis.analysis import Analysis
from bmix_core.analysis.dataset import Dataset
from bmix_core.analysis.plan import Decision, Plan
from bmix_core.analysis.qtl import molecular_traits
from bmix_core.analysis.request import Request
from bmix_core.analysis.set_aside import listed, listed_cells
from bmix_core.analysis.survey import Survey
from bmix_core.cluster import open_cluster
from bmix_core.common import Progress
from bmix_core.io.variants.regions import in_regions
from bmix_core.model.choices import Choices
from bmix_core.model.data.noise import KnownNoise, Origin
from bmix_core.model.data.sites import Sites
from bmix_core.model.fine_mapping import FineMapping
from bmix_core.model.mixture.marginal import TrainingSet, fit_marginal, score_marginal
from bmix_core.model.mixture.per_trait import fit_per_trait
from bmix_core.model.questions.answers import answer_questions
from bmix_core.model.regression.fit import fit_regression
from bmix_core.model.result import Result
from bmix_core.model.signals.background import typical_background
from bmix_core.model.signals.fit import fit_signals
from bmix_core.model.signals.sample_sizes import sample_sizes
from bmix_core.parallel import parallel_map, serial_blas


def execute(
    plan: Plan, request: Request, data: Dataset, survey: Survey, progress: Progress
) -> Analysis:
    """Its plan also records what only the fit could find out."""
    result, found = _per_variant(plan, request, survey, progress), survey.association
    if plan.samples_signals:
        mapping = _fine_map(plan, request, result, survey, progress)
        result = replace(result, fine_mapping=mapping, remarks=(*result.remarks, *mapping.notes))
        plan = _as_run(plan, mapping)
    if found is not None:
        if plan.model.value == "signals":
            result = result.from_signals(np.nan_to_num(found.scores.se))
        result = replace(result, beta=found.reported.beta, se=found.reported.se)
    earlier = (*data.notes, *(found.notes if found else survey.polygenicity.notes))
    result = replace(
        result,
        identity=data.variants,
        variants=data.variants["variant"],
        remarks=(*earlier, *result.remarks),
    )
    dropped = [data.dropped, *listed_cells(result, data)]
    if (hidden := in_regions(data.variants, request.exclude)).any():
        # The false discovery rate then applies to the variants that remain.
        note = f"{hidden.sum():,} variants in {', '.join(request.exclude)} are not shown."
        result = replace(result.take(np.flatnonzero(~hidden)), remarks=(*result.remarks, note))
        dropped.append(listed(data, np.flatnonzero(hidden), "in a region left out of the output"))
    return Analysis.of(
        result,
        request=request,
        plan=plan,
        dropped=reduce(pl.DataFrame.vstack, dropped),
        files=data.files,
        reference=data.ld,
        association=found and found.record,
        heritability=(found or survey.polygenicity).heritability,
        molecular_traits=molecular_traits(result, data.repeated),
        answers=answer_questions(result, request.question),
    )


@serial_blas()
def _per_variant(plan: Plan, request: Request, survey: Survey, progress: Progress) -> Result:
    observations, found = survey.observations, survey.association
    if plan.correlation.value == "loaded":
        return score_marginal(request.model, observations, progress)
    choices = Choices.of(request, observations.traits)
    if found is not None and plan.model.value == "per-trait":
        return fit_per_trait(found, choices, progress)
    if found is not None and plan.model.value == "mixture":
        return fit_regression(found, choices, progress, with_sets=plan.regions.value != "skipped")
    training = survey.training or TrainingSet.of(observations, survey.sites, may_be_cut=False)
    return fit_marginal(training, choices, _known_noise(plan, choices, survey), progress)


def _known_noise(plan: Plan, choices: Choices, survey: Survey) -> KnownNoise:
    n_traits, by_ld, found = survey.measured.n_traits, survey.polygenicity, survey.association
    correlation, inflation = cast(
        tuple[Origin, Origin], (plan.correlation.value, plan.inflation.value)
    )
    correlations = {
        "stated": choices.correlation,
        "from the phenotypes": found.tested.null_correlation if found else None,
        "from LD-score regression": by_ld.null_correlation,
        "from the LD panel": by_ld.null_correlation,
        "assumed": np.eye(n_traits),
    }
    inflations = {
        "stated": choices.inflation,
        "from LD-score regression": by_ld.inflation,
        "assumed": np.ones(n_traits),
    }
    if plan.correlation.value == "not needed":  # One trait's noise is its inflation.
        return KnownNoise(np.eye(1), inflations.get(inflation), inflation, inflation)
    return KnownNoise(
        correlations.get(correlation), inflations.get(inflation), correlation, inflation
    )


def _fine_map(
    plan: Plan, request: Request, result: Result, survey: Survey, progress: Progress
) -> FineMapping:
    observations, noise = result.observations, result.model.noise
    # Around a gene, every variant is near a signal, so none shows the background.
    is_genome = survey.measured.has_positions and not survey.measured.has_molecular_traits
    sites, own = survey.sites, survey.association if plan.ld.value == "genotypes" else None
    if own is not None and (sites is None or (sites.pos < 1).any()):
        sites = Sites.in_order(len(observations))
    cluster = (
        nullcontext(parallel_map) if request.scheduler is None else open_cluster(request.scheduler)
    )
    with cluster as mapper:
        return fit_signals(
            None if plan.regions.value == "one region" else sites,
            (own.scores if own else observations).z,
            noise=noise.covariance,
            noise_of=lambda rows: noise.covariance_of(observations.take(rows)),
            background=typical_background(observations, noise) if is_genome and not own else None,
            n=sample_sizes(observations, [] if own else survey.unpaired),
            frequency=observations.frequency,
            ld=survey.ld,
            untyped=survey.untyped,
            is_own_ld=own is not None,
            distance=request.locus_distance,
            progress=progress,
            mapper=mapper,
        )


def _as_run(plan: Plan, mapping: FineMapping) -> Plan:
    prior = mapping.prior
    if not prior:
        signal_prior = Decision("none", "no association was strong enough to fine-map")
    elif prior["signals"]:
        signal_prior = Decision("learned", f"{prior['loci']:,} loci were enough to learn from")
    else:
        signal_prior = Decision("default", "there were too few loci to learn from")
    if prior.get("unsuited_ld"):
        reason = "the LD given is clearly longer than a study's, as in another ancestry"
        plan = replace(plan, ld=Decision("none", reason))
    return replace(plan, signal_prior=signal_prior)
