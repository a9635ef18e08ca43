"""Result folders that appear whole or not at all, and tables that are safe in a spreadsheet."""

import io
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal, TypeVar

import polars as pl

from bmix_core.errors import InputError

RESULT_FILES = (
    "variants.tsv",
    "variants.parquet",
    "patterns.tsv",
    "dropped.tsv",
    "loci.tsv",
    "groups.tsv",
    "sharing.tsv",
    "credible_sets.tsv",
    "samples.tsv",
    "model.json",
    "report.html",
)
TableFormat = Literal["tsv", "parquet"]
Text = TypeVar("Text", pl.Series, pl.Expr)

_STAGING = ".bmix-partial-"
_FORMULA = r"^(\s*[=+\-@].|[\t\r])"  # a lone "-" is an allele, and harmless


def check_output_folder(
    folder: Path, *, overwrite: bool = False, own: Collection[str] = RESULT_FILES
) -> None:
    """Raise now what `output_folder` would raise after the work. `own` names what bmix writes."""
    with explained_failures(folder):
        nearest = next(
            path for path in (folder, *folder.absolute().parents) if os.path.lexists(path)
        )
        if not nearest.is_dir():
            raise InputError(f"{nearest} is not a folder. Choose another --out.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"{nearest} cannot be written to. Choose another --out.")
        _check_earlier(folder, own, overwrite)


def _check_earlier(folder: Path, names: Collection[str], overwrite: bool) -> list[Path]:
    earlier = [folder / name for name in names if os.path.lexists(folder / name)]
    if earlier and not overwrite:
        raise InputError(
            f"{folder} already holds results ({earlier[0].name}). "
            "Choose another --out, or replace them with --overwrite."
        )
    for path in earlier:
        if path.is_dir() and not path.is_symlink():
            raise InputError(f"{path} is a folder, not an earlier result. Move it away.")
    return earlier


@contextmanager
def output_folder(
    folder: Path, *, overwrite: bool = False, own: Collection[str] = RESULT_FILES
) -> Iterator[Path]:
    """Yield a hidden folder to write into; its files move to `folder` only if all goes well.

    With `overwrite`, every earlier file named in `own` goes, so that two runs never mix.
    Other files in `folder` are left alone.
    """
    check_output_folder(folder, overwrite=overwrite, own=own)
    with explained_failures(folder):
        # An existing folder may be a mount point, which cannot be replaced by renaming.
        home = folder if folder.exists() else folder.absolute().parent
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_STAGING, dir=home) as scratch:
            staged = Path(scratch, "new")
            staged.mkdir()
            yield staged
            if folder.exists():
                _swap_in(staged, folder, own, overwrite)
            else:
                staged.rename(folder)


def _swap_in(staged: Path, folder: Path, own: Collection[str], overwrite: bool) -> None:
    new = sorted(staged.iterdir())
    earlier = _check_earlier(folder, sorted({*own, *(path.name for path in new)}), overwrite)
    aside = staged.with_name("old")
    aside.mkdir()
    moves = [(path, aside / path.name) for path in earlier]
    moves += [(path, folder / path.name) for path in new]
    done = []
    try:
        for source, destination in moves:
            source.rename(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            shutil.move(destination, source)
        raise


@contextmanager
def explained_failures(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"The results cannot be written to {folder}: {error.strerror or error}. "
            "Free some space, or choose another --out."
        ) from error


def write_table(
    table: pl.DataFrame, target: Path | BinaryIO, *, kind: TableFormat | None = None
) -> None:
    """Write TSV or Parquet, by default as the path's suffix says. NaN is written as missing.

    Numbers keep every digit. In TSV, text that a spreadsheet would run as a formula gets a
    leading apostrophe, which bmix's readers remove.
    """
    if isinstance(target, Path):
        with target.open("wb") as file:
            write_table(
                table, file, kind=kind or ("parquet" if target.suffix == ".parquet" else "tsv")
            )
        return
    gappy = [
        i for i, column in enumerate(table) if column.dtype.is_float() and column.is_nan().any()
    ]
    rows = table.lazy().with_columns(pl.nth(index).fill_nan(None) for index in gappy)
    if kind == "parquet":
        as_text = pl.selectors.categorical() | pl.selectors.enum()
        rows.with_columns(as_text.cast(pl.String)).sink_parquet(target)
        return
    risky = [pl.nth(index) for index, column in enumerate(table) if _has_formula(column)]
    names = _defused(pl.Series(table.columns, dtype=pl.String))
    rows = rows.with_columns(_defused(column.cast(pl.String)) for column in risky)
    rows = rows.rename(dict(zip(table.columns, names, strict=True)))
    rows.sink_csv(target, separator="\t", null_value="NA")


def table_bytes(table: pl.DataFrame, *, kind: TableFormat = "tsv") -> bytes:
    """What `write_table` would write, for a download."""
    buffer = io.BytesIO()
    write_table(table, buffer, kind=kind)
    return buffer.getvalue()


def _has_formula(column: pl.Series) -> bool:
    if isinstance(column.dtype, pl.Categorical | pl.Enum):
        column = column.unique().cast(pl.String)
    return column.dtype == pl.String and bool(column.str.contains(_FORMULA).any())


def _defused(text: Text) -> Text:
    return text.str.replace(_FORMULA, "'$1")
