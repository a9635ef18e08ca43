"""PLINK genotypes (.bed or .pgen), alone or with phenotypes and covariates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from bmix_core.common import Ints
from bmix_core.errors import InputError, Remedy
from bmix_core.io.file_set import FileSet, Prefix
from bmix_core.io.genotypes.bed import Bed
from bmix_core.io.genotypes.lists import read_individuals
from bmix_core.io.genotypes.pgen import Pgen
from bmix_core.io.phenotypes import SampleTable, covariate_columns, phenotype_columns, read_samples
from bmix_core.io.sources import DEFAULT_LIMITS, Limits, Source
from bmix_core.io.variants.regions import in_regions
from bmix_core.model.data.genotypes import Counts, GenotypeData, WholeGenome, block_rows
from bmix_core.parallel import blocks

# Genotypes, variants and individuals. Where a prefix has several, the first is read.
_SUFFIXES = (
    (".bed", ".bim", ".fam"),
    (".pgen", ".pvar", ".psam"),
    (".pgen", ".pvar.zst", ".psam"),
    (".pgen", ".bim", ".fam"),
)
_ANY_SUFFIX = re.compile(r"(\.(bed|bim|fam|pgen|pvar|pvar\.zst|psam))?$")


@dataclass(frozen=True, eq=False)
class PlinkGenotypes:
    """Chosen variants and individuals of a file, read on demand. Counts are of the effect allele.

    `variants` has `variant`, `chrom`, `pos`, `effect_allele` and `other_allele`; `individuals`
    has `fid` and `iid`. `variant_rows` and `individual_rows` are their places in the files.
    """

    file: Bed | Pgen
    variants: pl.DataFrame
    individuals: pl.DataFrame
    variant_rows: Ints
    individual_rows: Ints

    @property
    def path(self) -> Path:
        return Path(self.file.source.path)

    @property
    def n_variants(self) -> int:
        return len(self.variant_rows)

    @property
    def n_individuals(self) -> int:
        return len(self.individual_rows)

    @property
    def blocks(self) -> list[slice]:
        return blocks(self.n_variants, block_rows(self.n_individuals))

    def read(self, block: slice) -> Counts:
        return self.file.read(self.variant_rows[block], self.individual_rows)

    def read_rows(self, rows: Ints) -> Counts:
        return self.file.read(self.variant_rows[rows], self.individual_rows)

    def keep_individuals(self, rows: Ints) -> PlinkGenotypes:
        return replace(
            self, individuals=self.individuals[rows], individual_rows=self.individual_rows[rows]
        )

    def keep_region(self, region: str | None) -> PlinkGenotypes:
        if region is None:
            return self
        rows = np.flatnonzero(in_regions(self.variants, [region]))
        if rows.size == 0:
            spans = self.variants.drop_nulls(["chrom", "pos"]).group_by(
                "chrom", maintain_order=True
            )
            ends = spans.agg(first=pl.min("pos"), last=pl.max("pos")).head(5).rows()
            covered = ", ".join(f"{chrom}:{first}-{last}" for chrom, first, last in ends)
            raise InputError(
                f"{self.file.source} has no variant in {region!r}. "
                f"It covers {covered or 'no known position'}.",
                Remedy("choose a region that overlaps these", "region"),
            )
        return replace(self, variants=self.variants[rows], variant_rows=self.variant_rows[rows])


def read_plink(prefix: Prefix, *, region: str | None = None) -> PlinkGenotypes:
    """Open a .bed or a .pgen file. `region` is a chromosome, or such as `2:100000-900000`."""
    files = _files(prefix)
    return _open(files, read_individuals(files[2])).keep_region(region)


def load_genotypes(
    prefix: Prefix,
    pheno: Source | Path | str | None = None,
    covar: Source | Path | str | None = None,
    *,
    traits: Sequence[str] | None = None,
    region: str | None = None,
    method: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> GenotypeData:
    """Data for `fit_genotypes`: the individuals that have a phenotype and every covariate.

    Without `pheno`, the phenotypes are those of the .fam or .psam file. No genotype is read yet.
    `method` has no effect: the fit checks the size that it can take.
    """
    files = _files(prefix)
    individuals = read_individuals(files[2])
    trait_table = read_samples(_as_source(pheno or files[2]), individuals, limits, unnamed="PHENO")
    if pheno is None and not _has_phenotypes(trait_table):
        raise InputError(f"{files[2]} holds no phenotypes.", Remedy("give a file of them", "pheno"))
    covariate_table = covar and read_samples(
        _as_source(covar), individuals, limits, unnamed="COVAR"
    )
    phenotypes = phenotype_columns(
        trait_table, traits, covariate_table.names if covariate_table else ()
    )
    covariates = covariate_columns(covariate_table, phenotypes.names) if covariate_table else None

    has_trait = ~np.isnan(phenotypes.values).all(axis=1)
    has_covariates = ~np.isnan(covariates.values).any(axis=1) if covariates else has_trait
    rows = np.flatnonzero(has_trait & has_covariates)
    usage = (
        f"{len(rows):,} of {individuals.height:,} genotyped individuals are used: "
        f"{(~has_trait).sum():,} have no phenotype and {(has_trait & ~has_covariates).sum():,} "
        "more lack a covariate."
    )
    if rows.size == 0:
        raise InputError(f"{trait_table.source}: {usage} Check the IDs and the missing values.")
    whole = _open(files, individuals).keep_individuals(rows)
    genotypes = whole.keep_region(region)
    notes = [usage] if len(rows) < individuals.height else []
    notes += [*phenotypes.notes, *(covariates.notes if covariates else ())]
    return GenotypeData(
        genotypes,
        phenotypes.values[rows],
        phenotypes.names,
        genotypes.variants,
        covariates.values[rows] if covariates else None,
        tuple(dict.fromkeys(notes)),
        genome=None
        if region is None
        else WholeGenome(whole, whole.variants, genotypes.variant_rows),
    )


def split_suffix(path: Path | str) -> tuple[str, str]:
    """The common start of a set of PLINK files, and the suffix of the one named, if any."""
    stem = _ANY_SUFFIX.sub("", str(path), count=1)
    return stem, str(path)[len(stem) :]


def has_genotypes(stem: str) -> bool:
    return any(Path(stem + suffixes[0]).is_file() for suffixes in _SUFFIXES)


def _files(prefix: Prefix) -> list[Source]:
    stem, named = split_suffix(str(prefix))

    def find(suffix: str) -> Source | None:
        if isinstance(prefix, FileSet):
            return prefix.part(suffix)
        return Source(Path(stem + suffix)) if Path(stem + suffix).is_file() else None

    kinds = [suffixes for suffixes in _SUFFIXES if named in ("", *suffixes)]
    closest = min(kinds, key=lambda suffixes: sum(find(suffix) is None for suffix in suffixes))
    for suffix in closest:
        if find(suffix) is None:
            raise InputError(
                f"{stem}{suffix} does not exist. Genotypes are a .bed, a .bim and a .fam file, or "
                "a .pgen, a .pvar and a .psam file, named by their common start; "
                "`plink2 --make-bed` writes them from other formats."
            )
    return list(filter(None, map(find, closest)))


def _open(files: list[Source], individuals: pl.DataFrame) -> PlinkGenotypes:
    kind = Pgen if files[0].name.lower().endswith(".pgen") else Bed
    file, variants = kind.open(files[0], files[1], individuals.height)
    rows = np.arange(variants.height), np.arange(individuals.height)
    return PlinkGenotypes(file, variants, individuals, *rows)


def _has_phenotypes(table: SampleTable) -> bool:
    """PLINK fills an unused column with one code."""
    return any(table.rows[name].n_unique() > 1 for name in table.names if name != "SEX")


def _as_source(file: Source | Path | str) -> Source:
    return file if isinstance(file, Source) else Source(Path(file))
