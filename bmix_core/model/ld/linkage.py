"""The one measure of linkage: from genotypes or a panel, and failing those from the z-scores."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bmix_core.common import Floats, Ints
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.redundancy import design_effect, nearness
from bmix_core.model.data.sites import Sites, along_genome
from bmix_core.model.ld.clumping import group_loci, megabases
from bmix_core.model.ld.correlations import Ld

_RUNS, _RUN_LENGTH = 10, 200
_FEWEST_INDIVIDUALS = 40
# Unlinked variants reach r² = 20/n about once in 100,000 pairs.
_BEYOND_CHANCE = 20
_LEFT_BY_PRUNING = 0.2
_UNLINKED_SHARE = 0.1

_ROWS_TESTED = 30_000
_LAGS = np.array([1, 2, 3])
# How alike neighbours' z-scores are: never under the second on a genotyping array, or denser.
_ALIKE = (0.03, 0.15)
_SORTED = 0.5
_FAR_APART = 250_000
_UNLINKED_PER_BLOCK = 20

_SIGNAL_Z = 3.0
_SAMPLED_FOR_SIGNALS = 2000


@dataclass(frozen=True)
class Linkage:
    state: Literal["linked", "unlinked", "unknown"]
    evidence: str
    """Words that can follow "because"."""
    share: float = np.nan
    """Of the variants that are linked to a neighbour; NaN without genotypes or a panel."""


def measure_linkage(
    data: Observations, sites: Sites | None = None, ld: Ld | None = None, n_own: int | None = None
) -> Linkage:
    """`n_own` counts the individuals if `ld` is of the study's own, in whom weak LD counts too."""
    rows, places = np.arange(len(data)), None
    if sites is not None:
        rows, places = along_genome(sites.chrom_by_gene, sites.pos)
    known = rows[:0] if ld is None else rows[ld.available[rows]]
    if ld is not None and len(known) > 2 and (size := n_own or ld.size) >= _FEWEST_INDIVIDUALS:
        return _from_ld(ld, known, max(_BEYOND_CHANCE / size, 0 if n_own else _LEFT_BY_PRUNING))
    if places is not None and len(rows) > 2 and np.median(np.diff(places)) > _FAR_APART:
        return Linkage("unlinked", f"most variants are over {_FAR_APART // 1000} kb apart")
    return _from_scores(data.take(_middle(rows)), is_ordered=places is not None)


def _from_ld(ld: Ld, rows: Ints, least_r2: float) -> Linkage:
    starts = np.arange(0, len(rows), _RUN_LENGTH)
    n_linked = n_tested = 0
    for start in starts[:: -(-len(starts) // _RUNS)]:
        r2 = ld.correlations(rows[start : start + _RUN_LENGTH]) ** 2
        np.fill_diagonal(r2, 0)
        n_linked += int((r2.max(axis=1) > least_r2).sum())
        n_tested += len(r2)
    share = max(n_linked - 2, 0) / max(n_tested - 2, 1)  # One pair never decides.
    evidence = f"{share:.0%} of the variants are in LD with a neighbour"
    return Linkage("linked" if share >= _UNLINKED_SHARE else "unlinked", evidence, share)


def _middle(rows: Ints) -> Ints:
    return rows[max(0, len(rows) - _ROWS_TESTED) // 2 :][:_ROWS_TESTED]


def _from_scores(data: Observations, *, is_ordered: bool) -> Linkage:
    """Only LD makes neighbours' z-scores alike. Rows sorted by P are alike at any distance."""
    excess, se = np.zeros(len(data.traits)), np.full(len(data.traits), np.inf)
    for trait, (column, is_known) in enumerate(
        zip(nearness(data).T, ~np.isnan(data.se.T), strict=True)
    ):
        if len(values := column[is_known]) >= 10 * _LAGS[-1]:
            distant = 0.0 if is_ordered else _alike(values, min(200, len(values) // 4) + _LAGS)
            if distant < _SORTED:
                excess[trait] = _alike(values, _LAGS) - max(distant, 0)
                se[trait] = 1 / np.sqrt(len(_LAGS) * len(values))
    margin = (3 + 0.3 * np.log(len(se))) * se
    if (excess > np.maximum(_ALIKE[0], margin)).any():
        return Linkage("linked", "neighbouring variants have similar z-scores")
    if (excess + 3 * se < _ALIKE[1]).any():
        return Linkage("unlinked", "neighbouring variants have unrelated z-scores")
    return Linkage("unknown", "there are too few variants to tell")


def _alike(values: Floats, lags: Ints) -> float:
    products = [np.mean(values[lag:] * values[:-lag]) for lag in lags]
    return float(np.mean(products) / (np.mean(values**2) + 1e-300))


def with_regions(data: Observations, sites: Sites | None, linkage: Linkage) -> Observations:
    """With the stretches within which variants may repeat one signal, unless they were given."""
    if data.regions is not None or linkage.state == "unlinked":
        return data
    if sites is not None:
        alone = 2**62 + np.arange(len(data))
        return replace(
            data, regions=np.where(sites.pos >= 1, megabases(sites.chrom_by_gene, sites.pos), alone)
        )
    if linkage.state == "unknown":
        return data
    values = nearness(data.take(slice(_ROWS_TESTED)))
    repeats = design_effect(values, np.arange(len(values)) // np.clip(len(values) // 15, 1, 300))
    return replace(data, regions=np.arange(len(data)) // int(_UNLINKED_PER_BLOCK * repeats))


def signal_share(data: Observations, ld: Ld) -> float:
    """The largest share, among the traits, of variants with a signal that no other explains."""
    sampled = np.arange(len(data))[:: -(-len(data) // _SAMPLED_FOR_SIGNALS)]
    counts = [0]
    for size in np.abs(np.nan_to_num(data.take(sampled).z)).T:
        if len(rows := np.flatnonzero(size > _SIGNAL_Z)):
            one_stretch = 0 * rows, rows + 1
            leads = group_loci(
                *one_stretch, size[rows], distance=len(size), ld=ld.take(sampled[rows])
            )[1]
            counts.append(len(leads))
    return max(counts) / len(sampled)
