"""The weights of groups of patterns, with profile-likelihood intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.data.redundancy import design_effect, quiet_part, redundancy
from bmix_core.model.engine.likelihood import likelihoods
from bmix_core.model.engine.weights import Penalty, solve_weights
from bmix_core.model.fitted import GROUPS
from bmix_core.model.result import Result
from bmix_core.parallel import serial_blas

_DROP_95 = 1.92
_INSEPARABLE_WIDTH = 0.25
_MAX_LIKELIHOODS = 5_000_000
_MIN_VARIANTS = 20_000


@dataclass(frozen=True)
class GroupWeight:
    """The interval is at 95%, and None where the weights were not learned by likelihood."""

    group: str
    weight: float
    lower: float | None = None
    upper: float | None = None


@serial_blas()
def group_weights(result: Result) -> list[GroupWeight]:
    """The weight on no effect, one trait and several traits, and how far the data pin each down."""
    model = result.model
    members = {
        name: (model.component_group == index).astype(float)
        for index, name in enumerate(GROUPS)
        if index in model.component_group
    }
    fitted = model.prior.component_weights
    weights = {name: min(1.0, float(group @ fitted)) for name, group in members.items()}
    if result.learning is None or result.learning.sample is None:
        return [GroupWeight(name, weight) for name, weight in weights.items()]
    sample = result.learning.sample.thin(max(_MIN_VARIANTS, _MAX_LIKELIHOODS // len(fitted)))
    relative = likelihoods(model.measure(sample.observations), model.prior).relative
    # Kish's effective size: a thinned sample must not claim the precision of the whole.
    counts = sample.counts * min(1.0, float(sample.counts.sum() / (sample.counts @ sample.counts)))
    profile, groups = _Profile(relative, counts, fitted), []
    regions, least = sample.observations.regions, redundancy(quiet_part(sample))
    for name, group in members.items():
        # A group without weight has no score to judge its design effect by.
        repeats = design_effect(profile.scores(group)[:, None], regions) if weights[name] else least
        drop = _DROP_95 * max(repeats, least)
        lower, upper = 1 - profile.largest(1 - group, drop), profile.largest(group, drop)
        groups.append(
            GroupWeight(name, weights[name], min(weights[name], lower), max(weights[name], upper))
        )
    return groups


def separation_note(groups: Sequence[GroupWeight]) -> str | None:
    """A sentence naming the groups that the data cannot tell apart, if there are any."""
    vague = [
        f"'{group.group}' ({group.lower:.0%} to {group.upper:.0%})"
        for group in groups
        if group.lower is not None
        and group.upper is not None
        and group.upper - group.lower > _INSEPARABLE_WIDTH
    ]
    if not vague:
        return None
    return (
        "The data cannot separate these groups of patterns from the others, so do not read much "
        f"into their weights: {', '.join(vague)}."
    )


class _Profile:
    """Traces the profile likelihood by rewarding a group's weight more and more."""

    def __init__(self, relative: Floats, counts: Floats, start: Floats) -> None:
        self.relative, self.counts = relative, counts
        self.best = solve_weights(relative, counts=counts, start=start, tolerance=0.01)

    def scores(self, members: Floats) -> Floats:
        """Each variant's pull on the weight of `members`."""
        weights = self.best.weights
        posterior = (members * weights) @ self.relative / (weights @ self.relative)
        return self.counts * (posterior - members @ weights)

    def largest(self, members: Floats, drop: float) -> float:
        """The largest weight on `members` that loses at most `drop` of log likelihood."""
        weights = self.best.weights
        # Each point is a weight, the root of the loss there, and the reward that led to it.
        inside, outside = (float(members @ weights), 0.0, 0.0), None
        target = np.sqrt(drop)
        reward = drop + target * np.sqrt(2 * self.counts.sum()) * inside[0]
        for _ in range(20):
            if inside[0] > 1 - 1e-4:
                return 1.0
            solution = solve_weights(
                self.relative,
                counts=self.counts,
                penalty=Penalty(members[None], np.array([reward])),
                start=weights,
                tolerance=0.1 * drop,
            )
            weights, share = solution.weights, float(members @ solution.weights)
            loss = self.best.objective - solution.objective + reward * np.log(share)
            point = (share, np.sqrt(max(loss, 0)), reward)
            inside, outside = (point, outside) if point[1] <= target else (inside, point)
            if abs(point[1] - target) < 0.15 * target:
                break
            reward *= np.clip(target / max(point[1], 1e-9), 0.2, 5)
            if outside is not None and not inside[2] < reward < outside[2]:
                reward = (inside[2] + outside[2]) / 2
        # The loss rises by reward / weight per unit of weight, which carries the last step.
        return float(np.clip(share + (drop - loss) * share / point[2], 0, 1))
