"""What a fit left out of data that was read, as rows of `dropped.tsv`."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from bmix_core.analysis.dataset import Dataset
from bmix_core.common import Ints
from bmix_core.io.associations.blocks import DROPPED_SCHEMA
from bmix_core.model.fine_mapping import FineMapping
from bmix_core.model.result import Result


def listed(data: Dataset, rows: Ints, reason: str, file: str | None = None) -> pl.DataFrame:
    table = data.variants[rows].select(
        file=pl.lit(file), line=None, variant="variant", reason=pl.lit(reason)
    )
    return table.cast(pl.Schema(DROPPED_SCHEMA))


def listed_cells(result: Result, data: Dataset) -> Iterator[pl.DataFrame]:
    """Single results that were treated as missing, or gave no signal. Their variants stay."""
    traits, files = result.model.traits, dict(zip(data.traits, data.trait_files, strict=False))
    reasons: dict[tuple[int, str], list[int]] = {}
    sparse = result.observations.set_aside
    for trait, row in [] if sparse is None else np.argwhere(sparse.T).tolist():
        reasons.setdefault((trait, "too few carriers for a normal statistic"), []).append(row)
    mapping = result.fine_mapping or FineMapping(())
    for what, cells in (
        ("not used in fine-mapping", mapping.set_aside),
        ("a significant peak with no signal", mapping.unexplained),
    ):
        for row, trait, reason in cells:
            reasons.setdefault((trait, f"{what}: {reason}"), []).append(row)
    for (trait, reason), rows in reasons.items():
        yield listed(data, np.array(rows), f"{traits[trait]}: {reason}", files.get(traits[trait]))
