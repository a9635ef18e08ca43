"""The marginal and the joint answer for one region, beside its truth."""

from dataclasses import replace

import numpy as np
import streamlit as st

from bmix_core.analysis import wording
from bmix_core.analysis.analysis import Analysis
from bmix_core.model.fine_mapping import FineMapping, Locus
from bmix_core.model.result import Result
from bmix_core.simulation.pair import Pair
from bmix_core.simulation.scoring import percent
from bmix_core.ui import layout
from bmix_core.ui.text import escape


def answers(pair: Pair, result: Result, fdr: float) -> None:
    st.markdown(f"**Truth:** {truth(pair, result.traits)}")
    marginal, joint = st.container(border=True, gap=None), st.container(border=True, gap=None)
    marginal.metric(
        "Marginal call",
        chance(result.p_pleiotropy.max()),
        help="The largest `p_pleiotropy` in the region. Each variant is weighed on its own.",
    )
    marginal.caption(
        "that its likeliest variant is **associated** with both traits (`p_pleiotropy`). "
        f"It calls {result.calls(fdr).sum():,} of {len(result):,} at a {percent(fdr)} "
        "false discovery rate."
    )
    loci, n_sets = _mapping(result).loci, len(result.credible_sets)
    joint.metric(
        "Joint answer",
        chance(loci[0].p_shared) if loci else "No signal",
        help="The locus's `p_shared`. All the variants are weighed together, with their LD.",
    )
    joint.caption(
        "that one variant **causes** both (`p_shared`). "
        f"It finds {n_sets or 'no'} credible set{'s' * (n_sets != 1)}."
        if loci
        else "The region probably holds no effect."
    )


def truth(pair: Pair, traits: tuple[str, ...]) -> str:
    names = [pair.variants["variant"][row] for row in pair.rows]
    acting = [trait for trait in range(2) if pair.effects[:, trait].any()]
    if not acting:
        return "no variant has an effect."
    if len(acting) == 1:
        return f"{names[acting[0]]} affects {traits[acting[0]]}, and nothing the other trait."
    if names[0] == names[1]:
        return f"{names[0]} affects both {traits[0]} and {traits[1]}."
    return (
        f"{names[0]} affects only {traits[0]} and {names[1]} only {traits[1]}. "
        f"Their r² is {pair.r2:.2f}."
    )


def whole_region(pair: Pair, result: Result) -> Result:
    """For drawing: one locus of all the variants, signal or not, led by the first cause."""
    whole = Locus(np.arange(len(result)), pair.rows[0], np.ones(2), 0.0, 0.0)
    return replace(result, fine_mapping=replace(_mapping(result), loci=(whole,)))


def sets(pair: Pair, result: Analysis) -> None:
    rows = [
        [
            f"{number}: {pair.variants['variant'][int(found.rows[0])]}",
            str(len(found.rows)),
            *map(chance, (*found.p_traits, found.p_shared)),
            "Yes" if pair.effects[found.rows].any() else "No",
        ]
        for number, found in enumerate(result.credible_sets, 1)
    ]
    if rows:
        with st.container(width=760):
            header = ["Set and lead", "Size", *result.traits, "Both", "Hit"]
            layout.table(header, rows)
    for note in (wording.sentences(result.plan)["signal_prior"], *_mapping(result).notes):
        st.caption(escape(note))


def _mapping(result: Result) -> FineMapping:
    return result.fine_mapping or FineMapping(())


def chance(probability: float) -> str:
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"
