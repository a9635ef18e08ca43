"""The signal sampler against the posterior that its definition implies."""

from dataclasses import replace
from math import factorial

import numpy as np
import pytest

from bmix_core.common import no_progress
from bmix_core.model.ld.correlations import MatrixLd, UnitLd, scale_to_unit
from bmix_core.model.signals import genome
from bmix_core.model.signals import prior as priors
from bmix_core.model.signals.draws import Draws
from bmix_core.model.signals.learning import learn_prior
from bmix_core.model.signals.mismatch import effective_size
from bmix_core.model.signals.preparation.polygenic import Background
from bmix_core.model.signals.preparation.region import prepare
from bmix_core.model.signals.preparation.repair import contradictions
from bmix_core.model.signals.prior import FLOOR, SIZES, SignalPrior, Tally
from bmix_core.model.signals.sampling.sampler import Walk, region_tables

LD = np.array([[1, 0.92, -0.5], [0.92, 1, -0.35], [-0.5, -0.35, 1]])
P_LINKED = np.array([0.4, 0.1])
NOISE = np.array([[1.0, 0.4], [0.4, 1.2]])


def draw_signals(prior, n, rng):
    """Two traits' effects, by the prior's story rather than its density."""
    lead, n_others = np.divmod(rng.choice(4, n, p=prior.breadth.ravel()), 2)
    place = (prior.sizes[lead].cumsum(axis=1) < rng.random((n, 1))).sum(axis=1)
    size, sign = rng.uniform(SIZES[place], SIZES[place + 1]), rng.choice([-1, 1], n)
    agrees = np.where(rng.random(n) < prior.signs[0, 1, 0], 1, -1)
    effects = np.zeros((n, 2))
    effects[np.arange(n), lead] = sign * size
    effects[np.arange(n), 1 - lead] = n_others * sign * agrees * rng.uniform(FLOOR, size)
    return effects


def small_effects_prior():
    prior = SignalPrior.default(2, 0.2, P_LINKED)
    prior.seen.size[:, :4] = 200
    prior.seen.breadth[:] = [[30, 20], [10, 30]]
    prior.seen.other[0, 1] = [30, 10]
    return replace(prior, layout=np.random.default_rng(1).uniform(0.3, 3, prior.layout.shape))


@pytest.mark.parametrize("case", ["complete", "polygenic", "missing", "no LD"])
def test_the_sampler_agrees_with_weighted_draws_from_the_prior(case, rng):
    z = np.array([[4.2, 2.6], [3.9, np.nan if case == "missing" else 3.1], [-2.4, -2.8]])
    noise = np.diag(NOISE.diagonal()) if case in ("missing", "no LD") else NOISE
    small = np.array([[0.3, 0.15], [0.15, 0.1]]) * (case == "polygenic")
    ld = None if case == "no LD" else MatrixLd(LD.astype(np.float32), np.inf)
    region = prepare(np.arange(3), z, None, noise, ld, Background(small, small))
    prior = small_effects_prior()
    (tables,), _ = region_tables(prior, [region])

    n = 300_000
    has_effect = rng.random((n, 3)) < 0.5
    effects = draw_signals(prior, 3 * n, rng).reshape(n, 3, 2) * has_effect[:, :, None]
    affects, k = effects != 0, has_effect.sum(axis=1)
    rivals = has_effect[:, :, None] & has_effect[:, None, :] & ~(affects @ affects.mT)
    closest, first = (rivals * region.statistics.links).max(axis=2), 4 * affects.all(axis=2).any(1)
    own = 2 * tables.linked[k[:, None], first[:, None] + closest, np.arange(3)]
    log_weight = tables.number[k] + tables.layout[k, first + closest.any(axis=1)]
    log_weight += own.sum(axis=1) / np.maximum((closest > 1).sum(axis=1), 1)
    if ld is None:
        log_weight += (effects * (z - effects / 2) / noise.diagonal()).sum(axis=(1, 2))
        log_weight[(np.count_nonzero(effects, axis=1) > 1).any(axis=1)] = -np.inf
    else:
        known = ~np.isnan(z.ravel())
        misses = (z - LD @ effects).reshape(n, 6)[:, known]
        precision = np.linalg.inv(
            (np.kron(LD, noise) + np.kron(LD @ LD, small))[np.ix_(known, known)]
        )
        log_weight -= np.vecdot(misses @ precision, misses) / 2
    weights = np.exp(log_weight - log_weight.max())

    def events(values):
        return np.concatenate([values > 0, values < 0, (values != 0).all(-1, keepdims=True)], -1)

    expected = np.tensordot(weights / weights.sum(), events(effects), 1)
    draws, _ = Walk.start(region).advance(tables, 40_000)
    assert expected[:, -1].max() > 0.2
    np.testing.assert_allclose(draws.per_variant(events(draws.effects), 3), expected, atol=0.02)


def test_the_prior_on_the_number_of_signals_sums_to_its_odds():
    prior = replace(SignalPrior.default(2, 0.001, P_LINKED), layout=np.full((5, 8), 2.0))
    chances = prior.layout_chances(np.array([False]))
    number = prior.tables(np.array([200]), chances, [np.ones((2, 1))])[0].number + np.log(2)
    ways = [200.0**k / factorial(k) for k in range(1, priors.MAX_SIGNALS + 1)]
    assert np.exp(number[1:]) @ ways == pytest.approx(0.2)


def test_counting_draws_from_a_prior_recovers_it(rng):
    truth, n = small_effects_prior(), 20_000
    effects = draw_signals(truth, n, rng).astype(np.float32)
    learned = replace(
        truth, seen=Tally.of(Draws(n, np.arange(n), np.zeros(n, int), effects), np.ones(n))
    )
    for part in ("breadth", "sizes", "signs"):
        np.testing.assert_allclose(getattr(learned, part), getattr(truth, part), atol=0.02)


def test_a_reversed_z_score_is_found_but_a_second_signal_is_not(rng):
    ld = 0.95 ** np.abs(np.subtract.outer(np.arange(60), np.arange(60)))
    z = 9 * ld[20] - 7 * ld[35] + np.linalg.cholesky(ld) @ rng.standard_normal(60)
    z = np.tile(z[:, None], 5)
    z[19, [0, 2]] *= -1
    z[:10, 2:4] = z[:, 4] = np.nan
    is_bad, is_reversed = contradictions(z, ld, np.ones(5), np.zeros(z.shape))
    assert np.argwhere(is_bad).tolist() == np.argwhere(is_reversed).tolist() == [[19, 0], [19, 2]]


def lone_variants(z):
    """A study in which each row is a region."""
    ld = MatrixLd(np.eye(len(z), dtype=np.float32), np.inf)
    return genome.ZScores(np.array(z), None, np.eye(2), ld), list(np.arange(len(z))[:, None])


def test_no_region_counts_in_its_own_prior():
    study, regions = lone_variants([[9.0, 9.0]] + [[9.0, 0.0]] * 7)
    whole, own = learn_prior(list(map(study.region, regions)), np.ones(8), 10_000, 1, no_progress)
    n_shared = [prior.seen.breadth[:, 1].sum() for prior in (whole, *own)]
    np.testing.assert_allclose(n_shared, [1, 0, *[1] * 7], atol=0.1)


def test_learning_layouts_leaves_the_odds_of_no_signal_alone():
    study, regions = lone_variants([[9.0, 0.0]] * 6 + [[1.0, 0.0]] * 20)
    prior, _ = learn_prior(list(map(study.region, regions)), np.ones(26), 10_000, 1, no_progress)
    assert prior.seen.count[0] > 19 and prior.layout[0, 0] == pytest.approx(1, abs=0.01)


def test_a_few_shared_regions_among_many_are_all_learned_from(monkeypatch):
    monkeypatch.setattr(genome, "_LEARNING", 20)
    study, regions = lone_variants([[9.0, 9.0]] * 10 + [[9.0, 0.0]] * 190)
    _, prior = genome.fit_regions(study, regions, study.peaks(regions))
    np.testing.assert_allclose(prior.seen.breadth.sum(axis=0), [190, 10], rtol=0.15)


@pytest.mark.parametrize("n_founders", [None, 60])
def test_a_panel_counts_for_as_many_people_as_its_errors_show(n_founders, rng):
    root = np.linalg.cholesky(0.9 ** np.abs(np.subtract.outer(np.arange(150), np.arange(150))))
    z = np.vstack([root @ (20 * root[75] + rng.standard_normal(150)) for _ in range(30)])
    people = np.vstack([root @ rng.standard_normal((150, 600)) for _ in range(30)])
    panel = UnitLd(scale_to_unit(people[:, :n_founders].astype(np.float32)), 600)
    regions = list(np.arange(4500).reshape(30, 150))
    study = genome.ZScores(z.reshape(-1, 1), None, np.eye(1), panel)
    size = effective_size(study, panel, regions, study.peaks(regions))
    assert size is None if n_founders is None else 40 < size < 130


def test_the_density_of_sizes_never_rises_and_keeps_its_total(rng):
    shares = priors._never_rising(rng.dirichlet(np.ones(len(SIZES) - 1), 20))
    assert (np.diff(shares / np.diff(SIZES)) <= 1e-12).all()
    np.testing.assert_allclose(shares.sum(axis=1), 1)
