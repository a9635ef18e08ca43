"""How well a fit recovered the truth of a simulated study."""

from dataclasses import dataclass

import numpy as np

from bmix_core.common import Bools, Floats, Ints
from bmix_core.errors import InputError
from bmix_core.model.options import DEFAULT_FDR
from bmix_core.model.result import Result
from bmix_core.simulation.study import Study


def percent(rate: float) -> str:
    """A rate that the user chose, with all its digits: 0.025 is 2.5%."""
    return f"{100 * rate:.10g}%"


@dataclass(frozen=True)
class Confusion:
    """Calls of pleiotropy against the truth."""

    true_negative: int
    false_positive: int
    false_negative: int
    true_positive: int

    @property
    def matrix(self) -> Ints:
        """Rows are the truth and columns the call, "not pleiotropic" first."""
        return np.array(
            [[self.true_negative, self.false_positive], [self.false_negative, self.true_positive]]
        )

    @property
    def n_called(self) -> int:
        return self.true_positive + self.false_positive

    @property
    def n_pleiotropic(self) -> int:
        return self.true_positive + self.false_negative

    @property
    def misclassified(self) -> float:
        return (self.false_positive + self.false_negative) / int(self.matrix.sum())

    @property
    def false_discovery_proportion(self) -> float:
        """0 when nothing is called."""
        return self.false_positive / max(self.n_called, 1)

    @property
    def false_discovery_interval(self) -> tuple[float, float]:
        """A 95% interval for the rate behind that proportion; 0 to 1 when nothing is called."""
        if not self.n_called:
            return 0.0, 1.0
        lower, upper = _wilson(np.array(self.false_discovery_proportion), np.array(self.n_called))
        return float(lower), float(upper)

    @property
    def power(self) -> float:
        """The share of pleiotropic variants that are called; NaN if there are none."""
        return self.true_positive / self.n_pleiotropic if self.n_pleiotropic else np.nan


def confusion(truth: Bools, called: Bools) -> Confusion:
    return Confusion(*np.bincount(2 * truth + called, minlength=4).tolist())


def pattern_confusion(study: Study, result: Result) -> Ints:
    """Counts of true pattern M0 to M6 (rows) by most probable pattern (`result.pattern_names`)."""
    counts = np.zeros((len(study.true_weights), len(result.pattern_names)), dtype=np.int64)
    np.add.at(counts, (study.pattern, result.best_pattern_index), 1)
    return counts


@dataclass(frozen=True, eq=False)
class PrecisionRecall:
    """One point per distinct `threshold` on the probability of pleiotropy, highest first."""

    threshold: Floats
    precision: Floats
    recall: Floats

    @property
    def average_precision(self) -> float:
        return float(self.precision @ np.diff(self.recall, prepend=0))


def precision_recall(truth: Bools, probability: Floats) -> PrecisionRecall:
    """Recall is 0 throughout if nothing is pleiotropic."""
    order = np.argsort(-probability)
    ranked = probability[order]
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    found = np.cumsum(truth[order])[ends]
    return PrecisionRecall(ranked[ends], found / (ends + 1), found / max(int(truth.sum()), 1))


@dataclass(frozen=True, eq=False)
class Calibration:
    """Per occupied bin: the mean probability, the share truly pleiotropic, and its 95% interval."""

    predicted: Floats
    observed: Floats
    lower: Floats
    upper: Floats
    count: Ints


def calibration(truth: Bools, probability: Floats, *, n_bins: int = 10) -> Calibration:
    """Set the stated probabilities, in equal bins, against how often they came true."""
    bins = np.minimum((probability * n_bins).astype(int), n_bins - 1)
    _, bins, count = np.unique(bins, return_inverse=True, return_counts=True)
    observed = np.bincount(bins, truth) / count
    lower, upper = _wilson(observed, count)
    return Calibration(np.bincount(bins, probability) / count, observed, lower, upper, count)


def _wilson(share: Floats, count: Ints) -> tuple[Floats, Floats]:
    """Wilson's 95% interval, which stays sensible for shares of 0 and 1."""
    pull = 1.96**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def effect_rmse(study: Study, estimates: Floats) -> float:
    """The root mean squared error of `estimates`, such as `result.mean` or `study.beta`."""
    return float(np.sqrt(np.nanmean((estimates - study.effects) ** 2)))


def weight_error(study: Study, result: Result) -> float:
    """The total variation between the fit's weights and the true ones.

    Patterns are matched by name. If the prior's are not the lecture's, they are compared in
    three groups instead: no effect, one trait, and pleiotropic.
    """
    model, true = result.model, study.true_weights
    lecture = [f"M{number}" for number in range(1, len(true))]
    if sorted(model.pattern_names[1:]) == lecture:
        order = [0, *map(model.pattern_names.index, lecture)]
        return float(np.abs(model.pattern_weights[order] - true).sum() / 2)
    n_touched = np.minimum(model.touches.sum(axis=1), 2)
    fitted = np.bincount(n_touched, model.prior.component_weights, minlength=3)
    return float(np.abs(fitted - [true[0], true[1:3].sum(), true[3:].sum()]).sum() / 2)


@dataclass(frozen=True)
class Score:
    """The headline figures of one fit."""

    classified: Confusion
    """Calling a variant pleiotropic when that is more probable than not."""
    discovered: Confusion
    """Calling at the chosen false discovery rate."""
    effect_rmse: float
    weight_error: float


def shared_signals(study: Study, result: Result, fdr: float) -> tuple[int, int] | None:
    """How many signals are called shared, and how many of their sets hold a pleiotropic variant.

    None unless the fit is of linked variants, and has told their signals apart.
    """
    if (mapping := result.fine_mapping) is None or study.data.unlinked:
        return None
    called = [mapping.credible_sets[index] for index in np.flatnonzero(mapping.q_shared <= fdr)]
    return len(called), sum(bool(study.is_pleiotropic[found.rows].any()) for found in called)


def score_fit(study: Study, result: Result, *, fdr: float = DEFAULT_FDR) -> Score:
    """Grade a fit of `study` against its truth, with pleiotropy called at `fdr`.

    Raises:
        InputError: If `result` is not a fit of this study.
    """
    if len(result) != len(study.effects):
        raise InputError("The result is not of this study: their numbers of variants differ.")
    truth = study.is_pleiotropic
    return Score(
        confusion(truth, result.p_pleiotropy > 0.5),
        confusion(truth, result.calls(fdr)),
        effect_rmse(study, result.mean),
        weight_error(study, result),
    )
