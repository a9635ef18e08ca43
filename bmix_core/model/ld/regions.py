"""Cutting a genome into regions around its associations, so that no signal is split."""

from itertools import pairwise

import numpy as np
from scipy.special import chdtri

from bmix_core.common import Floats, Ints
from bmix_core.model.data.sites import along_genome
from bmix_core.model.ld.correlations import Ld
from bmix_core.parallel import blocks, parallel_map

# In units of the distance: how far LD is looked for, and how long a region should be at most.
_REACH = 10
_LONGEST = 4
# Sparse markers mean long LD, so the distance is at least this many of their spacings.
_SPACINGS = 40
# No cut is made where a signal induces a z-score this large across it.
_LEAK = 1.5
_UNEXPLAINED_Z = 3.0


def strengths(z: Floats, noise: Floats) -> Floats:
    """Each variant's largest |z|, if that or all its traits together are suggestive, else 0."""
    level = np.clip(1 / len(z), 1e-5, 1e-4)
    one, together = chdtri(1, level), chdtri(len(noise), level)
    precision = np.linalg.inv(noise)

    def part(rows: slice) -> Floats:
        values = np.nan_to_num(z[rows])
        largest = (values**2 / noise.diagonal()).max(axis=1)
        joint = np.vecdot(z[rows] @ precision, values)  # NaN where any trait is missing
        return np.sqrt(largest) * ((largest > one) | (joint > together))

    return np.concatenate(parallel_map(part, blocks(len(z), 100_000)))


def find_regions(
    chrom: Ints, pos: Ints, strength: Floats, ld: Ld | None, distance: int
) -> list[Ints]:
    """The rows of each region, in the order of position. A `pos` below 1 is unknown.

    Variants with `strength` join one region if they lie within `distance` or are in LD.
    """
    order, site = along_genome(chrom, pos)
    spacing = np.diff(site[:: max(1, len(site) // 100_000)]) / max(1, len(site) // 100_000)
    distance = int(max(distance, min(_SPACINGS * np.median(spacing) if len(spacing) else 0, 10**7)))
    hits = np.flatnonzero(strength[order] > 0)
    available = None if ld is None else ld.available

    def on_chromosome(own: Ints) -> list[Ints]:
        sites, rows = site[own], order[own]
        leaks = np.zeros(len(own) - 1)
        if ld is not None and available is not None and (known := available[rows]).any():
            leaks = _leaks(
                sites, strength[rows], np.flatnonzero(known), ld.take(rows[known]), distance
            )
        cuts = _cuts(sites, leaks, distance)
        first, last = sites[cuts[:-1]], sites[cuts[1:] - 1]
        middles = (last[:-1] + first[1:]) // 2 + 1
        starts = np.maximum(first - distance // 2, np.append(0, middles))
        stops = np.minimum(last + distance // 2 + 1, np.append(middles, 2**62))
        return [order[a:b] for a, b in np.searchsorted(site, np.array([starts, stops]).T).tolist()]

    groups = np.split(hits, np.flatnonzero(np.diff(site[hits]) > _REACH * distance) + 1)
    return [
        rows for found in parallel_map(on_chromosome, groups if len(hits) else []) for rows in found
    ]


def _leaks(sites: Ints, strength: Floats, known: Ints, ld: Ld, distance: int) -> Floats:
    """For each gap between hits, the largest z-score that a signal induces across it."""
    leaks = np.zeros(len(sites) - 1)
    sites, strength = sites[known], strength[known]
    least_r = np.sqrt(max(0.05, 20 / ld.size))  # above chance
    is_free = np.ones(len(known), bool)
    for lead in np.argsort(-strength, kind="stable").tolist():
        if not is_free[lead]:
            continue
        reach = sites[lead] + _REACH * distance * np.array([-1, 1])
        near = np.arange(*np.searchsorted(sites, reach))
        r = np.abs(ld.correlations(np.array([lead]), near)[0])
        induced = np.minimum(r * strength[lead], strength[near]) * (r >= least_r)
        is_free[near[strength[near] - induced < _UNEXPLAINED_Z]] = False
        first, middle, last = known[near[0]], known[lead], known[near[-1]]
        along = np.zeros(last - first + 1)
        along[known[near] - first] = induced
        before = np.maximum.accumulate(along[: middle - first])
        after = np.maximum.accumulate(along[: middle - first : -1])[::-1]
        leaks[first:last] = np.maximum(leaks[first:last], np.append(before, after))
    return leaks


def _cuts(sites: Ints, leaks: Floats, distance: int) -> Ints:
    """The hits that start a region, and the number of hits."""
    gaps = np.diff(sites) * (leaks < _LEAK)
    cuts = [0, *(np.flatnonzero(gaps > distance) + 1), len(sites)]
    pending = list(pairwise(cuts))
    while pending:
        start, stop = pending.pop()
        if sites[stop - 1] - sites[start] > _LONGEST * distance:
            cut = start + 1 + int(gaps[start : stop - 1].argmax())
            if gaps[cut - 1] > distance / 25:
                cuts.append(cut)
                pending += [(start, cut), (cut, stop)]
    return np.sort(cuts)
