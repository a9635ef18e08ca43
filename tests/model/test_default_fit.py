"""Error rates with default options. `testkit.engine_checks` is the long version."""

from dataclasses import replace

import numpy as np
import pytest

from bmix_core import HitsOnlyError, fit, score, simulate
from bmix_core.common import no_progress
from bmix_core.model.choices import Choices
from bmix_core.model.data.noise import KnownNoise
from bmix_core.model.data.observations import check_observations
from bmix_core.model.data.subsample import usable_sample
from bmix_core.model.learning.train import train
from bmix_core.model.options import Options
from bmix_core.model.summaries.fit_check import fit_check
from testkit.engine_checks import (
    WITH_PLEIOTROPY,
    WITHOUT_PLEIOTROPY,
    ceiling,
    correlation_error,
    false_share,
    rmse,
)
from testkit.synthetic import Scenario, draw


def runs(scenario, n_traits):
    for seed in range({2: 3, 5: 2, 20: 1}[n_traits]):
        data = draw(replace(scenario, n_traits=n_traits), 100 + seed)
        yield fit(data.beta, data.se), data


@pytest.mark.parametrize("n_traits", [2, 5, 20])
@pytest.mark.parametrize("name", WITH_PLEIOTROPY)
def test_false_discoveries_are_controlled(name, n_traits):
    scenario, shares = WITH_PLEIOTROPY[name], []
    for result, data in runs(scenario, n_traits):
        shares.append(false_share(result.calls(), data))
        assert result.calls().sum() > 0.2 * data.is_pleiotropic.sum()
        assert correlation_error(result.null_correlation, data) < 0.03
        assert result.inflation.mean() == pytest.approx(scenario.inflation, abs=0.05)
        best = ceiling(replace(scenario, n_traits=n_traits), data)
        assert rmse(result.mean, data) < 1.03 * rmse(best.mean, data)
    assert np.mean(shares) <= 0.06


@pytest.mark.parametrize("n_traits", [2, 5, 20])
@pytest.mark.parametrize("name", WITHOUT_PLEIOTROPY)
def test_nothing_is_called_where_nothing_is_pleiotropic(name, n_traits):
    fits = list(runs(WITHOUT_PLEIOTROPY[name], n_traits))
    assert np.mean([result.calls().sum() for result, _ in fits]) < 1
    for result, data in fits:
        assert correlation_error(result.null_correlation, data) < 0.03
        said_no_signal = any("no detectable signal" in note for note in result.notes)
        # Inflation cannot be told from many small effects.
        assert said_no_signal == (name.startswith("no effects") and "inflation" not in name)


@pytest.mark.parametrize("n_traits", [2, 5])
def test_units_signs_and_order_do_not_change_the_calls(n_traits):
    data = draw(Scenario(n_traits, 6000, null_correlation=0.3, missing=0.05), 7)
    rng = np.random.default_rng(0)
    rows, columns = rng.permutation(6000), np.roll(np.arange(n_traits), 1)
    units = np.resize([-1000, 1e-3, 1], n_traits)
    before = fit(data.beta, data.se).calls()[rows]
    after = fit((data.beta * units)[rows][:, columns], (data.se * abs(units))[rows][:, columns])
    assert (before & after.calls()).sum() >= 0.98 * (before | after.calls()).sum() > 0


def test_learned_patterns_raise_the_held_out_likelihood():
    train, test = (draw(Scenario(6, 5000), seed) for seed in (0, 1))
    learned, fixed = (
        score(fit(train.beta, train.se, learn_patterns=learn).model, test.beta, test.se).loglik
        for learn in (True, False)
    )
    assert learned > fixed + 100


@pytest.mark.parametrize("true_scale", ["effect", "z"])
def test_the_scale_of_exchangeability_is_chosen_by_likelihood(true_scale):
    data = draw(Scenario(3, 4000, equal_errors=True), 2)
    se = np.repeat(np.random.default_rng(2).lognormal(0, 0.7, (4000, 1)), 3, axis=1)
    beta = data.beta * se if true_scale == "z" else data.effects + (data.beta - data.effects) * se
    assert fit(beta, se).model.effect_scale == true_scale


def test_z_scores_alone_give_the_z_scale_fit():
    data = draw(Scenario(3, 3000), 3)
    alone, scaled = fit(data.beta / data.se), fit(data.beta, data.se, effect_scale="z")
    np.testing.assert_allclose(alone.lfsr, scaled.lfsr, atol=1e-3)


def test_given_noise_is_used_as_given_and_inflation_can_be_asked_for():
    data = draw(Scenario(inflation=1.4, null_correlation=0.1), 4)
    assert (fit(data.beta, data.se, null_correlation=0.1).inflation == 1).all()
    asked = fit(data.beta, data.se, null_correlation=0.1, inflation="auto")
    assert asked.null_correlation[0, 1] == 0.1
    np.testing.assert_allclose(asked.inflation, 1.4, atol=0.08)
    assert fit(data.beta, data.se, inflation=[1.1, 1.3]).inflation.tolist() == [1.1, 1.3]


def test_calls_do_not_depend_on_which_subsample_is_drawn():
    data = draw(Scenario(2, 150_000, specific=0.01, shared=0.015), 5)
    sample = usable_sample(check_observations(data.beta, data.se), None)
    draws = [sample.thin(30_000, offset=offset) for offset in (0.1, 0.6)]
    assert np.isin(draws[0].observations.beta[:, 0], draws[1].observations.beta[:, 0]).mean() < 0.5
    calls = []
    for drawn in draws:
        assert drawn.counts.sum() == pytest.approx(150_000, rel=1e-3)
        model = train(drawn, Choices.of(Options(), ("T1", "T2")), KnownNoise(), no_progress).model
        calls.append(score(model, data.beta, data.se).calls())
    assert (calls[0] & calls[1]).sum() >= 0.98 * (calls[0] | calls[1]).sum() > 300


def test_variants_without_fit_weight_are_scored_but_not_learned_from():
    data = draw(Scenario(2, 4000), 6)
    result = fit(data.beta, data.se, fit_weights=np.arange(4000) < 3000)
    alone = fit(data.beta[:3000], data.se[:3000])
    np.testing.assert_allclose(result.lfsr, score(alone.model, data.beta, data.se).lfsr, atol=1e-9)


@pytest.mark.parametrize("n_traits", [1, 2, 10, 40])
def test_top_hits_are_refused_until_a_way_forward_is_chosen(n_traits):
    data = draw(Scenario(n_traits, 3000, equal_errors=True), 8)
    hits = np.abs(data.beta).max(axis=1) > 4.5
    with pytest.raises(HitsOnlyError, match=r"background.*model.*null_correlation"):
        fit(data.beta[hits])
    stated = fit(data.beta[hits], null_correlation="none")
    assert any("these variants only" in note for note in stated.notes)
    informed = fit(data.beta[hits], background=(data.beta[:2000], None))
    # The background is 80% null; the hits are not.
    assert informed.model.prior.null_weight > 0.5 and stated.model.prior.null_weight < 0.1


@pytest.mark.parametrize("n_traits", [2, 6])
def test_strong_polygenic_signal_is_not_taken_for_top_hits(n_traits):
    no_nulls = (0, 0.1, 0.1, 0.1, 0.3, 0.2, 0.2)
    study = simulate(n_traits=n_traits, n_variants=200, weights=no_nulls, heritability=0.9)
    assert not fit(study.beta, study.se).model.hits_only


def test_the_fit_check_agrees_for_a_good_model_only():
    data = draw(Scenario(), 9)
    good = fit(data.beta, data.se)
    wrong = fit(data.beta, data.se, prior="lecture", null_correlation="none", fixed_weights=True)
    for result, agrees in ((good, True), (wrong, False)):
        check = fit_check(result)[0]
        assert (np.median(np.abs(check.observed / check.predicted - 1)) < 0.05) == agrees


@pytest.mark.parametrize("seed", range(40))
def test_awkward_small_inputs_give_valid_posteriors(seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 2, 5, 40, 300]), rng.choice([1, 2, 3, 8])
    se = rng.lognormal(rng.uniform(-12, 12, shape[1]), rng.choice([0, 0.3, 3]), shape)
    beta = se * rng.standard_t(rng.choice([1, 3, 50]), shape) * rng.choice([0, 1, 1, 1])
    if seed % 4 == 0:
        beta[:, -1], se[:, -1] = beta[:, 0], se[:, 0]
    beta.ravel()[1:][rng.random(beta.size - 1) < rng.choice([0, 0.7])] = np.nan
    result = fit(beta, se)
    assert np.isfinite(result.mean).all() and np.isfinite(result.sd).all()
    np.testing.assert_allclose(result.pattern_probabilities.sum(axis=1), 1)
    assert ((result.lfsr >= 0) & (result.lfsr <= 1)).all()


def test_learned_patterns_do_not_memorise_the_noise_of_trait_specific_effects():
    rng = np.random.default_rng(0)
    affected = (np.arange(20) == rng.integers(100, size=(20_000, 1))).astype(float)
    z = rng.normal(size=affected.shape) * np.sqrt(1.1 + 16 * affected)
    assert fit(z).calls().sum() == 0
