"""One logistic regression per variant, with Firth's penalty where it has no finite estimate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from bmix_core.common import Bools, Floats, Ints, Progress, Singles
from bmix_core.errors import InputError, Remedy
from bmix_core.model.association.covariates import covariate_basis
from bmix_core.model.association.estimates import by_blocks
from bmix_core.model.data.genotypes import Counts, GenotypeData, centred

_CERTAIN = 14.0  # log odds
_LONGEST_STEP = 2.0
_TOLERANCE = 2e-4


@dataclass(frozen=True, eq=False)
class NullModel:
    """A binary trait on the covariates alone. Its larger value is the case.

    `rows` leaves out those whose status the covariates settle: they say nothing about a variant.
    """

    rows: Ints
    is_case: Floats
    basis: Floats
    log_odds: Floats

    @classmethod
    def fit(cls, data: GenotypeData, trait: int) -> NullModel:
        values = data.phenotypes[:, trait]
        is_case, used = (values == np.nanmax(values)).astype(float), ~np.isnan(values)
        basis, log_odds = covariate_basis(data.covariates, used), np.zeros(len(values))
        for _ in range(60):
            risk = expit(log_odds)
            information = basis.T * (risk * (1 - risk)) @ basis + 1e-12 * np.eye(basis.shape[1])
            step = basis @ np.linalg.solve(information, (is_case - risk) @ basis)
            log_odds += step
            if np.abs(step).max() < 1e-8:
                break
        used &= np.abs(log_odds) < _CERTAIN
        if len(np.unique(is_case[used])) < 2 or used.sum() < basis.shape[1] + 3:
            raise InputError(
                f"The covariates tell the cases of {data.traits[trait]!r} from its controls.",
                Remedy("leave it out", "traits"),
                Remedy("remove that covariate"),
            )
        basis = covariate_basis(data.covariates, used)[used]
        return cls(np.flatnonzero(used), is_case[used], basis, log_odds[used])

    @cached_property
    def risk(self) -> Floats:
        return expit(self.log_odds)

    @cached_property
    def variance(self) -> Floats:
        return self.risk * (1 - self.risk)

    @cached_property
    def weighted_basis(self) -> Floats:
        return np.linalg.qr(self.basis * np.sqrt(self.variance)[:, None])[0]


def scan_logistic(data: GenotypeData, null: NullModel, step: str, progress: Progress) -> Floats:
    """(4, variants): the log odds ratio and its error, then the same from the score test.

    An individual without a call is left out of that variant's regression.
    """
    regression = _Regression(null)
    return np.hstack(by_blocks(data.genotypes, regression.fit_block, step, progress))


class _Regression:
    def __init__(self, null: NullModel) -> None:
        self.rows = null.rows
        self.is_case, self.offset = null.is_case.astype("f"), null.log_odds.astype("f")
        # Orthonormal under the null's weights, which keeps single precision accurate.
        basis = null.weighted_basis / np.sqrt(null.variance / null.variance.sum())[:, None]
        self.basis = basis.astype("f")
        self.pairs = np.triu_indices(basis.shape[1])
        self.products = self.basis[:, self.pairs[0]] * self.basis[:, self.pairs[1]]

    def fit_block(self, counts: Counts) -> Floats:
        counts = counts.take(self.rows, axis=1)
        answers = np.full((4, len(counts)), np.nan)
        is_case = self.is_case > 0
        (low, high), (other_low, other_high) = (_range(counts[:, x]) for x in (is_case, ~is_case))
        varies = np.minimum(low, other_low) < np.maximum(high, other_high)
        is_separated = (high <= other_low) | (other_high <= low)
        for firth in (False, True):
            rows = np.flatnonzero(varies & (np.isnan(answers[0]) if firth else ~is_separated))
            if rows.size:
                answers[:, rows] = self._newton(counts[rows], firth)
        return answers

    def _newton(self, counts: Counts, firth: bool) -> Floats:
        x, called = centred(counts), None if counts.min() >= 0 else counts >= 0
        answers, active = np.full((4, len(x)), np.nan), np.arange(len(x))
        coefficients = np.zeros((len(x), 1 + self.basis.shape[1]), np.float32)
        for round_ in range(100 if firth else 25):
            errors, weights = self._errors(x, coefficients, called)
            inverse = np.linalg.inv(self._information(x, weights))
            step, se = self._step(x, errors, inverse), np.sqrt(np.abs(inverse[:, 0, 0]))
            if round_ == 0:
                answers[2:] = step[:, 0], se
            if firth:
                # Each individual's leverage, as half a case and half a control.
                leverage = weights * self._quadratic(x, inverse.astype("f"))
                errors += leverage * (errors + 0.5 - self.is_case)
                steeper = self._information(x, weights * (1 + leverage))
                step = self._step(x, errors, np.linalg.inv(steeper))
            length = np.abs(step).max(axis=1, keepdims=True)
            coefficients += step / np.maximum(1, length / (_LONGEST_STEP * 0.95**round_))
            is_done = length[:, 0] < _TOLERANCE
            answers[:2, active[is_done]] = coefficients[is_done, 0], se[is_done]
            if is_done.all():
                break
            if is_done.any():
                active, x, coefficients = active[~is_done], x[~is_done], coefficients[~is_done]
                called = None if called is None else called[~is_done]
        return answers

    def _errors(
        self, x: Singles, coefficients: Singles, called: Bools | None
    ) -> tuple[Singles, Singles]:
        """Status less risk, and the variance, with 0 where there is no call."""
        half = np.dot(coefficients[:, 1:], self.basis.T)
        half += self.offset
        half += coefficients[:, :1] * x
        # The tanh is several times faster than the logistic function, and cannot overflow.
        half *= 0.5
        np.tanh(half, out=half)
        half *= 0.5
        errors, weights = (self.is_case - 0.5) - half, 0.25 - half * half
        return (errors, weights) if called is None else (errors * called, weights * called)

    def _information(self, x: Singles, weights: Singles) -> Floats:
        size, weighted = 1 + self.basis.shape[1], weights * x
        information = np.empty((len(x), size, size))
        first, second = self.pairs[0] + 1, self.pairs[1] + 1
        information[:, first, second] = information[:, second, first] = weights @ self.products
        information[:, 0, 1:] = information[:, 1:, 0] = weighted @ self.basis
        information[:, 0, 0] = np.vecdot(weighted, x)
        return information + 1e-6 * np.eye(size)

    def _step(self, x: Singles, errors: Singles, inverse: np.ndarray) -> Floats:
        score = np.column_stack([np.vecdot(errors, x), errors @ self.basis])
        return np.vecdot(inverse, score[:, None])

    def _quadratic(self, x: Singles, inverse: Singles) -> Singles:
        """Each individual's row of the design, on both sides of `inverse`."""
        first, second = self.pairs
        covariates = inverse[:, first + 1, second + 1] * np.where(first == second, 1, 2).astype("f")
        cross = 2 * inverse[:, 0, 1:] @ self.basis.T + inverse[:, 0, :1] * x
        return covariates @ self.products.T + cross * x


def _range(counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most copies among those called. As a byte, a missing call is large."""
    return counts.view(np.uint8).min(axis=1), counts.max(axis=1)
