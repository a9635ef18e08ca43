"""A methods paragraph that describes the analysis that was run, and nothing else."""

from pathlib import Path

import numpy as np

from bmix_core.analysis.findings import Analysis
from bmix_core.common import counted
from bmix_core.io.sources import Source
from bmix_core.model.learning.patterns import LEARNED
from bmix_core.report.references import with_references
from bmix_core.version import __version__

_SIGNAL_PRIOR = (
    "The prior on signals started from a default and was updated, for each region, by others."
)
_CORRELATION_ORIGINS = {
    "estimated": "estimated by maximising the mixture's likelihood",
    "stated": "given",
    "from the phenotypes": "taken from the phenotypes",
    "from LD-score regression": "estimated by LD-score regression (Bulik-Sullivan et al. 2015)",
    "from the LD panel": "estimated from the z-scores, with their LD and signals taken out",
    "assumed": "taken to be zero",
}


def methods_paragraph(analysis: Analysis) -> str:
    parts = (_data, _prior, _weights, _noise, _inference, _calls, _signals, _loci, _further)
    return with_references(" ".join(sentence for part in parts for sentence in part(analysis)))


def _data(analysis: Analysis) -> list[str]:
    request, model = analysis.request, analysis.result.model
    traits = ", ".join(model.traits) if len(model.traits) <= 8 else f"{len(model.traits)} traits"
    kind = "Association results" if request.bfile is None else "Genotypes and phenotypes"
    said = [
        f"{kind} for {traits} at {len(analysis.result):,} variants were analysed with bmix "
        f"{__version__}, which follows the mixture model of mash (Urbut et al. 2019)."
    ]
    if association := analysis.result.association:
        said += association.sentences()
        said += [f"The covariates were those in {request.covar.name}."] if request.covar else []
    elif len(analysis.files) > 1 and "effect_allele" in analysis.variants.columns:
        said.append("The files were joined, and effects were aligned to one allele per variant.")
    if (df := analysis.result.observations.df) is not None:
        values = ", ".join(f"{value:g}" for value in np.ravel(df) if np.isfinite(value))
        said.append(
            f"Standard errors were widened to allow for t statistics with {values} degrees of "
            f"freedom{', inferred from P' * (request.df is None)}."
        )
    if model.contrast is not None:
        baseline = "their mean" if model.contrast.against_mean else model.reference
        said.append(f"The traits' effects were modelled as differences from {baseline}.")
    return said


def _prior(analysis: Analysis) -> list[str]:
    request, model = analysis.request, analysis.result.model
    n_patterns, n_scales = len(model.prior.names), model.prior.scales.size
    if request.model is not None:
        origin = f"those of the saved model {request.model.name}"
    elif isinstance(request.prior, Source):
        origin = f"given in {request.prior.name}"
    elif model.is_automatic:
        n_learned = sum(name.startswith(LEARNED) for name in model.prior.names)
        origin = "standard shapes"
        origin += f", with {n_learned} learned from the strongest signals" * (n_learned > 0)
        if request.patterns is not None:
            origin += f", and those in {request.patterns.name}"
    else:
        origin = "trait-specific or shared, with fixed variances and correlations"
    what = "Effects" if model.effect_scale == "effect" else "Effects over their standard errors"
    return [
        f"{what} were taken to follow a mixture of no effect and zero-mean normal distributions, "
        f"made of {counted(n_patterns, 'covariance pattern')} at {counted(n_scales, 'scale')}. "
        f"The patterns were {origin}."
    ]


def _weights(analysis: Analysis) -> list[str]:
    request, result = analysis.request, analysis.result
    if request.model is not None:
        return ["Its weights, null correlation and inflation were applied without refitting."]
    if request.fixed_weights:
        return ["The mixture weights were kept as given."]
    how = "together with the effects" if result.joint else "by penalised maximum likelihood"
    if (penalty := result.model.settings.get("null_penalty", 1)) > 1:
        how += f", with a penalty of {penalty:g} in favour of no effect"
    said = [f"The mixture weights were estimated {how}."]
    if request.background:
        said.append("Background variants, not the input's, gave the weights.")
    elif result.learning and (sample := result.learning.sample) and len(sample) < len(result):
        said.append(f"A weighted sample of {len(sample):,} variants was used for this.")
    if request.exclude_from_fit:
        said.append(f"Variants in {', '.join(request.exclude_from_fit)} took no part in learning.")
    if result.model.hits_only:
        said.append(
            "The input was selected for significance, so the weights describe these variants alone."
        )
    return said


def _noise(analysis: Analysis) -> list[str]:
    request, result = analysis.request, analysis.result
    if request.model is not None or result.method != "marginal":
        return []
    said, noise = [], result.model.noise
    if len(result.model.traits) > 1:
        how = _CORRELATION_ORIGINS[noise.correlation_origin]
        if not np.triu(noise.correlation, 1).any():
            how = "taken to be zero"
        said.append(f"The correlation between the traits' errors was {how}.")
    if noise.strata is not None:
        n_groups = len(noise.strata.covariances)
        said.append(f"The errors were modelled apart in {n_groups} groups of size or precision.")
    if noise.sparse is not None:
        said.append(
            "Statistics with very few expected carriers were set aside, and the errors of other "
            "rare variants widened to agree with a saddlepoint approximation (Dey et al. 2017)."
        )
    low, high = np.min(result.inflation), np.max(result.inflation)
    if low == high == 1:
        return [*said, "No inflation of the statistics was applied."]
    size = f"{low:.2f}" if low == high else f"{low:.2f} to {high:.2f}"
    source = "a given" if noise.inflation_origin == "stated" else "an estimated"
    return [*said, f"Error variances were multiplied by {source} inflation of {size}."]


def _inference(analysis: Analysis) -> list[str]:
    result = analysis.result
    if result.joint:
        return [
            "All variants were fitted in one multivariate regression with an estimated residual "
            f"covariance, by {result.joint.algorithm}.",
        ]
    if result.method == "per-trait":
        return [
            "Each variant was assessed alone, by the product of one Bayes factor per trait, "
            "which ignores correlation between effects and between errors."
        ]
    missing = ", with missing results integrated out" * result.observations.has_missing
    return [f"Each variant's posterior was computed exactly and on its own{missing}."]


def _calls(analysis: Analysis) -> list[str]:
    request, result = analysis.request, analysis.result
    error = result.call_rule.words
    cited = " (Stephens 2017)" * ("sign rate" in error)
    left_out = [f"Variants in {', '.join(request.exclude)} were then removed."]
    return [
        *left_out * bool(request.exclude),
        f"Variants were called at a false discovery rate of {100 * request.fdr:g}%, taking as a "
        f"variant's error {error}{cited}.",
    ]


def _signals(analysis: Analysis) -> list[str]:
    request, result = analysis.request, analysis.result
    if (mapping := result.fine_mapping) is None:
        return []
    if result.joint:
        said = []
    elif request.bfile or analysis.reference:
        source = request.bfile or request.ld or request.ld_matrix
        said = [
            "All traits were then fine-mapped together, region by region, by sampling from the "
            f"likelihood of their z-scores given the LD in {Path(str(source)).name} "
            "(Zhu and Stephens 2017), with any number of causal variants."
        ]
    else:
        said = [
            "Without LD, all traits were then fine-mapped together assuming at most one causal "
            "variant per trait in each region (Giambartolomei et al. 2014)."
        ]
    if mapping.prior.get("polygenic"):
        said.append("A normal polygenic effect at every variant was integrated out.")
    if mapping.ld_worth:
        said.append(
            f"Residuals around the strongest signals gave the LD the precision of "
            f"{mapping.ld_worth:,.0f} individuals."
        )
    if n_aside := len(mapping.set_aside):
        said.append(f"{counted(n_aside, 'result')} that contradicted the LD took no part in this.")
    return [
        *said,
        *[_SIGNAL_PRIOR] * (result.joint is None),
        "Each signal has a 95% credible set (Wang et al. 2020), and is shared if its own causal "
        "variant affects two or more traits. Signals and loci were called at a false discovery "
        f"rate of {100 * request.fdr:g}% each, from their posterior probabilities.",
    ]


def _further(analysis: Analysis) -> list[str]:
    request, result, said = analysis.request, analysis.result, []
    if found := result.heritability:
        cited = " (Bulik-Sullivan et al. 2015)" * (request.bfile is None)
        said.append(
            f"Heritability and genetic correlation were estimated by {found.method}{cited}."
        )
    if result.molecular_traits:
        said.append(
            "Each molecular trait's Bayes factor was the mean of its variants' (Servin and "
            "Stephens 2007), and the share with a QTL was estimated by maximum likelihood."
        )
    if result.answers and result.answers.asked:
        asked = "; ".join(str(answer.question) for answer in result.answers.asked)
        said.append(
            f"The questions ({asked}) were answered by lower bounds on their posterior "
            "probabilities, counting an effect if it exceeds one typical standard error."
        )
    if result.genes is not None:
        said.append(
            f"Loci and signals were named by the protein-coding genes in {result.genes.name}."
        )
    return said


def _loci(analysis: Analysis) -> list[str]:
    request = analysis.request
    if analysis.loci is None or analysis.result.fine_mapping:
        return []
    if request.ld is None:
        rule = f"within {request.locus_distance / 1000:,g} kb of it"
    else:
        rule = (
            f"within {request.locus_distance / 500:,g} kb whose r² with it in "
            f"{Path(str(request.ld)).name} was at least {request.locus_r2:g}"
        )
    return [f"Loci were formed in order of Bayes factor, from a lead call and the calls {rule}."]
