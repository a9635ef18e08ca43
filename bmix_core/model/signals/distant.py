"""Taking out of each region what strong signals elsewhere on its chromosome induce there.

In families and crosses LD reaches far past any region. What it induces is small, but with noise on
top, and in several traits at once, it passes for a signal. This needs the study's own LD.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from bmix_core.common import Floats, Ints
from bmix_core.model.ld.correlations import Ld
from bmix_core.model.signals.preparation.stepwise import stepwise

_CANDIDATES = 20  # per region
_NEGLIGIBLE = 0.5  # in standard errors


def without_distant_signals(
    z: Floats, strength: Floats, chrom: Ints, regions: Sequence[Ints], ld: Ld, noise: Floats
) -> Floats:
    z = z.copy()
    for _, group in groupby(regions, lambda rows: chrom[rows[0]]):
        if len(own := list(group)) < 2:
            continue
        tops = [rows[np.argsort(-strength[rows], kind="stable")[:_CANDIDATES]] for rows in own]
        candidates = np.concatenate(tops)
        region_of = np.repeat(np.arange(len(own)), list(map(len, tops)))
        fit = stepwise(z[candidates], ld.take(candidates), noise)
        for index, rows in enumerate(own):
            outside = region_of[fit.leads] != index
            leads, effects = candidates[fit.leads[outside]], fit.effects[outside]
            induced = fit.columns[outside][:, region_of == index].T @ effects
            if (induced**2 / noise.diagonal()).max() > _NEGLIGIBLE**2:
                z[rows] -= ld.correlations(rows, leads) @ effects
    return z
