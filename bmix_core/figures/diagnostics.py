"""The statistics against what chance, and the fitted model, predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go
from scipy import special

from bmix_core.common import Floats
from bmix_core.figures.theme import ACCENT, PALETTE, RULE, axis, faded, figure
from bmix_core.figures.traits import short
from bmix_core.model.result import Result
from bmix_core.model.summaries.fit_check import FitCheck, z_quantiles

_MEDIAN_CHI_SQUARE = 0.454936423119572


@dataclass(frozen=True, eq=False)
class Quantiles:
    """One trait's −log10 P against chance, at ranks that are dense among the strongest."""

    trait: str
    observed: Floats
    expected: Floats
    genomic_control: float
    """λ: the median z² over the median that chance gives."""


def minus_log10_p(z: Floats) -> Floats:
    """Two-sided, and finite however large z is."""
    return -(special.log_ndtr(-np.abs(z)) + np.log(2)) / np.log(10)


def quantiles(result: Result) -> list[Quantiles]:
    """For each trait that has estimates."""
    return [
        Quantiles(trait, minus_log10_p(z), -np.log10(beyond), median / _MEDIAN_CHI_SQUARE)
        for trait, (z, beyond, median) in z_quantiles(result).items()
    ]


def qq_plot(traits: Sequence[Quantiles]) -> go.Figure:
    curves = [(each.trait, each.expected, each.observed) for each in traits]
    return _against_diagonal(curves, "Expected −log10 P", "Observed −log10 P")


def fit_check_plot(checks: Sequence[FitCheck]) -> go.Figure:
    curves = [(check.trait, check.predicted, check.observed) for check in checks]
    return _against_diagonal(curves, "|z| that the model predicts", "Observed |z|")


def _against_diagonal(
    curves: list[tuple[str, Floats, Floats]], x_title: str, y_title: str
) -> go.Figure:
    """Each trait has its own colour while colours last; hovering always names it."""
    is_few = len(curves) <= len(PALETTE)
    end = max((float(x.max()) for _, x, _ in curves), default=1.0)
    diagonal = {"x": [0, end], "y": [0, end], "line": {"color": RULE, "dash": "dash", "width": 1}}
    traces: list[dict[str, Any]] = [
        diagonal | {"mode": "lines", "hoverinfo": "skip", "showlegend": False}
    ]
    for place, (trait, x, y) in enumerate(curves):
        traces.append(
            {
                "x": x.astype(np.float32),
                "y": y.astype(np.float32),
                "name": short(trait),
                "mode": "lines+markers" if is_few else "lines",
                "line": {"color": PALETTE[place] if is_few else faded(ACCENT, 0.45), "width": 1},
                "marker": {"size": 4},
                "hovertemplate": f"<b>{short(trait)}</b><br>%{{x:.2f}}, %{{y:.2f}}<extra></extra>",
            }
        )
    return figure(traces, showlegend=is_few, xaxis=axis(x_title), yaxis=axis(y_title))
