"""Reference genotypes for LD, from PLINK .bed, .bim and .fam files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bmix_core.common import Ints
from bmix_core.errors import InputError
from bmix_core.io.blocks import with_all_columns
from bmix_core.io.cells import categories
from bmix_core.io.identity import SCHEMA, tidy_chromosomes
from bmix_core.io.joining import PLINK_NUMBERS
from bmix_core.io.matching import locate
from bmix_core.model.loci import DEFAULT_R2, Linkage

_MAX_INDIVIDUALS = 10_000  # r² is precise long before this


@dataclass(frozen=True)
class Reference:
    bed: Any
    variants: pl.DataFrame

    def linkage(self, variants: pl.DataFrame, *, min_r2: float = DEFAULT_R2) -> Linkage:
        """Genotypes for `variants`, found by ID or by position, and by alleles where known."""
        rows = with_all_columns(variants.drop("molecular_trait", strict=False)).select(
            # Multi-allelic sites carry their alleles after the rsID.
            pl.col("variant").str.replace(r"^(rs\d+):.*", "$1"),
            pl.exclude("variant").cast(pl.String),
        )
        rows = rows.with_columns(chrom=_chromosomes(rows["chrom"])).cast(pl.Schema(SCHEMA))
        distinct = rows.unique(maintain_order=True)
        target = locate(self.variants, distinct).target
        found = distinct.with_columns(column=target)
        columns = rows.join(found, on=rows.columns, nulls_equal=True, maintain_order="left")
        column = columns["column"].to_numpy()
        step = -(-self.bed.iid_count // _MAX_INDIVIDUALS)

        def fetch(wanted: Ints) -> np.ndarray:
            return self.bed.read(index=np.s_[::step, column[wanted]], dtype="float32")

        return Linkage(column >= 0, fetch, min_r2)


def open_reference(prefix: str | Path) -> Reference:
    from bed_reader import open_bed

    path = Path(str(prefix).removesuffix(".bed") + ".bed")
    try:
        bed = open_bed(path)
        columns = {
            "variant": pl.Series(bed.sid),
            "chrom": _chromosomes(pl.Series(bed.chromosome)),
            "pos": pl.Series(bed.bp_position).cast(pl.UInt32, strict=False).replace(0, None),
            "effect_allele": pl.Series(bed.allele_1).str.to_uppercase().replace("0", None),
            "other_allele": pl.Series(bed.allele_2).str.to_uppercase().replace("0", None),
        }
        bed.read(index=np.s_[:1, :1])
    except (OSError, ValueError, IndexError) as error:
        raise InputError(
            f"The LD reference {prefix} cannot be read ({error}). "
            "Give the common prefix of complete .bed, .bim and .fam files."
        ) from error
    return Reference(bed, with_all_columns(pl.DataFrame(columns)).cast(pl.Schema(SCHEMA)))


def _chromosomes(names: pl.Series) -> pl.Series:
    """Both sides are renamed alike, so a species with an autosome 23 still matches."""
    return categories(names, lambda found: tidy_chromosomes(found).replace(PLINK_NUMBERS))
