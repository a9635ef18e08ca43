"""Fine-mapping a table of summary statistics, with a panel, a matrix or neither."""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
import polars as pl

from bmix_core.cluster import open_cluster
from bmix_core.common import Floats, Ints, Progress, no_progress
from bmix_core.io.ld_matrix import LdMatrix
from bmix_core.io.ld_panel import LdPanel
from bmix_core.model.data.sites import Sites
from bmix_core.model.fine_mapping import FineMapping
from bmix_core.model.ld.clumping import DEFAULT_DISTANCE
from bmix_core.model.ld.correlations import Ld
from bmix_core.model.signals.fit import fit_signals
from bmix_core.parallel import parallel_map


def fine_map(
    variants: pl.DataFrame,
    z: Floats,
    *,
    noise: Floats,
    noise_of: Callable[[Ints], Floats] | None = None,
    background: Floats | None = None,
    n: np.ndarray | None = None,
    ld: LdPanel | LdMatrix | Ld | None = None,
    distance: int = DEFAULT_DISTANCE,
    progress: Progress = no_progress,
    scheduler: str | None = None,
) -> FineMapping | None:
    """As `fit_signals`. None if the input is pruned, has no positions, or has too many traits.

    A matrix is of one region, and needs no positions. `scheduler` is the address of a Dask
    scheduler to sample the regions on.
    """
    sites = Sites.of(variants)
    if sites is None and not isinstance(ld, LdMatrix):
        return None
    if isinstance(ld, LdMatrix) and "molecular_trait" not in variants.columns:
        sites = None
    if isinstance(ld, LdPanel | LdMatrix):
        progress("Matching variants to the LD", 0.0)
        ld = ld.align(variants)
    with nullcontext(parallel_map) if scheduler is None else open_cluster(scheduler) as mapper:
        return fit_signals(
            sites,
            z,
            noise=noise,
            noise_of=noise_of,
            background=background,
            n=n,
            ld=ld,
            distance=distance,
            progress=progress,
            mapper=mapper,
        )
