"""The design matrix of the joint regression: genotypes with the covariates taken out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bmix_core.common import Bools, Floats, Ints, Singles
from bmix_core.model.association.covariates import covariate_basis
from bmix_core.model.data.genotypes import GenotypeData, mean_counts, tile_product, tiles
from bmix_core.parallel import blocks, parallel_map

# A byte holds a count in steps of 1/64, so that a missing call can be its variant's mean.
_STEPS = 64
_CELLS_PER_TASK = 2_500_000
_GRAM_CELLS = 20_000_000
_GRAM_ROWS = 512


@dataclass(frozen=True, eq=False)
class Dosages:
    """Genotypes less their fit on the covariates, without ever storing that difference.

    `codes` is (variants, individuals), `basis` (individuals, covariates) and `coefficients`
    (variants, covariates).
    """

    codes: NDArray[np.uint8]
    basis: Floats
    coefficients: Floats

    def take(self, individuals: Ints) -> Dosages:
        codes = np.ascontiguousarray(self.codes[:, individuals])
        return Dosages(codes, self.basis[individuals], self.coefficients)

    def predict(self, effects: Floats) -> Floats:
        """Genotypes times `effects` (variants, traits), as (individuals, traits)."""
        sizes = (effects.T / _STEPS).astype(np.float32)

        def part(task: slice) -> Singles:
            total = np.zeros((len(sizes), self.codes.shape[1]), dtype=np.float32)
            for rows, columns, tile in tiles(self.codes[task], np.float32):
                total[:, columns] += sizes[:, task][:, rows] @ tile
            return total

        raw = np.sum(parallel_map(part, self._tasks()), axis=0, dtype=float).T
        return raw - self.basis @ (self.coefficients.T @ effects)

    def correlate(self, values: Floats) -> Floats:
        """Transposed genotypes times `values` (individuals, traits), as (variants, traits)."""
        singles = values.astype(np.float32)
        raw = np.zeros((len(self.codes), values.shape[1]))

        def fill(task: slice) -> None:
            for rows, columns, tile in tiles(self.codes[task], np.float32):
                raw[task][rows] += tile_product(tile, singles[columns])

        parallel_map(fill, self._tasks())
        return raw / _STEPS - self.coefficients @ (self.basis.T @ values)

    def adjusted(self, variants: slice, individuals: slice | Ints) -> Singles:
        """One piece of the matrix itself."""
        piece = self.codes[variants, individuals] * np.float32(1 / _STEPS)
        coefficients = self.coefficients[variants].astype(np.float32)
        piece -= np.dot(coefficients, self.basis[individuals].T.astype(np.float32))
        return piece

    def _tasks(self) -> list[slice]:
        return blocks(len(self.codes), max(64, _CELLS_PER_TASK // self.codes.shape[1]))


class Regression:
    """Everything that both algorithms need of the data.

    Attributes:
        squares: Each adjusted genotype's sum of squares; 0 if the variant does not vary.
        measured_sets: The distinct sets of measured traits, (sets, traits).
        set_of: Each individual's row in `measured_sets`.
    """

    def __init__(self, data: GenotypeData) -> None:
        self.phenotypes = data.phenotypes
        self.measured = ~np.isnan(data.phenotypes)
        self.n_individuals, self.n_traits = self.measured.shape
        self.n_variants = data.genotypes.n_variants
        keys = self.measured @ (1 << np.arange(self.n_traits))
        _, first, self.set_of = np.unique(keys, return_index=True, return_inverse=True)
        self.measured_sets = self.measured[first]
        basis = covariate_basis(data.covariates, np.ones(self.n_individuals, dtype=bool))
        self.degrees = self.n_individuals - basis.shape[1]
        self._trait_bases = [
            basis if rows.all() else covariate_basis(data.covariates, rows)
            for rows in self.measured.T
        ]
        self.dosages, self.squares = _load(data, basis)
        self.adjusted_phenotypes = self.remove_covariates(data.phenotypes)
        self.variances = np.square(self.adjusted_phenotypes).sum(axis=0) / self.measured.sum(axis=0)

    @cached_property
    def incomplete(self) -> tuple[Ints, Dosages]:
        """The individuals who lack a trait, and their genotypes."""
        rows = np.flatnonzero(~self.measured.all(axis=1))
        return rows, self.dosages.take(rows)

    def remove_covariates(self, values: Floats) -> Floats:
        """Each trait's residual on the covariates among those measured for it, 0 for the rest."""
        values = np.where(self.measured, values, 0)
        for trait, basis in enumerate(self._trait_bases):
            values[:, trait] -= basis @ (values[:, trait] @ basis)
        return values

    def squares_by_set(self) -> Floats:
        """`squares` split over `measured_sets`, (variants, sets)."""
        if len(self.measured_sets) == 1:
            return self.squares[:, None]
        order = np.argsort(self.set_of, kind="stable")
        starts = np.searchsorted(self.set_of[order], np.arange(len(self.measured_sets)))

        def part(rows: slice) -> Any:
            squared = np.square(self.dosages.adjusted(rows, slice(None)))
            return np.add.reduceat(squared[:, order], starts, axis=1, dtype=float)

        parts = parallel_map(part, blocks(self.n_variants, 32))
        return np.concatenate(parts) * (self.squares > 0)[:, None]

    def gram(self) -> Singles:
        """The adjusted genotypes' inner products, (variants, variants)."""
        gram = np.zeros((self.n_variants, self.n_variants), dtype=np.float32)
        for individuals in blocks(self.n_individuals, _GRAM_CELLS // self.n_variants):
            piece = self.dosages.adjusted(slice(None), individuals)
            piece[self.squares == 0] = 0
            _add_lower_products(gram, piece)
        for rows in blocks(self.n_variants, _GRAM_ROWS):
            gram[: rows.start, rows] = gram[rows, : rows.start].T
        return gram


def _add_lower_products(gram: Singles, piece: Singles) -> None:
    def add(rows: slice) -> None:
        gram[rows, rows] += piece[rows] @ piece[rows].T
        gram[rows, : rows.start] += piece[rows] @ piece[: rows.start].T

    parallel_map(add, blocks(len(gram), _GRAM_ROWS)[::-1])


def _load(data: GenotypeData, basis: Floats) -> tuple[Dosages, Floats]:
    genotypes = data.genotypes
    codes = np.empty((genotypes.n_variants, genotypes.n_individuals), dtype=np.uint8)
    coefficients = np.zeros((genotypes.n_variants, basis.shape[1]))
    raw_squares = np.zeros(genotypes.n_variants)

    def fill(block: slice) -> None:
        counts = genotypes.read(block)
        np.multiply(counts.view(np.uint8), _STEPS, out=codes[block])
        if counts.min() < 0:
            means = np.round(mean_counts(counts) * _STEPS).astype(np.uint8)
            np.copyto(codes[block], means[:, None], where=counts < 0)
        for rows, columns, tile in tiles(codes[block], np.float64):
            coefficients[block][rows] += tile @ basis[columns] / _STEPS
            raw_squares[block][rows] += np.vecdot(tile, tile) / _STEPS**2

    parallel_map(fill, genotypes.blocks)
    squares = raw_squares - np.vecdot(coefficients, coefficients)
    return Dosages(codes, basis, coefficients), np.where(squares > 1e-8 * raw_squares, squares, 0)


def measured_precisions(covariance: Floats, measured_sets: Bools) -> Floats:
    """The inverse of `covariance` over each set of traits, padded with zeros."""
    pairs = measured_sets[:, :, None] & measured_sets[:, None, :]
    return np.linalg.inv(np.where(pairs, covariance, np.eye(len(covariance)))) * pairs
