import streamlit as st

from bmix_core.ui import controls, layout, shell, studies
from bmix_core.ui.links import requests, state
from bmix_core.ui.text import escape
from bmix_core.ui.views import against_truth, analysis

shell.enter(__file__)
layout.heading(
    "Results",
    "For each variant, Bayes' rule multiplies every pattern's weight by its Bayes factor: "
    "$P(c \\mid \\text{data}) \\propto \\pi_c \\, \\text{BF}_c$.",
)
with st.container(horizontal=True, vertical_alignment="bottom"):
    analysis.choices()
    fdr = controls.number("fdr", width=165)
    controls.number("seed", width=125)
request = requests.fit(state.values())
with layout.waiting_room():
    study, result = studies.fitted(request)
with st.container():
    st.markdown(analysis.finding(study, result, fdr))
    analysis.caveats(study, result)

view = controls.choice("view", width="stretch", label_visibility="collapsed")
with st.container(key=f"view-{view}"):
    against_truth.VIEWS[view](study, result)
for note in result.remarks:
    st.caption(escape(note))
analysis.offer(request, "The same analysis")
