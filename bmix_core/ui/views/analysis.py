"""Choosing how the simulated study is analysed, and saying what the analysis found."""

import streamlit as st

from bmix_core.figures.patterns import Style, joined_codes, prior_styles
from bmix_core.model.result import Result
from bmix_core.model.summaries.ties import twins
from bmix_core.simulation.scoring import percent, shared_signals
from bmix_core.simulation.study import Study
from bmix_core.simulation.traits import trait_names
from bmix_core.ui import controls, layout
from bmix_core.ui.links import recipes, state
from bmix_core.ui.links.requests import StudyRequest
from bmix_core.ui.links.settings import ANALYSIS, AS_IN_THE_LECTURE, DEFAULTS

_BEST = {name: DEFAULTS[name] for name in ANALYSIS}


def choices() -> None:
    """The method, the treatment of the weights, and the lecture's own analysis in one click."""
    current = {name: state.values()[name] for name in ANALYSIS}
    if current != AS_IN_THE_LECTURE:
        st.session_state["before-lecture"] = current
        label, changes = "As in the lecture", AS_IN_THE_LECTURE
        explained = "The per-trait method, with the seven patterns fixed at equal weights."
    elif (changes := st.session_state.get("before-lecture", _BEST)) == _BEST:
        label, explained = "Back to the best method", "The joint method with learned weights."
    else:
        label, explained = "Back to my analysis", "The method and the prior that you had before."
    with st.container(horizontal=True, vertical_alignment="bottom", width="content"):
        controls.choice("method")
        controls.choice("prior-weights")
        st.button(
            label,
            icon=":material/school:",
            help=explained,
            on_click=state.update,
            args=(changes,),
            key="lecture",
        )


def styles() -> list[Style]:
    """The null and the patterns as set on the Prior page, in the order of a fit's patterns."""
    values = state.values()
    return prior_styles(recipes.prior(values).covariances, trait_names(values["traits"]))


def finding(study: Study, result: Result, fdr: float) -> str:
    """One sentence of Markdown on the pleiotropy calls and how many are right."""
    called, truth = result.calls(fdr), study.is_pleiotropic
    is_pair = len(study.traits) == 2
    affected = f"both {' and '.join(study.traits)}" if is_pair else "two or more traits"
    if signals := shared_signals(study, result, fdr):
        return (
            f"Among {len(result):,} simulated variants in LD, the {result.method} method finds "
            f"**{signals[0]:,} shared signal{'s' * (signals[0] != 1)}** at a {percent(fdr)} false "
            f"discovery rate, counted over signals; in {signals[1]:,} the credible set holds a "
            f"variant that truly affects {affected}, out of {truth.sum():,} in all."
        )
    return (
        f"Among {len(result):,} simulated variants, the {result.method} method finds "
        f"**{called.sum():,} that affect {affected}** at a "
        f"{percent(fdr)} false discovery rate; {(called & truth).sum():,} of them truly do, out of "
        f"{truth.sum():,} in all."
    )


def caveats(study: Study, result: Result) -> None:
    """What the chosen method cannot see in this study."""
    if result.method == "per-trait":
        tied = [joined_codes(names) for names in dict.fromkeys(twins(result)) if names[1:]]
        st.info(
            "Per-trait multiplies one Bayes factor per trait, so it ignores every correlation set "
            "on the Prior page."
            + "".join(
                f" {codes} tie: they get the same Bayes factor for every variant." for codes in tied
            )
            + " This is the lecture's central flaw, and the other methods do not have it.",
            icon=":material/equal:",
        )
    if study.settings.has_ld and result.method != "joint":
        st.warning(
            "These variants are in LD, and this method tests them one at a time. Its calls mean "
            "“associated with”, not “causes”, and those that are not causal count as false here.",
            icon=":material/link:",
        )


def offer(request: StudyRequest, what: str) -> None:
    st.caption(f"{what} from the command line{', with your prior' * bool(request.files)}:")
    layout.copyable(request.command, key="command", files=request.files)
