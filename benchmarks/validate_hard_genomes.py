"""Shared or linked, on genomes as real studies come: python -m benchmarks.validate_hard_genomes"""

import argparse
from dataclasses import replace

import numpy as np

from bmix_core.io.plink import read_plink
from bmix_core.simulation.genomes import simulate_genome
from testkit import hard_genomes
from testkit import loci_checks as checks
from testkit.joint_checks import MICE


def cells(genomes: list, hardship: hard_genomes.Hardship, *, panel: bool) -> str:
    counts, covered = np.zeros(4, int), []
    for genome in genomes:
        found, is_typed = hard_genomes.fitted(genome, hardship, panel=panel)
        counts += (
            *checks.signal_calls(genome, found).at_nominal(),
            *checks.set_calls(genome, found).at_nominal(),
        )
        covered += hard_genomes.covered(genome, found, is_typed)
    n_shared = sum(genome.effects.all(axis=1).sum() for genome in genomes)
    n_calls = max(counts[:2].sum(), 1)
    shares = counts[0] / n_shared, counts[1] / n_calls, counts[3] / n_calls, np.mean(covered)
    return " | ".join(f"{share:.0%}" for share in shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genomes", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=2001)
    parser.add_argument(
        "--bfile", default=MICE.parent / checks.PANEL, help="genotypes with real LD"
    )
    arguments = parser.parse_args()
    source = read_plink(arguments.bfile)
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.genomes)
    columns = "Found | False | False by set | Cover"
    print(f"| Genome | Panel: {columns} | None: {columns} |\n|---|{'--:|' * 8}")
    for name, hardship in hard_genomes.HARDSHIPS.items():
        genomes = [simulate_genome(source, replace(hardship.settings, seed=seed)) for seed in seeds]
        both = (cells(genomes, hardship, panel=panel) for panel in (True, False))
        print(f"| {name[0].upper()}{name[1:]} | {' | '.join(both)} |", flush=True)


if __name__ == "__main__":
    main()
