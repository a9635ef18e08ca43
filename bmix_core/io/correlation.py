"""A square matrix over traits, from a file with or without their names."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from bmix_core.common import Floats
from bmix_core.errors import InputError
from bmix_core.io.sources import DEFAULT_LIMITS, Source
from bmix_core.io.tables.cells import is_number, numbers
from bmix_core.io.tables.text import first_rows
from bmix_core.model.data.noise import check_correlation
from bmix_core.model.data.observations import by_columns, in_order_of

if TYPE_CHECKING:
    import pandas as pd

_MAX_BYTES = 2**22


def _read_matrix(source: Source, traits: Sequence[str]) -> pd.DataFrame | Floats:
    """A frame with the same labels on rows and columns, or an array if the file has no names.

    The numbering that R and pandas give an unnamed matrix counts only if `traits` are so named.
    """
    import pandas as pd

    with source.open() as raw:
        if not 0 < len(raw.read(_MAX_BYTES)) < _MAX_BYTES:
            raise InputError(f"{source} is not a small table. Save the matrix as TSV or CSV.")
    rows = first_rows(source, DEFAULT_LIMITS, DEFAULT_LIMITS.max_columns)
    rows = [row if row[-1] else row[:-1] for row in rows]
    while len(rows) > 2 and (sum(map(bool, rows[0])) < 2 or rows[0][0].startswith("#")):
        del rows[0]  # a title
    has_header = not all(map(is_number, rows[0][1:])) or len(rows) > len(rows[-1]) or not rows[0][0]
    has_header |= len(rows[0]) == len(rows[-1]) - 1
    header, body = (rows[0], rows[1:]) if has_header else ([], rows)
    size = len(body)
    widths = {len(row) for row in body}
    if widths not in ({size}, {size + 1}) or (header and len(header) < size):
        raise InputError(
            f"{source} is not a square matrix: it has {size} rows of numbers, and rows of "
            f"{sorted(widths)} cells. Give one row and one column for each trait."
        )
    matrix = np.array([_numbers(source, row[-size:], index) for index, row in enumerate(body)])
    row_names = [row[0] for row in body] if widths == {size + 1} else []
    names = header[-size:] or row_names
    if sorted(row_names) == sorted(names) != [] or not all(map(is_number, row_names)):
        matrix = by_columns(names, pd.DataFrame(matrix.T, columns=row_names), str(source))
        matrix = matrix.to_numpy().T
    is_numbering = all(is_number(name.lstrip("VX")) for name in names)
    if is_numbering and not set(traits) <= set(names):
        return matrix
    return pd.DataFrame(matrix, index=names, columns=names)


def read_correlation(source: Source, traits: Sequence[str]) -> Floats:
    """The matrix in the order of `traits`. With names, it may hold further traits."""
    matrix = np.asarray(in_order_of(traits, _read_matrix(source, traits), str(source)))
    try:
        return check_correlation(matrix, len(traits))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _numbers(source: Source, cells: list[str], index: int) -> Floats:
    values = numbers(pl.Series(cells))
    if not np.isfinite(values).all():
        column = int(np.isfinite(values).argmin())
        raise InputError(
            f"{source}, row {index + 1}, column {column + 1} of the matrix: {cells[column]!r} is "
            "not a number. Fill in the whole matrix."
        )
    return values
