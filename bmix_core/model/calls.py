"""Turning posteriors into calls with a controlled false discovery rate."""

from typing import NamedTuple

import numpy as np

from bmix_core.common import Floats, Ints

MAX_ERROR = 0.5
"""From this local error on, nothing is called, however many certain calls could pay for it."""
_DOUBTFUL = 0.4


class CallRule(NamedTuple):
    """What counts as a call: its q-value's column, and a variant's error in words."""

    column: str
    words: str


BY_SIGN = CallRule("q_effect", "its local false sign rate")
BY_TWO_SIGNS = CallRule(
    "q_pleiotropy", "the sum of its two smallest local false sign rates in traits with an estimate"
)
BY_PATTERNS = CallRule(
    "q_pleiotropy", "the posterior probability that it affects fewer than two traits"
)


def call_errors(
    rule: CallRule, lfsr: Floats, se: Floats, p_pleiotropy: Floats, p_null: Floats
) -> Floats:
    """Each variant's chance of being a false call. Only estimates support one."""
    if rule == BY_PATTERNS:
        return np.where((se > 0).sum(axis=1) >= 2, 1 - p_pleiotropy, 1.0)
    lfsr = _where_estimated(lfsr, se)
    if rule == BY_SIGN:
        return lfsr[:, 0]
    errors = two_sign_error(lfsr)
    if lfsr.shape[1] > 2:
        # The sum counts "no effect at all" twice. Where many traits decide together that is
        # most of it, and must not bar a call that is probably true.
        once = np.where(errors < 1, errors - p_null, 1)
        squeezed = _DOUBTFUL + (errors - _DOUBTFUL) / 8  # Keeps their order, below a half.
        np.minimum(errors, np.maximum(once, squeezed), out=errors)
    # Sure signs of effects too small to count do not make a variant pleiotropic.
    return np.maximum(errors, 1 - p_pleiotropy, out=errors, where=p_pleiotropy < 0.5)


def count_signs(lfsr: Floats, se: Floats, level: float) -> Ints:
    """In how many traits each variant has an estimate and an established sign."""
    return ((lfsr < level) & (se > 0)).sum(axis=1)


def q_values(local_errors: Floats) -> Floats:
    """The running mean of the sorted errors, and 1 from `MAX_ERROR` on. Ties go together."""
    candidates = np.flatnonzero(local_errors < MAX_ERROR)
    order = candidates[np.argsort(local_errors[candidates])]
    ranked = local_errors[order]
    running = np.cumsum(ranked)
    running /= np.arange(1, len(ranked) + 1)
    running[:-1][ranked[:-1] == ranked[1:]] = np.inf
    np.minimum.accumulate(running[::-1], out=running[::-1])
    q = np.ones(len(local_errors))
    q[order] = np.clip(running, 0, 1, out=running)
    return q


def two_sign_error(lfsr: Floats) -> Floats:
    """A bound on the chance that either of a variant's two surest signs is wrong."""
    if lfsr.shape[1] < 2:
        return np.ones(len(lfsr))
    smallest = lfsr if lfsr.shape[1] == 2 else np.partition(lfsr, 1, axis=1)
    return np.minimum(smallest[:, 0] + smallest[:, 1], 1)


def _where_estimated(lfsr: Floats, se: Floats) -> Floats:
    missing = np.isnan(se)
    return np.where(missing, 1.0, lfsr) if missing.any() else lfsr
