"""The one `Request` that a visitor's controls stand for. The fit and the command both follow it."""

from collections.abc import Iterable, Iterator
from typing import Any

from bmix_core.analysis.request import Request
from bmix_core.io.sources import Source
from bmix_core.model.options import AnalysisKind
from bmix_core.ui.links import state
from bmix_core.ui.your_data import example
from bmix_core.ui.your_data.form.files import File
from bmix_core.ui.your_data.form.kinds import AFTER_THE_FIT, Control, Section
from bmix_core.ui.your_data.form.table import CONTROLS
from bmix_core.ui.your_data.workspace import Upload, Workspace


def applying(workspace: Workspace, *sections: Section) -> list[Control]:
    """The controls that this analysis has. No other is drawn, and no other reaches the request."""
    genotypes = workspace.uses_genotypes
    method = CONTROLS["method"].shown(workspace) if genotypes else "marginal"
    setting = AnalysisKind(genotypes, method, saved_model=CONTROLS["model"].is_changed(workspace))
    specs = Request.specs()
    return [
        control
        for control in CONTROLS.values()
        if (not sections or control.section in sections)
        and not setting.unmet(specs[control.name])
        and control.when(workspace)
    ]


def applies(workspace: Workspace, name: str) -> bool:
    return CONTROLS[name] in applying(workspace)


def data_controls(workspace: Workspace) -> list[File]:
    return [control for control in applying(workspace, Section.DATA) if isinstance(control, File)]


def has_data(workspace: Workspace) -> bool:
    return any(control.shown(workspace) for control in data_controls(workspace))


def reading(workspace: Workspace, *, without: tuple[str, ...] = ()) -> Request:
    """As much of the request as decides what is read."""
    return _of(workspace, [c for c in applying(workspace) if c.reads and c.name not in without])


def fitting(workspace: Workspace) -> Request:
    """As much of the request as decides the fit."""
    return _of(workspace, [c for c in applying(workspace) if c.section not in AFTER_THE_FIT])


def whole(workspace: Workspace) -> Request:
    return _of(workspace, applying(workspace), fdr=state.values()["fdr"])


def held_files(
    workspace: Workspace, controls: Iterable[Control] | None = None
) -> Iterator[tuple[File, Upload, Source]]:
    """Each file in use: its control, the file as given, and the file as the request has it."""
    for control in applying(workspace) if controls is None else controls:
        for part in control.parts(workspace):
            if isinstance(part, File):
                pairs = zip(part.shown(workspace), part.sources(workspace), strict=True)
                yield from ((part, upload, source) for upload, source in pairs)


def files_for_command(workspace: Workspace) -> dict[str, bytes]:
    """Those that the command names, and that the visitor does not have under that name."""
    return {
        source.name: source.data
        for _, upload, source in held_files(workspace)
        if source.data is not None
        and (source.name != upload.source.name or example.is_example(upload.source))
    }


def _of(workspace: Workspace, controls: list[Control], **more: Any) -> Request:
    fields = {c.name: c.value(workspace) for c in controls if c.is_changed(workspace)}
    columns = {
        f"{source}:{role}": column
        for _, upload, source in held_files(workspace, controls)
        for role, column in upload.columns.items()
    }
    return Request(**fields, columns=columns, **more)
