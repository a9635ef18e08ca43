"""The options between the files and the findings, and the ways forward from top hits."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from bmix_core.errors import HitsOnlyError
from bmix_core.ui import controls
from bmix_core.ui.text import escape
from bmix_core.ui.your_data import requests
from bmix_core.ui.your_data.form import intake, widgets
from bmix_core.ui.your_data.form.files import File
from bmix_core.ui.your_data.form.kinds import OPTION_SECTIONS, Menu, Section
from bmix_core.ui.your_data.form.table import CONTROLS, INPUTS
from bmix_core.ui.your_data.workspace import Workspace

# For each control that gets past top hits: what to call that way, and what follows from it.
_WAYS_FORWARD = {
    "background": (
        "Add background variants",
        "Best: a random sample of all the variants tested gives the noise and the weights.",
    ),
    "model": ("Apply a saved model", "The model.json of an earlier fit to all the variants."),
    "null_correlation": (
        "State the null correlation",
        "The weights will then describe these variants only, not the genome.",
    ),
}


def show(workspace: Workspace, beside: DeltaGenerator) -> None:
    """The few that are always in sight go `beside` the files."""
    is_asking = bool(workspace.top_hits & _input_serials(workspace))
    way = workspace["way_forward"] if is_asking else None
    with beside.container(horizontal=True):
        for control in requests.applying(workspace, Section.STUDY):
            widgets.draw(workspace, control)
    with st.expander("Options", icon=":material/tune:"):
        for column, section in zip(st.columns(3, gap="large"), OPTION_SECTIONS, strict=True):
            with column:
                st.markdown(f"**{section.value}**")
                shown = [c for c in requests.applying(workspace, section) if c.name != way]
                for control in shown:
                    widgets.draw(workspace, control)
                if not shown:
                    st.caption("This analysis has nothing to set here.")
    _in_use(workspace)
    if is_asking:
        _ways_forward(workspace, way)


def meet_top_hits(workspace: Workspace, refusal: HitsOnlyError) -> None:
    """The ways forward then stay on the page for as long as these files do."""
    if not workspace.top_hits & (serials := _input_serials(workspace)):
        workspace.top_hits = serials
        st.rerun()
    st.warning(escape(refusal.cause), icon=":material/filter_alt:")


def _input_serials(workspace: Workspace) -> frozenset[int]:
    return frozenset(upload.serial for upload in INPUTS.shown(workspace))


def _in_use(workspace: Workspace) -> None:
    """Options are folded away, and none may act unseen."""
    changed = [c for c in requests.applying(workspace, *OPTION_SECTIONS) if c.is_changed(workspace)]
    with st.container(horizontal=True, vertical_alignment="center", key="options-in-use"):
        if changed:
            words = " · ".join(f"{c.label}: **{escape(c.words(workspace))}**" for c in changed)
            st.caption(words, width="content")
            names = [c.name for c in CONTROLS.values() if c.section in OPTION_SECTIONS]
            st.button("Clear options", type="tertiary", on_click=_clear, args=(workspace, names))


def _clear(workspace: Workspace, names: list[str]) -> None:
    named = [CONTROLS[name] for name in names]
    for part in named + [more for c in named if isinstance(c, Menu) for more in c.more.values()]:
        if isinstance(part, File):
            intake.remove_all(workspace, part)
        workspace.reset(part.name)


def _ways_forward(workspace: Workspace, way: str | None) -> None:
    def take(chosen: str) -> None:
        workspace.choose("way_forward", chosen)
        _clear(workspace, [name for name in _WAYS_FORWARD if name != chosen])

    with st.container(border=True, key="top-hits"):
        choice, given = st.columns(2, gap="large")
        choice.radio(
            "**These variants were selected for significance. Choose a way forward**",
            list(_WAYS_FORWARD),
            index=None,
            format_func=lambda name: _WAYS_FORWARD[name][0],
            captions=[caption for _, caption in _WAYS_FORWARD.values()],
            **controls.bound("your-way_forward", way, take),
        )
        with given:
            if way is not None and requests.applies(workspace, way):
                widgets.draw(workspace, CONTROLS[way])
            elif way is not None:
                st.caption("The saved model under Options takes its place.")
