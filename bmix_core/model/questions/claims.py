"""A question as a claim about single traits, and bounds on the chance that it is true.

Every `not` is pushed down to a trait, so that a claim only gains from its parts being true. The
bounds are Fréchet's: they hold however the traits depend on each other, and are exact when each
part is certain.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import numpy as np

from bmix_core.model.questions.expressions import Combination, Expression, Not, Signs, Trait


@dataclass(frozen=True)
class Fact:
    """`signed`: an effect large enough to tell, in the direction estimated. `absent`: none."""

    kind: Literal["affected", "signed", "absent"]
    trait: int


@dataclass(frozen=True)
class Directions:
    """The product of two traits' estimated directions is `product`."""

    first: int
    second: int
    product: int


@dataclass(frozen=True)
class All:
    parts: tuple[Claim, ...]


@dataclass(frozen=True)
class Some:
    parts: tuple[Claim, ...]


type Atom = Fact | Directions
type Claim = Atom | All | Some
type Chances = Callable[[Atom], Any]
"""Gives an atom's probabilities, as arrays that broadcast together."""


def claim_of(expression: Expression, traits: Sequence[str], *, by_signs: bool) -> Claim:
    """With `by_signs`, a trait counts as affected only if its direction is right too."""

    def build(part: Expression, holds: bool) -> Claim:
        match part:
            case Not(inner):
                return build(inner, not holds)
            case Trait(name) if holds:
                return Fact("signed" if by_signs else "affected", traits.index(name))
            case Trait(name):
                return Fact("absent", traits.index(name))
            case Combination(by, parts):
                combine = _all if (by == "and") == holds else _some
                return combine(build(inner, holds) for inner in parts)
            case Signs(relation, first, second):
                pair = sorted([traits.index(first), traits.index(second)])
                product = 1 if (relation == "same") == holds else -1
                signed = [Fact("signed", trait) for trait in pair]
                both = _all([*signed, Directions(pair[0], pair[1], product)])
                return both if holds else _some([both, *(Fact("absent", trait) for trait in pair)])

    return build(expression, True)


def atoms(claim: Claim) -> tuple[Atom, ...]:
    if isinstance(claim, All | Some):
        return tuple(dict.fromkeys(atom for part in claim.parts for atom in atoms(part)))
    return (claim,)


def traits_with(claim: Claim, *kinds: str) -> list[int]:
    facts = (atom for atom in atoms(claim) if isinstance(atom, Fact))
    return sorted({fact.trait for fact in facts if fact.kind in kinds})


def at_least(claim: Claim, chances: Chances) -> Any:
    if isinstance(claim, All):
        doubt = sum(1.0 - at_least(part, chances) for part in claim.parts)
        return np.maximum(1.0 - doubt, 0.0)
    if isinstance(claim, Some):
        return reduce(np.maximum, (at_least(part, chances) for part in claim.parts), 0.0)
    return chances(claim)


def at_most(claim: Claim, chances: Chances) -> Any:
    if isinstance(claim, All):
        return reduce(np.minimum, (at_most(part, chances) for part in claim.parts), 1.0)
    if isinstance(claim, Some):
        return np.minimum(sum((at_most(part, chances) for part in claim.parts), 0.0), 1.0)
    return chances(claim)


def _all(claims: Iterable[Claim]) -> Claim:
    parts = _flattened(All, claims)
    facts = All(tuple(part for part in parts if isinstance(part, Fact)))
    if set(traits_with(facts, "absent")) & set(traits_with(facts, "affected", "signed")):
        return Some(())
    return All(parts)


def _some(claims: Iterable[Claim]) -> Claim:
    return Some(_flattened(Some, claims))


def _flattened(kind: type[All | Some], claims: Iterable[Claim]) -> tuple[Claim, ...]:
    """Without repeats, whose doubt would count twice."""
    groups = (claim.parts if isinstance(claim, kind) else (claim,) for claim in claims)
    return tuple(dict.fromkeys(part for group in groups for part in group))
