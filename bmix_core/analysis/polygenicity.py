"""Telling many small effects from noise, with a panel or LD scores."""

from dataclasses import dataclass, replace

import numpy as np

from bmix_core.analysis.dataset import Dataset
from bmix_core.common import Bools, Floats, Ints, Progress, no_progress
from bmix_core.model.data.noise import Origin
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.sites import Sites, along_genome
from bmix_core.model.heritability import Heritability
from bmix_core.model.ld.correlations import Ld
from bmix_core.model.ld.scores import LdScores, ld_scores, r2_beyond_reach
from bmix_core.model.ld.whitening import choose_regions, whitened_correlation
from bmix_core.model.learning import ld_score

_LEAST_FREQUENCY = 0.01
_LEAST_VARIANTS = 1000
_LEAST_LINKED_SHARE = 0.7
_MOST_FAR_R2 = 0.03
# With larger standard errors the regression says less than the fit can find for itself.
_MOST_INFLATION_SE = 0.2
_MOST_CORRELATION_SE = 0.1
_PRECISE_CORRELATION_SE = 0.05


@dataclass(frozen=True, eq=False)
class Polygenicity:
    """What LD shows. The noise is to be adopted where it is not None."""

    heritability: Heritability | None = None
    null_correlation: Floats | None = None
    inflation: Floats | None = None
    notes: tuple[str, ...] = ()
    correlation_origin: Origin | None = None
    unsuited: str | None = None
    """Why there is no heritability, as words that can follow "because"."""


def find_polygenicity(
    genome: Dataset,
    ld: Ld | LdScores,
    excluded: Bools | None = None,
    progress: Progress = no_progress,
    linked_share: float = 1.0,
) -> Polygenicity:
    """Heritability, genetic correlation and the noise, as far as the input can give them.

    `ld` is aligned to its variants, and the `excluded` ones play no part.
    """
    data = genome.observations
    assert data is not None
    if genome.has_molecular_traits:
        return _unsuited("QTL results cover only the variants near each gene")
    usable = np.ones(len(data), bool) if excluded is None else ~excluded
    if isinstance(ld, LdScores):
        scores = ld.take(usable[ld.rows])
        return _too_little(scores.places) or _by_regression(data, scores)
    sites = Sites.of(genome.variants)
    if sites is None:
        return _unsuited("the input has no positions")
    rows, places = along_genome(sites.chrom, sites.pos, usable & ld.available & _is_common(data))
    if not len(rows):
        return _unsuited("the panel has none of the input's common variants")
    if linked_share < _LEAST_LINKED_SHARE:  # The scores add up LD among the input's own variants.
        return _unsuited("too many variants are in LD with no other, as after pruning")
    if r2_beyond_reach(ld, rows, places) > _MOST_FAR_R2:
        return _unsuited("LD reaches beyond a megabase, as in families and inbred lines")
    found = _too_little(places) or _by_regression(
        data, ld_scores(ld, rows, places, progress=progress)
    )
    if len(data.traits) == 1 or _has_precise_correlation(found):
        return found
    regions = choose_regions(rows, places)
    z = [data.take(region).z for region in regions]
    whitened = None if _is_cut(np.vstack(z)).any() else whitened_correlation(ld, regions, z)
    if whitened is None:
        return found
    correlation = ld_score.null_correlation_of(*whitened)
    return replace(found, null_correlation=correlation, correlation_origin="from the LD panel")


def _by_regression(data: Observations, scores: LdScores) -> Polygenicity:
    z = data.take(scores.rows).z
    is_left_out = _is_cut(z) | ((~np.isnan(z)).sum(axis=0) < _LEAST_VARIANTS)
    if is_left_out.all():
        return _unsuited("each trait has few variants, or only those chosen by their P values")
    z[:, is_left_out] = np.nan
    n = None if data.n is None else data.n[scores.rows].astype(float)
    regression = ld_score.regress(scores, z, n, data.traits)
    found, (correlation, se) = regression.heritability, regression.correlation
    notes = []

    def mention(which: Bools, note: str) -> None:
        if which.any():
            notes.append(note.format(", ".join(np.array(data.traits)[which])))

    mention(
        is_left_out,
        "LD-score regression leaves out {}: few variants, or only those chosen by P value.",
    )
    mention(
        np.isnan(found.h2) & np.isfinite(found.intercept.diagonal()),
        "Heritability needs a column of sample sizes, and there is none for {}.",
    )
    relative_se = found.intercept_se.diagonal() / np.maximum(found.intercept.diagonal(), 1)
    if not (relative_se <= _MOST_INFLATION_SE).all():
        notes.append("LD-score regression is too uncertain here to give the noise.")
        return Polygenicity(found, notes=tuple(notes))
    # Traits with no variants in common have no estimate, and need none.
    is_known = np.nanmax(se) <= _MOST_CORRELATION_SE
    return Polygenicity(
        found,
        ld_score.null_correlation_of(correlation, se) if is_known else None,
        ld_score.inflation_of(regression),
        tuple(notes),
        "from LD-score regression" if is_known else None,
    )


def _has_precise_correlation(found: Polygenicity) -> bool:
    if found.heritability is None or found.null_correlation is None:
        return False
    between = np.triu(np.nan_to_num(found.heritability.intercept_se), 1)
    return bool(between.max() <= _PRECISE_CORRELATION_SE)


def _too_little(places: Ints) -> Polygenicity | None:
    if ld_score.n_megabases(places) >= ld_score.LEAST_MEGABASES:
        return None
    return _unsuited(f"the variants with known LD cover under {ld_score.LEAST_MEGABASES} Mb")


def _unsuited(reason: str) -> Polygenicity:
    return Polygenicity(unsuited=reason)


def _is_common(data: Observations) -> Bools:
    """Or of unknown frequency. A panel measures the LD of rare variants poorly."""
    if data.frequency is None:
        return np.ones(len(data.beta), bool)
    return ~(np.fmin.reduce(np.abs(data.frequency - 0.5), axis=1) > 0.5 - _LEAST_FREQUENCY)


def _is_cut(z: Floats) -> Bools:
    """For each trait. Unless they were chosen by P value, z-scores are densest around 0."""
    size = np.abs(z)
    smallest, next_smallest = (size < 0.3).sum(axis=0), ((size >= 0.3) & (size < 0.6)).sum(axis=0)
    return np.asarray(
        (smallest <= 0.5 * next_smallest) | (smallest < 0.04 * (size >= 0).sum(axis=0))
    )
