"""Where a cohort's variants lie: which measure kinship, and which are tested together."""

from dataclasses import dataclass

import numpy as np

from bmix_core.common import Floats, Ints, Singles
from bmix_core.model.data.genotypes import (
    GenotypeData,
    Genotypes,
    WholeGenome,
    centred,
    mean_counts,
    read_rows,
)
from bmix_core.model.data.sites import Sites
from bmix_core.model.ld.correlations import to_units

MAX_MARKERS = 200_000
_LEAST_FREQUENCY = 0.01
_NOT_AUTOSOMES = ("X", "Y", "XY", "MT")
# A chromosome with more of the markers than this cannot be left out whole.
_LARGEST_SHARE = 0.7
_SEGMENTS = 10
_MAX_FOLDS = 40
_USUAL_SPACING = 10_000
_PLACED_BY_LD = 2000


@dataclass(frozen=True, eq=False)
class Fold:
    """Analysed variants, and the markers that kinship must do without while they are tested."""

    tested: Ints
    left_out: Ints


@dataclass(frozen=True, eq=False)
class MarkerLayout:
    """The whole genome. An unknown `chrom` is -1 and an unknown `pos` is 0.

    `tested` are the rows of the analysed variants, and `markers` those that measure kinship, in
    the order of position.
    """

    genotypes: Genotypes
    chrom: Ints
    pos: Ints
    tested: Ints
    markers: Ints

    @classmethod
    def of(cls, data: GenotypeData) -> MarkerLayout:
        everything = np.arange(data.genotypes.n_variants)
        genome = data.genome or WholeGenome(data.genotypes, data.variants, everything)
        size, columns = genome.genotypes.n_variants, getattr(genome.variants, "columns", ())
        chrom, pos, usable = np.full(size, -1), np.zeros(size, np.int64), np.ones(size, bool)
        if "chrom" in columns:
            names = genome.variants["chrom"].cast(str)
            listed = names.drop_nulls().unique(maintain_order=True)
            chrom = (
                names.replace_strict(listed, range(len(listed)), default=-1).to_numpy().astype(int)
            )
            # Sex would pass for kinship, and a marker that could be anywhere cannot be left out.
            autosomal = (~names.is_in(_NOT_AUTOSOMES)).fill_null(False).to_numpy()
            usable = autosomal if 2 * autosomal.sum() > size else usable
        if "pos" in columns:
            pos = genome.variants["pos"].cast(int).fill_null(0).to_numpy()
        order = np.lexsort((_in_file_order(pos), chrom))
        markers = evenly(order[usable[order]], MAX_MARKERS)
        return cls(genome.genotypes, chrom, pos, genome.rows, markers)

    @property
    def main_chromosome(self) -> int | None:
        """The one that holds most markers, if any does."""
        codes, sizes = np.unique(self.chrom[self.markers], return_counts=True)
        return int(codes[sizes.argmax()]) if sizes.max() > _LARGEST_SHARE * sizes.sum() else None

    def common(self, rows: Ints) -> Singles:
        """The centred genotypes of those variants that are common enough to measure kinship."""
        counts = read_rows(self.genotypes, rows)
        frequency = mean_counts(counts) / 2
        return centred(counts[np.minimum(frequency, 1 - frequency) >= _LEAST_FREQUENCY])

    def sites(self, strength: Floats) -> Sites:
        """Of the analysed variants, with a position for those that have none.

        An associated one goes beside the variant that it is most linked to, and any other stays
        where the file lists it. `strength` is each variant's largest |z|.
        """
        chrom, known = self.chrom[self.tested], self.pos[self.tested] > 0
        pos = _in_file_order(self.pos)[self.tested]
        order = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength > 2)]
        lost = order[~known[order]]
        for code in np.unique(chrom[lost]):
            own = lost[self.chrom[self.tested[lost]] == code][:_PLACED_BY_LD]
            anchors = order[known[order] & ((chrom[order] == code) | (code < 0))][:_PLACED_BY_LD]
            if anchors.size:
                units = [
                    to_units(read_rows(self.genotypes, self.tested[x])) for x in (own, anchors)
                ]
                r2 = np.square(units[0] @ units[1].T)
                is_linked = r2.max(axis=1) > 0.3
                own, nearest = own[is_linked], anchors[r2.argmax(axis=1)[is_linked]]
                chrom[own], pos[own] = chrom[nearest], pos[nearest]
        return Sites(chrom + 1, pos, chrom + 1)

    def folds(self, sites: Sites, strength: Floats) -> list[Fold]:
        """A chromosome each; but small ones share a fold, and a main one is cut into segments."""
        tested_on, markers_on, main = (
            sites.chrom - 1,
            self.chrom[self.markers],
            self.main_chromosome,
        )
        folds = []
        if main is not None:
            rows = np.flatnonzero(tested_on == main)
            folds = self._segments(self.markers[markers_on == main], rows, sites.pos, strength)
        codes = np.unique(tested_on[tested_on != main])
        for group in np.array_split(codes, min(len(codes), _MAX_FOLDS)) if codes.size else ():
            own = np.isin(tested_on, group), np.isin(markers_on, group)
            folds.append(Fold(np.flatnonzero(own[0]), self.markers[own[1]]))
        return folds

    def _segments(self, markers: Ints, rows: Ints, pos: Ints, strength: Floats) -> list[Fold]:
        """Each leaves out its own markers and a flank, and ends where associations are weakest.

        The two sides of a cut have different models, so no cut should split a peak.
        """
        width = max(1, len(markers) // _SEGMENTS)
        place = np.searchsorted(_in_file_order(self.pos)[markers], pos[rows])
        squares = np.bincount(place, strength[rows] ** 2, len(markers) + 1)
        kernel = np.bartlett(2 * min(width // 4, 500) + 3)
        nearby = np.convolve(squares, kernel, "same")
        starts = [k * width - width // 3 for k in range(1, min(_SEGMENTS, len(markers)))]
        cuts = [x + int(nearby[x : x + 2 * (width // 3) + 1].argmin()) for x in starts]
        ends = zip([0, *cuts], [*cuts, len(markers) + 1], strict=True)
        return [
            Fold(tested, markers[max(0, start - width) : stop + width])
            for start, stop in ends
            if (tested := rows[(place >= start) & (place < stop)]).size
        ]


def evenly(rows: Ints, most: int) -> Ints:
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]


def _in_file_order(pos: Ints) -> Ints:
    """An unknown position becomes the last known one in the file."""
    known = np.flatnonzero(pos > 0)
    if known.size == 0:
        return np.arange(1, len(pos) + 1) * _USUAL_SPACING
    return pos[np.maximum.accumulate(np.where(pos > 0, np.arange(len(pos)), known[0]))]
