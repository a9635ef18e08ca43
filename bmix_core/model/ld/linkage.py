"""The tests for linkage, gathered in one place."""

from dataclasses import dataclass, replace

import numpy as np

from bmix_core.model.data.linkage import regions_from_order
from bmix_core.model.ld.clumping import linked_regions
from bmix_core.model.ld.structure import looks_unlinked


@dataclass(frozen=True)
class Linkage:
    state: str
    share: float
    evidence: str = "a test showed it"


def measure_linkage(observations, sites=None, ld=None, found=None, is_joint=False):
    from bmix_core.model.signals.fit import _is_dense

    is_linked = False
    if is_joint:
        is_plain = found.record.is_least_squares and found.degrees.min() >= 200
        is_linked = not (
            is_plain and (found.data.unlinked or looks_unlinked(ld, found.degrees.max()))
        )
    elif sites is not None and found is None:
        is_linked = _is_dense(sites.chrom_by_gene, sites.pos, observations.z, ld)
    return Linkage("linked" if is_linked else "unlinked", float(is_linked))


def signal_share(scores, ld):
    from bmix_core.model.regression.fit import _is_sparse

    return float(not _is_sparse(scores, ld))


def with_regions(data, sites, linkage):
    regions = data.regions
    if sites is not None:
        regions = linked_regions(sites.chrom_by_gene, sites.pos, data.beta, data.se)
        if regions is None and len(data) < 3000 and regions_from_order(data) is not None:
            regions = sites.chrom_by_gene.astype(np.int64) * 2**16 + sites.pos // 1_000_000
    elif regions is None:
        regions = regions_from_order(data)
    return replace(data, regions=regions)
