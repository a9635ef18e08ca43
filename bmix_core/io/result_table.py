"""A result as the table `variants.tsv`, without copying its arrays."""

import polars as pl

from bmix_core.model.result import Result


def result_table(variants: pl.DataFrame, result: Result) -> pl.DataFrame:
    """`variants` holds the columns that identify each row."""
    columns = result.columns()
    codes = result.model.pattern_codes
    columns["best_pattern"] = pl.Series(codes, dtype=pl.Enum(codes)).gather(columns["best_pattern"])
    return variants.hstack(pl.DataFrame(columns))
