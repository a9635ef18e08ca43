"""Groups of variants whose noise differs, told apart by sample size and precision."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from bmix_core.common import Bools, Floats, Ints
from bmix_core.model.data.observations import Observations

type Kind = Literal["sample size", "implied sample size", "precision", "relative precision"]
_MAX_TRAITS_FOR_RATIOS = 4


class Measure(NamedTuple):
    """Something known of each variant that does not depend on its estimates."""

    kind: Kind
    traits: tuple[int, ...]
    """Two for a relative precision, in which the allele frequency cancels; otherwise one."""

    def of(self, data: Observations) -> Floats | None:
        """Its logarithm, NaN where unknown; None if the input lacks what it needs."""
        first = self.traits[0]
        if self.kind == "sample size":
            return None if data.n is None else _log(data.n[:, first])
        if data.z_only:
            return None
        se = data.se if data.stated_se is None else data.stated_se
        if self.kind == "precision":
            return -2 * np.log(se[:, first])
        if self.kind == "relative precision":
            return 2 * np.log(se[:, self.traits[1]] / se[:, first])
        if data.frequency is None:
            return None
        frequency = data.frequency[:, first]
        return -_log(2 * frequency * (1 - frequency) * se[:, first] ** 2)


def all_measures(n_traits: int) -> list[Measure]:
    kinds: tuple[Kind, ...] = ("sample size", "implied sample size", "precision")
    pairs = combinations(range(n_traits), 2) if n_traits <= _MAX_TRAITS_FOR_RATIOS else ()
    singles = [Measure(kind, (trait,)) for kind in kinds for trait in range(n_traits)]
    return singles + [Measure("relative precision", pair) for pair in pairs]


def _log(values: np.ndarray) -> Floats:
    return np.log(np.where(values > 0, values, np.nan), dtype=float)


class Split(NamedTuple):
    """Makes a new stratum of the variants of `parent` that lie beyond a threshold."""

    parent: int
    measure: Measure
    threshold: float
    above: bool

    def moves(self, data: Observations) -> Bools:
        values = self.measure.of(data)
        if values is None:
            return np.zeros(len(data), bool)
        return values > self.threshold if self.above else values < self.threshold


def stratum_of(splits: tuple[Split, ...], data: Observations) -> Ints:
    stratum = np.zeros(len(data), np.int64)
    for number, split in enumerate(splits, 1):
        stratum[(stratum == split.parent) & split.moves(data)] = number
    return stratum


@dataclass(frozen=True, eq=False)
class Strata:
    splits: tuple[Split, ...]
    covariances: Floats
    """Of a null variant's z-scores, (strata, traits, traits)."""

    def of(self, data: Observations) -> Ints:
        return stratum_of(self.splits, data)
