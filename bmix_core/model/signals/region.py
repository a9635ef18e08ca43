"""From one region's z-scores and LD to the sufficient statistics of its plausible variants."""

from dataclasses import dataclass

import numpy as np

from bmix_core.common import Floats, Ints, Singles
from bmix_core.model.fine_mapping import SIGNIFICANT_Z, SetAside
from bmix_core.model.ld.correlations import Ld, MatrixLd
from bmix_core.model.signals.layouts import crowding, link_classes, share_linked
from bmix_core.model.signals.polygenic import Background, Carriers
from bmix_core.model.signals.prior import MAX_SIGNALS
from bmix_core.model.signals.repair import (
    against_whole_variance,
    check_against_ld,
    imputed,
    to_full_sample,
)
from bmix_core.model.signals.sampling.state import Statistics
from bmix_core.model.signals.stepwise import (
    MAX_LEADS,
    Stepwise,
    candidates,
    evidence,
    plausible,
    stepwise,
)
from bmix_core.model.signals.unknown import Absent, Looks, completed
from bmix_core.model.signals.untyped import same_tag_odds

NO_LD = "there is no LD"
LEAD_ABSENT = "its strongest variants are not in the LD"
CONTRADICTED = "many of its statistics contradict the LD"
TOO_COMPLEX = "the LD does not explain it with a few signals"
REVERSED = "its sign contradicts the LD, as if its alleles were swapped"
OUTLYING = "its size contradicts the LD"

_MOST_CONTRADICTED = 0.1
_MATERIAL = 1.5  # times the noise

type _Sharper = tuple[Floats, Floats, Floats]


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
    absent: Absent | None = None
    log_null_bonus: float = 0.0
    one_signal: str | None = None
    """Why each trait is allowed only one signal, if so."""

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
    pos: Ints | None = None,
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
    small_effects = np.zeros_like(noise) if background is None else background.per_variant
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
        return _without_ld(rows, looks, noise, CONTRADICTED, np.sqrt(expected))
    full[is_bad] = np.nan

    carriers = None
    if small_effects.any():
        carriers = Carriers.choose(z[present], rough, ld, kept, small_effects)
        noise = errors_only + carriers.added_noise(ld.size)
    complete, errors = imputed(full, matrix, shortfall)
    singles = matrix.astype(np.float32)
    fit = stepwise(complete, MatrixLd(singles, ld.size), noise)
    required = _significant(np.where(is_bad, 0, z[present[kept]]), noise)
    absent = None
    if len(present) < len(rows):
        scaled, others = looks.standardised(fit.noise.diagonal()), np.flatnonzero(~has_ld)
        absent = Absent.of(rows, scaled, others, present[kept], singles)
    if len(fit.leads) == MAX_LEADS:
        return _without_ld(rows, looks, noise, TOO_COMPLEX, np.sqrt(expected))
    sharper = _at_the_lead(np.where(shortfall == 0, full, np.nan), fit, noise)
    if carriers is None:
        noise = fit.noise
        weights, matrices = np.linalg.inv(noise).astype(float)[None], matrix[None]
    else:
        noise = fit.noise - noise + errors_only
        full, weights, matrices = carriers.removed(full, matrix, noise)
        complete, errors = imputed(full, matrices[0], shortfall)
    return Region(
        rows=rows[present[kept]],
        n_variants=len(rows),
        statistics=_statistics(
            complete, noise, weights, matrices, matrix, len(rows), errors, required, sharper
        ),
        n_leads=len(fit.leads),
        p_linked=share_linked(rough.columns if len(rough.leads) else matrix),
        ld=singles,
        set_aside=set_aside,
        absent=absent,
        same_tag=same_tag_odds(singles, np.nan_to_num(z**2).max(axis=1), has_ld, untyped),
    )


def _at_the_lead(z: Floats, fit: Stepwise, noise: Floats) -> _Sharper | None:
    """A panel's errors blur a signal's neighbours, but not its lead, whose r with itself is 1."""
    if not len(fit.leads) or (fit.noise.diagonal() <= _MATERIAL * noise.diagonal()).all():
        return None
    own, weights = z[fit.leads[0]], np.zeros_like(noise)
    known = np.ix_(*[~np.isnan(own)] * 2)
    weights[known] = np.linalg.inv(noise[known]) - np.linalg.inv(fit.noise[known])
    return weights, np.nan_to_num(own), fit.columns[0]


def _significant(z: Floats, noise: Floats) -> int:
    """A bit for each trait that has a genome-wide significant result."""
    has_one = (np.abs(z) > SIGNIFICANT_Z * np.sqrt(noise.diagonal())).any(axis=0)
    return int(has_one @ 2 ** np.arange(len(noise)))


def _without_ld(
    rows: Ints, looks: Looks, noise: Floats, reason: str, sd: Floats | None = None
) -> Region:
    """With one signal per trait, LD drops out of each trait's likelihood.

    Between traits it would not, so they are taken as independent. That would count the evidence
    against "no signal" twice where their noise is correlated, which the bonus makes good.
    """
    required = _significant(looks.z / np.sqrt(1 + looks.shortfall), noise)
    noise = noise if sd is None else np.diag(sd**2)
    variances = noise.diagonal()
    looks = looks.standardised(variances)
    z = completed(looks) * np.sqrt(variances)
    overall = evidence(z, variances)
    each = [evidence(z[:, [trait]], variances[[trait]]) for trait in range(len(noise))]
    kept, top = candidates([overall, *each]), z[overall.argmax()]
    bonus = max(0, top @ (top / variances - np.linalg.solve(noise, top)) / 2)
    scaled = looks.z
    is_whole = np.isfinite(scaled[:, np.isfinite(scaled).any(axis=0)]).all(axis=1)
    guess = _apparent_ld(scaled[kept], scaled[kept])
    terms = np.diag(1 / variances)[None], np.eye(len(kept))[None]
    statistics = _statistics(z[kept], np.diag(variances), *terms, guess, len(rows), {}, required)
    return Region(
        rows=rows[kept],
        n_variants=len(rows),
        statistics=statistics._replace(per_trait=1),
        n_leads=1 + int((np.array(each).max(axis=1) > 5).sum()) // 2,
        p_linked=share_linked(_apparent_ld(scaled[np.abs(z).argmax(axis=0)], scaled)),
        same_tag=same_tag_odds(
            guess[:, is_whole[kept]], np.nan_to_num(scaled**2).max(axis=1), is_whole
        ),
        log_null_bonus=bonus,
        one_signal=reason,
    )


def _apparent_ld(first: Floats, second: Floats) -> Floats:
    """If one of two variants causes a trait's signal, the ratio of their z-scores is their r."""
    squares = zip(first.T**2, second.T**2, strict=True)
    larger = sum(np.nan_to_num(np.maximum.outer(a, b)) for a, b in squares)
    return np.nan_to_num(first) @ np.nan_to_num(second).T / np.maximum(larger, 1e-9)


def _statistics(
    z: Floats,
    noise: Floats,
    weights: Floats,
    matrices: Floats,
    linked: Floats,
    n_variants: int,
    errors: dict[int, Floats],
    required: int,
    sharper: _Sharper | None = None,
) -> Statistics:
    """The `weights` sum to the noise's precision. What imputing lacks becomes further terms."""
    precision = weights.sum(axis=0)
    # The most that each trait's precision can lose while the whole stays positive definite.
    scale = np.sqrt(precision.diagonal())
    spare = np.linalg.eigvalsh(precision / np.outer(scale, scale))[0] * scale**2
    lost = [np.diag(-spare * (np.arange(len(noise)) == trait)) for trait in errors]
    cross, further = precision @ z.T, list(errors.values())
    if sharper:
        extra, own, column = sharper
        cross += np.outer(extra @ own, column)
        lost, further = [*lost, extra], [*further, np.outer(column, column)]
    terms = np.array([*matrices, *further], np.float32)
    links = link_classes(linked)
    births = 1 + np.minimum(evidence(z, noise.diagonal()), 6) ** 2
    return Statistics(
        np.ascontiguousarray(cross),
        np.array([*weights, *lost]),
        terms,
        np.ascontiguousarray(terms.diagonal(axis1=1, axis2=2), float),
        links,
        crowding(links, n_variants),
        np.ascontiguousarray(noise),
        MAX_SIGNALS,
        required,
        max(5.0, float(np.abs(z).max()) / 2),
        births / births.sum(),
    )
