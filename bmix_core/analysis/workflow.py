"""The one route from data and options to an analysis, whichever interface asks."""

from dataclasses import replace
from functools import cache

import polars as pl

from bmix_core.analysis import loci, signals
from bmix_core.analysis.findings import Analysis
from bmix_core.analysis.genes import check_genes, with_genes
from bmix_core.analysis.inputs import Inputs, load
from bmix_core.analysis.references import References
from bmix_core.analysis.request import Request, file_named, with_files_read
from bmix_core.analysis.statistics import fit_associations
from bmix_core.common import Progress, no_progress
from bmix_core.io.associations import Associations
from bmix_core.io.associations.blocks import DROPPED_SCHEMA
from bmix_core.io.genes import Genes
from bmix_core.io.ld_panel import LdPanel
from bmix_core.io.model_file import load_model
from bmix_core.io.sources import DEFAULT_LIMITS, Limits
from bmix_core.io.variants.regions import has_positions, parse_region
from bmix_core.model.fitted import Model
from bmix_core.model.genotype_fit import fit_cohort
from bmix_core.model.options import Options
from bmix_core.model.questions.parser import parse_questions
from bmix_core.model.result import Result
from bmix_core.model.summaries.groups import group_weights

type CheckedGenes = tuple[Genes, tuple[str, ...]]


def run(
    request: Request,
    inputs: Inputs | None = None,
    *,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress = no_progress,
) -> Analysis:
    """Do all that `bmix fit` does. Pass `inputs` from `load` to avoid reading them again."""
    # Small things are checked before the long work of reading the large ones.
    for region in (*request.exclude, *request.exclude_from_fit):
        parse_region(region)
    parse_questions(request.question)
    model = None if request.model is None else load_model(request.model)
    options = with_files_read(request)
    references = References.of(request, limits)
    inputs = inputs or load(request, limits=limits, progress=progress)
    result, dropped = fit_inputs(inputs, options, model, progress, references)
    progress("Finding intervals for the weights", 0.0)
    groups = tuple(group_weights(result))
    progress("Grouping calls into loci", 0.0)
    return _with_loci(Analysis(request, result, dropped, inputs.files, groups, references.ld))


def fit_inputs(
    inputs: Inputs,
    options: Options,
    model: Model | None,
    progress: Progress,
    references: References | None = None,
) -> tuple[Result, pl.DataFrame]:
    """The result for data that has been read, and what of the input is not in it."""
    data, options = inputs.data, with_files_read(options, inputs.traits)
    references = references or References.of(options)
    if options.reference is None and model is None:
        parse_questions(options.question, data.traits)
    reading = references.genes

    @cache
    def checked() -> CheckedGenes | None:
        return None if reading is None else checked_genes(reading.result(), inputs)

    def step(words: str, fraction: float) -> None:
        if reading and reading.done():  # The wrong genes stop a long fit as soon as they show.
            checked()
        progress(words, fraction)

    if isinstance(data, Associations):
        options.setting(genotypes=False, saved_model=model is not None)
        given = inputs.background, options, model, references
        result, dropped = fit_associations(data, *given, step)
    else:
        if file := file_named(options, "kinship"):
            from bmix_core.io.genotypes.kinship import read_kinship

            options = replace(options, kinship=read_kinship(file, data.genotypes))
        result = fit_cohort(data, options, None, step)
        dropped = pl.DataFrame(schema=DROPPED_SCHEMA)
    if genes := checked():
        result = _named(result, *genes)
    return result, dropped


def checked_genes(genes: Genes, inputs: Inputs) -> CheckedGenes:
    """With notes on whether they suit the inputs; an error if they do not."""
    return genes, check_genes(genes, inputs.variants, build=getattr(inputs.data, "build", None))


def named_by(analysis: Analysis, genes: CheckedGenes) -> Analysis:
    """A fit that was made without genes, as it would have been with them."""
    return _with_loci(replace(analysis, result=_named(analysis.result, *genes)))


def _named(result: Result, genes: Genes, notes: tuple[str, ...]) -> Result:
    sites = signals.signal_sites(result)
    named = with_genes(sites, genes).drop(sites.columns).to_dict(as_series=False)
    return replace(result, genes=genes, signal_genes=named, notes=(*result.notes, *notes))


def with_fdr(analysis: Analysis, fdr: float) -> Analysis:
    """The same fit, with its calls and loci at another false discovery rate."""
    return _with_loci(replace(analysis, request=replace(analysis.request, fdr=fdr)))


def _with_loci(analysis: Analysis) -> Analysis:
    request, result, reference = analysis.request, analysis.result, analysis.reference
    if result.fine_mapping:
        found = signals.called_loci(result, request.fdr)
    elif request.ld is not None or has_positions(analysis.variants):
        found = loci.find_loci(
            analysis.variants,
            analysis.calls,
            result.log10_bf,
            distance=request.locus_distance,
            reference=reference if isinstance(reference, LdPanel) else None,
            min_r2=request.locus_r2,
        )
    else:
        return analysis
    if result.genes is not None:
        found = replace(found, table=with_genes(found.table, result.genes))
    return replace(analysis, loci=found)
