"""Open a source as a table, by what its first bytes say it is."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from bmix_core.errors import InputError
from bmix_core.io.sources import Limits, Source
from bmix_core.io.tables.headers import find_header
from bmix_core.io.tables.streams import ZIP
from bmix_core.io.tables.table import (
    LINE,
    PREVIEW_ROWS,
    Batches,
    Table,
    check_expansion,
    check_size,
    unique_names,
)
from bmix_core.io.tables.text import Namer, open_text
from bmix_core.io.tables.vcf import is_vcf, unpack_vcf

_BATCH_CELLS = 2_000_000
_MAX_SHEET_CELLS = 30_000_000


def open_table(source: Source, limits: Limits, *, namer: Namer | None = None) -> Table:
    with source.open() as raw:
        magic = raw.read(4)
    if magic == b"PAR1":
        table = open_parquet(source, limits)
    elif magic == ZIP and _is_workbook(source):
        table = _open_excel(source, limits)
    else:
        table = open_text(source, limits, namer=namer)
    if not table.preview:
        raise InputError(
            f"{source} has a header but no rows. Check that the program that wrote it finished."
        )
    return unpack_vcf(table) if is_vcf(table) else table


@contextmanager
def _readable(source: Source, kind: str, *errors: type[BaseException]) -> Iterator[None]:
    errors += (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
    try:
        yield
    except errors as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{source} is not a readable {kind} ({cause}). It may be truncated: "
            "get it again, or save it as tab-separated text."
        ) from error


def _content(source: Source) -> bytes | Path:
    return Path(source.path).absolute() if source.data is None else source.data


def _as_rows(frame: pl.DataFrame) -> list[list[str]]:
    return [["" if cell is None else str(cell).strip() for cell in row] for row in frame.rows()]


def parquet_metadata(source: Source) -> Any:
    from pyarrow import ArrowException, parquet

    with _readable(source, "Parquet file", ArrowException), source.open() as raw:
        return parquet.read_metadata(raw)


def open_parquet(source: Source, limits: Limits, rows: range | None = None) -> Table:
    """`rows` restricts the batches, but not the preview, to a part of the file."""
    about = parquet_metadata(source)
    rows = range(about.num_rows) if rows is None else rows
    with _readable(source, "Parquet file"):
        n_bytes = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        # Encodings store a constant column in almost nothing, so count the cells too.
        n_bytes = max(n_bytes, 4 * about.num_rows * about.num_columns)
        check_size(
            source, limits, n_bytes=n_bytes, n_rows=about.num_rows, n_columns=about.num_columns
        )
        scan = pl.scan_parquet(_content(source), glob=False, hive_partitioning=False)
        scan = scan.select(~pl.selectors.nested())
        stored = scan.collect_schema().names()
        header = unique_names(stored)
        scan = scan.rename(dict(zip(stored, header, strict=True)))
        preview = _as_rows(scan.head(PREVIEW_ROWS).collect())

    def batches(columns: Sequence[str]) -> Batches:
        wanted = scan.select(pl.selectors.by_name(*columns)).slice(rows.start, len(rows))
        wanted = wanted.with_row_index(LINE, rows.start + 1)
        with _readable(source, "Parquet file"):
            for frame in wanted.collect_batches(chunk_size=_BATCH_CELLS // len(columns)):
                yield frame, frame[LINE][-1] / about.num_rows if frame.height else 1.0

    return Table(source, header, preview, batches)


def _is_workbook(source: Source) -> bool:
    with _readable(source, "Excel workbook or zip file", zipfile.BadZipFile), source.open() as raw:
        return "[Content_Types].xml" in zipfile.ZipFile(raw).namelist()


def _open_excel(source: Source, limits: Limits) -> Table:
    import fastexcel

    with _readable(source, "Excel workbook", zipfile.BadZipFile, fastexcel.FastExcelError):
        with source.open() as raw, zipfile.ZipFile(raw) as archive:
            n_bytes = sum(part.file_size for part in archive.infolist())
            n_packed = sum(part.compress_size for part in archive.infolist())
            check_size(source, limits, n_bytes=n_bytes)
            check_expansion(source, limits, n_bytes, n_packed)
            for part in archive.namelist():
                _check_extent(source, limits, archive.read(part))
        book = fastexcel.read_excel(_content(source))
        # The results are on the largest sheet; the others are usually legends.
        name = max(book.sheet_names, key=lambda name: book.load_sheet(name, n_rows=0).total_height)
        text, numbers = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
            for dtype in ("string", "float")
        )
    check_size(source, limits, n_rows=text.height, n_columns=text.width)
    if text.is_empty():
        raise InputError(f"{source} is empty. Put the results on one of its sheets.")
    cells = pl.DataFrame(map(_exact_text, text, numbers, strict=False))
    rows = _as_rows(cells.head(PREVIEW_ROWS))
    index, names = find_header(source, rows)
    cells.columns = header = unique_names(names)
    body = cells.with_row_index(LINE, 1).slice(index + 1)
    return Table(
        source,
        header,
        [row for row in rows[index + 1 :] if any(row)],
        lambda columns: iter([(body.select(pl.selectors.by_name(LINE, *columns)), 1.0)]),
        remark=f"Only the largest sheet, {name!r}, was read." if len(book.sheet_names) > 1 else "",
    )


def _check_extent(source: Source, limits: Limits, sheet: bytes) -> None:
    """The workbook reader allocates every cell up to the farthest, however empty the sheet."""
    text = pl.Series([sheet.decode(errors="replace")])
    cells = text.str.extract_all(r"""\sr\s*=\s*["'][A-Za-z]*\d+""").explode().drop_nulls()
    if cells.is_empty():
        return
    n_rows = cells.str.extract(r"(\d+)").cast(pl.Float64).to_numpy().max()
    letters = cells.str.extract(r"([A-Za-z]*)\d").str.to_uppercase().unique()
    last = max(letters, key=lambda name: (len(name), name))
    n_columns = sum((ord(letter) - 64) * 26**i for i, letter in enumerate(last[::-1][:4]))
    most = min(_MAX_SHEET_CELLS, limits.max_bytes // 32)
    if n_rows * n_columns > most:
        raise InputError(
            f"{source} has a sheet that reaches cell {last[:4]}{n_rows:.0f}, past the limit of "
            f"{most:,} cells. Delete stray cells, or save the table as tab-separated text."
        )


def _exact_text(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The workbook reader rounds numbers that it turns into text, so write fractions afresh."""
    is_fraction = ((numbers != numbers.floor()) & numbers.is_finite()).fill_null(False)
    return numbers.cast(pl.String).zip_with(is_fraction, text)
