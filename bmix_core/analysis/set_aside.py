"""What a fit left out of data that was read, as rows of `dropped.tsv`."""

import numpy as np
import polars as pl

from bmix_core.analysis.dataset import Dataset
from bmix_core.common import Bools
from bmix_core.io.associations.blocks import DROPPED_SCHEMA
from bmix_core.model.result import Result


def listed_variants(data: Dataset, unwanted: Bools, reason: str) -> pl.DataFrame:
    rows = data.variants.filter(unwanted)
    listed = rows.select(file=None, line=None, variant="variant", reason=pl.lit(reason))
    return listed.cast(pl.Schema(DROPPED_SCHEMA))


def listed_cells(result: Result, data: Dataset) -> pl.DataFrame:
    """Single results that were treated as missing. Their variants stay."""
    parts, sparse = [pl.DataFrame(schema=DROPPED_SCHEMA)], result.observations.set_aside
    traits, files = result.model.traits, dict(zip(data.traits, data.trait_files, strict=False))
    reasons: dict[tuple[int, str], list[int]] = {}
    for trait in range(0 if sparse is None else len(traits)):
        assert sparse is not None
        rows = np.flatnonzero(sparse[:, trait]).tolist()
        reasons[trait, "too few carriers for a normal statistic"] = rows
    for row, trait, reason in result.fine_mapping.set_aside if result.fine_mapping else ():
        reasons.setdefault((trait, f"not used in fine-mapping: {reason}"), []).append(row)
    for (trait, reason), rows in reasons.items():
        listed = data.variants[np.array(rows, np.int64)].select(
            file=pl.lit(files.get(traits[trait])),
            line=None,
            variant="variant",
            reason=pl.lit(f"{traits[trait]}: {reason}"),
        )
        parts.append(listed.cast(pl.Schema(DROPPED_SCHEMA)))
    return pl.concat(parts)
