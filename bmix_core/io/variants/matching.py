"""Match one block's rows to the variants seen so far: by ID, then by position."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bmix_core.common import Bools
from bmix_core.io.variants import alleles
from bmix_core.io.variants.alleles import DIFFERENT, PAIR, SWAPPED, Signs
from bmix_core.io.variants.keys import id_keys, pairs_with_equal_keys, site_keys

NEW, AMBIGUOUS = -1, -2
type Rows = NDArray[np.int32]
_MAX_ROWS_PER_SITE = 50  # more is a placeholder, and would make the join quadratic
_INDEL_SHIFT = 100  # programs place an indel in a repeat at either of its ends
_MIN_TO_SHOW_ORDER = 100


@dataclass(frozen=True)
class Located:
    target: Rows
    n_by_id: int  # not counting IDs that are only positions
    n_shared_sites: int  # variants that share an ID or a position, whatever their alleles
    other_build: bool


@dataclass(frozen=True)
class _Pairs:
    """Rows and known variants that share a key, and how their alleles relate."""

    row: Rows
    variant: Rows
    kind: Signs
    is_snv: Bools

    def where(self, kept: Bools) -> _Pairs:
        return self if kept.all() else _Pairs(*(values[kept] for values in vars(self).values()))


def locate(known: pl.DataFrame, rows: pl.DataFrame) -> Located:
    """Find each row among the known variants. Positions count unless the IDs contradict them."""
    target = np.full(rows.height, NEW, np.int32)
    touched = np.zeros(rows.height, bool), np.zeros(known.height, bool)

    def pairs_by(keys: pl.Series, known_keys: pl.Series) -> _Pairs:
        row, variant = pairs_with_equal_keys(keys, known_keys, most=_MAX_ROWS_PER_SITE)
        touched[0][row] = touched[1][variant] = True
        found = alleles.compare(known.select(PAIR)[variant], rows.select(PAIR)[row])
        return _Pairs(row, variant, found.kind, found.shows_strand).where(found.kind != DIFFERENT)

    by_id = pairs_by(id_keys(rows), id_keys(known))
    is_named = (rows["variant"].str.starts_with("rs") | rows["pos"].is_null()).fill_null(False)
    other_build, elsewhere = _positions_differ(known, rows, by_id, is_named.to_numpy())
    by_id = by_id.where(~elsewhere)
    _link(known, rows, by_id.where(~_mirrored(known, rows, by_id, by_id)), target)
    is_found = target != NEW
    if not other_build and not is_found.all() and rows["pos"].is_not_null().any():
        taken = np.zeros(known.height, bool)
        taken[target[target >= 0]] = True
        known_keys = site_keys(known).set(pl.Series(taken), None)
        by_site = pairs_by(site_keys(rows).set(pl.Series(is_found), None), known_keys)
        evidence = max(by_id, by_site, key=lambda pairs: len(pairs.row))
        _link(known, rows, by_site.where(~_mirrored(known, rows, by_site, evidence)), target)
    n_by_id = int(np.count_nonzero(is_found & is_named.to_numpy()))
    return Located(target, n_by_id, min(int(side.sum()) for side in touched), other_build)


def _positions_differ(
    known: pl.DataFrame, rows: pl.DataFrame, pairs: _Pairs, is_named: Bools
) -> tuple[bool, Bools]:
    """Whether the builds differ, and which pairs are two variants under one ID."""
    shift = known["pos"][pairs.variant].cast(pl.Int64) - rows["pos"][pairs.row].cast(pl.Int64)
    stays, moves = (test.fill_null(False).to_numpy() for test in (shift == 0, shift != 0))
    if not moves.any():
        return False, moves
    placed, agreeing = np.zeros((2, rows.height), bool)
    placed[pairs.row[stays | moves]], agreeing[pairs.row[stays]] = True, True
    n_placed, n_moved = placed.sum(), (placed & ~agreeing).sum()
    if 2 * n_moved > n_placed or n_moved > max(20, 0.2 * n_placed):
        ours, theirs = known["chrom"][pairs.variant], rows["chrom"][pairs.row]
        strayed = np.flatnonzero((ours != theirs).fill_null(False))
        # Programs number X and beyond as they please, so only autosomes can be told apart.
        ours, theirs = (
            c[strayed].cast(pl.String).cast(pl.UInt8, strict=False) for c in (ours, theirs)
        )
        apart = stays & ~is_named[pairs.row]  # an ID that is a position means another base there
        apart[strayed] |= ((ours < 23) & (theirs < 23)).fill_null(False).to_numpy()
        return True, apart
    near = np.flatnonzero(moves & (shift.abs() <= _INDEL_SHIFT).fill_null(False).to_numpy())
    moves = moves.copy()
    moves[near] = alleles.are_bases(rows.select(PAIR)[pairs.row[near]])
    return False, moves


def _mirrored(known: pl.DataFrame, rows: pl.DataFrame, pairs: _Pairs, evidence: _Pairs) -> Bools:
    """Pairs such as C>CT and CT>C: an insertion and a deletion, not one variant with two signs.

    They are told apart by different rsIDs, by the reference allele where both sides give the same
    one at the SNVs of `evidence`, or by an order of alleles that all those SNVs keep.
    """
    mirrored = np.zeros(len(pairs.row), bool)
    indels = np.flatnonzero(~pairs.is_snv & (pairs.kind <= SWAPPED))
    indels = indels[alleles.lengths_differ(rows.select(PAIR)[pairs.row[indels]])]
    indels = indels[alleles.lengths_differ(known.select(PAIR)[pairs.variant[indels]])]
    if not len(indels):
        return mirrored

    def turned(pairs: _Pairs, chosen: np.ndarray) -> tuple[Bools, Bools]:
        """Whether the two sides' first alleles differ, and whether both are the reference."""
        ours, theirs = (
            known["effect_is_ref"][pairs.variant[chosen]],
            rows["effect_is_ref"][pairs.row[chosen]],
        )
        is_swapped = pairs.kind[chosen] % 2 == 1
        is_turned = is_swapped ^ (ours.fill_null(False) ^ theirs.fill_null(False)).to_numpy()
        return is_turned, (ours.is_not_null() & theirs.is_not_null()).to_numpy()

    control, is_told = turned(evidence, np.flatnonzero(evidence.is_snv))
    is_turned, has_refs = turned(pairs, indels)
    is_trusted = has_refs & (control[is_told].sum() <= 0.01 * is_told.sum())
    if len(control) >= _MIN_TO_SHOW_ORDER and control.min() == control.max():
        mirrored[indels] = is_turned != control[0]
    else:
        ours, theirs = known["variant"][pairs.variant[indels]], rows["variant"][pairs.row[indels]]
        renamed = ours.str.starts_with("rs") & theirs.str.starts_with("rs") & (ours != theirs)
        is_swapped = renamed.fill_null(False).to_numpy() & (pairs.kind[indels] == SWAPPED)
        mirrored[indels] = np.where(is_trusted, is_turned, is_swapped)
    return mirrored


def _link(known: pl.DataFrame, rows: pl.DataFrame, pairs: _Pairs, target: Rows) -> None:
    """Fill `target`. Where pairs compete, the nearest in position and alleles wins."""
    row, variant = pairs.row, pairs.variant
    contested = (np.bincount(row) > 1)[row] | (np.bincount(variant) > 1)[variant]
    target[row[~contested]] = variant[~contested]
    if not contested.any():
        return
    rivals = pl.DataFrame({"row": row, "known": variant, "kind": pairs.kind}).filter(contested)
    moved = known["pos"][rivals["known"]].ne_missing(rows["pos"][rivals["row"]])
    rank = pl.col("rank")
    best = (
        rivals.with_columns(rank=pl.col("kind") + DIFFERENT * moved.cast(pl.Int8))
        .filter((rank == rank.min().over("row")) & (rank == rank.min().over("known")))
        .with_columns(alone=pl.col("row").is_unique() & pl.col("known").is_unique())
    )
    target[best["row"].to_numpy()] = np.where(
        best["alone"], best["known"].cast(pl.Int32), AMBIGUOUS
    )
