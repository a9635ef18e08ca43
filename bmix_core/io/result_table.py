"""A result as the table `variants.tsv`, without copying its arrays."""

import polars as pl

from bmix_core.model.result import Result


def result_table(variants: pl.DataFrame, result: Result) -> pl.DataFrame:
    """`variants` holds the columns that identify each row."""
    columns = result.columns()
    names = pl.Series(result.pattern_names, dtype=pl.Enum(result.pattern_names))
    columns["best_pattern"] = names.gather(columns["best_pattern"])
    return variants.hstack(pl.DataFrame(columns))
