"""Drawing any control from the workspace, and handing its changes back."""

from functools import partial
from pathlib import Path, PurePath
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from bmix_core.io.sources import Source
from bmix_core.ui import controls
from bmix_core.ui.server import internals, limits
from bmix_core.ui.text import escape
from bmix_core.ui.your_data import messages
from bmix_core.ui.your_data.form import intake
from bmix_core.ui.your_data.form.files import File, Files, Prefixed, TraitFiles
from bmix_core.ui.your_data.form.kinds import (
    Control,
    Menu,
    NumberBox,
    Section,
    Switch,
    Text,
    TraitMenu,
    TraitsMenu,
)
from bmix_core.ui.your_data.workspace import Workspace


def draw(workspace: Workspace, control: Control) -> None:
    for part in control.parts(workspace):
        if isinstance(part, File):
            with st.container(gap="xsmall"):
                if _needs_no_more(workspace, part):
                    st.markdown(f":small[{part.label}]", help=part.help)
                else:
                    drop_zone(workspace, part)
                _held_files(workspace, part)
        else:
            _widget(workspace, part)


def drop_zone(workspace: Workspace, control: File, label: str = "") -> None:
    """Files move on to the workspace, since an uploader forgets its own."""
    name = f"upload-{control.name}"
    # A new key empties the widget once its files have been taken.
    turn = st.session_state.get(name, 0)
    key = f"{name}-{turn}"

    def take() -> None:
        given = st.session_state[key]
        # Until a run ends, the browser goes on naming the files that were taken and released.
        files = given if isinstance(given, list) else [given]
        if files := [file for file in files if isinstance(file, UploadedFile)]:
            sources = [Source(PurePath(file.name).name, data=file.getvalue()) for file in files]
            intake.add(workspace, control, sources)
            internals.release_uploads(files)
            st.session_state[name] = turn + 1

    st.file_uploader(
        label or control.label,
        accept_multiple_files=isinstance(control, Files),
        help=control.help,
        key=key,
        on_change=take,
    )
    if limits.paths_allowed():
        _path_box(workspace, control, f"{name}-path")
    for refusal in workspace.refusals.get(control.name, ()):
        messages.show(workspace, refusal)


def _needs_no_more(workspace: Workspace, control: File) -> bool:
    """The panel and the genes are always in sight, so they give their room to the findings."""
    is_whole = control.is_changed(workspace) and not control.missing(workspace)
    is_refused = workspace.refusals.get(control.name)
    return control.section is Section.REFERENCES and is_whole and not is_refused


def _widget(workspace: Workspace, control: Control) -> None:
    shown = control.shown(workspace)
    common: dict[str, Any] = {"label": control.label, "help": control.help}
    common |= controls.bound(f"your-{control.name}", shown, partial(workspace.set, control.name))
    match control:
        case Switch():
            st.checkbox(**common)
        case Text():
            st.text_input(placeholder=control.placeholder, **common)
        case NumberBox():
            may_be_empty = control.initial is None
            controls.number_box(
                control.kind, may_be_empty, placeholder=control.placeholder, **common
            )
        case Menu():
            controls.menu(control.kind, control.as_buttons, **common)
        case TraitsMenu():
            known = control.among(workspace)
            st.multiselect(
                options=known or shown,
                max_selections=control.exactly,
                placeholder=control.placeholder,
                # Names can be typed when the file cannot be read as a whole.
                accept_new_options=not known,
                **common,
            )
        case TraitMenu():
            options = control.among(workspace) or [shown] * (shown is not None)
            st.selectbox(options=options, index=None, placeholder=control.placeholder, **common)
        case _:
            raise TypeError(f"{control.name} has no widget.")


def _held_files(workspace: Workspace, control: File) -> None:
    if (
        isinstance(control, Prefixed)
        and control.shown(workspace)
        and not control.missing(workspace)
    ):
        st.button(
            escape(control.words(workspace)),
            icon=":material/close:",
            help="Remove these files.",
            key=f"remove-{control.name}",
            on_click=intake.remove_all,
            args=(workspace, control),
        )
        return
    with st.container(horizontal=True, gap="xsmall"):
        for upload, source in zip(
            control.shown(workspace), control.sources(workspace), strict=True
        ):
            with st.container(horizontal=True, gap="xsmall", width="content"):
                st.button(
                    escape(source.name),
                    icon=":material/close:",
                    help="Remove this file.",
                    key=f"remove-{control.name}-{upload.serial}",
                    on_click=intake.remove,
                    args=(workspace, control, upload.serial),
                )
                if isinstance(control, TraitFiles):
                    _matched_trait(workspace, control, upload.serial, source)


def _matched_trait(workspace: Workspace, control: File, serial: int, source: Source) -> None:
    def match(trait: str | None) -> None:
        intake.amend(workspace, control, serial, trait=trait or "")

    st.selectbox(
        f"Trait in {escape(source.name)}",
        workspace.all_traits,
        index=None,
        placeholder="Traits as it names them",
        label_visibility="collapsed",
        width=220,
        **controls.bound(f"trait-of-{serial}", source.trait, match),
    )


def _path_box(workspace: Workspace, control: File, key: str) -> None:
    def take() -> None:
        text, st.session_state[key] = st.session_state[key].strip(), ""
        if text:
            intake.add(workspace, control, [Source(Path(text).expanduser())])

    st.text_input(
        "Path on this computer",
        placeholder="Or type a path on this computer",
        label_visibility="collapsed",
        icon=":material/folder_open:",
        key=key,
        on_change=take,
    )
