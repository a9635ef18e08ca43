"""One region's signed correlations from a text file, with or without the variants' names."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from bmix_core.common import Singles
from bmix_core.errors import InputError, Remedy
from bmix_core.io.sources import Limits, Source
from bmix_core.io.tables.cells import is_missing, is_number, numbers
from bmix_core.io.tables.text import open_text
from bmix_core.model.ld.correlations import MatrixLd

MAX_VARIANTS = 10_000
# With no size given, a matrix is trusted no further than a usual reference panel.
DEFAULT_SIZE = 500
_LIMITS = Limits(max_rows=MAX_VARIANTS + 1, max_columns=MAX_VARIANTS + 1, max_expansion=1000)
_ROUNDING = 0.011


@dataclass(frozen=True, eq=False)
class LdMatrix:
    """Signed for the input's effect alleles. Without `names`, it is in the input's order."""

    name: str
    values: Singles
    names: tuple[str, ...] | None
    size: float

    def align(self, variants: pl.DataFrame) -> MatrixLd:
        """LD for the rows of `variants`."""
        if self.names is None:
            if variants.height != len(self.values):
                raise InputError(
                    f"{self.name} is for {len(self.values):,} variants, but the input has "
                    f"{variants.height:,} usable ones. Give the matrix a header of variant IDs, "
                    "or one row for each variant in the order of their positions."
                )
            return MatrixLd(self.values, self.size)
        if variants.height > 2 * MAX_VARIANTS:
            raise InputError(
                f"{self.name} is one region's LD, but the input has {variants.height:,} variants.",
                Remedy("give only that region's results"),
                Remedy("use a panel", "ld"),
            )
        place_of = {name: place for place, name in enumerate(self.names)}
        place = np.array([place_of.get(name, -1) for name in variants["variant"]])
        if (place >= 0).sum() < max(2, 0.2 * min(len(place), len(self.names))):
            raise InputError(
                f"Only {(place >= 0).sum():,} of the input's variants are named in {self.name}. "
                f"The input starts with {variants['variant'][0]} and the matrix with "
                f"{self.names[0]}. Use the same IDs in both."
            )
        return MatrixLd(np.pad(self.values, (0, 1))[np.ix_(place, place)], self.size)

    lookup = align


def read_ld_matrix(source: Source | ArrayLike, size: float | None = None) -> LdMatrix:
    """`size` is the number of individuals that the correlations were measured in."""
    if size is not None and not size >= 10:
        raise InputError("must be a number of individuals, at least 10.", option="ld_size")
    if not isinstance(source, Source):
        name, header = "The LD matrix", getattr(source, "columns", ())
        values = np.atleast_2d(np.array(source, np.float32))
        named = tuple(header) if any(isinstance(label, str) for label in header) else None
        return LdMatrix(name, _checked(name, values), named, size or DEFAULT_SIZE)
    # The first row is read as data, so that a header may lack a cell above the rows' names.
    first: list[str] = []

    def numbered(row: list[str]) -> list[str]:
        first[:] = row
        return [str(index) for index in range(len(row))]

    open_text(source, _LIMITS, namer=numbered)
    is_named = not all(is_number(cell) or is_missing(cell) for cell in first[1:])
    table = open_text(source, _LIMITS, namer=None if is_named else numbered)
    labelled = not all(is_number(row[0]) or is_missing(row[0]) for row in table.preview)
    columns = [name for name in table.header[labelled:] if any(table.sample(name))]
    labels, parts = [], []
    for frame, _ in table.batches(table.header):
        labels += frame[table.header[0]].to_list()
        cells = numbers(pl.concat(frame.select(columns).get_columns()))
        parts.append(cells.reshape(len(columns), -1).T.astype(np.float32))
    names = tuple(labels) if labelled else tuple(columns) if is_named else None
    return LdMatrix(str(source), _checked(source, np.vstack(parts)), names, size or DEFAULT_SIZE)


def _checked(source: Source | str, values: Singles) -> Singles:
    if values.shape[0] != values.shape[1]:
        raise InputError(
            f"{source} is not a square matrix: it has {len(values):,} rows of {values.shape[1]:,} "
            "numbers. Give PLINK's square matrix of r, keeping the allele order."
        )
    # PLINK writes nan throughout for a variant that does not vary.
    absent = np.isnan(values).sum(axis=1) >= max(1, len(values) - 1)
    values[absent] = values[:, absent] = 0
    problems = {
        "has cells that are not numbers": np.isnan(values).any(),
        "has values beyond -1 to 1": (np.abs(values) > 1 + _ROUNDING).any(),
        "lacks 1 on its diagonal": (np.abs(values.diagonal()[~absent] - 1) > _ROUNDING).any(),
        "is not symmetric": (np.abs(values - values.T) > _ROUNDING).any(),
        "has no negative value, so it seems to hold r²": len(values) > 20 and values.min() >= 0,
    }
    for problem, is_present in problems.items():
        if is_present:
            raise InputError(
                f"{source} {problem}. Give signed correlations for the input's effect alleles, "
                "as from PLINK's square matrix of r, keeping the allele order."
            )
    return np.clip((values + values.T) / 2, -1, 1)
