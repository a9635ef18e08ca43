"""Naming stretches of the genome by their genes, and finding genes by name."""

import re

import numpy as np
import polars as pl

from bmix_core.common import Ints
from bmix_core.errors import InputError, Remedy
from bmix_core.io.genes import Genes
from bmix_core.io.variants.identity import PLINK_NUMBERS, tidy_chromosomes
from bmix_core.io.variants.landmarks import HUMAN_BUILDS, OTHER_BUILD, build_of_variants
from bmix_core.io.variants.regions import require_positions
from bmix_core.model.data.sites import to_places

DEFAULT_FLANK = 100_000

type CheckedGenes = tuple[Genes, tuple[str, ...]]


def checked_genes(genes: Genes, variants: pl.DataFrame, build: str | None) -> CheckedGenes:
    return genes, check_genes(genes, variants, build)


def check_genes(genes: Genes, variants: pl.DataFrame, build: str | None = None) -> tuple[str, ...]:
    """Notes on whether the genes suit these variants, whose files may state their `build`.

    Raises:
        InputError: If they are of another build, or on other chromosomes.
    """
    require_positions(variants, "Genes")
    present = variants["chrom"].unique().drop_nulls()
    if _chromosomes(genes, present).is_null().all():
        raise InputError(
            f"{genes.name} has no gene on the input's chromosomes, such as {present.sort()[0]}: "
            f"its own have names such as {genes.table['chrom'][0]}.",
            Remedy("give the genes of the input's species", "genes"),
        )
    build = build_of_variants(variants) or build
    if (
        build is None
        or genes.build is None
        or (build == OTHER_BUILD and genes.build not in HUMAN_BUILDS)
    ):
        known = {"the input": build, genes.name: genes.build}
        unknown = " and of ".join(name for name, one in known.items() if one in (None, OTHER_BUILD))
        return (
            f"The genome build of {unknown} could not be told. Gene names are right only if the "
            "genes and the input are on the same build.",
        )
    if build != genes.build:
        raise InputError(
            f"The genes of {genes.name} are on {genes.build}, but the input's positions are on "
            f"{build}, so loci would get the wrong names.",
            Remedy("give genes of the input's build", "genes"),
        )
    return ()


def with_genes(
    table: pl.DataFrame, genes: Genes, *, start: str = "start", end: str = "end", pos: str = "pos"
) -> pl.DataFrame:
    """Add `nearest_gene` to `pos`, its `gene_distance`, and the `genes` from `start` to `end`.

    `table` has `chrom`. Only protein-coding genes count. Of equally near ones the shortest is
    taken, as a long one is often a read-through. A row with no position or no gene gets nulls.
    """
    coding = genes.table.filter("is_coding")
    codes = pl.Enum(coding["chrom"].unique(maintain_order=True))
    own = coding["chrom"].cast(codes).to_physical().to_numpy()
    starts, ends = (to_places(own, coding[name].to_numpy()) for name in ("start", "end"))
    chrom = _chromosomes(genes, table["chrom"]).cast(codes, strict=False).to_physical()
    is_placed = (chrom.is_not_null() & (table[pos] > 0)).fill_null(False)
    rows = np.flatnonzero(is_placed)
    low, high, lead = (
        to_places(chrom[rows].to_numpy(), table[name].fill_null(table[pos])[rows].to_numpy())
        for name in (start, end, pos)
    )
    after = np.searchsorted(starts, lead, "right")
    behind = lead - np.append(-(2**62), np.maximum.accumulate(ends))[after]
    distance = np.maximum(np.minimum(behind, np.append(starts, 2**62)[after] - lead), 0)
    near, gene = _overlaps(starts, ends, lead - distance, lead + distance)
    nearest = (
        pl.DataFrame({"row": rows[near], "length": (ends - starts)[gene]})
        .with_columns(nearest_gene=coding["name"][gene], gene_distance=distance[near])
        .sort("length", "nearest_gene")
        .unique("row", keep="first")
        .drop("length")
    )
    inside, gene = _overlaps(starts, ends, low, high)
    overlapping = (
        pl.DataFrame({"row": rows[inside], "genes": coding["name"][gene]})
        .group_by("row")
        .agg(pl.col("genes").unique(maintain_order=True).str.join(","))
    )
    named = pl.DataFrame({"row": np.arange(table.height)})
    for part in (nearest, overlapping):
        named = named.join(part, on="row", how="left", maintain_order="left")
    return table.with_columns(named.drop("row"))


def genes_within(genes: Genes, chrom: str, start: float, end: float) -> pl.DataFrame:
    """The rows of `genes.table` that reach into this stretch, coding or not."""
    name = _chromosomes(genes, pl.Series([chrom]))[0]
    return genes.table.filter(
        pl.col("chrom").eq_missing(name), pl.col("end") >= start, pl.col("start") <= end
    )


def find_gene(genes: Genes, text: str, flank: int = DEFAULT_FLANK) -> list[str]:
    """The regions, as `in_regions` takes them, of the genes with this name or ID in any case."""
    wanted, version = text.strip().lower(), r"\.\d+$"
    found = genes.table.filter(
        (pl.col("name").str.to_lowercase() == wanted)
        | (pl.col("id").str.to_lowercase().str.replace(version, "") == re.sub(version, "", wanted))
    ).sort(~pl.col("is_coding"), pl.col("chrom").str.len_bytes(), maintain_order=True)
    return [
        f"{chrom}:{max(1, start - flank)}-{end + flank}"
        for chrom, start, end in found.select("chrom", "start", "end").iter_rows()
    ]


def _chromosomes(genes: Genes, names: pl.Series) -> pl.Series:
    """As the genes spell them, and null where they have none."""
    known = genes.table["chrom"].unique()
    letters = {number: name for number, name in PLINK_NUMBERS.items() if number not in known}
    tidy = tidy_chromosomes(names.cast(pl.String)).replace(letters).replace("XY", "X")
    return tidy.set(~tidy.is_in(known.implode()).fill_null(False), None)


def _overlaps(starts: Ints, ends: Ints, low: Ints, high: Ints) -> tuple[Ints, Ints]:
    """Each pair of an interval and a gene that it touches. `starts` are ascending."""
    first = np.searchsorted(np.maximum.accumulate(ends), low)
    count = np.maximum(np.searchsorted(starts, high, "right") - first, 0)
    interval = np.repeat(np.arange(len(low)), count)
    gene = np.arange(count.sum()) + np.repeat(first - count.cumsum() + count, count)
    touches = ends[gene] >= low[interval]
    return interval[touches], gene[touches]
