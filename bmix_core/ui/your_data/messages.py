"""Errors in this page's own words, and the command that does the same analysis."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from bmix_core.errors import InputError, TooLargeError
from bmix_core.flags import as_flag
from bmix_core.ui import layout
from bmix_core.ui.server.limits import LimitError
from bmix_core.ui.spelling import as_control
from bmix_core.ui.text import escape
from bmix_core.ui.your_data import requests
from bmix_core.ui.your_data.form.kinds import OPTION_SECTIONS, Incomplete, Menu
from bmix_core.ui.your_data.form.table import CONTROLS
from bmix_core.ui.your_data.workspace import Workspace

PAST_A_LIMIT = (TooLargeError, LimitError)


def spelling(option: str, value: Any = None) -> str:
    control = CONTROLS.get(option)
    if control is None:
        return "“Columns”, beside the file" if option == "columns" else as_control(option, value)
    place = f"“{control.label}”" + " under Options" * (control.section in OPTION_SECTIONS)
    if isinstance(control, Menu) and isinstance(value, str) and value in control.kind.labels:
        return f"set {place} to “{control.kind.labels[value]}”"
    return place


def show(workspace: Workspace, error: InputError) -> None:
    words = escape(error.worded(spelling))
    if isinstance(error, Incomplete):
        st.info(words, icon=":material/upload:")
        return
    st.error(words, icon=":material/block:")
    if isinstance(error, PAST_A_LIMIT):
        st.markdown("Make it smaller, or run it on your own computer:")
        if own := getattr(error, "command", ""):
            layout.copyable(own, key=f"limit-{id(error)}")
        else:
            with showing_errors(workspace):
                offer_command(workspace, key="limit")


@contextmanager
def showing_errors(workspace: Workspace) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        show(workspace, error)


def offer_command(workspace: Workspace, *, key: str) -> None:
    command = requests.whole(workspace).command() + f" {as_flag('parquet')}" * workspace["parquet"]
    files = requests.files_for_command(workspace)
    layout.copyable(command, key=key, files=files)
    st.caption(
        "Run it in a folder that holds your files" + (", and those above." if files else ".")
    )
