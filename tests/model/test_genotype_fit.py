import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from bmix_core import Prior, fit, lecture_prior, simulate
from bmix_core.analysis.api import fit_genotypes
from bmix_core.errors import InputError
from bmix_core.model.data.genotypes import MISSING, GenotypeArray
from bmix_core.model.options import METHODS
from bmix_core.model.summaries.explanation import explain
from bmix_core.simulation.scoring import confusion, effect_rmse
from bmix_core.simulation.settings import SimulationSettings
from bmix_core.simulation.study import fit_study

UNLINKED = SimulationSettings(n_variants=60, n_individuals=1000)
LINKED = replace(UNLINKED, ld_block_size=6, ld_correlation=0.7)
EVERY_PATH = [*((method, UNLINKED) for method in METHODS), ("joint", LINKED)]


def in_memory(study):
    source = study.data.genotypes
    counts = np.concatenate([source.read(block) for block in source.blocks])
    return replace(study.data, genotypes=GenotypeArray(counts), unlinked=False)


def test_per_trait_reproduces_the_lecture(lecture, reference):
    result = fit_genotypes(lecture, method="per-trait", prior="lecture", fixed_weights=True)
    expected = pl.read_csv(reference / "lecture/lecture_posterior.tsv", separator="\t")
    np.testing.assert_allclose(result.pattern_probabilities, expected.drop("variant"), atol=1e-9)
    truth = pl.read_csv(reference / "lecture/truth.tsv", separator="\t")["pattern"] >= "M3"
    calls = confusion(truth.to_numpy(), result.p_pleiotropy > 0.5)
    assert calls.matrix.tolist() == [[566, 52], [167, 215]]


def test_per_trait_reports_effects_per_allele():
    study = simulate(n_variants=5, n_individuals=20_000, n_causal=5, frequency_spread=0.2)
    result = fit_study(study, method="per-trait", fixed_weights=True)
    strong = np.abs(study.beta / study.se) > 10
    np.testing.assert_allclose(result.mean[strong], study.beta[strong], rtol=1e-3)
    assert np.array_equal(result.beta, study.beta)


def test_marginal_is_the_engine_on_the_scan():
    study = simulate(UNLINKED, noise_correlation=0.5)
    direct = fit(
        study.beta, study.se, prior=lecture_prior(), null_correlation=study.null_correlation
    )
    np.testing.assert_allclose(fit_study(study, method="marginal").lfsr, direct.lfsr)


@pytest.mark.parametrize("prior", ["lecture", "auto"])
@pytest.mark.parametrize(("method", "settings"), EVERY_PATH)
def test_prior_times_bayes_factor_is_the_posterior(method, settings, prior):
    result = fit_study(simulate(settings), method=method, prior=prior)
    result = pickle.loads(pickle.dumps(result))
    for row in np.argsort(result.log10_bf)[[0, 30, -1]]:
        parts = explain(result, row)
        products = np.nan_to_num(parts.prior * 10 ** (parts.log10_bf - np.nanmax(parts.log10_bf)))
        np.testing.assert_allclose(products / products.sum(), parts.posterior, atol=1e-9)
    assert result.to_frame()["variant"][0] == "v0001"
    np.testing.assert_allclose(result.pattern_probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("weights", [(3, 0, 1, 0, 0, 2, 0), (0, 1, 1, 1, 1, 1, 1), np.eye(7)[0]])
@pytest.mark.parametrize(("method", "settings"), EVERY_PATH)
def test_fixed_weights_stay_fixed(method, settings, weights):
    prior = lecture_prior(weights=weights)
    result = fit_study(simulate(settings), method=method, prior=prior, fixed_weights=True)
    np.testing.assert_allclose(result.model.pattern_weights, prior.pattern_weights, atol=1e-12)
    assert result.pattern_probabilities[:, prior.pattern_weights == 0].max() < 1e-12
    assert np.isfinite(result.log10_bf).all()


@pytest.mark.parametrize(("method", "settings"), EVERY_PATH)
def test_a_monomorphic_variant_keeps_the_prior(method, settings):
    data = in_memory(simulate(settings))
    data.genotypes.counts[4], data.genotypes.counts[9] = 2, MISSING
    result = fit_genotypes(data, method=method, prior="lecture", fixed_weights=True)
    np.testing.assert_allclose(result.pattern_probabilities[[4, 9]], 1 / 7)
    assert not result.mean[[4, 9]].any()
    assert any(note.startswith("2 variants do not vary") for note in result.notes)


@pytest.mark.parametrize("settings", [UNLINKED, LINKED])
def test_joint_removes_covariates_and_survives_missing_values(settings, rng):
    study = simulate(settings, sample_overlap=0.8)
    data = in_memory(study)
    clean = fit_genotypes(data, prior="lecture")
    covariates = rng.normal(size=(1000, 2)) + data.genotypes.counts[:2].T * 0.2
    data.genotypes.counts[rng.random((60, 1000)) < 0.01] = MISSING
    confounded = 500 + data.phenotypes + covariates @ [[30, -20], [10, 40]]
    messy = fit_genotypes(
        replace(data, phenotypes=confounded, covariates=covariates), prior="lecture"
    )
    assert messy.joint.algorithm == clean.joint.algorithm
    assert effect_rmse(study, messy.mean) < 1.15 * effect_rmse(study, clean.mean)


def test_the_automatic_prior_does_not_depend_on_units_or_signs():
    data = simulate(n_variants=300, n_individuals=3000).data
    plain = fit_genotypes(data)
    rescaled = fit_genotypes(replace(data, phenotypes=data.phenotypes * [-1e-6, 1e5]))
    np.testing.assert_allclose(rescaled.mean / [-1e-6, 1e5], plain.mean, atol=1e-3)
    assert np.array_equal(rescaled.calls(), plain.calls())


@pytest.mark.parametrize("settings", [UNLINKED, LINKED])
def test_joint_takes_edited_priors_and_any_number_of_traits(settings):
    study = simulate(settings, n_traits=3, seed=3)
    edited = Prior({"all": np.eye(3), "first": np.diag([1.0, 0, 0])}, scales=[0.5, 2])
    assert effect_rmse(study, fit_study(study, prior=edited).mean) < effect_rmse(study, study.beta)
    one = fit_genotypes(replace(study.data, phenotypes=study.phenotypes[:, :1], traits=("a",)))
    assert np.corrcoef(one.mean[:, 0], study.effects[:, 0])[0, 1] > 0.9


@pytest.mark.parametrize("settings", [UNLINKED, LINKED])
def test_an_overwhelming_effect_has_a_finite_bayes_factor(settings):
    study = simulate(settings, n_individuals=4000, n_causal=1, heritability=0.99)
    result = fit_study(study)
    assert 1000 < result.log10_bf[study.pattern > 0] < np.inf
    np.testing.assert_allclose(result.mean[:, 1], study.effects[:, 1], atol=0.02)


@pytest.mark.parametrize("settings", [UNLINKED, LINKED])
def test_a_two_valued_phenotype_gets_log_odds_beside_a_normal_one(settings):
    study = simulate(settings, n_causal=3, heritability=0.3)
    height, weight = study.phenotypes.T
    phenotypes = np.column_stack([height, 1 + (weight > np.median(weight))])
    result = fit_genotypes(replace(study.data, phenotypes=phenotypes))
    assert [note[:6] for note in result.notes if "log odds" in note] == ["Weight"]
    np.testing.assert_allclose(result.beta[:, 0], study.beta[:, 0])
    # A normal liability's SD is worth about 1.7 log odds.
    assert np.abs(result.mean[:, 1] - 1.7 * study.effects[:, 1] / weight.std()).max() < 0.4


def test_refusals_name_the_way_out():
    data = simulate(UNLINKED).data
    with pytest.raises(InputError, match="one of per-trait, marginal, joint, not 'best'"):
        fit_genotypes(data, method="best")
    with pytest.raises(InputError, match="null_correlation needs the marginal method"):
        fit_genotypes(data, null_correlation=0.3)
    with pytest.raises(InputError, match="Height, Weight determine each other"):
        fit_genotypes(replace(data, phenotypes=data.phenotypes[:, [0, 0]] * [1, 2]))
    with pytest.raises(InputError, match="No variant varies"):
        fit_study(simulate(UNLINKED, allele_frequency=1))


def test_the_default_study_loads_no_compiler():
    script = (
        "import sys; from bmix_core.simulation.study import *; fit_study(simulate());"
        "assert not {'numba', 'pandas', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
