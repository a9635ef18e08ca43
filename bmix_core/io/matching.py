"""Match one block's rows to the variants seen so far: by ID, then by position."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bmix_core.common import Bools
from bmix_core.errors import InputError
from bmix_core.io import alleles
from bmix_core.io.alleles import DIFFERENT, PAIR, Signs
from bmix_core.io.blocks import Block
from bmix_core.io.keys import id_keys, repeated, site_keys

NEW, AMBIGUOUS = -1, -2
Rows = NDArray[np.int32]
_MAX_ROWS_PER_SITE = 50  # more is a placeholder, and would make the join quadratic


@dataclass
class Match:
    """For each row of a block: its known variant (or NEW, AMBIGUOUS) and its sign (0 in doubt)."""

    target: Rows
    sign: Signs
    flipped: Bools
    other_build: bool = False


@dataclass(frozen=True)
class Located:
    target: Rows
    n_at_known_site: int  # rows that share an ID or a position, whatever their alleles
    other_build: bool


def match(known: pl.DataFrame, block: Block, others: str) -> Match:
    """`known` has the identity columns and `origin`; `others` names its files for messages."""
    found = locate(known, block.rows)
    _refuse_chance_matches(block, others, found.n_at_known_site, int((found.target != NEW).sum()))
    return Match(found.target, *_signs(known, block.rows, found.target), found.other_build)


def locate(known: pl.DataFrame, rows: pl.DataFrame) -> Located:
    """Find each row among the known variants. Positions count unless the IDs contradict them."""
    target = np.full(rows.height, NEW, np.int32)
    at_known_site = np.zeros(rows.height, bool)
    _link(known, rows, id_keys(known), id_keys(rows), target, at_known_site)
    other_build = _positions_differ(known, rows, target)
    if not other_build and (target == NEW).any() and rows["pos"].is_not_null().any():
        taken = np.zeros(known.height, bool)
        taken[target[target >= 0]] = True
        known_keys = site_keys(known).set(pl.Series(taken), None)
        keys = site_keys(rows).set(pl.Series(target != NEW), None)
        _link(known, rows, known_keys, keys, target, at_known_site)
    return Located(target, int(at_known_site.sum()), other_build)


def _usable(keys: pl.Series, name: str) -> pl.DataFrame:
    frame = keys.to_frame().with_row_index(name).drop_nulls()
    return frame.filter(~repeated(frame["key"], more_than=_MAX_ROWS_PER_SITE))


def _link(
    known: pl.DataFrame,
    rows: pl.DataFrame,
    known_keys: pl.Series,
    keys: pl.Series,
    target: Rows,
    at_known_site: Bools,
) -> None:
    """Fill `target` for rows that share a key and their alleles with one known variant."""
    pairs = (
        _usable(keys, "row")
        .join(_usable(known_keys, "known"), on="key", maintain_order="left")
        .drop("key")
    )
    at_known_site[pairs["row"].to_numpy()] = True
    kind = alleles.compare(known.select(PAIR)[pairs["known"]], rows.select(PAIR)[pairs["row"]]).kind
    pairs = pairs.with_columns(kind=kind).filter(pl.col("kind") != DIFFERENT)
    row, variant = pairs["row"].to_numpy(), pairs["known"].to_numpy()
    contested = repeated(pairs["row"]) | repeated(pairs["known"])
    target[row[~contested]] = variant[~contested]
    if not contested.any():
        return
    pairs = pairs.filter(contested)
    moved = known["pos"][pairs["known"]].ne_missing(rows["pos"][pairs["row"]])
    rank = pl.col("rank")
    best = (
        pairs.with_columns(rank=pl.col("kind") + DIFFERENT * moved.cast(pl.Int8))
        .filter((rank == rank.min().over("row")) & (rank == rank.min().over("known")))
        .with_columns(alone=pl.col("row").is_unique() & pl.col("known").is_unique())
    )
    target[best["row"].to_numpy()] = np.where(
        best["alone"], best["known"].cast(pl.Int32), AMBIGUOUS
    )


def _positions_differ(known: pl.DataFrame, rows: pl.DataFrame, target: Rows) -> bool:
    matched = target >= 0
    agree = (known["pos"][target[matched]] == rows["pos"].filter(matched)).drop_nulls()
    return 2 * agree.sum() < len(agree)


def _refuse_chance_matches(block: Block, others: str, n_sites: int, n_matched: int) -> None:
    """Positions from two builds coincide now and then, but then most alleles do not."""
    if (n_sites >= 10 and n_matched < 0.6 * n_sites) or (n_sites and not n_matched):
        raise InputError(
            f"{block.report.name} shares {n_sites:,} IDs or positions with {others}, but the "
            f"alleles agree at only {n_matched:,}. The files are probably on different genome "
            "builds with no rsIDs to join by, or one codes its alleles as 1 and 2. Add rsIDs, "
            "lift the positions over, or write the alleles as letters."
        )


def _signs(known: pl.DataFrame, rows: pl.DataFrame, target: Rows) -> tuple[Signs, Bools]:
    sign, flipped = np.ones(rows.height, np.int8), np.zeros(rows.height, bool)
    matched = np.flatnonzero(target >= 0)
    origin = known["origin"].to_numpy()[target[matched]]
    # Each earlier file may have its own strand, so the evidence is weighed file by file.
    for file in np.flatnonzero(np.bincount(origin)):
        own = matched[origin == file]
        first = known.select(*PAIR, "frequency")[target[own]]
        second = rows.select(*PAIR, "frequency")[own]
        relation = alleles.compare(first, second)
        sign[own], flipped[own] = alleles.orient(relation, first["frequency"], second["frequency"])
    return sign, flipped
