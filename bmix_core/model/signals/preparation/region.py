"""From one region's z-scores and LD to the sufficient statistics of its plausible variants."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmix_core.common import Floats, Ints, Singles
from bmix_core.model.fine_mapping import SetAside
from bmix_core.model.ld.correlations import Ld, MatrixLd
from bmix_core.model.signals import layouts
from bmix_core.model.signals.defaults import DEFAULTS
from bmix_core.model.signals.preparation import statistics
from bmix_core.model.signals.preparation.polygenic import Background, Carriers
from bmix_core.model.signals.preparation.repair import (
    against_whole_variance,
    check_against_ld,
    imputed,
    to_full_sample,
)
from bmix_core.model.signals.preparation.stepwise import (
    MAX_LEADS,
    candidates,
    evidence,
    plausible,
    stepwise,
)
from bmix_core.model.signals.preparation.unknown import Absent, Looks, completed
from bmix_core.model.signals.preparation.untyped import same_tag_odds
from bmix_core.model.signals.sampling.state import Statistics

NO_LD = "there is no LD"
LEAD_ABSENT = "its strongest variants are not in the LD"
CONTRADICTED = "many of its statistics contradict the LD"
TOO_COMPLEX = "the LD does not explain it with a few signals"
REVERSED = "its sign contradicts the LD, as if its alleles were swapped"
OUTLYING = "its size contradicts the LD"

_MOST_CONTRADICTED = 0.1
_RIDGE = 3.0  # individuals


@dataclass(frozen=True, eq=False, kw_only=True)
class Region:
    """`rows` are the study's rows of those among its `n_variants` that could be causal."""

    rows: Ints
    n_variants: int
    statistics: Statistics
    n_leads: int
    p_linked: Floats
    ld: Singles | None = None
    set_aside: tuple[SetAside, ...] = ()
    same_tag: Floats
    """From `same_tag_odds`."""
    units: Floats | float = 1.0
    """Of its effects, in standard errors: what a panel's errors drown is no effect."""
    absent: Absent | None = None
    log_null_bonus: float = 0.0
    one_signal: str | None = None
    """Why each trait is allowed only one signal, if so."""

    @cached_property
    def sparseness(self) -> Floats:
        return layouts.sparseness(self.statistics.links, self.n_variants)

    @property
    def n_bytes(self) -> int:
        return self.statistics.matrices.nbytes + 5 * len(self.rows) ** 2


def prepare(
    rows: Ints,
    z: Floats,
    n: Floats | None,
    errors_only: Floats,
    ld: Ld | None,
    background: Background | None = None,
    frequency: Floats | None = None,
    pos: np.ndarray | None = None,
    untyped: float = 0.0,
) -> Region:
    """`z` and `n` are (variants, traits), NaN where missing, and `ld` is for the same variants.

    `errors_only` is the covariance of a z-score's noise, without the `background`.
    """
    noise = errors_only if background is None else errors_only + background.typical
    z, unknown = z if ld is None else against_whole_variance(z, n), np.full(len(z), np.nan)
    minor = unknown if frequency is None else np.fmin.reduce(0.5 - abs(frequency - 0.5), axis=1)
    looks = Looks(*to_full_sample(z, n), minor, unknown if pos is None else pos)
    if ld is None:
        return _without_ld(rows, looks, noise, NO_LD)
    strength, has_ld = evidence(z, noise.diagonal()), ld.available
    present = np.flatnonzero(has_ld)
    if len(present) < 2 or strength.max() > 1.25 * strength[present].max() + 3:
        return _without_ld(rows, looks, noise, LEAD_ABSENT)
    ld = ld if len(present) == len(rows) else ld.take(present)
    rough = stepwise(z[present], ld, noise)
    kept = plausible(z[present], rough)
    full, shortfall = looks.z[present], looks.shortfall[present]

    # An estimate of the panel's noise that a contradictory statistic cannot inflate.
    expected = noise.diagonal() + np.nan_to_num(full[kept] ** 2).max(axis=0) / ld.size
    matrix, is_bad, is_reversed = check_against_ld(full, shortfall, kept, rough, ld, expected)
    set_aside = tuple(
        SetAside(int(rows[present[at]]), trait, REVERSED if is_reversed[at, trait] else OUTLYING)
        for trait, at in np.argwhere(is_bad.T).tolist()
    )
    full, shortfall, is_bad = full[kept], shortfall[kept], is_bad[kept]
    if (is_bad.sum(axis=0) > 2 + _MOST_CONTRADICTED * (~np.isnan(full)).sum(axis=0)).any():
        return _without_ld(rows, looks, noise, CONTRADICTED, np.diag(expected))
    full[is_bad] = np.nan

    # Nor can a panel vouch for the last trace of r: opposed effects on twins would fit its errors.
    carriers, singles, ridge = None, matrix.astype(np.float32), _RIDGE / ld.size
    matrix = (1 - ridge) * matrix + ridge * np.eye(len(matrix))
    if background is not None and background.per_variant.any():
        carriers = Carriers.choose(z[present], rough, ld, kept, background.per_variant)
        noise = errors_only + carriers.added_noise(ld.size)
    complete, errors = imputed(full, matrix, shortfall)
    fit = stepwise(complete, MatrixLd(singles, ld.size), noise)
    if len(fit.leads) == MAX_LEADS:
        return _without_ld(rows, looks, noise, TOO_COMPLEX, np.diag(expected))
    units = np.sqrt(fit.noise.diagonal() / noise.diagonal())
    required = statistics.significant_traits(full / np.sqrt(1 + shortfall), noise)
    further = statistics.kept_at_the_lead(np.where(shortfall == 0, full, np.nan), fit, noise)
    if carriers is None:
        noise = fit.noise
        weights, matrices = np.linalg.inv(noise).astype(float)[None], matrix[None]
    else:
        noise = fit.noise - noise + errors_only
        full, weights, matrices = carriers.removed(full, matrix, noise)
        complete, errors = imputed(full, matrices[0], shortfall)
    further += statistics.lost_by_imputing(weights.sum(axis=0), errors)
    data = statistics.assemble(
        complete,
        noise,
        weights,
        matrices,
        further,
        linked=singles,
        required=required,
    )
    return Region(
        rows=rows[present[kept]],
        n_variants=len(rows),
        statistics=statistics.in_units(data, units),
        n_leads=len(fit.leads),
        p_linked=layouts.share_linked(rough.columns if len(rough.leads) else matrix),
        ld=singles,
        units=units,
        set_aside=set_aside,
        absent=Absent.of(rows, looks.standardised(fit.noise), has_ld, present[kept], singles),
        same_tag=same_tag_odds(singles, z, has_ld, untyped),
    )


def _without_ld(
    rows: Ints, looks: Looks, noise: Floats, reason: str, wider: Floats | None = None
) -> Region:
    """With one signal per trait, LD drops out of each trait's likelihood.

    Between traits it would not, so they are taken as independent. That would count the evidence
    against "no signal" twice where their noise is correlated, which the bonus makes good. `wider`
    takes the place of the noise where the statistics disagree.
    """
    required = statistics.significant_traits(looks.z / np.sqrt(1 + looks.shortfall), noise)
    noise = noise if wider is None else wider
    variances, looks = noise.diagonal(), looks.standardised(noise)
    z, is_known = completed(looks) * np.sqrt(variances), ~np.isnan(looks.z)
    overall = evidence(z, variances)
    each = [evidence(z[:, [trait]], variances[[trait]]) for trait in range(len(noise))]
    kept, top = candidates([overall, *each]), z[overall.argmax()]
    guess = _apparent_ld(looks.z[kept], looks.z[kept])
    is_whole = is_known[:, is_known.any(axis=0)].all(axis=1)
    terms = np.diag(variances), np.diag(1 / variances)[None], np.eye(len(kept))[None]
    data = statistics.assemble(z[kept], *terms, linked=guess, required=required)
    return Region(
        rows=rows[kept],
        n_variants=len(rows),
        statistics=data._replace(per_trait=1),
        n_leads=1 + int((np.array(each).max(axis=1) > 5).sum()) // 2,
        p_linked=layouts.share_linked(_apparent_ld(looks.z[np.abs(z).argmax(axis=0)], looks.z)),
        same_tag=same_tag_odds(guess[:, is_whole[kept]], looks.z, is_whole, DEFAULTS.untyped),
        log_null_bonus=max(0, top @ (top / variances - np.linalg.solve(noise, top)) / 2),
        one_signal=reason,
    )


def _apparent_ld(first: Floats, second: Floats) -> Floats:
    """If one of two variants causes a trait's signal, the ratio of their z-scores is their r."""
    squares = zip(first.T**2, second.T**2, strict=True)
    larger = sum(np.nan_to_num(np.maximum.outer(a, b)) for a, b in squares)
    return np.nan_to_num(first) @ np.nan_to_num(second).T / np.maximum(larger, 1e-9)
