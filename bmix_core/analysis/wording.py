"""A plan in words, for the notes, the pages and the methods paragraph alike."""

from bmix_core.analysis.plan import Plan

TITLES = {
    "linkage": "Linkage",
    "association": "Association test",
    "model": "Model",
    "correlation": "Null correlation",
    "inflation": "Inflation",
    "ld": "LD",
    "regions": "Fine-mapping",
    "signal_prior": "Prior on signals",
    "heritability": "Heritability",
}
_CORRELATION = "The correlation between the traits' errors was"
_SENTENCES = {
    "linkage": {
        "linked": "Neighbouring variants were treated as linked",
        "unlinked": "The variants were treated as unlinked",
        "unknown": "The variants were treated as possibly linked",
    },
    "association": {
        "given": "Effects and standard errors were taken as given",
        "least squares": "Each trait was regressed on each variant by least squares",
        "logistic regression": "Individuals were taken as unrelated",
        "mixed model": "Each variant was tested in a multivariate linear mixed model "
        "(Zhou and Stephens 2014)",
    },
    "model": {
        "marginal": "Each variant's posterior was computed exactly and on its own",
        "per-trait": "Each variant was judged alone, by the product of one Bayes factor per trait",
        "mixture": "All variants were fitted together, each with the mixture as its prior",
        "signals": "All variants were fitted together, as a few signals in each region",
    },
    "correlation": {
        "loaded": f"{_CORRELATION} not estimated again",
        "stated": f"{_CORRELATION} fixed at a given value",
        "not needed": "No correlation between errors was modelled",
        "from the residuals": f"{_CORRELATION} estimated with the effects, from the residuals",
        "from the phenotypes": f"{_CORRELATION} taken from the phenotypes",
        "from LD-score regression": f"{_CORRELATION} estimated by LD-score regression "
        "(Bulik-Sullivan et al. 2015)",
        "from the LD panel": f"{_CORRELATION} estimated from z-scores freed of the panel's LD",
        "estimated": f"{_CORRELATION} estimated by maximising the mixture's likelihood",
        "assumed": f"{_CORRELATION} taken to be zero",
    },
    "inflation": {
        "loaded": "Inflation was not estimated again",
        "stated": "Inflation was fixed at a given value",
        "from LD-score regression": "Inflation was estimated by LD-score regression",
        "estimated": "Inflation was estimated by maximising the mixture's likelihood",
        "assumed": "The statistics were taken not to be inflated",
    },
    "ld": {
        "panel": "LD was taken from a reference panel",
        "matrix": "LD was taken from a matrix",
        "genotypes": "LD was taken from the genotypes",
        "none": "No LD was used",
    },
    "regions": {
        "around associations": "All traits were fine-mapped together in the regions around "
        "suggestive associations",
        "one region": "All traits were fine-mapped together, with all variants as one region",
        "linked runs": "Each run of linked variants was taken as a locus",
        "skipped": "Nothing was fine-mapped",
    },
    "signal_prior": {
        "learned": "Each group of regions was fine-mapped with a prior learned from the others",
        "default": "Signals had the default prior",
        "mixture": "Signals had the mixture as their prior",
        "none": "No prior on signals was used",
    },
    "heritability": {
        "LD-score regression": "Heritability and genetic correlation were estimated by LD-score "
        "regression (Bulik-Sullivan et al. 2015)",
        "mixed model": "Heritability and genetic correlation were estimated in the mixed model",
        "skipped": "Heritability was not estimated",
        "none": "Heritability was not estimated",
    },
}

# The decisions that change how the results read, and what follows from each.
_CONSEQUENCES = {
    ("model", "mixture"): "",
    ("model", "signals"): "Effects under three standard errors count as none. The Bayes factors "
    "and the saved model, with its groups of patterns, are those of the marginal fit.",
    ("correlation", "assumed"): "If the studies share individuals, state the null correlation or "
    "give an LD panel.",
    ("regions", "skipped"): "",
    ("signal_prior", "default"): "",
    ("heritability", "skipped"): "",
}
_WITHOUT_LD = (
    "So each trait is assumed to have at most one signal at a locus. "
    "A matching panel would find further signals, and more of the shared ones."
)


def sentences(plan: Plan) -> dict[str, str]:
    """Each decision with its reason."""
    return {
        name: f"{_SENTENCES[name][decision.value]}, because {decision.reason}."
        for name, decision in plan.items()
    }


def notes(plan: Plan) -> list[str]:
    said = sentences(plan)
    without_ld = [f"{said['ld']} {_WITHOUT_LD}"] * (
        plan.samples_signals and plan.ld.value == "none"
    )
    return [
        f"{said[name]} {_CONSEQUENCES[name, decision.value]}".strip()
        for name, decision in plan.items()
        if (name, decision.value) in _CONSEQUENCES
    ] + without_ld
