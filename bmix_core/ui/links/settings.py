"""Every setting that a link carries: its name, default, valid values and help."""

from dataclasses import dataclass
from typing import Any

from bmix_core.model.options import METHODS
from bmix_core.ui.kinds import Choice, Number
from bmix_core.ui.links.codecs import (
    PATTERN_FIELDS,
    Codec,
    Numbers,
    Pattern,
    Patterns,
)

type Values = dict[str, Any]

MAX_TRAITS = 6
METHOD_LABELS: dict[str, str] = {method: method.capitalize() for method in METHODS}
LECTURE_PATTERNS = (
    Pattern(1, "first"),
    Pattern(2, "second"),
    Pattern(3, "all", correlation=1.0),
    Pattern(4, "all", correlation=0.1),
    Pattern(5, "all", correlation=0.5),
    Pattern(6, "all", correlation=0.8),
)


@dataclass(frozen=True)
class Setting:
    label: str
    default: Any
    codec: Codec
    help: str


# Sizes may pass the server's limits here, so that the refusal can name the limit.
_HUGE = 10**9
_VARIANCE = Number(0.01, 100.0, 0.25)
_TRAIT = Number(1, 100, 1)

STUDY = {
    "seed": Setting(
        "Seed", 1, Number(0, 2**32 - 1, 1), "The same seed and settings give the same study."
    ),
    "variants": Setting(
        "Variants", 1000, Number(10, _HUGE, 100), "How many genetic variants are simulated."
    ),
    "individuals": Setting(
        "Individuals",
        10_000,
        Number(50, _HUGE, 1000),
        "The sample size. Four times the people halves every standard error.",
    ),
    "allele-frequency": Setting(
        "Allele frequency",
        0.3,
        Number(0.01, 0.5, 0.01),
        "How common the effect allele is. Rarer alleles give noisier estimates.",
    ),
    "heritability": Setting(
        "Heritability",
        (0.7,),
        Numbers(Number(0.0, 0.99, 0.01), 1, MAX_TRAITS),
        "The share of this trait's variance that all the variants explain together.",
    ),
    "effect-variance": Setting(
        "Effect variance", 2.0, _VARIANCE, "The variance of a true effect that is not zero."
    ),
    "weights": Setting(
        "True weights",
        (0.40, 0.10, 0.10, 0.01, 0.19, 0.15, 0.05),
        Numbers(Number(0.0, 1.0, 0.01), 7, 7),
        "The share of variants that truly follow this pattern. The seven are rescaled to sum to 1.",
    ),
    "noise-correlation": Setting(
        "Noise correlation",
        0.0,
        Number(-0.95, 0.95, 0.05),
        "The correlation between the traits' non-genetic parts, such as a shared diet.",
    ),
    "traits": Setting(
        "Traits",
        2,
        Number(2, MAX_TRAITS, 1),
        "How many traits are measured. The shared patterns affect all of them.",
    ),
    "ld-block-size": Setting(
        "LD block size",
        1,
        Number(1, 100, 1),
        "Variants in a block are inherited together (linkage disequilibrium). 1 means no LD.",
    ),
    "ld-correlation": Setting(
        "LD correlation",
        0.0,
        Number(0.0, 0.99, 0.01),
        "The correlation between neighbouring variants in a block. It needs blocks of 2 or more.",
    ),
    "frequency-spread": Setting(
        "Spread of allele frequencies",
        0.0,
        Number(0.0, 0.5, 0.01),
        "Frequencies are drawn evenly within this distance of the allele frequency.",
    ),
    "sample-overlap": Setting(
        "Sample overlap",
        1.0,
        Number(0.0, 1.0, 0.05),
        "The share of people measured for every trait. The rest are measured for only one.",
    ),
    "tail-df": Setting(
        "Degrees of freedom of the effects",
        None,
        Number(2.5, 100.0, 0.5),
        "Draws effects from a t distribution: the lower, the more outliers. Empty means normal.",
    ),
}

FIELDS = {name: name.replace("-", "_") for name in STUDY} | {
    "variants": "n_variants",
    "individuals": "n_individuals",
    "traits": "n_traits",
}
"""Each study setting's field in `SimulationSettings`. Its own name is also its flag."""

ANALYSIS = {
    "method": Setting(
        "Method",
        "joint",
        Choice(METHOD_LABELS),
        "**Per-trait** multiplies one Bayes factor per trait, as the lecture does. **Marginal** "
        "uses the exact Bayes factor, one variant at a time. **Joint** fits all variants "
        "together, so the others stop acting as noise.",
    ),
    "prior-weights": Setting(
        "Weights",
        "learned",
        Choice({"learned": "Learned", "fixed": "Fixed"}),
        "**Learned** estimates the weights from all the variants. **Fixed** keeps the weights "
        "set on the Prior page.",
    ),
    "prior-variance": Setting(
        "Effect variance in the prior",
        None,
        _VARIANCE,
        "How large the analysis expects effects to be. Empty uses the simulation's true value.",
    ),
    "null-weight": Setting(
        "Weight",
        1.0,
        PATTERN_FIELDS["weight"],
        "Weights are relative: they are rescaled to sum to 1.",
    ),
    "patterns": Setting("Patterns", LECTURE_PATTERNS, Patterns(), "The prior's patterns."),
}

VIEWS = {
    "effects": Setting(
        "Show",
        "true",
        Choice({"true": "True effects", "estimated": "Noisy estimates"}),
        "A real study sees only the noisy estimates.",
    ),
    "x-trait": Setting("Across", 1, _TRAIT, "The trait on the horizontal axis."),
    "y-trait": Setting("Up", 2, _TRAIT, "The trait on the vertical axis."),
    "view": Setting(
        "View",
        "variants",
        Choice(
            {
                "variants": "Variants",
                "accuracy": "Accuracy",
                "weights": "Weights",
                "table": "Table",
                "sets": "Credible sets",
            }
        ),
        "Which part of the results to show.",
    ),
    "colour": Setting(
        "Colour by",
        "pattern",
        Choice({"pattern": "Likeliest pattern", "pleiotropy": "P(pleiotropy)"}),
        "Each variant's most probable pattern, or its chance of affecting two or more traits.",
    ),
    "points": Setting(
        "Position",
        "estimate",
        Choice({"estimate": "Estimate", "posterior": "Posterior mean"}),
        "The noisy estimates, or the same variants after shrinkage.",
    ),
    "variant": Setting(
        "Variant number",
        None,
        Number(1, _HUGE, 1),
        "Click a point, or type a variant's row number. Empty shows a clear pleiotropic example.",
    ),
    "threshold": Setting(
        "Call pleiotropic when P(pleiotropy) is above",
        0.5,
        Number(0.0, 1.0, 0.01),
        "Raise it for fewer false calls and more misses. The lecture uses 0.5.",
    ),
    "iteration": Setting(
        "Iteration",
        0,
        Number(0, _HUGE, 1),
        "0 is where the fit starts; the last holds its weights.",
    ),
    "fdr": Setting(
        "False discovery rate",
        0.05,
        Number(0.001, 0.5, 0.01),
        "The share of the pleiotropy calls that you accept being wrong.",
    ),
}

MIXTURES = {
    "mean-1": Setting("Mean 1", -1.0, Number(-5.0, 5.0, 0.1), "The centre of component 1."),
    "sd-1": Setting("SD 1", 1.2, Number(0.2, 3.0, 0.1), "The width of component 1."),
    "mean-2": Setting("Mean 2", 2.0, Number(-5.0, 5.0, 0.1), "The centre of component 2."),
    "sd-2": Setting("SD 2", 1.5, Number(0.2, 3.0, 0.1), "The width of component 2."),
    "weight-1": Setting(
        "Weight of component 1", 0.4, Number(0.0, 1.0, 0.01), "Component 2 has the rest."
    ),
    "observation": Setting(
        "Observation", 0.5, Number(-8.0, 8.0, 0.1), "One value, drawn from an unknown component."
    ),
    "null-share": Setting(
        "Share with no effect", 0.8, Number(0.0, 1.0, 0.01), "The weight of the null component."
    ),
    "large-share": Setting(
        "Share of the rest that are large",
        0.25,
        Number(0.0, 1.0, 0.01),
        "Among variants with an effect; the others are moderate.",
    ),
    "moderate-sd": Setting(
        "SD of moderate effects", 1.0, Number(0.1, 3.0, 0.1), "The typical moderate effect."
    ),
    "large-sd": Setting(
        "SD of large effects", 4.0, Number(1.0, 8.0, 0.1), "The typical large effect."
    ),
    "standard-error": Setting(
        "Standard error", 1.0, Number(0.1, 3.0, 0.1), "The noise in each estimate."
    ),
    "estimate": Setting(
        "Estimate", 2.5, Number(-8.0, 8.0, 0.1), "One variant's estimated effect, before shrinkage."
    ),
}

_EFFECT = Number(0.0, 15.0, 0.5)
_EFFECT_HELP = "The z-score expected at its causal variant. Genome-wide significance is about 5.5."

PAIR = {
    "causes": Setting(
        "Truth",
        "linked",
        Choice({"linked": "Two linked", "shared": "One shared"}),
        "Each trait has a causal variant of its own, or one variant affects both.",
    ),
    "r2": Setting(
        "LD between the two (r²)",
        0.5,
        Number(0.0, 0.9, 0.1),
        "The second variant is the real neighbour whose r² with the first is closest to this.",
    ),
    "effect-1": Setting("Effect on Height", 9.0, _EFFECT, _EFFECT_HELP),
    "effect-2": Setting("Effect on Weight", 7.0, _EFFECT, _EFFECT_HELP),
}

PLANNING = {
    "vary": Setting(
        "Vary",
        "individuals",
        Choice({"individuals": "Sample size", "heritability": "Heritability"}),
        "The setting to try several values of. The others come from the Simulation page.",
    ),
    "sample-sizes": Setting(
        "Sample sizes",
        (1000, 2500, 5000, 10_000, 20_000),
        Numbers(Number(50, _HUGE, 1000), 2, 12),
        "The numbers of individuals to try. Type to add your own.",
    ),
    "heritabilities": Setting(
        "Heritabilities",
        (0.1, 0.3, 0.5, 0.7, 0.9),
        Numbers(Number(0.01, 0.99, 0.01), 2, 12),
        "The heritabilities to try. Type to add your own.",
    ),
    "replicates": Setting(
        "Replicates",
        3,
        Number(2, _HUGE, 1),
        "Independent studies simulated at each value. More give narrower error bars.",
    ),
    "target-power": Setting(
        "Target power",
        0.5,
        Number(0.05, 0.95, 0.05),
        "The share of truly pleiotropic variants that you want to find.",
    ),
}

SETTINGS = STUDY | ANALYSIS | VIEWS | MIXTURES | PAIR | PLANNING
DEFAULTS: Values = {name: setting.default for name, setting in SETTINGS.items()}
AS_IN_THE_LECTURE: Values = {name: DEFAULTS[name] for name in ANALYSIS} | {
    "method": "per-trait",
    "prior-weights": "fixed",
}
