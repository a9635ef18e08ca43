"""A result as the table `variants.tsv`."""

import polars as pl

from bmix_core.common import EVERY, Rows
from bmix_core.model.result import Result


def result_table(variants: pl.DataFrame, result: Result, rows: Rows = EVERY) -> pl.DataFrame:
    """`variants` holds the columns that identify each row."""
    codes = result.pattern_codes
    best = pl.Series(codes, dtype=pl.Enum(codes)).gather(result.best_pattern_index[rows])
    return variants[rows].hstack(pl.DataFrame(result.columns(best, rows)))
