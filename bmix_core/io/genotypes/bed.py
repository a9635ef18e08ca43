"""PLINK 1 genotypes. Counts are of the .bim file's first allele, A1."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from bed_reader import open_bed

from bmix_core.common import Ints
from bmix_core.errors import InputError
from bmix_core.io.genotypes.lists import read_bim
from bmix_core.io.sources import Source
from bmix_core.model.data.genotypes import MISSING, Counts
from bmix_core.parallel import N_THREADS

_MAGIC = b"\x6c\x1b\x01"
_COUNTS_IN_BYTE = np.array([2, MISSING, 1, 0], np.int8)[np.arange(256)[:, None] >> [0, 2, 4, 6] & 3]


@dataclass(frozen=True, eq=False)
class Bed:
    source: Source
    n_individuals: int
    n_variants: int

    @classmethod
    def open(cls, bed: Source, bim: Source, n_individuals: int) -> tuple[Bed, pl.DataFrame]:
        n_stored, variants = _count_variants(bed, n_individuals), read_bim(bim)
        if variants.height != n_stored:
            raise InputError(
                f"{bed} holds {n_stored:,} variants for the individuals of its .fam file, but "
                f"{bim.name} lists {variants.height:,}. The three files must come from the same "
                "PLINK run."
            )
        return cls(bed, n_individuals, n_stored), variants

    def read(self, variants: Ints, individuals: Ints) -> Counts:
        if self.source.data is None:
            return self._file.read((individuals, variants), dtype="int8").T
        # bed_reader needs a path, and an upload never goes to the disk.
        content = np.frombuffer(self.source.data, np.uint8, offset=len(_MAGIC))
        packed = content.reshape(self.n_variants, -1)[variants]
        stored = _COUNTS_IN_BYTE.take(packed, axis=0).reshape(len(variants), 4 * packed.shape[1])
        return stored.take(individuals, axis=1)

    @cached_property
    def _file(self) -> open_bed:
        # It holds the interpreter's lock while it decodes, so only its own threads can help.
        path = Path(self.source.path)
        return open_bed(path, self.n_individuals, self.n_variants, num_threads=N_THREADS)


def _count_variants(bed: Source, n_individuals: int) -> int:
    with bed.open() as raw:
        if raw.read(len(_MAGIC)) != _MAGIC:
            raise InputError(
                f"{bed} is not a PLINK 1 genotype file in variant-major order. "
                "Write it again with `plink2 --make-bed`."
            )
        size = raw.seek(0, io.SEEK_END)
    n_variants, left_over = divmod(size - len(_MAGIC), -(-n_individuals // 4))
    if left_over or n_variants == 0:
        raise InputError(
            f"The size of {bed} does not suit the {n_individuals:,} individuals of its .fam file. "
            "It is truncated, or the files come from different PLINK runs: copy them again."
        )
    return n_variants
