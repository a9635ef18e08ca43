"""The files of an analysis: for a folder, whole or not at all, or one by one for downloads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import BinaryIO

from bmix_core.analysis.analysis import Analysis
from bmix_core.analysis.request import Request
from bmix_core.analysis.tables import TABLES
from bmix_core.common import Progress, no_progress
from bmix_core.io.folders import check_output_folder, output_folder
from bmix_core.io.model_file import model_to_json
from bmix_core.io.output import Table, TableFormat, write_table
from bmix_core.report.page import render_report

type Writer = Callable[[BinaryIO], object]

CONTENTS = {
    "report": "Findings, figures, checks and methods in one page that works offline.",
    **{name: offered.about for name, offered in TABLES.items()},
    "model": "The fitted model, to score other variants with.",
}
"""What each file holds, by its name without the suffix."""
_ALWAYS = ("model.json", "report.html", "patterns.tsv", "groups.tsv", "dropped.tsv")
_OWN = {*_ALWAYS, "variants.parquet", *(f"{name}.tsv" for name in TABLES)}


def check_folder(request: Request, folder: Path, *, parquet: bool, overwrite: bool) -> None:
    """Refuse before the long work what `write_results` would refuse after it."""
    writes = [*_ALWAYS, "variants.parquet" if parquet else "variants.tsv"]
    writes += ["samples.tsv"] * bool(request.samples)
    check_output_folder(folder, own=_OWN, overwrite=overwrite, writes=writes, inputs=request.paths)


def result_files(analysis: Analysis, *, parquet: bool = False) -> dict[str, Writer]:
    """Each file's name, and the function that writes its content to an open file."""

    def table(build: Callable[[Analysis], Table], kind: TableFormat, file: BinaryIO) -> None:
        write_table(build(analysis), file, kind=kind)

    writers: dict[str, Writer] = {}
    for name, offered in TABLES.items():
        kind: TableFormat = "parquet" if parquet and name == "variants" else "tsv"
        if offered.is_there(analysis):
            writers[f"{name}.{kind}"] = partial(table, offered.build, kind)
    writers["model.json"] = lambda file: file.write(model_to_json(analysis.model).encode())
    writers["report.html"] = lambda file: file.write(render_report(analysis).encode())
    return writers


def write_results(
    analysis: Analysis,
    folder: Path | str,
    *,
    parquet: bool = False,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> list[str]:
    """Write the tables, `model.json` and `report.html`, and return the files' names."""
    writers = result_files(analysis, parquet=parquet)
    largest, *rest = writers
    inputs = [*analysis.request.paths, *(Path(file.name) for file in analysis.files)]
    with (
        output_folder(Path(folder), own=_OWN, overwrite=overwrite, inputs=inputs) as staged,
        ThreadPoolExecutor(1) as side,
    ):

        def write(name: str) -> None:
            with (staged / name).open("wb") as file:
                writers[name](file)

        # The report is drawn while the table of variants waits for the disk.
        others = side.map(write, rest)
        progress(f"Writing {largest}", 0.0)
        write(largest)
        progress("Writing the report", 0.5)
        list(others)
    return list(writers)
