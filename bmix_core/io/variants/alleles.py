"""Decide whether two rows describe the same alleles, and with which sign."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bmix_core.common import Bools
from bmix_core.parallel import blocks, parallel_map

SAME, SWAPPED, FLIPPED, FLIPPED_AND_SWAPPED, DIFFERENT = range(5)
PAIR = ("effect_allele", "other_allele")
type Signs = NDArray[np.int8]
type Codes = NDArray[np.int32]

_ABSENT = -1
_MIN_STRAND_EVIDENCE = 3  # variants that show their strand
_MAX_STRAY_STRAND = 0.01
_TELLING_FREQUENCY = 0.1  # distance from one half


@dataclass(frozen=True)
class Relation:
    """For pairs of rows. A palindromic pair's `kind` assumes that the strand is the same."""

    kind: Signs
    palindromic: Bools
    shows_strand: Bools


def codes(alleles: pl.Series) -> Codes:
    return alleles.to_physical().cast(pl.Int32).fill_null(_ABSENT).to_numpy()


class _Alphabet:
    """Facts about each allele, indexed by its code. The last slot is for an absent allele."""

    def __init__(self, columns: list[pl.Series]) -> None:
        found = pl.concat([column.unique() for column in columns]).unique().drop_nulls()
        text, index = found.cast(pl.String), codes(found)
        size = index.max(initial=0) + 2
        opposite = text.str.reverse().str.replace_many(list("ACGT"), list("TGCA"))
        self.complement = np.full(size, _ABSENT, np.int32)
        self.complement[index] = codes(opposite.cast(pl.Categorical))
        self.is_base, self.is_symbol = np.zeros((2, size), bool)
        self.is_base[index] = text.is_in(list("ACGT"))
        longer = text.str.contains(r"^(I\d*|<?INS>?)$").to_numpy()
        shorter = text.str.contains(r"^(D\d*|<?DEL>?|-)$").to_numpy()
        self.is_symbol[index] = longer | shorter
        self.length = np.zeros(size, np.int32)
        self.length[index] = np.select(
            [longer, shorter], [2**30, 0], text.str.len_bytes().cast(pl.Int64)
        )


def lengths_differ(rows: pl.DataFrame) -> Bools:
    """Insertions and deletions written out, for which A/AT and AT/A can be two variants."""
    effect, other = (rows[role].cast(pl.String) for role in PAIR)
    spelled = effect.str.contains("^[ACGT]+$") & other.str.contains("^[ACGT]+$")
    differ = effect.str.len_bytes() != other.str.len_bytes()
    return (spelled & differ).fill_null(False).to_numpy()


def are_bases(rows: pl.DataFrame) -> Bools:
    """False where an allele is written out or coded as an insertion or a deletion."""
    is_base = [pl.col(role).cast(pl.String).str.contains("^[ACGT1-4]$") for role in PAIR]
    return rows.select(pl.all_horizontal(is_base).fill_null(True)).to_series().to_numpy()


def compare(first: pl.DataFrame, second: pl.DataFrame) -> Relation:
    """How the alleles of each row of `second` relate to those of the same row of `first`."""
    columns = [rows[role] for rows in (first, second) for role in PAIR]
    alphabet = _Alphabet(columns)
    coded = [codes(column) for column in columns]
    parts = parallel_map(
        lambda rows: _compare(alphabet, *(column[rows] for column in coded)),
        blocks(first.height, 2**17) or [slice(0)],
    )
    return Relation(*(np.concatenate(fields) for fields in zip(*parts, strict=True)))


def _compare(
    alphabet: _Alphabet, effect: Codes, other: Codes, its_effect: Codes, its_other: Codes
) -> tuple[Signs, Bools, Bools]:
    no_other, its_no_other = other == _ABSENT, its_other == _ABSENT
    neither_other = no_other & its_no_other

    def readings(a: np.ndarray, b: np.ndarray) -> tuple[Bools, Bools]:
        straight = (effect == a) & ((other == b) | no_other | its_no_other)
        crossed = ((effect == b) | its_no_other) & ((other == a) | no_other) & (effect != a)
        return straight, crossed

    same, swapped = readings(its_effect, its_other)
    flipped, both = readings(alphabet.complement[its_effect], alphabet.complement[its_other])
    both &= ~neither_other
    kind = np.full(len(effect), DIFFERENT, np.int8)
    for fits, name in (
        (both, FLIPPED_AND_SWAPPED),
        (flipped, FLIPPED),
        (swapped, SWAPPED),
        (same, SAME),
    ):
        kind[fits] = name
    palindromic = (same & both) | (swapped & flipped)

    if alphabet.is_symbol.any():  # I and D say only which allele is the longer
        rows = np.flatnonzero((kind == DIFFERENT) & ~no_other & ~its_no_other)
        quartet = np.array([effect[rows], other[rows], its_effect[rows], its_other[rows]])
        length = alphabet.length[quartet]
        agreement = np.sign(length[0] - length[1]) * np.sign(length[2] - length[3])
        agreement *= alphabet.is_symbol[quartet].any(axis=0)
        kind[rows] = np.select([agreement > 0, agreement < 0], [SAME, SWAPPED], DIFFERENT)

    unknown = (effect == _ABSENT) | (its_effect == _ABSENT)
    kind[unknown], palindromic[unknown] = SAME, False
    bases = alphabet.is_base[effect] & alphabet.is_base[its_effect]
    return kind, palindromic, bases & ~palindromic & ~neither_other & (kind != DIFFERENT)


def orient(
    relation: Relation, frequency: pl.Series, its_frequency: pl.Series
) -> tuple[Signs, Bools]:
    """The sign for the second file's effects (0 if in doubt), and where its strand is opposite.

    A/T and C/G variants follow the strand of the two files' other variants, if those agree.
    Frequencies decide otherwise, and overrule neither: a conflict leaves the variant in doubt.
    """
    sign = np.array([1, -1, 1, -1, 0], np.int8)[relation.kind]
    flipped = (relation.kind == FLIPPED) | (relation.kind == FLIPPED_AND_SWAPPED)
    if not relation.palindromic.any():
        return sign, flipped
    by_strand = _common_strand(flipped[relation.shows_strand])
    agreement = _side(frequency) * _side(its_frequency) * sign
    # Minor allele frequencies under another name, or distant populations, would mislead.
    control = agreement[relation.shows_strand]
    if (control < 0).sum() > 0.1 * np.count_nonzero(control):
        agreement[:] = 0
    strand = np.sign(by_strand + agreement[relation.palindromic])
    sign[relation.palindromic] *= strand
    flipped[relation.palindromic] = strand < 0
    return sign, flipped


def _common_strand(flipped: Bools) -> int:
    """1 if the files share a strand, -1 if they are opposite throughout, 0 if unclear."""
    if len(flipped) < _MIN_STRAND_EVIDENCE:
        return 0
    share = float(flipped.mean())
    return int(share <= _MAX_STRAY_STRAND) - int(share >= 1 - _MAX_STRAY_STRAND)


def _side(frequency: pl.Series) -> Signs:
    """1 for a clearly common allele, -1 for a clearly rare one, otherwise 0."""
    offset = frequency.to_numpy() - np.float32(0.5)
    return (offset > _TELLING_FREQUENCY).astype(np.int8) - (offset < -_TELLING_FREQUENCY)
