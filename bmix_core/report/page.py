"""`report.html`: one file that needs no network, with Plotly's script inside it."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jinja2
import numpy as np
import plotly.graph_objects as go
from plotly.io import to_json
from plotly.offline import get_plotlyjs

from bmix_core.analysis.analysis import Analysis
from bmix_core.figures import (
    diagnostics,
    evidence,
    genome,
    heritability,
    plots,
    theme,
    thinning,
    traits,
)
from bmix_core.figures.locus import z_sketch
from bmix_core.figures.patterns import model_styles
from bmix_core.model.summaries.sharing import sharing_of
from bmix_core.report import captions, listings, tables
from bmix_core.report.listings import Listing
from bmix_core.report.methods import methods_paragraph
from bmix_core.version import __version__

MAX_LISTED = 200
MAX_LOCI = 30

type Figures = dict[str, go.Figure | theme.Sketch]


def render_report(analysis: Analysis) -> str:
    fdr = analysis.request.fdr
    calls = listings.calls(analysis)
    signals = listings.signals(analysis) if analysis.fine_mapping else None
    answers = [(one, listings.answer(analysis, one, fdr)) for one in evidence.answers_of(analysis)]
    molecular = listings.molecular_traits(analysis) if analysis.molecular_traits else None
    asked = evidence.for_what_was_asked(analysis, fdr)
    figures = _of_variants(analysis, asked, calls) | _across_traits(analysis)
    numbers = _listed_loci(analysis, [*(listing for _, listing in answers), calls, signals])
    loci = _loci(analysis, numbers[:MAX_LOCI], figures)
    patterns = _patterns(analysis, figures)
    has_pairs = "sign" in figures and len(analysis.traits) <= tables.MAX_TRAITS_IN_PAIRS

    def listed(listing: Listing | None) -> dict[str, Any] | None:
        if listing is None:
            return None
        table = tables.printed(analysis, listing.first(MAX_LISTED))
        return {"table": table, "total": len(listing), **vars(listing)}

    return _template().render(
        analysis=analysis,
        version=__version__,
        captions=captions,
        summary=[*tables.genetic_correlation(analysis), *analysis.summary()],
        is_compact=len(analysis.traits) > tables.MAX_DETAILED_TRAITS,
        manhattan=f"{asked.about} {thinning.explanation(int(asked.called.sum()), len(analysis))}",
        thinning=thinning.explanation(int(analysis.calls().sum()), len(analysis)),
        calls=listed(calls),
        signals=listed(signals),
        molecular=listed(molecular),
        answers=[(one.question, one.finding(fdr), listed(listing)) for one, listing in answers],
        each_trait=analysis.answers
        and len(analysis.traits) > 1
        and tables.each_trait(analysis, fdr),
        loci=loci,
        n_loci=len(numbers),
        patterns=patterns,
        pairs=has_pairs and tables.sharing(analysis.traits, sharing_of(analysis)),
        files=tables.files(analysis.files),
        file_details=[
            (file.name, tables.file_details(analysis.files, index))
            for index, file in enumerate(analysis.files)
        ],
        traits=tables.traits(analysis, diagnostics.quantiles(analysis)),
        plan=tables.plan(analysis),
        settings=tables.settings(analysis),
        methods=methods_paragraph(analysis),
        # Plotly writes <, > and / as escapes, so no name can end the script block.
        figures={name: to_json(figure, validate=False) for name, figure in figures.items()},
        plotly=get_plotlyjs(),
        saving=theme.SAVE_SVG,
        toolbar=theme.TOOLBAR,
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bmix_core.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("template.html")


def _of_variants(analysis: Analysis, asked: evidence.Verdicts, calls: Listing) -> Figures:
    figures: Figures = {"scatter": plots.plot_scatter(analysis)}
    if is_placed := plots.is_placed(analysis):
        figures["manhattan"] = genome.manhattan(analysis, plots.genome_of(analysis), asked)
    for lead in calls.rows[:1].tolist():
        figures["forest"] = plots.plot_variant(analysis, lead)
        if (
            is_placed
            and not analysis.fine_mapping
            and np.isfinite(plots.genome_of(analysis).x[lead])
        ):
            figures["region"] = plots.plot_region(analysis, lead)
    return figures


def _listed_loci(result: Analysis, lists: list[Listing | None]) -> list[int]:
    """The numbers of the fine-mapped loci in these lists, by first mention."""
    loci = result.fine_mapping.loci if result.fine_mapping else ()
    locus_of = {int(one.rows[0]): one.locus for one in result.credible_sets}
    locus_of |= {one.lead: number for number, one in enumerate(loci, 1)}
    rows = (row for listing in filter(None, lists) for row in listing.rows.tolist())
    return list(dict.fromkeys(locus_of[row] for row in rows if row in locus_of))


def _loci(analysis: Analysis, numbers: list[int], figures: Figures) -> list[tuple[int, str, str]]:
    """Add these loci's figures. Returns each one's number, title and summary."""
    if not numbers:
        return []
    ld = plots.ld_of(analysis)
    for number in numbers:
        figures[f"locus-{number}"] = plots.sketch_locus(analysis, number, ld, None)
        if len(analysis.traits) > 1:
            figures[f"z-{number}"] = z_sketch(analysis, number, ld)
    titles = listings.locus_titles(analysis)
    return [(n, titles[n - 1], listings.locus_summary(analysis, n)) for n in numbers]


def _across_traits(analysis: Analysis) -> Figures:
    found = analysis.heritability
    has_sharing = len(analysis.traits) > 1 and sharing_of(analysis).n_variants.any()
    offered: dict[str, tuple[Callable[[Analysis], go.Figure], object]] = {
        "rg": (
            plots.plot_genetic_correlation,
            found and heritability.has_genetic_correlation(found),
        ),
        "h2": (plots.plot_heritability, found and heritability.has_heritability(found)),
        "sign": (plots.plot_sharing, has_sharing),
        "size": (partial(plots.plot_sharing, by="size"), has_sharing),
        "affected": (plots.plot_traits_affected, has_sharing),
        "groups": (plots.plot_groups, True),
        "weights": (plots.plot_weights, True),
        "qq": (plots.plot_qq, True),
        "fit": (plots.plot_fit_check, True),
        "noise": (plots.plot_null_correlation, traits.has_null_correlation(analysis.model)),
    }
    return {name: plot(analysis) for name, (plot, applies) in offered.items() if applies}


def _patterns(analysis: Analysis, figures: Figures) -> list[str]:
    """Add the heatmaps of the main patterns. Returns their titles."""
    model, titles = analysis.model, []
    labels = {style.name: style.label for style in model_styles(model)}
    for number, (name, weight) in enumerate(traits.main_patterns(model)):
        figures[f"pattern-{number}"] = plots.plot_pattern(analysis, name)
        titles.append(f"{traits.percent(weight)}: {labels[name]}")
    return titles
