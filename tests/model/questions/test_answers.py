from dataclasses import replace

import numpy as np
import pytest

import bmix_core
from bmix_core.errors import InputError
from bmix_core.model.fine_mapping import CredibleSet, FineMapping
from bmix_core.model.questions.answers import answer_questions
from testkit.awkward import any_subset
from testkit.question_checks import KINDS, Tally, tally_calls, truths
from testkit.synthetic import Scenario, draw


def sampled_answers(result, row, rng, n=20_000):
    """The model as a textbook would write it: draw the effects, and count."""
    model, beta, se = result.model, result.beta[row], result.se[row]
    prior, seen = model.prior, ~np.isnan(result.se[row])
    typical = np.nanmedian(result.se, axis=0)
    units = np.where(seen, se, typical) if model.effect_scale == "z" else np.ones(len(se))
    errors = (model.noise.covariance * np.outer(se, se))[np.ix_(seen, seen)]
    shapes = [
        0 * prior.covariances[0],
        *(s**2 * u for u in prior.covariances for s in prior.scales),
    ]
    logs, posteriors = [], []
    for weight, shape in zip(prior.component_weights, shapes, strict=True):
        if weight:
            shape = shape * np.outer(units, units)
            inverse = np.linalg.inv(shape[np.ix_(seen, seen)] + errors)
            fit = np.linalg.slogdet(inverse)[1] - beta[seen] @ inverse @ beta[seen]
            logs.append(np.log(weight) + fit / 2)
            gain = shape[:, seen] @ inverse
            posteriors.append((gain @ beta[seen], shape - gain @ shape[seen], shape.diagonal() > 0))
    weights = np.exp(logs - max(logs))
    counts = rng.multinomial(n, weights / weights.sum())
    effects = np.vstack(
        [
            rng.multivariate_normal(mean, spread, count, check_valid="ignore") * moved
            for (mean, spread, moved), count in zip(posteriors, counts, strict=True)
        ]
    )
    floor = 0.0
    if model.is_automatic:
        floor = units if model.effect_scale == "z" else typical
    claimed = truths(effects, floor)
    # A claim of an effect is right only if it is beyond the floor, in the direction estimated.
    wrong = effects * np.sign(result.mean[row]) < floor
    directed = truths(np.where(wrong, 0, effects), floor)
    if model.is_automatic:
        return {kind: (claimed[kind] & directed[kind]).mean() for kind in KINDS}
    return {kind: claimed[kind].mean() for kind in KINDS}


@pytest.fixture(scope="module")
def data():
    return draw(Scenario(4, 5000, 0.15, 0.15, opposed=True, null_correlation=0.3, missing=0.05), 1)


@pytest.fixture(scope="module")
def result(data):
    return bmix_core.fit(data.beta, data.se)


@pytest.mark.parametrize("prior", ["automatic", "z scale", "explicit"])
def test_probabilities_are_never_overstated_and_close_where_it_matters(data, result, prior, rng):
    if prior == "z scale":
        result = bmix_core.fit(data.beta, data.se, effect_scale="z", null_correlation=0.3)
    elif prior == "explicit":
        shapes = result.model.prior
        result = bmix_core.fit(data.beta, data.se, prior=shapes, null_correlation=0.3)
    answers = answer_questions(result, KINDS)
    rows = np.flatnonzero(result.p_null < 0.3)[:60]
    sampled = [sampled_answers(result, row, rng) for row in rows]
    gaps = []
    for kind in KINDS:
        expected, found = np.array([one[kind] for one in sampled]), answers[kind].p[rows]
        assert (found <= expected + 0.015).all(), kind
        gaps += list((expected - found)[expected > 0.9])
    # An effect counts from one standard error, which loosens the bound most on the z scale.
    assert len(gaps) > 80 and np.mean(gaps) < (0.012 if prior == "z scale" else 0.01)


@pytest.mark.parametrize("method", ["per-trait", "marginal", "joint"])
def test_with_the_lectures_prior_questions_are_sums_of_patterns(lecture, method):
    result = bmix_core.fit_genotypes(lecture, prior="lecture", method=method)
    asked = {"both": "Height and Weight", "one": "Height and not Weight"}
    answers = answer_questions(result, asked | {"along": "same(Height, Weight)"})
    np.testing.assert_allclose(answers["both"].p, result.p_pleiotropy, atol=1e-9)
    np.testing.assert_allclose(answers["one"].p, result.pattern_probabilities[:, 1], atol=1e-9)
    np.testing.assert_allclose(answers.q_only["Height"], answers["one"].q, atol=1e-6)
    assert (answers["along"].p <= answers["both"].p + 1e-9).all()
    assert answers["along"].calls().sum() > 50


@pytest.mark.parametrize("n_traits", [4, 10])
def test_false_calls_are_held(n_traits):
    scenario = Scenario(n_traits, 12_000, 0.15, 0.15, opposed=True, null_correlation=0.3)
    tallies = tally_calls(draw(scenario, 5))
    for kind, tally in tallies.items():
        assert tally.false <= 0.05 * tally.called + 3 * np.sqrt(0.05 * tally.called), kind
    total = sum(tallies.values(), Tally())
    assert total.called > 8000 and total.false < 0.06 * total.called


def test_false_calls_are_held_where_effects_fall_on_any_subset_of_traits():
    total = sum(tally_calls(any_subset(2, n_traits=6, hit=0.4, size=10_000)).values(), Tally())
    assert total.called > 1000 and total.false < 0.07 * total.called


def test_a_call_needs_an_estimate_in_each_named_trait(result):
    answers = answer_questions(result, "both=T1 and T2")
    missing = np.isnan(result.se)
    assert (answers["both"].p[missing[:, 1]] > 0.95).any()
    assert not answers["both"].calls(0.49)[missing[:, :2].any(axis=1)].any()
    assert (answers.q_affects["T2"][missing[:, 1]] == 1).all()
    assert (answers.q_only["T1"][missing.any(axis=1)] == 1).all()
    assert "lack of an estimate" in answers.notes[0]


def test_nothing_more_likely_false_than_true_is_called(result):
    answers = answer_questions(result, ["one=T1", "none=not T1", "never=T1 and not T1"])
    assert (answers["one"].p + answers["none"].p).max() < 1 + 1e-6
    assert answers["one"].p[answers["one"].calls(0.4)].min() >= 0.5
    assert not answers["never"].p.any()


def test_a_weak_trait_cannot_show_absence(data, rng):
    beta, se = data.beta.copy(), data.se.copy()
    se[:, 3] *= 8
    beta[:, 3] = data.effects[:, 3] + se[:, 3] * rng.standard_normal(len(se))
    answers = answer_questions(bmix_core.fit(beta, se), ["a=T1 and not T4", "b=T1 and not T3"])
    assert (answers["a"].weak_traits, answers["b"].weak_traits) == (("T4",), ())
    assert "T4 is too weak to show absence" in answers.findings(0.1)[0]


def test_answers_do_not_depend_on_the_other_questions_or_the_order_of_rows(result, rng):
    order = rng.permutation(len(result))
    alone = answer_questions(result.take(order), "x=T1 and not T4")["x"]
    np.testing.assert_allclose(alone.q, answer_questions(result, KINDS)["but_not"].q[order], 1e-5)


def test_the_name_of_any_other_column_is_refused(result):
    for column in result.columns():
        if column.startswith(("p_", "q_")):
            with pytest.raises(InputError, match="another column"):
                answer_questions(result, f"{column[2:]}=T1")


def test_contrasts_are_asked_about_by_their_names(data):
    result = bmix_core.fit(data.beta, data.se, reference="T1", null_correlation=0.3)
    first, second = result.traits[:2]
    called = answer_questions(result, f"x='{first}' and not '{second}'")["x"].calls()
    differences = (data.effects - data.effects[:, :1])[called]
    assert called.sum() > 30 and (np.abs(differences[:, 2]) > 1.5).mean() < 0.1


def test_a_signal_is_judged_by_its_outcomes(result):
    signs = np.array([[1, -1, 0, 0], [1, 0, 0, 0], [-1, -1, 1, 0]], np.int8)
    complete, lacking = (np.flatnonzero(np.isnan(result.se[:, 1]) == gap)[:1] for gap in (0, 1))
    sets = [
        CredibleSet(rows, 1, 1, np.ones(4), 1, 0, signs=signs, p_signs=np.array([0.9, 0.06, 0.03]))
        for rows in (complete, lacking)
    ]
    mapped = replace(result, fine_mapping=FineMapping(tuple(sets)))
    columns = answer_questions(mapped, KINDS).signal_columns()
    found = [columns[f"p_{kind}"][0] for kind in ("both", "against", "neither", "but_not")]
    assert found == pytest.approx([0.93, 0.9, 0.9, 0.99])
    assert columns["q_both"] == pytest.approx([0.07, 1])
