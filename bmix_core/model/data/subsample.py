"""The variants that a prior is learned from, thinned without bias when there are too many."""

from dataclasses import dataclass, replace

import numpy as np

from bmix_core.common import Floats, Ints
from bmix_core.errors import InputError
from bmix_core.model.data.observations import Observations
from bmix_core.parallel import blocks, parallel_map


@dataclass(frozen=True, eq=False)
class Sample:
    """Variants, and how many each stands for."""

    observations: Observations
    counts: Floats

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, rows: Ints) -> Sample:
        return replace(self, observations=self.observations.take(rows), counts=self.counts[rows])

    def joined(self, other: Sample) -> Sample:
        counts = np.append(self.counts, other.counts)
        return replace(
            self, observations=self.observations.joined(other.observations), counts=counts
        )

    def strength(self) -> Floats:
        """Each variant's mean squared z-score."""

        def of_block(rows: slice) -> Floats:
            squares = np.ascontiguousarray(self.observations.take(rows).z.T) ** 2
            return np.fmax(squares, 0).sum(axis=0) / np.maximum((squares >= 0).sum(axis=0), 1)

        return np.concatenate(parallel_map(of_block, blocks(len(self), 20_000)))

    def thin(self, size: int, *, offset: float = 0.5) -> Sample:
        """About `size` variants that stand for them all.

        Half the places go by count, and the rest favour rare strong variants, the strongest being
        kept for certain. Taking evenly spaced variants in order of strength adds little noise, and
        makes the choice independent of row order, units and signs. `offset` picks the draw.
        """
        if len(self) <= size:
            return self
        # Rounded, so that the last bits of a change of units cannot reorder tied variants.
        order = np.argsort(-self.strength().astype(np.float32))
        counts = self.counts[order]
        rank = np.cumsum(counts)
        n_certain = size / 2
        for _ in range(5):  # Solves Σ min(1, n_certain / rank) = size / 2.
            n_certain = size / 2 / (1 + np.log(len(self) / n_certain))
        chance = np.minimum(counts * (size / 2 / rank[-1] + n_certain / rank), 1)
        taken = np.diff(np.floor(np.cumsum(chance) + offset), prepend=0) > 0
        return replace(self.take(order[taken]), counts=counts[taken] / chance[taken])


def usable_sample(observations: Observations, counts: Floats | None) -> Sample:
    """The variants that have an estimate and a positive count."""
    sample = Sample(observations, np.ones(len(observations)) if counts is None else counts)
    usable = sample.counts > 0
    if observations.has_missing:
        usable &= ~np.isnan(observations.se).all(axis=1)
    if not usable.any():
        raise InputError("Every variant is left out of the fit. Exclude fewer of them.")
    return sample if usable.all() else sample.take(np.flatnonzero(usable))
