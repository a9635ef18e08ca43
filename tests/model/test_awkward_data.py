"""Short versions of `benchmarks.validate_defaults`, whose seeds these are not."""

import json
from functools import partial

import numpy as np
import pytest
from scipy import stats

from bmix_core import (
    HitsOnlyError,
    InputError,
    effect_sharing,
    fit,
    fit_study,
    group_weights,
    load_model,
    pairwise_sharing,
    posterior_samples,
    save_model,
    score,
    simulate,
)
from bmix_core.common import no_progress
from bmix_core.model.choices import Choices
from bmix_core.model.data.noise import KnownNoise
from bmix_core.model.data.observations import check_observations
from bmix_core.model.data.sparse import Sparseness
from bmix_core.model.data.subsample import usable_sample
from bmix_core.model.learning.train import train
from bmix_core.model.options import Options
from testkit import awkward
from testkit.awkward import filtered, rare_variants, varying_noise

CASES = {
    "overlap varies": varying_noise,
    "inflation grows": partial(varying_noise, overlap=0, confounding=0.4, small_share=0.5),
    "rare variants": rare_variants,
    "rounded": partial(awkward.rounded, size=10_000),
    "errors too large": awkward.overstated_errors,
}


def assert_calibrated(graded, most_false):
    true, false, best, _ = np.sum(graded, axis=0)
    assert false <= most_false * (true + false) and true >= 0.85 * best > 0


def graded(case, **options):
    return *case.grade(case.fit(**options).calls()), *case.grade(case.knowing())


def said(result, words):
    return any(words in note for note in result.notes)


@pytest.mark.parametrize("name", CASES)
def test_calls_are_those_of_knowing_the_cause(name):
    # Some 150 calls leave the share of false ones uncertain by two points.
    assert_calibrated([graded(CASES[name](seed)) for seed in (20, 21)], 0.1)


@pytest.mark.parametrize("size", [20, 100])
def test_few_variants_do_not_overclaim(size):
    cases = (awkward.few_variants(seed, size=size) for seed in range(1200 // size))
    assert_calibrated([graded(case) for case in cases], 0.07)


def test_the_lectures_learned_weights_do_not_overclaim():
    true = false = 0
    for seed in range(8):
        study = simulate(seed=seed, n_individuals=2000)
        shared = study.effects.all(axis=1)[fit_study(study, method="marginal").calls()]
        true, false = true + shared.sum(), false + (~shared).sum()
    assert true > 150 and false <= 0.07 * (true + false)


def test_each_variant_gets_its_own_noise_and_the_model_a_typical_one():
    case = varying_noise(22, rarest=0.01, columns=("n",), size=20_000)
    result = case.fit()
    for n, truth in ((20_000, 0.7), (100_000, 0)):
        part = result.observations.take(np.flatnonzero(case.extras["n"] == n))
        assert result.model.noise.covariance_of(part)[0, 1] == pytest.approx(truth, abs=0.04)
    assert result.null_correlation[0, 1] == pytest.approx(0.49, abs=0.03)
    with pytest.raises(InputError, match="has no sample sizes"):
        score(result.model, case.beta, case.se)
    assert case.fit(null_correlation=0.49).model.noise.strata is None


def test_noise_still_varies_around_the_intercepts_of_ld_score_regression():
    case = varying_noise(23, size=20_000)
    choices, origin = Choices.of(Options(), ("T1", "T2")), "from LD-score regression"
    known = KnownNoise(np.array([[1, 0.49], [0.49, 1]]), np.ones(2), origin, origin)
    sample = usable_sample(check_observations(case.beta, case.se), None)
    noise = train(sample, choices, known, no_progress).model.noise
    assert noise.correlation[0, 1] == 0.49
    np.testing.assert_allclose(np.sort(noise.strata.covariances[:, 0, 1]), [0, 0.7], atol=0.05)


@pytest.mark.parametrize(
    "draw",
    [
        partial(varying_noise, size=5000, rarest=0.05, columns=("frequency",)),
        partial(rare_variants, size=20_000, counted=True),
        partial(awkward.any_subset, size=3000),
    ],
)
def test_a_saved_model_reproduces_what_version_1_cannot_hold(tmp_path, draw):
    case, path = draw(24), tmp_path / "model.json"
    result = case.fit()
    save_model(result.model, path)
    assert json.loads(path.read_text())["format_version"] == 2
    rows = slice(1000, 1400)
    extras = {name: x[rows] if np.ndim(x) else x for name, x in case.extras.items()}
    part = score(load_model(path), case.beta[rows], case.se[rows], **extras)
    np.testing.assert_allclose(part.lfsr, result.lfsr[rows], atol=1e-12)


def test_sparse_cells_are_listed_and_tests_with_true_tails_are_left_alone():
    case = rare_variants(25, size=30_000)
    aside = case.fit().observations.set_aside
    carriers = case.se**-2
    assert aside[carriers < 1.6].all() and not aside[carriers > 2.5].any()
    # As SAIGE does: the score statistic in the bulk, and a calibrated one beyond it.
    z = case.beta / case.se
    tail = (np.abs(z) > 2) & (case.effects == 0)
    z[tail] = stats.norm.isf(np.random.default_rng(0).uniform(0, 0.023, tail.sum()))
    corrected = fit(z * case.se, case.se)
    assert corrected.observations.set_aside is None and (corrected.inflation >= 1).all()


@pytest.mark.parametrize(("expected", "count"), [(3, 11), (10, 25), (50, 85)])
def test_widened_errors_give_the_p_of_a_count(expected, count):
    data = check_observations([[(count - expected) / expected]], [[expected**-0.5]])
    z = Sparseness(np.array([np.inf]), np.ones(1)).applied(data).z[0, 0]
    counts = stats.poisson(expected)
    mid_p = counts.sf(count) + counts.pmf(count) / 2 + counts.cdf(2 * expected - count)
    assert z == pytest.approx(stats.norm.isf(mid_p / 2), abs=0.06)


@pytest.mark.parametrize("options", [{}, {"cut": 1.96, "both": True}, {"cut": 0.3, "both": True}])
def test_a_cut_file_stops_and_its_cut_is_modelled_once_the_noise_is_stated(options):
    case = filtered(26, overlap=0.4, size=50_000, **options)
    with pytest.raises(HitsOnlyError, match=r"selected|top hits"):
        case.fit()
    result = case.fit(null_correlation=0.4)
    assert said(result, "weights allow for it")
    assert not result.calls()[np.isnan(case.beta[:, 0])].any()
    assert_calibrated([(*case.grade(result.calls()), *case.grade(case.knowing()))], 0.12)


def test_enrichment_stops_but_effects_of_one_size_rounding_and_sorting_do_not():
    with pytest.raises(HitsOnlyError, match="too few are weaker"):
        awkward.enriched(27).fit()
    rng = np.random.default_rng(27)
    z = rng.normal(size=(5000, 2)) + 5 * (rng.random((5000, 1)) < 0.4)
    for alike in (z, z.round(), z[np.argsort(np.abs(z[:, 0]))]):
        assert fit(alike).model.noise.correlation_origin == "estimated"


def test_polygenicity_is_not_explained_away():
    result = awkward.polygenic(28, size=20_000).fit()
    kept, significant = awkward.significant_kept(result)
    assert kept == significant > 50 and (result.inflation == 1.5).all()
    assert said(result, "ask for more") and not said(result, "no detectable signal")


def test_a_few_regions_give_no_noise_and_many_give_the_true_one():
    few = awkward.fit_regions(29, 3)
    assert few.model.noise.correlation_origin == "assumed" and said(few, "too few regions")
    np.testing.assert_array_equal(few.model.noise.covariance, np.eye(2))
    many = awkward.fit_regions(29, 150, 0.5)
    assert (many.inflation == 1).all()
    assert many.null_correlation[0, 1] == pytest.approx(0.5, abs=0.08)


def test_zeros_that_mark_gaps_are_missing():
    case = awkward.overstated_errors(30, times=(1, 1), overlap=0.6, size=3000)
    gap = np.random.default_rng(0).random(case.beta.shape) < 0.3
    marked = fit(np.where(gap, 0, case.beta), np.where(gap, 1000, 1))
    np.testing.assert_allclose(marked.lfsr, fit(np.where(gap, np.nan, case.beta), case.se).lfsr)


@pytest.mark.parametrize(("n_traits", "hit"), [(10, 0.25), (3, 0.6)])
def test_signs_hold_when_any_subset_of_traits_is_affected(n_traits, hit):
    case = awkward.any_subset(31, n_traits=n_traits, hit=hit, size=10_000)
    result = case.fit()
    wrong, sure = awkward.wrong_signs(result, case)
    assert wrong <= 0.02 * sure and sure > 500
    rows = np.flatnonzero(result.calls())[:100]
    draws = posterior_samples(result, 400, rows=rows)
    agree = (np.sign(draws) == np.sign(result.mean[rows])[:, :, None]).mean(axis=2)
    assert np.abs(1 - agree - result.lfsr[rows]).mean() < 0.02


def test_certain_calls_do_not_pay_for_probable_errors():
    result = awkward.mostly_certain(32).fit()
    assert result.calls().sum() > 1500 and result.p_pleiotropy[result.calls()].min() >= 0.5


@pytest.mark.parametrize("shared", [0.001, 0.02])
def test_sharing_counts_probable_zeros_as_not_shared(shared):
    case = awkward.mostly_specific(33, shared=shared)
    result = case.fit()
    found, truth = effect_sharing(result), awkward.true_sharing(result, case)
    assert found.by_sign.share[0, 1] == pytest.approx(truth, abs=0.05)
    assert found.by_sign.lower[0, 1] < truth < found.by_sign.upper[0, 1]
    assert found.n_variants[0, 1] == (result.lfsr < 0.05).any(axis=1).sum()
    assert pairwise_sharing(result, by="sign")[0, 1] > truth + 0.1


def test_copies_in_ld_do_not_narrow_the_intervals():
    case = awkward.in_blocks(34)
    options = {"prior": awkward.true_patterns(), "null_correlation": 0}
    widths = []
    for result in (case.fit(**options), fit(case.beta[::15], **options)):
        weight, sharing = group_weights(result)[-1], effect_sharing(result).by_sign
        widths.append((weight.upper - weight.lower, (sharing.upper - sharing.lower)[0, 1]))
    assert widths[0][0] == pytest.approx(widths[1][0], rel=0.3)
    assert widths[0][1] >= 0.7 * widths[1][1]
