"""The marginal method: the exact posterior of one variant at a time, from its estimates."""

from dataclasses import dataclass, replace

import numpy as np

from bmix_core.common import Floats, Progress, no_progress
from bmix_core.errors import InputError, Remedy
from bmix_core.model import notes
from bmix_core.model.choices import Choices
from bmix_core.model.data.hits import Selection, find_selection, has_only_hits
from bmix_core.model.data.noise import KnownNoise
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.redundancy import redundancy
from bmix_core.model.data.sites import Sites
from bmix_core.model.data.sparse import Sparseness
from bmix_core.model.data.subsample import Sample, usable_sample
from bmix_core.model.fitted import Model
from bmix_core.model.ld.clumping import region_weights
from bmix_core.model.learning.cuts import cuts_to_model
from bmix_core.model.learning.noise_model import count_regions
from bmix_core.model.learning.sparse import find_sparseness
from bmix_core.model.learning.train import MAX_TRAINING_VARIANTS, train
from bmix_core.model.mixture.scoring import apply_model
from bmix_core.model.result import Result
from bmix_core.parallel import serial_blas


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The variants to score, and the `sample` that the model is learned from."""

    observations: Observations
    sample: Sample
    hits: Sample | None
    """The input, if the sample is of background variants."""
    sparse: Sparseness | None
    has_only_hits: bool
    selection: Selection | None
    may_be_cut: bool
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        observations: Observations,
        sites: Sites | None = None,
        weights: Floats | None = None,
        background: Observations | None = None,
        *,
        may_be_cut: bool = True,
    ) -> TrainingSet:
        """With `sites`, no stretch of long LD dominates. A scan of genotypes was never cut."""
        if background is not None and background.z_only != observations.z_only:
            raise InputError(
                "One of the input and the background has z-scores only, so their units differ. "
                "Give both in the same form."
            )
        said = []
        if sites is not None:
            crowding = region_weights(sites.chrom, sites.pos, observations.beta, observations.se)
            if crowding is not None:
                said.append(notes.about_crowding(crowding))
                weights = crowding if weights is None else crowding * weights
        if (sparse := find_sparseness(background or observations)) is not None:
            observations = sparse.applied(observations)
            background = background and sparse.applied(background)
        sample, hits = usable_sample(observations, weights), None
        if background is not None:
            sample, hits = usable_sample(background, None), sample
            n_others = len(background)
            said.append(f"The noise and the weights come from {n_others:,} background variants.")
        checks = has_only_hits(sample.observations), find_selection(sample) if may_be_cut else None
        sample = sample.thin(MAX_TRAINING_VARIANTS)
        return cls(observations, sample, hits, sparse, *checks, may_be_cut, tuple(said))

    @property
    def n_regions(self) -> float:
        return count_regions(self.sample)

    @property
    def n_independent(self) -> float:
        is_linked = self.sample.observations.regions is not None
        return len(self.sample) / redundancy(self.sample) if is_linked else np.inf

    @property
    def selection_finding(self) -> str | None:
        data, selection = self.sample.observations, self.selection
        if self.has_only_hits:
            weakest = np.quantile(np.fmax.reduce(np.abs(data.z), axis=1), 0.05)
            return (
                f"The input looks like top hits only: 95% of its {self.sample.counts.sum():,.0f} "
                f"variants reach |z| = {weakest:.1f} in some trait."
            )
        if selection is None:
            return None
        trait = int(selection.steps.argmax())
        few = "none" if selection.is_cut[trait] else "too few"
        return (
            f"The results for {data.traits[trait]} look selected for significance: {few} are "
            f"weaker than {notes.threshold(selection.steps[trait])}. The complete file is best."
        )


@serial_blas()
def fit_marginal(
    given: TrainingSet, choices: Choices, known: KnownNoise, progress: Progress = no_progress
) -> Result:
    """Learn a mixture, with whatever of the noise is not `known`, and apply it."""
    observations, cuts = given.observations, None
    is_selected = given.may_be_cut and bool(given.has_only_hits or given.selection)
    is_selected &= not choices.options.fixed_weights
    if is_selected and choices.contrast is None:
        cuts = cuts_to_model(given.selection, given.sample.observations)
    training = train(given.sample, choices, known, progress, hits=given.hits, cuts=cuts)
    model = replace(
        training.model,
        noise=replace(training.model.noise, sparse=given.sparse),
        hits_only=is_selected and cuts is None,
        settings=choices.record(),
        z_only=observations.z_only,
    )
    said = (
        *notes.about_input(observations),
        *given.notes,
        *([] if cuts is None else [notes.about_cuts(observations.traits, cuts)]),
        *notes.about_model(model, training.gain_over_null),
    )
    result = apply_model(model, observations, progress)
    learning = training.learning and replace(training.learning, from_background=bool(given.hits))
    return replace(result, learning=learning, remarks=said)


@serial_blas()
def score_marginal(
    model: Model, observations: Observations, progress: Progress = no_progress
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
    said = (*notes.about_input(observations), *notes.about_model(model))
    return replace(apply_model(model, observations, progress), remarks=said)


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
