"""Posterior draws of a sparse matrix of effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bmix_core.common import Bools, Floats, Ints, Singles


@dataclass(frozen=True, eq=False)
class Draws:
    """One entry for each variant that has an effect in a draw. `effects` is (entries, traits)."""

    n_draws: int
    draw: Ints
    variant: Ints
    effects: Singles

    @staticmethod
    def join(parts: Sequence[Draws]) -> Draws:
        starts = np.cumsum([0, *(part.n_draws for part in parts)])
        return Draws(
            int(starts[-1]),
            np.concatenate([part.draw + start for part, start in zip(parts, starts, strict=False)]),
            np.concatenate([part.variant for part in parts]),
            np.concatenate([part.effects for part in parts]),
        )

    @property
    def is_shared(self) -> Bools:
        return np.count_nonzero(self.effects, axis=1) >= 2

    def per_draw(self, values: np.ndarray) -> Floats:
        """Each draw's totals of (entries, columns)."""
        return _totals(self.draw, values, self.n_draws)

    def per_variant(self, values: np.ndarray, n_variants: int) -> Floats:
        """Each variant's means over the draws of (entries, columns), which are 0 elsewhere."""
        return _totals(self.variant, values, n_variants) / self.n_draws


def _totals(index: Ints, values: np.ndarray, length: int) -> Floats:
    return np.column_stack([np.bincount(index, column, length) for column in values.T]).astype(
        float
    )
