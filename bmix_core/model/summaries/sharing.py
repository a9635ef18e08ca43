"""How effects compare between traits."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from bmix_core.common import Bools, Floats, Ints
from bmix_core.errors import InputError
from bmix_core.model.calls import count_signs
from bmix_core.model.engine.likelihood import variant_blocks
from bmix_core.model.engine.posterior import Mixture
from bmix_core.model.result import Result, once
from bmix_core.parallel import parallel_map

_MAX_DRAWS = 250_000_000


@dataclass(frozen=True, eq=False)
class Share:
    """Each array is (traits, traits). The interval is at 95%. Without variants the share is NaN."""

    expected: Floats
    """How many of the pair's variants are expected to have like effects."""
    share: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False)
class Sharing:
    n_variants: Ints
    """Per pair of traits, those with an estimate in both and an established sign in either."""
    by_sign: Share
    by_size: Share


def effect_sharing(result: Result, *, factor: float = 2, lfsr: float = 0.05) -> Sharing:
    """For each pair of traits, the share of their significant variants that affect both alike.

    Each variant counts by the probability that neither effect is zero and their signs agree. By
    size they must also lie within `factor` of each other, which presumes comparable units.
    """
    rows = np.flatnonzero(count_signs(result.lfsr, result.se, lfsr))
    estimated = result.se[rows] > 0
    significant = estimated & (result.lfsr[rows] < lfsr)
    up, down, size = _given_an_effect(result.mean[rows], result.sd[rows], result.lfsr[rows])
    regions = result.observations.regions
    region = None if regions is None else np.unique(regions[rows], return_inverse=True)[1]
    counts, by_sign, by_size = [], [], []
    for trait in range(len(result.traits)):
        own = slice(trait, trait + 1)
        counted = (significant | significant[:, own]) & estimated & estimated[:, own]
        alike = up * up[:, own] + down * down[:, own]
        alike[:, trait] = 1
        counts.append(counted.sum(axis=0))
        by_sign.append(_share(alike, counted, region))
        near = (size < factor * size[:, own]) & (size[:, own] < factor * size)
        by_size.append(_share(alike * near, counted, region))
    return Sharing(np.array(counts), *(Share(*np.stack(x, axis=1)) for x in (by_sign, by_size)))


sharing_of = once(effect_sharing)


def _given_an_effect(mean: Floats, sd: Floats, lfsr: Floats) -> tuple[Floats, Floats, Floats]:
    """The chances of a positive and of a negative effect, and its size if it is not zero.

    They are those of the mixture of zero and one normal that has this mean, SD and lfsr, since
    every method reports these.
    """
    grid = np.append(0, np.geomspace(0.01, 8, 200))
    sure = np.maximum(1 - lfsr, 1e-12)
    ratio = mean**2 / np.maximum(mean**2 + sd**2, 1e-300) / sure
    right = ndtr(np.interp(ratio, grid**2 / (1 + grid**2) / ndtr(grid), grid))
    nonzero = np.minimum(sure / right, 1)
    up = np.where(mean > 0, sure, nonzero - sure)
    return up, nonzero - up, np.abs(mean) / nonzero


def _share(chance: Floats, counted: Bools, region: Ints | None) -> Floats:
    """The fields of `Share` for one trait against each, with Wilson's interval."""
    n = np.where(counted.any(axis=0), counted.sum(axis=0), np.nan)
    expected = (chance * counted).sum(axis=0)
    share = expected / n
    units = n
    if region is not None:
        units = n**2 / np.array([(np.bincount(region, column) ** 2).sum() for column in counted.T])
    # Uncertain variants say less about the share than known ones would.
    uncertain = (chance * (1 - chance) * counted).sum(axis=0)
    units = np.maximum(units * (1 - uncertain / (n * share * (1 - share) + 1)), 1)
    pull = 1.96**2 / units
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    bounds = (share + pull / 2 + np.array([-half, half])) / (1 + pull)
    return np.array([expected, share, *np.clip(bounds, 0, 1)])


def pairwise_sharing(
    result: Result, *, by: Literal["sign", "size"] = "size", factor: float = 2, lfsr: float = 0.05
) -> Floats:
    """mashr's definition, for comparison with published figures. Prefer `effect_sharing`.

    A variant counts if its lfsr is below `lfsr` in either trait. Its effects are alike by sign if
    the posterior means have the same sign, and by size if they also lie within `factor` of each
    other, which presumes comparable units. A mean near zero has a sign too, so that even one-trait
    effects count as shared half of the time or more. A pair without such variants is NaN.
    """
    if by not in ("sign", "size"):
        raise InputError(f"Sharing is by 'sign' or by 'size', not by '{by}'.")
    significant = result.lfsr < lfsr
    rows = significant.any(axis=1)
    significant, mean = significant[rows], result.mean[rows]
    size, sign = np.abs(mean), np.sign(mean)
    sharing = np.full((len(result.traits),) * 2, np.nan)
    for trait, row in enumerate(sharing):
        counted = significant | significant[:, [trait]]
        alike = counted & (sign * sign[:, [trait]] > 0)
        if by == "size":
            alike &= (size < factor * size[:, [trait]]) & (size[:, [trait]] < factor * size)
        np.divide(alike.sum(axis=0), counted.sum(axis=0), out=row, where=counted.any(axis=0))
    return sharing


@dataclass(frozen=True, eq=False)
class Difference:
    """The posterior of one trait's effect minus another's; each array is (variants,)."""

    mean: Floats
    sd: Floats
    lfsr: Floats


def difference(result: Result, first: str, second: str) -> Difference:
    """The exact posterior of `first` minus `second`, allowing for their dependence."""
    if first == second or not {first, second} <= set(result.traits):
        raise InputError(f"Choose two different traits among: {', '.join(result.traits)}.")
    _require_mixture(result)
    signs = np.array([(trait == first) - (trait == second) for trait in result.traits])
    measurements = result.model.measure(result.observations)

    def summarise(rows: slice) -> Floats:
        signed = signs[:, None] * measurements.output_units(rows)

        def read_difference(loadings: Floats) -> Floats:
            # Equal effects differ by exactly zero, which rounding must not turn into a sign.
            value, magnitude = loadings.T @ signed, np.abs(loadings.T) @ np.abs(signed)
            return np.where(np.abs(value) > 1e-9 * magnitude, value, 0)[None]

        mixture = Mixture(measurements.evidence(rows)[0], result.model.prior, read_difference)
        return np.concatenate(mixture.summarise())

    return Difference(*np.hstack(parallel_map(summarise, variant_blocks(measurements, 12))))


def posterior_samples(
    result: Result, n_samples: int, *, rows: ArrayLike | None = None, seed: int = 0
) -> Floats:
    """Draws of the effects, (variants, traits, samples), for all variants or those in `rows`."""
    _require_mixture(result)
    chosen = np.atleast_1d(np.arange(len(result))[slice(None) if rows is None else np.array(rows)])
    if n_samples < 1 or n_samples * len(chosen) * len(result.traits) > _MAX_DRAWS:
        raise InputError(
            f"Ask for between 1 and {_MAX_DRAWS:,} values in all: choose fewer samples, or some "
            "variants with `rows`."
        )
    measurements = result.model.measure(result.observations)
    rng = np.random.default_rng(seed)
    draws = np.empty((len(chosen), len(result.traits), n_samples))
    for block in variant_blocks(measurements.take(chosen), n_samples):
        mixture = Mixture(measurements.evidence(chosen[block])[0], result.model.prior)
        units = measurements.output_units(chosen[block]).T[:, :, None]
        draws[block] = mixture.sample(n_samples, rng) * units
    return draws


def _require_mixture(result: Result) -> None:
    if result.method != "marginal":
        raise InputError(
            f"Samples and differences come from the marginal method, not '{result.method}'."
        )
