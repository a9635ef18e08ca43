"""A region's z-scores, noise and LD as the terms that the sampler reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.fine_mapping import SIGNIFICANT_Z
from bmix_core.model.signals.layouts import link_classes
from bmix_core.model.signals.preparation.stepwise import Stepwise, evidence
from bmix_core.model.signals.prior import MAX_SIGNALS
from bmix_core.model.signals.sampling.state import Statistics

_MATERIAL = 1.5  # times the noise


class Term(NamedTuple):
    """Information beyond the main terms of `Statistics`."""

    weights: Floats
    matrix: Floats
    cross: Floats | float = 0.0


def lost_by_imputing(precision: Floats, errors: dict[int, Floats]) -> list[Term]:
    """Each trait loses the most of its precision that leaves the whole positive definite."""
    scale, traits = np.sqrt(precision.diagonal()), np.arange(len(precision))
    spare = np.linalg.eigvalsh(precision / np.outer(scale, scale))[0] * scale**2
    return [Term(np.diag(-spare * (traits == trait)), error) for trait, error in errors.items()]


def kept_at_the_lead(z: Floats, fit: Stepwise, noise: Floats) -> list[Term]:
    """A panel's errors blur a signal's neighbours, but not its lead, whose r with itself is 1."""
    if (fit.noise.diagonal() <= _MATERIAL * noise.diagonal()).all():
        return []
    own, column, weights = z[fit.leads[0]], fit.columns[0], np.zeros_like(noise)
    known = np.ix_(*[~np.isnan(own)] * 2)
    weights[known] = np.linalg.inv(noise[known]) - np.linalg.inv(fit.noise[known])
    return [Term(weights, np.outer(column, column), np.outer(weights @ np.nan_to_num(own), column))]


def significant_traits(z: Floats, noise: Floats) -> int:
    """A bit for each trait that has a genome-wide significant result."""
    has_one = (np.abs(z) > SIGNIFICANT_Z * np.sqrt(noise.diagonal())).any(axis=0)
    return int(has_one @ 2 ** np.arange(len(noise)))


def in_units(data: Statistics, units: Floats) -> Statistics:
    """For effects that are counted in these, one for each trait."""
    both = np.outer(units, units)
    return data._replace(
        cross=data.cross * units[:, None], weights=data.weights * both, noise=data.noise / both
    )


def assemble(
    z: Floats,
    noise: Floats,
    weights: Floats,
    matrices: Floats,
    further: Sequence[Term] = (),
    *,
    linked: np.ndarray,
    required: int,
) -> Statistics:
    """The `weights` sum to the noise's precision. `linked` is the LD that the prior sees."""
    terms = np.array([*matrices, *(term.matrix for term in further)], np.float32)
    births = 1 + np.minimum(evidence(z, noise.diagonal()), 6) ** 2
    return Statistics(
        np.ascontiguousarray(weights.sum(axis=0) @ z.T + sum(term.cross for term in further)),
        np.array([*weights, *(term.weights for term in further)]),
        terms,
        np.ascontiguousarray(terms.diagonal(axis1=1, axis2=2), float),
        link_classes(linked),
        np.ascontiguousarray(noise),
        MAX_SIGNALS,
        required,
        max(5.0, float(np.abs(z).max()) / 2),
        births / births.sum(),
    )
