"""How far numbers were rounded, and effects refined by a more precise test statistic."""

from dataclasses import dataclass

import numpy as np

from bmix_core.common import Bools, Floats

_MANY_DIGITS = 6  # as good as exact, and all that a single-precision float shows
_SAMPLE = 1000
_MIN_ROWS = 100  # fewer may be round by chance, or typed by hand
_WORTH_REFINING = 0.02  # uncertainty of z


@dataclass(frozen=True)
class Rounded:
    """Values, and how far each may be from the number that was rounded."""

    value: Floats
    error: Floats

    def __getitem__(self, rows: np.ndarray) -> Rounded:
        return Rounded(self.value[rows], self.error[rows])


def _digits(size: Floats) -> tuple[Floats, Floats]:
    """The significant digits that positive numbers show, and the power of ten of the first."""
    power = np.floor(np.log10(size) + 1e-7)
    scaled, digits = size / 10**power, np.full(len(size), float(_MANY_DIGITS))
    for count in range(_MANY_DIGITS - 1, 0, -1):
        whole = scaled * 10 ** (count - 1)
        digits[np.abs(whole - np.rint(whole)) < 2e-7 * whole] = count
    return digits, power


def apparent_error(values: Floats) -> Floats:
    """Half of each number's last digit: an upper bound, since final zeros do not show."""
    digits, power = _digits(np.abs(values))
    return np.where(values == 0, np.inf, 0.5 * 10 ** (power + 1 - digits))


def column_error(values: Floats) -> Floats | None:
    """The rounding error of each value, judged with the rest of its column; None if negligible."""
    sample = np.abs(values[:: max(1, len(values) // _SAMPLE)])
    digits, power = _digits(sample[(sample > 0) & np.isfinite(sample)])
    if not len(digits) or np.median(digits) >= _MANY_DIGITS - 1:
        return None
    # Programs round to a number of decimals or of significant digits. Either may hold here.
    by_decimals = 0.5 * 10 ** np.quantile(power + 1 - digits, 0.1, method="lower")
    by_digits = 0.5 * 10 ** (np.floor(np.log10(np.abs(values))) + 1 - digits.max())
    return np.maximum(by_decimals, by_digits)


def widen(beta: Floats, se: Floats) -> int:
    """Raise in place, to the most it may have been, each standard error with one coarse digit.

    Only where effects and errors are both rounded to the same decimals: an error of exactly 0.1
    beside precise effects was not rounded. Returns how many were raised.
    """
    if np.count_nonzero(se > 0) < _MIN_ROWS or (for_se := column_error(se)) is None:
        return 0
    for_beta = column_error(beta)
    unit = np.nanmin(for_se)
    if for_beta is None or unit > 0.01 or not np.isclose(np.nanmin(for_beta), unit, atol=0):
        return 0
    coarse = (se > 0) & (unit > 0.1 * se)
    if np.nanmin(se) == np.nanmax(se):
        return 0
    se[coarse] += unit
    return int(coarse.sum())


def in_doubt(beta: Rounded, se: Rounded) -> Bools:
    """Where rounding leaves beta/se uncertain enough to matter."""
    return beta.error * se.value + np.abs(beta.value) * se.error >= _WORTH_REFINING * se.value**2


def refine(beta: Rounded, se: Rounded, size: Rounded) -> tuple[Bools, Floats, Floats]:
    """Where rounding explains why |beta|/se is not the more precise |z|, `size`.

    Also gives the nearest |beta| and se whose ratio it is, each moved as far as it is uncertain.
    """
    effect, z = np.abs(beta.value), size.value
    low = np.maximum(effect - beta.error, 0) / (se.value + se.error)
    high = (effect + beta.error) / np.maximum(se.value - se.error, 0)
    differs = ~(np.abs(effect / se.value - z) <= size.error + _WORTH_REFINING / 4)
    is_explained = (z + size.error >= low * (1 - 1e-6)) & (z - size.error <= high * (1 + 1e-6))
    for_beta, for_se = beta.error**2 + 1e-12 * se.error**2, se.error**2
    start = np.maximum(se.value, se.error / 2)  # an error of 0.000 is still positive
    refined = (start * for_beta + z * effect * for_se) / (for_beta + z**2 * for_se)
    is_better = differs & is_explained & (2 * size.error < high - low) & (refined > 0)
    return is_better, z * refined, refined
