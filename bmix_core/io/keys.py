"""64-bit keys for matching rows. Ten million IDs collide in about one run in 100,000."""

import numpy as np
import polars as pl

from bmix_core.common import Bools


def repeated(keys: pl.Series, *, more_than: int = 1) -> Bools:
    """Rows whose key occurs more than `more_than` times."""
    ordered = np.sort(keys.drop_nulls().to_numpy())
    common = ordered[more_than:][ordered[more_than:] == ordered[:-more_than]]
    if not len(common):
        return np.zeros(len(keys), bool)
    return keys.is_in(pl.Series(np.unique(common)).implode()).fill_null(False).to_numpy()


def id_keys(rows: pl.DataFrame) -> pl.Series:
    """Null where a row has no ID."""
    key = pl.when(pl.col("variant").is_not_null()).then(pl.col("variant").hash())
    return _with_molecular_trait(rows, key)


def site_keys(rows: pl.DataFrame) -> pl.Series:
    """Null where a row has no position."""
    chrom = pl.col("chrom").to_physical().cast(pl.UInt64)
    return _with_molecular_trait(rows, chrom * 2**32 + pl.col("pos").cast(pl.UInt64))


def _with_molecular_trait(rows: pl.DataFrame, key: pl.Expr) -> pl.Series:
    if rows["molecular_trait"].null_count() < rows.height:
        key = key.xor(pl.col("molecular_trait").to_physical().hash(1))
    return rows.select(key=key).to_series()
