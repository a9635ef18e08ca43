"""Measuring a dataset, once, for all that its plan depends on."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bmix_core.analysis.dataset import Dataset
from bmix_core.analysis.plan import Measured
from bmix_core.analysis.polygenicity import Polygenicity, find_polygenicity
from bmix_core.analysis.request import Request, file_named
from bmix_core.common import Floats, Progress
from bmix_core.io.ld_panel import LdPanel
from bmix_core.io.variants.regions import in_regions
from bmix_core.model.association.choice import Association, associate, least_squares
from bmix_core.model.association.linear import scan
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.sites import Sites
from bmix_core.model.ld.clumping import megabases
from bmix_core.model.ld.correlations import Ld
from bmix_core.model.ld.linkage import Linkage, measure_linkage, signal_share, with_regions
from bmix_core.model.ld.scores import LdScores
from bmix_core.model.mixture.marginal import TrainingSet
from bmix_core.parallel import serial_blas


@dataclass(frozen=True, eq=False)
class Survey:
    """The facts for the plan, and what was worked out on the way to them."""

    measured: Measured
    observations: Observations
    sites: Sites | None
    ld: Ld | None
    association: Association | None
    training: TrainingSet | None
    """None unless a mixture is to be learned by the marginal method."""
    polygenicity: Polygenicity
    untyped: float
    """The share of a panel's common variants that the input lacks."""
    unpaired: list[int]
    """The traits that are not molecular, so that all their results are of one phenotype."""


def survey(request: Request, data: Dataset, progress: Progress) -> Survey:
    found = _associate(request, data, progress) if data.genotypes else None
    sites, method = Sites.of(data.variants), request.kind.method
    has_positions = sites is not None
    ld: Ld | None = None
    untyped = 0.0
    observations = found.observations if found else data.observations
    assert observations is not None
    if found is not None:  # A marker without a position stands beside its closest proxy.
        sites = sites and found.sites
    if data.ld is not None and method != "joint":
        progress("Matching variants to the LD", 0.0)
        ld = data.ld.align(data.variants)
        untyped = data.ld.untyped if isinstance(data.ld, LdPanel) else 0.0
    elif found is not None:
        ld = found.ld

    progress("Measuring linkage", 0.0)
    with serial_blas():
        n_own = int(found.degrees.max()) if found and ld is found.ld else None
        if found is not None and found.data.unlinked:
            linkage = Linkage("unlinked", "they were simulated so", 0.0)
        else:
            linkage = measure_linkage(observations, sites, ld, n_own)
        observations = with_regions(observations, sites, linkage)
        is_open = method == "joint" and linkage.state != "unlinked"
        share = signal_share(found.scores, found.ld) if found and is_open else 0.0
        training = None
        if method == "marginal" and request.model is None:
            training = _training_set(request, data, observations, sites)
    polygenicity = Polygenicity()
    if found is None and (request.ld is not None or request.ld_scores is not None):
        polygenicity = _polygenicity(request, data, linkage, progress)
    measured = Measured(
        n_variants=len(observations),
        n_traits=len(data.traits),
        linkage=linkage,
        has_positions=has_positions,
        has_molecular_traits=data.has_molecular_traits,
        association=found.record if found else None,
        signal_share=share,
        ld_correlation=polygenicity.correlation_origin,
        has_ld_inflation=polygenicity.inflation is not None,
        no_heritability=polygenicity.unsuited,
    )
    if training is not None:
        names = ", ".join(file.name for file in (data.background or data).files)
        finding = training.selection_finding
        n_regions = training.n_regions
        if data.repeated and sites and not data.background:  # A GWAS counts once, not per gene.
            n_regions = min(n_regions, len(np.unique(megabases(sites.chrom, sites.pos))))
        measured = replace(
            measured,
            n_regions=n_regions,
            n_independent=training.n_independent,
            selection=finding and f"{names}: " * bool(names) + finding,
        )
    whole = data.repeated if data.has_molecular_traits else data.traits
    unpaired = [index for index, trait in enumerate(data.traits) if trait in whole]
    return Survey(
        measured, observations, sites, ld, found, training, polygenicity, untyped, unpaired
    )


def _associate(request: Request, data: Dataset, progress: Progress) -> Association:
    genotypes = data.genotypes
    assert genotypes is not None
    if data.scan is not None or request.kind.method == "per-trait":
        return least_squares(genotypes, request, data.scan or scan(genotypes, progress=progress))
    if file := file_named(request, "kinship"):
        from bmix_core.io.genotypes.kinship import read_kinship

        request = replace(request, kinship=read_kinship(file, genotypes.genotypes))
    return associate(genotypes, request, progress)


def _training_set(
    request: Request, data: Dataset, observations: Observations, sites: Sites | None
) -> TrainingSet:
    inside = in_regions(data.variants, request.exclude_from_fit)
    weights = np.where(inside, 0.0, 1.0) if inside.any() else data.fit_weights
    if data.repeated:  # A GWAS result stands beside every gene in reach, but counts once.
        weights = repetition_weights(data.variants) * ~inside
    unselected = None
    if (other := data.background) and other.observations:
        is_kept = ~in_regions(other.variants, request.exclude_from_fit)
        unselected = other.observations.take(np.flatnonzero(is_kept))
        unselected = with_regions(unselected, None, measure_linkage(unselected))
    training = TrainingSet.of(
        observations, sites, weights, unselected, may_be_cut=data.genotypes is None
    )
    regions = ", ".join(request.exclude_from_fit)
    note = f"{inside.sum():,} variants in {regions} were left out of learning the model."
    return replace(training, notes=(*[note] * bool(regions), *training.notes))


def repetition_weights(variants: pl.DataFrame) -> Floats:
    """How much each row counts in learning, so that a GWAS result counts once in all."""
    return variants.select(1 / pl.len().over("variant")).to_series().to_numpy()


def _polygenicity(
    request: Request, data: Dataset, linkage: Linkage, progress: Progress
) -> Polygenicity:
    genome, source = data.background or data, data.ld_scores or data.ld
    assert source is not None
    ld = source.align(genome.variants)
    if data.background and genome.observations and not isinstance(ld, LdScores):
        linkage = measure_linkage(genome.observations, Sites.of(genome.variants), ld)
    excluded = in_regions(genome.variants, request.exclude_from_fit)
    return find_polygenicity(genome, ld, excluded, progress, linked_share=linkage.share)
