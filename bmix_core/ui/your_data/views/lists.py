"""The views that list findings. A click on a line shows its variant and locus."""

from typing import Any

import numpy as np
import polars as pl
import streamlit as st

from bmix_core.analysis.analysis import Analysis
from bmix_core.report import listings
from bmix_core.report.listings import Listing
from bmix_core.report.tables import MISSING
from bmix_core.ui.your_data.views import locus, selection
from bmix_core.ui.your_data.workspace import Workspace

MAX_LISTED = 2_000
_FORMATS = {"number": "%d", "count": "localized", "rate": "%.2g", "probability": "%.2f"}
_PLACE = ("molecular_trait", "chrom", "pos", "effect_allele")
_HIGHER_RATE = "A higher false discovery rate may give some."


def calls_view(workspace: Workspace, analysis: Analysis) -> None:
    listing = workspace.remember("calls", analysis, lambda: listings.calls(analysis))
    show(workspace, analysis, listing, f"There are no calls to list. {_HIGHER_RATE}")


def signals_view(workspace: Workspace, analysis: Analysis) -> None:
    nothing = "No group of variants holds a causal one with 95% probability."
    show(workspace, analysis, listings.signals(analysis), nothing)


def molecular_view(workspace: Workspace, analysis: Analysis) -> None:
    show(workspace, analysis, listings.molecular_traits(analysis), "")


def show(workspace: Workspace, analysis: Analysis, listing: Listing, nothing: str) -> None:
    """With the search and the filters. `nothing` stands in for an empty list."""
    chosen = selection.bar(workspace, analysis, calls_only=True)
    passing = listing.among(chosen.listed(analysis))
    if not passing:
        st.info("Nothing in this list passes the search and the filters." if listing else nothing)
        if chosen.matches is not None and chosen.matches.size:
            locus.details(workspace, analysis, chosen.row)
        return
    shown = passing.first(MAX_LISTED)
    # A selected cell must not outlast the rows that it was selected among.
    key = f"your-list-{hash(shown.rows.tobytes())}"

    def picked() -> None:
        if cells := st.session_state[key].selection.cells:
            workspace.choose("variant", int(shown.rows[cells[0][0]]))

    table, config = _table(analysis, shown)
    st.dataframe(
        table,
        column_config=config,
        hide_index=True,
        placeholder=MISSING,
        height=min(390, 38 + 35 * len(shown)),
        key=key,
        on_select=picked,
        selection_mode="single-cell",
    )
    limit = f"The surest {len(shown):,} are listed; {listing.file} has them all. "
    st.caption(f"Click a row. {limit * (len(shown) < len(passing))}{listing.about}")
    is_own_choice = workspace["variant"] is not None and workspace["variant"] in shown.rows
    locus.details(workspace, analysis, chosen.row if is_own_choice else int(shown.rows[0]))


def _table(analysis: Analysis, listing: Listing) -> tuple[pl.DataFrame, dict[str, Any]]:
    rows = listing.rows
    sites = analysis.identity[rows]
    columns = list(listing.columns)
    has_gene = any(column.title == "Molecular trait" for column in columns)
    place = [name for name in _PLACE[has_gene:] if name in sites]
    config: dict[str, Any] = {"variant": st.column_config.Column(listing.title, pinned=True)}
    series = [sites["variant"]]
    for column in columns:
        if column.kind == "words":
            series.append(pl.Series(column.title, [x or "" for x in column.values], pl.String))
        else:
            series.append(pl.Series(column.title, column.values))
            config[column.title] = st.column_config.NumberColumn(format=_FORMATS[column.kind])
    series += [sites[name] if name == "pos" else sites[name].cast(pl.String) for name in place]
    for index, trait in enumerate(analysis.traits if listing.with_evidence else ()):
        z = analysis.beta[rows, index] / analysis.se[rows, index]
        for title, values, digits in (
            (f"z {trait}", z, "%+.1f"),
            (f"lfsr {trait}", analysis.lfsr[rows, index], _FORMATS["rate"]),
        ):
            series.append(pl.Series(title, values, nan_to_null=True))
            config[title] = st.column_config.NumberColumn(format=digits)
    if listing.members:
        names = analysis.identity["variant"]
        sets = [", ".join(names.gather(members[:50])) for members in listing.members]
        series.append(pl.Series("Likeliest members", np.array(sets)))
    return pl.DataFrame(series), config
