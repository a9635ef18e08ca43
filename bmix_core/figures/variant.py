"""One variant's estimate shrinking to its posterior mean."""

import numpy as np
import plotly.graph_objects as go

from bmix_core.common import Floats
from bmix_core.figures.theme import ACCENT, NEUTRAL, axis, figure, plain
from bmix_core.model.result import Result

_Z_95 = 1.96


def shrinkage(result: Result, row: int, truth: Floats | None = None) -> go.Figure:
    """A forest plot, one line per trait, with ± 1.96 SD. `truth` holds the true effects."""
    places = np.arange(len(result.traits))
    row_height, marker_size = (34, 10) if len(places) <= 12 else (17, 6)
    series = [
        ("Estimate", result.beta[row], result.se[row], NEUTRAL, "square", -0.18),
        ("Posterior mean", result.mean[row], result.sd[row], ACCENT, "circle", 0.18),
    ]
    if truth is not None:
        series.append(("Truth", truth, None, NEUTRAL, "x", 0.0))
    traces = [
        {
            "x": centre,
            "y": places + offset,
            "name": name,
            "mode": "markers",
            "marker": {"color": colour, "symbol": symbol, "size": marker_size},
            "error_x": None if sd is None else {"array": _Z_95 * sd, "color": colour, "width": 0},
            "hovertemplate": "%{x:.3g}",
        }
        for name, centre, sd, colour, symbol, offset in series
    ]
    return figure(
        traces,
        height=130 + max(row_height * len(places), 110),
        xaxis=axis("Effect, ± 1.96 SD", zeroline=True, rangemode="tozero"),
        yaxis=axis(
            "",
            tickvals=places,
            ticktext=[plain(trait) for trait in result.traits],
            range=[len(places) - 0.5, -0.5],
            showgrid=False,
            zeroline=False,
        ),
    )
