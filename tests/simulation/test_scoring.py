from dataclasses import replace

import numpy as np
import pytest

from bmix_core import Prior, simulate
from bmix_core.simulation import scoring
from bmix_core.simulation.scenarios import SCENARIOS, compare_methods
from bmix_core.simulation.study import ceiling, fit_study

TRUTH = np.array([True, True, False, True, False, False])
PROBABILITY = np.array([1.0, 0.8, 0.8, 0.3, 0.1, 0.0])


def test_confusion_by_hand():
    counts = scoring.confusion(TRUTH, PROBABILITY > 0.05)
    assert counts.matrix.tolist() == [[1, 2], [0, 3]]
    assert (counts.misclassified, counts.false_discovery_proportion, counts.power) == (
        1 / 3,
        0.4,
        1,
    )
    nothing = scoring.confusion(TRUTH & False, TRUTH & False)
    assert nothing.false_discovery_proportion == 0 and np.isnan(nothing.power)


def test_precision_recall_calls_ties_together():
    curve = scoring.precision_recall(TRUTH, PROBABILITY)
    np.testing.assert_allclose(curve.precision, [1, 2 / 3, 3 / 4, 3 / 5, 1 / 2])
    np.testing.assert_allclose(curve.recall, [1 / 3, 2 / 3, 1, 1, 1])
    assert curve.average_precision == pytest.approx((1 + 2 / 3 + 3 / 4) / 3)


def test_calibration_by_hand():
    bins = scoring.calibration(TRUTH, PROBABILITY, n_bins=2)
    np.testing.assert_allclose(bins.predicted, [0.4 / 3, 2.6 / 3])
    np.testing.assert_allclose(bins.observed, [1 / 3, 2 / 3])
    np.testing.assert_allclose([bins.lower[0], bins.upper[0]], [0.0615, 0.7923], atol=1e-4)


def test_pattern_confusion_and_weight_error():
    study = simulate(n_variants=300, n_individuals=1000)
    equal = fit_study(study, method="marginal", fixed_weights=True)
    table = scoring.pattern_confusion(study, equal)
    assert table[4, 1] == np.sum((study.pattern == 4) & (equal.best_pattern == "M1"))
    assert table.sum() == 300
    assert scoring.weight_error(study, equal) == pytest.approx(0.74 - 3 / 7)
    assert scoring.weight_error(study, ceiling(study)) == pytest.approx(0)
    other = fit_study(study, method="marginal", prior=Prior({"x": np.eye(2)}), fixed_weights=True)
    assert scoring.weight_error(study, other) == pytest.approx(0.2)


def scores_of(name, **changes):
    """Each method's score on the study that the scenario's button shows."""
    scenario = SCENARIOS[name]
    study = simulate(replace(scenario.settings, **changes))
    results = compare_methods(study, prior=scenario.prior, fixed_weights=scenario.fixed_weights)
    return {method: scoring.score_fit(study, result) for method, result in results.items()}


def false_shares(scores):
    return {name: score.discovered.false_discovery_proportion for name, score in scores.items()}


def test_lesson_of_correlated_noise():
    scores = scores_of("correlated-noise")
    assert false_shares(scores)["per-trait"] > 0.2
    assert scores["marginal"].discovered.false_positive <= 3


def test_lesson_of_ld():
    shares = false_shares(scores_of("ld"))
    assert min(shares["per-trait"], shares["marginal"]) > 0.5 and shares["joint"] < 0.1


def test_lesson_of_rare_pleiotropy():
    scores = scores_of("rare-pleiotropy")
    assert 0.35 < false_shares(scores)["per-trait"] < 0.65
    assert max(scores[method].discovered.false_positive for method in ("marginal", "joint")) <= 2


def test_lesson_of_a_small_sample():
    scores = scores_of("small-sample")
    assert scores["joint"].discovered.power > 2 * scores["per-trait"].discovered.power


def test_lesson_of_a_wrong_prior():
    scores = scores_of("wrong-prior")
    best = scores.pop("ceiling")
    assert min(false_shares(scores).values()) > 0.1
    assert min(score.effect_rmse for score in scores.values()) > 2 * best.effect_rmse
