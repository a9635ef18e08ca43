"""Time and memory of whole cohorts, beside GEMMA: python -m benchmarks.cohorts"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from bed_reader import create_bed

from benchmarks.files import measure
from benchmarks.genotypes import row, table
from benchmarks.timing import seconds
from bmix_core.common import no_progress
from bmix_core.io.genotypes.kinship import read_kinship
from bmix_core.io.sources import Source
from bmix_core.model.association.choice import associate
from bmix_core.model.association.kinship import MAX_INDIVIDUALS, Kinship
from bmix_core.model.association.layout import MarkerLayout
from bmix_core.model.options import Options
from testkit import cohorts

PUBLISHED = np.array([1.39398, -0.226714, 2.08168, 0.348882, 0.0490525, 0.414433])
FAMILY, BLOCK, PIECE = 4, 10, 1000


def command(prefix: Path, out: Path, *options: str) -> tuple[float, float]:
    """Seconds and peak GiB."""
    words = ["fit", "--bfile", prefix, *options, "--out", out, "--overwrite"]
    return measure("-m", "bmix_core", *words)[:2]


def beside_gemma(folder: Path, quick: bool) -> None:
    prefix = cohorts.PUBLIC_DATA / cohorts.MICE
    if not (shutil.which("gemma") and prefix.parent.is_dir()):
        print(f"\nSkipped GEMMA: it needs gemma and {prefix.parent}.")
        return
    theirs = 0.0
    for options in ("-gk 1 -o k", "-k output/k.cXX.txt -lmm -n 1 6 -o mv"):
        words = ["gemma", "-bfile", prefix, *options.split()]
        theirs += seconds(
            partial(subprocess.run, words, cwd=folder, check=True, capture_output=True)
        )

    def with_one_matrix():
        data = cohorts.mice_with_cd8_and_mch(cohorts.PUBLIC_DATA)
        kinship = Kinship.measure(MarkerLayout.of(data))
        lower = np.tril(kinship.total / kinship.n_markers)
        return data, associate(data, Options(kinship=lower + np.tril(lower, -1).T), no_progress)

    table("Mice, CD8 and MCH", "Time", "Of GEMMA's")
    row("GEMMA: kinship and scan", f"{theirs:.1f} s", "")
    whole = partial(command, prefix, folder / "out", "--traits", "PHENO1,PHENO6")
    whole()  # Compiles the sampler.
    for name, work in (("Kinship and scan", with_one_matrix), ("The default command", whole)):
        ours = seconds(work, 1 if quick else 3)
        row(name, f"{ours:.1f} s", f"{ours / theirs:.2f}")

    data, own = with_one_matrix()
    kinship = read_kinship(Source(folder / "output/k.cXX.txt"), data.genotypes)
    table("Kinship", "Covariances, largest error", "Correlation of z-scores with GEMMA's")
    for name, found in (
        ("Own", own),
        ("GEMMA's", associate(data, Options(kinship=kinship), no_progress)),
    ):
        parts = found.record.components.columns()
        error = np.abs(np.append(parts["genetic"], parts["residual"]) / PUBLISHED - 1).max()
        r = cohorts.correlations_with_gemma(data, found.reported, folder / "output/mv.assoc.txt")
        row(name, f"{error:.1%}", f"{r[0]:.5f}, {r[1]:.5f}")


def write_families(prefix: str, n: int, n_variants: int) -> None:
    """Sibships with linked variants on 22 chromosomes, and a planted effect in every 10,000."""
    rng, rows = np.random.default_rng(1), np.arange(n_variants)
    phenotypes = cohorts.polygenic(
        rng, cohorts.standardised(cohorts.siblings(rng, 1000, n // FAMILY, FAMILY))
    )
    sites = {"chromosome": 1 + rows * 22 // n_variants, "bp_position": 1 + 4000 * rows}
    with create_bed(f"{prefix}.bed", n, n_variants, sites, num_threads=1) as bed:
        for start in range(0, n_variants, PIECE):
            counts = cohorts.siblings(rng, PIECE, n // FAMILY, FAMILY, BLOCK)
            if start % 10_000 == 0:
                causal, effects = cohorts.plant(rng, counts, 1, 1.2)
                phenotypes += counts[causal].T @ effects
            for variant in counts:
                bed.write(variant)
    cohorts.write_individuals(prefix, phenotypes)


def families(folder: Path, n: int, n_variants: int) -> Path:
    """Written by another process, since a child starts with its parent's peak on record."""
    prefix = folder / f"{n}-{n_variants}"
    measure(
        "-c",
        f"import benchmarks.cohorts as c; c.write_families({str(prefix)!r}, {n}, {n_variants})",
    )
    return prefix


def fit_families(folder: Path, sizes: list[tuple[int, int]]) -> None:
    table("Sibships, two traits, the default command", "Time", "Peak memory", "Credible sets")
    for n, n_variants in sizes:
        elapsed, peak = command(families(folder, n, n_variants), folder / "out")
        n_sets = pl.read_csv(folder / "out/credible_sets.tsv", separator="\t").height
        size = f"{n:,} individuals × {n_variants:,} variants"
        row(size, f"{elapsed:.0f} s", f"{peak:.1f} GiB", str(n_sets))


def genome(folder: Path, quick: bool) -> None:
    fit_families(folder, [(400, 2000)] if quick else [(5000, 50_000), (5000, 500_000)])


def limit(folder: Path, quick: bool) -> None:
    if not quick:
        fit_families(folder, [(MAX_INDIVIDUALS, 10_000)])
    prefix = families(folder, MAX_INDIVIDUALS + FAMILY, 2000 if quick else 10_000)
    words = [
        sys.executable,
        "-m",
        "bmix_core",
        "fit",
        "--bfile",
        prefix,
        "--out",
        folder / "refused",
    ]

    def refuse() -> None:
        assert "biobank" in subprocess.run(words, capture_output=True, text=True).stderr

    print(f"\nA larger related cohort is refused in {seconds(refuse):.1f} s.")


PARTS = {"genome": genome, "limit": limit, "gemma": beside_gemma}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="smaller sizes")
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    arguments = parser.parse_args()
    for name, part in PARTS.items():
        if name in arguments.only:
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder), arguments.quick)


if __name__ == "__main__":
    main()
