"""Every figure of a fit, as a function of its `Analysis`. docs/figures.md lists them.

The report and the Your data page draw these. Without `fdr`, calls are at an analysis's own rate.
"""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import Literal

import numpy as np
import plotly.graph_objects as go

from bmix_core.analysis.analysis import Analysis
from bmix_core.analysis.genes import genes_within
from bmix_core.common import Ints
from bmix_core.errors import InputError, Remedy
from bmix_core.figures import diagnostics, evidence, genome, heritability, thinning
from bmix_core.figures import locus as locus_figures
from bmix_core.figures import traits as trait_figures
from bmix_core.figures.genes import add_gene_track, with_gene_track
from bmix_core.figures.patterns import result_styles
from bmix_core.figures.scatter import posterior_scatter
from bmix_core.figures.theme import Sketch
from bmix_core.figures.variant import shrinkage
from bmix_core.figures.weights import weight_bars
from bmix_core.io.ld_panel import LdPanel
from bmix_core.io.variants.regions import has_positions
from bmix_core.model.heritability import Heritability
from bmix_core.model.ld.correlations import Ld
from bmix_core.model.options import DEFAULT_FDR
from bmix_core.model.result import once
from bmix_core.model.summaries.fit_check import fit_check
from bmix_core.model.summaries.labels import pattern_shape
from bmix_core.model.summaries.sharing import sharing_of

type Panel = Ld | PathLike[str] | str | None


_fit_check = once(fit_check)


@once
def genome_of(found: Analysis) -> genome.GenomeAxis:
    _require(is_placed(found), "the variants' positions")
    return genome.GenomeAxis.of(found.identity)


def is_placed(found: Analysis) -> bool:
    return found.identity is not None and has_positions(found.identity)


def plot_manhattan(
    found: Analysis,
    *,
    question: str | None = None,
    trait: str | None = None,
    fdr: float | None = None,
) -> go.Figure:
    """The evidence for what was asked, or for a `question` by name, or a `trait`'s P values."""
    fdr = found.request.fdr if fdr is None else fdr
    if trait is not None:
        shown = evidence.for_trait(found, _places(found, [trait])[0], fdr)
    elif question is not None:
        shown = evidence.for_question(found, question, fdr)
    else:
        shown = evidence.for_what_was_asked(found, fdr)
    return genome.manhattan(found, genome_of(found), shown)


def plot_locus(
    found: Analysis, locus: int, *, ld: Panel = None, traits: Sequence[str] = ()
) -> go.Figure:
    """A fine-mapped locus by its number: regional plots coloured by LD, its sets and its genes."""
    _require_locus(found, locus)
    return go.Figure(sketch_locus(found, locus, _ld(found, ld), _places(found, traits) or None))


def sketch_locus(found: Analysis, locus: int, ld: Ld | None, traits: list[int] | None) -> Sketch:
    chart = locus_figures.regional_sketch(found, locus, ld, traits=traits)
    if found.genes is None or (span := locus_figures.locus_span(found, locus)) is None:
        return chart
    return with_gene_track(chart, genes_within(found.genes, *span), *span[1:])


def plot_z_against_z(
    found: Analysis, locus: int, *, ld: Panel = None, traits: tuple[str, str] | None = None
) -> go.Figure:
    """One trait's z-scores against another's at a fine-mapped locus."""
    _require_locus(found, locus)
    _require(len(found.traits) > 1, "two traits")
    pair = _places(found, traits or ()) or None
    return locus_figures.z_against_z(found, locus, _ld(found, ld), traits=pair)


def plot_region(
    found: Analysis, variant: str | int, *, reach: int = 1_000_000, fdr: float | None = None
) -> go.Figure:
    """The variants within `reach` base pairs of one, given by ID or row, fine-mapped or not."""
    row, places = _row(found, variant), genome_of(found)
    _require(np.isfinite(places.x[row]), "the variant's position")
    nearby = genome.locus_members(found.identity, places, row, reach)
    chart = genome.locus_view(found, places, found.calls(fdr), row, nearby)
    if found.genes is None:
        return chart
    chrom, pos = found.identity["chrom"][row], found.identity["pos"].filter(nearby)
    start, end = pos.min(), pos.max()
    return add_gene_track(chart, genes_within(found.genes, chrom, start, end), start, end)


def plot_scatter(
    found: Analysis, *, traits: tuple[str, str] | None = None, fdr: float | None = None
) -> go.Figure:
    """Two traits' estimates, coloured by likeliest pattern. By default, `telling_pair`."""
    first, second = telling_pair(found) if traits is None else _places(found, traits)
    called = found.calls(fdr)
    return posterior_scatter(
        found, pair=(first, second), shown=lambda x, y: thinning.drawn_rows(x, y, called)
    )


def plot_variant(found: Analysis, variant: str | int) -> go.Figure:
    """One variant's effects before and after shrinkage."""
    return shrinkage(found, _row(found, variant))


def plot_genetic_correlation(found: Analysis) -> go.Figure:
    """Each pair of traits, with its standard error."""
    return heritability.genetic_correlation_heatmap(_heritability(found))


def plot_heritability(found: Analysis) -> go.Figure:
    """Each trait's, with a 95% interval."""
    return heritability.heritability_intervals(_heritability(found))


def plot_sharing(found: Analysis, by: Literal["sign", "size"] = "sign") -> go.Figure:
    """`effect_sharing` for each pair of traits."""
    sharing = sharing_of(found)
    alike = {"sign": sharing.by_sign, "size": sharing.by_size}[by]
    return trait_figures.sharing_heatmap(alike, sharing.n_variants, found.traits, _order(found))


def plot_traits_affected(found: Analysis) -> go.Figure:
    """Variants by the number of traits in which their sign is established."""
    return trait_figures.traits_affected(found.n_traits_affected(), len(found.traits))


def plot_groups(found: Analysis) -> go.Figure:
    """The weight on no effect, one trait and several, with intervals."""
    return trait_figures.group_intervals(found.groups)


def plot_weights(found: Analysis) -> go.Figure:
    """The heaviest patterns."""
    styles, shown = result_styles(found), trait_figures.heaviest(found.pattern_weights)
    bars = weight_bars([styles[index] for index in shown], ("Weight", found.pattern_weights[shown]))
    return bars.update_layout(showlegend=False, height=110 + 38 * len(shown))


def plot_pattern(found: Analysis, name: str) -> go.Figure:
    """The covariance of one of `pattern_names`."""
    if name not in found.model.prior.patterns:
        raise InputError(f"Choose a pattern among: {', '.join(found.model.prior.patterns)}.")
    shape = pattern_shape(found.model, name)
    return trait_figures.pattern_heatmap(shape, found.traits, _order(found))


def plot_qq(found: Analysis) -> go.Figure:
    """Each trait's P values against those of chance."""
    return diagnostics.qq_plot(diagnostics.quantiles(found))


def plot_fit_check(found: Analysis) -> go.Figure:
    """Each trait's statistics against those that the model predicts."""
    return diagnostics.fit_check_plot(_fit_check(found))


def plot_null_correlation(found: Analysis) -> go.Figure:
    """How the traits' errors move together."""
    return trait_figures.noise_heatmap(found.model)


def as_vectors(chart: go.Figure) -> go.Figure:
    """A copy without WebGL, whose points Plotly would save as a bitmap even in an SVG."""
    traces = [trace.to_plotly_json() for trace in chart.data]
    for trace in traces:
        trace["type"] = trace["type"].replace("scattergl", "scatter")
    return go.Figure(traces, chart.layout)


def telling_pair(found: Analysis) -> tuple[int, int]:
    """The first two traits of the first question; for the rest, those with the most effects."""
    named = [trait for one in evidence.answers_of(found)[:1] for trait in one.question.traits]
    counts = [np.count_nonzero(lfsr < DEFAULT_FDR) for lfsr in found.lfsr.T]
    busiest = np.argsort(np.negative(counts), kind="stable")[:2]
    pair = list(dict.fromkeys([*_places(found, named), *sorted(busiest.tolist())]))[:2]
    return pair[0], pair[-1]


def ld_of(analysis: Analysis) -> Ld | None:
    """For the rows of its result: from the cohort's own genotypes, the panel or the matrix."""
    cohort = analysis.request.bfile
    try:
        if cohort is not None:
            return LdPanel(cohort).lookup(analysis.identity)
        return analysis.reference.align(analysis.identity) if analysis.reference else None
    except InputError:  # Excluded regions can leave rows that the LD no longer fits.
        return None


def _ld(found: Analysis, ld: Panel) -> Ld | None:
    if isinstance(ld, str | PathLike):
        return LdPanel(fspath(ld)).align(found.identity)
    return ld_of(found) if ld is None else ld


@once
def _order(found: Analysis) -> Ints:
    sharing = sharing_of(found)
    return trait_figures.similar_together(sharing.by_sign.share + sharing.by_size.share)


def _require_locus(found: Analysis, locus: int) -> None:
    n_loci = len(found.fine_mapping.loci) if found.fine_mapping else 0
    if not 1 <= locus <= n_loci:
        raise InputError(
            f"There is no locus {locus}: this result has {n_loci} fine-mapped loci.",
            Remedy("draw the region around a variant with plot_region"),
        )


def _heritability(found: Analysis) -> Heritability:
    estimates = found.heritability
    _require(estimates, "heritability, from LD-score regression or a mixed model")
    assert estimates is not None
    return estimates


def _places(found: Analysis, traits: Sequence[str]) -> list[int]:
    if not set(traits) <= set(found.traits):
        raise InputError(f"Choose traits among: {', '.join(found.traits)}.")
    return [found.traits.index(trait) for trait in traits]


def _row(found: Analysis, variant: str | int) -> int:
    """Of a variant that recurs for several genes, the strongest row."""
    if not isinstance(variant, str):
        return int(variant)
    rows = np.flatnonzero(np.asarray(found.variant_names) == variant)
    if not rows.size:
        raise InputError(f"This result has no variant {variant}.")
    return int(rows[found.log10_bf[rows].argmax()])


def _require(present: object, what: str) -> None:
    if not present:
        raise InputError(f"This figure needs {what}, which this result lacks.")
