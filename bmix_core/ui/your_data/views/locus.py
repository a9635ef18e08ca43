"""What lies beneath a plot or a list: the chosen variant's locus, and the variant itself."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from bmix_core.analysis.analysis import Analysis
from bmix_core.figures import plots
from bmix_core.figures.locus import likeliest_traits
from bmix_core.report import captions, listings
from bmix_core.ui import controls, layout
from bmix_core.ui.text import escape
from bmix_core.ui.your_data.views import variant
from bmix_core.ui.your_data.workspace import Workspace

_REACHES = {"250 kb": 250_000, "1 Mb": 1_000_000, "5 Mb": 5_000_000}


def details(workspace: Workspace, analysis: Analysis, row: int) -> None:
    number = listings.locus_of(analysis, row)
    with st.container():
        if number is not None:
            _fine_mapped(workspace, analysis, number)
    around, sums = st.columns([6, 5], gap="large")
    with around:
        if number is None and plots.is_placed(analysis):
            _region(workspace, analysis, row)
        variant.evidence(workspace, analysis, row)
    with sums:
        variant.explain(analysis, row)


def clickable(workspace: Workspace, figure: go.Figure, key: str) -> None:
    def clicked() -> None:
        # Genes, labels and rings stand for no variant.
        points = st.session_state[key].selection.points
        if rows := [point["customdata"] for point in points if "customdata" in point]:
            workspace.choose("variant", int(rows[0]))

    layout.chart(figure, key=key, on_select=clicked, selection_mode="points")


def _fine_mapped(workspace: Workspace, analysis: Analysis, number: int) -> None:
    mapping = analysis.fine_mapping
    assert mapping is not None
    titles = workspace.remember("locus titles", None, lambda: listings.locus_titles(analysis))
    ld = workspace.remember("ld", None, lambda: plots.ld_of(analysis))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.selectbox(
            "Locus",
            titles,
            label_visibility="collapsed",
            width=400,
            **controls.bound(
                "your-locus",
                titles[number - 1],
                lambda title: workspace.choose("variant", mapping.loci[titles.index(title)].lead),
            ),
        )
        traits = _traits(workspace, analysis, number)
    st.container(key="locus-summary").markdown(escape(listings.locus_summary(analysis, number)))
    along, across = st.columns([5, 3], gap="medium") if len(traits) > 1 else (st.container(), None)
    with along:
        clickable(workspace, plots.plot_locus(analysis, number, ld=ld, traits=traits), "locus")
        st.caption(captions.REGIONAL)
    if across:
        with across:
            pair = traits[0], traits[1]
            clickable(
                workspace, plots.plot_z_against_z(analysis, number, ld=ld, traits=pair), "z-z"
            )
            st.caption(captions.Z_AGAINST_Z)


def _traits(workspace: Workspace, analysis: Analysis, number: int) -> list[str]:
    known = analysis.traits
    chosen = [trait for trait in workspace["locus_traits"] if trait in known] * (len(known) > 2)
    if len(known) > 2:
        st.multiselect(
            "Traits to draw",
            known,
            placeholder="Its likeliest traits, or choose some",
            label_visibility="collapsed",
            width=380,
            **workspace.bind("locus_traits", shown=chosen),
        )
    likeliest = likeliest_traits(analysis, number)
    return chosen or [known[index] for index in (*sorted(likeliest[:2]), *likeliest[2:])]


def _region(workspace: Workspace, analysis: Analysis, row: int) -> None:
    if np.isnan(plots.genome_of(analysis).x[row]):
        return
    st.segmented_control(
        f"**Around {escape(analysis.identity['variant'][row])}**",
        list(_REACHES),
        required=True,
        help="How far to look on either side. The traits with the strongest signals are shown.",
        **workspace.bind("reach"),
    )
    figure = plots.plot_region(analysis, row, reach=_REACHES[workspace["reach"]])
    clickable(workspace, figure, "region")
