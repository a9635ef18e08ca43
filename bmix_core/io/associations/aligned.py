"""What reading association files gives: one table of effects, referred to one allele each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from bmix_core.common import Floats, Singles
from bmix_core.errors import InputError
from bmix_core.io.associations.blocks import VALUES, FileReport


@dataclass(frozen=True)
class Associations:
    """Aligned results. `beta` and `se` are (variants, traits), NaN together where missing.

    `variants` has `variant` and, when known, `molecular_trait`, `chrom`, `pos`, `effect_allele`
    and `other_allele`. `dropped` has the `file`, `line`, `variant` and `reason` of every unused
    row. `z_only` says that every `se` is 1. `degrees_of_freedom` has one entry for each trait,
    infinite where beta/se is normal; it is None if that holds for all of them.

    `n` and `frequency` (of the effect allele) are shaped like `beta`, NaN where unknown, and None
    if no file gives them. `trait_files` names the (first) file of each trait. The positions
    are those of the file `positions_from`, on the genome `build` if the files name it.
    """

    traits: tuple[str, ...]
    variants: pl.DataFrame
    beta: Floats
    se: Floats
    z_only: bool
    degrees_of_freedom: Floats | None
    dropped: pl.DataFrame
    files: tuple[FileReport, ...]
    notes: tuple[str, ...]
    n: Singles | None = None
    frequency: Singles | None = None
    trait_files: tuple[str, ...] = ()
    positions_from: str | None = None
    build: str | None = None
    repeated: tuple[str, ...] = ()
    """The traits of GWAS files given with QTL files, whose results recur for each gene."""

    @property
    def coverage(self) -> dict[str, int]:
        """How many variants have a result for each trait."""
        counts = np.count_nonzero(~np.isnan(self.beta), axis=0)
        return dict(zip(self.traits, counts.tolist(), strict=True))

    def select(self, traits: Sequence[str], *, what: str = "The input") -> Associations:
        """The same variants with only these traits, in this order."""
        if tuple(traits) == self.traits:
            return self
        if absent := [trait for trait in traits if trait not in self.traits]:
            raise InputError(
                f"{what} has no trait named {absent[0]}. Its traits are: {', '.join(self.traits)}."
            )
        order = [self.traits.index(trait) for trait in traits]
        arrays = {name: getattr(self, name) for name in (*VALUES, "degrees_of_freedom")}
        chosen: dict[str, Any] = {
            name: None if a is None else a[..., order] for name, a in arrays.items()
        }
        files = tuple(self.trait_files[index] for index in order if self.trait_files)
        chosen["repeated"] = tuple(trait for trait in traits if trait in self.repeated)
        return replace(self, traits=tuple(traits), trait_files=files, **chosen)
