"""Join blocks into one table of variants, with every effect referred to the same allele."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from bmix_core.common import Bools
from bmix_core.errors import InputError
from bmix_core.io.associations.blocks import VALUES, Block
from bmix_core.io.tables.cells import categories
from bmix_core.io.variants import alleles, builds
from bmix_core.io.variants.alleles import PAIR, Signs
from bmix_core.io.variants.identity import (
    NOT_IDENTITY,
    PLINK_NUMBERS,
    SCHEMA,
    numbers_mean_letters,
    positional_ids,
)
from bmix_core.io.variants.matching import AMBIGUOUS, NEW, Located, Rows, locate
from bmix_core.io.variants.ordering import genome_order, presentable

STRAND_IN_DOUBT = "A/T or C/G variant whose strand is in doubt"


@dataclass
class Match:
    """For each row of a block: its known variant (or NEW, AMBIGUOUS) and its sign (0 in doubt)."""

    target: Rows
    sign: Signs
    flipped: Bools
    other_build: bool = False


def match(known: pl.DataFrame, block: Block, others: str) -> Match:
    """`known` has the identity columns and `origin`; `others` names its files for messages."""
    found = locate(known, block.rows)
    _judge_overlap(block, others, found, min(known.height, block.rows.height))
    return Match(found.target, *_signs(known, block.rows, found.target), found.other_build)


def _judge_overlap(block: Block, others: str, found: Located, n_possible: int) -> None:
    """Positions from two builds coincide now and then, and half the time their alleles do too."""
    n_sites, n_matched = found.n_shared_sites, int((found.target != NEW).sum())
    least_agreement = 0.9 if n_sites < 0.1 * n_possible else 0.6
    disagree = (n_sites >= 10 or not n_matched) and n_matched < least_agreement * n_sites
    too_few = not found.n_by_id and 0 < n_matched < 0.001 * n_possible
    if disagree or too_few:
        raise InputError(
            f"{block.report.name} shares {n_sites:,} IDs or positions with {others}, and the "
            f"alleles agree at only {n_matched:,}. The files are probably on different genome "
            "builds with no rsIDs to join by, or one codes its alleles as 1 and 2. Add rsIDs, "
            "lift the positions over, or write the alleles as letters."
        )
    if n_matched < n_sites:
        block.report.warnings.append(
            f"Variants kept apart because their alleles or sites differ from those in {others}, "
            f"despite an equal ID or position: {n_sites - n_matched:,}."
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


@dataclass(frozen=True)
class Joined:
    variants: pl.DataFrame
    values: dict[str, Any]  # those of `VALUES` that some block has
    positions_from: str | None
    build: str | None
    n_carried: int  # variants whose position was carried over from another build


def join(blocks: Sequence[Block]) -> Joined:
    """Effects refer to the effect allele of the first block that has the variant.

    The blocks are emptied on the way, to free their memory.
    """
    if len(blocks) > 1:
        name_sex_chromosomes_alike(blocks)
        for block in blocks:
            if block.has("effect_allele"):
                effect, other = (block.rows[role] for role in PAIR)
                unusable = effect.is_null() | effect.eq_missing(other)
                block.drop(unusable.to_numpy(), "no effect allele, or two equal alleles")
    known, matches, placing = _gather(blocks)
    if builds.count_builds(known) > 1:  # a made-up name must not rest on an estimated position
        for build in range(builds.count_builds(known)):
            known = known.with_columns(variant=positional_ids(builds.on_build(known, build)))
    known, n_carried = builds.on_first_build(known)
    n_rows = _set_aside_doubts(known.height, blocks, matches)
    if len(blocks) > 1:
        _require_overlap(blocks, matches, n_rows)
        known = _follow_first_block(known, blocks, matches)
    for block in blocks:
        block.count_as_used()
        block.rows = block.rows.clear()
    known = known.drop("origin", *NOT_IDENTITY)
    order = genome_order(known)
    order = order[n_rows[order] > 0]
    place = np.empty(known.height, np.int32)
    place[order] = np.arange(len(order), dtype=np.int32)
    variants = presentable(known[order])
    del known
    named = {block.build for block in placing} - {None}
    values = _fill(blocks, matches, place, len(order))
    source = placing[0].report.name if placing else None
    return Joined(variants, values, source, named.pop() if len(named) == 1 else None, n_carried)


def _in_order_of_precedence(blocks: Sequence[Block]) -> list[int]:
    """Better-described blocks are matched first, whatever the order in which they were given."""
    if len(blocks) == 1:
        return [0]
    named = [bool(block.rows["variant"].str.starts_with("rs").any()) for block in blocks]
    placed = [block.has("pos") for block in blocks]
    # Files that others can be joined only through go before all else.
    needs_links = not all(named) and any(map(min, named, placed, strict=False))

    def rank(index: int) -> tuple:
        block, links = blocks[index], named[index] and placed[index]
        first = ("second_pos" in block.rows.columns and not all(named), links and needs_links)
        described = (block.has("effect_allele"), *first, block.has("other_allele"))
        facts = (*described, links, placed[index])
        return (*(not fact for fact in facts), -block.rows.height, block.traits)

    return sorted(range(len(blocks)), key=rank)


def _gather(blocks: Sequence[Block]) -> tuple[pl.DataFrame, list[Match], list[Block]]:
    """All distinct variants, where each block's rows belong, and the blocks on the first build."""
    order = _in_order_of_precedence(blocks)
    known = pl.DataFrame(schema={**SCHEMA, "origin": pl.UInt16})
    matches = {}
    placing: list[Block] = []
    for rank, index in enumerate(order):
        block, height = blocks[index], blocks[index].rows.height
        rows = block.rows.select(*SCHEMA, origin=pl.lit(rank, pl.UInt16))
        if rank == 0:
            known, build = rows, 0
            found = Match(
                np.arange(height, dtype=np.int32), np.ones(height, np.int8), np.zeros(height, bool)
            )
        else:
            build = builds.likeliest_build(known, rows)
            others = _names([blocks[earlier] for earlier in order[:rank]])
            found = match(builds.on_build(known, build), block, others)
            build = builds.count_builds(known) if found.other_build else build
            known = _extend(known, rows, found, build)
        if build:
            block.report.warnings.append(
                f"Its positions are not those of {placing[0].report.name}, so the genome builds "
                "differ. They were joined through variants that have a name or a place on both."
            )
        elif block.has("pos"):
            placing.append(block)
        if "second_pos" in block.rows.columns and len(blocks) > 1:
            sites = block.rows.select("chrom", pos="second_pos")
            other = builds.agreeing_build(known, sites, found.target)
            known = builds.with_sites(known, other, sites, found.target)
        matches[index] = found
    return known, [matches[index] for index in range(len(blocks))], placing


def _names(blocks: Sequence[Block]) -> str:
    names = list(dict.fromkeys(block.report.name for block in blocks))
    return " or ".join(names[:3]) + (" or the other files" if len(names) > 3 else "")


def _extend(known: pl.DataFrame, rows: pl.DataFrame, found: Match, build: int) -> pl.DataFrame:
    """Complete the known variants from `rows`, add the new ones and point `found` at them."""
    lacks_rsid = ~known["variant"].str.starts_with("rs").fill_null(False)
    if lacks_rsid.any():
        theirs = builds.spread(rows.select("variant"), found.target, known.height)["variant"]
        is_better = theirs.str.starts_with("rs").fill_null(False) & lacks_rsid
        known = known.with_columns(
            theirs.zip_with(is_better | known["variant"].is_null(), known["variant"])
        )
    known = builds.with_sites(known, build, rows, found.target)
    new = found.target == NEW
    found.target[new] = known.height + np.arange(new.sum(), dtype=np.int32)
    added = rows.filter(new).rename(dict(zip(builds.SITE, builds.columns_of(build), strict=True)))
    return pl.concat([known, added], how="diagonal")


def _set_aside_doubts(n_known: int, blocks: Sequence[Block], matches: list[Match]) -> np.ndarray:
    """Drop rows that could not be placed. Returns how many blocks have each variant."""

    def drop(block: Block, found: Match, unwanted: np.ndarray, reason: str) -> None:
        if unwanted.any():
            block.drop(unwanted, reason)
            found.target, found.sign, found.flipped = (
                values[~unwanted] for values in (found.target, found.sign, found.flipped)
            )

    n_rows, doubted = np.zeros(n_known, np.int16), np.zeros(n_known, bool)
    for block, found in zip(blocks, matches, strict=True):
        drop(block, found, found.target == AMBIGUOUS, "matches more than one variant")
        doubted[found.target[found.sign == 0]] = True
        drop(block, found, found.sign == 0, STRAND_IN_DOUBT)
        n_rows[found.target] += 1
    # When only two files disagree, neither has the better claim to the variant.
    doubted &= n_rows == 1
    for block, found in zip(blocks, matches, strict=True):
        drop(block, found, doubted[found.target], STRAND_IN_DOUBT)
    n_rows[doubted] = 0
    return n_rows


def _require_overlap(blocks: Sequence[Block], matches: list[Match], n_rows: np.ndarray) -> None:
    shared = [bool((n_rows[found.target] > 1).any()) for found in matches]
    for block in blocks:
        if any(s for b, s in zip(blocks, shared, strict=True) if b.report is block.report):
            continue
        others = [other for other in blocks if other.report is not block.report]
        if STRAND_IN_DOUBT in block.report.dropped:
            cause = "The only shared variants are A/T or C/G, of unknown strand. Add frequencies."
        else:
            examples = ", ".join(map(_example, [block, *(others or blocks[1:])[:1]]))
            cause = (
                f"Rows look like: {examples}. The files may name variants differently or be on "
                "different genome builds. Give each rsIDs, or positions on one build."
            )
        between = f"with {_names(others)}" if others else "between its traits"
        raise InputError(f"{block.report.name} has no variant in common {between}. {cause}")


def _example(block: Block) -> str:
    if block.rows.is_empty():
        return "(no usable row)"
    row = block.rows.row(0, named=True)
    site = f"at {row['chrom']}:{row['pos']}" if row["pos"] else None
    return " ".join(filter(None, [row["molecular_trait"], row["variant"], site]))[:80]


def _follow_first_block(
    known: pl.DataFrame, blocks: Sequence[Block], matches: list[Match]
) -> pl.DataFrame:
    """Take each variant's alleles from the first block that has both, and turn signs to suit."""
    source = np.arange(known.height)
    sign, flipped = np.ones(known.height, np.int8), np.zeros(known.height, bool)
    pairs = [known.select(PAIR)]
    for block, found in zip(blocks[::-1], matches[::-1], strict=True):
        complete = np.flatnonzero(
            block.rows["other_allele"].is_not_null() & block.rows["effect_allele"].is_not_null()
        )
        target = found.target[complete]
        source[target] = sum(map(len, pairs)) + complete
        sign[target], flipped[target] = found.sign[complete], found.flipped[complete]
        pairs.append(block.rows.select(PAIR))
    for block, found in zip(blocks, matches, strict=True):
        if block.has("effect_allele"):
            found.sign *= sign[found.target]
            lines = block.rows["line"]
            block.report.n_swapped += lines.filter(found.sign < 0).count()
            turned = found.flipped != flipped[found.target]
            block.report.n_strand_flipped += lines.filter(turned).count()
        elif (
            remark := "It names no alleles, so its signs were taken to be aligned already."
        ) not in block.report.assumptions:
            block.report.assumptions.append(remark)
    return known.with_columns(pl.concat(pairs)[source])


def _fill(
    blocks: Sequence[Block], matches: list[Match], place: np.ndarray, n_variants: int
) -> dict[str, np.ndarray]:
    ends = np.cumsum([0, *(len(block.traits) for block in blocks)])
    filled: dict[str, np.ndarray] = {}
    if len(blocks) == 1:  # gathering rows is several times faster than scattering them
        order = np.empty(n_variants, np.int32)
        order[place[matches[0].target]] = np.arange(n_variants, dtype=np.int32)
        for name in VALUES:
            if (values := getattr(blocks[0], name)) is not None:
                filled[name] = values.take(order, axis=0)
                setattr(blocks[0], name, None)
        filled["beta"] += 0
        return filled
    for name in VALUES:  # one at a time, so that little is held twice
        for index, (block, found) in enumerate(zip(blocks, matches, strict=True)):
            if (values := getattr(block, name)) is None:
                continue
            setattr(block, name, None)
            if name not in filled:
                filled[name] = np.full((n_variants, ends[-1]), np.nan, values.dtype)
            if name == "beta":
                values *= found.sign[:, None]
                values += 0  # no negative zeros
            elif name == "frequency":
                values = np.where(found.sign[:, None] < 0, 1 - values, values)
            filled[name][place[found.target], ends[index] : ends[index + 1]] = values
    return filled


def name_sex_chromosomes_alike(blocks: Sequence[Block]) -> None:
    """Beside files that write X, PLINK's 23 is X; and its XY lies on X, with X's positions."""
    found = [set(block.rows["chrom"].unique().drop_nulls()) for block in blocks]
    names = dict(PLINK_NUMBERS) if all(map(numbers_mean_letters, found)) else {}
    if not set().union(*found) & set(names.values()):
        names = {}
    apart = {bool(own & {"XY", *(["25"] if names else [])}) for own in found if own & {"X", "23"}}
    if len(apart) > 1:
        names |= {"XY": "X"} | ({"25": "X"} if names else {})
    for block, own in zip(blocks, found, strict=True):
        if own & set(names):
            chrom = categories(block.rows["chrom"], lambda cells: cells.replace(names))
            block.rows = block.rows.with_columns(chrom=chrom)
