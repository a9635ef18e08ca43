"""The one place that decides how each trait is tested against each variant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bmix_core.common import Bools, Floats, Ints, Progress
from bmix_core.errors import InputError, Remedy
from bmix_core.model.association import traits as kinds
from bmix_core.model.association.covariates import adjusted_ld, covariate_basis
from bmix_core.model.association.estimates import Estimates
from bmix_core.model.association.kinship import Kinship, check_individuals
from bmix_core.model.association.layout import Fold, MarkerLayout
from bmix_core.model.association.linear import Scan, scan
from bmix_core.model.association.logistic import NullModel, scan_logistic
from bmix_core.model.association.record import AssociationRecord
from bmix_core.model.association.relatedness import is_structured
from bmix_core.model.association.saddlepoint import NORMAL_ENOUGH, Errors, calibrate
from bmix_core.model.data.genotypes import GenotypeData
from bmix_core.model.data.observations import Observations, check_observations
from bmix_core.model.data.sites import Sites
from bmix_core.model.heritability import Heritability
from bmix_core.model.ld.correlations import Ld
from bmix_core.model.options import Options, is_word

# A reported standard error is widened if it overstates the calibrated z-score by more than this.
_OVERSTATED = 1.05


@dataclass(frozen=True, eq=False)
class Association:
    """`reported` are the estimates to show, and `tested` those whose z-scores are normal under the
    null and follow `ld`. With least squares they are the same, and `data` itself can be fitted.
    """

    data: GenotypeData
    reported: Estimates
    tested: Estimates
    record: AssociationRecord
    ld: Ld
    sites: Sites | None = None
    heritability: Heritability | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def observations(self) -> Observations:
        return check_observations(self.tested.beta, self.tested.se, self.data.traits)

    @cached_property
    def degrees(self) -> Ints:
        """Per trait, the individuals that have it, less the covariates."""
        basis = covariate_basis(self.data.covariates, np.ones(len(self.data.phenotypes), bool))
        return np.count_nonzero(~np.isnan(self.data.phenotypes), axis=0) - basis.shape[1]

    @cached_property
    def scores(self) -> Observations:
        """Measured against each trait's whole variance, so that all z-scores have one scale."""
        data, degrees = self.observations, self.degrees
        if not self.record.is_least_squares:
            return data
        return replace(data, se=data.se * np.sqrt((degrees + data.z**2) / (degrees + 1)))


def least_squares(data: GenotypeData, options: Options, estimates: Scan) -> Association:
    """For the lecture's method and for simulations, which take individuals as unrelated."""
    if _is_given(options.kinship):
        raise InputError(
            "cannot be used by a method that rests on least squares.",
            Remedy("use the joint method", "method", "joint"),
            option="kinship",
        )
    notes = [
        "Least squares was used: relatives, population structure and skewed traits are not "
        "allowed for, and can produce false associations."
    ] * (not isinstance(data.variants, Sequence))
    notes += [
        f"{trait} is binary but fitted linearly, so its effects are not log odds."
        for trait, values in zip(data.traits, data.phenotypes.T, strict=True)
        if kinds.is_binary(values)
    ]
    return replace(_plain(data, estimates), notes=(*notes, *_about_constants(estimates)))


def associate(data: GenotypeData, options: Options, progress: Progress) -> Association:
    columns, covariates = data.phenotypes.T, data.covariates
    binary = [trait for trait, values in enumerate(columns) if kinds.is_binary(values)]
    others = [trait for trait in range(len(columns)) if trait not in binary]
    uneven = [trait for trait in others if kinds.is_far_from_normal(columns[trait], covariates)]
    normalised = uneven * (options.normalise == "auto")
    data = kinds.with_normal_scores(data, normalised)
    uneven = [t for t in uneven if kinds.is_far_from_normal(data.phenotypes[:, t], covariates)]

    layout, kinship = MarkerLayout.of(data), None
    needs_kinship: bool | None = False
    if is_word(options.kinship, "auto") and not data.unlinked:
        progress("Checking for relatives and population structure", 0.0)
        if needs_kinship := is_structured(data, layout):
            check_individuals(data.genotypes.n_individuals)
    elif _is_given(options.kinship):
        kinship = Kinship.given(options.kinship, data.genotypes.n_individuals)

    linear = scan(data, progress=progress)
    found = _plain(data, linear)
    strength = np.nan_to_num(np.abs(linear.beta / linear.se)).max(axis=1)
    sites, nulls = layout.sites(strength), {trait: NullModel.fit(data, trait) for trait in binary}
    if needs_kinship:
        kinship = Kinship.measure(layout, progress)
    if kinship is not None:
        everything = Fold(np.arange(len(strength)), np.zeros(0, np.int64))
        folds = layout.folds(sites, strength) if needs_kinship else [everything]
        found = _mixed(found, kinship, folds, kinds.groups_of(data, nulls, uneven), progress)
    elif nulls or uneven:
        found = _logistic(found, nulls, progress)

    errors = {trait: Errors.binary(null) for trait, null in nulls.items()}
    errors |= {trait: _empirical_errors(data, trait) for trait in uneven}
    for trait, own in errors.items():
        _calibrate(found, trait, own, kinship is not None and trait in nulls, progress)
    kinds_of_trait = {"binary": binary, "normalised": normalised, "uneven": uneven}
    names: Any = {kind: tuple(data.traits[t] for t in ts) for kind, ts in kinds_of_trait.items()}
    record = replace(found.record, reason=_reason(options, needs_kinship), **names)
    notes = _notes(data, record, None if is_word(options.kinship, "none") else needs_kinship)
    return replace(found, record=record, sites=sites, notes=(*notes, *_about_constants(linear)))


def _reason(options: Options, is_structured: bool | None) -> str:
    if not is_word(options.kinship, "auto"):
        return "kinship was " + ("given" if _is_given(options.kinship) else "turned off")
    if is_structured is None:
        return "a check for relatives takes markers from across the genome"
    return f"the genotypes show {'' if is_structured else 'no '}relatedness or structure"


def _is_given(kinship: object) -> bool:
    return not (is_word(kinship, "auto") or is_word(kinship, "none"))


def _plain(data: GenotypeData, estimates: Scan) -> Association:
    if np.isnan(estimates.beta).all():
        raise InputError(
            "No variant varies among these individuals, so there is nothing to fit. "
            "Choose other variants, or an allele frequency between 0 and 1."
        )
    values, vectors = np.linalg.eigh(estimates.null_correlation)
    if values[0] < 1e-8:
        repeated = [data.traits[index] for index in np.flatnonzero(np.abs(vectors[:, 0]) > 0.01)]
        raise InputError(
            f"The traits {', '.join(repeated)} determine each other exactly.",
            Remedy("leave one out", "traits"),
        )
    record, sites = AssociationRecord(), Sites.of(data.variants)
    return Association(data, estimates, estimates, record, adjusted_ld(data), sites)


def _mixed(
    plain: Association,
    kinship: Kinship,
    folds: list[Fold],
    groups: list[kinds.Group],
    progress: Progress,
) -> Association:
    # Imported here because they load SciPy's linear algebra, which unrelated cohorts never need.
    from bmix_core.model.association.mixed import scan_mixed, whitened_ld
    from bmix_core.model.association.reml import fit_components

    data = plain.data
    fitted, components, heritability = fit_components(kinship, groups, data.traits, progress)
    reported, null_se = scan_mixed(data, kinship, folds, groups, fitted, progress)
    for values in (reported.beta, reported.se, null_se):
        values[np.isnan(plain.reported.beta)] = np.nan
    origin = "as given"
    if layout := kinship.layout:
        part = "chromosome" if layout.main_chromosome is None else "surroundings of the variant"
        origin = f"from {kinship.n_markers:,} markers, leaving out the {part} under test"
    return replace(
        plain,
        reported=reported,
        tested=Estimates(reported.beta.copy(), null_se, reported.null_correlation),
        record=AssociationRecord(origin, components),
        ld=whitened_ld(data, kinship, folds, heritability.h2.mean(), _varies(reported)),
        heritability=heritability,
    )


def _logistic(plain: Association, nulls: dict[int, NullModel], progress: Progress) -> Association:
    data, linear = plain.data, plain.reported
    answers = np.array([linear.beta, linear.se] * 2)
    for trait, null in nulls.items():
        found = scan_logistic(
            data, null, f"Testing each variant for {data.traits[trait]}", progress
        )
        answers[:, :, trait] = np.where(np.isnan(found[0] + linear.beta[:, trait]), np.nan, found)
    reported = Estimates(answers[0], answers[1], linear.null_correlation)
    tested = Estimates(answers[2], answers[3], linear.null_correlation)
    # Calibrated z-scores follow LD only roughly, as they would a panel's.
    ld = replace(adjusted_ld(data), available=_varies(reported), size=len(data.phenotypes))
    return replace(plain, reported=reported, tested=tested, ld=ld)


def _varies(estimates: Estimates) -> Bools:
    return np.asarray(~np.isnan(estimates.beta).all(axis=1))


def _empirical_errors(data: GenotypeData, trait: int) -> Errors:
    values = data.phenotypes[:, trait]
    rows = np.flatnonzero(measured := ~np.isnan(values))
    basis = covariate_basis(data.covariates, measured)[rows]
    return Errors.empirical(rows, basis, kinds.residuals(values, data.covariates))


def _calibrate(
    found: Association, trait: int, errors: Errors, is_first_step: bool, progress: Progress
) -> None:
    """In place. `is_first_step` says that the estimates only start towards the log odds."""
    beta, se = found.reported.beta[:, trait], found.reported.se[:, trait]
    null_beta, null_se = found.tested.beta[:, trait], found.tested.se[:, trait]
    score: Floats = null_beta / null_se
    z, size = calibrate(found.data.genotypes, errors, score, progress, effects=is_first_step)
    far = np.abs(score) > NORMAL_ENOUGH
    if is_first_step:
        beta[far] = (size * null_se)[far]
    null_beta[:] = z * null_se
    far &= beta * z > 0
    null_beta[far], null_se[far] = beta[far], beta[far] / z[far]
    is_replaced = far & (is_first_step | (null_se > _OVERSTATED * se))
    se[is_replaced] = null_se[is_replaced]


def _about_constants(estimates: Estimates) -> list[str]:
    n_constant = np.count_nonzero(~_varies(estimates))
    return [
        f"{n_constant:,} variants do not vary, or not apart from the covariates. "
        "They have no estimate, and their posterior is the prior."
    ] * bool(n_constant)


def _notes(data: GenotypeData, record: AssociationRecord, is_structured: bool | None) -> list[str]:
    if record.kinship:
        why = "The individuals are related or structured, so a" if is_structured else "A"
        notes = [f"{why} mixed model was used, with kinship {record.kinship}."]
    elif is_structured is None:
        notes = [
            "Individuals are treated as unrelated, without a check: that takes markers from across "
            "the genome. Relatives or population structure would produce false associations."
        ]
    else:
        notes = ["The genotypes show no relatedness or structure that needs a mixed model."]
        notes *= not data.unlinked
    for trait in record.binary:
        values = data.phenotypes[:, data.traits.index(trait)]
        low, high = np.nanmin(values), np.nanmax(values)
        notes.append(
            f"{trait} is binary: effects are log odds of {high:g} ({(values == high).sum():,} "
            f"individuals) against {low:g} ({(values == low).sum():,})."
            + " Its heritability is on the observed scale."
            * bool(record.kinship)
        )
    notes += [
        f"{trait} is skewed or has outliers, which would give false calls at rare variants. It was "
        "replaced by normal scores with the same mean and SD, and its effects are on that scale."
        for trait in record.normalised
    ]
    return notes
