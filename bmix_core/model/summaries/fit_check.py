"""Observed z-scores against those that the fitted model predicts."""

from dataclasses import dataclass

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.result import Result, once

_REPLICATES = 60_000
_POINTS = 200


@dataclass(frozen=True, eq=False)
class FitCheck:
    """Matching quantiles of |z| in one trait, dense in the tail. A good fit has them equal."""

    trait: str
    observed: Floats
    predicted: Floats


def fit_check(result: Result, *, seed: int = 0) -> list[FitCheck]:
    """Predict by drawing a component and one variant's own noise for each z."""
    model, rng = result.model, np.random.default_rng(seed)
    used = np.flatnonzero(model.prior.component_weights)
    # Components are drawn equally often and reweighted, so rare large ones still shape the tail.
    components = np.resize(used, _REPLICATES)
    mass = model.prior.component_weights[components]
    strata = model.noise.strata
    inflation = model.inflation[None] if strata is None else strata.covariances.diagonal(0, 1, 2)
    inflation = inflation if model.contrast is None else inflation[:, model.contrast.kept]
    effect_sd, checks = model.prior.component_sd, []
    # The per-trait method reports per allele, but models standardised genotypes.
    modelled = result.observations if model.contrast is None else result
    for index, trait in enumerate(result.traits):
        is_present = ~np.isnan(modelled.se[:, index])
        if not is_present.any():
            continue
        rows = rng.choice(np.flatnonzero(is_present), _REPLICATES)
        unit = modelled.se[rows, index] if model.effect_scale == "effect" else 1.0
        stratum = 0 if strata is None else strata.of(result.observations.take(rows))
        sd = np.sqrt(inflation[stratum, index] + (effect_sd[components, index] / unit) ** 2)
        drawn = np.abs(sd * rng.standard_normal(_REPLICATES))
        order = np.argsort(-drawn)
        observed, beyond, _ = z_quantiles(result)[trait]
        tail = np.cumsum(mass[order]) / mass.sum()
        checks.append(FitCheck(trait, observed, np.interp(beyond, tail, drawn[order])))
    return checks


@once
def z_quantiles(result: Result) -> dict[str, tuple[Floats, Floats, float]]:
    """Quantiles of |z|, dense among the largest; the share beyond each; and the median z².

    They are given for each trait that has estimates.
    """
    found = {}
    for trait, beta, se in zip(result.traits, result.beta.T, result.se.T, strict=True):
        z = beta / se
        np.abs(z, out=z).sort()  # NaN goes last.
        if n := int(np.searchsorted(z, np.inf)):
            ranks = np.unique(np.geomspace(1, n, _POINTS).round().astype(int))
            found[trait] = (
                z[n - ranks],
                (ranks - 0.5) / n,
                (z[(n - 1) // 2] ** 2 + z[n // 2] ** 2) / 2,
            )
    return found
