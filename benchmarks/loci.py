"""Timings of fine-mapping, and of the joint fit by regions: python -m benchmarks.loci"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import timing
from benchmarks.coloc_peer import peer_calls
from benchmarks.files import measure
from bmix_core.analysis.api import fit_genotypes
from bmix_core.io.plink import read_plink
from bmix_core.model.association.linear import scan
from bmix_core.model.ld.correlations import UnitLd, to_units
from bmix_core.simulation.genomes import GenomeSettings, simulate_genome, write_genome
from testkit.joint_checks import MICE
from testkit.loci_checks import PANEL, expression_pairs, fine_map

DATA = MICE.parent
DENSE = DATA / "geuvadis_chr22/geuvadis_chr22"
FEW_SIGNALS = (0.70, 0.06, 0.06, 0.05, 0.03, 0.05, 0.05)


def row(name: str, value: str) -> None:
    print(f"| {name} | {value} |", flush=True)


def command(*words: object) -> tuple[float, float]:
    return measure("-m", "bmix_core", *words, "--overwrite")[:2]


def against_peer(name, seconds, genome, arguments) -> None:
    peer = ""
    if arguments.rscript:
        calls = peer_calls(genome, arguments.rscript, None).filter(method="susie")
        its = calls["seconds"].max() or np.nan
        peer = f"; SuSiE with coloc {its:.0f} s, {its / seconds:.1f} times as long"
    row(name, f"{seconds:.2f} s{peer}")


def fine_mapping_seconds(genome) -> float:
    given = {"n": genome.n, "noise": np.eye(2), "ld": genome.ld()}
    return timing.seconds(lambda: fine_map(genome.variants, genome.z, **given))


def whole_command(folder: Path, arguments) -> None:
    settings = GenomeSettings(n_regions=round(300 * arguments.scale), seed=101)
    genome = simulate_genome(read_plink(DATA / PANEL), settings)
    write_genome(genome, folder)
    words = ["fit", *sorted(folder.glob("trait*.tsv")), "--ld", folder / "panel"]
    seconds = min(command(*words, "--out", folder / "out")[0] for _ in range(3))
    against_peer("The whole command on a test genome", seconds, genome, arguments)


def scaling(folder: Path, arguments) -> None:
    source, n = read_plink(DENSE), max(2, round(20 * arguments.scale))
    for n_regions, size in ((2, 300), (n, 300), (n, 3000), (10 * n, 3000)):
        genome = simulate_genome(source, GenomeSettings(n_regions=n_regions, region_size=size))
        name, seconds = f"{n_regions} regions of {size:,} variants", fine_mapping_seconds(genome)
        if (n_regions, size) == (n, 3000):
            against_peer(name, seconds, genome, arguments)
        elif (n_regions, size) != (2, 300):  # which only loads the compiled code
            row(name, f"{seconds:.2f} s")


def ten_million(folder: Path, arguments) -> None:
    """Twenty chromosomes of half a million variants, with a thousand loci in all."""
    source, n_regions = read_plink(DENSE), max(2, round(167 * arguments.scale))
    for chrom in range(1, 21):
        settings = GenomeSettings(
            n_regions=n_regions, region_size=3000, kinds=FEW_SIGNALS, seed=chrom
        )
        genome = simulate_genome(source, settings)
        steps = np.diff(genome.variants["pos"].to_numpy().astype(int), prepend=0)
        variants = genome.variants.with_columns(
            variant=pl.format(f"c{chrom}{{}}", "variant"),
            chrom=pl.lit(str(chrom)),
            pos=np.where(steps < 0, 5_000_000, steps).cumsum(),
        )
        (folder / str(chrom)).mkdir()
        write_genome(replace(genome, variants=variants), folder / str(chrom))
    traits = [folder / "trait1.tsv", folder / "trait2.tsv"]
    for path in traits:
        parts = (pl.scan_csv(part, separator="\t") for part in folder.glob(f"*/{path.name}"))
        pl.concat(parts).sink_csv(path, separator="\t")
    for name, more in (("without", []), ("with", ["--ld", folder / "@/panel"])):
        seconds, peak = command("fit", *traits, *more, "--out", folder / "out")
        row(f"{60_000 * n_regions:,} variants {name} a panel", f"{seconds:.0f} s, {peak:.1f} GiB")


def genotypes(folder: Path, arguments) -> None:
    for size in (5_000, 50_000, 500_000):
        n_variants, n_people = round(size * arguments.scale), round(5000 * arguments.scale)
        words = ["--variants", n_variants, "--individuals", n_people, "--causal", size // 2500]
        words += ["--ld-block-size", 20, "--ld-correlation", 0.9, "--heritability", 0.5]
        command("simulate", *words, "--genotypes", "--out", folder / "study")
        given = ["--bfile", folder / "study/genotypes", "--pheno", folder / "study/phenotypes.tsv"]
        seconds, peak = command("fit", *given, "--kinship", "none", "--out", folder / "out")
        row(f"Joint fit of {n_people:,} × {n_variants:,}", f"{seconds:.1f} s, {peak:.1f} GiB")


def agreement(folder: Path, arguments) -> None:
    """Real expression: the fit from genotypes against that from its own statistics and LD."""
    differences, overlaps, most = [], [], max(2, round(25 * arguments.scale))
    for data in expression_pairs(DENSE.parent):
        estimates = scan(data)
        z = estimates.beta / estimates.se
        if np.nanmax(np.abs(z)) < 6:
            continue
        n = data.genotypes.n_individuals
        ld, noise = UnitLd(to_units(data.genotypes.counts), n), estimates.null_correlation
        indirect = fine_map(data.variants, z, n=np.full(z.shape, n), noise=noise, ld=ld)
        for one in fit_genotypes(data, kinship="none").credible_sets:
            same = [its for its in indirect.credible_sets if one.rows[0] in its.rows]
            overlaps.append(bool(same))
            if same:
                differences.append(min(abs(its.p_shared - one.p_shared) for its in same))
        if len(overlaps) >= most:
            break
    row(
        "Signals from genotypes whose lead the statistics also find",
        f"{sum(overlaps)} of {len(overlaps)}",
    )
    row(
        "Their difference in `p_shared`",
        f"mean {np.mean(differences):.3f}, largest {max(differences):.2f}",
    )


PARTS = {
    part.__name__: part for part in (whole_command, scaling, ten_million, genotypes, agreement)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--scale", type=float, default=1.0, help="below 1 for a quicker look")
    parser.add_argument("--rscript", help="an Rscript with susieR and coloc; else no peers")
    arguments = parser.parse_args()
    print("| Task | Measured |\n|---|---|")
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder), arguments)


if __name__ == "__main__":
    main()
