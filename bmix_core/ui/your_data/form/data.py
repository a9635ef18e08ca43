"""The top of the page: the visitor's files, and how each was understood."""

from typing import Literal, NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from bmix_core.analysis.dataset import Dataset
from bmix_core.io.sources import Source, trait_names
from bmix_core.report import tables
from bmix_core.ui import controls
from bmix_core.ui.server import limits
from bmix_core.ui.text import escape
from bmix_core.ui.your_data import example, requests
from bmix_core.ui.your_data.form import columns, intake, questions, widgets
from bmix_core.ui.your_data.form.kinds import Section, TraitMenu, TraitsMenu
from bmix_core.ui.your_data.form.table import CONTROLS, INPUTS, PANEL, QUESTIONS
from bmix_core.ui.your_data.workspace import KINDS, Upload, Workspace, choose_kind, kind, start_over

_MAX_UNSCROLLED_FILES = 6


class Row(NamedTuple):
    """The places in one file's row."""

    trait: DeltaGenerator
    description: DeltaGenerator
    columns: DeltaGenerator


def show(workspace: Workspace) -> list[Row]:
    """Returns, for each association file, the places that `describe` fills once it is read."""
    files = INPUTS.sources(workspace)
    top = st.container(horizontal=True, vertical_alignment="center" if files else "bottom")
    with top:
        st.segmented_control(
            "What do you have?",
            list(KINDS),
            format_func=KINDS.__getitem__,
            required=True,
            help="Effects and standard errors per variant, or each individual's own data.",
            **controls.bound("your-kind", kind(), choose_kind),
        )
    if not workspace.uses_genotypes:
        # With files in hand, the drop zone moves up to leave the results more room.
        with top.container(width="stretch") if files else st.container():
            widgets.drop_zone(workspace, INPUTS, "Add more files" * bool(files))
    if others := [c for c in requests.data_controls(workspace) if c is not INPUTS]:
        for column, control in zip(st.columns(len(others)), others, strict=True):
            with column:
                widgets.draw(workspace, control)
    with top:
        _buttons(workspace, files)
    if not files:
        return []
    height: Literal["content"] | int = 400 if len(files) > _MAX_UNSCROLLED_FILES else "content"
    with st.container(border=True, height=height, gap="small"):
        named = zip(INPUTS.shown(workspace), files, trait_names(files), strict=True)
        return [_file_row(workspace, upload.serial, file, trait) for upload, file, trait in named]


def references(workspace: Workspace) -> DeltaGenerator:
    """The LD panel and the genes, beneath the data. Returns the room that is left beside them."""
    controls = requests.applying(workspace, Section.REFERENCES)
    *places, rest = st.columns([1] * len(controls) + [1 + 2 * workspace.uses_genotypes])
    for place, control in zip(places, controls, strict=True):
        with place:
            widgets.draw(workspace, control)
    return rest


def describe(workspace: Workspace, inputs: Dataset, rows: list[Row]) -> None:
    if (data := inputs.genotypes) is not None:
        genotypes = data.genotypes
        n_covariates = 0 if data.covariates is None else data.covariates.shape[1]
        st.caption(
            f"Read {genotypes.n_variants:,} variants, {genotypes.n_individuals:,} individuals and "
            f"{n_covariates} covariates, matched by ID. Traits: {escape(', '.join(data.traits))}."
        )
        return
    files, uploads = INPUTS.sources(workspace), INPUTS.shown(workspace)
    for index, (source, report, row) in enumerate(zip(files, inputs.files, rows, strict=True)):
        traits = f", {len(report.traits)} traits" * (len(report.traits) > 1)
        row.description.caption(
            f"**{escape(source.name)}** · {escape(report.format)}{traits} · "
            f"{report.n_used:,} of {report.n_rows:,} rows used  \n"
            + escape(" ".join(tables.file_details(inputs.files, index)))
            + f" {example.ABOUT}" * example.is_example(source)
        )
        with row.columns:
            columns.button(workspace, uploads[index].serial, source, report)
        # A file on its own needs a name only if its header gave none.
        if len(files) == 1 and (source.trait or report.traits == trait_names(files)):
            with row.trait:
                _trait_name(workspace, uploads[0].serial, source, report.traits[0])


def introduction(workspace: Workspace) -> None:
    """What a visitor without files needs to know."""
    server = limits.current()
    if workspace.uses_genotypes:
        advice = (
            "With genotypes, all variants are fitted together, which separates linked variants "
            f"and gives credible sets. This server takes {server.genotypes:,} variants × "
            f"individuals, and {server.related_individuals:,} individuals if they are related."
        )
    else:
        advice = (
            "Give all variants or a random sample, not only the top hits: the weak ones are what "
            f"teach the model about noise. This server takes {server.uploaded_cells:,} variants × "
            "traits."
        )
    st.caption(
        f"{advice} Uploads may total {intake.total_mib():,} MB. No other visitor can see your "
        "files, and they are deleted when you close or reload this tab.",
        width=760,
    )


def ways_back(workspace: Workspace) -> None:
    """From a change that made the files unreadable."""
    corrected = [(c, u.serial) for c, u, _ in requests.held_files(workspace) if u.columns]

    def forget_columns() -> None:
        for control, serial in corrected:
            intake.amend(workspace, control, serial, columns={})

    if intake.can_go_back(workspace):
        undo = {"label": "Go back to what could be read", "args": (workspace,)}
        st.button(icon=":material/undo:", on_click=intake.go_back, **undo)  # type: ignore[arg-type]
    elif corrected:
        st.button("Undo my column choices", icon=":material/undo:", on_click=forget_columns)


def _buttons(workspace: Workspace, files: list[Source]) -> None:
    if not workspace.uses_genotypes and not files:
        st.button(
            "Load an example",
            type="primary",
            icon=":material/science:",
            help=example.ABOUT,
            on_click=_load_example,
            args=(workspace,),
        )
    if not workspace.uses_genotypes and all(map(example.is_example, files)):
        st.download_button(
            "Template" if files else "Download it as a template",
            example.content,
            example.NAME,
            mime="text/tab-separated-values",
            icon=":material/download:",
            on_click="ignore",
            help="Only `variant` and each trait's `beta_` and `se_` columns are required.",
        )
    if requests.has_data(workspace):
        st.button(
            "Start over",
            icon=":material/delete:",
            help="Delete your files and results, and reset the options.",
            on_click=start_over,
        )


def _load_example(workspace: Workspace) -> None:
    workspace.clear()
    intake.add(workspace, INPUTS, [example.source()])
    intake.add(workspace, PANEL, example.panel())


def _file_row(workspace: Workspace, serial: int, source: Source, trait: str) -> Row:
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        name = st.empty()
        description = st.container(key=f"file-description-{serial}").empty()
        row = Row(name, description, st.empty())
        st.button(
            "Remove",
            type="tertiary",
            icon=":material/close:",
            key=f"remove-inputs-{serial}",
            on_click=intake.remove,
            args=(workspace, INPUTS, serial),
        )
    description.caption(f"**{escape(source.name)}**")
    if len(INPUTS.shown(workspace)) > 1:
        with name:
            _trait_name(workspace, serial, source, trait)
    return row


def _trait_name(workspace: Workspace, serial: int, source: Source, trait: str) -> None:
    def rename(typed: str) -> None:
        # The files of one trait, such as its chromosomes, are renamed together.
        for upload, name in _named(workspace):
            if name == trait:
                intake.amend(
                    workspace, INPUTS, upload.serial, trait=" ".join(typed.split()) or None
                )
        for upload, name in _named(workspace):
            if upload.serial == serial:
                _follow_trait(workspace, trait, name)

    st.text_input(
        f"Trait in {escape(source.name)}",
        label_visibility="collapsed",
        icon=":material/edit:",
        width=160,
        **controls.bound(f"trait-name-{serial}", trait, rename),
    )


def _named(workspace: Workspace) -> list[tuple[Upload, str]]:
    return list(zip(INPUTS.shown(workspace), trait_names(INPUTS.sources(workspace)), strict=True))


def _follow_trait(workspace: Workspace, old: str, new: str) -> None:
    """What was chosen under a trait's old name stays chosen."""
    for name, state in list(workspace.options.items()):
        control = CONTROLS.get(name)
        if isinstance(control, TraitsMenu):
            workspace.set(name, list(dict.fromkeys(new if t == old else t for t in state)))
        elif isinstance(control, TraitMenu) and state == old:
            workspace.set(name, new)
        elif control is QUESTIONS:
            workspace.set(
                name, tuple(questions.with_trait_renamed(text, old, new) for text in state)
            )
    for files, upload, _ in list(requests.held_files(workspace)):
        if files is not INPUTS and upload.trait == old:
            intake.amend(workspace, files, upload.serial, trait=new)
