"""Every decision of an analysis, with its reason. docs/plan.md has the same rules as a table."""

from collections.abc import Iterator
from dataclasses import dataclass

from bmix_core.analysis.request import Request
from bmix_core.errors import HitsOnlyError, InputError, Remedy
from bmix_core.model.association.record import AssociationRecord
from bmix_core.model.data.noise import Origin
from bmix_core.model.ld.linkage import Linkage
from bmix_core.model.learning.noise_model import REGIONS_FOR_INFLATION
from bmix_core.model.options import MOST_JOINT_TRAITS, is_word

_REGIONS_FOR_CORRELATION = 8
_INDEPENDENT_VARIANTS = 30
_MOSTLY = 0.5
_DENSE_SHARE = 0.02
_DENSE_COUNT = 6


@dataclass(frozen=True)
class Decision:
    """One choice of a `Plan`."""

    value: str
    reason: str
    """Words that can follow "because"."""
    by_user: bool = False


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What an analysis did at each of its choices, and why."""

    linkage: Decision
    association: Decision
    model: Decision
    correlation: Decision
    inflation: Decision
    ld: Decision
    regions: Decision
    signal_prior: Decision
    heritability: Decision

    def items(self) -> Iterator[tuple[str, Decision]]:
        return iter(vars(self).items())

    def __str__(self) -> str:
        return "\n".join(f"{name}: {d.value}, because {d.reason}" for name, d in self.items())

    @property
    def samples_signals(self) -> bool:
        return self.regions.value in ("around associations", "one region")


@dataclass(frozen=True, kw_only=True)
class Measured:
    """All that a plan may know of the data."""

    n_variants: int
    n_traits: int
    linkage: Linkage
    has_positions: bool = False
    has_molecular_traits: bool = False
    association: AssociationRecord | None = None
    """None for association results."""
    signal_share: float = 0.0
    """From genotypes, the share of variants that have a signal of their own."""
    n_regions: float = float("inf")
    """The stretches of LD, and the variants that they are worth, to learn the noise from."""
    n_independent: float = float("inf")
    selection: str | None = None
    """What shows that the variants were chosen by their results, as a sentence."""
    ld_correlation: Origin | None = None
    """What LD gave the null correlation by, if it could."""
    has_ld_inflation: bool = False
    no_heritability: str | None = None
    """Why a panel or LD scores could not give it."""


def plan(request: Request, measured: Measured) -> Plan:
    """Decide everything, and refuse the options that would then have no effect."""
    linkage = Decision(measured.linkage.state, measured.linkage.evidence)
    model = _model(request, measured)
    correlation = _correlation(request, measured, model)
    inflation = _inflation(request, measured, correlation)
    regions = _regions(request, measured, model)
    decided = Plan(
        linkage=linkage,
        association=_association(request, measured.association),
        model=model,
        correlation=correlation,
        inflation=inflation,
        ld=_ld(request, measured, model),
        regions=regions,
        signal_prior=_signal_prior(regions),
        heritability=_heritability(request, measured),
    )
    _refuse_unused(request, measured, decided)
    return decided


def _asked(value: str) -> Decision:
    return Decision(value, "that was asked for", by_user=True)


def _association(request: Request, record: AssociationRecord | None) -> Decision:
    if record is None:
        return Decision("given", "the input holds association results")
    value = "logistic regression" if record.binary else "least squares"
    return Decision(
        "mixed model" if record.kinship else value, record.reason, "kinship" in request.changed()
    )


def _model(request: Request, measured: Measured) -> Decision:
    method = request.kind.method
    if not request.kind.genotypes:
        return Decision(method, "association results describe one variant at a time")
    if method != "joint":
        return _asked(method)
    if request.joint_model != "auto":
        return _asked(request.joint_model)
    if not is_word(request.prior, "auto"):
        return Decision("mixture", "the prior was given")
    if measured.linkage.share < _MOSTLY:
        return Decision("mixture", "most variants are unlinked")
    if measured.signal_share >= max(_DENSE_SHARE, _DENSE_COUNT / measured.n_variants):
        share = f"{measured.signal_share:.1%}"
        return Decision("mixture", f"{share} of the variants have a signal of their own")
    return Decision("signals", "most variants are linked, and few have a signal of their own")


def _correlation(request: Request, measured: Measured, model: Decision) -> Decision:
    """The first source that suffices."""
    if request.model is not None:
        return Decision("loaded", "a saved model was applied", by_user=True)
    if not is_word(request.null_correlation, "auto"):
        return _asked("stated")
    if measured.n_traits == 1:
        return Decision("not needed", "there is one trait")
    if model.value == "per-trait":
        return Decision("not needed", "the per-trait method ignores it")
    if (record := measured.association) is not None:
        is_regression = model.value == "mixture" and record.is_least_squares
        value = "from the residuals" if is_regression else "from the phenotypes"
        return Decision(value, "the individuals' data were given")
    _require_weak_variants(measured)
    if measured.ld_correlation is not None:
        return Decision(measured.ld_correlation, "LD tells overlap from many small shared effects")
    return _from_variants(measured, _REGIONS_FOR_CORRELATION)


def _inflation(request: Request, measured: Measured, correlation: Decision) -> Decision:
    """The first source that suffices."""
    if request.model is not None:
        return correlation
    if request.inflation is not None and not is_word(request.inflation, "auto"):
        return _asked("stated")
    if request.kind.method != "marginal":
        return Decision("assumed", "the noise follows from the phenotypes")
    if request.inflation is None and correlation.by_user:
        return Decision("assumed", "the null correlation was stated")
    if request.inflation is None and request.kind.genotypes:
        if not is_word(request.prior, "auto"):
            return Decision("assumed", "a given prior is used with the phenotypes' own noise")
        if measured.selection:
            return Decision("assumed", "hardly any variant is without an association")
    _require_weak_variants(measured)
    if measured.has_ld_inflation:
        return Decision("from LD-score regression", "LD tells confounding from many small effects")
    return _from_variants(measured, REGIONS_FOR_INFLATION)


def _from_variants(measured: Measured, fewest_regions: int) -> Decision:
    if measured.n_regions < fewest_regions or measured.n_independent < _INDEPENDENT_VARIANTS:
        return Decision("assumed", "the variants lie in too few regions to estimate it from")
    return Decision("estimated", "the variants themselves are the best source at hand")


def _require_weak_variants(measured: Measured) -> None:
    if measured.selection:
        raise HitsOnlyError(
            f"{measured.selection} Without weak variants, neither the null correlation, the "
            "inflation nor the genome's weights can be estimated.",
            Remedy("add a random sample of background variants", "background"),
            Remedy("apply a model saved from the full data", "model"),
            Remedy(
                "state the null correlation, which is none if the studies share no individuals",
                "null_correlation",
                "none",
            ),
        )


def _ld(request: Request, measured: Measured, model: Decision) -> Decision:
    if request.ld is not None or request.ld_matrix is not None:
        name = "ld" if request.ld is not None else "ld_matrix"
        reason = f"{request.name_of(name)} was given"
        return Decision("panel" if name == "ld" else "matrix", reason, by_user=True)
    if measured.association is not None and model.value != "per-trait":
        return Decision("genotypes", "they are the study's own")
    reason = "the per-trait method ignores it" if measured.association else "none was given"
    return Decision("none", reason)


def _regions(request: Request, measured: Measured, model: Decision) -> Decision:
    """Fine-mapping runs unless one of these reasons holds."""
    has_matrix = request.ld_matrix is not None
    is_placed = measured.has_positions or has_matrix or request.kind.method == "joint"
    reference = getattr(request.model, "reference", request.reference)
    is_unlinked = measured.linkage.state == "unlinked" and model.value != "signals"
    for applies, reason in (
        (model.value == "per-trait", "the per-trait method takes each variant on its own"),
        (reference is not None, "differences between traits were modelled"),
        (measured.n_traits > MOST_JOINT_TRAITS, f"it takes at most {MOST_JOINT_TRAITS} traits"),
        (not is_placed, "that needs the variants' positions or an LD matrix"),
        (is_unlinked, "the variants are unlinked, as after pruning"),
    ):
        if applies:
            return Decision("skipped", reason)
    if model.value == "mixture":
        return Decision("linked runs", "the mixture's own draws give the signals")
    if has_matrix and not measured.has_molecular_traits:
        return Decision("one region", "an LD matrix describes one")
    return Decision("around associations", "the rest of the genome shows no signal")


def _signal_prior(regions: Decision) -> Decision:
    if regions.value == "skipped":
        return Decision("none", "nothing was fine-mapped")
    if regions.value == "linked runs":
        return Decision("mixture", "they come from its draws")
    return Decision("learned", "there were enough loci")


def _heritability(request: Request, measured: Measured) -> Decision:
    if measured.association is not None:
        if measured.association.kinship:
            return Decision("mixed model", "kinship was modelled")
        return Decision("none", "no mixed model was fitted")
    if measured.no_heritability:
        return Decision("skipped", measured.no_heritability)
    if request.ld is None and request.ld_scores is None:
        return Decision("none", "that needs an LD panel or LD scores")
    return Decision("LD-score regression", "the LD covers enough of the genome")


def _refuse_unused(request: Request, measured: Measured, decided: Plan) -> None:
    regions, is_skipped = decided.regions, decided.regions.value == "skipped"
    groups_calls = is_skipped and measured.has_positions
    skipped = f"nothing is fine-mapped, because {regions.reason}"
    for name, is_used, why in (
        ("ld", request.kind.method != "joint", "a joint fit uses the LD of its own genotypes"),
        ("ld_matrix", not is_skipped, skipped),
        ("scheduler", decided.samples_signals, "no regions are sampled"),
        ("locus_r2", groups_calls and request.ld is not None, "no calls are grouped by a panel"),
        (
            "locus_distance",
            groups_calls or regions.value == "around associations",
            "no loci are formed by distance",
        ),
    ):
        if name in request.changed() and not is_used:
            raise InputError(f"would have no effect: {why}.", Remedy("leave it out"), option=name)
