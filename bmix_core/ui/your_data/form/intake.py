"""Taking and removing files. Each is judged alone, so a wrong one costs no good one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from bmix_core.errors import InputError, Remedy
from bmix_core.io.sources import Source
from bmix_core.ui.server import limits
from bmix_core.ui.your_data import messages, requests
from bmix_core.ui.your_data.form.files import File, Files, Prefixed
from bmix_core.ui.your_data.form.kinds import Menu, Section
from bmix_core.ui.your_data.form.recognition import Content, recognise
from bmix_core.ui.your_data.form.table import CONTROLS, INPUTS
from bmix_core.ui.your_data.workspace import KINDS, Upload, Uploads, Workspace, studies

_MAX_FILES = 500  # twenty traits, a file for each chromosome


def total_mib() -> int:
    """The most that one visitor's uploads may take together."""
    return 2 * limits.current().upload_mib


def add(workspace: Workspace, control: File, sources: Sequence[Source]) -> None:
    held, refusals = control.shown(workspace), []
    for source in sources:
        try:
            _check_content(workspace, control, source)
            joined = control.joined(held, Upload(next(workspace.serials), source))
            _check_size(workspace, control, joined)
        except InputError as error:
            refusals.append(error.with_traceback(None))
        else:
            held = joined
    if held != control.shown(workspace):
        workspace.set(control.name, held)
    workspace.refusals = {control.name: refusals}


def amend(workspace: Workspace, control: File, serial: int, **changes: Any) -> None:
    """Change what is said about one upload."""
    held = (replace(u, **changes) if u.serial == serial else u for u in control.shown(workspace))
    workspace.set(control.name, Uploads(held))


def remove(workspace: Workspace, control: File, serial: int) -> None:
    """Nothing of the file is kept, and nothing of the study once its last file has gone."""
    workspace.set(control.name, Uploads(u for u in control.shown(workspace) if u.serial != serial))
    if control.section is Section.DATA and not requests.has_data(workspace):
        workspace.clear()
    if serial in workspace.fitted_from:
        workspace.keep(None)
    if control.reads:
        workspace.forget_reading()


def remove_all(workspace: Workspace, control: File) -> None:
    for upload in control.shown(workspace):
        remove(workspace, control, upload.serial)


def note_readable(workspace: Workspace) -> None:
    workspace.readable = _reading_state(workspace)


def can_go_back(workspace: Workspace) -> bool:
    return workspace.readable not in (None, _reading_state(workspace))


def go_back(workspace: Workspace) -> None:
    """To the files and choices that were last readable."""
    for name, state in (workspace.readable or {}).items():
        workspace.set(name, state)


def turn_away_newcomer(workspace: Workspace, error: InputError) -> bool:
    """Refuse a file after all, if it alone made readable data unreadable, and say whether."""
    before, now = workspace.readable, _reading_state(workspace)
    changed = [name for name in now if before and now[name] != before[name]]
    if len(changed) != 1 or isinstance(error, messages.PAST_A_LIMIT):
        return False
    control = CONTROLS[changed[0]]
    # Where there are several files, the others are still there and the visitor can remove it.
    if not isinstance(control, File) or isinstance(control, Files):
        return False
    newcomer = control.words(workspace)
    go_back(workspace)
    kept = f", so {control.words(workspace)} stays" * control.is_changed(workspace)
    workspace.refusals[control.name] = [InputError(f"{newcomer} was not taken{kept}."), error]
    return True


def _reading_state(workspace: Workspace) -> dict[str, Any]:
    return {c.name: workspace.options.get(c.name, c.initial) for c in CONTROLS.values() if c.reads}


def _check_content(workspace: Workspace, control: File, source: Source) -> None:
    if isinstance(control, Prefixed) and control.takes(source):
        return
    content = recognise(source)
    # A kinship matrix may have a column of IDs.
    is_kinship = content is Content.INDIVIDUALS and control.name == "kinship_file"
    if (
        content not in (None, control.holds)
        and not is_kinship
        and (places := list(_places(workspace, content)))
    ):
        raise InputError(f"{source.name} was not taken here: it is {content.value}.", *places)
    if isinstance(control, Prefixed):
        raise InputError(
            f"{source.name} was not taken: it is none of {', '.join(control.suffixes)}.",
            Remedy("convert it; the help beside the drop zone says how"),
        )
    control.check(source)


def _places(workspace: Workspace, content: Content) -> Iterator[Remedy]:
    applying = requests.applying(workspace)
    for control in CONTROLS.values():
        if isinstance(control, Menu) and control in applying:
            for choice, further in control.more.items():
                if isinstance(further, File) and further.holds is content:
                    yield Remedy(f"drop it on “{further.label}”", control.name, choice)
        elif not isinstance(control, File) or control.holds is not content:
            continue
        elif control in applying:
            yield Remedy(f"drop it on {messages.spelling(control.name)}")
        elif control.needed_as and control.section is Section.DATA:
            kind = KINDS["associations" if control is INPUTS else "genotypes"]
            yield Remedy(f"choose “{kind}” at the top and drop it on “{control.label}”")


def _check_size(workspace: Workspace, control: File, joined: Uploads) -> None:
    if len(joined) > _MAX_FILES:
        raise InputError(f"The page takes at most {_MAX_FILES} files here. Add fewer.")
    replaced = control.shown(workspace)
    others = [u for study in studies().values() for u in study.uploads() if u not in replaced]
    limits.require(
        sum(len(upload.source.data or b"") for upload in (*others, *joined)) // limits.MIB,
        total_mib(),
        "MiB of uploads",
        command="bmix app --allow-paths",
    )
