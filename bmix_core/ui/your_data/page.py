"""The steps of the page: take files, read them, offer options, fit, and show the findings."""

from pathlib import Path

import streamlit as st

from bmix_core.analysis.dataset import Dataset
from bmix_core.errors import HitsOnlyError, InputError
from bmix_core.io.tables.table import ColumnsInDoubt
from bmix_core.ui import layout
from bmix_core.ui.your_data import jobs, messages, requests
from bmix_core.ui.your_data.form import columns, data, intake, options
from bmix_core.ui.your_data.form.kinds import Incomplete
from bmix_core.ui.your_data.views import findings
from bmix_core.ui.your_data.workspace import Workspace, current


def show() -> None:
    workspace = current()
    st.html(Path(__file__).with_name("style.css"))
    with st.container():
        rows = data.show(workspace)
    beside = data.references(workspace)
    if not requests.has_data(workspace):
        data.introduction(workspace)
        return
    with st.container():
        read = _read(workspace, rows)
    with st.container():
        options.show(workspace, beside)
    if read is not None:
        with messages.showing_errors(workspace):
            _analyse(workspace, read)


def _read(workspace: Workspace, rows: list[data.Row]) -> Dataset | None:
    """None after saying why the files cannot be read, so that the options stay within reach."""
    controls = requests.data_controls(workspace)
    if needed := [part for control in controls for part in control.missing(workspace)]:
        messages.show(workspace, Incomplete(f"Still needed: {', '.join(needed)}."))
        return None
    try:
        read = jobs.read(workspace)
    except ColumnsInDoubt as doubt:
        columns.ask(workspace, doubt)
    except InputError as error:
        if intake.turn_away_newcomer(workspace, error):
            st.rerun()
        messages.show(workspace, error)
    else:
        intake.note_readable(workspace)
        data.describe(workspace, read, rows)
        return read
    data.ways_back(workspace)
    return None


def _analyse(workspace: Workspace, read: Dataset) -> None:
    try:
        with layout.waiting_room():
            analysis = jobs.analyse(workspace, read)
    except HitsOnlyError as refusal:
        if workspace.uses_genotypes:
            raise
        options.meet_top_hits(workspace, refusal)
    else:
        findings.show(workspace, analysis)
