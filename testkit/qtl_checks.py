"""QTL studies on the GEUVADIS genotypes: real, permuted and simulated, with a simulated GWAS."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from bed_reader import open_bed, to_bed

import bmix_core

REACH = 500_000


@dataclass(frozen=True)
class Cohort:
    """Genotypes and expression are (people, ...), free of the covariates and of unit length."""

    prefix: Path
    variants: pl.DataFrame
    genotypes: np.ndarray
    genes: list[str]
    windows: list[np.ndarray]
    """Per gene, its cis variants."""
    expression: np.ndarray
    basis: np.ndarray

    @property
    def degrees(self):
        return self.basis.shape[0] - self.basis.shape[1] - 1


def load_cohort(folder: Path, n_genes=None, every=1, reach=REACH) -> Cohort:
    """The first `n_genes`, with one variant in `every`."""
    prefix = folder / "geuvadis_chr22"
    bed = open_bed(f"{prefix}.bed")
    people = list(bed.iid)
    table = pl.read_csv(folder / "phenotypes.bed.gz", separator="\t", n_rows=n_genes)
    covariates = pl.read_csv(folder / "covariates.txt.gz", separator="\t", infer_schema=False)
    design = [np.ones(len(people))]
    for row in covariates.select(people).rows():
        levels = sorted(set(row))
        is_factor = len(levels) < 10
        design += (
            [np.equal(row, one) for one in levels[1:]] if is_factor else [np.array(row, float)]
        )
    basis = np.linalg.qr(np.array(design, float).T)[0]
    kept = np.flatnonzero(bed.bp_position <= table["end"].max() + reach)[::every]
    pos = bed.bp_position[kept]
    variants = pl.DataFrame(
        {"rsid": bed.sid[kept], "chrom": "22", "pos": pos, "effect_allele": bed.allele_1[kept]}
    ).with_columns(other_allele=pl.Series(bed.allele_2[kept]))
    dosages = bed.read(np.s_[:, kept], dtype="float32")
    genotypes = adjusted(np.nan_to_num(dosages - np.nanmean(dosages, axis=0)), basis)
    windows = [np.flatnonzero(np.abs(pos - start) <= reach) for start in table["end"]]
    expression = adjusted(table.select(people).to_numpy().T, basis)
    return Cohort(prefix, variants, genotypes, list(table["TargetID"]), windows, expression, basis)


def adjusted(values, basis):
    values = (values - basis @ (basis.T @ values)).astype(np.float32)
    return values / np.linalg.norm(values, axis=0)


def scan(cohort: Cohort, expression: np.ndarray) -> pl.DataFrame:
    """Every gene's cis associations, as a QTL file has them."""
    expression, parts = adjusted(expression, cohort.basis), []
    for gene, rows, values in zip(cohort.genes, cohort.windows, expression.T, strict=True):
        r = values @ cohort.genotypes[:, rows[0] : rows[-1] + 1] if len(rows) else np.zeros(0, "f")
        se = np.sqrt((1 - r**2) / cohort.degrees)
        parts.append(cohort.variants[rows].with_columns(gene_id=pl.lit(gene), beta=r, se=se))
    return pl.concat(parts)


def permuted(cohort: Cohort, rng, share=1.0):
    """Expression with the people shuffled for a share of the genes, and which those are."""
    is_null = rng.random(len(cohort.genes)) < share
    shuffled = cohort.expression[rng.permutation(len(cohort.expression))]
    return np.where(is_null, shuffled, cohort.expression), is_null


def simulated_expression(cohort: Cohort, rng, n_tissues=1):
    """Per tissue (people, genes), and (genes, tissues) of causal variants, -1 for none.

    Half of the genes have a QTL, which reaches each further tissue with chance 0.6.
    """
    n_people, n_genes = cohort.expression.shape
    noise = rng.standard_normal((n_tissues + 1, n_people, n_genes))
    expression = np.sqrt(0.3) * noise[:1] + np.sqrt(0.7) * noise[1:]
    causal = np.full((n_genes, n_tissues), -1)
    for gene, rows in enumerate(cohort.windows):
        if len(rows) and rng.random() < 0.5:
            variant = rng.choice(rows[len(rows) // 4 :][: len(rows) // 2 + 1])
            reached = (rng.random(n_tissues) < 0.6) | (
                np.arange(n_tissues) == rng.integers(n_tissues)
            )
            size = (
                rng.choice([-1, 1]) * (3 + rng.exponential(3.5)) * rng.uniform(0.7, 1.3, n_tissues)
            )
            expression[:, :, gene] += np.outer(size * reached, cohort.genotypes[:, variant])
            causal[gene, reached] = variant
    return expression, causal


def simulated_gwas(cohort: Cohort, causal: np.ndarray, rng, spacing=700_000):
    """A GWAS file, and its causal variants.

    One lies in every `spacing` bases: half of them are a QTL's, a quarter are in LD with one (r²
    of 0.2 to 0.8), and the rest lie anywhere. The LD of the z-scores is the cohort's, without the
    chance correlations of distant variants, which a large GWAS would not have.
    """
    pos, genotypes = cohort.variants["pos"].to_numpy(), cohort.genotypes
    z, chosen = rng.standard_normal(len(genotypes)).astype("f") @ genotypes, []
    for stretch in np.unique(pos // spacing):
        rows = np.flatnonzero(pos // spacing == stretch)
        qtls, kind, variant = np.intersect1d(causal, rows), rng.random(), rng.choice(rows)
        if len(qtls) and kind < 0.75:
            variant = rng.choice(qtls)
            r2 = (genotypes[:, variant] @ genotypes[:, rows]) ** 2
            if kind >= 0.5 and len(linked := rows[(r2 > 0.2) & (r2 < 0.8)]):
                variant = rng.choice(linked)
        r = genotypes[:, variant] @ genotypes
        fading = np.clip(2 - np.abs(pos - pos[variant]) / REACH, 0, 1)
        z = z + rng.choice([-1, 1]) * (5 + rng.exponential(3)) * r * fading
        chosen.append(variant)
    return cohort.variants.with_columns(beta=z * 0.01, se=0.01), np.array(chosen)


def matching_study(cohort: Cohort, rng, folder: Path, n_copies: int, spacing: int):
    """QTLs and a GWAS on copies of the chromosome, each with effects of its own.

    Returns the cohort with those genes and that panel, both tables, and which genes are shared.
    """
    bim = pl.read_csv(f"{cohort.prefix}.bim", separator="\t", has_header=False, infer_schema=False)
    # Every cause is typed here, which a panel with further variants would put in doubt.
    is_typed = bim[:, 1].is_in(cohort.variants["rsid"].implode()).to_numpy()
    counts = open_bed(f"{cohort.prefix}.bed").read(np.s_[:, is_typed], dtype="int8")
    to_bed(folder / "typed.bed", counts)
    bim = bim.filter(is_typed)
    all_pairs, all_gwas, genes, is_shared = [], [], [], []
    for copy in map(str, range(1, n_copies + 1)):
        expression, causal = simulated_expression(cohort, rng)
        gwas, chosen = simulated_gwas(cohort, causal, rng, spacing)
        moved = {"chrom": pl.lit(copy), "rsid": f"c{copy}." + pl.col("rsid")}
        all_gwas.append(gwas.with_columns(**moved))
        pairs = scan(cohort, expression[0])
        all_pairs.append(pairs.with_columns(**moved, gene_id=f"c{copy}." + pl.col("gene_id")))
        genes += [f"c{copy}.{gene}" for gene in cohort.genes]
        is_shared += np.isin(causal[:, 0], chosen).tolist()
        own = bim.select(pl.lit(copy), (f"c{copy}." + pl.nth(1)).alias("id"), pl.nth(2, 3, 4, 5))
        own.write_csv(folder / f"panel{copy}.bim", separator="\t", include_header=False)
        for suffix in (".bed", ".fam"):
            (folder / f"panel{copy}{suffix}").symlink_to(folder.resolve() / f"typed{suffix}")
    study = replace(cohort, prefix=folder / "panel@", genes=genes)
    return study, pl.concat(all_pairs), pl.concat(all_gwas), np.array(is_shared)


def written(folder: Path, **tables: pl.DataFrame) -> list[Path]:
    for name, table in tables.items():
        table.write_parquet(folder / f"{name}.parquet")
    return [folder / f"{name}.parquet" for name in tables]


def gene_table(cohort: Cohort, files, ld=None) -> pl.DataFrame:
    """The table of molecular traits for these files, in the cohort's order of genes."""
    table = bmix_core.fit(bmix_core.read_associations(files), ld=ld).molecular_traits.table()
    order = pl.DataFrame({"molecular_trait": cohort.genes})
    return order.join(
        table.cast({"molecular_trait": pl.String}), "molecular_trait", "left", maintain_order="left"
    )


def called(table: pl.DataFrame, column: str, fdr=0.05) -> np.ndarray:
    return table[column].fill_null(1).to_numpy() <= fdr
