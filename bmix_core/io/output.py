"""Tables that are safe in a spreadsheet."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal

import polars as pl

type TableFormat = Literal["tsv", "parquet"]
Table = pl.DataFrame | Iterator[pl.DataFrame]
"""Whole, or in consecutive pieces."""

_FORMULA = r"^(\s*[=+\-@].|[\t\r])"  # a lone "-" is an allele, and harmless


def write_table(table: Table, target: Path | BinaryIO, *, kind: TableFormat | None = None) -> None:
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
    pieces = [table] if isinstance(table, pl.DataFrame) else table
    if kind == "parquet":
        as_text = pl.selectors.categorical() | pl.selectors.enum()
        _without_nan(pl.concat(pieces)).with_columns(as_text.cast(pl.String)).sink_parquet(target)
        return
    for number, piece in enumerate(pieces):
        risky = [pl.nth(index) for index, column in enumerate(piece) if _has_formula(column)]
        names = _defused(pl.Series(piece.columns, dtype=pl.String))
        rows = _without_nan(piece).with_columns(_defused(one.cast(pl.String)) for one in risky)
        rows = rows.rename(dict(zip(piece.columns, names, strict=True)))
        rows.sink_csv(target, separator="\t", null_value="NA", include_header=number == 0)


def table_bytes(table: Table, *, kind: TableFormat = "tsv") -> bytes:
    """What `write_table` would write, for a download."""
    buffer = io.BytesIO()
    write_table(table, buffer, kind=kind)
    return buffer.getvalue()


def as_pandas(table: Table) -> Any:
    """The frame that pandas reads from this table's file."""
    import pandas as pd

    text = table_bytes(table)
    has_rows = text.index(b"\n") < len(text) - 1
    return pd.read_csv(io.BytesIO(text), sep="\t", engine="pyarrow" if has_rows else "c")


def _without_nan(table: pl.DataFrame) -> pl.LazyFrame:
    gappy = [i for i, one in enumerate(table) if one.dtype.is_float() and one.is_nan().any()]
    return table.lazy().with_columns(pl.nth(index).fill_nan(None) for index in gappy)


def _has_formula(column: pl.Series) -> bool:
    if isinstance(column.dtype, pl.Categorical | pl.Enum):
        column = column.unique().cast(pl.String)
    return column.dtype == pl.String and bool(column.str.contains(_FORMULA).any())


def _defused[Text: (pl.Series, pl.Expr)](text: Text) -> Text:
    return text.str.replace(_FORMULA, "'$1")
