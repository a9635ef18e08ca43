"""Colours and layout shared by every figure. They read well on light and dark backgrounds."""

import html
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import plotly.graph_objects as go

type Sketch = dict[str, Any]
"""A figure as plain data, which is many times quicker to make and to write than Plotly's own."""

NEUTRAL = "#8D979F"
ACCENT = "#2A9BA6"
GRID = "rgba(141,151,159,0.18)"
RULE = "rgba(141,151,159,0.6)"
CLEAR = "rgba(0,0,0,0)"

# Okabe and Ito's palette, then Paul Tol's: both stay distinct under colour blindness.
BLUE, ORANGE, GREEN, PINK, VERMILION, SKY = (
    "#1B7FC4",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#D55E00",
    "#6CC3F0",
)
PALETTE = (
    *(BLUE, ORANGE, SKY, GREEN, PINK, VERMILION),
    *("#7F6BD6", "#999933", "#AA4499", "#44BBAA", "#A6761D", "#EE8866"),
)

METHOD_COLOURS = {
    "per-trait": "#A6761D",
    "marginal": "#7F6BD6",
    "joint": ACCENT,
    "ceiling": NEUTRAL,
}
PROBABILITY_SCALE = [(0.0, "#A9B3BA"), (0.5, "#7F8FD9"), (1.0, "#B5179E")]

SAVE_SVG = Path(__file__).with_name("save_svg.js").read_text(encoding="utf-8")
TOOLBAR = {
    "displaylogo": False,
    "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
    "toImageButtonOptions": {"format": "svg"},
}

# Above this many points, SVG is slower than WebGL; below it, WebGL's start-up costs more.
_MAX_SVG_POINTS = 3000

_AXIS = {"gridcolor": GRID, "zerolinecolor": RULE, "zerolinewidth": 1, "automargin": True}
_TEMPLATE = {
    "layout": {
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "colorway": PALETTE,
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def plain(text: object) -> str:
    """Text that Plotly shows as typed: no tags, links, formulas or hover placeholders."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def faded(colour: str, opacity: float) -> str:
    """A #RRGGBB colour made see-through."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def scatter_type(n_points: int) -> str:
    """The Plotly trace type that draws this many points fastest."""
    return "scatter" if n_points <= _MAX_SVG_POINTS else "scattergl"


def axis(title: str, **options: Any) -> dict[str, Any]:
    """A labelled axis. Pass users' text through `plain` first."""
    return {"title": {"text": title, "standoff": 12}, **_AXIS, **options}


def figure(traces: Sequence[Any], *, height: int = 380, **layout: Any) -> go.Figure:
    """A figure in the house style, from traces given as dicts or Plotly objects."""
    return go.Figure(sketch(traces, height=height, **layout))


def sketch(traces: Sequence[Any], *, height: int = 380, **layout: Any) -> Sketch:
    house = {
        "template": _TEMPLATE,
        "height": height,
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.02,
            "yanchor": "bottom",
        },
        "hovermode": "closest",
        # Dragging would trap a finger that is trying to scroll; the toolbar still zooms.
        "dragmode": False,
    }
    return {"data": list(traces), "layout": house | layout}
