"""From one region's z-scores and LD to the sufficient statistics of its plausible variants."""

from dataclasses import dataclass

import numpy as np

from bmix_core.common import Floats, Ints, Singles
from bmix_core.model.fine_mapping import SetAside
from bmix_core.model.joint.signals.layouts import link_classes, share_linked
from bmix_core.model.joint.signals.polygenic import Background, Carriers
from bmix_core.model.joint.signals.prior import MAX_SIGNALS
from bmix_core.model.joint.signals.repair import (
    against_whole_variance,
    contradictions,
    imputed,
    on_one_scale,
)
from bmix_core.model.joint.signals.state import Statistics
from bmix_core.model.joint.signals.stepwise import MAX_LEADS, candidates, evidence, stepwise
from bmix_core.model.ld.correlations import Ld, MatrixLd

NO_LD = "there is no LD"
LEAD_ABSENT = "its strongest variants are not in the LD"
CONTRADICTED = "many of its statistics contradict the LD"
TOO_COMPLEX = "the LD does not explain it with a few signals"
REVERSED = "its sign contradicts the LD, as if its alleles were swapped"
OUTLYING = "its size contradicts the LD"

_MOST_CONTRADICTED = 0.1


@dataclass(frozen=True, eq=False)
class Region:
    """`rows` are the study's rows of those among its `n_variants` that could be causal."""

    rows: Ints
    n_variants: int
    statistics: Statistics
    n_leads: int
    p_linked: Floats
    ld: Singles | None = None
    set_aside: tuple[SetAside, ...] = ()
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
) -> Region:
    """`z` and `n` are (variants, traits), NaN where missing, and `ld` is for the same variants.

    `errors_only` is the covariance of a z-score's noise, without the `background`.
    """
    noise = errors_only if background is None else errors_only + background.typical
    if ld is None:
        return _without_ld(rows, z, noise, NO_LD)
    full, shortfall = on_one_scale(z, n)
    z = against_whole_variance(z, n)
    strength, present = evidence(z, noise.diagonal()), np.flatnonzero(ld.available)
    if len(present) < 2 or strength.max() > 1.25 * strength[present].max() + 3:
        return _without_ld(rows, z, noise, LEAD_ABSENT)
    ld = ld if len(present) == len(rows) else ld.take(present)
    full, shortfall = full[present], shortfall[present]

    rough = stepwise(z[present], ld, noise)
    variances = rough.noise.diagonal()
    alone = (np.outer(*pair) for pair in zip(rough.columns, rough.effects, strict=True))
    views = [evidence(rough.residuals + part, variances) for part in alone]
    views.append(evidence(rough.residuals, variances))
    kept = candidates([evidence(z[present], variances), *views])
    chosen, full, shortfall = rows[present[kept]], full[kept], shortfall[kept]
    matrix = ld.correlations(kept).astype(float)
    np.fill_diagonal(matrix, 1)

    # An estimate of the panel's noise that a contradictory statistic cannot inflate.
    expected = noise.diagonal() + np.nan_to_num(full**2).max(axis=0) / ld.size
    set_aside = []
    for trait, values in enumerate(full.T if np.isfinite(ld.size) else ()):
        known = np.flatnonzero(~np.isnan(values))
        if not (values[known] ** 2 > 9 * noise[trait, trait]).any():
            continue
        is_bad, is_reversed = contradictions(
            values[known], matrix[np.ix_(known, known)], expected[trait], shortfall[known, trait]
        )
        if is_bad.sum() > 2 + _MOST_CONTRADICTED * len(known):
            return _without_ld(rows, z, np.diag(expected), CONTRADICTED)
        values[known[is_bad]] = np.nan
        pairs = zip(chosen[known[is_bad]].tolist(), is_reversed[is_bad], strict=True)
        set_aside += [SetAside(row, trait, REVERSED if flip else OUTLYING) for row, flip in pairs]

    carriers = None
    if background is not None and background.per_variant.any():
        carriers = Carriers.choose(z[present], rough, ld, kept, background.per_variant)
        noise = errors_only + carriers.added_noise(ld.size)
    complete, errors = imputed(full, matrix, shortfall)
    singles = matrix.astype(np.float32)
    fit = stepwise(complete, MatrixLd(singles, ld.size), noise)
    if len(fit.leads) == MAX_LEADS:
        return _without_ld(rows, z, np.diag(expected), TOO_COMPLEX)
    if carriers is None:
        noise = fit.noise
        weights, matrices = np.linalg.inv(noise).astype(float)[None], matrix[None]
    else:
        noise = fit.noise - noise + errors_only
        full, weights, matrices = carriers.removed(full, matrix, noise)
        complete, errors = imputed(full, matrices[0], shortfall)
    statistics = _statistics(complete, noise, weights, matrices, matrix, errors)
    p_linked = share_linked(rough.columns if len(rough.leads) else matrix)
    return Region(
        chosen, len(rows), statistics, len(fit.leads), p_linked, singles, tuple(set_aside)
    )


def _without_ld(rows: Ints, z: Floats, noise: Floats, reason: str) -> Region:
    """With one signal per trait, LD drops out of each trait's likelihood.

    Between traits it would not, so they are taken as independent. That would count the evidence
    against "no signal" twice where their noise is correlated, which the bonus makes good.
    """
    z, variances = np.nan_to_num(z), noise.diagonal()
    overall = evidence(z, variances)
    each = [evidence(z[:, [trait]], variances[[trait]]) for trait in range(len(noise))]
    kept, top = candidates([overall, *each]), z[overall.argmax()]
    bonus = max(0, top @ (top / variances - np.linalg.solve(noise, top)) / 2)
    scaled = z / np.sqrt(variances)
    guess = _apparent_ld(scaled[kept], scaled[kept])
    terms = np.diag(1 / variances)[None], np.eye(len(kept))[None]
    statistics = _statistics(z[kept], np.diag(variances), *terms, guess, {})
    p_linked = share_linked(_apparent_ld(scaled[np.abs(z).argmax(axis=0)], scaled))
    n_leads = 1 + int((np.array(each).max(axis=1) > 5).sum()) // 2
    one_each = statistics._replace(per_trait=1)
    return Region(rows[kept], len(rows), one_each, n_leads, p_linked, None, (), bonus, reason)


def _apparent_ld(first: Floats, second: Floats) -> Floats:
    """If one of two variants causes a trait's signal, the ratio of their z-scores is their r."""
    larger = sum(np.maximum.outer(a**2, b**2) for a, b in zip(first.T, second.T, strict=True))
    return first @ second.T / np.maximum(larger, 1e-9)


def _statistics(
    z: Floats,
    noise: Floats,
    weights: Floats,
    matrices: Floats,
    linked: Floats,
    errors: dict[int, Floats],
) -> Statistics:
    """The `weights` sum to the noise's precision. What imputing lacks becomes further terms."""
    precision = weights.sum(axis=0)
    # The most that each trait's precision can lose while the whole stays positive definite.
    scale = np.sqrt(precision.diagonal())
    spare = np.linalg.eigvalsh(precision / np.outer(scale, scale))[0] * scale**2
    lost = [np.diag(-spare * (np.arange(len(noise)) == trait)) for trait in errors]
    terms = np.array([*matrices, *errors.values()], np.float32)
    births = 1 + np.minimum(evidence(z, noise.diagonal()), 6) ** 2
    return Statistics(
        np.ascontiguousarray(precision @ z.T),
        np.array([*weights, *lost]),
        terms,
        np.ascontiguousarray(terms.diagonal(axis1=1, axis2=2), float),
        link_classes(linked),
        np.ascontiguousarray(noise),
        MAX_SIGNALS,
        max(5.0, float(np.abs(z).max()) / 2),
        births / births.sum(),
    )
