"""The views of an analysis as a whole: heritability, sharing, patterns and checks."""

from typing import Literal

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from bmix_core.analysis.analysis import Analysis
from bmix_core.common import Floats
from bmix_core.figures import diagnostics, heritability, plots, traits
from bmix_core.figures.patterns import model_styles, result_styles
from bmix_core.model.summaries.sharing import sharing_of
from bmix_core.report import captions, tables
from bmix_core.ui import layout
from bmix_core.ui.text import escape
from bmix_core.ui.views import weights
from bmix_core.ui.your_data.views.variant import plain_table
from bmix_core.ui.your_data.workspace import Workspace

_MAX_TRAITS_ABREAST = 12
_WAYS_OF_SHARING: tuple[Literal["sign", "size"], ...] = ("sign", "size")


def heritability_view(workspace: Workspace, analysis: Analysis) -> None:
    found = analysis.heritability
    assert found is not None
    places = _two_places(analysis)
    if heritability.has_genetic_correlation(found):
        with places.pop(0):
            _section("Genetic correlation", captions.GENETIC_CORRELATION)
            layout.chart(plots.plot_genetic_correlation(analysis), key="rg")
    if heritability.has_heritability(found):
        with places.pop(0):
            _section("Heritability", captions.HERITABILITY)
            layout.chart(plots.plot_heritability(analysis), key="h2")


def has_heritability(analysis: Analysis) -> bool:
    tests = (heritability.has_genetic_correlation, heritability.has_heritability)
    found = analysis.heritability
    return found is not None and any(test(found) for test in tests)


def sharing_view(workspace: Workspace, analysis: Analysis) -> None:
    sharing = sharing_of(analysis)
    if not sharing.n_variants.any():
        st.info("No variant has an established effect, so there is no sharing to measure.")
        return
    _section("Sharing between traits", captions.SHARING)
    for place, by in zip(_two_places(analysis), _WAYS_OF_SHARING, strict=True):
        with place:
            st.markdown(f"**By {by}**")
            layout.chart(plots.plot_sharing(analysis, by), key=by)
    with st.container(width=760):
        if len(analysis.traits) <= tables.MAX_TRAITS_IN_PAIRS:
            plain_table(tables.sharing(analysis.traits, sharing))
        _section("Traits per variant", captions.AFFECTED)
        layout.chart(plots.plot_traits_affected(analysis), key="affected")


def patterns_view(workspace: Workspace, analysis: Analysis) -> None:
    _section("Groups", captions.GROUPS)
    with st.container(width=760):
        layout.chart(plots.plot_groups(analysis), key="groups")
    more = " Prior is the weight that it started with." * (not analysis.model.is_automatic)
    _section("Weights", f"Posterior is a pattern's probability, averaged over all variants.{more}")
    styles, posterior = result_styles(analysis), weights.posterior_weights(analysis)
    shown = traits.heaviest(posterior)
    prior = None if analysis.model.is_automatic else _starting_weights(analysis)[shown]
    weights.comparison([styles[i] for i in shown], posterior[shown], prior=prior, key="weights")
    if len(shown) < len(styles):
        st.caption(f"The heaviest {len(shown)} of {len(styles)}; patterns.tsv has them all.")
    if not (patterns := traits.main_patterns(analysis.model)):
        return
    _section("Shapes", captions.PATTERNS)
    labels = {style.name: style.label for style in model_styles(analysis.model)}
    abreast = traits.patterns_abreast(len(analysis.traits))
    for start in range(0, len(patterns), abreast):
        places = st.columns(abreast)
        for place, (name, weight) in zip(places, patterns[start:], strict=False):
            with place:
                st.caption(f"**{traits.percent(weight)}** · {escape(labels[name])}")
                layout.chart(plots.plot_pattern(analysis, name), key=f"shape-{name}")


def checks_view(workspace: Workspace, analysis: Analysis) -> None:
    model = analysis.model
    chance, fitted = st.columns(2, gap="large")
    with chance:
        layout.section("QQ plot")
        layout.chart(plots.plot_qq(analysis), key="qq")
        st.caption(captions.QQ)
    with fitted:
        layout.section("Fit check")
        layout.chart(plots.plot_fit_check(analysis), key="fit-check")
        linked = captions.JOINT_FIT_CHECK * bool(analysis.joint and analysis.fine_mapping)
        st.caption(f"{captions.FIT_CHECK} {linked}")
    coverage, noise = _two_places(analysis)
    with coverage:
        _section("Coverage and inflation", captions.NOISE)
        plain_table(tables.traits(analysis, diagnostics.quantiles(analysis)))
    if traits.has_null_correlation(model):
        with noise:
            _section("Null correlation", captions.NULL_CORRELATION)
            layout.chart(plots.plot_null_correlation(analysis), key="noise")
    _section("Plan", "Each choice that was made for these data, and why.")
    plain_table(tables.plan(analysis))


def _section(title: str, caption: str) -> None:
    layout.section(title)
    st.caption(caption, width=760)


def _two_places(analysis: Analysis) -> list[DeltaGenerator]:
    """Side by side while the traits' names leave room, else one above the other."""
    if len(analysis.traits) <= _MAX_TRAITS_ABREAST:
        return list(st.columns(2, gap="large"))
    return [st.container(), st.container()]


def _starting_weights(analysis: Analysis) -> Floats:
    model, learning = analysis.model, analysis.learning
    if learning is None or not learning.history:
        return model.pattern_weights
    return model.membership @ learning.history[0].weights
