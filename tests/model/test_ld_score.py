import numpy as np
import pytest

from bmix_core.model.data.sites import along_genome
from bmix_core.model.ld.correlations import UnitLd, to_units
from bmix_core.model.ld.scores import REACH, LdScores, ld_scores
from bmix_core.model.learning import ld_score

M, N = 20_000, 50_000


@pytest.mark.parametrize("most", [3000, 400])
def test_scores_match_a_naive_sum(rng, most):
    counts = np.repeat(rng.integers(0, 3, (500, 60)), 5, axis=0)
    counts = np.where(rng.random(counts.shape) < 0.2, rng.integers(0, 3, counts.shape), counts)
    chrom, pos = rng.integers(0, 2, 2500), rng.integers(1, 60, 2500) * 100_000
    rows, places = along_genome(chrom, pos)
    found = ld_scores(UnitLd(to_units(counts.astype(np.int8)), 60), rows, places, most=most)
    r2 = np.corrcoef(counts) ** 2
    near = (chrom[:, None] == chrom) & (np.abs(pos[:, None] - pos) <= REACH)
    expected = ((r2 - (1 - r2) / 58) * near).sum(axis=1)
    assert found.scores == pytest.approx(expected[found.rows], abs=1e-3)
    assert 0.7 * min(most, 2500) < len(found.rows) <= most


def draw(rng, noise, genetic, n=N):
    scores = 1 + rng.gamma(2, 10, M)
    z = rng.multivariate_normal(np.zeros(len(noise)), noise, M)
    effects = rng.multivariate_normal(np.zeros(len(noise)), genetic, M)
    z += effects * np.sqrt(n * scores[:, None] / M)
    return LdScores(np.arange(M), 50_000 * np.arange(M), scores, np.ones(M), M), z


def test_errors_are_honest_with_missing_cells_and_varying_sample_sizes(rng):
    noise, genetic = np.array([[1.2, 0.3], [0.3, 1]]), np.array([[0.02, -0.01], [-0.01, 0.02]])
    deviations = []
    for _ in range(40):
        n = N * rng.choice([0.3, 1], (M, 2))
        scores, z = draw(rng, noise, genetic, n)
        z[rng.random(z.shape) < 0.2] = np.nan
        fit = ld_score.regress(scores, z, n, ("a", "b")).heritability
        deviations.append(
            [
                *(fit.h2 - 0.02) / fit.h2_se,
                (fit.rg[0, 1] + 0.5) / fit.rg_se[0, 1],
                *((fit.intercept - noise) / fit.intercept_se).ravel(),
            ]
        )
    assert np.abs(np.mean(deviations, axis=0)).max() < 0.6
    assert np.std(deviations, axis=0) == pytest.approx(1, abs=0.3)


def test_each_pair_is_as_if_alone_and_needs_no_sample_size(rng):
    scores, z = draw(rng, np.eye(3), 0.01 + 0.01 * np.eye(3))
    z[::2, 0] = z[1::2, 2] = np.nan
    three = ld_score.regress(scores, z, np.full(z.shape, N), ("a", "b", "c")).heritability
    two = ld_score.regress(scores, z[:, :2], None, ("a", "b")).heritability
    assert two.rg == pytest.approx(three.rg[:2, :2])
    assert np.isnan(two.h2).all() and np.isnan(three.rg[0, 2])


@pytest.mark.parametrize("variance", [0.8, 1, 1.3])
def test_inflation_leaves_one_only_on_evidence(rng, variance):
    scores, z = draw(rng, variance * np.eye(10), np.zeros((10, 10)))
    regression = ld_score.regress(scores, z, None, tuple("abcdefghij"))
    inflation = ld_score.inflation_of(regression)
    assert inflation == pytest.approx(variance, abs=0.07)
    assert (inflation >= 1).all() == (variance >= 1)
    assert np.isnan(regression.heritability.rg).mean() > 0.9


def test_the_null_correlation_is_positive_definite(rng):
    for _ in range(20):
        upper = np.triu(rng.uniform(-1.2, 1.2, (6, 6)), 1)
        matrix = ld_score.null_correlation_of(upper + upper.T + np.eye(6), np.full((6, 6), 0.03))
        assert np.linalg.eigvalsh(matrix)[0] > 0.01 and (matrix.diagonal() == 1).all()
