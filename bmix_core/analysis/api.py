"""`run`, the one route to an analysis, and `fit` and `score`, which make its request."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from os import PathLike
from typing import Any, Unpack

from numpy.typing import ArrayLike

from bmix_core.analysis import given
from bmix_core.analysis.analysis import Analysis
from bmix_core.analysis.dataset import Dataset, load, open_references
from bmix_core.analysis.execute import execute
from bmix_core.analysis.genes import CheckedGenes, checked_genes
from bmix_core.analysis.plan import plan
from bmix_core.analysis.request import Request, with_files_read
from bmix_core.analysis.survey import survey
from bmix_core.common import Progress, no_progress
from bmix_core.errors import InputError, Remedy
from bmix_core.io.sources import DEFAULT_LIMITS, Limits
from bmix_core.io.variants.regions import in_regions, parse_region
from bmix_core.model.association.linear import Scan
from bmix_core.model.data.genotypes import GenotypeData
from bmix_core.model.fitted import Model
from bmix_core.model.options import check_joint_size
from bmix_core.model.questions.parser import parse_questions


def run(
    request: Request,
    inputs: Dataset | None = None,
    *,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress = no_progress,
) -> Analysis:
    """Do all that `bmix fit` does. With `inputs`, the request's data are not read again."""
    # Small things are checked before the long work on the large ones.
    for region in (*request.exclude, *request.exclude_from_fit):
        parse_region(region)
    parse_questions(request.question)
    options, references = with_files_read(request), open_references(request, limits)
    data = replace(inputs or load(request, limits=limits, progress=progress), **references)
    data, options = data.allowing_for(request.df), with_files_read(options, data.traits)
    if options.reference is None and options.model is None:
        parse_questions(options.question, data.traits)
    if options.kind.method == "joint":
        check_joint_size(len(data.traits))
    if in_regions(data.variants, options.exclude).all():
        remedy = Remedy("exclude less")
        raise InputError("leaves no variant in the output.", remedy, option="exclude")

    @cache
    def genes() -> CheckedGenes | None:
        return checked_genes(data.genes.result(), data.variants, data.build) if data.genes else None

    def step(words: str, fraction: float) -> None:
        if data.genes and data.genes.done():  # The wrong genes stop a long fit when they show.
            genes()
        progress(words, fraction)

    found = survey(options, data, step)
    analysis = execute(plan(options, found.measured), options, data, found, step)
    analysis = replace(analysis, request=request)
    return analysis.named_by(checked) if (checked := genes()) else analysis


def _takes_options[Function: Callable[..., Any]](function: Function) -> Function:
    """Show a function's `**options` one by one in `help()` and in editors."""
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    *own, _ = signature.parameters.values()
    listed = [
        inspect.Parameter(item.name, inspect.Parameter.KEYWORD_ONLY, default=item.default)
        for item in fields(Request)
        if item.name in given.Keywords.__optional_keys__
    ]
    function.__signature__ = signature.replace(parameters=own + listed)  # type: ignore[attr-defined]
    return function


@_takes_options
def fit(
    beta: given.Data = None,
    se: ArrayLike | None = None,
    *,
    traits: Sequence[str] | None = None,
    variants: Sequence[str] | None = None,
    n: ArrayLike | None = None,
    frequency: ArrayLike | None = None,
    fit_weights: ArrayLike | None = None,
    regions: ArrayLike | None = None,
    background: given.Data = None,
    progress: Progress = no_progress,
    **options: Unpack[given.Keywords],
) -> Analysis:
    """Do all that `bmix fit` does, for data in any form.

    Args:
        beta: Association results as paths or data frames: one, a list, or a dict by trait. Or
            what `read_associations` or `load_genotypes` returns. Or estimates, (variants, traits),
            NaN where missing; a data frame of those names both axes.
        se: The estimates' standard errors. Without them, `beta` is taken to hold z-scores.
        traits: Names for the columns of an array, or the traits to use of other data.
        n: For arrays, the sample sizes, by which the noise may vary.
        frequency: For arrays, the effect allele's frequencies, likewise.
        fit_weights: For arrays, how much each variant counts in learning; 0 leaves it out.
        regions: For arrays, a whole number per variant, alike for those in LD. Patterns are then
            learned from the strongest variant of each region.
        background: Unselected variants for top hits: like `beta`, or `(beta, se)` for arrays.
        options: The options of `bmix fit`, such as `prior`, `ld` or `bfile`.

    Raises:
        HitsOnlyError: If the noise would have to be estimated from top hits alone.
        InputError: For any other input that cannot be used, and any option without effect.
    """
    arrays = given.Arrays(se, variants, n, frequency, fit_weights, regions)
    return _run_on(beta, arrays, traits, background, options, progress)


@_takes_options
def score(
    model: Model | PathLike[str] | str,
    beta: given.Data,
    se: ArrayLike | None = None,
    *,
    traits: Sequence[str] | None = None,
    variants: Sequence[str] | None = None,
    n: ArrayLike | None = None,
    frequency: ArrayLike | None = None,
    progress: Progress = no_progress,
    **options: Unpack[given.Keywords],
) -> Analysis:
    """Apply a fitted or saved model to other variants, as `bmix score` does.

    The data are given as to `fit`. Named traits are matched to the model's by name; unnamed ones
    are taken in its order.
    """
    arrays = given.Arrays(se, variants, n, frequency)
    return _run_on(beta, arrays, traits, None, {**options, "model": model}, progress)


@_takes_options
def fit_genotypes(
    data: GenotypeData,
    *,
    estimates: Scan | None = None,
    progress: Progress = no_progress,
    **options: Unpack[given.Keywords],
) -> Analysis:
    """As `fit`, but it can take `estimates`, a least-squares scan of `data` that was run already.

    Relatedness, binary traits and skewed ones are then not allowed for.
    """
    request, dataset = given.prepare(data, given.Arrays(), None, None, options)
    return run(request, dataset and replace(dataset, scan=estimates), progress=progress)


def _run_on(
    data: given.Data,
    arrays: given.Arrays,
    traits: Sequence[str] | None,
    background: given.Data,
    options: Mapping[str, Any],
    progress: Progress,
) -> Analysis:
    analysis = run(*given.prepare(data, arrays, traits, background, options), progress=progress)
    if analysis.request.given != "arrays":
        return analysis
    # They keep the type that they were given in, such as a data frame's own index.
    return replace(analysis, variants=given.variant_names(data, arrays.variants))
