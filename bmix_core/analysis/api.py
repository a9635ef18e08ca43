"""`fit` and `score`, for arrays and for what the readers return."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from bmix_core.analysis.request import with_files_read
from bmix_core.common import Floats, Ints, Progress, no_progress
from bmix_core.errors import InputError
from bmix_core.model.choices import Choices
from bmix_core.model.data.genotypes import GenotypeData
from bmix_core.model.data.observations import Observations, by_columns, check_observations
from bmix_core.model.fitted import Model
from bmix_core.model.mixture.marginal import fit_marginal, score_marginal
from bmix_core.model.options import Keywords, Options, takes_options
from bmix_core.model.prior import as_numbers
from bmix_core.model.questions.answers import answer_questions
from bmix_core.model.result import Result

if TYPE_CHECKING:
    from bmix_core.io.associations import Associations


@takes_options
def fit(
    beta: ArrayLike | Associations | GenotypeData,
    se: ArrayLike | None = None,
    *,
    traits: Sequence[str] | None = None,
    variants: Sequence[str] | None = None,
    n: ArrayLike | None = None,
    frequency: ArrayLike | None = None,
    fit_weights: ArrayLike | None = None,
    regions: ArrayLike | None = None,
    background: tuple[ArrayLike, ArrayLike | None] | Associations | None = None,
    progress: Progress = no_progress,
    **options: Unpack[Keywords],
) -> Result:
    """Learn a mixture from the data and give each variant its posterior.

    Args:
        beta: What `read_associations` or `load_genotypes` returns, for the result of `bmix fit`.
            Or estimates, (variants, traits), NaN where missing; a data frame names both axes.
        se: The estimates' standard errors. Without them, `beta` is taken to hold z-scores.
        traits: Names for the columns of an array, or the traits to use of association results.
        n: For arrays, the sample sizes, by which the noise may vary.
        frequency: For arrays, the effect allele's frequencies, likewise.
        fit_weights: For arrays, how much each variant counts in learning; 0 leaves it out.
        regions: For arrays, a whole number per variant, alike for those in LD. Patterns are then
            learned from the strongest variant of each region.
        background: Unselected variants for top hits: `(beta, se)`, or association results.
        options: The options of `bmix fit`, such as `prior`, `null_correlation` or `ld`.

    Raises:
        HitsOnlyError: If the noise would have to be estimated from top hits alone.
        InputError: For any other input that cannot be used.
    """
    chosen = Options.of(options)
    if background is not None and _was_read(background) != _was_read(beta):
        raise InputError("must be the same kind of data as the input.", option="background")
    if _was_read(beta):
        _refuse(se=se, variants=variants, fit_weights=fit_weights, regions=regions)
        _refuse(n=n, frequency=frequency)
        return _fit_read(beta, traits, background, chosen, None, progress)
    chosen.setting(genotypes=False, sites=False)
    observations = _observations(beta, se, traits, chosen.df, n=n, frequency=frequency)
    unselected, n_variants = None, len(observations)
    if isinstance(background, Sequence):
        # Its columns may be named as the input's are, before `traits` renames them.
        labels = tuple(map(str, getattr(beta, "columns", observations.traits)))
        estimates, errors = (by_columns(labels, each, "The background") for each in background)
        unselected = _observations(estimates, errors, observations.traits, chosen.df)
    result = fit_marginal(
        observations,
        Choices.of(with_files_read(chosen, observations.traits), observations.traits),
        variants=_variant_names(beta, variants, n_variants),
        fit_weights=_check_fit_weights(fit_weights, n_variants),
        regions=_check_regions(regions, n_variants),
        background=unselected,
        progress=progress,
    )
    return result.with_answers(answer_questions(result, chosen.question))


@takes_options
def score(
    model: Model,
    beta: ArrayLike | Associations,
    se: ArrayLike | None = None,
    *,
    traits: Sequence[str] | None = None,
    variants: Sequence[str] | None = None,
    n: ArrayLike | None = None,
    frequency: ArrayLike | None = None,
    progress: Progress = no_progress,
    **options: Unpack[Keywords],
) -> Result:
    """Apply a fitted model to other variants, learning nothing from them.

    The data are given as to `fit`. Named traits are matched to the model's by name; unnamed ones
    are taken in its order.
    """
    chosen = Options.of(options)
    if _was_read(beta):
        _refuse(se=se, variants=variants, n=n, frequency=frequency)
        return _fit_read(beta, traits, None, chosen, model, progress)
    chosen.setting(genotypes=False, saved_model=True, sites=False)
    if traits is None and not hasattr(beta, "columns"):
        traits = model.traits
    observations = _observations(beta, se, traits, chosen.df, n=n, frequency=frequency)
    names = _variant_names(beta, variants, len(observations))
    result = score_marginal(model, observations, variants=names, progress=progress)
    return result.with_answers(answer_questions(result, chosen.question))


def _observations(*arrays: Any, **columns: Any) -> Observations:
    """Checked arrays, in which zeros that only mark a gap are missing, as they are in files."""
    data = check_observations(*arrays, **columns)
    if not (data.beta == 0).any():
        return data
    from bmix_core.io.associations.statistics.placeholders import find_placeholders

    se = data.se if data.stated_se is None else data.stated_se
    gaps = np.array(list(map(find_placeholders, data.beta.T, se.T, strict=False))).T
    beta, se = (np.where(gaps, np.nan, values) for values in (data.beta, data.se))
    return replace(data, beta=beta, se=se, n_invalid=data.n_invalid + int(gaps.sum()))


def _was_read(data: object) -> bool:
    """Without importing the readers, which arrays do not need."""
    return isinstance(data, GenotypeData) or hasattr(type(data), "coverage")


def _fit_read(
    data: Any,
    traits: Sequence[str] | None,
    background: Any,
    options: Options,
    model: Model | None,
    progress: Progress,
) -> Result:
    from bmix_core.analysis.inputs import Inputs
    from bmix_core.analysis.workflow import fit_inputs

    if isinstance(data, GenotypeData):
        _refuse(traits=traits, background=background, model=model)
    elif traits is not None:
        data = data.select(traits)
    if background is not None:
        background = background.select(data.traits, what="The background")
    return fit_inputs(Inputs(data, background), options, model, progress)[0]


def _refuse(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise InputError("does not apply to this kind of data. Leave it out.", option=name)


def _variant_names(beta: Any, given: Sequence[str] | None, n_variants: int) -> Sequence[str] | None:
    if given is None:
        return beta.index if hasattr(beta, "iloc") else None
    if len(given) != n_variants:
        raise InputError(f"There are {n_variants} variants but {len(given)} names for them.")
    return given


def _check_fit_weights(weights: ArrayLike | None, n_variants: int) -> Floats | None:
    if weights is None:
        return None
    checked = as_numbers(weights, "The fit weights", shape=(n_variants,))
    if (checked < 0).any():
        raise InputError("The fit weights must not be negative.")
    return checked


def _check_regions(regions: ArrayLike | None, n_variants: int) -> Ints | None:
    if regions is None:
        return None
    checked = np.asarray(regions)
    if checked.shape != (n_variants,) or checked.dtype.kind not in "iu":
        raise InputError(f"regions must be {n_variants} whole numbers, one for each variant.")
    return checked
