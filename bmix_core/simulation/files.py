"""The files of a simulated study, in the formats that `bmix fit` reads."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from bed_reader import create_bed

from bmix_core.common import Floats, Progress, no_progress
from bmix_core.io.output import write_table
from bmix_core.io.plink import PlinkGenotypes
from bmix_core.version import __version__

if TYPE_CHECKING:
    from bmix_core.simulation.study import Study

STUDY_FILES = (
    "associations.tsv",
    "truth.tsv",
    "settings.json",
    "phenotypes.tsv",
    "genotypes.bed",
    "genotypes.bim",
    "genotypes.fam",
)
_CHROMOSOMES = 22
_LAST_POSITION = 2_000_000_000
_BLOCK_SPACING = 2_000_000


def association_table(study: Study) -> pl.DataFrame:
    """The wide table: `variant`, then `beta_<trait>` and `se_<trait>`."""
    return pl.DataFrame(
        {"variant": study.variants, **_by_trait(study, beta=study.beta, se=study.se)}
    )


def truth_table(study: Study) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "variant": study.variants,
            "pattern": [f"M{pattern}" for pattern in study.pattern],
            **_by_trait(study, effect=study.effects),
        }
    )


def write_study(
    study: Study, folder: Path, *, genotypes: bool = False, progress: Progress = no_progress
) -> None:
    """Write into an existing folder. A study on the user's genotypes always gets its phenotypes."""
    source = study.data.genotypes
    write_table(association_table(study), folder / "associations.tsv")
    write_table(truth_table(study), folder / "truth.tsv")
    record = {
        "version": __version__,
        **asdict(study.settings),
        "genotypes": source.path.name if isinstance(source, PlinkGenotypes) else "simulated",
        "traits": study.traits,
        "null_correlation": study.null_correlation.tolist(),
    }
    (folder / "settings.json").write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    if genotypes or isinstance(source, PlinkGenotypes):
        individuals = _individuals(study)
        phenotypes = pl.DataFrame(study.phenotypes, schema=study.traits, orient="row")
        table = individuals.rename(str.upper).hstack(phenotypes)
        write_table(table, folder / "phenotypes.tsv")
        if genotypes:
            _write_bed(study, individuals, folder / "genotypes.bed", progress)


def _by_trait(study: Study, **matrices: Floats) -> dict[str, Floats]:
    return {
        f"{prefix}_{trait}": matrix[:, index]
        for index, trait in enumerate(study.traits)
        for prefix, matrix in matrices.items()
    }


def _individuals(study: Study) -> pl.DataFrame:
    source = study.data.genotypes
    if isinstance(source, PlinkGenotypes):
        return source.individuals
    names = [f"i{number:05}" for number in range(1, source.n_individuals + 1)]
    return pl.DataFrame({"fid": names, "iid": names})


def _sites(study: Study) -> dict[str, np.ndarray]:
    """Positions and alleles. Simulated LD blocks are compact, and far from each other."""
    source, settings = study.data.genotypes, study.settings
    if isinstance(source, PlinkGenotypes):
        known = source.variants.select(
            chromosome=pl.col("chrom").cast(pl.String).fill_null("0"),
            bp_position=pl.col("pos").fill_null(0).cast(pl.Int32),
            allele_1=pl.col("effect_allele").cast(pl.String),
            allele_2=pl.col("other_allele").cast(pl.String),
        )
        return {column.name: column.to_numpy() for column in known}
    size = settings.ld_block_size if settings.has_ld else 1
    block, place = np.divmod(np.arange(settings.n_variants), size)
    per_chromosome = block[-1] // _CHROMOSOMES + 1
    spacing = min(_BLOCK_SPACING, _LAST_POSITION // (per_chromosome + 1))
    return {
        "chromosome": (1 + block // per_chromosome).astype(str),
        "bp_position": (1 + block % per_chromosome) * spacing + place * (spacing // 10 // size),
        "allele_1": np.full(len(block), "A"),
        "allele_2": np.full(len(block), "G"),
    }


def _write_bed(study: Study, individuals: pl.DataFrame, path: Path, progress: Progress) -> None:
    source = study.data.genotypes
    properties = {"sid": study.variants, **_sites(study), **individuals.to_dict(as_series=False)}
    with create_bed(
        path, source.n_individuals, source.n_variants, properties, num_threads=1
    ) as bed:
        for block in source.blocks:
            progress("Writing genotypes", block.start / source.n_variants)
            for counts in source.read(block):
                bed.write(counts)
