"""What the pattern of LD means for the mixture's algorithms."""

from itertools import pairwise

import numpy as np

from bmix_core.common import Floats, Ints, Singles
from bmix_core.model.ld.correlations import Ld
from bmix_core.parallel import blocks

_PARTNERS = 48
_LINKED_R2 = 0.1
_TESTED_TOGETHER = 1000
_CUT_WINDOW = 400


def suits_messages(ld: Ld, degrees: int) -> bool:
    """Whether no nearby pair, nor the bulk of them, is more correlated than by chance.

    Message passing needs that. Sampling gives the same posterior without it, more slowly.
    Independent variants have a mean r² of 1/`degrees`.
    """
    n_variants = len(ld.available)
    limit = 2 * np.log(n_variants * min(n_variants, _TESTED_TOGETHER) / 2 + 1) + 12
    total, n_pairs = 0.0, 1e-9
    for rows in blocks(n_variants, _TESTED_TOGETHER):
        r2 = ld.correlations(np.arange(max(0, rows.start - 1), rows.stop)) ** 2
        n_varying = np.count_nonzero(r2.diagonal())
        np.fill_diagonal(r2, 0)
        if degrees * r2.max() >= limit:
            return False
        total, n_pairs = total + r2.sum(dtype=float) / 2, n_pairs + n_varying * (n_varying - 1) / 2
    return bool(degrees * total / n_pairs < 1.02 + 4 * np.sqrt(2 / n_pairs))


def cut_into_pieces(ld: Ld, size: int) -> list[Ints]:
    """Runs of about `size` variants, cut where the least LD crosses."""
    n_variants, cuts = len(ld.available), [0]
    half = min(_CUT_WINDOW, size // 2 - 1)
    for middle in range(size, n_variants - size // 2, size):
        crossing = _crossing(ld.correlations(np.arange(middle - half, middle + half)) ** 2)
        margin = half // 4
        cuts.append(middle - half + margin + 1 + int(crossing[margin : -margin - 1].argmin()))
    return [np.arange(*ends) for ends in pairwise([*cuts, n_variants])]


def linked_runs(correlations: Singles, degrees: float) -> list[Ints]:
    """The shortest runs of variants that are linked to none outside."""
    is_cut = _crossing(correlations**2) < max(_LINKED_R2, 25 / degrees)
    return np.split(np.arange(len(correlations)), np.flatnonzero(is_cut) + 1)


def _crossing(r2: Singles) -> Singles:
    """After each variant but the last, the largest r² between an earlier and a later one."""
    return np.triu(np.maximum.accumulate(r2, axis=0), 1).max(axis=1)[:-1]


def partners(correlations: Singles) -> tuple[Ints, Floats]:
    """Each variant's most correlated others, and the chance of picking each for a move."""
    r2, n_partners = correlations**2, min(_PARTNERS, len(correlations))
    np.fill_diagonal(r2, 0)
    # Random tie-breaking keeps a long run of identical variants connected.
    jitter = 1e-5 * np.random.default_rng(0).random(r2.shape, dtype=np.float32)
    others = np.argpartition(r2 + jitter, -n_partners, axis=1)[:, -n_partners:].copy()
    r2 = np.take_along_axis(r2, others, axis=1)
    weights = np.where(r2 > _LINKED_R2, r2.astype(float) ** 1.5, 0)
    return others, weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
