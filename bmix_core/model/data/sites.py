"""Where the variants lie, as whole numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bmix_core.common import Bools, Ints

_ARRAY_SPACING = 5000


@dataclass(frozen=True, eq=False)
class Sites:
    """`chrom` holds codes, and a `pos` below 1 is unknown."""

    chrom: Ints
    pos: Ints
    chrom_by_gene: Ints
    """`chrom`, but each molecular trait has chromosomes of its own."""

    @classmethod
    def in_order(cls, n_variants: int) -> Sites:
        """Along one chromosome, as far apart as on a genotyping array."""
        chrom = np.zeros(n_variants, np.int64)
        return cls(chrom, _ARRAY_SPACING * np.arange(1, n_variants + 1), chrom)

    @classmethod
    def of(cls, variants: Any) -> Sites | None:
        """From a Polars table of variants; None without positions, or for names alone."""
        if "pos" not in getattr(variants, "columns", ()) or not (variants["pos"] > 0).any():
            return None
        import polars as pl

        chrom = variants["chrom"]
        if not isinstance(chrom.dtype, pl.Enum):
            chrom = chrom.cast(pl.String).cast(pl.Categorical)
        codes = own = chrom.to_physical().fill_null(0).to_numpy()
        if "molecular_trait" in variants.columns:
            pairs = variants.select(pl.struct("molecular_trait", "chrom").hash()).to_series()
            own = np.unique(pairs.to_numpy(), return_inverse=True)[1]
        return cls(codes, variants["pos"].cast(pl.Int64).fill_null(0).to_numpy(), own)

    def count_apart(self, groups: Sequence[Ints]) -> int:
        """The most of these groups of rows that do not overlap: genes can repeat one locus."""
        places = (to_places(self.chrom[rows], self.pos[rows]) for rows in groups)
        count, reached = 0, -1
        for end, start in sorted((int(own.max()), int(own.min())) for own in places):
            if start > reached:
                count, reached = count + 1, end
        return count


def to_places(chrom: Ints, pos: Ints) -> Ints:
    """Positions on one line, with the chromosomes far apart."""
    return chrom.astype(np.int64) * 2**34 + pos


def along_genome(chrom: Ints, pos: Ints, usable: Bools | bool = True) -> tuple[Ints, Ints]:
    """The usable rows that have a position, in its order, and their places."""
    rows = np.flatnonzero(usable & (pos >= 1))
    places = to_places(chrom[rows], pos[rows])
    if (places[1:] >= places[:-1]).all():
        return rows, places
    order = np.argsort(places, kind="stable")
    return rows[order], places[order]
