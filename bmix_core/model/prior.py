"""The mixture prior: a point mass at zero, plus every pattern at every scale."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bmix_core.common import Floats
from bmix_core.errors import InputError

NULL = "null"
NO_EFFECT = "no_effect"
TOO_SMALL = "too_small"
# Each would collide with a name in the results.
_RESERVED_NAMES = (NULL, NO_EFFECT, TOO_SMALL, "pleiotropy")
_ROUNDING = 1e-6
_RANK_TOLERANCE = 1e-11


class Prior:
    """A mixture of zero-mean normals over one variant's effects. The null is implied.

    Args:
        patterns: Name to covariance matrix, (traits, traits).
        scales: A component is a pattern times a squared scale.
        weights: Per pattern, its total weight or one weight per scale. Equal by default.
        null_weight: The weight of no effect. By default, what `weights` leave of 1.

    Components are ordered with the null first, then pattern by pattern, scale by scale.
    `absence` is, per pattern, the chance that the effect in any one trait is left out.
    """

    def __init__(
        self,
        patterns: Mapping[str, ArrayLike],
        scales: ArrayLike = (1.0,),
        weights: Mapping[str, ArrayLike] | None = None,
        null_weight: float | None = None,
    ) -> None:
        self.covariances = check_patterns(patterns)
        self.names = tuple(patterns)
        self.scales = np.atleast_1d(as_numbers(scales, "The prior's scales"))
        if self.scales.ndim != 1 or self.scales.size == 0 or (self.scales <= 0).any():
            raise InputError("The prior's scales must be a list of positive numbers.")
        self.component_weights = self._check_weights(weights, null_weight)
        self.absence = np.zeros(len(self.names))

    @classmethod
    def of_loadings(cls, loadings: Floats) -> Prior:
        """One normal with all the weight, without the checks that would slow an inner loop."""
        prior = object.__new__(cls)
        prior.names, prior.covariances = ("only",), (loadings @ loadings.T)[None]
        prior.scales, prior.absence = np.ones(1), np.zeros(1)
        prior.component_weights, prior.loadings = np.array([0.0, 1.0]), (loadings,)
        return prior

    @property
    def n_traits(self) -> int:
        return self.covariances.shape[1]

    @property
    def patterns(self) -> dict[str, Floats]:
        return dict(zip(self.names, self.covariances, strict=True))

    @property
    def null_weight(self) -> float:
        return float(self.component_weights[0])

    @property
    def scale_weights(self) -> Floats:
        """The weights of the non-null components, (patterns, scales)."""
        return self.component_weights[1:].reshape(len(self.names), -1)

    @property
    def pattern_weights(self) -> Floats:
        """Weights summed over scales, null first."""
        return np.append(self.null_weight, self.scale_weights.sum(axis=1))

    @property
    def component_sd(self) -> Floats:
        """Each component's effect SD in each trait, (components, traits), null first."""
        pattern_sd = np.sqrt(np.diagonal(self.covariances, axis1=1, axis2=2))
        scaled = pattern_sd[:, None, :] * self.scales[None, :, None]
        return np.vstack([np.zeros(self.n_traits), scaled.reshape(-1, self.n_traits)])

    @cached_property
    def loadings(self) -> tuple[Floats, ...]:
        """Per pattern, a (traits, rank) matrix whose outer product is the pattern."""
        return tuple(factorise(covariance) for covariance in self.covariances)

    def with_weights(self, component_weights: ArrayLike) -> Prior:
        """The same components with other weights, null first; they are rescaled to sum to 1."""
        weights = np.asarray(component_weights, dtype=float).reshape(self.component_weights.shape)
        reweighted = copy(self)
        reweighted.component_weights = weights / weights.sum()
        return reweighted

    def with_absence(self, absence: ArrayLike) -> Prior:
        changed = copy(self)
        changed.absence = as_numbers(absence, "The absence", shape=self.absence.shape)
        if ((changed.absence < 0) | (changed.absence >= 1)).any():
            raise InputError("The absence must be at least 0 and below 1.")
        return changed

    def with_covariances(self, covariances: Floats) -> Prior:
        """The same names, scales and weights over other matrices."""
        prior = Prior(dict(zip(self.names, covariances, strict=True)), self.scales)
        return prior.with_weights(self.component_weights)

    def to_dict(self) -> dict[str, Any]:
        """The constructor's arguments as plain lists."""
        return {
            "patterns": dict(zip(self.names, self.covariances.tolist(), strict=True)),
            "scales": self.scales.tolist(),
            "weights": dict(zip(self.names, self.scale_weights.tolist(), strict=True)),
            "null_weight": self.null_weight,
        }

    def __repr__(self) -> str:
        return f"Prior({self.n_traits} traits, patterns {self.names}, {self.scales.size} scales)"

    def _check_weights(
        self, weights: Mapping[str, ArrayLike] | None, null_weight: float | None
    ) -> Floats:
        n_patterns, n_scales = len(self.names), self.scales.size
        if null_weight is not None:
            null_weight = float(as_numbers(null_weight, "The null weight", shape=()))
        if weights is None:
            share = 1 / (n_patterns + 1) if null_weight is None else (1 - null_weight) / n_patterns
            weights = dict.fromkeys(self.names, share)
        if not isinstance(weights, Mapping) or set(weights) != set(self.names):
            raise InputError(f"Give a weight for each pattern, by name: {', '.join(self.names)}.")
        rows = []
        for name in self.names:
            row = as_numbers(weights[name], f"The weight of pattern '{name}'").ravel()
            if row.size not in (1, n_scales):
                raise InputError(
                    f"Pattern '{name}' has {row.size} weights; give one, or one for each of the "
                    f"{n_scales} scales."
                )
            rows.append(row if row.size == n_scales else np.full(n_scales, row[0] / n_scales))
        if null_weight is None:
            null_weight = max(0.0, 1 - float(np.sum(rows)))
        combined = np.append(null_weight, rows)
        if (combined < 0).any() or combined.sum() == 0:
            raise InputError("The prior's weights must not be negative, nor all zero.")
        # Dividing again would change the last digit of weights that are saved and read back.
        return combined if abs(combined.sum() - 1) < 1e-12 else combined / combined.sum()


def as_numbers(values: Any, what: str, *, shape: tuple[int, ...] | None = None) -> Floats:
    """`values` as finite floats, or an error that begins with `what`."""
    try:
        numbers = np.array(values, dtype=float)
    except TypeError, ValueError:
        raise InputError(f"{what} must hold only numbers, in rows of equal length.") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"{what} must not hold missing or infinite values.")
    if shape is not None and numbers.shape != shape:
        raise InputError(f"{what} has shape {numbers.shape}, but shape {shape} is needed.")
    return numbers


def check_patterns(patterns: Mapping[str, ArrayLike]) -> Floats:
    """Stack named covariance matrices, naming the first that is not one."""
    if not isinstance(patterns, Mapping) or not patterns:
        raise InputError("A prior needs at least one pattern, as a name and a covariance matrix.")
    matrices: list[Floats] = []
    for name, values in patterns.items():
        if not isinstance(name, str) or not name or name in _RESERVED_NAMES:
            raise InputError(f"A pattern cannot be named '{name}'. Choose another name.")
        matrix = as_numbers(values, f"Pattern '{name}'")
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.size == 0:
            raise InputError(f"Pattern '{name}' has shape {matrix.shape}; it must be square.")
        if matrices and matrix.shape != matrices[0].shape:
            raise InputError(
                f"Pattern '{name}' is for {len(matrix)} traits, but the first pattern is for "
                f"{len(matrices[0])}. All patterns need one row per trait."
            )
        matrices.append(_check_covariance(matrix, name))
    return np.array(matrices)


def _check_covariance(matrix: Floats, name: str) -> Floats:
    if not matrix.any():
        raise InputError(f"Pattern '{name}' is all zero. Remove it: the null is always included.")
    variances = np.diag(matrix)
    sd = np.sqrt(np.where(variances > 0, variances, np.abs(matrix).max()))
    standardised = matrix / np.outer(sd, sd)
    if np.abs(standardised - standardised.T).max() > _ROUNDING:
        raise InputError(f"Pattern '{name}' is not symmetric, so it is not a covariance matrix.")
    if (variances < 0).any() or np.linalg.eigvalsh(standardised)[0] < -_ROUNDING * len(matrix):
        raise InputError(
            f"Pattern '{name}' is not positive semi-definite: it implies a negative variance. "
            "Check that its variances are not negative and its correlations lie in [-1, 1]."
        )
    return (matrix + matrix.T) / 2


def factorise(covariance: Floats) -> Floats:
    """Loadings (traits, rank) of a covariance, exactly zero in traits without variance."""
    sd = np.sqrt(np.diag(covariance))
    support = np.flatnonzero(sd)
    # The rank is judged on the correlation, so that it does not depend on the traits' units.
    correlation = covariance[np.ix_(support, support)] / np.outer(sd[support], sd[support])
    values, vectors = np.linalg.eigh(correlation)
    kept = values > _RANK_TOLERANCE * len(support)
    loadings = np.zeros((len(sd), kept.sum()))
    loadings[support] = sd[support, None] * vectors[:, kept] * np.sqrt(values[kept])
    return loadings


def equicorrelation(n_traits: int, correlation: float) -> Floats:
    """Unit variances with one correlation between every pair of traits."""
    return np.where(np.eye(n_traits, dtype=bool), 1.0, correlation)


LECTURE_CORRELATIONS = {"M3": 1.0, "M4": 0.1, "M5": 0.5, "M6": 0.8}


def lecture_prior(
    effect_variance: float = 2.0, weights: Sequence[float] | None = None, n_traits: int = 2
) -> Prior:
    """The lecture's seven patterns: none, first trait, second trait, and four shared ones.

    `weights` run from M0 to M6 and are equal by default. With more than two traits, the shared
    patterns correlate all of them.
    """
    if n_traits < 2:
        raise InputError("The lecture's prior needs two traits or more. Use the automatic prior.")
    if not effect_variance > 0:
        raise InputError(f"The effect variance must be positive, not {effect_variance}.")
    single = np.eye(n_traits)
    shapes = {"M1": np.diag(single[0]), "M2": np.diag(single[1])} | {
        name: equicorrelation(n_traits, value) for name, value in LECTURE_CORRELATIONS.items()
    }
    given = as_numbers(np.ones(7) if weights is None else weights, "The weights", shape=(7,))
    return Prior(
        {name: effect_variance * shape for name, shape in shapes.items()},
        weights=dict(zip(shapes, given[1:], strict=True)),
        null_weight=given[0],
    )
