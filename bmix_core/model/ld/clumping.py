"""Loci, regions and region weights. `chrom` holds integer codes; a `pos` below 1 is unknown."""

import numpy as np

from bmix_core.common import Floats, Ints
from bmix_core.model.data.sites import along_genome, to_places
from bmix_core.model.ld.correlations import Ld

DEFAULT_DISTANCE = 500_000
DEFAULT_R2 = 0.1
NO_LOCUS = -1

_WINDOW = 1_000_000
_STRONG_Z = 5
_SMALLEST_CAP = 50


def group_loci(
    chrom: Ints,
    pos: Ints,
    strength: Floats,
    *,
    distance: int = DEFAULT_DISTANCE,
    ld: Ld | None = None,
    min_r2: float = DEFAULT_R2,
) -> tuple[Ints, Ints]:
    """Each call's locus, and each locus's lead call. Loci are numbered by their lead's row.

    The strongest call that has no locus yet leads a new one, and takes the free calls within
    `distance`. With `ld` it takes those within twice that distance whose r² with it reaches
    `min_r2`; distance decides wherever either call has no genotypes. An unplaced call is a locus.
    """
    placed, site = pos >= 1, to_places(chrom, pos)
    by_site, sites = along_genome(chrom, pos)
    reach = min(distance if ld is None else 2 * distance, 2**32)
    available = np.zeros(len(pos), bool) if ld is None else ld.available
    lead_of = np.where(placed, NO_LOCUS, np.arange(len(pos)))
    for lead in np.argsort(-strength, kind="stable").tolist():
        if lead_of[lead] != NO_LOCUS:
            continue
        lead_of[lead] = lead
        start, stop = np.searchsorted(sites, [site[lead] - reach, site[lead] + reach + 1])
        free = by_site[start:stop][lead_of[by_site[start:stop]] == NO_LOCUS]
        joins = np.abs(pos[free] - pos[lead]) <= distance
        if ld is not None and available[lead]:
            known = available[free]
            joins[known] = ld.correlations(np.array([lead]), free[known])[0] ** 2 >= min_r2
        lead_of[free[joins]] = lead
    leads, locus = np.unique(lead_of, return_inverse=True)
    return locus, leads


def region_weights(chrom: Ints, pos: Ints, beta: Floats, se: Floats) -> Floats | None:
    """Fit weights under which no stretch of the genome dominates; None if none does.

    Long LD repeats one signal over thousands of variants. A megabase with far more strong
    variants than the rest of the genome leads one to expect is scaled down to that number.
    Its weak variants are scaled alike, so the share of null variants within it is unchanged.
    """
    placed = pos >= 1
    if not placed.any():
        return None
    strong = np.zeros(len(pos), bool)
    for effects, errors in zip(beta.T, se.T, strict=True):
        strong |= np.abs(effects) > _STRONG_Z * errors
    key = megabases(chrom, pos)
    # Sorted input has few runs of equal keys, which spares sorting every variant.
    starts = np.flatnonzero(np.append(True, key[1:] != key[:-1]))
    lengths = np.diff(starts, append=len(key))
    windows, window_of_run = np.unique(key[starts], return_inverse=True)
    sizes = np.bincount(window_of_run, lengths)
    n_strong = np.bincount(window_of_run, np.add.reduceat(strong, starts, dtype=np.int64))
    real = windows >= 0
    usual_share = np.quantile(
        (n_strong / sizes)[real], 0.5, weights=sizes[real], method="inverted_cdf"
    )
    usual_count = np.quantile(n_strong[real], 0.9)
    cap = np.maximum(max(_SMALLEST_CAP, 4 * usual_count), 2 * usual_share * sizes)
    weights = np.where(real, np.minimum(cap / np.maximum(n_strong, 1), 1), 1)
    return np.repeat(weights[window_of_run], lengths) if (weights < 1).any() else None


def megabases(chrom: Ints, pos: Ints) -> Ints:
    """A number for each, and -1 where the position is unknown."""
    return np.where(pos >= 1, chrom.astype(np.int64) * 2**16 + pos // _WINDOW, -1)
