"""Choosing the points to draw, so that a plot of millions of variants stays quick and true."""

import numpy as np

from bmix_core.common import Bools, Floats, Ints
from bmix_core.parallel import blocks

MAX_CALLS = 10_000
MAX_OTHERS = 2_500
WIDE, SQUARE = (320, 70), (110, 90)
"""Cells across and up. A cell is smaller than a marker."""

_BLOCK = 2**16


def drawn_rows(
    x: Floats,
    y: Floats,
    called: Bools,
    *,
    among: Bools | None = None,
    grid: tuple[int, int] = SQUARE,
    max_others: int = MAX_OTHERS,
) -> Ints:
    """The rows to draw, ascending, of those in `among` that have both coordinates.

    Past `max_others` uncalled variants, or `MAX_CALLS` calls, each cell of the grid keeps one of
    them. So a point is left out only where another of its kind covers it, and outliers stay.
    """
    usable = np.isfinite(x) & np.isfinite(y)
    if among is not None:
        usable &= among
    if not usable.any():
        return np.empty(0, dtype=np.int64)
    box: list[tuple[float, float]] = [
        (v.min(where=usable, initial=np.inf), v.max(where=usable, initial=-np.inf)) for v in (x, y)
    ]
    kinds = ((usable & called, MAX_CALLS), (usable & ~called, max_others))
    kept = [
        np.flatnonzero(kind) if kind.sum() <= most else _one_per_cell(x, y, kind, box, grid)
        for kind, most in kinds
    ]
    return np.sort(np.concatenate(kept))


def explanation(n_calls: int, n_variants: int) -> str:
    """What a thinned plot leaves out, for its caption; empty if nothing."""
    if n_calls > MAX_CALLS:
        return (
            f"With {n_calls:,} calls, a call is left out where another call covers it, and "
            "likewise for the other variants. The tables count them all."
        )
    if n_variants - n_calls > MAX_OTHERS:
        return "Every call is drawn; other variants are left out where they cover each other."
    return ""


def _one_per_cell(
    x: Floats, y: Floats, members: Bools, box: list[tuple[float, float]], grid: tuple[int, int]
) -> Ints:
    occupant = np.full(grid, -1)
    for block in blocks(len(x), _BLOCK):
        rows = block.start + np.flatnonzero(members[block])
        across, up = (
            ((values[rows] - low) * ((n_cells - 1) / ((high - low) or 1))).astype(np.intp)
            for values, (low, high), n_cells in zip((x, y), box, grid, strict=True)
        )
        occupant[across, up] = rows
    return occupant[occupant >= 0]
