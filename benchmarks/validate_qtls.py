"""Per-gene calls and colocalisation on the GEUVADIS genotypes, at a nominal 5%.

Usage: python -m benchmarks.validate_qtls FOLDER {genes,tissues,coloc} [--rscript RSCRIPT]
"""

import argparse
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from bmix_core.model.calls import q_values
from testkit import qtl_checks as qtl

FDR = 0.05


def genes(cohort, rng, folder, args):
    """Real expression, with the people shuffled for none, half and all of the genes."""
    for share in (0.0, 0.5, 1.0) if args.first else (0.5, 1.0):
        expression, is_null = qtl.permuted(cohort, rng, share)
        table = qtl.gene_table(cohort, qtl.written(folder, lcl=qtl.scan(cohort, expression)))
        yield f"{share:.0%} of genes permuted", qtl.called(table, "q_qtl"), ~is_null


def tissues(cohort, rng, folder, args):
    """Three simulated tissues of the same people."""
    expression, causal = qtl.simulated_expression(cohort, rng, 3)
    scans = {f"t{index}": qtl.scan(cohort, one) for index, one in enumerate(expression)}
    table = qtl.gene_table(cohort, qtl.written(folder, **scans))
    yield "any tissue", qtl.called(table, "q_qtl"), (causal >= 0).any(axis=1)
    for index, name in enumerate(scans):
        yield "each tissue", qtl.called(table, f"q_affects_{name}"), causal[:, index] >= 0


def coloc(cohort, rng, folder, args):
    """A match is true if the gene's causal variant is one of the GWAS trait's."""
    cohort, pairs, gwas, is_shared = qtl.matching_study(
        cohort, rng, folder, args.copies, args.spacing
    )
    files = qtl.written(folder, gwas=gwas, lcl=pairs)
    yield "truth", is_shared, is_shared
    for title, ld in (("bmix, no panel", None), ("bmix, panel", cohort.prefix)):
        table = qtl.gene_table(cohort, files, ld)
        args.ranked[title] += zip(table["p_shared_gwas"].fill_null(0), is_shared, strict=True)
        yield title, qtl.called(table, "q_shared_gwas"), is_shared
    if args.rscript:
        found = coloc_abf(pairs, gwas, folder, args.rscript)
        p = np.array([found.get(gene, 0.0) for gene in cohort.genes])
        args.ranked["coloc.abf"] += zip(p, is_shared, strict=True)
        yield "coloc.abf, same rule", q_values(1 - p) <= FDR, is_shared
        yield "coloc.abf, H4 > 0.8", p > 0.8, is_shared


def coloc_abf(pairs, gwas, folder, rscript) -> dict[str, float]:
    """Each gene's PP.H4."""
    paths = folder / "both.tsv", folder / "coloc.tsv"
    both = pairs.join(gwas.select("rsid", beta_gwas="beta", se_gwas="se"), on="rsid")
    both.write_csv(paths[0], separator="\t", float_precision=6)
    subprocess.run([rscript, Path(__file__).with_name("coloc_genes.R"), *paths], check=True)
    return dict(pl.read_csv(paths[1], separator="\t").rows())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds geuvadis_chr22.bed and the expression")
    parser.add_argument("check", choices=["genes", "tissues", "coloc"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--every", type=int, default=1, help="keep one variant in this many")
    parser.add_argument("--spacing", type=int, default=1_000_000, help="of the GWAS's signals")
    parser.add_argument("--copies", type=int, default=1, help="of the chromosome, in one study")
    parser.add_argument("--rscript", help="with coloc installed")
    args = parser.parse_args()
    cohort, totals = qtl.load_cohort(args.folder, every=args.every), defaultdict(int)
    args.ranked = defaultdict(list)
    for seed in range(args.first_seed, args.first_seed + args.seeds):
        args.first = seed == args.first_seed
        with tempfile.TemporaryDirectory() as name:
            check = globals()[args.check](cohort, np.random.default_rng(seed), Path(name), args)
            for title, called, is_true in check:
                totals[title] += np.array([(called & is_true).sum(), (called & ~is_true).sum(), 1])
    for title, (true, false, runs) in totals.items():
        share = false / max(true + false, 1)
        print(f"{title:<26}{true:>5} true {false:>4} false {share:>6.1%} in {runs} runs")
    for title, pairs in args.ranked.items():
        is_true = np.array([true for _, true in sorted(pairs, key=lambda pair: -pair[0])])
        is_held = np.cumsum(~is_true) <= 0.07 * np.arange(1, len(is_true) + 1)
        print(f"{title:<26}{np.cumsum(is_true)[is_held].max(initial=0):>5} true at a realised 7%")


if __name__ == "__main__":
    main()
