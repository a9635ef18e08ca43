"""Cohorts with planted effects that break least squares, and a test that knows their truth."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from bed_reader import to_bed
from scipy.linalg import cholesky, eigh, solve_triangular
from scipy.special import expit, ndtri

from bmix_core.analysis.api import fit_genotypes
from bmix_core.io.plink import load_genotypes, read_plink
from bmix_core.model.data.genotypes import GenotypeArray, GenotypeData, WholeGenome

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MICE = "mouse_hs1940/mouse_hs1940"
GENETIC = np.array([[0.5, 0.25], [0.25, 0.4]])
RESIDUAL = np.array([[0.5, 0.1], [0.1, 0.6]])


@dataclass(frozen=True)
class Cohort:
    """`oracle` has the z-scores, at the `causal` variants, of the test that knows the truth."""

    data: GenotypeData
    causal: np.ndarray
    effects: np.ndarray
    oracle: np.ndarray


def haplotypes(rng, frequencies, n, block):
    """(variants, n). Neighbours in a block are in LD, and blocks are independent."""
    latent = rng.standard_normal((len(frequencies) // block, block, n), np.float32)
    for place in range(1, block):
        latent[:, place] = 0.9 * latent[:, place - 1] + np.sqrt(0.19) * latent[:, place]
    return (latent.reshape(-1, n) < ndtri(frequencies)[:, None]).astype(np.int8)


def unrelated(rng, frequencies, n, block=1):
    return haplotypes(rng, frequencies, n, block) + haplotypes(rng, frequencies, n, block)


def siblings(rng, n_variants, n_families, size, block=1):
    frequencies, counts = rng.uniform(0.1, 0.5, n_variants), 0
    for _ in "mother", "father":
        own = [haplotypes(rng, frequencies, n_families, block).repeat(size, 1) for _ in range(2)]
        takes_first = rng.random((n_variants // block, n_families * size)) < 0.5
        counts = counts + np.where(takes_first.repeat(block, 0), *own)
    return counts


def two_groups(rng, n_variants, n, block=1, fst=0.05):
    ancestral, spread = rng.uniform(0.1, 0.9, n_variants), (1 - fst) / fst
    drifted = rng.beta(ancestral * spread, (1 - ancestral) * spread, (2, n_variants))
    return np.hstack([unrelated(rng, own, n // 2, block) for own in drifted])


def as_data(counts, phenotypes, n_chromosomes=10, covariates=None):
    rows = np.arange(len(counts))
    variants = pl.DataFrame(
        {
            "variant": [f"v{row}" for row in rows],
            "chrom": (1 + rows * n_chromosomes // len(rows)).astype(str),
            "pos": 100_000 * (1 + rows),
        }
    )
    names = tuple("abcdefgh"[: phenotypes.shape[1]])
    return GenotypeData(GenotypeArray(counts), phenotypes, names, variants, covariates)


def write_plink(data, prefix):
    """The phenotypes go in the .fam file, and any covariates in `prefix`.covar."""
    variants = data.variants
    sites = {
        "sid": variants["variant"],
        "chromosome": variants["chrom"],
        "bp_position": variants["pos"],
    }
    to_bed(f"{prefix}.bed", data.genotypes.counts.T, sites)
    write_individuals(prefix, data.phenotypes, data.covariates)


def write_individuals(prefix, phenotypes, covariates=None):
    ids = pl.DataFrame({"FID": [f"i{row}" for row in range(len(phenotypes))]}).with_columns(
        IID="FID"
    )
    fam = ids.with_columns(father=0, mother=0, sex=1).hstack(
        pl.DataFrame(phenotypes).fill_nan(None)
    )
    fam.write_csv(f"{prefix}.fam", separator=" ", include_header=False, null_value="NA")
    if covariates is not None:
        ids.hstack(pl.DataFrame(covariates)).write_csv(f"{prefix}.covar", separator=" ")


def mice_with_cd8_and_mch(public_data):
    """Those that have both, as GEMMA takes them."""
    data = load_genotypes(public_data / MICE, traits=["PHENO1", "PHENO6"])
    rows = np.flatnonzero(~np.isnan(data.phenotypes).any(axis=1))
    genotypes = data.genotypes.keep_individuals(rows)
    return replace(data, genotypes=genotypes, phenotypes=data.phenotypes[rows])


def correlations_with_gemma(data, estimates, path):
    """Of each trait's z-scores."""
    places = data.variants.select("variant").with_row_index()
    gemma = pl.read_csv(path, separator="\t").join(places, left_on="rs", right_on="variant")
    ours = (estimates.beta / estimates.se)[gemma["index"].to_numpy()]
    theirs = (gemma[f"beta_{trait}"] / gemma[f"Vbeta_{trait}_{trait}"].sqrt() for trait in (1, 2))
    return [np.corrcoef(pair)[0, 1] for pair in zip(ours.T, theirs, strict=True)]


def standardised(counts):
    values = counts - counts.mean(axis=1, keepdims=True)
    return (values / np.maximum(values.std(axis=1, keepdims=True), 1e-9)).astype(np.float32)


def polygenic(rng, background, genetic=GENETIC, residual=RESIDUAL):
    """Phenotypes from standardised variants that all have small effects."""
    effects = rng.multivariate_normal(np.zeros(len(genetic)), genetic, len(background))
    noise = rng.multivariate_normal(np.zeros(len(genetic)), residual, background.shape[1])
    return background.T @ effects / np.sqrt(len(background)) + noise


def plant(rng, counts, n_causal, sd=1.0):
    """Effects of 4.5 to 8 standard errors, were the noise independent. A third touch one trait."""
    eligible = np.flatnonzero(counts.sum(axis=1).clip(0, (2 - counts).sum(axis=1)) >= 100)
    causal = np.array([rng.choice(part) for part in np.array_split(eligible, n_causal or 1)])
    causal = causal[:n_causal]
    sizes = rng.uniform(4.5, 8, (n_causal, 2)) * rng.choice([-1, 1], (n_causal, 2))
    sizes[np.arange(2, n_causal, 3), rng.integers(2, size=n_causal // 3)] = 0
    return causal, sd * sizes / (counts[causal].std(axis=1) * np.sqrt(counts.shape[1]))[:, None]


def least_squares(x, y, covariates):
    """Per row of `x` and of `y`, the effect and its variance."""
    basis = np.linalg.qr(covariates)[0]
    x, y = (values - values @ basis @ basis.T for values in (x, y))
    squares = (x**2).sum(axis=1, keepdims=True)
    beta = x @ y.T / squares
    return beta, ((y**2).sum(axis=1) / squares - beta**2) / (x.shape[1] - basis.shape[1] - 1)


def known_covariance_z(x, phenotypes, kinship, covariates):
    """Generalised least squares for both traits, under GENETIC ⊗ kinship + RESIDUAL ⊗ I."""
    ratios, vectors = eigh(GENETIC, RESIDUAL)
    along = []
    for ratio, y in zip(ratios, (phenotypes @ vectors).T, strict=True):
        root = cholesky((ratio * kinship + np.eye(len(y))).astype("f"), lower=True)
        white = solve_triangular(root, np.column_stack([y, x.T, covariates]), lower=True).T
        along.append(least_squares(white[1 : 1 + len(x)], white[:1], white[1 + len(x) :].T))
    beta, variance = np.concatenate(along, axis=2)
    back = np.linalg.inv(vectors)
    return beta @ back / np.sqrt(variance @ back**2)


def _with_background(rng, counts, background, kinship, n_causal, sd, groups=None):
    causal, effects = plant(rng, counts, n_causal, sd)
    phenotypes = polygenic(rng, background) + counts[causal].T @ effects
    known = np.ones((counts.shape[1], 1))
    if groups is not None:
        phenotypes, known = phenotypes + groups[:, None], np.column_stack([known, groups])
    oracle = known_covariance_z(counts[causal], phenotypes, kinship, known)
    return Cohort(as_data(counts, phenotypes), causal, effects, oracle)


def sibships(seed, n_families=100, size=20, n_variants=1000, block=5, n_causal=9):
    """The background is from untyped variants."""
    rng = np.random.default_rng(seed)
    counts = siblings(rng, n_variants, n_families, size, block)
    background = standardised(siblings(rng, 3000, n_families, size))
    kinship = (np.kron(np.eye(n_families), np.ones((size, size))) + np.eye(n_families * size)) / 2
    return _with_background(rng, counts, background, kinship, n_causal, 1.2)


def two_populations(seed, n=2000, n_variants=2000, n_causal=9):
    """They also differ by one SD in both traits, which no covariate records."""
    rng = np.random.default_rng(seed)
    counts, groups = two_groups(rng, n_variants, n, 5), np.arange(n) >= n // 2
    background = standardised(two_groups(rng, 10_000, n))
    return _with_background(rng, counts, background, np.eye(n), n_causal, 1.1, groups)


def _on_mice(seed, prefix, is_tested, is_background, n_causal):
    rng, mice = np.random.default_rng(seed), read_plink(prefix)
    counts = np.ascontiguousarray(mice.read(slice(None)))
    rows, others = (
        np.flatnonzero(mice.variants.select(rule.fill_null(False)).to_series())
        for rule in (is_tested, is_background)
    )
    background = standardised(counts[others])
    kinship = background.T @ background / len(background)
    cohort = _with_background(rng, counts[rows], background, kinship, n_causal, 1.5)
    genome = WholeGenome(GenotypeArray(counts), mice.variants, rows)
    return replace(cohort, data=replace(cohort.data, variants=mice.variants[rows], genome=genome))


def mice(seed, public_data, n_causal=4):
    """Two chromosomes are analysed, and the background is on the others."""
    tested = pl.col("chrom").cast(str).is_in([str(1 + seed % 18), str(2 + seed % 18)])
    return _on_mice(seed, public_data / MICE, tested, ~tested, n_causal)


def one_chromosome(seed, public_data, n_causal=2):
    """The file has only chromosome 1, and the background lies 40 Mb from what is analysed."""
    rules = pl.col("pos") < 35e6, pl.col("pos") > 75e6
    return _on_mice(seed, public_data / "mice/mice_chr1", *rules, n_causal)


def _with_rare_variants(rng, n, n_variants):
    frequencies = np.exp(rng.uniform(np.log(0.001), np.log(0.5), n_variants // 5)).repeat(5)
    return unrelated(rng, frequencies, n, 5), rng.normal(size=(n, 1))


def few_cases(seed, n=6000, n_variants=2000, n_causal=9):
    """Two diseases with 5% cases and a common cause, and allele frequencies from 0.001."""
    rng = np.random.default_rng(seed)
    counts, age = _with_rare_variants(rng, n, n_variants)
    causal, effects = plant(rng, counts, n_causal, 1 / np.sqrt(0.05 * 0.95))
    x = counts[causal] - counts[causal].mean(axis=1, keepdims=True)
    log_odds = x.T @ np.abs(effects) + 0.5 * age + 0.7 * rng.normal(size=(n, 1))
    liability = log_odds + rng.logistic(size=(n, 2))
    cases = (liability > np.quantile(liability, 0.95, axis=0)).astype(float)
    oracle = np.array([[_likelihood_ratio_z(row, y, age) for y in cases.T] for row in x])
    return Cohort(as_data(counts, cases, covariates=age), causal, np.abs(effects), oracle)


def cases_in_sibships(seed):
    """The top tenth of each trait. The oracle sees the same cases, and knows the kinship."""
    rng = np.random.default_rng(seed)
    counts = siblings(rng, 1000, 200, 10, 5)
    causal, effects = plant(rng, counts, 9, 2.2)
    liability = (
        polygenic(rng, standardised(siblings(rng, 3000, 200, 10))) + counts[causal].T @ effects
    )
    cases = (liability > np.quantile(liability, 0.9, axis=0)).astype(float)
    kinship = (np.kron(np.eye(200), np.ones((10, 10))) + np.eye(2000)) / 2
    # On the observed scale, the genetic variance is about a fifth of the residual.
    oracle = known_covariance_z(counts[causal], cases, kinship / 5, np.ones((2000, 1)))
    return Cohort(as_data(counts, cases), causal, effects, oracle)


def logistic_regression(design, y):
    """The coefficients, their covariance and the log likelihood."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(30):
        risk = expit(design @ coefficients)
        covariance = np.linalg.inv(design.T * (risk * (1 - risk)) @ design)
        coefficients += covariance @ design.T @ (y - risk)
    return coefficients, covariance, np.log(np.where(y, risk, 1 - risk)).sum()


def _likelihood_ratio_z(x, y, covariates):
    design = np.column_stack([x, np.ones(len(y)), covariates])
    full, null = logistic_regression(design, y), logistic_regression(design[:, 1:], y)
    return np.sign(full[0][0]) * np.sqrt(max(0, 2 * (full[2] - null[2])))


def log_normal(seed, n=3000, n_variants=2000, n_causal=9):
    """Allele frequencies start at 0.001. The oracle knows to take logarithms."""
    rng = np.random.default_rng(seed)
    counts, age = _with_rare_variants(rng, n, n_variants)
    causal, effects = plant(rng, counts, n_causal)
    logs = counts[causal].T @ effects + 0.5 * age
    logs += rng.multivariate_normal([0, 0], GENETIC + RESIDUAL, n)
    beta, variance = least_squares(counts[causal], logs.T, np.column_stack([np.ones(n), age]))
    data = as_data(counts, np.exp(logs), covariates=age)
    return Cohort(data, causal, effects, beta / np.sqrt(variance))


@dataclass
class Tally:
    """Counts pooled over simulations. An effect is one variant's on one trait."""

    calls: int = 0
    false_calls: int = 0
    sets: int = 0
    false_sets: int = 0
    by_oracle: int = 0
    """Planted effects that pass Bonferroni's threshold in the test that knows the truth."""
    by_test: int = 0
    """Those that pass it in ours."""
    by_fit: int = 0
    """Those with a sure sign, or in a credible set that probably affects the trait."""

    def add(self, cohort, **options):
        result = fit_genotypes(cohort.data, **options)
        truth = np.zeros(result.mean.shape, bool)
        truth[cohort.causal] = cohort.effects != 0
        calls, found = result.calls(), result.lfsr < 0.05
        self.calls += calls.sum()
        self.false_calls += (calls & ~truth.all(axis=1)).sum()
        for one in result.credible_sets:
            self.sets += 1
            self.false_sets += not truth[one.rows].any()
            found[one.rows] |= one.p_traits > 0.5
        threshold, planted = -ndtri(0.025 / len(truth)), cohort.effects != 0
        self.by_oracle += (np.abs(cohort.oracle[planted]) > threshold).sum()
        self.by_test += (np.abs(result.observations.z[truth]) > threshold).sum()
        self.by_fit += found[truth].sum()
        return self
