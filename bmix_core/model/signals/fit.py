"""Shared or linked? Signals and loci from z-scores, across the genome."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bmix_core.cluster import Mapper
from bmix_core.common import Floats, Ints, Progress, no_progress
from bmix_core.model.data.sites import Sites, along_genome
from bmix_core.model.fine_mapping import FineMapping
from bmix_core.model.ld.clumping import DEFAULT_DISTANCE
from bmix_core.model.ld.correlations import Ld, with_size
from bmix_core.model.ld.peaks import unexplained
from bmix_core.model.ld.regions import find_regions, strengths
from bmix_core.model.ld.scores import typical_score
from bmix_core.model.signals.distant import without_distant_signals
from bmix_core.model.signals.preparation.polygenic import Background
from bmix_core.parallel import parallel_map, serial_blas

_NOTABLE_ERROR = 0.08
_NEGLIGIBLE_BACKGROUND = 0.1


@serial_blas()
def fit_signals(
    sites: Sites | None,
    z: Floats,
    *,
    noise: Floats,
    noise_of: Callable[[Ints], Floats] | None = None,
    background: Floats | None = None,
    n: np.ndarray | None = None,
    frequency: np.ndarray | None = None,
    ld: Ld | None = None,
    untyped: float = 0.0,
    is_own_ld: bool = False,
    distance: int = DEFAULT_DISTANCE,
    progress: Progress = no_progress,
    mapper: Mapper = parallel_map,
) -> FineMapping:
    """Find the regions, learn what their signals are like, and fine-map all traits together.

    Args:
        sites: None if all the variants are one region.
        z: (variants, traits), NaN where missing. `n` and `frequency` have the same shape.
        noise: The covariance of a typical null variant's z-scores.
        noise_of: Their mean covariance for given rows, if it varies by variant.
        background: What many small effects add to that covariance for a typical variant.
        ld: Without it, each trait is allowed one signal in a region.
        untyped: The share of common variants that no study has, as far as a panel shows.
        is_own_ld: The LD is of the study's own individuals, so it is right at any distance.
        distance: Associations this close are one locus, whatever their LD.
        mapper: What samples the regions. The answer does not depend on it.
    """
    z = z if not np.isinf(z).any() else np.where(np.isinf(z), np.nan, z)
    progress("Finding regions", 0.0)
    strength = strengths(z, noise if background is None else noise + background)
    if sites is None:
        regions = [np.arange(len(z))] if strength.any() else []
    else:
        regions = find_regions(sites.chrom_by_gene, sites.pos, strength, ld, distance)
    variances, given = (noise if background is None else noise + background).diagonal(), z

    def with_peaks(found: FineMapping, notes: list[str]) -> FineMapping:
        if peaks := sites and unexplained(found, given, variances, sites, ld):
            notes.append(
                f"Genome-wide significant peaks with no signal of their own: {len(peaks):,}. "
                "The table of dropped results gives the reason for each."
            )
        return replace(found, unexplained=tuple(peaks or ()), notes=tuple(notes))

    if not regions:
        return with_peaks(FineMapping(()), ["No association is strong enough to fine-map."])

    # Imported here because it loads Numba.
    from bmix_core.model.signals.genome import ZScores, fit_regions
    from bmix_core.model.signals.mismatch import effective_size, is_too_long

    if is_own_ld and sites is not None and ld is not None:
        z = without_distant_signals(z, strength, sites.chrom, regions, ld, noise)
    spread = _spread_over_variants(background, sites, ld)
    study = ZScores(
        z, n, noise, ld, noise_of, spread, frequency, sites.pos if sites else None, untyped
    )
    peaks, size = study.peaks(regions), None
    if ld is not None and is_too_long(study, ld, regions, peaks):
        study = replace(study, ld=None)
    elif ld is not None and (size := effective_size(study, ld, regions, peaks)):
        study = replace(study, ld=with_size(ld, size))
    n_loci = len(regions) if sites is None else sites.count_apart(regions)
    parts, prior = fit_regions(
        study, regions, peaks, n_loci=n_loci, progress=progress, mapper=mapper
    )
    record = prior.to_dict() | {
        "regions": len(regions),
        "loci": n_loci,
        "unsuited_ld": study.ld is None and ld is not None,
        "polygenic": bool(spread and spread.per_variant.any()),
    }
    found = replace(FineMapping.join(parts), prior=record, ld_size=size)
    n_unsettled = sum(part.error > _NOTABLE_ERROR for part in parts)
    return with_peaks(found, _notes(found, study.ld and ld, z.shape[1], n_unsettled))


def _spread_over_variants(
    typical: Floats | None, sites: Sites | None, ld: Ld | None
) -> Background | None:
    if typical is None:
        return None
    if sites is None or ld is None or typical.max() < _NEGLIGIBLE_BACKGROUND:
        return Background(typical, 0 * typical)
    score = typical_score(ld, *along_genome(sites.chrom, sites.pos, ld.available))
    return Background(typical, typical / score)


def _notes(found: FineMapping, ld: Ld | None, n_traits: int, n_unsettled: int) -> list[str]:
    notes = []
    if n_traits > 1:
        share = found.prior["p_shared"]
        notes.append(f"In the prior for fine-mapping, {share:.0%} of signals are shared.")
    if n_unsettled:
        notes.append(
            f"In {n_unsettled:,} regions the sampler left a Monte Carlo error above "
            f"{_NOTABLE_ERROR} (at most {found.error:.2f}), so their probabilities are rough."
        )
    if ld is None:
        return notes
    if found.ld_size:
        notes.append(
            f"The statistics differ from the LD more than its {ld.size:,.0f} people explain, as "
            f"with another ancestry, so it was trusted like that of {found.ld_size:,.0f}. A "
            "closer panel would find more."
        )
    if n_absent := int((~ld.available).sum()):
        notes.append(
            f"{n_absent:,} of {len(ld.available):,} variants have no LD. They join the sets "
            "of the variants that they resemble."
        )
    if n_aside := len({cell.row for cell in found.set_aside}):
        notes.append(f"Variants set aside in fine-mapping for contradicting the LD: {n_aside:,}.")
    reasons = Counter(locus.one_signal for locus in found.loci if locus.one_signal)
    notes += [
        f"{count:,} of {len(found.loci):,} loci fell back to one signal per trait: for each, {why}."
        for why, count in reasons.items()
    ]
    return notes
