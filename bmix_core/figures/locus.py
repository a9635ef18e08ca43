"""One fine-mapped locus, coloured by LD and with its credible sets marked.

`locus` is its number, from 1, and `ld` is for the rows of the result. `customdata` is a point's
row. Where the truth is known, `causal` says which variants affect which traits.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from bmix_core.common import Bools, Floats, Ints
from bmix_core.figures.diagnostics import minus_log10_p
from bmix_core.figures.scatter import variant_name, variant_names
from bmix_core.figures.theme import (
    GREEN,
    NEUTRAL,
    ORANGE,
    VERMILION,
    Sketch,
    axis,
    plain,
    scatter_type,
    sketch,
)
from bmix_core.figures.thinning import drawn_rows
from bmix_core.figures.traits import short
from bmix_core.model.fine_mapping import CredibleSet, Locus
from bmix_core.model.ld.correlations import Ld
from bmix_core.model.result import Result

_R2_EDGES = (0.2, 0.4, 0.6, 0.8)
_R2_COLOURS = ("#A9B3BA", "#86B8E6", "#4C7FD9", "#7F4FC9", "#C2189F")
_SET_COLOURS = (ORANGE, GREEN, VERMILION)
_SET_SYMBOLS = ("circle-open", "square-open", "diamond-open", "hexagon-open")
_MOST_IN_LEGEND = 6
_ALWAYS_SHOWN = 3
_PANEL_HEIGHT, _FRAME_HEIGHT = 150, 130
_GRID, _MOST_UNTHINNED = (120, 30), 500


def locus_span(result: Result, locus: int) -> tuple[str, int, int] | None:
    """The chromosome and the first and last position drawn, if the variants have positions."""
    variants, rows = result.identity, _locus(result, locus).rows
    if variants is None or not {"chrom", "pos"} <= set(variants.columns):
        return None
    own = variants[rows]
    if own["pos"].has_nulls() or own["chrom"].has_nulls() or own["chrom"].n_unique() > 1:
        return None
    return str(own["chrom"][0]), own["pos"].min(), own["pos"].max()


def likeliest_traits(result: Result, locus: int) -> list[int]:
    """Every trait that the locus probably affects, and at least three; likeliest first."""
    found = _locus(result, locus)
    peaks = np.nan_to_num(np.abs(_z(result, found.rows))).max(axis=0)
    order = np.lexsort((-peaks, -found.p_traits.round(2)))
    return order[: max(_ALWAYS_SHOWN, (found.p_traits > 0.5).sum())].tolist()


def regional_sketch(
    result: Result,
    locus: int,
    ld: Ld | None = None,
    *,
    traits: Sequence[int] | None = None,
    causal: Bools | None = None,
) -> Sketch:
    """P values along the locus, a panel for each of `traits`: by default, the likeliest.

    A set is marked for the traits that it probably affects. `genes.add_gene_track` adds a row.
    """
    view = _View.of(result, locus, ld, causal)
    traits = sorted(likeliest_traits(result, locus)) if traits is None else traits
    if span := locus_span(result, locus):
        x = result.identity["pos"].gather(view.rows).to_numpy() / 1e6
        title = f"Position on chromosome {plain(span[0])} (Mb)"
    else:
        x, title = view.rows + 1.0, "Row of the input"
    traces: list[dict[str, Any]] = []
    layout: dict[str, Any] = {"annotations": []}
    for place, trait in enumerate(traits):
        suffix = str(place + 1) if place else ""
        heights = minus_log10_p(view.z[:, trait])
        traces += [trace | {"yaxis": f"y{suffix}"} for trace in view.traces(x, heights, [trait])]
        bottom, top = 1 - (place + 1) / len(traits), 1 - (place + 0.17) / len(traits)
        reach = max(8, np.nan_to_num(heights).max())
        layout[f"yaxis{suffix}"] = axis(
            "−log10 P", domain=[max(0, bottom), top], range=[-0.04 * reach, 1.13 * reach], nticks=4
        )
        name = {"text": f"<b>{short(result.traits[trait], 40)}</b>", "showarrow": False}
        corner = {"xref": "paper", "yref": "paper", "x": 0, "y": top, "yanchor": "bottom"}
        layout["annotations"].append(name | corner)
    across = axis(title, showgrid=False, zeroline=False, anchor=f"y{len(traits)}")
    height = _FRAME_HEIGHT + _PANEL_HEIGHT * len(traits)
    return view.sketch(traces, height=height, xaxis=across, **layout)


def z_sketch(
    result: Result,
    locus: int,
    ld: Ld | None = None,
    *,
    traits: Sequence[int] | None = None,
    causal: Bools | None = None,
) -> Sketch:
    """Two traits' z-scores: by default, the likeliest. It needs a result of two or more."""
    view = _View.of(result, locus, ld, causal)
    pair = sorted(likeliest_traits(result, locus)[:2]) if traits is None else traits
    across, up = (axis(f"z, {short(result.traits[trait])}", zeroline=True) for trait in pair)
    traces = view.traces(view.z[:, pair[0]], view.z[:, pair[1]], pair)
    return view.sketch(traces, height=_FRAME_HEIGHT + 2 * _PANEL_HEIGHT, xaxis=across, yaxis=up)


def regional_plots(*given: Any, **options: Any) -> go.Figure:
    return go.Figure(regional_sketch(*given, **options))


def z_against_z(*given: Any, **options: Any) -> go.Figure:
    return go.Figure(z_sketch(*given, **options))


@dataclass(frozen=True, eq=False)
class _View:
    """The locus's variants, in rising LD with its lead, so that the closest are drawn on top."""

    result: Result
    lead: int
    rows: Ints
    z: Floats
    r2: Floats | None
    sets: dict[int, CredibleSet]
    causal: Bools | None

    @classmethod
    def of(cls, result: Result, locus: int, ld: Ld | None, causal: Bools | None) -> _View:
        found, r2 = _locus(result, locus), None
        rows = rows_around(result, locus)
        if ld is not None and (available := ld.available)[found.lead]:
            r2, known = np.full(len(rows), np.nan), available[rows]
            r2[known] = ld.correlations(rows[known], np.array([found.lead]))[:, 0] ** 2
            order = np.argsort(np.nan_to_num(r2), kind="stable")
            rows, r2 = rows[order], r2[order]
        sets = {n: one for n, one in enumerate(result.credible_sets, 1) if one.locus == locus}
        truth = None if causal is None else causal[rows]
        return cls(result, found.lead, rows, _z(result, rows), r2, sets, truth)

    def traces(self, x: Floats, y: Floats, traits: Sequence[int]) -> list[dict[str, Any]]:
        """The variants, and over them the marks that concern any of `traits`."""
        marks = [
            (np.isin(self.rows, one.rows), self._set_look(number))
            for number, one in self.sets.items()
            if (one.p_traits[list(traits)] >= min(0.5, one.p_traits.max())).any()
        ]
        if self.causal is not None:
            cross = {"symbol": "x-thin", "size": 15, "line": {"color": VERMILION, "width": 2}}
            is_causal = np.asarray(self.causal[:, list(traits)].any(axis=1))
            marks.append((is_causal, {"name": "Truly causal", "marker": cross, "legendrank": 2000}))
        x, y = x.round(6), y.round(6)  # Further digits would only lengthen the report.
        is_marked = np.any([np.zeros(len(x), bool), *(members for members, _ in marks)], axis=0)
        kept = drawn_rows(x, y, is_marked, grid=_GRID, max_others=_MOST_UNTHINNED)
        over = [
            {"x": x[members], "y": y[members], "hoverinfo": "skip", **look}
            for members, look in marks
            if members.any()
        ]
        return [self._points(kept) | {"x": x[kept], "y": y[kept]}, *over]

    def sketch(self, traces: list[dict[str, Any]], **layout: Any) -> Sketch:
        kind = scatter_type(sum(len(trace["x"]) for trace in traces))
        listed: set[str] = set()
        for trace in traces:
            name = trace.get("name")
            is_new = name is not None and name not in listed and len(listed) < _MOST_IN_LEGEND
            trace |= {"type": kind, "mode": "markers", "legendgroup": name, "showlegend": is_new}
            if is_new:
                listed.add(trace["name"])
        if self.r2 is not None:
            layout["coloraxis"] = _ld_scale(variant_name(self.result.variants, self.lead))
        return sketch(traces, showlegend=True, **layout)

    def _points(self, kept: Ints) -> dict[str, Any]:
        rows = self.rows[kept].tolist()
        names = [f"<b>{plain(name)}</b>" for name in variant_names(self.result.variants, rows)]
        marker: dict[str, Any] = {"color": NEUTRAL, "size": 6}
        if self.r2 is not None:
            r2 = self.r2[kept]
            marker |= {"color": np.nan_to_num(r2).round(6), "coloraxis": "coloraxis"}
            told = ("no LD" if math.isnan(value) else f"r² {value:.2f}" for value in r2.tolist())
            names = [f"{name}<br>{words}" for name, words in zip(names, told, strict=True)]
        return {
            "customdata": np.array(rows, object),  # Typed arrays come back mangled in a click.
            "text": np.array(names, object),
            "marker": marker,
            "hovertemplate": "%{text}<br>%{x:.5g}, %{y:.3g}<extra></extra>",
        }

    def _set_look(self, number: int) -> dict[str, Any]:
        place = list(self.sets).index(number)
        marker = {
            "symbol": _SET_SYMBOLS[place % len(_SET_SYMBOLS)],
            "color": _SET_COLOURS[place % len(_SET_COLOURS)],
            "size": 12,
            "line": {"width": 1.5},
        }
        return {"name": f"Set {number}", "marker": marker, "legendrank": place}


def _ld_scale(lead: str) -> dict[str, Any]:
    edges = (0, *_R2_EDGES, 1)
    steps = [(edges[i + side], colour) for i, colour in enumerate(_R2_COLOURS) for side in (0, 1)]
    bar = {
        "title": {"text": f"r² with {short(lead)}", "side": "right", "font": {"size": 12}},
        "thickness": 8,
        "len": 180,
        "lenmode": "pixels",
        "y": 1,
        "yanchor": "top",
        "xpad": 2,
        "tickvals": edges,
        "outlinewidth": 0,
    }
    return {"cmin": 0, "cmax": 1, "colorscale": steps, "colorbar": bar}


def rows_around(result: Result, locus: int) -> Ints:
    """A locus lists only the variants that could be causal. These add the others between them."""
    rows = _locus(result, locus).rows
    if (span := locus_span(result, locus)) is None:
        return np.arange(rows.min(), rows.max() + 1)
    variants, (_, start, end) = result.identity, span
    near = np.flatnonzero(variants["pos"].is_between(start, end).fill_null(False))
    for name in {"chrom", "molecular_trait"} & set(variants.columns):
        own = variants[name]
        near = near[own.gather(near).eq_missing(own[int(rows[0])]).to_numpy()]
    return near


def _locus(result: Result, number: int) -> Locus:
    assert result.fine_mapping is not None and number >= 1
    return result.fine_mapping.loci[number - 1]


def _z(result: Result, rows: Ints) -> Floats:
    return result.beta[rows] / result.se[rows]
