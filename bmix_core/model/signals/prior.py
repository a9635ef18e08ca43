"""What signals are like, and how that is learned from many regions.

A signal is one causal variant. Its largest effect, in standard errors, is on its lead trait.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from bmix_core.common import Bools, Floats, Ints
from bmix_core.model.signals import layouts
from bmix_core.model.signals.defaults import DEFAULTS
from bmix_core.model.signals.draws import Draws

MAX_SIGNALS = 30
FLOOR, SIZES, RATIO_BINS = DEFAULTS.floor, np.array(DEFAULTS.sizes), DEFAULTS.ratio_bins
_EVEN = DEFAULTS.even_count


class Tables(NamedTuple):
    """The log prior density, in terms that add up."""

    number: Floats
    """By the number of signals."""
    layout: Floats
    """By that number, up to `layouts.MOST_SIGNALS`, and their layout."""
    linked: Floats
    """What a signal with a linked rival adds to that, from `layouts.link_halves`."""
    breadth: Floats
    """By a signal's lead trait and its number of other traits."""
    size: Floats
    """By its lead trait and its place among `SIZES`."""
    other: Floats
    """For each other trait: by lead, that trait, and whether their signs are opposed."""
    ratio: Floats
    """For each other trait: by where its effect lies between `FLOOR` and the lead's."""


@dataclass(frozen=True, eq=False)
class Tally:
    """Expected counts, indexed like `Tables`."""

    count: Floats
    breadth: Floats
    size: Floats
    other: Floats
    ratio: Floats

    @staticmethod
    def of(draws: Draws, weights: Floats) -> Tally:
        """`weights` has one for each draw."""
        effects, n_traits = draws.effects.astype(float), draws.effects.shape[1]
        entries, sizes = np.arange(len(effects)), np.abs(effects)
        lead = sizes.argmax(axis=1)
        largest = sizes[entries, lead]
        sizes[entries, lead] = 0
        entry, trait = np.nonzero(sizes)
        opposed = effects[entry, trait] * effects[entry, lead[entry]] < 0
        ratio = (sizes[entry, trait] - FLOOR) / (largest[entry] - FLOOR)

        def table(draw: Ints, shape: tuple[int, ...], *indices: np.ndarray) -> Floats:
            flat = np.ravel_multi_index([i.astype(int) for i in indices], shape, mode="clip")
            return np.bincount(flat, weights[draw], np.prod(shape)).reshape(shape).astype(float)

        n_signals = np.bincount(draws.draw, minlength=draws.n_draws)
        return Tally(
            table(np.arange(draws.n_draws), (MAX_SIGNALS + 1,), n_signals),
            table(draws.draw, (n_traits, n_traits), lead, np.count_nonzero(sizes, axis=1)),
            table(
                draws.draw, (n_traits, len(SIZES) - 1), lead, np.searchsorted(SIZES, largest) - 1
            ),
            table(draws.draw[entry], (n_traits, n_traits, 2), lead[entry], trait, opposed),
            table(draws.draw[entry], (RATIO_BINS,), ratio * RATIO_BINS),
        )

    @staticmethod
    def total(tallies: Sequence[Tally], weight: float) -> Tally:
        parts = ([getattr(one, f.name) for one in tallies] for f in fields(Tally))
        return Tally(*(weight * np.sum(part, axis=0) for part in parts))


@dataclass(frozen=True, eq=False)
class SignalPrior:
    """The `DEFAULTS`, updated by what `seen` counts."""

    seen: Tally
    rate: float
    """The odds that a region holds any signal, per variant."""
    p_linked: Floats
    """The chance that two variants of a region are at least loosely linked, and tightly."""
    layout: Floats
    """Each layout's weight against its chance, by the number of signals."""

    @staticmethod
    def default(n_traits: int, rate: float, p_linked: Floats) -> SignalPrior:
        none = np.zeros(0, np.int64)
        nothing = Draws(0, none, none, np.zeros((0, n_traits), np.float32))
        return SignalPrior(Tally.of(nothing, np.zeros(0)), rate, p_linked, layouts.DEFAULT_WEIGHTS)

    @cached_property
    def breadth(self) -> Floats:
        """The probability of each lead trait and number of other traits."""
        counts = self.seen.breadth
        wide = 1 / np.arange(1, len(counts))
        default = np.append(1 - DEFAULTS.shared, DEFAULTS.shared * wide / wide.sum())
        pooled = _shares(counts.sum(axis=0) + DEFAULTS.shared_count * _shares(default))
        # A rare breadth has too few signals to say which traits lead it.
        return (
            pooled * _shares(counts.T + DEFAULTS.lead_count * _shares(counts.sum(axis=1) + _EVEN)).T
        )

    @property
    def p_shared(self) -> float:
        """The share of signals that affect two or more traits."""
        return float(self.breadth[:, 1:].sum())

    @cached_property
    def sizes(self) -> Floats:
        """Per lead trait, the probability of each interval of `SIZES`.

        Its density never rises. Regions are found by their strength, so weak signals seem rarer
        than they are, and a weak neighbour would then pass for a shared effect.
        """
        default = -np.diff(1 / (SIZES + SIZES[0]) ** DEFAULTS.size_tail)
        pooled = _shares(self.seen.size.sum(axis=0) + DEFAULTS.size_count * _shares(default))
        return _never_rising(_shares(self.seen.size + DEFAULTS.trait_size_count * pooled))

    @cached_property
    def signs(self) -> Floats:
        """For each pair of traits, the probabilities that shared effects agree and are opposed."""
        return _shares(self.seen.other + self.seen.other.swapaxes(0, 1) + _EVEN)

    def layout_chances(self, one_per_trait: Bools) -> Floats:
        return layouts.chances(self._rivals, self.p_linked, one_per_trait)

    def tables(self, n_variants: Ints, chances: Floats, sparse: Sequence[Floats]) -> list[Tables]:
        """For regions of these sizes, `layout_chances` and `layouts.sparseness`."""
        k, sizes = np.arange(1, MAX_SIGNALS + 1), n_variants[:, None]
        odds = np.minimum(self.rate * sizes, DEFAULTS.largest_odds)
        default = DEFAULTS.number_count * _shares(DEFAULTS.further ** k.astype(float))
        number = np.log(odds * _shares(self.seen.count[1:] + default))
        number += np.cumsum(np.log(k / sizes), axis=1)
        totals = np.vecdot(chances, self.layout[layouts.WEIGHTED_AS])
        number -= np.log(totals)[:, np.minimum(k, layouts.MOST_COUNTED)]
        linked = (layouts.link_halves(self.layout, self.p_linked, own) for own in sparse)
        return [
            Tables(row, np.log(self.layout), own, *self._per_signal)
            for row, own in zip(np.pad(number, ((0, 0), (1, 0))), linked, strict=True)
        ]

    @cached_property
    def _affinity(self) -> Floats:
        """Given their number, a lead's other traits are chosen by the product of these."""
        together = self.seen.other.sum(axis=2)
        n_shared = self.seen.breadth[:, 1:].sum(axis=1, keepdims=True)
        return (together + _EVEN) / (np.maximum(n_shared - together, 0) + _EVEN)

    @cached_property
    def _rivals(self) -> Floats:
        return layouts.rival_counts(self.breadth, self._affinity)

    @cached_property
    def _per_signal(self) -> tuple[Floats, Floats, Floats, Floats]:
        affinity = self._affinity
        # The products' sums are the elementary symmetric polynomials.
        totals = np.array([np.poly(-np.delete(row, lead)) for lead, row in enumerate(affinity)])
        return (
            np.log(self.breadth / totals.reshape(len(affinity), -1)),
            np.log(self.sizes / np.diff(SIZES) / 2),
            np.log(affinity[:, :, None] * self.signs),
            np.log(RATIO_BINS * _shares(self.seen.ratio + DEFAULTS.ratio_count / RATIO_BINS)),
        )

    def to_dict(self) -> dict[str, Any]:
        """A record of what was learned, as plain numbers."""
        return {
            "signals": float(self.seen.breadth.sum()),
            "p_shared": self.p_shared,
            "lead_trait": self.breadth.sum(axis=1).tolist(),
            "number_of_traits": self.breadth.sum(axis=0).tolist(),
            "same_sign": self.signs[:, :, 0].tolist(),
            "size_edges": SIZES.tolist(),
            "sizes": self.sizes.tolist(),
            "layout_weights": self.layout[1:].tolist(),
        }


def _shares(counts: Floats) -> Floats:
    return counts / counts.sum(axis=-1, keepdims=True)


def _never_rising(shares: Floats) -> Floats:
    """The isotonic fit of each row's density over `SIZES`."""
    widths = np.diff(SIZES)
    fits = (isotonic_regression(row / widths, weights=widths, increasing=False) for row in shares)
    return np.array([fit.x for fit in fits]) * widths
