"""Every figure of a fit, as a function of its `Result` or `Analysis`. docs/figures.md lists them.

The report and the Your data page draw these. Without `fdr`, calls are at an analysis's own rate.
"""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import Literal

import numpy as np
import plotly.graph_objects as go

from bmix_core.analysis.findings import Analysis
from bmix_core.analysis.genes import genes_within
from bmix_core.common import Ints
from bmix_core.errors import InputError, Remedy
from bmix_core.figures import diagnostics, evidence, genome, heritability, thinning
from bmix_core.figures import locus as locus_figures
from bmix_core.figures import traits as trait_figures
from bmix_core.figures.genes import add_gene_track, with_gene_track
from bmix_core.figures.patterns import model_styles
from bmix_core.figures.scatter import posterior_scatter
from bmix_core.figures.theme import Sketch
from bmix_core.figures.variant import shrinkage
from bmix_core.figures.weights import weight_bars
from bmix_core.io.ld_panel import LdPanel
from bmix_core.io.variants.regions import has_positions
from bmix_core.model.heritability import Heritability
from bmix_core.model.ld.correlations import Ld
from bmix_core.model.options import DEFAULT_FDR
from bmix_core.model.result import Result
from bmix_core.model.summaries.fit_check import fit_check
from bmix_core.model.summaries.groups import group_weights
from bmix_core.model.summaries.labels import pattern_shape
from bmix_core.model.summaries.remembered import once
from bmix_core.model.summaries.sharing import sharing_of

type Found = Result | Analysis
type Panel = Ld | PathLike[str] | str | None


quantiles_of = once(diagnostics.quantiles)
_fit_check = once(fit_check)


@once
def genome_of(result: Result) -> genome.GenomeAxis:
    _require(is_placed(result), "the variants' positions")
    return genome.GenomeAxis.of(result.identity)


def is_placed(result: Result) -> bool:
    return result.identity is not None and has_positions(result.identity)


def plot_manhattan(
    found: Found, *, question: str | None = None, trait: str | None = None, fdr: float | None = None
) -> go.Figure:
    """The evidence for what was asked, or for a `question` by name, or a `trait`'s P values."""
    result, fdr = _result(found), _rate(found, fdr)
    if trait is not None:
        shown = evidence.for_trait(result, _places(result, [trait])[0], fdr)
    elif question is not None:
        shown = evidence.for_question(result, question, fdr)
    else:
        shown = evidence.for_what_was_asked(result, fdr)
    return genome.manhattan(result, genome_of(result), shown)


def plot_locus(
    found: Found, locus: int, *, ld: Panel = None, traits: Sequence[str] = ()
) -> go.Figure:
    """A fine-mapped locus by its number: regional plots coloured by LD, its sets and its genes."""
    result = _with_locus(found, locus)
    return go.Figure(sketch_locus(result, locus, _ld(found, ld), _places(result, traits) or None))


def sketch_locus(result: Result, locus: int, ld: Ld | None, traits: list[int] | None) -> Sketch:
    chart = locus_figures.regional_sketch(result, locus, ld, traits=traits)
    if result.genes is None or (span := locus_figures.locus_span(result, locus)) is None:
        return chart
    return with_gene_track(chart, genes_within(result.genes, *span), *span[1:])


def plot_z_against_z(
    found: Found, locus: int, *, ld: Panel = None, traits: tuple[str, str] | None = None
) -> go.Figure:
    """One trait's z-scores against another's at a fine-mapped locus."""
    result = _with_locus(found, locus)
    _require(len(result.traits) > 1, "two traits")
    pair = _places(result, traits or ()) or None
    return locus_figures.z_against_z(result, locus, _ld(found, ld), traits=pair)


def plot_region(
    found: Found, variant: str | int, *, reach: int = 1_000_000, fdr: float | None = None
) -> go.Figure:
    """The variants within `reach` base pairs of one, given by ID or row, fine-mapped or not."""
    result = _result(found)
    row, places = _row(result, variant), genome_of(result)
    _require(np.isfinite(places.x[row]), "the variant's position")
    nearby = genome.locus_members(result.identity, places, row, reach)
    chart = genome.locus_view(result, places, result.calls(_rate(found, fdr)), row, nearby)
    if result.genes is None:
        return chart
    chrom, pos = result.identity["chrom"][row], result.identity["pos"].filter(nearby)
    start, end = pos.min(), pos.max()
    return add_gene_track(chart, genes_within(result.genes, chrom, start, end), start, end)


def plot_scatter(
    found: Found, *, traits: tuple[str, str] | None = None, fdr: float | None = None
) -> go.Figure:
    """Two traits' estimates, coloured by likeliest pattern. By default, `telling_pair`."""
    result = _result(found)
    first, second = telling_pair(result) if traits is None else _places(result, traits)
    called = result.calls(_rate(found, fdr))
    return posterior_scatter(
        result, pair=(first, second), shown=lambda x, y: thinning.drawn_rows(x, y, called)
    )


def plot_variant(found: Found, variant: str | int) -> go.Figure:
    """One variant's effects before and after shrinkage."""
    return shrinkage(_result(found), _row(_result(found), variant))


def plot_genetic_correlation(found: Found) -> go.Figure:
    """Each pair of traits, with its standard error."""
    return heritability.genetic_correlation_heatmap(_heritability(found))


def plot_heritability(found: Found) -> go.Figure:
    """Each trait's, with a 95% interval."""
    return heritability.heritability_intervals(_heritability(found))


def plot_sharing(found: Found, by: Literal["sign", "size"] = "sign") -> go.Figure:
    """`effect_sharing` for each pair of traits."""
    result = _result(found)
    sharing = sharing_of(result)
    alike = {"sign": sharing.by_sign, "size": sharing.by_size}[by]
    return trait_figures.sharing_heatmap(alike, sharing.n_variants, result.traits, _order(result))


def plot_traits_affected(found: Found) -> go.Figure:
    """Variants by the number of traits in which their sign is established."""
    result = _result(found)
    return trait_figures.traits_affected(result.n_traits_affected(), len(result.traits))


def plot_groups(found: Found) -> go.Figure:
    """The weight on no effect, one trait and several, with intervals."""
    groups = found.groups if isinstance(found, Analysis) else group_weights(found)
    return trait_figures.group_intervals(groups)


def plot_weights(found: Found) -> go.Figure:
    """The heaviest patterns."""
    model = _result(found).model
    styles, shown = model_styles(model), trait_figures.heaviest(model.pattern_weights)
    bars = weight_bars([styles[index] for index in shown], ("Weight", model.pattern_weights[shown]))
    return bars.update_layout(showlegend=False, height=110 + 38 * len(shown))


def plot_pattern(found: Found, name: str) -> go.Figure:
    """The covariance of one of `pattern_names`."""
    result = _result(found)
    if name not in result.model.prior.patterns:
        raise InputError(f"Choose a pattern among: {', '.join(result.model.prior.patterns)}.")
    shape = pattern_shape(result.model, name)
    return trait_figures.pattern_heatmap(shape, result.traits, _order(result))


def plot_qq(found: Found) -> go.Figure:
    """Each trait's P values against those of chance."""
    return diagnostics.qq_plot(quantiles_of(_result(found)))


def plot_fit_check(found: Found) -> go.Figure:
    """Each trait's statistics against those that the model predicts."""
    return diagnostics.fit_check_plot(_fit_check(_result(found)))


def plot_null_correlation(found: Found) -> go.Figure:
    """How the traits' errors move together."""
    return trait_figures.noise_heatmap(_result(found).model)


def as_vectors(chart: go.Figure) -> go.Figure:
    """A copy without WebGL, whose points Plotly would save as a bitmap even in an SVG."""
    traces = [trace.to_plotly_json() for trace in chart.data]
    for trace in traces:
        trace["type"] = trace["type"].replace("scattergl", "scatter")
    return go.Figure(traces, chart.layout)


def telling_pair(result: Result) -> tuple[int, int]:
    """The first two traits of the first question; for the rest, those with the most effects."""
    named = [trait for one in evidence.answers_of(result)[:1] for trait in one.question.traits]
    counts = [np.count_nonzero(lfsr < DEFAULT_FDR) for lfsr in result.lfsr.T]
    busiest = np.argsort(np.negative(counts), kind="stable")[:2]
    pair = list(dict.fromkeys([*_places(result, named), *sorted(busiest.tolist())]))[:2]
    return pair[0], pair[-1]


def ld_of(analysis: Analysis) -> Ld | None:
    """For the rows of its result: from the cohort's own genotypes, the panel or the matrix."""
    cohort = analysis.request.bfile
    try:
        if cohort is not None:
            return LdPanel(cohort).lookup(analysis.variants)
        return analysis.reference.align(analysis.variants) if analysis.reference else None
    except InputError:  # Excluded regions can leave rows that the LD no longer fits.
        return None


def _ld(found: Found, ld: Panel) -> Ld | None:
    if isinstance(ld, str | PathLike):
        return LdPanel(fspath(ld)).align(_result(found).identity)
    return ld_of(found) if ld is None and isinstance(found, Analysis) else ld


@once
def _order(result: Result) -> Ints:
    sharing = sharing_of(result)
    return trait_figures.similar_together(sharing.by_sign.share + sharing.by_size.share)


def _result(found: Found) -> Result:
    return found.result if isinstance(found, Analysis) else found


def _rate(found: Found, fdr: float | None) -> float:
    usual = found.request.fdr if isinstance(found, Analysis) else DEFAULT_FDR
    return usual if fdr is None else fdr


def _with_locus(found: Found, locus: int) -> Result:
    result = _result(found)
    n_loci = len(result.fine_mapping.loci) if result.fine_mapping else 0
    if not 1 <= locus <= n_loci:
        raise InputError(
            f"There is no locus {locus}: this result has {n_loci} fine-mapped loci.",
            Remedy("draw the region around a variant with plot_region"),
        )
    return result


def _heritability(found: Found) -> Heritability:
    estimates = _result(found).heritability
    _require(estimates, "heritability, from LD-score regression or a mixed model")
    assert estimates is not None
    return estimates


def _places(result: Result, traits: Sequence[str]) -> list[int]:
    if not set(traits) <= set(result.traits):
        raise InputError(f"Choose traits among: {', '.join(result.traits)}.")
    return [result.traits.index(trait) for trait in traits]


def _row(result: Result, variant: str | int) -> int:
    """Of a variant that recurs for several genes, the strongest row."""
    if not isinstance(variant, str):
        return int(variant)
    rows = np.flatnonzero(np.asarray(result.variant_names) == variant)
    if not rows.size:
        raise InputError(f"This result has no variant {variant}.")
    return int(rows[result.log10_bf[rows].argmax()])


def _require(present: object, what: str) -> None:
    if not present:
        raise InputError(f"This figure needs {what}, which this result lacks.")
