"""Planning a study: power and realised false discovery rate over replicate simulations."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np
from scipy import special

from bmix_core.common import Floats, Progress, no_progress
from bmix_core.errors import InputError, NotConvergedError
from bmix_core.model.options import DEFAULT_FDR, check_fdr
from bmix_core.model.prior import Prior
from bmix_core.simulation.scoring import Confusion, confusion, percent
from bmix_core.simulation.settings import MAX_HERITABILITY, SimulationSettings
from bmix_core.simulation.study import check_fit, fit_study, simulate

type Varied = Literal["n_individuals", "heritability"]
DEFAULT_VALUES: dict[str, tuple[float, ...]] = {
    "n_individuals": (1_000, 2_000, 5_000, 10_000, 20_000),
    "heritability": (0.1, 0.3, 0.5, 0.7, 0.9),
}
# False calls this far past the promised rate, beyond chance, make the power meaningless.
_TOLERATED_EXCESS = 0.03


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

    @property
    def power_margin(self) -> float:
        """Half the 95% interval, by Student's t. NaN below two replicates."""
        return float(special.stdtrit(self.n_replicates - 1, 0.975) * self.power_se)


@dataclass(frozen=True)
class Requirement:
    """The value that gives a chosen power; a bound is None if it lies outside those tried."""

    value: float
    lower: float | None
    upper: float | None
    realised_fdr: float
    realised_fdr_se: float


@dataclass(frozen=True)
class PowerStudy:
    vary: Varied
    method: str
    fdr: float
    points: tuple[PowerPoint, ...]
    is_complete: bool
    n_untried: int = 0
    """Values larger than those of `points` that were asked for and have not run."""

    def columns(self) -> dict[str, list[float]]:
        """The points as a table, whose first column is named after what was varied."""
        names = [field.name for field in fields(PowerPoint)]
        return {
            self.vary if name == "value" else name: [getattr(point, name) for point in self.points]
            for name in names
        }

    def required(self, power: float) -> Requirement | None:
        """Interpolate the curve, and its 95% band, to `power`.

        None if it is never reached, or only with clearly more false calls than promised. If the
        smallest value tried reaches it already, that value is returned with no `lower`.
        """
        needed = self._reaching(power)
        return None if needed is None or self._overcalls(needed) else needed

    def describe_required(self, power: float) -> str:
        """`required` in words, or the reason why there is none."""
        needed, target = self._reaching(power), f"{percent(power)} power"
        if needed is None:
            return self._why_unreached(target)
        value = self._written(needed.value)
        false = f"{needed.realised_fdr:.1%} of the calls are false ({percent(self.fdr)} promised)"
        if self._overcalls(needed):
            advice = " Try the joint method." * (self.method != "joint")
            return f"No {self._what} can be recommended: at {target}, {false}.{advice}"
        if needed.value == self._measured[0].value:
            sentence = f"The smallest {self._what} with a result, {value}, has {target} already"
        else:
            sentence = f"{target} needs a {self._what} of about {value}{self._interval(needed)}"
        return f"{sentence}. There, {false}."

    @property
    def _what(self) -> str:
        return "sample size" if self.vary == "n_individuals" else "heritability"

    @property
    def _measured(self) -> list[PowerPoint]:
        return [point for point in self.points if not np.isnan(point.power)]

    def _written(self, value: float) -> str:
        return f"{value:,.0f}" if self.vary == "n_individuals" else f"{value:.3g}"

    def _overcalls(self, needed: Requirement) -> bool:
        return needed.realised_fdr - 2 * needed.realised_fdr_se > self.fdr + _TOLERATED_EXCESS

    def _reaching(self, power: float) -> Requirement | None:
        if not 0 < power < 1:
            raise InputError(f"The power to reach must lie between 0 and 1, not {power}.")
        known = self._measured
        values = np.array([point.value for point in known], dtype=float)
        curve = np.array([point.power for point in known])
        # One replicate says nothing of the spread, so its band is the whole scale.
        margin = np.nan_to_num([point.power_margin for point in known], nan=1.0)
        value, lower, upper = (
            self._crossing(values, line, power) for line in (curve, curve + margin, curve - margin)
        )
        if value is None:
            return None
        return Requirement(
            value,
            None if curve[0] + margin[0] >= power else lower,
            upper,
            float(np.interp(value, values, [point.realised_fdr for point in known])),
            float(np.interp(value, values, np.nan_to_num([p.realised_fdr_se for p in known]))),
        )

    def _interval(self, needed: Requirement) -> str:
        first, last = (self._written(self._measured[end].value) for end in (0, -1))
        lower = f"below {first}" if needed.lower is None else self._written(needed.lower)
        upper = f"above {last}" if needed.upper is None else self._written(needed.upper)
        return f" (95% interval {lower} to {upper})"

    def _why_unreached(self, target: str) -> str:
        if not self._measured:
            if any(point.n_replicates for point in self.points):
                return "No simulated variant is pleiotropic, so there is no power to measure."
            return "No fit converged, so there is no power to measure."
        largest = self._measured[-1].value
        if self.n_untried:
            advice = " The larger values were not run."
        elif largest < self.points[-1].value:
            advice = " The larger values gave no result."
        else:
            is_highest = self.vary == "heritability" and largest >= MAX_HERITABILITY
            advice = " Try more individuals." if is_highest else " Try larger values."
        return f"No {self._what} up to {self._written(largest)} reaches {target}.{advice}"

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
    fdr: float = DEFAULT_FDR,
    progress: Progress = no_progress,
) -> Iterator[PowerStudy]:
    """Yield the study so far after every fit. Each value gets one replicate before any gets two.

    Replicate k uses the settings' seed plus k at every value, so the curve compares like with
    like. To stop early, stop iterating or raise from `progress`.
    """
    designs = _designs(settings or SimulationSettings(), vary, values, method)
    if not (isinstance(n_replicates, int) and n_replicates >= 1):
        raise InputError("must be a whole number, at least 1.", option="n_replicates")
    check_fdr(fdr)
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
        yield PowerStudy(vary, method, fdr, points, done + 1 == n_fits, len(designs) - len(points))


def power_study(settings: SimulationSettings | None = None, **options: Any) -> PowerStudy:
    """Run `power_updates`, with its options, to the end."""
    return deque(power_updates(settings, **options), maxlen=1)[0]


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
    check_fit(designs[-1], method)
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
