"""Stretches of the genome as users write them, and the variants that lie there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bmix_core.common import Bools
from bmix_core.errors import InputError, Remedy
from bmix_core.io.variants.identity import (
    LETTERED,
    PLINK_NUMBERS,
    numbers_mean_letters,
    tidy_chromosomes,
)

_NAMED_REGIONS = {"MHC": "6:25000000-34000000"}  # human; covers it in GRCh37 and GRCh38
_POSITION = r"(\d+(?:\.\d+)?(?:e\+?\d)?)(kb?|mb?)?"


@dataclass(frozen=True)
class Interval:
    """Both ends are included."""

    chrom: str
    start: int = 1
    end: int = 2**40


def parse_region(text: str) -> Interval:
    """`6:25000000-34000000`, `chr6:25Mb-34Mb`, a whole chromosome, or `MHC`."""
    spelled = re.sub(r"[\s,]", "", _NAMED_REGIONS.get(text.strip().upper(), text))
    found = re.fullmatch(rf"([\w.]+)(?::{_POSITION}[-–]{_POSITION})?", spelled, re.IGNORECASE)
    if found and found[2] is None:
        return Interval(found[1])
    if found:
        start = _base_pairs(found[2], found[3] or (found[5] if float(found[2]) < 1e4 else None))
        end = _base_pairs(found[4], found[5])
        if start <= end:
            return Interval(found[1], max(start, 1), end)
    raise InputError(
        f"{text!r} is not a region. Write CHROM:START-END with the start first, such as "
        "6:25000000-34000000, or a chromosome, or MHC."
    )


def _base_pairs(number: str, unit: str | None) -> int:
    return round(min(float(number) * {"b": 1, "k": 1e3, "m": 1e6}[(unit or "b")[0].lower()], 2**40))


def has_positions(variants: pl.DataFrame) -> bool:
    return "pos" in variants.columns and bool((variants["pos"] > 0).any())


def require_positions(variants: pl.DataFrame, what: str) -> None:
    if not has_positions(variants):
        raise InputError(
            f"{what} need positions, and the input has none.",
            Remedy("name its columns", "columns", {"chrom": "COLUMN", "pos": "COLUMN"}),
        )


def in_regions(variants: pl.DataFrame, regions: Sequence[str]) -> Bools:
    """Which variants lie in any of the regions, however each side spells the chromosome."""
    inside = np.zeros(variants.height, bool)
    for text in regions:
        region = parse_region(text)
        is_whole = region == Interval(region.chrom)
        if not is_whole or "chrom" not in variants.columns:
            require_positions(variants, "Regions")
        names = variants["chrom"].unique().drop_nulls().cast(pl.String)
        wanted = tidy_chromosomes(pl.Series([region.chrom]))[0] or ""
        present = tidy_chromosomes(names)
        names = names.filter(present.is_in(_spellings(wanted, set(present))))
        # Only a bare word can be a misspelt name, such as a gene; an absent chromosome is fine.
        if names.is_empty() and is_whole and not (wanted.isdigit() or wanted in LETTERED):
            raise InputError(
                f"{text!r} is neither a chromosome of the input nor MHC. Write CHROM:START-END."
            )
        placed = pl.col("pos").fill_null(1).is_between(region.start, region.end)
        for name in names:
            mask = (pl.col("chrom") == name) & placed
            inside |= variants.select(mask.fill_null(False)).to_series().to_numpy()
    return inside


def _spellings(wanted: str, present: set[str]) -> list[str]:
    numbers = PLINK_NUMBERS if numbers_mean_letters(present) else {}
    name = numbers.get(wanted, wanted)
    letters = ["X", "XY"] if name == "X" else [name]  # the pseudoautosomal regions lie on X
    return letters + [number for number, letter in numbers.items() if letter in letters]
