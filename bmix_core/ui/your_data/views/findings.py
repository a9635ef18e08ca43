"""A finished analysis on the page: its headline, its notes and the chosen view."""

from collections.abc import Callable

import streamlit as st

from bmix_core.analysis.analysis import Analysis
from bmix_core.figures.plots import is_placed
from bmix_core.report import tables
from bmix_core.ui import controls
from bmix_core.ui.text import escape
from bmix_core.ui.your_data.form.table import QUESTIONS
from bmix_core.ui.your_data.views import answers, downloads, explorer, lists, summaries
from bmix_core.ui.your_data.workspace import Workspace

type View = Callable[[Workspace, Analysis], None]

_MAX_UNSCROLLED_NOTES = 14


def show(workspace: Workspace, analysis: Analysis) -> None:
    words, rate = st.columns([3, 1], gap="large")
    with words:
        st.container(key="finding").markdown(f"**{escape(analysis.headline())}**")
        summary = [*tables.genetic_correlation(analysis), *analysis.summary()]
        st.container(key="summary").markdown("  \n".join(map(escape, summary)))
        _notes(workspace, analysis)
    with rate:
        controls.number("fdr")
    views = _views(analysis)
    chosen = workspace["view"] if workspace["view"] in views else next(iter(views))
    st.segmented_control(
        "View",
        list(views),
        required=True,
        width="stretch",
        label_visibility="collapsed",
        **workspace.bind("view", shown=chosen),
    )
    with st.container(key=f"view-{chosen.lower().replace(' ', '-')}"):
        views[chosen](workspace, analysis)


def _notes(workspace: Workspace, analysis: Analysis) -> None:
    waiting = [
        f"The question {text} does not suit these traits, and waits."
        for text, mistake in QUESTIONS.judged(workspace)
        if mistake
    ]
    notes = [*waiting, *analysis.notes, analysis.describe_fit()]
    listed = "\n".join(f"- {escape(note)}" for note in notes)
    is_long = len(notes) > _MAX_UNSCROLLED_NOTES
    with st.container(height=260 if is_long else "content", border=is_long):
        st.caption(listed)


def _views(analysis: Analysis) -> dict[str, View]:
    offered: list[tuple[str, View, object]] = [
        ("Genome", explorer.genome_view, is_placed(analysis)),
        ("Signals", lists.signals_view, analysis.fine_mapping),
        ("Loci", lists.calls_view, analysis.loci is not None),
        ("Scatter", explorer.scatter_view, True),
        ("Calls", lists.calls_view, analysis.loci is None),
        ("QTLs", lists.molecular_view, analysis.molecular_traits),
        ("Questions", answers.show, analysis.answers),
        ("Table", explorer.table_view, True),
        ("Heritability", summaries.heritability_view, summaries.has_heritability(analysis)),
        ("Sharing", summaries.sharing_view, len(analysis.traits) > 1),
        ("Patterns", summaries.patterns_view, True),
        ("Checks", summaries.checks_view, True),
        ("Download", downloads.show, True),
    ]
    return {name: view for name, view, applies in offered if applies}
