"""Reference genotypes for LD, from PLINK files."""

import numpy as np
import polars as pl

from bmix_core.common import Ints, Singles
from bmix_core.errors import InputError, Remedy
from bmix_core.io.associations.blocks import with_all_columns
from bmix_core.io.file_set import FileSet, Prefix
from bmix_core.io.tables.cells import categories
from bmix_core.io.variants import alleles
from bmix_core.io.variants.identity import PLINK_NUMBERS, SCHEMA, tidy_alleles, tidy_chromosomes
from bmix_core.io.variants.matching import locate
from bmix_core.model.data.genotypes import MISSING, Counts, mean_counts
from bmix_core.model.ld.correlations import GenotypeLd, to_units

_MAX_INDIVIDUALS = 10_000  # r is precise long before this
_CHROMOSOMES = (*map(str, range(1, 100)), "X", "Y", "XY", "MT")
# Of the smaller of the study and the panel, where both have variants.
_LEAST_OVERLAP = 0.2
_SAMPLED, _NEIGHBOURS = 2000, 20
_COMMON = 0.9  # A mean count this near to 1 is a frequency of 5%.


class LdPanel:
    """Opening one checks its files, so do it before any long work.

    An `@` in the prefix stands for the chromosome. Only the variants' names are held in memory.
    """

    def __init__(self, prefix: Prefix) -> None:
        from bmix_core.io.plink import read_plink

        self.name = str(prefix)
        self._parts = []
        for one in _expand(prefix):
            genotypes = read_plink(one)
            step = -(-genotypes.n_individuals // _MAX_INDIVIDUALS)
            kept = np.arange(0, genotypes.n_individuals, step)
            self._parts.append(genotypes.keep_individuals(kept))
        self._starts = np.cumsum([0, *(part.n_variants for part in self._parts)])
        self._aligned: tuple[pl.DataFrame, GenotypeLd] | None = None
        self.untyped = 0.0
        """The share of its common variants, around those last aligned, that were not among them."""

    def __getstate__(self) -> dict[str, object]:
        """So that an analysis can be pickled: the alignment holds a function."""
        return vars(self) | {"_aligned": None}

    @property
    def _variants(self) -> pl.DataFrame:
        return pl.concat(_comparable(part.variants) for part in self._parts)

    def align(self, variants: pl.DataFrame) -> GenotypeLd:
        """LD for the rows of `variants`, signed for their effect alleles.

        They are found by ID or by position, and by alleles where known. Asking again for the same
        table costs nothing.

        Raises:
            InputError: If too few are found, as with a panel of another genome build.
        """
        if self._aligned is None or self._aligned[0] is not variants:
            ld, places = self._matched(variants)
            self._check_overlap(variants, ld)
            self._aligned, self.untyped = (variants, ld), self._untyped_share(places[places >= 0])
        return self._aligned[1]

    def lookup(self, variants: pl.DataFrame) -> GenotypeLd:
        """As `align`, for a few chosen variants of which any number may be absent."""
        return self._matched(variants)[0]

    def _matched(self, variants: pl.DataFrame) -> tuple[GenotypeLd, Ints]:
        # Multi-allelic sites carry their alleles after the rsID.
        rows = _comparable(variants).with_columns(
            pl.col("variant").str.replace(r"^(rs\d+):.*", "$1")
        )
        known = self._variants
        if "molecular_trait" in variants.columns:  # a variant recurs for each gene
            distinct = rows.unique(maintain_order=True)
            found = distinct.with_columns(place=locate(known, distinct).target)
            places = rows.join(found, on=rows.columns, nulls_equal=True, maintain_order="left")
            place = places["place"].to_numpy()
        else:
            place = locate(known, rows).target
        matched = place >= 0
        sign = np.zeros(len(place), np.int8)
        if matched.any():
            own = rows.select(*alleles.PAIR, "frequency").filter(matched)
            relation = alleles.compare(own, known.select(alleles.PAIR)[place[matched]])
            sign[matched] = alleles.orient(
                relation, own["frequency"], own["frequency"].clear(own.height)
            )[0]

        def units(wanted: Ints) -> Singles:
            return self._units(place[wanted], sign[wanted])

        return GenotypeLd(sign != 0, min(part.n_individuals for part in self._parts), units), place

    def _untyped_share(self, places: Ints) -> float:
        rng, is_typed = np.random.default_rng(0), np.zeros(self._starts[-1], bool)
        is_typed[places] = True
        near = rng.choice(places, _SAMPLED) + rng.integers(1, _NEIGHBOURS, _SAMPLED)
        near = np.unique(near[near <= places.max()])
        if is_typed[near].all():
            return 0.0
        is_common = np.abs(mean_counts(self._counts(near, np.ones(len(near)))) - 1) <= _COMMON
        return float((is_common & ~is_typed[near]).sum() / max(is_common.sum(), 1))

    def _units(self, places: np.ndarray, signs: np.ndarray) -> Singles:
        units = to_units(self._counts(places, signs))
        units[signs < 0] *= -1
        return units

    def _counts(self, places: np.ndarray, signs: np.ndarray) -> Counts:
        width = max(part.n_individuals for part in self._parts)
        counts = np.zeros((len(places), width), np.int8)
        part_of = np.searchsorted(self._starts, places, "right") - 1
        for index in np.unique(part_of[signs != 0]):
            here, part = (part_of == index) & (signs != 0), self._parts[index]
            rows = places[here].astype(int) - self._starts[index]
            counts[here, : part.n_individuals] = part.read_rows(rows)
            counts[here, part.n_individuals :] = MISSING
        return counts

    def _check_overlap(self, variants: pl.DataFrame, ld: GenotypeLd) -> None:
        n_found = int(ld.available.sum())
        own = _comparable(variants.select(pl.exclude(alleles.PAIR)))
        known = self._variants
        possible = min(_n_within(own, known), _n_within(known, own))
        if n_found < max(_LEAST_OVERLAP * possible, min(2, variants.height)):
            raise InputError(
                f"Only {n_found:,} of the input's {variants.height:,} variants are among the "
                f"{known.height:,} of the LD panel {self.name}, by ID or position and "
                f"by alleles. The input starts with {_example(own)} and the panel with "
                f"{_example(known)}: they may be of different genome builds.",
                Remedy("give a panel of the input's build that covers its variants", "ld"),
            )


def _expand(prefix: Prefix) -> list[Prefix]:
    if isinstance(prefix, FileSet) or "@" not in str(prefix):
        return [prefix]
    from bmix_core.io.plink import has_genotypes, split_suffix

    stem, suffix = split_suffix(str(prefix))
    head, _, tail = stem.rpartition("@")
    stems = (stem, *(f"{head}{chrom}{tail}" for chrom in _CHROMOSOMES))
    found: list[Prefix] = [one + suffix for one in stems if has_genotypes(one)]
    if not found:
        raise InputError(
            f"No file matches {stem}.bed or .pgen, where @ is a chromosome such as 1 or X.",
            Remedy("give the common start of the panel's PLINK files", "ld"),
        )
    return found[:1] if has_genotypes(stem) else found


def _n_within(rows: pl.DataFrame, others: pl.DataFrame) -> int:
    """How many of `rows` lie in the stretches that `others` span, or all if either is unplaced."""
    spans = others.group_by("chrom").agg(low=pl.min("pos"), high=pl.max("pos")).drop_nulls()
    if spans.is_empty() or rows["pos"].null_count() == rows.height:
        return rows.height
    placed = rows.lazy().select("chrom", "pos").join(spans.lazy(), on="chrom")
    return placed.select(pl.col("pos").is_between("low", "high").sum()).collect().item()


def _example(rows: pl.DataFrame) -> str:
    name, chrom, pos = rows.select("variant", "chrom", "pos").row(0)
    return f"{name}" + (f" at {chrom}:{pos}" if pos else "")


def _comparable(variants: pl.DataFrame) -> pl.DataFrame:
    rows = with_all_columns(variants.drop("molecular_trait", strict=False))
    # Both sides are renamed alike, so a species with an autosome 23 still matches.
    chrom = categories(rows["chrom"], lambda names: tidy_chromosomes(names).replace(PLINK_NUMBERS))
    pair = [categories(rows[role], tidy_alleles).alias(role) for role in alleles.PAIR]
    return rows.with_columns(*pair, chrom=chrom).select(*SCHEMA).cast(pl.Schema(SCHEMA))
