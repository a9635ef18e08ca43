"""Recognising input that was selected for significance."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bmix_core.common import Bools, Floats
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.redundancy import redundancy
from bmix_core.model.data.subsample import Sample

_ROWS_CHECKED = 20_000
_SMALLEST_STEP = 0.1
_SMALLEST_ENRICHMENT = 1.2
_LARGEST_STEP = 7.0
_FEWEST = 15


def has_only_hits(observations: Observations) -> bool:
    """Whether weak rows are missing that any unselected study would hold.

    A row is weak if it stays below the level that 95% of null rows with as many traits stay below.
    Strong polygenic signal still leaves such rows, because effects of any size are densest around
    zero: had each row's size been drawn afresh, a known share would have come out weak.
    """
    z = np.abs(observations.take(slice(None, None, 1 + len(observations) // _ROWS_CHECKED)).z)
    n_traits = (z >= 0).sum(axis=1)
    largest = np.fmax.reduce(z, axis=1)[n_traits > 0]
    level = special.ndtri((1 + 0.95 ** (1 / n_traits[n_traits > 0])) / 2)
    expected = special.erf(level / np.maximum(largest, level) / np.sqrt(2)).sum()
    return bool(expected >= 3 and (largest < level).sum() <= 0.03 * expected)


@dataclass(frozen=True, eq=False)
class Selection:
    """Per trait, the |z| at which results become abruptly commoner; 0 if there is none."""

    steps: Floats
    is_cut: Bools
    """Whether nothing lies below that step."""


def find_selection(sample: Sample) -> Selection | None:
    """Without selection, effects and noise alike make |z| no commoner as it grows.

    Effects of one fixed size make a gentle hump, so the rise must be abrupt. Rounding makes abrupt
    rises, so it must also last.
    """
    sample = sample.take(np.arange(0, len(sample), 1 + len(sample) // _ROWS_CHECKED))
    repeats = redundancy(sample)
    steps, is_cut = [], []
    for column in np.abs(sample.observations.z).T:
        z = np.sort(column)[: (column >= 0).sum()]
        edges = z[(z > _SMALLEST_STEP) & (z < _LARGEST_STEP)]
        edges = edges[:: 1 + len(edges) // 500]
        rank = np.searchsorted(z, edges)
        (before, after), (long_before, long_after) = (
            (rank - np.searchsorted(z, edges - width), np.searchsorted(z, edges + width) - rank)
            for width in (np.minimum(edges, 0.3), np.minimum(edges, 1))
        )
        clarity = (after - before) / np.sqrt(after + before)
        is_empty = (rank <= 0.01 * long_after) & (long_after >= _FEWEST * min(repeats, 4))
        is_step = (after > 3 * before) & (long_after > 1.3 * long_before) & (after > 0.01 * len(z))
        # A spike of equal values is rounding, and one near zero is variants without a carrier.
        is_step &= (z[rank + after // 2] > edges) & (edges > _SMALLEST_ENRICHMENT)
        clarity = np.where(is_empty | (is_step & (clarity > 5 * np.sqrt(repeats))), clarity, 0)
        is_cut.append(is_empty.any())
        steps.append(edges[np.argmax(is_empty if is_cut[-1] else clarity)] if clarity.any() else 0)
    found = np.array(steps, float)
    return Selection(found, np.array(is_cut) & (found > 0)) if found.any() else None
