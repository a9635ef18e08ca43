"""A methods paragraph that describes the analysis that was run, and nothing else."""

import numpy as np

from bmix_core.analysis import wording
from bmix_core.analysis.analysis import Analysis
from bmix_core.common import counted
from bmix_core.model.learning.patterns import LEARNED
from bmix_core.report.references import with_references
from bmix_core.version import __version__


def methods_paragraph(analysis: Analysis) -> str:
    """Each decision of the plan, followed by the numbers that belong to it."""
    decided = wording.sentences(analysis.plan)
    said = [
        *_data(analysis),
        decided["association"],
        *(analysis.association.sentences() if analysis.association else ()),
        decided["linkage"],
        decided["model"],
        *_inference(analysis),
        *_prior(analysis),
        *_weights(analysis),
        decided["correlation"],
        decided["inflation"],
        *_noise(analysis),
        *_calls(analysis),
        decided["ld"],
        decided["regions"],
        decided["signal_prior"],
        *(_signals(analysis) if analysis.fine_mapping else _loci(analysis)),
        decided["heritability"],
        *_further(analysis),
    ]
    return with_references(" ".join(said))


def _data(analysis: Analysis) -> list[str]:
    request, model = analysis.request, analysis.model
    traits = ", ".join(model.traits) if len(model.traits) <= 8 else f"{len(model.traits)} traits"
    kind = "Genotypes and phenotypes" if analysis.association else "Association results"
    said = [
        f"{kind} for {traits} at {len(analysis):,} variants were analysed with bmix "
        f"{__version__}, which follows the mixture model of mash (Urbut et al. 2019)."
    ]
    if request.covar:
        said.append(f"The covariates were those in {request.covar.name}.")
    elif len(analysis.files) > 1 and "effect_allele" in analysis.identity.columns:
        said.append("The files were joined, and effects were aligned to one allele per variant.")
    if (df := analysis.observations.df) is not None:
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
    request, model = analysis.request, analysis.model
    n_patterns, n_scales = len(model.prior.names), model.prior.scales.size
    if request.model is not None:
        origin = f"those of the saved model in {request.name_of('model')}"
    elif not isinstance(request.prior, str):
        origin = f"given in {request.name_of('prior')}"
    elif model.is_automatic:
        n_learned = sum(name.startswith(LEARNED) for name in model.prior.names)
        origin = "standard shapes"
        origin += f", with {n_learned} learned from the strongest signals" * (n_learned > 0)
        if request.patterns is not None:
            origin += f", and those in {request.name_of('patterns')}"
    else:
        origin = "trait-specific or shared, with fixed variances and correlations"
    what = "Effects" if model.effect_scale == "effect" else "Effects over their standard errors"
    return [
        f"{what} were taken to follow a mixture of no effect and zero-mean normal distributions, "
        f"made of {counted(n_patterns, 'covariance pattern')} at {counted(n_scales, 'scale')}. "
        f"The patterns were {origin}."
    ]


def _weights(analysis: Analysis) -> list[str]:
    request = analysis.request
    if request.model is not None:
        return ["Its weights were applied without refitting."]
    if request.fixed_weights:
        return ["The mixture weights were kept as given."]
    how = (
        "together with the effects"
        if analysis.plan.model.value == "mixture"
        else "by penalised maximum likelihood"
    )
    if (penalty := analysis.model.settings.get("null_penalty", 1)) > 1:
        how += f", with a penalty of {penalty:g} in favour of no effect"
    said = [f"The mixture weights were estimated {how}."]
    if analysis.learning and analysis.learning.from_background:
        said.append("Background variants, not the input's, gave the weights.")
    elif analysis.learning and (sample := analysis.learning.sample) and len(sample) < len(analysis):
        said.append(f"A weighted sample of {len(sample):,} variants was used for this.")
    if request.exclude_from_fit:
        said.append(f"Variants in {', '.join(request.exclude_from_fit)} took no part in learning.")
    if analysis.model.hits_only:
        said.append(
            "The input was selected for significance, so the weights describe these variants alone."
        )
    return said


def _noise(analysis: Analysis) -> list[str]:
    said, noise = [], analysis.model.noise
    if noise.strata is not None:
        n_groups = len(noise.strata.covariances)
        said.append(f"The errors were modelled apart in {n_groups} groups of size or precision.")
    if noise.sparse is not None:
        said.append(
            "Statistics with very few expected carriers were set aside, and the errors of other "
            "rare variants widened to agree with a saddlepoint approximation (Dey et al. 2017)."
        )
    low, high = np.min(noise.inflation), np.max(noise.inflation)
    size = f"{low:.2f}" if low == high else f"{low:.2f} to {high:.2f}"
    return said + [f"Error variances were multiplied by {size}."] * (not low == high == 1)


def _inference(analysis: Analysis) -> list[str]:
    if analysis.plan.model.value == "signals":
        return [
            "Posterior means, signs and patterns came from the sampled signals. Bayes factors came "
            "from a mixture that was fitted to one variant at a time, as follows."
        ]
    if analysis.joint:
        return [f"The posterior was found by {analysis.joint.algorithm}."]
    return ["Missing results were integrated out."] * analysis.observations.has_missing


def _calls(analysis: Analysis) -> list[str]:
    request = analysis.request
    error = analysis.call_rule.words
    cited = " (Stephens 2017)" * ("sign rate" in error)
    left_out = [f"Variants in {', '.join(request.exclude)} were then removed."]
    return [
        *left_out * bool(request.exclude),
        f"Variants were called at a false discovery rate of {100 * request.fdr:g}%, taking as a "
        f"variant's error {error}{cited}.",
    ]


def _signals(analysis: Analysis) -> list[str]:
    request, plan, mapping, said = analysis.request, analysis.plan, analysis.fine_mapping, []
    assert mapping is not None
    if plan.ld.value == "none":
        said.append(
            "Each trait was allowed one causal variant in a region (Giambartolomei et al. 2014)."
        )
    elif plan.samples_signals:
        said.append(
            "Any number of causal variants was sampled from the likelihood of the z-scores given "
            "their LD (Zhu and Stephens 2017)."
        )
    if mapping.prior.get("polygenic"):
        said.append("A normal polygenic effect at every variant was integrated out.")
    if mapping.ld_size:
        said.append(
            f"Residuals around the strongest signals gave the LD the precision of "
            f"{mapping.ld_size:,.0f} individuals."
        )
    if n_aside := len(mapping.set_aside):
        said.append(f"{counted(n_aside, 'result')} that contradicted the LD took no part in this.")
    return [
        *said,
        "Each signal has a credible set (Wang et al. 2020), of 95% where linked variants reach "
        "that, and is shared if its own causal "
        "variant affects two or more traits. Signals and loci were called at a false discovery "
        f"rate of {100 * request.fdr:g}% each, from their posterior probabilities.",
    ]


def _further(analysis: Analysis) -> list[str]:
    said = []
    if analysis.molecular_traits:
        said.append(
            "Each molecular trait's Bayes factor was the mean of its variants' (Servin and "
            "Stephens 2007), and the share with a QTL was estimated by maximum likelihood."
        )
    if analysis.answers and analysis.answers.asked:
        asked = "; ".join(str(answer.question) for answer in analysis.answers.asked)
        said.append(
            f"The questions ({asked}) were answered by lower bounds on their posterior "
            "probabilities, counting an effect if it exceeds one typical standard error."
        )
    if analysis.genes is not None:
        said.append(
            f"Loci and signals were named by the protein-coding genes in {analysis.genes.name}."
        )
    return said


def _loci(analysis: Analysis) -> list[str]:
    request = analysis.request
    if analysis.loci is None:
        return []
    if request.ld is None:
        rule = f"within {request.locus_distance / 1000:,g} kb of it"
    else:
        rule = (
            f"within {request.locus_distance / 500:,g} kb whose r² with it in "
            f"{request.name_of('ld')} was at least {request.locus_r2:g}"
        )
    return [f"Loci were formed in order of Bayes factor, from a lead call and the calls {rule}."]
