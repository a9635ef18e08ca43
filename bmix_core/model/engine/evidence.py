"""What the data say about each variant's effects, as a precision and a score.

Up to a constant, the log likelihood of effects b is `score·b − b'·precision·b / 2`. This form
covers correlated noise, missing cells (zero precision) and contrasts without special cases.
Arrays here put variants last, so that every operation runs along contiguous memory.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from bmix_core.common import Bools, Floats, Ints
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.strata import Strata
from bmix_core.model.engine.contrasts import Contrast
from bmix_core.parallel import blocks, parallel_map

type EffectScale = Literal["effect", "z"]
_LOG_2PI = float(np.log(2 * np.pi))


@dataclass(frozen=True, eq=False)
class Evidence:
    """A block of variants. A last axis of length 1 means that all of them share the value."""

    precision: Floats
    """(traits, traits, variants or 1)"""
    score: Floats
    """(traits, variants)"""

    def take(self, rows: slice | Ints) -> Evidence:
        chosen = np.arange(self.score.shape[1])[rows]
        shared = self.precision.shape[-1] == 1
        precision = self.precision if shared else np.take(self.precision, chosen, axis=2)
        return Evidence(precision, np.take(self.score, chosen, axis=1))


@dataclass(frozen=True, eq=False)
class NullFit:
    """How a block of variants fits with no effect at all; each array is (variants,)."""

    chi_square: Floats
    largest_square: Floats
    """The largest squared z-score of any one trait, given the others' noise."""
    dimensions: Floats
    loglik: Floats


@dataclass(frozen=True, eq=False)
class Measurements:
    """Observations with the model of their noise: the source of `Evidence`."""

    observations: Observations
    noise: Floats
    """The covariance of a null variant's z-scores: the null correlation with its inflation."""
    effect_scale: EffectScale = "effect"
    contrast: Contrast | None = None
    strata: Strata | None = None
    """With these, `noise` is only that of a typical variant."""

    def __len__(self) -> int:
        return len(self.observations)

    @property
    def shares_precision(self) -> bool:
        data = self.observations
        is_uniform = self.strata is None and not data.has_missing
        return is_uniform and (self.effect_scale == "z" or not data.se_varies)

    @cached_property
    def _complete_precision(self) -> tuple[Floats, Floats]:
        everything = np.ones((len(self.noise), 1), dtype=bool)
        return _observed_precision(self.noise[None], np.zeros(1, np.int64), everything)

    def take(self, rows: Ints | slice) -> Measurements:
        return replace(self, observations=self.observations.take(rows))

    def evidence(self, rows: slice | Ints = slice(None)) -> tuple[Evidence, NullFit]:
        se = np.ascontiguousarray(self.observations.se[rows].T)
        z = np.ascontiguousarray(self.observations.beta[rows].T) / se
        observed = ~np.isnan(se)
        if self.strata is None and observed.all():
            precision, log_det = self._complete_precision
        else:
            z, se = np.where(observed, z, 0.0), np.where(observed, se, 1.0)
            covariances, stratum = self.noise[None], np.zeros(se.shape[1], np.int64)
            if self.strata is not None:
                covariances = self.strata.covariances
                stratum = self.strata.of(self.observations.take(rows))
            precision, log_det = _observed_precision(covariances, stratum, observed)
        score = multiply(precision, z)
        chi_square = np.einsum("rn,rn->n", z, score)
        log_det = log_det + 2 * np.log(se).sum(axis=0)
        dimensions = observed.sum(axis=0).astype(float)
        if self.effect_scale == "effect":
            gain = 1 / (se[:, :1] if self.shares_precision else se)
            precision, score = precision * gain[:, None] * gain, score * gain
        if self.contrast is not None:
            precision, score, explained, log_level = self.contrast.remove_level(precision, score)
            chi_square, log_det = np.maximum(chi_square - explained, 0), log_det + log_level
            dimensions = np.maximum(dimensions - 1, 0)
        loglik = -0.5 * (chi_square + log_det + dimensions * _LOG_2PI)
        squares = score**2 / np.maximum(np.einsum("rrn->rn", precision), 1e-300)
        largest = np.minimum(squares.max(axis=0), chi_square)
        return Evidence(precision, score), NullFit(chi_square, largest, dimensions, loglik)

    def null_fit(self) -> NullFit:
        """For all variants, in bounded memory."""
        work = blocks(len(self), max(200, 400_000 // len(self.noise) ** 2))
        parts = parallel_map(lambda rows: vars(self.evidence(rows)[1]).values(), work)
        return NullFit(*(np.concatenate(field) for field in zip(*parts, strict=True)))

    def output_units(self, rows: slice | Ints = slice(None)) -> Floats:
        """What turns modelled effects into the input's units, (traits or 1, variants or 1)."""
        if self.effect_scale == "effect":
            return np.ones((1, 1))
        se = self.observations.se[rows]
        if self.observations.has_missing:
            se = np.where(np.isnan(se), self.observations.median_se, se)
        return se.T


def multiply(matrices: Floats, vectors: Floats) -> Floats:
    """Each variant's matrix (rows, inner, variants or 1) times its vector (inner, variants)."""
    if matrices.shape[-1] == 1:
        return matrices[:, :, 0] @ vectors
    return np.einsum("rin,in->rn", matrices, vectors)


def _observed_precision(noise: Floats, stratum: Ints, observed: Bools) -> tuple[Floats, Floats]:
    """Invert the noise over each variant's observed traits, once per stratum and set of them."""
    packed = np.ascontiguousarray(np.packbits(observed, axis=0).T)
    keys = packed.ravel() if packed.shape[1] == 1 else packed.view(f"S{packed.shape[1]}").ravel()
    if len(noise) > 1:
        keys = np.unique(keys, return_inverse=True)[1] * len(noise) + stratum
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    masks = observed[:, first].T
    pairs = masks[:, :, None] & masks[:, None, :]
    padded = np.where(pairs, noise[stratum[first]], np.eye(len(observed)))
    inverses = (np.linalg.inv(padded) * pairs).transpose(1, 2, 0)
    return np.take(inverses, which, axis=2), np.linalg.slogdet(padded)[1][which]
