"""Whether a cohort needs a mixed model.

Families and populations correlate variants that are not linked, and nothing else does. So two
samples of markers, from different chromosomes, are compared: with each other, and through each
trait, which shows a structure too faint for the first comparison if the trait follows it.
"""

import numpy as np

from bmix_core.common import Floats, Ints, Singles
from bmix_core.model.association.covariates import covariate_basis, residualise
from bmix_core.model.association.layout import MarkerLayout, evenly
from bmix_core.model.data.genotypes import GenotypeData
from bmix_core.model.ld.correlations import scale_to_unit
from bmix_core.parallel import blocks

_SAMPLED_MARKERS = 2000
_SAMPLED_GENOTYPES = 50_000_000
_LEAST_MARKERS = 20
# How much a wholly heritable trait's statistics may be inflated.
_HARMLESS_EXCESS = 0.05
_CERTAIN = 4.5
_ONE_REGION = 10_000_000


def is_structured(data: GenotypeData, layout: MarkerLayout) -> bool | None:
    """Beyond what the covariates explain. None if the variants are too few or too close to tell."""
    n = data.genotypes.n_individuals
    basis = covariate_basis(data.covariates, np.ones(n, bool))
    most = int(np.clip(_SAMPLED_GENOTYPES // n, 100, _SAMPLED_MARKERS))
    first, second = (_sample(layout, rows, most, basis) for rows in _far_apart(layout))
    if min(len(first), len(second)) < _LEAST_MARKERS:
        return None
    degrees = n - basis.shape[1]
    far = _mean_square(first @ second.T)
    if _is_one_region(layout, far):
        return None
    excess = degrees * far - 1
    if excess > _HARMLESS_EXCESS:
        # LD within each sample leaves fewer independent pairs.
        variance = 2 * _mean_square(first @ first.T) * _mean_square(second @ second.T)
        if excess > _CERTAIN * np.sqrt(variance):
            return True
    return any(_follows_structure(trait, data, first, second) for trait in data.phenotypes.T)


def _far_apart(layout: MarkerLayout) -> tuple[Ints, Ints]:
    markers, main = layout.markers, layout.main_chromosome
    if main is not None:
        own = markers[layout.chrom[markers] == main]
        return own[: len(own) // 3], own[len(own) - len(own) // 3 :]
    changes = np.flatnonzero(np.diff(layout.chrom[markers])) + 1
    middle = changes[np.abs(changes - len(markers) / 2).argmin()]
    return markers[:middle], markers[middle:]


def _sample(layout: MarkerLayout, rows: Ints, most: int, basis: Floats) -> Singles:
    """Up to `most` common markers, less the covariates and scaled to length 1."""
    pool = np.random.default_rng(0).permutation(evenly(rows, 20 * most))
    units = np.empty((min(most, len(pool)), len(basis)), np.float32)
    n_found = 0
    for part in blocks(len(pool), 100):
        found = scale_to_unit(residualise(layout.common(np.sort(pool[part])), basis))
        found = found[found.any(axis=1)][: most - n_found]
        units[n_found : n_found + len(found)] = found
        if (n_found := n_found + len(found)) == most:
            break
    return units[:n_found]


def _is_one_region(layout: MarkerLayout, far: float) -> bool:
    """A short stretch whose neighbours are in LD: its two ends may be too."""
    if (main := layout.main_chromosome) is None:
        return False
    own = layout.markers[layout.chrom[layout.markers] == main]
    known = layout.pos[own][layout.pos[own] > 0]
    if known.size and np.ptp(known) > _ONE_REGION:
        return False
    units = scale_to_unit(layout.common(own[max(0, len(own) - 300) // 2 :][:300]))
    return len(units) < 2 or _mean_square(np.vecdot(units[1:], units[:-1])) > 0.02 + 1.5 * far


def _follows_structure(trait: Floats, data: GenotypeData, first: Singles, second: Singles) -> bool:
    """Whether the trait's polygenic scores from the two samples agree more than by chance.

    Each score resembles the trait that it was fitted to, so the trait is taken out of both.
    Real effects then make them disagree.
    """
    measured = ~np.isnan(trait)
    if measured.sum() < 30:
        return False
    values = np.nan_to_num(trait)
    basis = covariate_basis(data.covariates, measured)
    residual = residualise(values - measured * values[measured].mean(), basis)
    if not (length := np.linalg.norm(residual)):
        return False
    residual /= length
    scores = np.array([units @ residual.astype(np.float32) @ units for units in (first, second)])
    one, other = residualise(scores * measured, np.column_stack([basis, residual]))
    return bool(one @ other > _CERTAIN * np.linalg.norm(one * other))


def _mean_square(values: Singles) -> float:
    return float(np.square(values).mean(dtype=float))
