"""Timings of everything that touches genotypes: python -m benchmarks.genotypes"""

import argparse
import shutil
import subprocess
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.files import measure
from benchmarks.timing import seconds, timed
from bmix_core.io.plink import load_genotypes
from bmix_core.model.association.linear import scan
from bmix_core.parallel import N_THREADS
from bmix_core.simulation.files import write_study
from bmix_core.simulation.power import power_study
from bmix_core.simulation.scenarios import SCENARIOS
from bmix_core.simulation.settings import SimulationSettings
from bmix_core.simulation.study import fit_study, simulate

LECTURE = Path(__file__).resolve().parents[2] / "shared" / "lecture.txt"
# The lecture's computations, less its plots: from each first line up to the text that follows.
R_PASSAGES = (
    ("set.seed(91)", "Among all the variants"),
    ("# Generate effect sizes from mixture", "null_variants <-"),
    ("# Generate genotype and phenotype data", "Prior Distribution#"),
    ("# Define mixture prior weights", 'cat("\\nMixture Prior'),
    ("# Compute marginal likelihood and posterior", 'cat("\\nPosterior component'),
)


def table(*header: str) -> None:
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def time_lecture(rscript: str) -> float:
    text = LECTURE.read_text(encoding="utf-8")
    passages = [text[text.index(first) : text.index(after)] for first, after in R_PASSAGES]
    script = "\n".join(
        [
            "library(MASS); library(mvtnorm); started <- Sys.time()",
            *passages,
            "stopifnot(all(dim(posterior_probs) == c(1000, 7)))",
            'cat(as.numeric(Sys.time() - started, units = "secs"))',
        ]
    )
    done = subprocess.run([rscript, "-"], input=script, text=True, capture_output=True, check=True)
    return float(done.stdout.split()[-1])


def beside_the_lecture(arguments: argparse.Namespace) -> None:
    if not (LECTURE.is_file() and shutil.which(arguments.rscript)):
        print(f"\nSkipped the lecture: it needs {LECTURE} and an Rscript with mvtnorm.")
        return
    theirs = time_lecture(arguments.rscript)
    table("Default study", "The lecture's R code", "bmix", "Speed-up")
    for method in ("per-trait", "marginal", "joint"):
        ours = seconds(lambda method=method: fit_study(simulate(), method=method), 9)
        row(
            f"Simulation and {method} fit",
            f"{theirs:.2f} s",
            f"{ours:.3f} s",
            f"{theirs / ours:.0f}×",
        )


def blank_calls(bed: Path, share: float) -> None:
    """Make about `share` of the genotypes missing, by rewriting the first call in random bytes."""
    packed = np.memmap(bed, np.uint8, "r+", offset=3)
    places = np.random.default_rng(1).integers(len(packed), size=int(4 * share * len(packed)))
    packed[places] = packed[places] & 0b11111100 | 0b01
    packed.flush()


def compare_scan(folder: Path, name: str, covariates: Path | None) -> None:
    prefix, pheno = folder / "genotypes", folder / "phenotypes.tsv"
    command = ["plink2", "--bfile", prefix, "--pheno", pheno, "--out", folder / "plink"]
    command += ["--threads", str(N_THREADS), "--memory", "4000", "--glm", "hide-covar", "omit-ref"]
    command += ["--covar", covariates] if covariates else ["allow-no-covars"]
    theirs = seconds(partial(subprocess.run, command, check=True, capture_output=True))
    ours, estimates = timed(
        lambda: scan(load_genotypes(prefix, pheno, covariates, method="marginal"))
    )
    plink = pl.read_csv(folder / "plink.Height.glm.linear", separator="\t")
    np.testing.assert_allclose(estimates.beta[:, 0], plink["BETA"], rtol=1e-5, atol=1e-8)
    np.testing.assert_allclose(estimates.se[:, 0], plink["SE"], rtol=1e-5)
    row(name, f"{theirs:.2f} s", f"{ours:.2f} s", f"{ours / theirs:.2f}")


def beside_plink(arguments: argparse.Namespace) -> None:
    if not shutil.which("plink2"):
        print("\nSkipped the scan: plink2 is not installed.")
        return
    table("Scan of two traits, same estimates", "plink2 --glm", "bmix", "Ratio")
    for n_individuals, n_variants in ((100_000, 20_000), (5_000, 200_000)):
        n_variants //= 10 if arguments.quick else 1
        size = f"{n_individuals:,} individuals × {n_variants:,} variants"
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            study = simulate(
                n_individuals=n_individuals, n_variants=n_variants, frequency_spread=0.25
            )
            write_study(study, folder, genotypes=True)
            people = pl.read_csv(folder / "phenotypes.tsv", separator="\t").select("FID", "IID")
            values = np.random.default_rng(1).normal(size=(n_individuals, 10))
            people.hstack(pl.DataFrame(values)).write_csv(folder / "covar.tsv", separator="\t")
            compare_scan(folder, size, None)
            compare_scan(folder, f"{size}, 10 covariates", folder / "covar.tsv")
            blank_calls(folder / "genotypes.bed", 0.01)
            compare_scan(folder, f"{size}, 10 covariates, 1% uncalled", folder / "covar.tsv")


def memory(arguments: argparse.Namespace) -> None:
    n_variants = 2_000 if arguments.quick else 20_000
    code = f"import bmix_core; bmix_core.simulate(n_individuals=100_000, n_variants={n_variants})"
    elapsed, peak, _ = measure("-c", code)
    table("Simulation and scan", "Time", "Peak memory")
    row(f"100,000 individuals × {n_variants:,} variants", f"{elapsed:.1f} s", f"{peak:.2f} GiB")


def growth(arguments: argparse.Namespace) -> None:
    def joint(settings: SimulationSettings) -> float:
        return seconds(partial(fit_study, simulate(settings)), 1 if settings.has_ld else 3)

    def power(settings: SimulationSettings) -> float:
        sizes = [settings.n_individuals // share for share in (5, 2, 1)]
        return seconds(partial(power_study, settings, values=sizes, n_replicates=5))

    linked = SCENARIOS["ld"].settings
    fit_study(simulate(linked, n_variants=20, n_individuals=200))  # Compiles the sampler.
    factor = 2 if arguments.quick else 10
    table("Work", "Default size", f"{factor}× individuals", f"{factor}× variants")
    for name, work, settings in (
        ("Joint fit, unlinked", joint, SimulationSettings()),
        ("Joint fit, LD scenario", joint, linked),
        ("Power study, 3 sizes × 5 replicates", power, SimulationSettings()),
    ):
        sizes = (
            settings,
            replace(settings, n_individuals=factor * settings.n_individuals),
            replace(settings, n_variants=factor * settings.n_variants),
        )
        row(name, *(f"{work(size):.2f} s" for size in sizes))


# Memory comes first: a child process starts with its parent's peak on record.
PARTS = {"memory": memory, "lecture": beside_the_lecture, "plink": beside_plink, "growth": growth}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", default="Rscript", help="an Rscript that has mvtnorm")
    parser.add_argument("--quick", action="store_true", help="smaller sizes")
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    arguments = parser.parse_args()
    for name, part in PARTS.items():
        if name in arguments.only:
            part(arguments)


if __name__ == "__main__":
    main()
