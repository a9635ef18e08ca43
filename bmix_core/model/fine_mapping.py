"""The part of a result that says which of some linked variants carry the effects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bmix_core.common import EVERY, Floats, Ints, Rows
from bmix_core.model.calls import q_values

COVERAGE = 0.95
SIGNIFICANT_Z = 5.4513  # P = 5e-8


@dataclass(frozen=True, eq=False)
class CredibleSet:
    """A signal: one causal variant, which is probably among `rows`, likeliest first."""

    rows: Ints
    coverage: float
    """The posterior probability that it is one of them: under 95% if no linked set reaches that."""
    min_correlation: float
    """The smallest |r| between any two of them; NaN if the LD is not known."""
    p_traits: Floats
    """Per trait, the probability that the causal variant affects it."""
    p_shared: float
    """The probability that it affects two or more traits."""
    p_separate: float
    """The probability that it does not, and that a variant linked to it affects another trait."""
    signs: NDArray[np.int8] = field(default_factory=lambda: np.zeros((0, 0), np.int8))
    """(outcomes, traits): the signs that its effects may have, with 0 for none."""
    p_signs: Floats = field(default_factory=lambda: np.zeros(0))
    """Each outcome's probability. The little that is left is for there being no signal."""
    locus: int = 0
    """The number of its locus, from 1."""

    @property
    def has_95_set(self) -> bool:
        return self.coverage >= COVERAGE - 1e-9


@dataclass(frozen=True, eq=False)
class Locus:
    """A region that probably holds an effect. `rows` are its variants that could be causal."""

    rows: Ints
    lead: int
    """The lead of its shared signal if it probably has one, otherwise of its strongest."""
    p_traits: Floats
    p_multiple: float
    """The probability that it affects two or more traits, through whichever variants."""
    p_shared: float
    """The probability that one variant does."""
    one_signal: str | None = None
    """Why it was allowed only one signal per trait, if so."""


class Inclusion(NamedTuple):
    """What the draws hold for each variant. All is 0 for other rows."""

    rows: Ints
    pip: Floats
    """The probability of being causal. The rest is (rows, traits)."""
    pip_traits: Floats
    p_only: Floats
    """Of being causal for this trait and no other."""
    p_positive: Floats
    mean: Floats
    """The effect's, in standard errors."""
    mean_square: Floats


class SetAside(NamedTuple):
    """One result that fine-mapping treated as missing, or gave no signal."""

    row: int
    trait: int
    reason: str


@dataclass(frozen=True, eq=False)
class FineMapping:
    """Signals and loci in the order of position. Nothing here depends on a chosen error rate."""

    credible_sets: tuple[CredibleSet, ...]
    loci: tuple[Locus, ...] = ()
    inclusion: Inclusion | None = None
    set_aside: tuple[SetAside, ...] = ()
    unexplained: tuple[SetAside, ...] = ()
    """Significant peaks that are near no signal of their trait."""
    notes: tuple[str, ...] = ()
    prior: Mapping[str, Any] = field(default_factory=dict)
    """A record of the signals' prior, if it is not the model's."""
    error: float = 0.0
    """The largest Monte Carlo standard error of a locus's probabilities."""
    ld_size: float | None = None
    """How many people the LD counted for, if fewer than it came from."""

    @staticmethod
    def join(parts: Sequence[FineMapping]) -> FineMapping:
        """Of regions that have no variant in common."""
        sets: list[CredibleSet] = []
        loci: list[Locus] = []
        for part in parts:
            sets += [replace(one, locus=one.locus + len(loci)) for one in part.credible_sets]
            loci += part.loci
        included = [part.inclusion for part in parts if part.inclusion]
        return FineMapping(
            tuple(sets),
            tuple(loci),
            Inclusion(*map(np.concatenate, zip(*included, strict=True))) if included else None,
            tuple(cell for part in parts for cell in part.set_aside),
            error=max((part.error for part in parts), default=0.0),
        )

    @cached_property
    def q_shared(self) -> Floats:
        """Per signal, the smallest false discovery rate at which it is called shared."""
        return q_values(np.array([1 - found.p_shared for found in self.credible_sets], float))

    @cached_property
    def q_locus(self) -> Floats:
        """Per locus, the smallest rate at which it is called for two or more traits.

        With a single trait, it is for affecting that trait.
        """
        chances = [
            one.p_multiple if len(one.p_traits) > 1 else one.p_traits[0] for one in self.loci
        ]
        return q_values(1 - np.array(chances, float))

    def take(self, rows: Ints) -> FineMapping:
        """For some of the variants. A signal or a locus is left out with its lead variant."""
        order = np.argsort(rows)
        ascending = rows[order]

        def moved(old: Ints) -> Ints:
            return order[np.searchsorted(ascending, old[is_kept(old)])]

        def is_kept(old: Any) -> Any:
            return np.searchsorted(ascending, old, "right") > np.searchsorted(ascending, old)

        def cells(old: tuple[SetAside, ...]) -> tuple[SetAside, ...]:
            return tuple(
                one._replace(row=int(row)) for one in old for row in moved(np.array([one.row]))
            )

        kept = [number for number, one in enumerate(self.loci, 1) if is_kept(one.lead)]
        numbers = {old: new for new, old in enumerate([0, *kept])}
        inclusion = self.inclusion
        if inclusion:
            stays = is_kept(inclusion.rows)
            inclusion = Inclusion(moved(inclusion.rows), *(part[stays] for part in inclusion[1:]))
        return replace(
            self,
            credible_sets=tuple(
                replace(one, rows=moved(one.rows), locus=numbers[one.locus])
                for one in self.credible_sets
                if one.locus in numbers and is_kept(one.rows[0])
            ),
            loci=tuple(
                replace(one, rows=moved(one.rows), lead=int(moved(np.array([one.lead]))[0]))
                for one in (self.loci[number - 1] for number in kept)
            ),
            inclusion=inclusion,
            set_aside=cells(self.set_aside),
            unexplained=cells(self.unexplained),
        )

    def variant_columns(
        self, n_variants: int, traits: Sequence[str] = (), rows: Rows = EVERY
    ) -> dict[str, Any]:
        """`credible_set`: the number of the variant's set, from 1, or 0 if it is in none.

        With `traits`, also `pip` and `pip_<trait>`.
        """
        wanted = np.arange(*rows.indices(n_variants)) if isinstance(rows, slice) else rows
        # Separate signals in tight LD can share candidates: the smaller set keeps the variant.
        sizes = np.array([len(found.rows) for found in self.credible_sets], np.int64)
        order = np.argsort(-sizes, kind="stable")[::-1]
        members = np.concatenate([sizes[:0], *(self.credible_sets[i].rows for i in order)])
        columns = {"credible_set": _spread(members, np.repeat(order + 1, sizes[order]), wanted)}
        if not traits:
            return columns
        known, pip, by_trait, *_ = self.inclusion or (sizes[:0], [], np.zeros((0, len(traits))))
        pips = _spread(known, np.vstack([pip, by_trait.T]), wanted)
        return columns | dict(zip(["pip", *(f"pip_{name}" for name in traits)], pips, strict=True))

    def set_columns(self, variants: Sequence[str], traits: Sequence[str]) -> dict[str, list[Any]]:
        """The table of credible sets, one row each."""
        sets = self.credible_sets
        names = [[variants[row] for row in found.rows.tolist()] for found in sets]
        return {
            "credible_set": list(range(1, len(sets) + 1)),
            "locus": [found.locus for found in sets],
            "lead_variant": [members[0] for members in names],
            "n_variants": [len(members) for members in names],
            "coverage": [float(found.coverage) for found in sets],
            "has_95_set": [found.has_95_set for found in sets],
            "min_correlation": [found.min_correlation for found in sets],
            "p_shared": [float(found.p_shared) for found in sets],
            "q_shared": self.q_shared.tolist(),
            "p_separate": [found.p_separate for found in sets],
            **{
                f"p_affects_{trait}": [float(found.p_traits[index]) for found in sets]
                for index, trait in enumerate(traits)
            },
            "variants": [",".join(members) for members in names],
        }


def _spread(rows: Ints, values: np.ndarray, wanted: Ints) -> np.ndarray:
    """For each wanted row, the first of the `values` (along their last axis) that it has, or 0."""
    known, first = np.unique(rows, return_index=True)
    spread = np.zeros((*values.shape[:-1], len(wanted)), values.dtype)
    hits = np.flatnonzero(np.isin(wanted, known))
    spread[..., hits] = values[..., first[np.searchsorted(known, wanted[hits])]]
    return spread
