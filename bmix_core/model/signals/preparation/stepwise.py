"""A quick, greedy fit of a region, which says where to look closely."""

from dataclasses import dataclass

import numpy as np

from bmix_core.common import Floats, Ints
from bmix_core.model.ld.correlations import Ld

MAX_LEADS = 20
_LEAD_Z = 4.4
_LEAST_NEW_VARIANCE = 0.1
_WINDOW = 12.0  # in log Bayes factors, below the best of its signal
# A candidate's least log Bayes factor, and how many are kept unless the window holds more.
_LEAST_EVIDENCE, _USUAL_CANDIDATES = 1.5, 100
_MAX_CANDIDATES = 1000


@dataclass(frozen=True, eq=False)
class Stepwise:
    """`columns` is (leads, variants), `effects` (leads, traits), `residuals` (variants, traits)."""

    leads: Ints
    columns: Floats
    effects: Floats
    residuals: Floats
    basis: Floats
    """Shaped like `columns`: its square is the part of the LD that the leads explain."""
    noise: Floats
    """With what the panel adds: taking out an effect b leaves errors of variance b²/size."""


def stepwise(z: Floats, ld: Ld, noise: Floats) -> Stepwise:
    """Forward selection for all traits together. A missing z-score is NaN, and its residual 0."""
    known, everyone = ~np.isnan(z), np.arange(len(z))
    residuals, left = np.nan_to_num(z), np.ones(len(z))
    columns, basis = np.zeros((2, MAX_LEADS, len(z)))
    leads, fitted = [], np.zeros((MAX_LEADS, z.shape[1]))
    for step in range(MAX_LEADS):
        strength = (residuals**2 / noise.diagonal()).max(axis=1) * (left > _LEAST_NEW_VARIANCE)
        strength /= np.maximum(left, _LEAST_NEW_VARIANCE)
        lead = int(strength.argmax())
        if strength[lead] < _LEAD_Z**2:
            break
        leads.append(lead)
        columns[step] = ld.correlations(np.array([lead]), everyone)[0]
        basis[step] = (columns[step] - basis[:step, lead] @ basis[:step]) / np.sqrt(left[lead])
        fitted[step] = residuals[lead] / np.sqrt(left[lead])
        residuals -= np.outer(basis[step], fitted[step]) * known
        left -= basis[step] ** 2
        noise = noise + np.outer(fitted[step], fitted[step]) / ld.size
    n = len(leads)
    effects = np.linalg.solve(basis[:n, leads], fitted[:n]).astype(float)
    return Stepwise(np.array(leads, np.int64), columns[:n], effects, residuals, basis[:n], noise)


def evidence(z: Floats, variances: Floats) -> Floats:
    """Roughly, each variant's log Bayes factor."""
    return _by_trait(z, variances).sum(axis=1)


def _by_trait(z: Floats, variances: Floats) -> Floats:
    return np.maximum(0.5 * np.nan_to_num(z) ** 2 / variances - 1.5, 0)


def plausible(z: Floats, fit: Stepwise) -> Ints:
    """The variants with some evidence: on their own, in place of each lead, or beyond them all.

    Each trait also has views of its own. Leaving out a weak trait's rivals would favour sharing.
    """
    variances = fit.noise.diagonal()
    each = _by_trait(z, variances)
    views = [each.sum(axis=1), *each.T, evidence(fit.residuals, variances)]
    for lead, column, effects in zip(fit.leads, fit.columns, fit.effects, strict=True):
        each = _by_trait(fit.residuals + np.outer(column, effects), variances)
        views += [each.sum(axis=1), *each.T[each[lead] > 0]]
    return candidates(views)


def candidates(views: list[Floats]) -> Ints:
    """The variants that could be causal, given their `evidence` in each of several views.

    Effects have a floor, so a variant with little evidence in every view has no weight.
    """
    scores = np.array(views)
    tops = scores.max(axis=1, keepdims=True)
    closeness = np.where(scores >= np.minimum(tops, _LEAST_EVIDENCE), scores / (tops + 1e-9), 0)
    needed = ((scores > tops - _WINDOW) & (closeness > 0)).any(axis=0)
    priority = closeness.max(axis=0) + needed
    usual = min(_USUAL_CANDIDATES, int(np.count_nonzero(priority)))
    n_kept = min(max(int(needed.sum()), usual), _MAX_CANDIDATES)
    return np.sort(np.argsort(-priority, kind="stable")[: max(1, n_kept)])
