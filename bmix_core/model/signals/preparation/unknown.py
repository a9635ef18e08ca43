"""Variants that a study or the panel lacks. They can be causal, so they borrow from their like.

Linked variants lie close together, and have similar frequencies and z-scores.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from bmix_core.common import Bools, Floats, Ints, Singles
from bmix_core.model.signals.draws import Draws

# How much close proxies differ: in z, in z as a share of it, in log frequency, in base pairs.
_Z_SPREAD = 1.0
_Z_SHARE = 0.2
_FREQUENCY_SPREAD = 0.25
_REACH = 30_000
_BOUND = 3.0
_MOST_COMPARED = 400
# A z-score of its own also reflects other signals, so it counts for this much of its evidence.
_TRUST = 0.75
_MOST_GAINED = 5.0  # More would let one of a stronger signal take a weaker one over.
_LINKED = 0.5


class Looks(NamedTuple):
    """What is known of each variant without LD; NaN where it is not."""

    z: Floats
    """(variants, traits), scaled up to the full sample."""
    shortfall: Floats
    """The variance that this adds."""
    frequency: Floats
    """Of the minor allele."""
    pos: Floats

    def take(self, rows: Ints) -> Looks:
        return Looks(*(values[rows] for values in self))

    def standardised(self, noise: Floats) -> Looks:
        return self._replace(z=self.z / np.sqrt(noise.diagonal()))


def likeness(these: Looks, those: Looks) -> Floats:
    """For each of these, the log probability that it is most closely linked to each of those."""
    first, second = np.abs(these.z.T)[:, :, None], np.abs(those.z.T)[:, None]
    spread = _Z_SPREAD + _Z_SHARE**2 * first * second
    spread += these.shortfall.T[:, :, None] + those.shortfall.T[:, None]
    total = -np.nansum((first - second) ** 2 / spread, axis=0) / 2
    rarer = np.subtract.outer(*(np.log(one.frequency + 0.01) for one in (these, those)))
    apart = np.subtract.outer(these.pos, those.pos)
    for gaps in (rarer / _FREQUENCY_SPREAD, apart / _REACH):
        total -= np.log1p(np.nan_to_num(gaps) ** 2)
    return total - logsumexp(total, axis=1, keepdims=True)


def completed(looks: Looks) -> Floats:
    """Standardised z-scores with no gaps, for use without LD.

    A result that is missing, or is from fewer people, gets the mean Bayes factor of its like.
    """
    own = np.nan_to_num(looks.z / np.sqrt(1 + looks.shortfall))
    order = np.argsort(-np.abs(own).max(axis=1), kind="stable")
    complete, is_known = own.copy(), ~np.isnan(looks.z[order])
    # Borrowing for a gap and for a smaller sample at once would join two variants' peaks in one.
    has_no_gap = (is_known == is_known.any(axis=0)).all(axis=1, keepdims=True)
    is_short = ~is_known | (has_no_gap & (looks.shortfall[order] > 0))
    for trait in np.flatnonzero(is_known.any(axis=0) & is_short.any(axis=0)):
        gaps, known = (order[kind[:, trait]][:_MOST_COMPARED] for kind in (is_short, is_known))
        terms = likeness(looks.take(gaps), looks.take(known)) + own[known, trait] ** 2 / 2
        like = known[terms.argmax(axis=1)]
        sign = np.where(np.vecdot(own[gaps], own[like]) < 0, -1, 1) * np.sign(own[like, trait])
        # Its own result, if it has one, bounds what the whole sample could have shown.
        most = abs(looks.z[gaps, trait]) + _BOUND * np.sqrt(looks.shortfall[gaps, trait])
        size = np.fmin(np.sqrt(2 * logsumexp(terms, axis=1).clip(0)), most)
        complete[gaps, trait] = np.where(
            size > abs(own[gaps, trait]), sign * size, own[gaps, trait]
        )
    return complete


class Absent(NamedTuple):
    """Variants that the panel lacks, beside the candidates that it has."""

    rows: Ints
    z: Floats
    """Standardised, of the candidates and then of these."""
    linked: Singles
    """(these, candidates): the probability that the two are in LD."""

    @staticmethod
    def of(rows: Ints, looks: Looks, has_ld: Bools, kept: Ints, ld: Singles) -> Absent | None:
        if not len(absent := np.flatnonzero(~has_ld)):
            return None
        strength = np.nan_to_num(np.abs(looks.z[absent])).max(axis=1)
        absent = np.sort(absent[np.argsort(-strength, kind="stable")[:_MOST_COMPARED]])
        like = np.exp(likeness(looks.take(absent), looks.take(kept))).astype(np.float32)
        own = looks.z[absent]
        own = np.where(np.isnan(own), like @ np.nan_to_num(abs(looks.z[kept])), own)
        return Absent(rows[absent], np.vstack([looks.z[kept], own]), like @ (abs(ld) >= _LINKED))

    def places(self, draws: Draws, rng: np.random.Generator) -> Ints:
        """Each entry's variant, or an absent one that could have given the same signal."""
        n_kept, affects = self.linked.shape[1], draws.effects != 0
        kinds = draws.variant * 2 ** affects.shape[1] + affects @ 2 ** np.arange(affects.shape[1])
        _, first, kind = np.unique(kinds, return_index=True, return_inverse=True)
        variant = draws.variant[first]
        gains = np.nan_to_num(self.z[n_kept:] ** 2 - self.z[variant, None] ** 2) / 2
        pip = np.bincount(draws.variant, minlength=n_kept)[variant, None] / draws.n_draws
        odds = np.minimum(_TRUST * np.vecdot(gains, affects[first, None]), _MOST_GAINED)
        odds += np.log(pip * self.linked[:, variant].T + 1e-300)
        chances = softmax(np.pad(odds, ((0, 0), (0, 1))), axis=1).cumsum(axis=1)
        steps = (chances + np.arange(len(first))[:, None]).ravel()
        picks = np.searchsorted(steps, kind + rng.random(len(kind))) % chances.shape[1]
        return np.where(picks < len(self.rows), n_kept + picks, draws.variant)
