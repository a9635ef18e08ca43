"""Reconciling z-scores with each other's samples, and with LD from other people."""

import numpy as np

from bmix_core.common import Bools, Floats, Ints
from bmix_core.model.ld.correlations import Ld
from bmix_core.model.signals.preparation.stepwise import Stepwise, evidence

# Added to the LD's diagonal: a panel cannot vouch for any finer relation between variants.
_RIDGE = 0.05
_IMPUTING_RIDGE = 0.01
_FLIP_EVIDENCE = 5.0
_OUTLIER_Z = 5.0
_FULL_SAMPLE = 0.97
_SMALLEST_SAMPLE = 0.05
_SUSPECTS = 40  # beside the leads
_WITNESSES_EACH = 2


def check_against_ld(
    z: Floats, shortfall: Floats, kept: Ints, fit: Stepwise, ld: Ld, variances: Floats
) -> tuple[Floats, Bools, Bools]:
    """The LD among the `kept` variants, and the `contradictions` of all. Exact LD has none."""
    is_panel = np.isfinite(ld.size)
    checked = np.union1d(kept, _witnesses(fit, ld)) if is_panel else kept
    matrix = ld.correlations(checked).astype(float)
    np.fill_diagonal(matrix, 1)
    is_bad, is_reversed = np.zeros((2, *z.shape), bool)
    if is_panel:
        found = contradictions(z[checked], matrix, variances, shortfall[checked])
        is_bad[checked], is_reversed[checked] = found
    own = np.searchsorted(checked, kept)
    return matrix[np.ix_(own, own)], is_bad, is_reversed


def _witnesses(fit: Stepwise, ld: Ld) -> Ints:
    """The closest proxies of the variants that could pass for signals.

    Swapped alleles make one variant stand out. Those that would contradict it do not.
    """
    strongest = np.argsort(-evidence(fit.residuals, fit.noise.diagonal()), kind="stable")
    suspects = np.union1d(fit.leads, strongest[:_SUSPECTS])
    r2 = ld.correlations(suspects, np.arange(len(strongest))) ** 2
    last = min(_WITNESSES_EACH, len(strongest) - 1)  # Each is also its own closest.
    return np.argpartition(-r2, last, axis=1)[:, : last + 1].ravel()


def contradictions(z: Floats, ld: Floats, variances: Floats, shortfall: Floats) -> Bools:
    """Which z-scores their trait's others contradict, and which of those look reversed.

    Each is compared with its prediction from the rest, allowing that the variant may be causal
    and that its sample may be smaller: `shortfall` is the variance that this adds. It and both
    answers are (variants, traits) like `z`, which is NaN where missing.
    """
    found = np.zeros((2, *z.shape), bool)
    # The inverse takes most of the time, and traits with the same gaps can share it.
    inverses: dict[bytes, Floats] = {}
    for trait in np.flatnonzero(~np.isnan(z).all(axis=0)):
        known = np.flatnonzero(~np.isnan(z[:, trait]))
        ridge = _RIDGE + shortfall[known, trait]
        if (gaps := known.tobytes() + ridge.tobytes()) not in inverses:
            inverses[gaps] = np.linalg.inv(ld[np.ix_(known, known)] + np.diag(ridge))
        found[:, known, trait] = _worst_first(z[known, trait], inverses[gaps], variances[trait])
    return found


def _worst_first(z: Floats, inverse: Floats, variance: float) -> tuple[Bools, Bools]:
    """One at a time, since a contradictory z-score also spoils its neighbours' predictions."""
    is_bad, is_reversed = np.zeros((2, len(z)), bool)
    for _ in range(len(z) // 2):
        left = 1 / np.where(is_bad, 1, inverse.diagonal())
        miss = inverse @ z * left
        predicted = z - miss
        spread = left * variance + left**2 * np.maximum(np.minimum(z**2, predicted**2), 9)
        reversal = -2 * z * predicted / spread - _FLIP_EVIDENCE
        # A variant that its neighbours predict poorly may be a signal of its own, of any size.
        outlier = (miss**2 / (left * variance + left**2 * np.maximum(z**2, 16)) - _OUTLIER_Z**2) / 2
        is_suspect = (np.maximum(reversal, outlier) > 0) & ~is_bad
        if not is_suspect.any():
            break
        worst = int(np.where(is_suspect, miss**2 / left, 0).argmax())
        is_bad[worst], is_reversed[worst] = True, reversal[worst] > 0
        inverse = inverse - np.outer(inverse[worst], inverse[worst] * left[worst])
    return is_bad, is_reversed


def _impute(z: Floats, ld: Floats, shortfall: Floats) -> tuple[Floats, Floats]:
    """One trait's z-scores as the whole sample would give them, and the covariance of their error.

    Variants with a smaller sample may lack the same people or different ones, so half of the
    variance of their `shortfall` follows the LD.
    """
    known = ~np.isnan(z)
    root = np.sqrt(shortfall[known])
    covariance = ld[np.ix_(known, known)] * (1 + np.outer(root, root) / 2)
    covariance += np.diag(_IMPUTING_RIDGE + root**2 / 2)
    weights = np.linalg.solve(covariance, ld[known])
    return z[known] @ weights, ld - ld[:, known] @ weights


def to_full_sample(z: Floats, n: Floats | None) -> tuple[Floats, Floats]:
    """The z-scores scaled up to the full sample, and the variance that this adds to each."""
    share = _sample_shares(n, z.shape)
    share[np.minimum(share, 1 / share) >= _FULL_SAMPLE] = 1
    return np.where(share >= _SMALLEST_SAMPLE, z / np.sqrt(share), np.nan), np.abs(1 / share - 1)


def against_whole_variance(z: Floats, n: Floats | None) -> Floats:
    """A strong variant has shrunk its own standard error."""
    return z if n is None else z / np.sqrt(1 + z**2 / np.where(n > 0, n, np.inf))


def _sample_shares(n: Floats | None, shape: tuple[int, ...]) -> Floats:
    """Each result's share of its trait's usual sample; 1 where unknown."""
    if n is None:
        return np.ones(shape)
    ordered = np.sort(np.nan_to_num(n), axis=0)
    usual = ordered[-1 - np.count_nonzero(ordered, axis=0) // 10, np.arange(shape[1])]
    return np.where(n > 0, n / np.maximum(usual, 1), 1).astype(float)


def imputed(z: Floats, ld: Floats, shortfall: Floats) -> tuple[Floats, dict[int, Floats]]:
    """Complete z-scores, and the covariance of their errors for each trait that has any."""
    z, errors = z.copy(), {}
    for trait in np.flatnonzero((np.isnan(z) | (shortfall > 0)).any(axis=0)).tolist():
        z[:, trait], errors[trait] = _impute(z[:, trait], ld, shortfall[:, trait])
    return z, errors
