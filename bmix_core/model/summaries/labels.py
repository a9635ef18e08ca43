"""Patterns in words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.fitted import Model
from bmix_core.model.learning.patterns import LEARNED
from bmix_core.model.prior import NULL, TOO_SMALL
from bmix_core.model.result import Result

# A trait is named if its SD is this share of the largest, and moves with the others if it has
# this correlation with their common part.
_NOTABLE_SD = 0.3
_NOTABLE_CORRELATION = 0.5
_MOST_NAMED = 4


def describe_pattern(covariance: Floats, traits: Sequence[str]) -> str:
    """Such as "Height only", "Both, correlation 0.5" or "LDL and TC against HDL"."""
    sd = np.sqrt(np.diag(covariance))
    touched = np.flatnonzero(sd)
    names = [traits[index] for index in touched.tolist()]
    if touched.size < 2:
        return f"{names[0]} only" if names else "No effect"
    who = _listed(names)
    if touched.size == len(traits):
        who = "Both" if len(traits) == 2 else "All traits"
    correlation = covariance[np.ix_(touched, touched)] / np.outer(sd[touched], sd[touched])
    pairs = correlation[np.triu_indices(touched.size, 1)].round(2) + 0.0
    if not pairs.any():
        return f"{who}, independent"
    if np.ptp(pairs) == 0:
        return f"{who}, correlation {pairs[0]:g}"
    if np.ptp(np.abs(pairs)) == 0:
        return f"{_sides(names, np.sign(correlation[0]))}, correlation {abs(pairs[0]):g}"
    return _by_traits(correlation, names)


def pattern_labels(model: Model) -> dict[str, str]:
    """Distinct words for each of the model's `pattern_names`, in that order."""
    labels, traits = {NULL: "No effect", TOO_SMALL: "Too small to tell"}, model.modelled_traits
    seen: Counter[str] = Counter()
    for name, covariance in model.prior.patterns.items():
        if model.is_automatic and name.startswith(LEARNED):
            words = _by_traits(pattern_shape(model, name), traits)
        else:
            words = describe_pattern(covariance, traits)
        seen[words] += 1
        labels[name] = words + f" ({seen[words]})" * (model.is_automatic and seen[words] > 1)
    return {name: labels[name] for name in model.pattern_names}


def result_labels(result: Result) -> dict[str, str]:
    """The same for a result's own `pattern_names`."""
    if not result.is_from_signals:
        return pattern_labels(result.model)
    several = "Both" if len(result.traits) == 2 else "Two or more traits"
    words = ["No effect", *(f"{trait} only" for trait in result.traits), several]
    return dict(zip(result.pattern_names, words, strict=False))


def pattern_shape(model: Model, name: str) -> Floats:
    """A pattern's covariance with a largest value of 1.

    Each trait is measured in its own typical standard error where the prior records it.
    """
    units = np.ones(model.prior.n_traits) if model.resolution is None else model.resolution
    shape = model.prior.patterns[name] / np.outer(units, units)
    return shape / (np.diag(shape).max() or 1)


def _by_traits(shape: Floats, traits: Sequence[str]) -> str:
    """By the traits that it moves most, the largest first."""
    sd = np.sqrt(np.diag(shape))
    order = np.argsort(-sd.round(3), kind="stable")
    notable = order[sd[order] >= _NOTABLE_SD * sd.max()]
    if notable.size == 1:
        return f"Mostly {traits[notable[0]]}"
    covariance = shape[np.ix_(notable, notable)]
    values, vectors = np.linalg.eigh(covariance)
    loading = vectors[:, -1] * np.sqrt(values[-1]) / sd[notable]
    correlation = covariance / np.outer(sd[notable], sd[notable]) - np.eye(notable.size)
    moving = np.abs(loading) >= _NOTABLE_CORRELATION
    moving &= (np.abs(correlation[:, moving]) >= _NOTABLE_CORRELATION**2).any(axis=1)
    if moving.sum() < 2:
        return f"{_listed([traits[index] for index in notable])}, nearly independent"
    words = _sides([traits[index] for index in notable[moving]], np.sign(loading[moving]))
    others = [traits[index] for index in notable[~moving]]
    return f"{words}, also {_listed(others, 2)}" if others else words


def _sides(names: Sequence[str], signs: Floats) -> str:
    along = [name for name, sign in zip(names, signs, strict=True) if sign == signs[0]]
    against = [name for name in names if name not in along]
    if not against:
        return f"{_listed(along)} together"
    return f"{_listed(along, _MOST_NAMED - 1)} against {_listed(against, _MOST_NAMED - 1)}"


def _listed(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
