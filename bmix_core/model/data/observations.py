"""Effect estimates and their standard errors, checked once at the boundary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bmix_core.common import Bools, Floats, Ints, Singles
from bmix_core.errors import InputError
from bmix_core.model.prior import as_numbers

MAX_TRAITS = 100
MAX_Z = 1e7
_CELLS = ("beta", "se", "stated_se", "n", "frequency", "set_aside")


@dataclass(frozen=True, eq=False)
class Observations:
    """Clean arrays of shape (variants, traits); a missing cell is NaN in both."""

    traits: tuple[str, ...]
    beta: Floats
    se: Floats
    n_invalid: int = 0
    """Cells that had an estimate but were set missing."""
    z_only: bool = False
    df: Any = None
    """The degrees of freedom for which `se` was widened."""
    stated_se: Floats | None = None
    """`se` before it was widened, for those or for the tails of sparse statistics."""
    n: Singles | None = None
    """Each cell's sample size, NaN where unknown."""
    frequency: Singles | None = None
    """Of the effect allele, likewise."""
    set_aside: Bools | None = None
    """Cells made missing because their statistic is too sparse to be normal."""
    regions: Ints | None = None
    """Per variant; those with the same number may repeat one signal through LD."""

    def __len__(self) -> int:
        return len(self.beta)

    @property
    def z(self) -> Floats:
        return self.beta / self.se

    @cached_property
    def median_se(self) -> Floats:
        """Per trait; 1 for a trait with no estimate."""
        columns = (column[~np.isnan(column)] for column in self.se.T)
        return np.array([np.median(column) if column.size else 1.0 for column in columns])

    @cached_property
    def se_varies(self) -> bool:
        """Whether any trait's standard error differs between variants."""
        return any(np.fmax.reduce(column) > np.fmin.reduce(column) for column in self.se.T)

    @cached_property
    def has_missing(self) -> bool:
        return bool(np.isnan(self.se).any())

    @property
    def minor_copies(self) -> Singles | None:
        if self.n is None or self.frequency is None:
            return None
        return 2 * self.n * np.minimum(self.frequency, 1 - self.frequency)

    def allowing_for(self, df: ArrayLike | None) -> Observations:
        """With standard errors widened for these degrees of freedom, if any."""
        if df is None:
            return self
        df = by_columns(self.traits, df, "The degrees of freedom")
        return replace(self, se=_allow_for_t(self.beta, self.se, df), df=df, stated_se=self.se)

    def take(self, rows: Ints | slice) -> Observations:
        taken: dict[str, Any] = {name: x[rows] for name, x in self._arrays(*_CELLS, "regions")}
        return replace(self, n_invalid=0, **taken)

    def select(self, traits: tuple[str, ...]) -> Observations:
        order = [self.traits.index(trait) for trait in traits]
        chosen: dict[str, Any] = {name: x[:, order] for name, x in self._arrays(*_CELLS)}
        return replace(self, traits=traits, **chosen)

    def joined(self, other: Observations) -> Observations:
        """Both sets of variants, the first counting as unlinked."""
        stacked: dict[str, Any] = dict.fromkeys(_CELLS)
        for name, mine in self._arrays(*_CELLS):
            theirs = getattr(other, name)
            stacked[name] = None if theirs is None else np.vstack([mine, theirs])
        regions = None if other.regions is None else np.append(~np.arange(len(self)), other.regions)
        return replace(self, regions=regions, **stacked)

    def _arrays(self, *names: str) -> list[tuple[str, np.ndarray]]:
        return [(name, x) for name in names if (x := getattr(self, name)) is not None]


def check_observations(
    beta: Any,
    se: ArrayLike | None,
    traits: Sequence[str] | None = None,
    *,
    n: ArrayLike | None = None,
    frequency: ArrayLike | None = None,
) -> Observations:
    """Validate a caller's arrays or data frames. Without `se`, `beta` holds z-scores."""
    estimates = _as_matrix(beta, "beta")
    errors = np.ones_like(estimates) if se is None else _as_matrix(se, "se")
    if errors.shape != estimates.shape:
        raise InputError(
            f"beta has shape {estimates.shape} but se has shape {errors.shape}. "
            "Both need one row per variant and one column per trait."
        )
    _check_same_order(beta, se)
    names = _trait_names(
        getattr(beta, "columns", None) if traits is None else traits, estimates.shape[1]
    )
    usable = np.isfinite(estimates) & np.isfinite(errors) & (errors > 0)
    n_invalid = int((~usable & ~np.isnan(estimates)).sum())
    if not usable.any():
        raise InputError("No cell has both an effect and a positive standard error.")
    if not (usable | (np.isnan(estimates) & np.isnan(errors))).all():
        estimates, errors = np.where(usable, estimates, np.nan), np.where(usable, errors, np.nan)
    absurd = np.abs(estimates) / MAX_Z > errors
    if absurd.any():
        row, column = np.argwhere(absurd)[0]
        raise InputError(
            f"Variant {row + 1}, trait '{names[column]}': the effect {estimates[row, column]:g} is "
            f"over {MAX_Z:g} times its standard error. Check that column, or remove the row."
        )
    sizes = _per_cell(n, names, errors.shape, "n")
    frequencies = _per_cell(frequency, names, errors.shape, "frequency")
    return Observations(
        names, estimates, errors, n_invalid, se is None, n=sizes, frequency=frequencies
    )


def _per_cell(
    values: ArrayLike | None, traits: Sequence[str], shape: tuple[int, ...], name: str
) -> Singles | None:
    if values is None:
        return None
    if np.ndim(values) == 2:
        values = by_columns(traits, values, name)
    try:
        cells = np.asarray(values, dtype=np.float32)
        return np.broadcast_to(cells[:, None] if cells.shape == shape[:1] else cells, shape)
    except TypeError, ValueError:
        raise InputError(f"{name} needs a number for each cell, variant or trait.") from None


def per_trait(values: ArrayLike, n_traits: int, what: str) -> Floats:
    """One positive number for each trait, from one number or a list."""
    numbers = as_numbers(values, what).ravel()
    if numbers.size not in (1, n_traits) or (numbers <= 0).any():
        raise InputError(
            f"{what} must be one positive number, or one for each of the {n_traits} traits, "
            f"not {numbers.tolist()}."
        )
    return np.broadcast_to(numbers, n_traits).copy()


def in_order_of(traits: Sequence[str], values: Any, what: str) -> Any:
    """A pandas series or square frame by its labels. Anything else is in that order already."""
    if not hasattr(values, "iloc"):
        return values
    if values.ndim == 2:
        values = by_columns(traits, values, what)
    return by_columns(traits, values.T, what).T


def by_columns(traits: Sequence[str], values: Any, what: str) -> Any:
    """The last axis of a frame in the order of `traits`, if it and the traits have names."""
    if not hasattr(values, "iloc"):
        return values
    labels = [str(label) for label in values.axes[-1]]
    for spell in (str, str.lower):
        spelled = list(map(spell, labels))
        if all(spelled.count(spell(trait)) == 1 for trait in traits):
            order = [spelled.index(spell(trait)) for trait in traits]
            return values.take(order, axis=values.ndim - 1)
    if all(map(str.isdigit, labels)) or tuple(traits) == _trait_names(None, len(traits)):
        return values
    raise InputError(
        f"{what} is labelled {', '.join(labels[:20])}, but the traits are {', '.join(traits)}. "
        "Use the traits' names, or an array in their order."
    )


def _as_matrix(values: ArrayLike, name: str) -> Floats:
    try:
        matrix = np.asarray(values, dtype=float)
    except TypeError, ValueError:
        raise InputError(f"{name} must hold only numbers, with NaN for missing cells.") from None
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(f"{name} has shape {matrix.shape}; it must be (variants, traits).")
    if matrix.shape[1] > MAX_TRAITS:
        raise InputError(
            f"{name} has {matrix.shape[1]} columns, and the limit is {MAX_TRAITS} traits. "
            "Variants go in rows and traits in columns."
        )
    return matrix


def _check_same_order(beta: Any, se: Any) -> None:
    """Cells are paired by position, which is wrong for frames with permuted labels."""
    for axis in ("columns", "index"):
        first, second = getattr(beta, axis, None), getattr(se, axis, None)
        if first is None or second is None or callable(first) or callable(second):
            continue
        if not np.array_equal(first, second) and set(first) == set(second):
            raise InputError(f"beta and se have the same {axis} in another order. Sort them alike.")


def _trait_names(given: Sequence[str] | None, n_traits: int) -> tuple[str, ...]:
    if given is None:
        return tuple(f"T{number}" for number in range(1, n_traits + 1))
    names = tuple(str(name) for name in given)
    if len(names) != n_traits or len(set(names)) != n_traits:
        raise InputError(f"{n_traits} distinct trait names are needed, not {list(names)}.")
    return names


def _allow_for_t(beta: Floats, se: Floats, df: ArrayLike) -> Floats:
    """Widen the standard errors so that beta/se, read as normal, has its t test's P."""
    try:
        per_cell = np.broadcast_to(np.asarray(df, dtype=float), se.shape)
    except ValueError:
        raise InputError(
            "Give the degrees of freedom as one number, one per trait, or one per cell."
        ) from None
    observed = ~np.isnan(se)
    if not (per_cell[observed] > 0).all():
        raise InputError("The degrees of freedom must be positive.")
    cells = observed & np.isfinite(per_cell)
    widened = se.copy()
    widened[cells] *= _t_to_normal_ratio(np.abs(beta[cells] / se[cells]), per_cell[cells])
    return widened


def _t_to_normal_ratio(t: Floats, df: Floats) -> Floats:
    """t divided by the z with the same tail probability, for t >= 0."""
    # Near zero both are linear in the probability, so the ratio is that of the densities.
    log_beta = special.betaln(df / 2, 0.5)
    ratio = np.exp(log_beta) * np.sqrt(df / (2 * np.pi))
    away = t > 1e-4
    t, df, log_beta = t[away], df[away], log_beta[away]
    tail = special.stdtr(df, -t)
    # Where the tail underflows: the first term of the incomplete beta's continued fraction.
    x = df / (df + t**2)
    far_log_tail = (
        special.xlogy(df / 2, x)
        + 0.5 * np.log(t**2 / (df + t**2))
        - np.log(df)
        - log_beta
        - np.log1p(-x * (df + 1) / (df + 2))
    )
    log_tail = np.where(tail > 1e-300, np.log(np.maximum(tail, 1e-300)), far_log_tail)
    ratio[away] = t / -special.ndtri_exp(log_tail)
    return ratio
