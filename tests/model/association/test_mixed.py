import shutil
import subprocess
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from bmix_core.common import no_progress
from bmix_core.errors import InputError, TooLargeError
from bmix_core.io.genotypes.kinship import read_kinship
from bmix_core.io.plink import load_genotypes
from bmix_core.io.sources import Source
from bmix_core.model.association import kinship as kinships
from bmix_core.model.association import reml
from bmix_core.model.association.choice import associate
from bmix_core.model.data.genotypes import GenotypeArray, WholeGenome
from bmix_core.model.data.noise import to_correlation
from bmix_core.model.options import Options
from testkit import cohorts


def run(data, **options):
    return associate(data, Options(**options), no_progress)


def families(rng, n_families=30, size=5, n_variants=400, n_chromosomes=4):
    counts = cohorts.siblings(rng, n_variants, n_families, size)
    covariates = rng.normal(size=(n_families * size, 1))
    phenotypes = cohorts.polygenic(rng, cohorts.standardised(counts)) + 3 * covariates + 100
    return cohorts.as_data(counts, phenotypes, n_chromosomes, covariates)


def centred_kinship(counts):
    x = counts - counts.mean(axis=1, keepdims=True)
    return x.T @ x / len(x)


def projection(data, kinship, genetic, residual):
    """P for the stacked traits, and the terms of the restricted likelihood that lack them."""
    n = len(kinship)
    fixed = np.kron(np.eye(len(genetic)), np.column_stack([np.ones(n), data.covariates]))
    inverse = np.linalg.inv(np.kron(genetic, kinship) + np.kron(residual, np.eye(n)))
    middle = fixed.T @ inverse @ fixed
    logs = np.linalg.slogdet(middle)[1] - np.linalg.slogdet(inverse)[1]
    return inverse - inverse @ fixed @ np.linalg.solve(middle, fixed.T @ inverse), logs


def test_covariances_maximise_the_restricted_likelihood(rng):
    data = families(rng, n_families=20)
    kinship = centred_kinship(data.genotypes.counts)
    y = (data.phenotypes - 100 - 3 * data.covariates).T.ravel()
    found = run(data, kinship=kinship).record.components

    def deviance(values):
        p, logs = projection(data, kinship, *values[[[[0, 1], [1, 2]], [[3, 4], [4, 5]]]])
        return logs + y @ p @ y

    ours = np.ravel([x[np.triu_indices(2)] for x in (found.genetic, found.residual)])
    nearby = ours + 2e-3 * np.vstack([np.eye(6), -np.eye(6)])
    assert deviance(ours) < min(map(deviance, nearby))


def test_the_scan_is_generalised_least_squares_without_the_chromosome(rng):
    data = families(rng)
    counts, found = data.genotypes.counts, run(data)
    assert "leaving out the chromosome" in found.notes[0]
    parts, whole = found.record.components, centred_kinship(counts)
    for row in (0, 150, 399):
        others = centred_kinship(counts[np.arange(400) // 100 != row // 100])
        others *= np.trace(whole) / np.trace(others)
        p = projection(data, others, parts.genetic, parts.residual)[0]
        x = np.kron(np.eye(2), counts[row][:, None])
        covariance = np.linalg.inv(x.T @ p @ x)
        beta = covariance @ x.T @ p @ data.phenotypes.T.ravel()
        np.testing.assert_allclose(found.reported.beta[row], beta, atol=1e-4)
        np.testing.assert_allclose(found.tested.se[row], np.sqrt(covariance.diagonal()), rtol=0.05)


def test_a_region_has_the_estimates_of_the_whole_genome(rng):
    data, rows = families(rng), np.arange(120, 140)
    part = replace(
        data,
        genotypes=GenotypeArray(data.genotypes.counts[rows]),
        variants=data.variants[rows],
        genome=WholeGenome(data.genotypes, data.variants, rows),
    )
    np.testing.assert_allclose(run(part).reported.beta, run(data).reported.beta[rows], atol=1e-5)


def test_the_ld_is_that_of_the_statistics(rng):
    data = families(rng)
    data = replace(data, phenotypes=data.phenotypes[:, :1], traits=("a",))
    counts, found = data.genotypes.counts, run(data)
    others, h2 = centred_kinship(counts[100:]), found.heritability.h2[0]
    p = projection(data, others / others.diagonal().mean(), [[h2]], [[1 - h2]])[0]
    expected = to_correlation(counts[:100] @ p @ counts[:100].T)
    np.testing.assert_allclose(found.ld.correlations(np.arange(100)), expected, atol=1e-4)


@pytest.mark.parametrize("layout", ["complete", "overlapping", "disjoint", "in parts"])
def test_heritability_is_unbiased_with_honest_errors(rng, layout, monkeypatch):
    data = families(rng, n_families=40, size=8, n_variants=700, n_chromosomes=1)
    background = cohorts.standardised(data.genotypes.counts)
    data = replace(
        data, genotypes=GenotypeArray(data.genotypes.counts[:5]), variants=tuple("vwxyz")
    )
    if layout == "in parts":
        monkeypatch.setattr(reml, "_LARGEST_PART", 160)
    estimates = []
    for _ in range(30):
        phenotypes = cohorts.polygenic(rng, background)
        if layout == "overlapping":
            phenotypes[rng.random(phenotypes.shape) < 0.2] = np.nan
        elif layout == "disjoint":
            phenotypes[::2, 0] = phenotypes[1::2, 1] = np.nan
        found = run(replace(data, phenotypes=phenotypes), kinship=background.T @ background)
        own = found.heritability
        estimates.append([own.h2[0], own.rg[0, 1], own.h2_se[0], own.rg_se[0, 1]])
    values, errors = np.split(np.array(estimates), 2, axis=1)
    spread = np.nanstd(values, axis=0)
    assert (np.abs(np.nanmean(values, axis=0) - [0.5, 0.56]) < 0.6 * spread).all()
    np.testing.assert_allclose(np.nanmedian(errors, axis=0), spread, rtol=0.45)


@pytest.mark.parametrize("n_chromosomes", [1, 10])
def test_null_statistics_are_calibrated_in_families_with_few_markers(rng, n_chromosomes):
    counts = cohorts.siblings(rng, 500, 50, 20)
    background = cohorts.standardised(cohorts.siblings(rng, 2000, 50, 20))
    phenotypes = cohorts.polygenic(rng, background, cohorts.GENETIC, [[0.5, 0.4], [0.4, 0.6]])
    phenotypes[::5, 0] = np.nan
    phenotypes = np.column_stack([phenotypes, phenotypes[:, 1] > 0.8])
    data = cohorts.as_data(counts, phenotypes, n_chromosomes)
    found, plain = run(data).tested, run(data, kinship="none").tested
    z = found.beta / found.se
    assert np.mean((plain.beta / plain.se) ** 2) > 2
    np.testing.assert_allclose(np.cov(z.T), found.null_correlation, atol=0.2)


def test_unrelated_people_need_no_mixed_model(lecture, rng):
    assert run(lecture).record.is_least_squares
    counts = cohorts.unrelated(rng, rng.uniform(0.1, 0.5, 600), 500, block=30)
    data = cohorts.as_data(counts, cohorts.polygenic(rng, cohorts.standardised(counts)))
    assert "no relatedness" in run(data).notes[0]
    one_region = cohorts.as_data(counts[:90], data.phenotypes, 1)
    assert "without a check" in run(one_region).notes[0]


def test_faint_structure_matters_only_if_a_trait_follows_it(rng):
    counts, groups = cohorts.two_groups(rng, 3000, 1500, fst=0.004), np.arange(1500)[:, None] >= 750
    noise = rng.normal(size=(1500, 1))
    assert not run(cohorts.as_data(counts, noise)).record.kinship
    assert run(cohorts.as_data(counts, noise + groups)).record.kinship
    assert not run(cohorts.as_data(counts, noise + groups, covariates=1.0 * groups)).record.kinship


def test_past_the_limit_only_related_cohorts_are_refused(rng, monkeypatch):
    monkeypatch.setattr(kinships, "MAX_INDIVIDUALS", 100)
    data = families(rng)
    with pytest.raises(TooLargeError, match=r"100 individuals.*150.*summary statistics.*\(ld\)"):
        run(data)
    apart = GenotypeArray(rng.permuted(data.genotypes.counts, axis=1))
    assert run(replace(data, genotypes=apart)).record.is_least_squares


@pytest.mark.parametrize(
    ("kinship", "message"),
    [
        (np.eye(3), r"shape \(3, 3\), but 150"),
        (np.tril(np.ones((150, 150))), "symmetric"),
        (1 - np.eye(150), "largest on its diagonal"),
        (np.full((150, 150), np.nan), "finite"),
        ("k.txt", "also takes a file"),
    ],
)
def test_a_bad_kinship_is_explained(rng, kinship, message):
    with pytest.raises(InputError, match=message):
        run(families(rng), kinship=kinship)


def test_a_marker_without_a_position_goes_beside_its_proxy(rng):
    data = families(rng)
    counts = data.genotypes.counts
    counts[10], counts[20] = counts[90], counts[350]
    row = pl.int_range(400)
    variants = data.variants.with_columns(
        chrom=pl.when(row != 20).then("chrom"), pos=pl.when(~row.is_in([10, 20])).then("pos")
    )
    phenotypes = data.phenotypes + counts[[90, 350]].T
    found = run(replace(data, variants=variants, phenotypes=phenotypes))
    for values in (found.sites.pos, found.sites.chrom, found.reported.beta):
        np.testing.assert_allclose(values[[10, 20]], values[[90, 350]], atol=1e-5)


def test_reproduces_gemmas_published_covariances(public_data):
    data = cohorts.mice_with_cd8_and_mch(public_data)
    found = run(data).record.components
    np.testing.assert_allclose(found.genetic[np.triu_indices(2)], [1.394, -0.227, 2.082], 0.02)
    np.testing.assert_allclose(found.residual[np.triu_indices(2)], [0.349, 0.049, 0.414], 0.02)


@pytest.mark.skipif(not shutil.which("gemma"), reason="gemma is not installed")
def test_matches_gemma_with_its_kinship(rng, tmp_path):
    made = families(rng, n_families=60)
    cohorts.write_plink(made, tmp_path / "g")
    np.savetxt(tmp_path / "c", np.column_stack([np.ones(300), made.covariates]))
    for command in ("-gk 1 -o k", "-k output/k.cXX.txt -c c -lmm -n 1 2 -o mv"):
        words = ["gemma", "-bfile", "g", *command.split()]
        subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)
    data = replace(load_genotypes(tmp_path / "g"), covariates=made.covariates)
    kinship = read_kinship(Source(tmp_path / "output/k.cXX.txt"), data.genotypes)
    ours = run(data, kinship=kinship).reported
    agreement = cohorts.correlations_with_gemma(data, ours, tmp_path / "output/mv.assoc.txt")
    assert min(agreement) > 0.999
