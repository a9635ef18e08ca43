"""Shared or linked, against the truth and the peers: python -m benchmarks.validate_loci"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np

from benchmarks.coloc_peer import peer_calls
from bmix_core.io.plink import read_plink
from bmix_core.simulation.genomes import Genome, simulate_genome
from testkit import loci_checks as checks
from testkit.joint_checks import MICE, Figure


def measure(genome: Genome, name: str, arguments: argparse.Namespace) -> dict[str, object]:
    measured: dict[str, object] = {}
    for method in ("panel", "no panel") if name in ("plain", "nothing shared") else ("panel",):
        found = checks.fitted(genome, panel=method == "panel")
        measured[method] = checks.signal_calls(genome, found)
        measured[f"{method}, by set"] = checks.set_calls(genome, found)
        measured[f"{method}, loci"] = checks.locus_calls(genome, found)
        measured[f"{method}, sets"] = checks.covered(genome, found).tolist()
    if arguments.rscript and name != "nothing shared":
        calls = peer_calls(genome, arguments.rscript, arguments.cache).drop_nulls()
        best = calls.sort("p_shared", descending=True).unique(["method", "region"], keep="first")
        for (method,), rows in best.sort("row").group_by("method"):
            measured[method] = checks.shared_calls(
                genome, rows["row"].to_numpy(), rows["p_shared"].to_numpy()
            )
    return measured


def figures(name: str, pooled: dict, n_genomes: int) -> Iterator[Figure]:
    most, gain = (0.06, 1.5) if name == "plain" else (0.08, 1.0)
    for method in filter(pooled.__contains__, ("panel", "no panel")):
        label, (true, false) = f"{name}, {method}", pooled[method].at_nominal()
        if name == "nothing shared":
            yield Figure(
                f"{label}: shared calls per genome", false / n_genomes, ".1f", at_most=0.99
            )
            continue
        yield Figure(f"{label}: true shared calls", true, "d")
        yield Figure(f"{label}: false shared calls", false / (true + false), ".1%", at_most=most)
        right, wrong = pooled[f"{method}, by set"].at_nominal()
        yield Figure(f"{label}: calls whose set misses", wrong / (right + wrong), ".1%")
        right, wrong = pooled[f"{method}, loci"].at_nominal()
        yield Figure(f"{label}: false locus calls", wrong / (right + wrong), ".1%", at_most=most)
        yield Figure(f"{label}: sets that cover", np.mean(pooled[f"{method}, sets"]), ".1%", 0.93)
        if peer := pooled.get("susie" if method == "panel" else "abf"):
            its_true, its_false = peer.at_nominal()
            yield Figure(
                f"{label}: the peer's false calls", its_false / (its_true + its_false), ".1%"
            )
            nominal, realised = (gain, None) if method == "panel" else (None, gain)
            yield Figure(f"{label}: true calls, times the peer's", true / its_true, ".2f", nominal)
            ratio = pooled[method].true_at_realised() / max(1, peer.true_at_realised())
            yield Figure(f"{label}: the same at a realised 5%", ratio, ".2f", realised)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=checks.SCENARIOS, default=checks.SCENARIOS)
    parser.add_argument("--genomes", type=int, default=5, help="of the plain scenario")
    parser.add_argument("--stress-genomes", type=int, default=2, help="of each other scenario")
    parser.add_argument("--first-seed", type=int, nargs="+", default=[701], help="of each set")
    parser.add_argument("--regions", type=int, default=300)
    parser.add_argument(
        "--bfile", default=MICE.parent / checks.PANEL, help="genotypes with real LD"
    )
    parser.add_argument("--rscript", help="an Rscript with susieR and coloc; else no peers")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' answers")
    arguments = parser.parse_args()
    source, all_met = read_plink(arguments.bfile), True
    print("| Figure | Measured | Target |\n|---|---|---|")
    for name in arguments.only:
        n_genomes = arguments.genomes if name == "plain" else arguments.stress_genomes
        settings = replace(checks.SCENARIOS[name], n_regions=arguments.regions)
        seeds = [first + step for first in arguments.first_seed for step in range(n_genomes)]
        genomes = (simulate_genome(source, replace(settings, seed=seed)) for seed in seeds)
        runs = [measure(genome, name, arguments) for genome in genomes]
        pooled = {key: reduce(add, (run[key] for run in runs)) for key in runs[0]}
        for figure in figures(name, pooled, len(seeds)):
            print(figure, flush=True)
            all_met &= figure.is_met
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
