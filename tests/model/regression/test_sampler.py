from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln, ndtr

from bmix_core import Prior, fit, lecture_prior, simulate
from bmix_core.analysis.api import fit_genotypes
from bmix_core.errors import NotConvergedError
from bmix_core.model.data.genotypes import GenotypeArray
from bmix_core.model.fitted import Model
from bmix_core.model.ld.correlations import MatrixLd
from bmix_core.model.regression import message_passing
from bmix_core.model.regression.design import Regression
from bmix_core.model.regression.mcmc import pair_moves, sampler
from bmix_core.model.regression.mcmc import sweep as kernels
from bmix_core.model.regression.mcmc.chain import Chain, Run, Target
from bmix_core.model.regression.mcmc.statistics import SufficientStatistics
from bmix_core.model.signals.draws import Draws
from bmix_core.model.signals.summary import credible_sets
from bmix_core.simulation.settings import SimulationSettings
from bmix_core.simulation.study import fit_study, study_from_effects
from tests.model.test_genotype_fit import LINKED, UNLINKED, in_memory

PRIOR = Prior(
    {"first": [[1, 0], [0, 0]], "equal": [[1, 1], [1, 1]], "loose": [[1, -0.4], [-0.4, 2]]},
    scales=[0.3, 1],
    weights={"first": [0.1, 0.2], "equal": [0.05, 0.1], "loose": [0.1, 0.05]},
)
NOISE = np.array([[4.0, 1.5], [1.5, 3.0]])


def enumerate_posterior(target, counts):
    """Every assignment of components, by the textbook normal formulas, with the noise known."""
    n = len(target.gram)
    covariances = [np.zeros((2, 2))] + [s**2 * c for c in PRIOR.covariances for s in PRIOR.scales]
    precision = np.kron(target.gram.astype(float), np.linalg.inv(NOISE))
    score = (target.cross.T @ np.linalg.inv(NOISE)).ravel()
    total, probabilities, mean, above = 0, np.zeros((n, 7)), np.zeros(2 * n), np.zeros(2 * n)
    for assignment in product(range(7), repeat=n):
        prior = np.zeros((2 * n, 2 * n))
        for row, component in enumerate(assignment):
            prior[2 * row : 2 * row + 2, 2 * row : 2 * row + 2] = covariances[component]
        inflated = np.eye(2 * n) + precision @ prior
        posterior = prior @ np.linalg.inv(inflated)
        used = np.bincount(assignment, minlength=7)
        log_prior = (
            used @ np.log(PRIOR.component_weights)
            if counts is None
            else gammaln(used + counts).sum()
        )
        weight = np.exp(log_prior + score @ posterior @ score / 2) / np.linalg.det(inflated) ** 0.5
        total += weight
        probabilities[np.arange(n), assignment] += weight
        centre, varies = posterior @ score, prior.diagonal() > 0
        mean += weight * centre
        above[varies] += weight * ndtr(centre[varies] / np.sqrt(posterior.diagonal()[varies]))
    return probabilities / total, mean.reshape(n, 2) / total, above.reshape(n, 2) / total


@pytest.mark.parametrize("counts", [None, np.array([2, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5])])
def test_each_move_keeps_the_exact_posterior(counts, rng):
    study = simulate(n_variants=4, n_individuals=60, ld_block_size=4, ld_correlation=0.75, seed=2)
    data = in_memory(study)
    noise = rng.multivariate_normal([0, 0], NOISE, 60)
    effects = np.array([[0, 0], [1, 0], [0, 0], [0.5, -1]])
    regression = Regression(replace(data, phenotypes=data.genotypes.counts.T @ effects + noise))
    model = Model(("a", "b"), PRIOR, np.eye(2), np.ones(2))
    target = Target(SufficientStatistics.of_regression(regression), model, counts)
    patterns, gram = target.patterns(np.linalg.inv(NOISE)), target.gram
    probabilities, mean, above = enumerate_posterior(target, counts)

    pairing = target.partners, target.chances, target.proposals
    for move in (
        lambda state: None,
        lambda state: pair_moves.move_pairs(state, gram, patterns, *pairing, 20, rng),
        lambda state: pair_moves.relocate_pairs(state, gram, patterns, target.priorities, 2, rng),
    ):
        state, sums, n_sweeps = Chain(target, 0).state, Run.empty(target).sums, 12_000
        visits = np.zeros((4, 7))
        for _ in range(n_sweeps):
            kernels.sweep(state, gram, patterns, sums, rng)
            move(state)
            visits[np.arange(4), state.components] += 1
        np.testing.assert_allclose(visits / n_sweeps, probabilities, atol=0.025)
        np.testing.assert_allclose(sums.probabilities / n_sweeps, probabilities, atol=0.025)
        np.testing.assert_allclose(sums.moments[:, 0] / n_sweeps, mean, atol=0.03)
        np.testing.assert_allclose(sums.moments[:, 2] / n_sweeps, above, atol=0.025)
        np.testing.assert_allclose(state.scores, target.cross - (gram @ state.effects).T, atol=1e-6)


@pytest.mark.parametrize("overlap", [1.0, 0.4])
def test_message_passing_agrees_with_the_sampler_it_falls_back_on(monkeypatch, overlap):
    study = simulate(
        n_variants=200,
        n_individuals=1000,
        noise_correlation=0.6,
        frequency_spread=0.25,
        sample_overlap=overlap,
    )
    passed = fit_study(study)
    monkeypatch.setattr(message_passing, "_MAX_ROUNDS", 2)
    sampled = fit_study(study)
    assert (passed.joint.algorithm, sampled.joint.algorithm) == ("message passing", "sampling")
    assert np.abs(passed.p_pleiotropy - sampled.p_pleiotropy).mean() < 0.03
    assert np.abs(passed.lfsr - sampled.lfsr).mean() < 0.03
    assert np.abs(passed.mean - sampled.mean).mean() < 0.03
    assert passed.sd.mean() == pytest.approx(sampled.sd.mean(), rel=0.05)
    for result in (passed, sampled):
        np.testing.assert_allclose(
            result.joint.residual_covariance, study.noise_covariance, rtol=0.25
        )
        np.testing.assert_allclose(result.history[0].weights, 1 / 7)
        np.testing.assert_allclose(result.history[-1].weights, result.model.pattern_weights)
        assert result.history[0].objective < result.history[1].objective < result.loglik


def test_linkage_decides_the_algorithm():
    data = in_memory(simulate(n_variants=150, n_individuals=1000))
    assert fit_genotypes(data, prior="lecture").joint.algorithm == "message passing"
    data.genotypes.counts[140] = data.genotypes.counts[3]
    assert fit_genotypes(data, prior="lecture").joint.algorithm == "sampling"


def test_gram_matrix_is_exact_across_pieces(monkeypatch, rng):
    monkeypatch.setattr("bmix_core.model.regression.design._GRAM_ROWS", 16)
    monkeypatch.setattr("bmix_core.model.regression.design._GRAM_CELLS", 20_000)
    data = replace(in_memory(simulate(LINKED)), covariates=rng.normal(size=(1000, 2)))
    design = np.column_stack([np.ones(1000), data.covariates])
    genotypes = data.genotypes.counts.T
    adjusted = genotypes - design @ np.linalg.lstsq(design, genotypes)[0]
    np.testing.assert_allclose(Regression(data).gram(), adjusted.T @ adjusted, atol=2e-3)


def test_chains_that_disagree_give_no_result(monkeypatch):
    """Without pair moves, a strong signal stays on whichever twin it reached first."""
    counts = np.repeat(in_memory(simulate(UNLINKED)).genotypes.counts[:10], 2, axis=0)
    study = simulate(genotypes=GenotypeArray(counts), n_causal=3, effect_variance=1e6)
    fair = fit_study(study)
    assert fair.p_null[::2] == pytest.approx(fair.p_null[1::2], abs=0.1)

    start = Chain.__init__

    def start_on_own_twins(chain, target, seed):
        start(chain, target, seed)
        target.is_linked = False
        for row in np.flatnonzero(study.pattern):
            kernels.place(chain.state, target.gram, row // 2 * 2 + seed % 2, 4, study.effects[row])

    monkeypatch.setattr(Chain, "__init__", start_on_own_twins)
    monkeypatch.setattr(sampler, "_STAGES", sampler._STAGES[:3])
    with pytest.raises(NotConvergedError, match=r"still disagree.*region"):
        fit_study(study, prior=lecture_prior(1e9, [1e6, 1, 1, 1, 1, 1, 1]), fixed_weights=True)


def test_sampling_is_reproducible_and_can_be_stopped(monkeypatch):
    study = simulate(LINKED)
    threaded = fit_study(study)
    monkeypatch.setattr(sampler, "parallel_map", lambda work, items: [*map(work, items)])
    assert np.array_equal(fit_study(study).mean, threaded.mean)

    def stop(step, fraction):
        if step.startswith("Sampling") and fraction > 0.1:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        fit_study(study, progress=stop)


@pytest.mark.parametrize("prior", ["lecture", "auto"])
def test_credible_sets_tell_one_shared_variant_from_two_separate_ones(prior):
    settings = SimulationSettings(
        n_variants=40, n_individuals=2000, heritability=0.2, ld_block_size=10, ld_correlation=0.8
    )
    counts = in_memory(simulate(settings)).genotypes.counts
    counts[[5, 6]] = counts[4], 2 - counts[4]
    effects = np.zeros((40, 2))
    effects[[4, 22, 23]] = [[1, 1], [1, 0], [0, 1]]
    study = study_from_effects(
        settings, (effects != 0) @ [1, 2], effects, genotypes=GenotypeArray(counts)
    )
    result = fit_study(study, prior=prior)
    shared, first, second = result.credible_sets
    assert [sorted(found.rows) for found in result.credible_sets] == [[4, 5, 6], [22], [23]]
    assert shared.p_shared > 0.8 and shared.p_separate < 0.2 and shared.coverage > 0.95
    assert min(first.p_separate, second.p_separate) > 0.8
    assert second.p_traits[1] > 0.95 > 0.5 > second.p_traits[0]
    assert result.columns()["credible_set"][[4, 5, 6, 22, 23, 30]].tolist() == [1, 1, 1, 2, 3, 0]
    assert result.credible_set_columns()["variants"][1:] == ["v0023", "v0024"]


def test_a_set_does_not_swallow_a_neighbouring_signal(rng):
    """Variants 0 to 2 share one signal, and the identical 3 to 8 another."""
    signal = np.repeat([0, 1], [3, 6])
    gram = np.where(signal == signal[:, None], 1 - 0.1 * (signal == 0), 0.6).astype(np.float32)
    np.fill_diagonal(gram, 1)
    variants = np.append(rng.integers(0, 3, 500), rng.integers(3, 9, 500))
    effects = np.repeat(9 * np.eye(2, dtype=np.float32), 500, axis=0)
    draws = Draws(500, np.tile(np.arange(500), 2), variants, effects)
    sets = credible_sets(draws, MatrixLd(gram, np.inf), draws.variant)
    assert [sorted(found.rows) for found in sets] == [[0, 1, 2], [3, 4, 5, 6, 7, 8]]
    assert [(found.p_shared, found.p_separate) for found in sets] == [(0, 1), (0, 1)]


def test_too_many_traits_are_refused(rng):
    with pytest.raises(ValueError, match="at most 20 traits"):
        data = simulate(n_variants=20, n_individuals=300).data
        fit(replace(data, phenotypes=rng.normal(size=(300, 21)), traits=tuple(map(str, range(21)))))
