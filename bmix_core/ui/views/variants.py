"""Any `Result` variant by variant: the clickable scatter, one variant's sums, and the table."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import streamlit as st

from bmix_core.common import Floats, Ints
from bmix_core.figures import scatter as scatter_figures
from bmix_core.figures import thinning
from bmix_core.figures.patterns import likeliest, model_styles
from bmix_core.figures.scatter import Chooser, variant_name
from bmix_core.figures.traits import percent
from bmix_core.figures.variant import shrinkage
from bmix_core.model.result import Result
from bmix_core.model.summaries.explanation import explain
from bmix_core.ui import controls, layout

_MAX_EXPLAINED_PATTERNS = 13
_MAX_TABLE_ROWS = 10_000
_COLUMN_HELP = {
    "beta": "The estimated effect.",
    "se": "The estimate's standard error.",
    "mean": "The posterior mean effect.",
    "sd": "The posterior standard deviation.",
    "lfsr": "Local false sign rate: the chance that the effect is zero or has the other sign.",
    "log10": "The log10 Bayes factor for any effect against none.",
    "p": "A posterior probability.",
    "q": "The smallest false discovery rate at which the variant is called for this.",
    "pip": "The probability of being a causal variant.",
    "credible": "The number of its credible set, or 0.",
    "best": "The most probable pattern.",
    "n": "In how many traits the sign is established (lfsr below 0.05).",
}


def scatter(
    result: Result,
    *,
    key: str,
    on_click: Callable[[int], None],
    rows: Ints | None = None,
    shown: Chooser | None = None,
    marked: int | None = None,
    choose_pair: Callable[[], tuple[int, int]] | None = None,
) -> None:
    """The variants in `rows` (all by default), with a ring around the `marked` one.

    A click calls `on_click` with the variant's row. `choose_pair` replaces the link's traits.
    """
    with st.container(horizontal=True):
        colour = controls.choice("colour")
        shrunk = controls.choice("points") == "posterior"
        pair = choose_pair() if choose_pair else controls.trait_pair(result.traits)

    def clicked() -> None:
        if points := st.session_state[key].selection.points:
            on_click(int(points[0]["customdata"]))

    figure = scatter_figures.posterior_scatter(
        result, pair=pair, rows=rows, colour=colour, shrunk=shrunk, shown=shown, marked=marked
    )
    layout.chart(figure, key=key, on_select=clicked, selection_mode="points")
    if shown is None:
        calls = result.calls() if rows is None else result.calls()[rows]
        if left_out := thinning.explanation(int(calls.sum()), len(calls)):
            st.caption(f"{left_out} The legend counts them all.")


def example_row(result: Result) -> int:
    """A variant worth explaining first: probably pleiotropic, with numbers small enough to read."""
    return int(np.argmin(np.abs(result.p_pleiotropy - 0.95) + 0.02 * np.abs(result.log10_bf)))


def explanation(result: Result, row: int, *, key: str, truth: Floats | None = None) -> None:
    """Prior × Bayes factor = posterior for one variant, and its shrinkage. `truth` is (traits,)."""
    sums, styles = explain(result, row), model_styles(result.model)
    shown = np.sort(np.argsort(-sums.posterior, kind="stable")[:_MAX_EXPLAINED_PATTERNS])
    log10_products = np.full(len(styles), -np.inf)
    weighted = sums.prior > 0
    log10_products[weighted] = np.log10(sums.prior[weighted]) + sums.log10_bf[weighted]
    log10_total = np.logaddexp.reduce(log10_products * math.log(10)) / math.log(10)
    layout.table(
        ["Pattern", "Prior", "× BF", "= Product", "Posterior"],
        [
            [
                layout.pattern_label(styles[index]),
                f"{sums.prior[index]:.3g}",
                power_of_ten(sums.log10_bf[index]),
                power_of_ten(log10_products[index]),
                f"**{percent(sums.posterior[index])}**",
            ]
            for index in shown
        ],
    )
    st.caption(
        "The prior is the pattern's weight in the fitted model. The Bayes factor (BF) says how "
        "much better the pattern predicts this variant's data than no effect does. Each "
        f"posterior is its product over the total, {power_of_ten(log10_total)}."
        + " Only the likeliest patterns are listed." * (len(shown) < len(styles))
        + " This takes the variant on its own, before it is weighed against its neighbours."
        * result.is_from_signals
    )
    layout.chart(shrinkage(result, row, truth), key=key)


def power_of_ten(exponent: float) -> str:
    """10 to this power, as Markdown, however large or small it is."""
    if not math.isfinite(exponent):
        return "0" if exponent < 0 else "–"
    if -3 <= exponent < 5:
        return f"{10**exponent:,.0f}" if exponent >= 2 else f"{10**exponent:.3g}"
    mantissa, _, carry = f"{10 ** (exponent % 1):.1e}".partition("e")
    return f"{mantissa}e{math.floor(exponent) + int(carry)}"


def table(
    result: Result, *, rows: Ints | None = None, extra: Mapping[str, Any] | None = None
) -> None:
    """A sortable table of `rows`, strongest pleiotropy first. `extra` adds full-length columns."""
    rows = np.arange(len(result)) if rows is None else rows
    n_rows, errors = len(rows), result.q_pleiotropy[rows]
    if n_rows > _MAX_TABLE_ROWS:
        kept = np.argpartition(errors, _MAX_TABLE_ROWS)[:_MAX_TABLE_ROWS]
        rows, errors = rows[kept], errors[kept]
    rows = rows[np.lexsort((-result.log10_bf[rows], errors))]
    styles, best = likeliest(result)
    columns = result.columns(best[rows], rows)
    labels = np.array([style.label for style in styles])
    shown = {
        "variant": [variant_name(result.variants, row) for row in rows],
        "best_pattern": labels[columns.pop("best_pattern")],
        **{name: np.asarray(values)[rows] for name, values in (extra or {}).items()},
        **{name: columns.pop(name) for name in ("p_pleiotropy", "q_pleiotropy")},
        **columns,
    }
    config = {name: _column(name, values) for name, values in shown.items()}
    st.dataframe(shown, column_config=config, hide_index=True, height=480)
    if n_rows > len(rows):
        st.caption(f"The {len(rows):,} likeliest to be pleiotropic, of {n_rows:,} variants.")


def _column(name: str, values: Any) -> Any:
    explained = _COLUMN_HELP.get(name.partition("_")[0])
    if name == "p_pleiotropy":
        return st.column_config.ProgressColumn(
            help="The chance of affecting two or more traits.", format="%.3g", max_value=1.0
        )
    if np.asarray(values).dtype.kind == "f":
        digits = "%.3g" if name.startswith(("p_", "q_", "pip", "lfsr_")) else "%.4g"
        return st.column_config.NumberColumn(help=explained, format=digits)
    return st.column_config.Column(help=explained, pinned=name == "variant")
