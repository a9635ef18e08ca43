"""LD-score regression against known truth: python -m benchmarks.validate_heritability PREFIX"""

import argparse
import sys
from dataclasses import replace

import numpy as np

from bmix_core.analysis.dataset import Dataset
from bmix_core.analysis.polygenicity import find_polygenicity
from bmix_core.io.plink import read_plink
from bmix_core.simulation.genomes import GenomeSettings, simulate_genome
from testkit.polygenic import POLYGENIC, associations_of, true_noise

SPARSE = GenomeSettings()
CASES = {
    "polygenic": POLYGENIC,
    "overlap": replace(POLYGENIC, null_correlation=0.4),
    "confounding": replace(POLYGENIC, confounding=0.2),
    "both": replace(POLYGENIC, null_correlation=0.4, confounding=0.2),
    "strong": replace(POLYGENIC, heritability=(0.2, 0.3), null_correlation=0.4),
    "untidy": replace(POLYGENIC, half_sample=0.3, absent=0.2, confounding=0.2),
    "large-effects": replace(POLYGENIC, kinds=(9, 0.2, 0.2, 0.1, 0.1, 0.2, 0.2)),
    "one-chromosome": replace(POLYGENIC, n_regions=48, heritability=(0.003, 0.006)),
    "sparse": SPARSE,
    "sparse-overlap": replace(SPARSE, null_correlation=0.4),
    "sparse-confounding": replace(SPARSE, confounding=0.2),
    "five-regions": replace(SPARSE, n_regions=5),
    "five-regions-overlap": replace(SPARSE, n_regions=5, null_correlation=0.4),
}
WITH_TARGETS = ("polygenic", "overlap", "confounding", "both")
COLUMNS = (
    *("Case", "Error of the intercepts", "of that between traits", "Inflation adopted"),
    *("Null correlation adopted", "h² over the truth", "covered", "Genetic correlation", "covered"),
)


def measure(source, settings: GenomeSettings) -> dict[str, np.ndarray]:
    """What one genome gives. Figures that it lacks are left out."""
    genome = simulate_genome(source, settings)
    found = find_polygenicity(Dataset.of(associations_of(genome)), genome.ld())
    figures = {"inflation": found.inflation}
    if found.null_correlation is not None:
        figures["correlation"] = found.null_correlation[0, 1]
    if (fit := found.heritability) is not None:
        error = fit.intercept - true_noise(settings)
        figures |= {"intercept": error.diagonal(), "between": error[0, 1]}
    if fit is not None and not any(settings.kinds[1:]):
        rg_error = fit.rg[0, 1] - settings.genetic_correlation
        figures |= {
            "h2": fit.h2 / settings.heritability,
            "h2 covered": np.abs(fit.h2 - settings.heritability) <= 1.96 * fit.h2_se,
            "rg": fit.rg[0, 1],
            "rg covered": abs(rg_error) <= 1.96 * fit.rg_se[0, 1],
        }
    return {name: np.ravel(value) for name, value in figures.items() if value is not None}


def gather(runs: list[dict[str, np.ndarray]], name: str) -> np.ndarray:
    return np.concatenate([run.get(name, []) for run in runs])


def cell(values: np.ndarray, name: str) -> str:
    if not len(values):
        return ""
    if name.endswith("covered"):
        return f"{values.sum():.0f}/{len(values)}"
    return f"{np.nanmean(values):.3f} ± {np.nanstd(values):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", help="PLINK genotypes of one chromosome")
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    # With fewer intervals, a true coverage of 94% often falls under 90% by chance.
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1000)
    arguments = parser.parse_args()
    source = read_plink(arguments.prefix)
    names = ("intercept", "between", "inflation", "correlation", "h2", "h2 covered", "rg")
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    judged, all_met = [], True
    for case in arguments.only:
        first = arguments.seed + arguments.runs * list(CASES).index(case)
        seeds = range(first, first + arguments.runs)
        runs = [measure(source, replace(CASES[case], seed=seed)) for seed in seeds]
        cells = [cell(gather(runs, name), name) for name in (*names, "rg covered")]
        print("|", " | ".join([case, *cells]), "|", flush=True)
        if case in WITH_TARGETS:
            judged += runs
            all_met &= all(abs(gather(runs, name).mean()) <= 0.05 for name in names[:2])
    if judged:
        all_met &= all(gather(judged, f"{name} covered").mean() >= 0.9 for name in ("h2", "rg"))
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
