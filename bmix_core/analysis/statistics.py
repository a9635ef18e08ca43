"""The steps from association results to a result: noise, mixture, signals, answers."""

from dataclasses import replace

import numpy as np
import polars as pl

from bmix_core.analysis.fine_mapping import fine_map
from bmix_core.analysis.inputs import observations_of
from bmix_core.analysis.polygenicity import Polygenicity, find_polygenicity
from bmix_core.analysis.qtl import molecular_traits, repetition_weights
from bmix_core.analysis.references import References
from bmix_core.analysis.set_aside import listed_cells, listed_variants
from bmix_core.common import Progress
from bmix_core.errors import HitsOnlyError, InputError, Remedy
from bmix_core.io.associations import Associations
from bmix_core.io.variants.regions import has_positions, in_regions
from bmix_core.model.choices import Choices
from bmix_core.model.data.sites import Sites
from bmix_core.model.fitted import Model
from bmix_core.model.mixture.marginal import fit_marginal, score_marginal
from bmix_core.model.options import Options
from bmix_core.model.questions.answers import answer_questions
from bmix_core.model.result import Result
from bmix_core.model.signals.background import typical_background
from bmix_core.model.signals.fit import MAX_TRAITS


def fit_associations(
    data: Associations,
    background: Associations | None,
    options: Options,
    model: Model | None,
    references: References,
    progress: Progress,
) -> tuple[Result, pl.DataFrame]:
    """With a `model`, the mixture and the noise are its own. Also returns what was left out."""
    hidden = in_regions(data.variants, options.exclude)
    if hidden.all():
        raise InputError(
            "leaves no variant in the output.", Remedy("exclude less"), option="exclude"
        )
    choices = Choices.of(options, data.traits)
    found = _polygenicity(background or data, options, references, progress)
    if model is None:
        result = _learn(
            data, background, _with_noise(choices, found) if found else choices, progress
        )
    else:
        observations, sites = observations_of(data, options.df), Sites.of(data.variants)
        result = score_marginal(model, observations, sites=sites, progress=progress)
        data = data.select(model.traits)
    if found:
        result = replace(
            result, heritability=found.heritability, notes=(*found.notes, *result.notes)
        )
    notes = (*data.notes, *result.notes)
    result = replace(result, identity=data.variants, variants=data.variants["variant"], notes=notes)
    if result.model.contrast is None:
        result = _with_signals(result, data, options, references, progress)
    dropped = [data.dropped, listed_cells(result, data)]
    if hidden.any():
        # The false discovery rate then applies to the variants that remain.
        note = f"{hidden.sum():,} variants in {', '.join(options.exclude)} are not shown."
        result = replace(result.take(np.flatnonzero(~hidden)), notes=(*result.notes, note))
        dropped.append(listed_variants(data, hidden, "in a region left out of the output"))
    if by_gene := molecular_traits(result, data.repeated):
        result = replace(result, molecular_traits=by_gene, notes=(*result.notes, *by_gene.notes))
    return result.with_answers(answer_questions(result, options.question)), pl.concat(dropped)


def _polygenicity(
    genome: Associations, options: Options, references: References, progress: Progress
) -> Polygenicity | None:
    if (source := references.ld_scores or references.ld) is None:
        return None
    progress("Matching variants to the LD", 0.0)
    ld = source.align(genome.variants)
    excluded = in_regions(genome.variants, options.exclude_from_fit)
    return find_polygenicity(genome, ld, df=options.df, excluded=excluded, progress=progress)


def _learn(
    data: Associations, background: Associations | None, choices: Choices, progress: Progress
) -> Result:
    options, unselected = choices.options, None
    inside = in_regions(data.variants, options.exclude_from_fit)
    weights = np.where(inside, 0.0, 1.0) if inside.any() else None
    if data.repeated:  # A GWAS result stands beside every gene in reach, but counts once.
        weights = repetition_weights(data.variants) * ~inside
    if background is not None:
        kept = np.flatnonzero(~in_regions(background.variants, options.exclude_from_fit))
        unselected = observations_of(background, options.df).take(kept)
    try:
        result = fit_marginal(
            observations_of(data, options.df),
            choices,
            sites=Sites.of(data.variants),
            fit_weights=weights,
            background=unselected,
            progress=progress,
        )
    except HitsOnlyError as error:
        names = ", ".join(file.name for file in (background or data).files)
        raise HitsOnlyError(f"{names}: {error.cause}", *error.remedies) from None
    if not (regions := ", ".join(options.exclude_from_fit)):
        return result
    note = f"{inside.sum():,} variants in {regions} were left out of learning the model."
    return replace(result, notes=(note, *result.notes))


def _with_noise(choices: Choices, found: Polygenicity) -> Choices:
    """What the LD shows, for each part of the noise that the user has not stated."""
    if choices.correlation is None and found.null_correlation is not None:
        origin = found.correlation_origin
        choices = replace(choices, correlation=found.null_correlation, correlation_origin=origin)
    if choices.inflation is None and found.inflation is not None:
        origin = "from LD-score regression"
        choices = replace(choices, inflation=found.inflation, inflation_origin=origin)
    return choices


def _with_signals(
    result: Result, data: Associations, options: Options, references: References, progress: Progress
) -> Result:
    observations, noise = result.observations, result.model.noise
    if len(result.traits) > MAX_TRAITS:
        return result
    # Around a gene, every variant is near a signal, so none shows the background.
    is_genome = has_positions(data.variants) and "molecular_trait" not in data.variants.columns
    mapping = fine_map(
        data.variants,
        observations.z,
        noise=noise.covariance,
        noise_of=lambda rows: noise.covariance_of(observations.take(rows)),
        background=typical_background(observations, noise) if is_genome else None,
        n=data.n,
        ld=references.ld,
        distance=options.locus_distance,
        progress=progress,
        scheduler=options.scheduler,
    )
    if mapping is None:
        return result
    return replace(result, fine_mapping=mapping, notes=(*result.notes, *mapping.notes))
