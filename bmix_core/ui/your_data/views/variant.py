"""One variant of a visitor's data: its evidence, Bayes' rule, and two of its effects compared."""

import numpy as np
import polars as pl
import streamlit as st

from bmix_core.analysis.analysis import Analysis
from bmix_core.figures.traits import percent, sample_cloud
from bmix_core.io.output import table_bytes
from bmix_core.model.summaries.sharing import difference, posterior_samples
from bmix_core.report import tables
from bmix_core.ui import layout
from bmix_core.ui.text import escape
from bmix_core.ui.views import variants
from bmix_core.ui.your_data import requests
from bmix_core.ui.your_data.workspace import Workspace

_N_SAMPLES = 1_000
_MAX_UNSCROLLED_ROWS = 12


def explain(analysis: Analysis, row: int) -> None:
    verdict = "called" if analysis.calls()[row] else "not called"
    if len(analysis.traits) == 1:
        finding = f"is {verdict}: its lfsr is {tables.error_rate(analysis.lfsr[row, 0])}."
    else:
        claim = "pleiotropic" if analysis.joint else "for two or more traits"
        finding = (
            f"is {verdict} {claim}: the probability is {percent(analysis.p_pleiotropy[row])}, "
            f"and q is {tables.error_rate(analysis.q_pleiotropy[row])}."
        )
    inclusion = analysis.fine_mapping and analysis.fine_mapping.inclusion
    if inclusion and (pip := inclusion.pip[inclusion.rows == row]).size:
        finding += f" The probability that it is causal is {percent(pip[0])}."
    with st.container(key="variant-finding", gap=None):
        st.markdown(f"**{escape(analysis.identity['variant'][row])}** {escape(finding)}")
        if site := tables.describe_site(analysis, row):
            st.caption(escape(site))
    variants.explanation(analysis, row, key="your-shrinkage")


def evidence(workspace: Workspace, analysis: Analysis, row: int) -> None:
    st.markdown(f"**Each trait's own evidence at {escape(analysis.identity['variant'][row])}**")
    plain_table(tables.one_variant(analysis, row))
    _compare(workspace, analysis, row)


def _compare(workspace: Workspace, analysis: Analysis, row: int) -> None:
    """The posterior of a difference, and samples. They go with the option of that name."""
    traits = analysis.traits
    if len(traits) < 2 or not requests.applies(workspace, "difference"):
        return
    box = st.expander("Compare two of its effects", key="your-comparison", on_change="rerun")
    if not box.open:
        return
    with box:
        with st.container(horizontal=True):
            first = _trait(workspace, "first", "This trait", traits)
            second = _trait(workspace, "second", "Minus", tuple(t for t in traits if t != first))
        alone = analysis.take(np.array([row]))
        gap = difference(alone, first, second)
        size = tables.plus_minus(gap.mean[0], gap.sd[0], gap.sd[0])
        st.markdown(
            f"The difference is **{size}** (posterior mean ± SD), "
            f"with an lfsr of {escape(tables.error_rate(gap.lfsr[0]))}. It means something only "
            "if the two traits have the same units."
        )
        draws = posterior_samples(alone, _N_SAMPLES)[0]
        pair = [traits.index(first), traits.index(second)]
        layout.chart(sample_cloud(draws[pair], alone.beta[0, pair], (first, second)), key="samples")
        st.download_button(
            f"Download {_N_SAMPLES:,} posterior samples",
            lambda: table_bytes(
                pl.DataFrame(draws.T, [f"effect_{t}" for t in traits], orient="row")
            ),
            "samples.tsv",
            icon=":material/download:",
            on_click="ignore",
            help="Draws of this variant's effects on all traits.",
        )


def plain_table(table: tables.TextTable) -> None:
    """A table of plain text, which scrolls if it is long."""
    is_long = len(table.rows) > _MAX_UNSCROLLED_ROWS
    with st.container(height=360 if is_long else "content", border=False):
        layout.table(
            [escape(name) for name in table.header],
            ([escape(cell) for cell in cells] for cells in table.rows),
        )


def _trait(workspace: Workspace, name: str, label: str, traits: tuple[str, ...]) -> str:
    shown = workspace[name] if workspace[name] in traits else traits[0]
    st.selectbox(label, traits, width=200, **workspace.bind(name, shown=shown))
    return shown
