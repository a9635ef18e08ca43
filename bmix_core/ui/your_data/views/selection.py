"""Which variants a visitor is looking at: the filters, the search and the chosen variant."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import streamlit as st

from bmix_core.analysis.analysis import Analysis
from bmix_core.analysis.genes import find_gene
from bmix_core.common import Bools, Ints
from bmix_core.figures.evidence import answers_of
from bmix_core.figures.plots import is_placed
from bmix_core.io.variants.regions import in_regions
from bmix_core.report import listings
from bmix_core.report.tables import ESTABLISHED
from bmix_core.ui.text import escape
from bmix_core.ui.your_data import messages
from bmix_core.ui.your_data.form.kinds import regions
from bmix_core.ui.your_data.workspace import Workspace

_SHOW = {"all": "All", "calls": "Calls"}


@dataclass(frozen=True, eq=False)
class Filtered:
    among: Bools | None
    """The variants that pass the filters; None if there is no filter."""
    matches: Ints | None
    """Those that the search found; None if there is no search."""
    row: int

    def rows(self) -> Ints | None:
        return None if self.among is None else np.flatnonzero(self.among)

    def listed(self, analysis: Analysis) -> Bools | None:
        """Those that pass the search too. A lead variant is found through any call of its locus."""
        if self.matches is None:
            return self.among
        found = np.zeros(len(analysis), dtype=bool)
        found[self.matches] = True
        if (loci := analysis.loci) is not None:
            in_found_locus = np.isin(loci.locus_of_call, loci.locus_of_call[found[loci.calls]])
            found[loci.calls[in_found_locus]] = True
            found[loci.leads] |= np.isin(loci.table["locus"], loci.locus_of_call[in_found_locus])
        return found if self.among is None else found & self.among


def bar(
    workspace: Workspace,
    analysis: Analysis,
    *,
    calls_only: bool = False,
    called: Bools | None = None,
) -> Filtered:
    """Show the search and the filters, and apply them. `called` replaces the analysis's calls."""
    calls = analysis.calls() if called is None else called
    _controls(workspace, analysis, calls_only)
    # Only the filters that are on the page apply.
    wanted = (
        workspace["show"] == "calls" and not calls_only,
        _affecting(workspace, analysis),
        workspace["within"] * is_placed(analysis),
    )
    text, among = workspace["search"].strip(), None
    with st.container():
        with messages.showing_errors(workspace):
            among = workspace.remember(
                "among", (analysis, id(calls), wanted), lambda: _filter(analysis, calls, *wanted)
            )
        matches = (
            workspace.remember("matches", text, lambda: search(analysis, text)) if text else None
        )
        if remarks := _remarks(analysis, among, matches, text):
            st.caption(" ".join(remarks))
    row = workspace["variant"]
    if row is None and matches is not None and matches.size:
        row = matches[analysis.log10_bf[matches].argmax()]
    if row is None or row >= len(analysis):
        row = workspace.remember(
            "strongest", (analysis, id(calls), wanted), lambda: _strongest(analysis, among)
        )
    return Filtered(among, matches, int(row))


def search(analysis: Analysis, text: str) -> Ints:
    """The rows with this ID, molecular trait or `chrom:pos`, or else in or near this gene.

    Failing those, the rows whose ID or molecular trait holds the text.
    """
    variants = analysis.identity
    names = [
        pl.col(name).cast(pl.String) for name in ("variant", "molecular_trait") if name in variants
    ]
    tests = [pl.any_horizontal(name == text for name in names)]
    chrom, _, pos = text.lower().removeprefix("chr").replace(",", "").partition(":")
    if "pos" in variants and pos.isdecimal() and len(pos) < 11:
        tests[0] |= (pl.col("pos") == int(pos)) & (pl.col("chrom").cast(pl.String) == chrom.upper())
    pattern = f"(?i){pl.escape_regex(text)}"
    tests.append(pl.any_horizontal(name.str.contains(f"^{pattern}$") for name in names))
    if (genes := analysis.genes) is not None and (places := find_gene(genes, text)):
        tests.append(pl.lit(pl.Series(in_regions(variants, places))))
    tests.append(pl.any_horizontal(name.str.contains(pattern) for name in names))
    for test in tests:
        rows = variants.select(pl.arg_where(test)).to_series().to_numpy().astype(np.int64)
        if rows.size:
            break
    return rows


def _controls(workspace: Workspace, analysis: Analysis, calls_only: bool) -> None:
    with st.container(horizontal=True):
        st.text_input(
            "Find a variant",
            placeholder="ID, gene or chrom:pos",
            icon=":material/search:",
            help="Part of an ID is enough. With a file of genes, a name finds all within 100 kb.",
            max_chars=200,
            width=230,
            **workspace.bind("search"),
        )
        if not calls_only:
            st.segmented_control(
                "Show",
                list(_SHOW),
                format_func=_SHOW.__getitem__,
                required=True,
                help="All variants, or those called at your false discovery rate.",
                **workspace.bind("show"),
            )
        st.multiselect(
            "With an effect on",
            analysis.traits,
            placeholder="Any trait, or none",
            help="Keep the variants whose lfsr is below 0.05 in all of these.",
            width=280,
            **workspace.bind("affecting", shown=_affecting(workspace, analysis)),
        )
        if is_placed(analysis):
            st.text_input(
                "Within",
                placeholder="Such as 6 or 1:20Mb-60Mb",
                help="A chromosome, a stretch of one, or MHC.",
                width=220,
                **workspace.bind("within"),
            )


def _affecting(workspace: Workspace, analysis: Analysis) -> list[str]:
    return [trait for trait in workspace["affecting"] if trait in analysis.traits]


def _filter(
    analysis: Analysis, calls: Bools, only_calls: bool, traits: list[str], within: str
) -> Bools | None:
    masks = [analysis.lfsr[:, analysis.traits.index(trait)] < ESTABLISHED for trait in traits]
    if only_calls:
        masks.append(calls)
    if places := regions(within):
        masks.append(in_regions(analysis.identity, places))
    return np.logical_and.reduce(masks) if masks else None


def _strongest(analysis: Analysis, among: Bools | None) -> int:
    """The surest finding that passes the filters, or failing that the strongest variant."""
    fdr = analysis.request.fdr
    lists = [listings.answer(analysis, one, fdr) for one in answers_of(analysis)[:1]]
    lists += [
        listings.calls(analysis),
        *([listings.signals(analysis)] if analysis.fine_mapping else []),
    ]
    for listing in lists:
        if passing := listing.among(among):
            return int(passing.rows[0])
    strength = analysis.log10_bf
    return int((strength if among is None else np.where(among, strength, -np.inf)).argmax())


def _remarks(analysis: Analysis, among: Bools | None, matches: Ints | None, text: str) -> list[str]:
    remarks = []
    if among is not None:
        remarks.append(f"{among.sum():,} of {len(analysis):,} variants pass the filters.")
    if matches is not None and matches.size != 1:
        count = f"{matches.size:,} variants match" if matches.size else "No variant matches"
        remarks.append(f"{count} “{escape(text)}”.")
    return remarks
