"""The marginal method: the exact posterior of one variant at a time, from its estimates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bmix_core.common import Floats, Ints, Progress, no_progress
from bmix_core.errors import HitsOnlyError, InputError, Remedy
from bmix_core.model import notes
from bmix_core.model.choices import Choices
from bmix_core.model.data.hits import Selection, find_selection, has_only_hits
from bmix_core.model.data.linkage import regions_from_order
from bmix_core.model.data.noise import FROM_VARIANTS
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.sites import Sites
from bmix_core.model.data.subsample import Sample, usable_sample
from bmix_core.model.fitted import Model
from bmix_core.model.ld.clumping import linked_regions, region_weights
from bmix_core.model.learning.cuts import cuts_to_model
from bmix_core.model.learning.noise_model import has_few_regions
from bmix_core.model.learning.sparse import find_sparseness
from bmix_core.model.learning.train import MAX_TRAINING_VARIANTS, train
from bmix_core.model.mixture.scoring import apply_model
from bmix_core.model.result import Result
from bmix_core.parallel import serial_blas

_FEW_VARIANTS = 3_000


@serial_blas()
def fit_marginal(
    observations: Observations,
    choices: Choices,
    *,
    variants: Sequence[str] | None = None,
    sites: Sites | None = None,
    fit_weights: Floats | None = None,
    regions: Ints | None = None,
    background: Observations | None = None,
    progress: Progress = no_progress,
) -> Result:
    """Learn a mixture and apply it. With `sites`, no stretch of long LD dominates the learning."""
    if background is not None and background.z_only != observations.z_only:
        raise InputError(
            "One of the input and the background has z-scores only, so their units differ. "
            "Give both in the same form."
        )
    said = []
    observations = _with_regions(observations, sites, regions)
    if sites is not None:
        crowding = region_weights(sites.chrom, sites.pos, observations.beta, observations.se)
        if crowding is not None:
            said.append(notes.about_crowding(crowding))
            fit_weights = crowding if fit_weights is None else crowding * fit_weights
    if background is not None:
        background = _with_regions(background, None, None)
    sparse = find_sparseness(background or observations)
    if sparse is not None:
        observations = sparse.applied(observations)
        background = background and sparse.applied(background)
    sample, hits = usable_sample(observations, fit_weights), None
    if background is not None:
        sample, hits = usable_sample(background, None), sample
        said.append(f"The noise and the weights come from {len(background):,} background variants.")

    is_selected, cuts = _check_selection(sample, choices)
    if cuts is not None:
        said.append(notes.about_cuts(observations.traits, cuts))
    sample = sample.thin(MAX_TRAINING_VARIANTS)
    if choices.correlation is None and has_few_regions(sample):
        choices = _assuming_no_noise(choices, len(observations.traits))
        said.append(notes.about_few_regions(len(observations.traits)))
    training = train(sample, choices, progress, hits=hits, cuts=cuts)
    model = replace(
        training.model,
        noise=replace(training.model.noise, sparse=sparse),
        hits_only=is_selected and cuts is None,
        settings=choices.record(),
        z_only=observations.z_only,
    )
    result = apply_model(model, observations, variants=variants, progress=progress)
    said = [
        *notes.about_input(observations),
        *said,
        *notes.about_model(model, training.gain_over_null),
    ]
    return replace(result, learning=training.learning, notes=tuple(said))


def _with_regions(data: Observations, sites: Sites | None, regions: Ints | None) -> Observations:
    if sites is not None:
        regions = linked_regions(sites.chrom_by_gene, sites.pos, data.beta, data.se)
        # That test needs more variants than a region or two hold.
        if regions is None and len(data) < _FEW_VARIANTS and regions_from_order(data) is not None:
            regions = sites.chrom_by_gene.astype(np.int64) * 2**16 + sites.pos // 1_000_000
    elif regions is None:
        regions = regions_from_order(data)
    return replace(data, regions=regions)


def _check_selection(sample: Sample, choices: Choices) -> tuple[bool, Floats | None]:
    """Whether the variants were chosen by their results, and the cuts if those describe how."""
    if choices.options.fixed_weights and choices.correlation_origin == "stated":
        return False, None
    data = sample.observations
    hits_only = has_only_hits(data)
    # What was scanned from genotypes here was not filtered.
    selection = (
        None if choices.correlation_origin == "from the phenotypes" else find_selection(sample)
    )
    if not hits_only and selection is None:
        return False, None
    if choices.correlation_origin in FROM_VARIANTS or choices.inflation_origin in FROM_VARIANTS:
        raise _needs_weak_variants(data, None if hits_only else selection)
    if choices.options.fixed_weights:
        return False, None
    return True, None if choices.contrast else cuts_to_model(selection, data)


def _assuming_no_noise(choices: Choices, n_traits: int) -> Choices:
    choices = replace(choices, correlation=np.eye(n_traits), correlation_origin="assumed")
    if choices.inflation is not None:
        return choices
    return replace(choices, inflation=np.ones(n_traits), inflation_origin="assumed")


@serial_blas()
def score_marginal(
    model: Model,
    observations: Observations,
    *,
    variants: Sequence[str] | None = None,
    sites: Sites | None = None,
    progress: Progress = no_progress,
) -> Result:
    """Apply a fitted model to other variants, whose traits are matched to its own by name."""
    if model.method == "per-trait":
        raise InputError(
            "The model was fitted by the per-trait method, whose prior is for standardised "
            "genotypes, so it cannot be applied to effects per allele.",
            Remedy("save a model from the marginal or the joint method", "method"),
        )
    if model.effect_scale == "effect" and observations.z_only != model.z_only:
        raise InputError(
            "The model is on the effect scale, and either it or this input has z-scores only, so "
            "their units differ. Give the kind of input that the model was fitted to."
        )
    observations = _in_model_order(observations, model)
    _check_measures(model, observations)
    if model.noise.sparse is not None:
        observations = model.noise.sparse.applied(observations)
    observations = _with_regions(observations, sites, None)
    result = apply_model(model, observations, variants=variants, progress=progress)
    return replace(result, notes=(*notes.about_input(observations), *notes.about_model(model)))


def _in_model_order(observations: Observations, model: Model) -> Observations:
    if observations.traits == model.traits:
        return observations
    if set(observations.traits) != set(model.traits):
        raise InputError(
            f"The model is for the traits {', '.join(model.traits)}, but the input has "
            f"{', '.join(observations.traits)}. Give the same traits under the same names."
        )
    return observations.select(model.traits)


def _check_measures(model: Model, observations: Observations) -> None:
    for split in model.noise.strata.splits if model.noise.strata else ():
        if split.measure.of(observations.take(slice(1))) is None:
            needs = {"sample size": "sample sizes", "implied sample size": "allele frequencies"}
            raise InputError(
                f"The model's noise varies with each variant's {split.measure.kind}, and this "
                f"input has no {needs.get(split.measure.kind, 'standard errors')}. Give the "
                "kind of input that the model was fitted to."
            )


def _needs_weak_variants(data: Observations, selection: Selection | None) -> HitsOnlyError:
    if selection is None:
        weakest = np.quantile(np.fmax.reduce(np.abs(data.z), axis=1), 0.05)
        finding = (
            f"The input looks like top hits only: 95% of its {len(data):,} variants reach "
            f"|z| = {weakest:.1f} in some trait."
        )
    else:
        trait = int(selection.steps.argmax())
        few = "none" if selection.is_cut[trait] else "too few"
        finding = (
            f"The results for {data.traits[trait]} look selected for significance: {few} are "
            f"weaker than {notes.threshold(selection.steps[trait])}. The complete file is best."
        )
    return HitsOnlyError(
        f"{finding} Without weak variants, neither the null correlation, the inflation nor the "
        "genome's weights can be estimated.",
        Remedy("add a random sample of background variants", "background"),
        Remedy("apply a model saved from the full data", "model"),
        Remedy(
            "state the null correlation, which is none if the studies share no individuals",
            "null_correlation",
            "none",
        ),
    )
