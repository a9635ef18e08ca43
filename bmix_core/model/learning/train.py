"""Learning a model from variants: the noise, the scale, the patterns, then the weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bmix_core.common import Floats, Progress
from bmix_core.model.choices import Choices
from bmix_core.model.data.noise import KnownNoise
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.subsample import Sample
from bmix_core.model.engine.evidence import EffectScale
from bmix_core.model.engine.likelihood import likelihoods
from bmix_core.model.engine.weights import Penalty, Step, favour_null, solve_weights
from bmix_core.model.fitted import Model
from bmix_core.model.learning.absence import with_absence
from bmix_core.model.learning.automatic_prior import automatic_prior
from bmix_core.model.learning.cuts import allow_for_cuts
from bmix_core.model.learning.noise_model import learn_noise
from bmix_core.model.learning.patterns import LEARNED
from bmix_core.model.learning.prior_counts import prior_counts
from bmix_core.model.prior import Prior
from bmix_core.model.result import Learning

# The likelihood table is the largest array of a fit; this bounds it at about 200 MB.
_MAX_LIKELIHOODS = 24_000_000
_MIN_TRAINING_VARIANTS = 25_000
MAX_TRAINING_VARIANTS = 200_000
_SCALE_VARIANTS = 4_000
# The z scale is taken only if it gains more log likelihood than this.
_SCALE_MARGIN = 2.0


@dataclass(frozen=True, eq=False)
class Training:
    model: Model
    learning: Learning | None = None
    gain_over_null: float = np.nan
    """The log likelihood ratio of the fitted mixture against no effects at all."""


def train(
    sample: Sample,
    choices: Choices,
    known: KnownNoise,
    progress: Progress,
    *,
    hits: Sample | None = None,
    cuts: Floats | None = None,
) -> Training:
    """Fit to a `sample` that is unselected but for `cuts`. `hits` help to learn patterns only."""
    sample = sample.thin(MAX_TRAINING_VARIANTS)
    options, contrast, traits = choices.options, choices.contrast, sample.observations.traits

    progress("Estimating the noise", 0.0)
    noise = learn_noise(sample, known)
    progress("Learning the patterns", 0.0)
    with_hits = sample if hits is None else sample.joined(hits.thin(MAX_TRAINING_VARIANTS))

    def model_on(scale: EffectScale) -> Model:
        if choices.prior is not None:
            prior = choices.prior if contrast is None else contrast.constrain_prior(choices.prior)
            return Model(traits, prior, noise, scale, options.reference)
        extra, learn = choices.extra_patterns, options.learn_patterns
        prior, resolution = automatic_prior(
            with_hits, noise, scale, contrast=contrast, extra=extra, learn=learn
        )
        return Model(traits, prior, noise, scale, options.reference, resolution)

    scales = _scales_to_try(choices, sample.observations)
    model = model_on(scales[0])
    if options.fixed_weights:
        return Training(model)
    progress("Learning the weights", 0.0)
    if len(scales) > 1:
        model = _on_likelier_scale(model, lambda: model_on("z"), sample, choices.null_penalty, cuts)
    affordable = _MAX_LIKELIHOODS // model.prior.component_weights.size
    sample = sample.thin(max(affordable, _MIN_TRAINING_VARIANTS))
    # With one's own prior, a stated penalty is the whole of it, as in mashr.
    is_plain = not model.is_automatic and options.null_penalty is not None
    doubts = None if is_plain else prior_counts(model, sample)
    training = learn_weights(model, sample, choices.null_penalty, doubts=doubts, cuts=cuts)
    if not model.is_automatic:
        return training
    return replace(training, model=with_absence(training.model, sample))


def _scales_to_try(choices: Choices, observations: Observations) -> tuple[EffectScale, ...]:
    wanted = choices.options.effect_scale
    # For z-scores the two agree, and only this one carries over to input that has units.
    if wanted == "z" or (observations.z_only and choices.contrast is None):
        return ("z",)
    is_open = wanted == "auto" and choices.prior is None and choices.contrast is None
    return ("effect", "z") if is_open and observations.se_varies else ("effect",)


def _on_likelier_scale(
    model: Model, on_z: Callable[[], Model], sample: Sample, penalty: float, cuts: Floats | None
) -> Model:
    """`model`, which is on the effect scale, unless the z scale fits clearly better."""
    units, prior = sample.observations.median_se, model.prior
    sample = sample.thin(_SCALE_VARIANTS)

    def gain(each: Model) -> float:
        # Every other scale is enough to compare by.
        coarse = replace(each, prior=Prior(each.prior.patterns, each.prior.scales[::-2][::-1]))
        return learn_weights(coarse, sample, penalty, cuts=cuts, tolerance=1.0).gain_over_null

    # Learning patterns is slow, so those at hand are tried first, allowing for their advantage.
    borrowed = prior.with_covariances(prior.covariances / np.outer(units, units))
    advantage = sum(name.startswith(LEARNED) for name in prior.names) * len(units) ** 2
    needed = gain(model) + _SCALE_MARGIN
    if gain(replace(model, prior=borrowed, effect_scale="z")) + advantage < needed:
        return model
    rival = on_z()
    return rival if gain(rival) > needed else model


def learn_weights(
    model: Model,
    sample: Sample,
    null_penalty: float,
    *,
    doubts: Penalty | None = None,
    cuts: Floats | None = None,
    tolerance: float = 1e-5,
) -> Training:
    prior, data = model.prior, sample.observations
    table = likelihoods(model.measure(data), prior)
    seen = 1.0 if cuts is None else allow_for_cuts(table, model, data, cuts)
    penalty = favour_null(len(table.relative), null_penalty)
    if doubts is not None:
        members = np.vstack([penalty.members, doubts.members])
        penalty = Penalty(members, np.append(penalty.counts, doubts.counts))
    # A small prior starts from its own weights, so that its history shows them moving.
    start = prior.component_weights if len(table.relative) <= 32 else None
    solution = solve_weights(
        table.relative, counts=sample.counts, penalty=penalty, start=start, tolerance=tolerance
    )
    offset = float(sample.counts @ table.log_largest)
    history = tuple(Step(step.weights, step.objective + offset) for step in solution.history)
    loglik = history[-1].objective - penalty.value(solution.weights)
    return Training(
        replace(model, prior=prior.with_weights(solution.weights / seen)),
        Learning(history, sample if cuts is None else None, solution.gap),
        loglik - float(sample.counts @ table.null_loglik),
    )
