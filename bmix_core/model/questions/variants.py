"""The probability that a claim is true of each variant.

Bounds from a result's own columns settle most variants. The rest go through their posterior
mixture, in which the claim is bounded component by component. So no probability is overstated,
and none has Monte Carlo noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr

from bmix_core.common import Bools, Floats, Ints
from bmix_core.model.calls import MAX_ERROR
from bmix_core.model.engine.likelihood import variant_blocks
from bmix_core.model.engine.posterior import Mixture
from bmix_core.model.learning.patterns import RESOLUTION
from bmix_core.model.questions.claims import (
    Atom,
    Claim,
    Directions,
    at_least,
    at_most,
    traits_with,
)
from bmix_core.model.result import Result
from bmix_core.parallel import blocks, parallel_map

SMALLEST_EFFECT = 1.0
"""With the automatic prior, the effect that is large enough to tell, in typical standard errors."""

_SETTLED = 1e-3
# The mixture is consulted for at most this many variants, or this share of them if that is more.
_REFINED = 20_000
_REFINED_SHARE = 0.1
_BLOCK = 32_000


@dataclass(frozen=True, eq=False)
class Judge:
    """Judges claims about the variants of one result."""

    result: Result

    def probabilities(
        self, claims: Sequence[Claim], rows: Ints | None = None, share: float = 1.0
    ) -> Floats:
        """(claims, `rows` or all variants). `share` is their part of the allowance of work."""
        result = self.result
        n_rows = len(result if rows is None else rows)
        found, promise = np.empty((len(claims), n_rows)), np.zeros(n_rows)

        def bound(part: slice) -> None:
            for index, claim in enumerate(claims):
                low, high = self._bounds(claim, part if rows is None else rows[part])
                is_unsure = (high > 1 - MAX_ERROR) & (high > low + _SETTLED)
                found[index, part] = low
                np.maximum(promise[part], (low + high) * is_unsure, out=promise[part])

        parallel_map(bound, blocks(n_rows, _BLOCK))
        unsure = np.flatnonzero(promise)
        allowed = int(share * max(_REFINED, _REFINED_SHARE * len(result)))
        if len(unsure) > allowed:
            unsure = np.flatnonzero(promise > np.partition(promise, -allowed - 1)[-allowed - 1])
        if len(unsure) and not result.joint:  # A joint posterior is not a mixture of this kind.
            refined = self._from_mixture(claims, unsure if rows is None else rows[unsure])
            found[:, unsure] = np.clip(refined, found[:, unsure], 1)
        return found

    @cached_property
    def _floors(self) -> Floats:
        """Per trait, the smallest effect that counts, on the model's scale."""
        model = self.result.model
        if model.resolution is None:
            return np.zeros(model.prior.n_traits)
        return model.resolution * (SMALLEST_EFFECT / RESOLUTION)

    def floor(self, trait: int, rows: Ints | slice) -> Any:
        """The same in the result's units."""
        result, floor = self.result, self._floors[trait]
        if result.model.effect_scale == "z":
            se = result.se[rows, trait]
            return floor * np.where(np.isnan(se), result.observations.median_se[trait], se)
        if result.method == "per-trait":
            ratio = result.se[rows, trait] / result.observations.se[rows, trait]
            return floor * np.where(np.isnan(ratio), 1, ratio)
        return floor

    @cached_property
    def _supports(self) -> tuple[Bools, Bools]:
        """Per pattern of the result and trait: whether it always moves it, and whether never."""
        model, n_traits = self.result.model, len(self.result.traits)
        if self.result.is_from_signals:  # none, each trait alone, and then any two or more
            moves = np.eye(len(self.result.pattern_names), n_traits, -1, bool)
            spares = ~moves
            moves[n_traits + 1 :], spares[n_traits + 1 :] = n_traits == 2, False
            return moves, spares
        moves, members = model.prior.component_sd > 0, model.membership > 0
        return ~(members @ ~moves), ~(members @ moves)

    @cached_property
    def _pip_traits(self) -> Floats:
        pips, mapping = np.zeros(self.result.mean.shape), self.result.fine_mapping
        if mapping and mapping.inclusion:
            pips[mapping.inclusion.rows] = mapping.inclusion.pip_traits
        return pips

    def _bounds(self, claim: Claim, rows: Ints | slice) -> Floats:
        result, (moves, spares) = self.result, self._supports
        patterns = result.pattern_probabilities[rows].T
        is_automatic = result.model.is_automatic
        # A joint fit leaves small effects to the residual, so its own are large enough.
        has_floor = is_automatic and not result.joint

        def total(chosen: Bools) -> Floats:
            return sum((patterns[k] for k in np.flatnonzero(chosen)), np.zeros(patterns.shape[1]))

        @cache
        def spared(trait: int) -> Floats:
            if result.is_from_signals:
                return 1 - self._pip_traits[rows, trait]
            return np.minimum(total(spares[:, trait]), result.lfsr[rows, trait])

        @cache
        def limits(atom: Atom) -> tuple[Any, Any]:
            if isinstance(atom, Directions):
                return (self._agree(atom, rows),) * 2
            if atom.kind == "affected":
                return (1 - spared(atom.trait),) * 2
            sure = 1 - result.lfsr[rows, atom.trait]
            if atom.kind == "signed" and not has_floor:
                return sure, sure
            if not is_automatic:
                return (spared(atom.trait),) * 2
            # Chebyshev's and Cantelli's inequalities.
            floor = self.floor(atom.trait, rows)
            size = np.abs(result.mean[rows, atom.trait]) / floor
            variance = np.square(result.sd[rows, atom.trait] / floor) + 1e-12
            crossing = variance / (variance + np.square(size - 1))
            short, square = np.where(size > 1, crossing, 1), size * size + variance
            if atom.kind == "signed":
                return 1 - short, np.minimum(sure, np.where(size > 1, 1, crossing))
            return np.maximum(spared(atom.trait), 1 - square), short

        def in_patterns(atom: Atom) -> Any:
            if isinstance(atom, Directions) or (atom.kind == "signed" and has_floor):
                return 0.0
            return (spares if atom.kind == "absent" else moves)[:, atom.trait] * 1.0

        # The patterns that satisfy it, less all the ways in which a direction may be wrong.
        by_patterns = total(np.broadcast_to(at_least(claim, in_patterns), len(patterns)) > 0)
        signed = traits_with(claim, "signed")
        for trait in () if has_floor else signed:
            by_patterns -= result.lfsr[rows, trait] - spared(trait)
        bounds = np.empty((2, patterns.shape[1]))
        if not (signed or is_automatic):
            bounds[:] = by_patterns
        else:
            bounds[0] = np.maximum(by_patterns, at_least(claim, lambda atom: limits(atom)[0]))
            bounds[1] = at_most(claim, lambda atom: limits(atom)[1])
        return np.clip(bounds, 0, 1, out=bounds)

    def _agree(self, atom: Directions, rows: Ints | slice) -> Floats:
        first, second = self._direction(atom.first, rows), self._direction(atom.second, rows)
        return 1.0 * (first * second == atom.product)

    def _direction(self, trait: int, rows: Ints | slice) -> Floats:
        return np.copysign(1, self.result.mean[rows, trait])

    def _from_mixture(self, claims: Sequence[Claim], rows: Ints) -> Floats:
        model = self.result.model
        measurements = model.measure(self.result.observations.take(rows))

        def judge(part: slice) -> Floats:
            evidence, _ = measurements.evidence(part)
            mixture = Mixture(evidence, model.prior)
            # Single precision is ample for tail areas, and halves the work.
            shape = (model.prior.n_traits, *mixture.probabilities.shape)
            mean, sd, present = np.zeros((3, *shape), np.float32)
            for index, component in enumerate(mixture.components(), 1):
                mean[component.outputs, index] = component.mean
                sd[component.outputs, index] = np.sqrt(component.variance)
                presence = component.presence
                present[component.outputs, index] = 1 if presence is None else presence

            @cache
            def chances(atom: Atom) -> Any:
                if isinstance(atom, Directions):
                    return self._agree(atom, rows[part])
                moving = sd[atom.trait] > 0
                if atom.kind != "signed" and not model.is_automatic:
                    return 1.0 * (moving == (atom.kind == "affected"))
                centre = mean[atom.trait] * self._direction(atom.trait, rows[part])
                centre, spread = centre[moving], sd[atom.trait][moving]
                found, floor = present[atom.trait].astype(float), self._floors[atom.trait]
                if atom.kind == "signed":
                    found[moving] *= ndtr((centre - floor) / spread)
                    return found
                found[moving] *= ndtr((centre - floor) / spread) + ndtr((-centre - floor) / spread)
                return 1 - found

            weighted = (mixture.probabilities * at_least(claim, chances) for claim in claims)
            return np.array([parts.sum(axis=0) for parts in weighted])

        n_components = int(np.count_nonzero(model.prior.component_weights))
        work = variant_blocks(measurements, n_components * model.prior.n_traits // 4 + 24)
        return np.hstack(parallel_map(judge, work))
