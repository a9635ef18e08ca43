"""Simulate a study with a known truth, and fit it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bmix_core.analysis.analysis import Analysis
from bmix_core.analysis.api import fit, fit_genotypes
from bmix_core.common import Bools, Floats, Ints, Progress, no_progress
from bmix_core.errors import InputError, Remedy, TooLargeError
from bmix_core.model.association.linear import Scan, scan
from bmix_core.model.data.genotypes import GenotypeArray, GenotypeData, Genotypes
from bmix_core.model.data.noise import to_correlation
from bmix_core.model.options import check_joint_size
from bmix_core.model.prior import Prior, lecture_prior
from bmix_core.parallel import parallel_map
from bmix_core.simulation import traits
from bmix_core.simulation.genotypes import SimulatedGenotypes
from bmix_core.simulation.settings import SimulationSettings

# Up to this many genotypes are kept between the two passes; more are drawn a second time.
_KEPT_GENOTYPES = 50_000_000


@dataclass(frozen=True, eq=False)
class Study:
    """A simulated study. It holds a recipe for its genotypes, not the genotypes themselves.

    `effects` is (variants, traits); `pattern` is each variant's true pattern, 0 to 6 for M0 to
    M6; `noise` is the non-genetic part of the phenotypes, drawn with `noise_covariance`.
    """

    settings: SimulationSettings
    data: GenotypeData
    scan: Scan
    effects: Floats
    pattern: Ints
    noise: Floats
    noise_covariance: Floats

    @property
    def traits(self) -> tuple[str, ...]:
        return self.data.traits

    @property
    def variants(self) -> tuple[str, ...]:
        return tuple(self.data.variant_names)

    @property
    def phenotypes(self) -> Floats:
        """(individuals, traits), with NaN where a trait is not measured."""
        return self.data.phenotypes

    @property
    def beta(self) -> Floats:
        """One-variant-at-a-time estimates, (variants, traits); NaN if a variant does not vary."""
        return self.scan.beta

    @property
    def se(self) -> Floats:
        return self.scan.se

    @property
    def null_correlation(self) -> Floats:
        return self.scan.null_correlation

    @property
    def is_pleiotropic(self) -> Bools:
        return np.count_nonzero(self.effects, axis=1) >= 2

    @property
    def true_weights(self) -> Floats:
        """The probabilities of M0 to M6 that `pattern` follows."""
        patterns = traits.effective_patterns(self.settings)
        return self.settings.true_weights @ np.eye(len(patterns))[patterns]


def simulate(
    settings: SimulationSettings | None = None,
    *,
    genotypes: Genotypes | None = None,
    progress: Progress = no_progress,
    **overrides: Any,
) -> Study:
    """Draw genotypes, effects and phenotypes, and test each variant.

    Any field of `SimulationSettings` may be given by name. With `genotypes`, such as
    `read_plink(prefix)`, only effects and phenotypes are drawn, and the settings that describe
    genotypes are not used.
    """
    if genotypes is not None:
        overrides |= {"n_variants": genotypes.n_variants, "n_individuals": genotypes.n_individuals}
    settings = replace(settings or SimulationSettings(), **overrides)
    pattern, effects = traits.draw_effects(settings)
    return study_from_effects(settings, pattern, effects, genotypes=genotypes, progress=progress)


def study_from_effects(
    settings: SimulationSettings,
    pattern: Ints,
    effects: Floats,
    *,
    genotypes: Genotypes | None = None,
    progress: Progress = no_progress,
) -> Study:
    """The study in which the variants have the given patterns and effects."""
    progress("Drawing genotypes and phenotypes", 0.0)
    source = genotypes or SimulatedGenotypes(settings)
    kept = _in_memory_if_small(source)
    genetic = traits.genetic_values(kept, effects)
    covariance = traits.noise_covariance(settings, genetic)
    noise = traits.draw_noise(settings, covariance)
    data = GenotypeData(
        source,
        genetic + noise,
        traits.trait_names(settings.n_traits),
        source.variants if hasattr(source, "variants") else _numbered(settings.n_variants),
        unlinked=genotypes is None and not settings.has_ld,
    )
    estimates = scan(replace(data, genotypes=kept), progress=progress)
    return Study(settings, data, estimates, effects, pattern, noise, covariance)


def fit_study(
    study: Study,
    *,
    method: str = "joint",
    prior: Prior | str | None = None,
    fixed_weights: bool = False,
    progress: Progress = no_progress,
) -> Analysis:
    """Fit by "joint", "marginal" or "per-trait". The default prior is the lecture's."""
    if prior is None:
        prior = lecture_prior(study.settings.effect_variance, n_traits=study.settings.n_traits)
    return fit_genotypes(
        study.data,
        method=method,
        estimates=study.scan,
        prior=prior,
        fixed_weights=fixed_weights,
        progress=progress,
    )


def check_fit(settings: SimulationSettings, method: str) -> None:
    """Refuse, before any simulating, a study that is too large for `method`."""
    if method != "joint":
        return
    try:
        check_joint_size(settings.n_traits)
    except InputError as error:
        raise TooLargeError(error.cause, Remedy("simulate a smaller study")) from None


def ceiling(study: Study) -> Analysis:
    """The best any method could do: the true prior and noise, and all other effects known."""
    from_noise = scan(replace(study.data, phenotypes=study.noise))
    measured = (~np.isnan(study.noise)).astype(float)
    se = np.sqrt(study.noise_covariance.diagonal() / from_noise.genotype_squares)
    result = fit(
        study.effects + from_noise.beta,
        se,
        traits=study.traits,
        variants=study.variants,
        prior=_true_prior(study),
        fixed_weights=True,
        null_correlation=to_correlation(study.noise_covariance * (measured.T @ measured)),
    )
    return replace(result, method="ceiling", remarks=())


def _true_prior(study: Study) -> Prior:
    settings = study.settings
    lecture = lecture_prior(settings.effect_variance, n_traits=settings.n_traits)
    patterns = {
        name: true if true.any() else nominal
        for (name, nominal), true in zip(
            lecture.patterns.items(), traits.pattern_covariances(settings)[1:], strict=True
        )
    }
    scales, shares = traits.tail_scales(settings)
    weights = study.true_weights
    return Prior(patterns, scales).with_weights(
        np.append(weights[0], np.outer(weights[1:], shares))
    )


def _in_memory_if_small(genotypes: Genotypes) -> Genotypes:
    if genotypes.n_variants * genotypes.n_individuals > _KEPT_GENOTYPES:
        return genotypes
    counts = np.empty((genotypes.n_variants, genotypes.n_individuals), dtype=np.int8)
    parallel_map(lambda block: np.copyto(counts[block], genotypes.read(block)), genotypes.blocks)
    return GenotypeArray(counts)


def _numbered(n_variants: int) -> tuple[str, ...]:
    digits = max(4, len(str(n_variants)))
    return tuple(f"v{number:0{digits}}" for number in range(1, n_variants + 1))
