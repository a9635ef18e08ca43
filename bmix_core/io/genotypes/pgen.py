"""PLINK 2 genotypes, through its makers' library. Counts are hard calls of the first ALT allele."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from bmix_core.common import Ints
from bmix_core.errors import InputError
from bmix_core.io.genotypes.lists import variant_table
from bmix_core.io.sources import Source
from bmix_core.model.data.genotypes import MISSING, Counts

_CONVERT = "Convert it with `plink2 --make-bed`."
_READING = threading.Lock()  # a reader keeps its place in the file


@dataclass(frozen=True, eq=False)
class Pgen:
    source: Source
    n_individuals: int
    allele_offsets: np.ndarray

    @classmethod
    def open(cls, pgen: Source, pvar: Source, n_individuals: int) -> tuple[Pgen, pl.DataFrame]:
        if pgen.data is not None:
            raise InputError(f"{pgen} can be read from a disk only, not as an upload. {_CONVERT}")
        with _library(pvar) as pgenlib, pgenlib.PvarReader(os.fsencode(pvar.path)) as listed:
            rows = range(listed.get_variant_ct())

            def texts(get: Any, *allele: int) -> pl.Series:
                return pl.Series([get(row, *allele).decode(errors="replace") for row in rows])

            variants = variant_table(
                texts(listed.get_variant_id),
                texts(listed.get_variant_chrom),
                np.fromiter(map(listed.get_variant_pos, rows), float),
                texts(listed.get_allele_code, 1),
                texts(listed.get_allele_code, 0),
            )
            n_alleles = np.fromiter(map(listed.get_allele_ct, rows), np.uintp)
        opened = cls(pgen, n_individuals, np.cumulative_sum(n_alleles, include_initial=True))
        opened.read(np.array([variants.height - 1]), np.array([0]))  # finds a truncated file
        return opened, variants

    def read(self, variants: Ints, individuals: Ints) -> Counts:
        stored = np.empty((len(variants), self.n_individuals), np.int8)
        if len(variants):
            with _READING, _library(self.source):
                self._file.read_list(variants.astype(np.uint32), stored)
        counts = stored.take(individuals, axis=1)
        counts[counts < 0] = MISSING
        return counts

    @cached_property
    def _file(self) -> Any:
        import pgenlib

        return pgenlib.PgenReader(
            os.fsencode(self.source.path),
            raw_sample_ct=self.n_individuals,
            variant_ct=len(self.allele_offsets) - 1,
            allele_idx_offsets=self.allele_offsets,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Pgen, (self.source, self.n_individuals, self.allele_offsets)


@contextmanager
def _library(source: Source) -> Iterator[Any]:
    try:
        import pgenlib
    except ImportError:
        raise InputError(
            f"{source} needs the package pgenlib, which is not installed and has no build for "
            f"Windows. {_CONVERT}"
        ) from None
    try:
        yield pgenlib
    except RuntimeError as error:
        said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise InputError(
            f"{source} cannot be read: {str(said).strip().removesuffix('.')}. The .pgen, .pvar and "
            ".psam files must be whole, and come from the same PLINK run."
        ) from None
