"""Variants along the genome: the Manhattan plot and one locus. `customdata` is a point's row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go
import polars as pl

from bmix_core.analysis.analysis import Analysis
from bmix_core.analysis.genes import with_genes
from bmix_core.common import Bools, Floats, Ints
from bmix_core.figures.diagnostics import minus_log10_p
from bmix_core.figures.evidence import Verdicts, call_name
from bmix_core.figures.scatter import mark, variant_name, variant_names
from bmix_core.figures.theme import (
    ORANGE,
    PROBABILITY_SCALE,
    RULE,
    axis,
    figure,
    plain,
    scatter_type,
)
from bmix_core.figures.thinning import WIDE, drawn_rows
from bmix_core.figures.traits import short

CALLED = PROBABILITY_SCALE[-1][1]
MAX_LOCUS_TRAITS = 4

_SHADES = ("#7C8891", "#AEB7BD")
_LABEL_SPACING = 0.044  # of the axis; enough for two digits on a phone
_MAX_LABELS = 10
_LABEL_WIDTH = 0.085  # of the axis
_PANEL_HEIGHT = 125
_PANEL_GRID = (110, 20)
_MAX_PANEL_OTHERS = 200


@dataclass(frozen=True, eq=False)
class GenomeAxis:
    """The chromosomes laid end to end. `x` is each variant's place on them, NaN if unknown."""

    x: Floats
    names: list[str]
    edges: Floats
    """Where each chromosome's stretch begins, and the last one ends."""
    offsets: Floats
    """What is added to a position on each chromosome."""

    @classmethod
    def of(cls, variants: pl.DataFrame) -> GenomeAxis:
        """`variants` has `chrom` and `pos`; chromosomes keep the order they first appear in."""
        placed = (pl.col("pos") > 0) & pl.col("chrom").is_not_null()
        spans = (
            variants.lazy()
            .filter(placed)
            .group_by("chrom", maintain_order=True)
            .agg(first=pl.col("pos").min(), last=pl.col("pos").max())
            .collect()
        )
        first, last = (spans[end].to_numpy().astype(float) for end in ("first", "last"))
        gap = max(1.0, 0.004 * (last - first).sum())
        edges = np.append(0, np.cumsum(last - first + gap))
        offsets = edges[:-1] + gap / 2 - first
        shift = pl.col("chrom").replace_strict(spans["chrom"], offsets, default=None)
        x = variants.select(pl.when(placed).then(pl.col("pos") + shift)).to_series()
        return cls(x.to_numpy(), spans["chrom"].cast(pl.String).to_list(), edges, offsets)

    def chromosome(self, x: Any) -> Any:
        """The place in `names` of the chromosome that holds `x`."""
        return np.searchsorted(self.edges, x, side="right") - 1


def locus_members(variants: pl.DataFrame, genome: GenomeAxis, row: int, reach: float) -> Bools:
    """The variants within `reach` base pairs of this one; for a QTL, those of its own gene."""
    centre = genome.x[row]
    index = genome.chromosome(centre)
    low, high = genome.edges[index : index + 2]
    nearby = (genome.x >= max(low, centre - reach)) & (genome.x <= min(high, centre + reach))
    if "molecular_trait" in variants.columns:
        genes = variants["molecular_trait"]
        nearby &= genes.eq_missing(genes[row]).to_numpy()
    return nearby


def manhattan(
    result: Analysis, genome: GenomeAxis, evidence: Verdicts, *, among: Bools | None = None
) -> go.Figure:
    """Each variant's evidence with the calls in colour, beneath the signals' if it has any."""
    called = evidence.called
    rows = drawn_rows(genome.x, evidence.strength, called, among=among, grid=WIDE)
    heights, index = evidence.height(evidence.strength[rows]), genome.chromosome(genome.x[rows])
    if len(present := np.unique(index)) == 1:
        origin, unit = genome.offsets[present[0]], 1e6
        across = _position_axis(genome.names[present[0]])
    else:
        origin, unit, across = 0.0, 1.0, _chromosome_axis(genome)

    def place(some: Ints) -> Floats:
        return (genome.x[some] - origin) / unit

    x = place(rows)
    # A large result stays on WebGL under any filter, since starting it again is slow.
    kind = scatter_type(max(len(rows), len(result) // 50))
    groups = [
        (~called[rows] & (index % 2 == 0), "Not called", _SHADES[0]),
        (~called[rows] & (index % 2 == 1), "", _SHADES[1]),
        (called[rows], evidence.call_name, CALLED),
    ]
    traces = [
        _points(result, rows[members], x[members], heights[members], colour, name) | {"type": kind}
        for members, name, colour in groups
    ]
    low, high = heights.min(initial=0), heights.max(initial=2)
    room = [low - 0.04 * (high - low), high + 0.13 * (high - low)]
    layout: dict[str, Any] = {"yaxis": axis(evidence.title, zeroline=False, range=room)}
    width = np.ptp(x) if len(x) else 0
    is_call = called[rows]
    labels = _labels(result, rows[is_call], x[is_call], heights[is_call], width)
    if evidence.signal_title:
        leads = np.array([signal.rows[0] for signal in result.credible_sets])
        shown = np.isfinite(genome.x[leads]) & (True if among is None else among[leads])
        leads, p, is_call = leads[shown], evidence.signal_p[shown], evidence.signal_called[shown]
        for some, name, colour in (
            (~is_call, "Signal", _SHADES[0]),
            (is_call, "Called signal", ORANGE),
        ):
            trace = _points(result, leads[some], place(leads[some]), p[some], colour, name)
            trace["marker"] |= {"symbol": "diamond", "size": 9 if colour == ORANGE else 7}
            traces.append(trace | {"yaxis": "y2"})
        if (tops := leads[is_call]).size:
            labels = _labels(result, tops, place(tops), p[is_call], width) | {"yaxis": "y2"}
        layout["yaxis"]["domain"] = [0, 0.62]
        layout["yaxis2"] = axis(
            evidence.signal_title,
            domain=[0.67, 1],
            range=[-0.1, 1.35],
            tickvals=[0, 0.5, 1],
            tickformat=".0%",
            zeroline=False,
        )
    return figure(
        [*traces, labels],
        height=480 if evidence.signal_title else 380,
        showlegend=True,
        xaxis=across,
        meta={"origin": float(origin), "unit": unit},
        **layout,
    )


def mark_manhattan(
    chart: go.Figure, result: Analysis, genome: GenomeAxis, evidence: Verdicts, row: int
) -> go.Figure:
    """Move the mark on a `manhattan` plot, which is much quicker than drawing another."""
    x = (genome.x[row] - chart.layout.meta["origin"]) / chart.layout.meta["unit"]
    height = evidence.height(evidence.strength[row])
    return mark(chart, float(x), float(height), variant_name(result.variants, row), below=True)


def site_names(result: Analysis, rows: Ints) -> list[str]:
    """What to call each variant's locus: its molecular trait, its nearest gene, or else its ID."""
    sites = result.identity[rows]
    if result.genes is not None and len(rows):
        sites = with_genes(sites, result.genes, start="pos", end="pos")
    known = [name for name in ("molecular_trait", "nearest_gene", "variant") if name in sites]
    return sites.select(pl.coalesce(pl.col(known).cast(pl.String))).to_series().to_list()


def _labels(result: Analysis, rows: Ints, x: Floats, y: Floats, width: float) -> dict[str, Any]:
    """Names over the highest points, as far as there is room."""
    chosen: list[int] = []
    left = np.lexsort((-result.log10_bf[rows], -y.round(2)))
    while left.size and len(chosen) < _MAX_LABELS:
        top, apart = left[0], np.abs(x - x[left[0]]) / (_LABEL_WIDTH * width or 1)
        # On the slope of a higher peak, the name would be hidden among its points.
        is_peak = y[top] >= y[apart < 0.4].max() - 0.01
        chosen += [top] if is_peak else []
        left = left[apart[left] > (1 if is_peak else 0.2)]
    best = np.array(chosen, int)
    return {
        "x": x[best],
        "y": y[best],
        "text": [short(name, 16) for name in site_names(result, rows[best])],
        "mode": "markers+text",
        "marker": {"size": 10, "opacity": 0},
        "textposition": "top center",
        "textfont": {"size": 11},
        "cliponaxis": False,
        "hoverinfo": "skip",
        "showlegend": False,
    }


def locus_view(
    result: Analysis, genome: GenomeAxis, called: Bools, row: int, nearby: Bools
) -> go.Figure:
    """The variants in `nearby`: their posterior above the P values of the strongest traits."""
    rows = np.flatnonzero(nearby)
    index = genome.chromosome(genome.x[row])
    x, centre = ((genome.x[at] - genome.offsets[index]) / 1e6 for at in (rows, row))
    z = np.abs(result.beta[rows] / result.se[rows])
    strongest = np.argsort(-np.nan_to_num(z).max(axis=0), kind="stable")[:MAX_LOCUS_TRAITS]
    if len(result.traits) == 1:
        panels = [("Posterior probability of an effect", "Probability", 1 - result.p_null[rows])]
    else:
        panels = [("Pleiotropy", "Probability", result.p_pleiotropy[rows])]
    panels += [
        (short(result.traits[trait], 40), "−log10 P", minus_log10_p(z[:, trait]))
        for trait in np.sort(strongest)
    ]
    traces: list[dict[str, Any]] = []
    layout: dict[str, Any] = {"annotations": []}
    for place, (name, title, heights) in enumerate(panels):
        suffix = str(place + 1) if place else ""
        kept = drawn_rows(x, heights, called[rows], grid=_PANEL_GRID, max_others=_MAX_PANEL_OTHERS)
        is_call = called[rows[kept]]
        for some, label, colour in (
            (kept[~is_call], "Not called", _SHADES[0]),
            (kept[is_call], call_name(result), CALLED),
        ):
            trace = _points(
                result, rows[some], x[some], heights[some], colour, label * (place == 0)
            )
            traces.append(trace | {"yaxis": f"y{suffix}", "legendgroup": label})
        top = 1 - place / len(panels)
        domain = [max(0, top - 1 / len(panels)), top - 0.22 / len(panels)]
        layout[f"yaxis{suffix}"] = axis(title, domain=domain, rangemode="tozero", nticks=4)
        layout["annotations"].append(_panel_name(name, domain[1]))
    layout["yaxis"] |= {"range": [-0.06, 1.08], "tickformat": ".0%"}
    kind = scatter_type(sum(len(trace["x"]) for trace in traces))
    marker = {"type": "line", "x0": centre, "x1": centre, "yref": "paper", "y0": 0, "y1": 1}
    return figure(
        [trace | {"type": kind} for trace in traces],
        height=90 + _PANEL_HEIGHT * len(panels),
        showlegend=True,
        xaxis=_position_axis(genome.names[index]) | {"anchor": f"y{len(panels)}"},
        shapes=[marker | {"line": {"color": RULE, "dash": "dot", "width": 1}, "layer": "below"}],
        **layout,
    )


def _points(
    result: Analysis, rows: Ints, x: Floats, y: Floats, colour: str, name: str
) -> dict[str, Any]:
    listed = rows.tolist()
    return {
        "x": x,
        "y": y.astype(np.float32),
        "customdata": np.array(listed, dtype=object),  # Typed arrays come back mangled in a click.
        "text": np.array(list(map(plain, variant_names(result.variants, listed))), object),
        "name": name,
        "showlegend": bool(name),
        "mode": "markers",
        "marker": {"color": colour, "size": 7 if colour == CALLED else 5},
        "selected": {"marker": {"size": 14}},
        "unselected": {"marker": {"opacity": 0.8}},
        "hovertemplate": "<b>%{text}</b><br>%{y:.3g}<extra></extra>",
    }


def _position_axis(chromosome: str) -> dict[str, Any]:
    return axis(f"Position on chromosome {plain(chromosome)} (Mb)", showgrid=False, zeroline=False)


def _chromosome_axis(genome: GenomeAxis) -> dict[str, Any]:
    centres = (genome.edges[:-1] + genome.edges[1:]) / 2
    labelled = [0]
    for index, centre in enumerate(centres):
        if centre - centres[labelled[-1]] >= _LABEL_SPACING * genome.edges[-1]:
            labelled.append(index)
    return axis(
        "Chromosome",
        tickvals=centres[labelled],
        ticktext=[short(genome.names[index], 8) for index in labelled],
        tickangle=0,
        tickfont={"size": 11},
        range=[-0.005 * genome.edges[-1], 1.005 * genome.edges[-1]],
        showgrid=False,
        zeroline=False,
    )


def _panel_name(name: str, top: float) -> dict[str, Any]:
    place = {"xref": "paper", "yref": "paper", "x": 0, "y": top, "yanchor": "bottom"}
    return place | {"text": f"<b>{name}</b>", "xanchor": "left", "showarrow": False}
