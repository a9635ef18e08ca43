"""Genome-wide significant peaks that ended in no signal, each with the reason."""

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.data.sites import Sites
from bmix_core.model.fine_mapping import SIGNIFICANT_Z, FineMapping, SetAside
from bmix_core.model.ld.clumping import group_loci
from bmix_core.model.ld.correlations import Ld

_REACH = 250_000
_LIKELY = 0.5


def unexplained(
    mapping: FineMapping, z: Floats, variances: Floats, sites: Sites, ld: Ld | None
) -> list[SetAside]:
    """`variances` are those of z-scores without a signal."""
    found, has_ld = [], None if ld is None else ld.available
    for trait, column in enumerate(np.abs(z).T):
        sets = [one.rows for one in mapping.credible_sets if one.p_traits[trait] >= _LIKELY]
        members = np.concatenate([np.zeros(0, int), *sets])
        rows = np.union1d(members, np.flatnonzero((column > SIGNIFICANT_Z) & (sites.pos > 0)))
        strength = np.where(np.isin(rows, members), np.inf, column[rows])
        leads = group_loci(sites.chrom_by_gene[rows], sites.pos[rows], strength, distance=_REACH)[1]
        for row in rows[leads[np.isfinite(strength[leads])]].tolist():
            locus = next((one for one in mapping.loci if row in one.rows), None)
            if column[row] <= SIGNIFICANT_Z * np.sqrt(variances[trait]):
                reason = "inflation or the polygenic background can explain it"
            elif has_ld is not None and not has_ld[row]:
                reason = "the LD lacks it"
            elif has_ld is None or (locus and locus.one_signal):
                reason = "its locus was allowed one signal per trait, and has a stronger one"
            else:
                reason = "LD with other signals, or their background, can explain it"
            found.append(SetAside(row, trait, reason))
    return found
