"""Finding where the noise changes with sample size or precision: a tree grown by score tests."""

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.data.noise import Noise
from bmix_core.model.data.redundancy import redundancy
from bmix_core.model.data.strata import Measure, Split, all_measures
from bmix_core.model.data.subsample import Sample
from bmix_core.model.engine.evidence import Measurements
from bmix_core.model.learning.noise import deflation, downweighting, rough_noise

_MAX_STRATA = 16
_MIN_VARIANTS = 250
# In SDs of one variant's score: about 0.08 in a correlation or an inflation.
_SMALLEST_CHANGE = 0.07
# Standard errors follow the estimates slightly, so small differences in them must not count.
_SMALLEST_LOG_RATIO = 0.2


def find_splits(sample: Sample, rough: Noise) -> tuple[Split, ...]:
    """The clearest change first, until none is left that is both beyond chance and large."""
    measures = all_measures(len(rough.inflation))
    splits, strata = _grow(sample, rough, measures)
    # Errors recovered from rounded numbers sort the z-scores by size, which leaves some stratum
    # with too little variance. Signs agree more among large ones, so that is no guide either.
    usual = deflation(sample) if splits else 1
    if splits and any((deflation(stratum) < 0.9 * usual).any() for stratum in strata):
        return _grow(sample, rough, [one for one in measures if one.kind == "sample size"])[0]
    return splits


def _grow(
    sample: Sample, rough: Noise, measures: list[Measure]
) -> tuple[tuple[Split, ...], list[Sample]]:
    splits: list[Split] = []
    strata, best = [sample], [_best_split(sample, rough, 0, measures)]
    while len(strata) < _MAX_STRATA:
        split = max(best, key=lambda found: found[0])[1]
        if split is None:
            break
        splits.append(split)
        parent = strata[split.parent]
        moves = split.moves(parent.observations)
        strata[split.parent] = parent.take(np.flatnonzero(~moves))
        strata.append(parent.take(np.flatnonzero(moves)))
        best.append((0, None))
        for k in (split.parent, len(strata) - 1):
            best[k] = _best_split(strata[k], rough_noise(strata[k]), k, measures)
    return tuple(splits), strata


def _best_split(
    sample: Sample, noise: Noise, parent: int, measures: list[Measure]
) -> tuple[float, Split | None]:
    data, n_traits = sample.observations, len(noise.inflation)
    best: tuple[float, Split | None] = (n_traits + 4 * np.sqrt(2 * n_traits) + 14, None)
    repeats = redundancy(sample)
    least = int(_MIN_VARIANTS * repeats)
    if len(sample) <= 2 * least or (data.n is None and not data.se_varies):
        return 0, None
    counts = sample.counts / np.median(sample.counts)
    scores = _Scores(sample, noise)
    for measure in measures:
        values = measure.of(data)
        if (
            values is None
            or not np.fmax.reduce(values) - np.fmin.reduce(values) > _SMALLEST_LOG_RATIO
        ):
            continue
        order = np.argsort(values)[: np.isfinite(values).sum()]
        if len(order) <= 2 * least:
            continue
        values = values[order]
        terms = np.take(scores.of_trait(measure.traits[0]), order, axis=1)
        statistics = _change_statistics(terms, counts[order], values)[least : len(order) - least]
        place = least + int(statistics.argmax())
        # A tie goes to the earlier measure, which is the more direct.
        if statistics.max() / repeats > 1.001 * best[0]:
            threshold = float(values[place : place + 2].mean())
            split = Split(parent, measure, threshold, above=2 * place > len(order))
            best = (statistics.max() / repeats, split)
    return best if best[1] else (0, None)


class _Scores:
    """What each variant says about the noise, with outliers weighted down smoothly."""

    def __init__(self, sample: Sample, noise: Noise) -> None:
        evidence, null = Measurements(sample.observations, noise.covariance, "z").evidence()
        self.evidence, self.gamma = evidence, downweighting(len(noise.inflation))
        # Scaled so that a variant with missing cells does not weigh more.
        self.weights = np.exp(
            (null.dimensions * np.log1p(self.gamma) - self.gamma * null.chi_square) / 2
        )

    def of_trait(self, trait: int) -> Floats:
        """About its row of the covariance, (traits, variants); zero on average if that is right."""
        score, precision = self.evidence.score, self.evidence.precision
        return self.weights * ((1 + self.gamma) * score[trait] * score - precision[trait])


def _change_statistics(terms: Floats, counts: Floats, values: Floats) -> Floats:
    """Hotelling's statistic for a cut after each variant but the last; 0 if the change is small."""
    total = counts.sum()
    terms = (terms - (terms @ counts / total)[:, None]) * counts
    variances, vectors = np.linalg.eigh(terms @ terms.T / total)
    seen = variances > 1e-9 * max(variances[-1], 1)
    sums = np.cumsum((vectors[:, seen] / np.sqrt(variances[seen])).T @ terms, axis=1)[:, :-1]
    below = np.cumsum(counts)[:-1]
    size = below * (total - below) / total
    statistics = np.einsum("rn,rn->n", sums, sums) / size
    log_ratio = -np.cumsum(counts * (values - values @ counts / total))[:-1] / size
    beyond_chance = statistics - 2 * len(sums)
    is_large = (beyond_chance > _SMALLEST_CHANGE**2 * size) & (log_ratio > _SMALLEST_LOG_RATIO)
    return statistics * (is_large & (np.diff(values) > 1e-9))
