"""Variants on the plane of two traits. Each point's `customdata` is its row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go
import polars as pl

from bmix_core.common import Floats, Ints
from bmix_core.figures.patterns import Style, likeliest
from bmix_core.figures.theme import (
    ACCENT,
    PROBABILITY_SCALE,
    RULE,
    axis,
    figure,
    plain,
    scatter_type,
)
from bmix_core.figures.thinning import drawn_rows
from bmix_core.model.result import Result

type Chooser = Callable[[Floats, Floats], Ints]
"""Given the x and y of every variant, the rows to draw."""

_MAX_LEGEND = 12
_OTHER = Style("other", "Other patterns", "#6B5F57")


@dataclass(frozen=True, eq=False)
class Points:
    """`xy` (points, 2) holds the variants in `rows`; `titles` are the axes' raw text."""

    xy: Floats
    rows: Ints
    names: Sequence[str] | None
    titles: tuple[str, str]


def variant_name(names: Sequence[str] | None, row: int) -> str:
    return f"v{row + 1}" if names is None else str(names[int(row)])


def variant_names(names: Any, rows: list[int]) -> list[str]:
    if isinstance(names, pl.Series):  # which is slow to index one row at a time
        return names.gather(rows).to_list()
    return [variant_name(names, row) for row in rows]


def mark(chart: go.Figure, x: float, y: float, name: str, *, below: bool = False) -> go.Figure:
    """Ring and name the variant that is being explained, in place of any earlier mark."""
    ring = {"type": "circle", "xsizemode": "pixel", "ysizemode": "pixel", "x0": -9, "x1": 9}
    ring |= {"y0": -9, "y1": 9, "xanchor": x, "yanchor": y, "line": {"color": ACCENT, "width": 2}}
    label = {
        "x": x,
        "y": y,
        "text": plain(name[:40]),
        "showarrow": False,
        "yshift": -20 if below else 20,
    }
    label |= {"bgcolor": ACCENT, "font": {"color": "white", "size": 11}}
    ring["name"] = label["name"] = "mark"  # A saved figure leaves these out.
    is_drawn = bool(np.isfinite(x + y))
    chart.layout.shapes, chart.layout.annotations = [ring] * is_drawn, [label] * is_drawn
    return chart


def posterior_scatter(
    result: Result,
    *,
    pair: tuple[int, int] = (0, 1),
    rows: Ints | None = None,
    colour: str = "pattern",
    shrunk: bool = False,
    shown: Chooser | None = None,
    marked: int | None = None,
) -> go.Figure:
    """Estimates, or posterior means if `shrunk`, coloured by "pattern" or by "pleiotropy".

    The legend counts `rows`; those drawn are chosen by `shown`, or else `drawn_rows`. With the
    same trait twice, the estimate is set against the posterior mean.
    """
    x, y = pair
    across = result.mean if shrunk and x != y else result.beta
    up = result.mean if shrunk or x == y else result.beta
    x_title, y_title = (
        f"{'Posterior mean' if values is result.mean else 'Estimated'} effect on {result.traits[i]}"
        for values, i in ((across, x), (up, y))
    )
    if shown is None:
        among = None if rows is None else np.bincount(rows, minlength=len(result)) > 0
        drawn = drawn_rows(across[:, x], up[:, y], result.calls(), among=among)
    else:
        drawn = shown(across[:, x], up[:, y])
    xy = np.column_stack([across[drawn, x], up[drawn, y]])
    points = Points(xy, drawn, result.variants, (x_title, y_title))
    if colour == "pleiotropy":
        chart = by_probability(points, result.p_pleiotropy[drawn], "P(pleiotropy)")
    else:
        styles, best = likeliest(result)
        counts = np.bincount(best if rows is None else best[rows], minlength=len(styles))
        chart = by_pattern(points, best[drawn], styles, counts)
    if marked is None:
        return chart
    name = variant_name(result.variants, marked)
    return mark(chart, float(across[marked, x]), float(up[marked, y]), name)


def by_pattern(points: Points, pattern: Ints, styles: list[Style], counts: Ints) -> go.Figure:
    """`pattern` holds each point's place in `styles`; the legend shows `counts`."""
    used = np.flatnonzero(counts)
    named = np.sort(used[np.argsort(-counts[used], kind="stable")[:_MAX_LEGEND]])
    groups = [(styles[index], pattern == index, counts[index]) for index in named]
    if len(named) < len(used):
        groups.append((_OTHER, ~np.isin(pattern, named), counts.sum() - counts[named].sum()))
    traces = [
        _trace(points, np.flatnonzero(members), {"color": style.colour}, plain(style.label))
        | {"name": f"{plain(style.label)} ({count:,})"}
        for style, members, count in groups
    ]
    return _figure(traces, points, showlegend=True, legend_itemsizing="constant")


def by_probability(points: Points, probability: Floats, title: str) -> go.Figure:
    order = np.argsort(probability)  # The most probable are drawn last, on top.
    bar = {"orientation": "h", "thickness": 10, "len": 0.7, "x": 0, "xanchor": "left"}
    marker = {
        "color": probability[order].round(5),
        "colorscale": PROBABILITY_SCALE,
        "cmin": 0,
        "cmax": 1,
        "colorbar": bar | {"title": {"text": title, "side": "top"}, "tickformat": ".0%"},
    }
    return _figure([_trace(points, order, marker, title + " %{marker.color:.3~p}")], points)


def _trace(points: Points, members: Ints, marker: dict[str, Any], note: str) -> dict[str, Any]:
    rows = points.rows[members].tolist()
    return {
        "type": scatter_type(len(points.rows)),
        "x": points.xy[members, 0].astype(np.float32),
        "y": points.xy[members, 1].astype(np.float32),
        "customdata": np.array(rows, dtype=object),  # Typed arrays come back mangled in a click.
        "text": np.array(list(map(plain, variant_names(points.names, rows))), dtype=object),
        "mode": "markers",
        "marker": marker | {"size": 7, "opacity": 0.8},
        "selected": {"marker": {"size": 15, "opacity": 1}},
        "unselected": {"marker": {"opacity": 0.55}},
        "hovertemplate": "<b>%{text}</b><br>%{x:.3g}, %{y:.3g}<br>" + note + "<extra></extra>",
    }


def _figure(traces: list[dict[str, Any]], points: Points, **layout: Any) -> go.Figure:
    x_axis, y_axis = (
        axis(plain(title), zeroline=True, zerolinecolor=RULE) for title in points.titles
    )
    return figure(traces, height=540, xaxis=x_axis, yaxis=y_axis, **layout)
