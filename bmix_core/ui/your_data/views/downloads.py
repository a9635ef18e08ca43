"""The files that `bmix fit` would write, each built only when its button is clicked."""

import io
import zipfile
from collections.abc import Mapping
from functools import partial
from typing import BinaryIO, cast

import streamlit as st
from isal import igzip

from bmix_core.analysis.analysis import Analysis
from bmix_core.report.folder import CONTENTS, Writer, result_files
from bmix_core.report.methods import methods_paragraph
from bmix_core.ui import layout
from bmix_core.ui.server import limits
from bmix_core.ui.text import escape
from bmix_core.ui.your_data import costs, messages, requests
from bmix_core.ui.your_data.form import widgets
from bmix_core.ui.your_data.form.kinds import Section
from bmix_core.ui.your_data.workspace import Workspace

MAX_PLAIN_CELLS = 250_000
_MEDIA_TYPES = {"gz": "application/gzip", "zip": "application/zip"}


def show(workspace: Workspace, analysis: Analysis) -> None:
    listing, record = st.columns([6, 5], gap="large")
    with record:
        layout.section("Extras")
        st.toggle(
            "Variants as Parquet",
            help="Smaller and much quicker than TSV for large results.",
            **workspace.bind("parquet"),
        )
        for control in requests.applying(workspace, Section.DOWNLOAD):
            widgets.draw(workspace, control)
        analysis = analysis.asking(**vars(requests.whole(workspace)))
        layout.section("The same analysis as a command")
        messages.offer_command(workspace, key="command")
        layout.section("Methods")
        st.caption(escape(methods_paragraph(analysis)))
    with listing, messages.showing_errors(workspace):
        layout.section("Files")
        draws = analysis.request.samples * int(analysis.calls().sum()) * len(analysis.traits)
        costs.require(draws, limits.current().uploaded_cells, "posterior samples × calls × traits")
        files = files_of(analysis, parquet=workspace["parquet"])
        _button("Everything as a zip", "bmix-results.zip", partial(_zip, files), primary=True)
        for name in sorted(files, key=lambda name: not name.startswith(("report.", "variants."))):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                _button(escape(name), name, files[name])
                st.container().caption(CONTENTS.get(name.partition(".")[0], ""))


def content(write: Writer) -> bytes:
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def files_of(analysis: Analysis, *, parquet: bool) -> dict[str, Writer]:
    """A large table is gzipped here; the web server would do so ten times more slowly."""
    files = result_files(analysis, parquet=parquet)
    if not parquet and analysis.mean.size > MAX_PLAIN_CELLS:
        files["variants.tsv.gz"] = partial(_gzip, files.pop("variants.tsv"))
    return files


def _gzip(write: Writer, target: BinaryIO) -> None:
    with igzip.IGzipFile(fileobj=target, mode="wb", compresslevel=1) as packed:
        write(cast(BinaryIO, packed))


def _zip(files: Mapping[str, Writer], target: BinaryIO) -> None:
    with zipfile.ZipFile(target, "w", compresslevel=1) as archive:
        for name, write in files.items():
            is_packed = name.endswith((".gz", ".parquet"))
            method = zipfile.ZIP_STORED if is_packed else zipfile.ZIP_DEFLATED
            archive.writestr(name, content(write), method)


def _button(label: str, name: str, write: Writer, *, primary: bool = False) -> None:
    st.download_button(
        label,
        partial(content, write),
        name,
        mime=_MEDIA_TYPES.get(name.rpartition(".")[2], "application/octet-stream"),
        type="primary" if primary else "secondary",
        icon=":material/download:",
        on_click="ignore",
        width=190,
    )
