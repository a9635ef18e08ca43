"""The views of all the variants: along the genome, on a scatter, and in a table."""

from collections.abc import Callable
from functools import partial

import numpy as np
import streamlit as st

from bmix_core.analysis.analysis import Analysis
from bmix_core.common import Bools, Floats, Ints
from bmix_core.figures import evidence, genome, plots, thinning
from bmix_core.ui.text import escape
from bmix_core.ui.views import variants
from bmix_core.ui.your_data.views import locus, selection, variant
from bmix_core.ui.your_data.views.lists import MAX_LISTED
from bmix_core.ui.your_data.views.selection import Filtered
from bmix_core.ui.your_data.workspace import Workspace

_MAX_TRAITS_BESIDE = 8
_IDENTITY = ("molecular_trait", "chrom", "pos", "effect_allele", "other_allele")


def genome_view(workspace: Workspace, analysis: Analysis) -> None:
    fdr = analysis.request.fdr
    offered = _heights(analysis)
    height = workspace["height"] if workspace["height"] in offered else next(iter(offered))
    shown = workspace.remember("evidence", (analysis, height), lambda: offered[height](fdr))
    chosen = selection.bar(workspace, analysis, called=shown.called)
    places = workspace.remember("genome", None, lambda: plots.genome_of(analysis))
    figure = workspace.remember(
        "manhattan",
        (shown, workspace["show"], workspace["affecting"], workspace["within"]),
        lambda: genome.manhattan(analysis, places, shown, among=chosen.among),
    )
    marked = genome.mark_manhattan(figure, analysis, places, shown, chosen.row)
    locus.clickable(workspace, marked, "manhattan")
    with st.container(horizontal=True, vertical_alignment="center"):
        about = f"{escape(shown.about)} {_thinning(shown.called, chosen)}"
        st.container().caption(f"Click a point. {about}")
        st.selectbox("Evidence for", offered, width=240, **workspace.bind("height", shown=height))
    locus.details(workspace, analysis, chosen.row)


def _heights(result: Analysis) -> dict[str, Callable[[float], evidence.Verdicts]]:
    """The first is what was asked."""
    names = [one.question.name for one in evidence.answers_of(result)]
    offered = {f"Question {name}": partial(evidence.for_question, result, name) for name in names}
    if len(result.traits) > 1:
        offered["Two or more traits"] = partial(evidence.for_sharing, result)
    offered["Any effect"] = partial(evidence.for_any_effect, result)
    for index, trait in enumerate(result.traits):
        offered[f"P values of {trait}"] = partial(evidence.for_trait, result, index)
    return dict(offered)


def scatter_view(workspace: Workspace, analysis: Analysis) -> None:
    chosen = selection.bar(workspace, analysis)

    def shown(x: Floats, y: Floats) -> Ints:
        return thinning.drawn_rows(x, y, analysis.calls(), among=chosen.among)

    # Many traits make a long legend, which needs the whole width.
    above = st.container()
    beside, sums = st.columns([6, 5], gap="large")
    with above if len(analysis.traits) > _MAX_TRAITS_BESIDE else beside:
        variants.scatter(
            analysis,
            key="your-scatter",
            on_click=lambda row: workspace.choose("variant", row),
            rows=chosen.rows(),
            shown=shown,
            marked=chosen.row,
            choose_pair=partial(_pair, workspace, analysis),
        )
        st.caption(f"Click a point. {_thinning(analysis.calls(), chosen)}")
    with beside:
        variant.evidence(workspace, analysis, chosen.row)
    with sums:
        variant.explain(analysis, chosen.row)


def _pair(workspace: Workspace, analysis: Analysis) -> tuple[int, int]:
    """The visitor's traits, or else those that the question is about."""
    traits = analysis.traits
    pair = list(workspace.remember("pair", analysis, lambda: plots.telling_pair(analysis)))
    for place, name in enumerate(("across", "up") if len(traits) > 2 else ()):
        if workspace[name] in traits:
            pair[place] = traits.index(workspace[name])
        binding = workspace.bind(name, shown=traits[pair[place]])
        st.selectbox(name.capitalize(), traits, width=150, **binding)
    return pair[0], pair[1]


def table_view(workspace: Workspace, analysis: Analysis) -> None:
    chosen = selection.bar(workspace, analysis)
    rows = np.arange(len(analysis)) if chosen.matches is None else chosen.matches
    if chosen.among is not None:
        rows = rows[chosen.among[rows]]
    n_rows = len(rows)
    if n_rows > MAX_LISTED:
        # Calls first, and among equals the largest Bayes factors.
        strength = analysis.log10_bf[rows] + 1e9 * analysis.calls()[rows]
        rows = rows[np.argpartition(-strength, MAX_LISTED)[:MAX_LISTED]]
    identity = workspace.remember(
        "identity",
        None,
        lambda: {c.name: c.to_numpy() for c in analysis.identity if c.name in _IDENTITY},
    )
    variants.table(analysis, rows=rows, extra=identity)
    limit = f"The strongest {len(rows):,} of {n_rows:,} variants; the download has them all. "
    st.caption(
        limit * (n_rows > len(rows))
        + "Click a column's name to sort by it, or hover over it for its meaning."
    )


def _thinning(called: Bools, chosen: Filtered) -> str:
    calls = called if chosen.among is None else called[chosen.among]
    return thinning.explanation(int(calls.sum()), len(calls))
