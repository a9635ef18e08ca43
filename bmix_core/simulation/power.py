"""Planning a study: power and realised false discovery rate over replicate simulations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from bmix_core.common import Floats, Progress, no_progress
from bmix_core.errors import InputError, NotConvergedError
from bmix_core.model.joint.fit import check_size
from bmix_core.model.prior import Prior
from bmix_core.simulation.scoring import Confusion, confusion
from bmix_core.simulation.settings import SimulationSettings
from bmix_core.simulation.study import fit_study, simulate

Varied = Literal["n_individuals", "heritability"]
DEFAULT_VALUES: dict[str, tuple[float, ...]] = {
    "n_individuals": (1_000, 2_000, 5_000, 10_000, 20_000),
    "heritability": (0.1, 0.3, 0.5, 0.7, 0.9),
}


@dataclass(frozen=True)
class PowerPoint:
    """Means over replicates at one value, with standard errors (NaN below two replicates)."""

    value: float
    n_replicates: int
    power: float
    """The share of the pleiotropic variants that are called."""
    power_se: float
    realised_fdr: float
    realised_fdr_se: float
    calls: float
    n_not_converged: int
    """Replicates left out because their fit did not converge."""


@dataclass(frozen=True)
class Requirement:
    """The value that gives a chosen power; a bound is None if it lies outside those tried."""

    value: float
    lower: float | None
    upper: float | None


@dataclass(frozen=True)
class PowerStudy:
    vary: Varied
    method: str
    fdr: float
    points: tuple[PowerPoint, ...]
    is_complete: bool

    def columns(self) -> dict[str, list[float]]:
        """The points as a table, whose first column is named after what was varied."""
        names = [field.name for field in fields(PowerPoint)]
        return {
            self.vary if name == "value" else name: [getattr(point, name) for point in self.points]
            for name in names
        }

    def required(self, power: float) -> Requirement | None:
        """Interpolate the curve, and its 95% band, to `power`. None if it is never reached.

        If the smallest value tried reaches it already, that value is returned with no `lower`.
        """
        if not 0 < power < 1:
            raise InputError(f"The power to reach must lie between 0 and 1, not {power}.")
        known = [point for point in self.points if not np.isnan(point.power)]
        values = np.array([point.value for point in known], dtype=float)
        curve = np.array([point.power for point in known])
        margin = 1.96 * np.nan_to_num([point.power_se for point in known])
        value, lower, upper = (
            self._crossing(values, line, power) for line in (curve, curve + margin, curve - margin)
        )
        if value is None:
            return None
        return Requirement(value, None if curve[0] + margin[0] >= power else lower, upper)

    def describe_required(self, power: float) -> str:
        """`required` as a sentence."""
        needed = self.required(power)
        what = "sample size" if self.vary == "n_individuals" else "heritability"
        if needed is None:
            return f"No {what} tried reaches {power:.0%} power. Try larger values."
        spec = ",.0f" if self.vary == "n_individuals" else ".2f"
        if needed.value == self.points[0].value:
            return (
                f"The smallest {what} tried, {needed.value:{spec}}, has {power:.0%} power already."
            )
        sentence = f"{power:.0%} power needs a {what} of about {needed.value:{spec}}"
        if needed.lower is not None and needed.upper is not None and needed.lower < needed.upper:
            sentence += f" (95% interval {needed.lower:{spec}} to {needed.upper:{spec}})"
        return sentence + "."

    def _crossing(self, values: Floats, curve: Floats, power: float) -> float | None:
        reached = np.flatnonzero(curve >= power)
        if reached.size == 0:
            return None
        if reached[0] == 0:
            return float(values[0])
        around = slice(reached[0] - 1, reached[0] + 1)
        if self.vary == "heritability":
            return float(np.interp(power, curve[around], values[around]))
        # Power rises about evenly with each doubling of the sample.
        return float(np.round(np.exp(np.interp(power, curve[around], np.log(values[around])))))


def power_updates(
    settings: SimulationSettings | None = None,
    *,
    vary: Varied = "n_individuals",
    values: Sequence[float] | None = None,
    n_replicates: int = 10,
    method: str = "joint",
    prior: Prior | str | None = None,
    fixed_weights: bool = False,
    fdr: float = 0.05,
    progress: Progress = no_progress,
) -> Iterator[PowerStudy]:
    """Yield the study so far after every fit. Each value gets one replicate before any gets two.

    Replicate k uses the settings' seed plus k at every value, so the curve compares like with
    like. To stop early, stop iterating or raise from `progress`.
    """
    designs = _designs(settings or SimulationSettings(), vary, values, method)
    if not (isinstance(n_replicates, int) and n_replicates >= 1 and 0 < fdr < 1):
        raise InputError("Give at least 1 replicate, and a false discovery rate between 0 and 1.")
    outcomes: dict[float, list[Confusion | None]] = {}
    n_fits = n_replicates * len(designs)
    for done in range(n_fits):
        replicate, design = done // len(designs), designs[done % len(designs)]
        report = _fixed_report(
            progress, f"Replicate {replicate + 1} of {n_replicates}", done / n_fits
        )
        study = simulate(design, seed=design.seed + replicate, progress=report)
        try:
            result = fit_study(
                study, method=method, prior=prior, fixed_weights=fixed_weights, progress=report
            )
            outcome = confusion(study.is_pleiotropic, result.calls(fdr))
        except NotConvergedError:
            outcome = None
        outcomes.setdefault(getattr(design, vary), []).append(outcome)
        points = tuple(_point(value, seen) for value, seen in outcomes.items())
        yield PowerStudy(vary, method, fdr, points, is_complete=done + 1 == n_fits)


def power_study(
    settings: SimulationSettings | None = None,
    *,
    on_update: Callable[[PowerStudy], None] | None = None,
    **options: Any,
) -> PowerStudy:
    """Run `power_updates`, with its options, to the end. `on_update` sees each partial study."""
    for study in power_updates(settings, **options):
        if on_update is not None:
            on_update(study)
    return study


def _designs(
    settings: SimulationSettings, vary: str, values: Sequence[float] | None, method: str
) -> list[SimulationSettings]:
    """One checked design per value, so that a bad value is refused before any work."""
    if vary not in DEFAULT_VALUES:
        raise InputError(f"A power study varies n_individuals or heritability, not {vary!r}.")
    chosen: list[Any] = sorted(set(DEFAULT_VALUES[vary] if values is None else values))
    if not chosen:
        raise InputError(f"Give at least one value of {vary}.")
    designs = [replace(settings, **{vary: value}) for value in chosen]
    if method == "joint":
        check_size(settings.n_variants, designs[-1].n_individuals, settings.n_traits)
    return designs


def _fixed_report(progress: Progress, step: str, fraction: float) -> Progress:
    """Passes on every chance to stop, but not the inner steps' own fractions."""
    return lambda _step, _fraction: progress(step, fraction)


def _point(value: float, outcomes: list[Confusion | None]) -> PowerPoint:
    fits = [outcome for outcome in outcomes if outcome is not None]
    return PowerPoint(
        value,
        len(fits),
        *_mean_and_se([fit.power for fit in fits if fit.n_pleiotropic]),
        *_mean_and_se([fit.false_discovery_proportion for fit in fits]),
        calls=_mean_and_se([fit.n_called for fit in fits])[0],
        n_not_converged=len(outcomes) - len(fits),
    )


def _mean_and_se(values: Sequence[float]) -> tuple[float, float]:
    mean = float(np.mean(values)) if values else np.nan
    return mean, float(np.std(values, ddof=1) / np.sqrt(len(values))) if values[1:] else np.nan
