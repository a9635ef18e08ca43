"""The Questions view: asking, and the calls for each question and for each trait."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from bmix_core.analysis.analysis import Analysis
from bmix_core.figures.evidence import answers_of
from bmix_core.report import captions, listings, tables
from bmix_core.ui import layout
from bmix_core.ui.your_data.form import questions
from bmix_core.ui.your_data.views import lists
from bmix_core.ui.your_data.views.variant import plain_table
from bmix_core.ui.your_data.workspace import Workspace


def show(workspace: Workspace, analysis: Analysis) -> None:
    fdr = analysis.request.fdr
    with st.container(border=True):
        questions.builder(workspace, analysis.traits)
    with st.container(gap="xsmall"):
        questions.asked(workspace)
    offered: dict[str, Callable[[], listings.Listing]] = {
        f"Question {one.question.name}": partial(listings.answer, analysis, one, fdr)
        for one in reversed(answers_of(analysis))
    }
    if len(analysis.traits) > 1:
        with st.container(width=760):
            layout.section("Each trait")
            st.caption(captions.EACH_TRAIT)
            counts = workspace.remember("each", analysis, lambda: tables.each_trait(analysis, fdr))
            plain_table(counts)
        for words, only in (("Affects", False), ("Only", True)):
            offered |= {
                f"{words} {trait}": partial(listings.of_trait, analysis, trait, fdr, only=only)
                for trait in analysis.traits
            }
    if not offered:
        return
    chosen = workspace["answer"] if workspace["answer"] in offered else next(iter(offered))
    st.selectbox("List the calls for", offered, width=320, **workspace.bind("answer", shown=chosen))
    listing = workspace.remember("answer", (analysis, chosen), offered[chosen])
    what = "signal" if analysis.credible_sets else "variant"
    lists.show(workspace, analysis, listing, f"No {what} is called for this at your rate.")
