"""Learning a model from variants: the noise, the scale, the patterns, then the weights."""

from dataclasses import dataclass, replace

import numpy as np

from bmix_core.common import Floats, Progress
from bmix_core.model.automatic import automatic_prior
from bmix_core.model.contrasts import Contrast
from bmix_core.model.evidence import EffectScale
from bmix_core.model.fitted import Model
from bmix_core.model.likelihood import likelihoods
from bmix_core.model.noise import NULL_PENALTY, Noise, estimate_noise, rough_noise
from bmix_core.model.options import Options
from bmix_core.model.prior import Prior
from bmix_core.model.sampling import Sample
from bmix_core.model.weights import Solution, Step, favour_null, solve_weights

# The likelihood table is the largest array of a fit; this bounds it at about 200 MB.
_MAX_LIKELIHOODS = 24_000_000
_MIN_TRAINING_VARIANTS = 25_000
_MAX_TRAINING_VARIANTS = 200_000
_NOISE_VARIANTS = 25_000
_SCALE_VARIANTS = 4_000
# The z scale is taken only if it gains more log likelihood than this.
_SCALE_MARGIN = 2.0


@dataclass(frozen=True, eq=False)
class Training:
    model: Model
    sample: Sample | None = None
    solution: Solution | None = None
    gain_over_null: float = np.nan
    """The log likelihood ratio of the fitted mixture against no effects at all."""


def train(
    sample: Sample, options: Options, progress: Progress, *, hits: Sample | None = None
) -> Training:
    """Fit to an unselected `sample`. Selected `hits` help to learn the patterns only."""
    sample = sample.thin(_MAX_TRAINING_VARIANTS)
    traits = sample.observations.traits
    contrast = None if options.reference is None else Contrast(traits, options.reference)
    n_modelled = len(traits if contrast is None else contrast.names)
    given, extra = options.explicit_prior(n_modelled), options.extra_patterns(n_modelled)
    scales = options.scales_to_try(se_varies=sample.observations.se_varies)
    penalty = options.penalty()

    progress("Estimating the noise", 0.0)
    noise = _noise(sample.thin(_NOISE_VARIANTS), options)
    progress("Learning the patterns", 0.0)

    def automatic(source: Sample, scale: EffectScale, *, learn: bool) -> Model:
        prior, resolution = automatic_prior(
            source, noise, scale, contrast=contrast, extra=extra, learn=learn
        )
        return model_with(prior, scale, resolution)

    def model_with(prior: Prior, scale: EffectScale, resolution: Floats | None = None) -> Model:
        return Model(
            traits, prior, noise.correlation, noise.inflation, scale, options.reference, resolution
        )

    if given is not None:
        model = model_with(
            given if contrast is None else contrast.constrain_prior(given), scales[0]
        )
    else:
        scale = scales[0]
        if len(scales) > 1:
            small = sample.thin(_SCALE_VARIANTS)
            scale = _likelier([automatic(small, each, learn=False) for each in scales], small)
        source = sample if hits is None else sample.joined(hits.thin(_MAX_TRAINING_VARIANTS))
        model = automatic(source, scale, learn=options.learn_patterns)
    if options.fixed_weights:
        return Training(model)
    progress("Learning the weights", 0.0)
    affordable = _MAX_LIKELIHOODS // model.prior.component_weights.size
    return learn_weights(model, sample.thin(max(affordable, _MIN_TRAINING_VARIANTS)), penalty)


def _noise(sample: Sample, options: Options) -> Noise:
    n_traits = len(sample.observations.traits)
    correlation, inflation = options.given_correlation(n_traits), options.given_inflation(n_traits)
    if correlation is not None and inflation is not None:
        return Noise(correlation, inflation)
    rough = rough_noise(sample)
    start = Noise(
        rough.correlation if correlation is None else correlation,
        rough.inflation if inflation is None else inflation,
    )
    working, _ = automatic_prior(sample, start, "z", coarse=True)
    return estimate_noise(
        sample,
        working,
        start,
        free_correlation=correlation is None,
        free_inflation=inflation is None,
    )


def _likelier(models: list[Model], sample: Sample) -> EffectScale:
    """The scale of the first model, unless the second fits clearly better."""
    first, second = (learn_weights(model, sample, NULL_PENALTY, tolerance=1.0) for model in models)
    return models[int(second.gain_over_null > first.gain_over_null + _SCALE_MARGIN)].effect_scale


def learn_weights(
    model: Model, sample: Sample, null_penalty: float, *, tolerance: float = 1e-5
) -> Training:
    prior = model.prior
    table = likelihoods(model.measure(sample.observations), prior)
    # A small prior starts from its own weights, so that its history shows them moving.
    start = prior.component_weights if len(table.relative) <= 32 else None
    solution = solve_weights(
        table.relative,
        counts=sample.counts,
        penalty=favour_null(len(table.relative), null_penalty),
        start=start,
        tolerance=tolerance,
    )
    offset = float(sample.counts @ table.log_largest)
    history = tuple(Step(step.weights, step.objective + offset) for step in solution.history)
    bonus = (null_penalty - 1) * np.log(solution.weights[0]) if null_penalty > 1 else 0
    return Training(
        replace(model, prior=prior.with_weights(solution.weights)),
        sample,
        replace(solution, objective=history[-1].objective, history=history),
        history[-1].objective - bonus - float(sample.counts @ table.null_loglik),
    )
