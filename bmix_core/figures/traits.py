"""Figures across traits, for any number of them: heatmaps, counts and groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from bmix_core.common import Floats, Ints
from bmix_core.figures.theme import (
    ACCENT,
    BLUE,
    NEUTRAL,
    VERMILION,
    axis,
    faded,
    figure,
    plain,
)
from bmix_core.model.fitted import Model
from bmix_core.model.summaries.groups import GroupWeight
from bmix_core.model.summaries.sharing import Share

MAX_PATTERNS = 6
MAX_WEIGHTS = 12

_SHARE_SCALE = [(0.0, "#F1F5F4"), (0.5, "#7CC4CB"), (1.0, "#0B4F57")]
_SIGNED_SCALE = [(0.0, VERMILION), (0.5, "#F3F3F0"), (1.0, BLUE)]
_MAX_PRINTED = 10
_MAX_LABELLED_SMALL = 12


def short(name: str, most: int = 24) -> str:
    """A user's name for a label: escaped, and without its middle if it is long."""
    return plain(name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}")


def similar_together(similarity: Floats) -> Ints:
    """An order of the traits that keeps similar ones adjacent, by average linkage."""
    if len(similarity) <= 2:
        return np.arange(len(similarity))
    from scipy.cluster import hierarchy  # Slow to import, so only when there is a choice.

    known = np.nan_to_num(similarity)
    pairs = (known + known.T)[np.triu_indices(len(known), 1)]
    return hierarchy.leaves_list(hierarchy.linkage(pairs.max() - pairs, "average"))


def sharing_heatmap(
    alike: Share, n_variants: Ints, traits: Sequence[str], order: Ints
) -> go.Figure:
    """Each pair's share, with its count and interval. A pair without variants is left blank."""
    look = {"colorscale": _SHARE_SCALE, "zmin": 0, "zmax": 1}
    parts = (alike.expected, n_variants, alike.lower, alike.upper)
    numbers = np.dstack([part[np.ix_(order, order)] for part in parts]).round(3)
    count = "%{customdata[0]:,.0f} of %{customdata[1]:,} variants"
    interval = "%{customdata[2]:.0%} to %{customdata[3]:.0%}"
    heatmap = _heatmap(alike.share, traits, order, look, ".0%")
    heatmap.update_traces(
        customdata=numbers.astype(np.float32),
        hovertemplate=f"%{{y}}<br>%{{x}}<br><b>%{{z:.1%}}</b>: {count}<br>95% interval "
        f"{interval}<extra></extra>",
    )
    return heatmap


def correlation_heatmap(matrix: Floats, traits: Sequence[str], order: Ints) -> go.Figure:
    look = {"colorscale": _SIGNED_SCALE, "zmin": -1, "zmax": 1}
    return _heatmap(matrix, traits, order, look, ".2~r")


def has_null_correlation(model: Model) -> bool:
    return bool(np.triu(model.null_correlation, 1).any())


def noise_heatmap(model: Model) -> go.Figure:
    order = similar_together(np.abs(model.null_correlation))
    return correlation_heatmap(model.null_correlation, model.traits, order)


def heaviest(weights: Floats) -> Ints:
    """The places of as many of the largest weights as a bar chart can show, in order."""
    return np.sort(np.argsort(-weights, kind="stable")[:MAX_WEIGHTS])


def main_patterns(model: Model) -> list[tuple[str, float]]:
    """The names and weights of the heaviest patterns over several traits."""
    patterns = model.prior.patterns
    found = [
        (name, float(weight))
        for name, weight in zip(model.pattern_names, model.pattern_weights, strict=True)
        if name in patterns and weight > 0 and np.count_nonzero(np.diag(patterns[name])) > 1
    ]
    return sorted(found, key=lambda pattern: -pattern[1])[:MAX_PATTERNS]


def pattern_heatmap(shape: Floats, traits: Sequence[str], order: Ints) -> go.Figure:
    """One of `main_patterns`, sized for `patterns_abreast` of them in a row."""
    heatmap = correlation_heatmap(shape, traits, order)
    if patterns_abreast(len(traits)) == 1:
        return heatmap
    heatmap.update_traces(showscale=False, **({} if len(traits) <= 6 else {"texttemplate": ""}))
    return heatmap.update_layout(height=220 if len(traits) <= 3 else 310)


def patterns_abreast(n_traits: int) -> int:
    """How many pattern heatmaps fit in a row with their traits' names."""
    return 3 if n_traits <= _MAX_LABELLED_SMALL else 1


def _heatmap(
    matrix: Floats, traits: Sequence[str], order: Ints, look: dict[str, Any], digits: str
) -> go.Figure:
    size = len(traits)
    # Cells sit at their names, which hovering then shows; blanks keep shortened names distinct.
    names = [short(traits[index]) for index in order]
    names = [name + "\u200b" * names[:place].count(name) for place, name in enumerate(names)]
    trace = look | {
        "type": "heatmap",
        "z": matrix[np.ix_(order, order)].round(3).astype(np.float32),
        "x": names,
        "y": names,
        "xgap": int(size <= 50),
        "ygap": int(size <= 50),
        "hoverongaps": False,
        "hovertemplate": f"%{{y}}<br>%{{x}}<br><b>%{{z:{digits}}}</b><extra></extra>",
        "texttemplate": f"%{{z:{digits}}}" if size <= _MAX_PRINTED else "",
        "textfont": {"size": 11},
        "showscale": size > _MAX_PRINTED,
        "colorbar": {"thickness": 10, "len": 0.5, "tickformat": digits, "outlinewidth": 0},
    }
    font = {"size": 12 if size <= 20 else 10 if size <= 50 else 8}
    common = {"type": "category", "showgrid": False, "dtick": 1, "tickfont": font, "ticks": ""}
    common |= {"constrain": "domain"}
    return figure(
        [trace],
        height=int(np.interp(size, [2, 10, 44, 100], [220, 460, 800, 1200])),
        margin={"l": 8, "r": 8, "t": 8, "b": 8},
        xaxis=axis("", **common),
        yaxis=axis("", autorange="reversed", scaleanchor="x", **common),
    )


def traits_affected(n_affected: Ints, n_traits: int) -> go.Figure:
    """How many variants have an established sign in one trait, in two, and so on."""
    counts = np.bincount(n_affected, minlength=n_traits + 1)[1:]
    bars = {
        "type": "bar",
        "x": np.arange(1, n_traits + 1),
        "y": counts,
        "marker": {"color": ACCENT},
        "texttemplate": "%{y:,}" if n_traits <= _MAX_PRINTED else "",
        "textposition": "outside",
        "cliponaxis": False,
        "hovertemplate": "%{y:,} variants in %{x}<extra></extra>",
    }
    return figure(
        [bars],
        height=280,
        xaxis=axis("Traits with lfsr below 0.05", dtick=1 if n_traits <= 20 else None),
        yaxis=axis("Variants", range=[0, 1.12 * counts.max(initial=4)]),
    )


def group_intervals(groups: Sequence[GroupWeight]) -> go.Figure:
    """Each group's weight, with its 95% interval where it has one."""
    weight = np.array([group.weight for group in groups])
    lower = np.array([g.weight if g.lower is None else g.lower for g in groups])
    upper = np.array([g.weight if g.upper is None else g.upper for g in groups])
    labels = [
        f"{g.group.capitalize()}<br><b>{percent(g.weight)}</b>"
        + ("" if g.lower is None else f" ({percent(low)} to {percent(high)})")
        for g, low, high in zip(groups, lower, upper, strict=True)
    ]
    interval = {"array": upper - weight, "arrayminus": weight - lower, "color": ACCENT, "width": 0}
    points = {
        "x": weight,
        "y": labels,
        "mode": "markers",
        "marker": {"color": ACCENT, "size": 11},
        "error_x": interval | {"thickness": 3},
        "cliponaxis": False,
        "hoverinfo": "y",
    }
    return figure(
        [points],
        height=280,
        xaxis=axis("Share of variants", tickformat=".0%", range=[-0.03, 1.03]),
        yaxis=axis("", type="category", range=[len(groups) - 0.5, -0.5], showgrid=False),
    )


def percent(share: float) -> str:
    """A share with the digits that a rare group needs."""
    if 0 < share < 1e-5:
        return "<0.001%"
    return f"{100 * share:.2g}%" if share < 0.01 else f"{share:.1%}"


def sample_cloud(draws: Floats, estimate: Floats, traits: tuple[str, str]) -> go.Figure:
    """Posterior draws (2, samples) of one variant's effects, against the line of equal effects."""
    ends = [min(0.0, float(draws.min())), max(0.0, float(draws.max()))]
    line = {"color": NEUTRAL, "dash": "dash", "width": 1}
    dots = {"mode": "markers", "hovertemplate": "%{x:.3g}, %{y:.3g}<extra></extra>"}
    cloud = {"name": "Posterior samples", "marker": {"color": faded(ACCENT, 0.35), "size": 5}}
    square = {"name": "Estimate", "marker": {"color": VERMILION, "size": 10, "symbol": "square"}}
    return figure(
        [
            {"x": ends, "y": ends, "name": "Equal effects", "mode": "lines", "line": line},
            dots | cloud | {"x": draws[0], "y": draws[1]},
            dots | square | {"x": estimate[:1], "y": estimate[1:]},
        ],
        xaxis=axis(f"Effect on {short(traits[0])}", zeroline=True),
        yaxis=axis(f"Effect on {short(traits[1])}", zeroline=True),
    )
