"""Asking questions: built from controls or typed, with a mistake pointed out in place."""

from dataclasses import replace
from functools import partial
from itertools import count

import streamlit as st

from bmix_core.errors import InputError
from bmix_core.model.questions.expressions import (
    Combination,
    Expression,
    Not,
    Signs,
    Trait,
    write_expression,
)
from bmix_core.model.questions.parser import MAX_LENGTH, QuestionError, parse_question
from bmix_core.ui import controls
from bmix_core.ui.text import escape
from bmix_core.ui.your_data import messages
from bmix_core.ui.your_data.form.table import QUESTIONS
from bmix_core.ui.your_data.workspace import Workspace

_CLAUSES = {
    "all_of": ("Affects all of", None),
    "any_of": ("And at least one of", None),
    "none_of": ("And none of", None),
    "same": ("Same direction", 2),
    "opposite": ("Opposite directions", 2),
}
_HELP = (
    "NAME=EXPRESSION, with `and`, `or`, `not`, parentheses, `same(A, B)` and `opposite(A, B)`. "
    "“Not” means no effect large enough to tell. A name with spaces goes in quotes."
)


def builder(workspace: Workspace, traits: tuple[str, ...]) -> None:
    """The controls write the text, which can then be edited. Only the text is ever asked."""
    clauses = {
        name: [trait for trait in workspace["clauses"].get(name, ()) if trait in traits]
        for name in _CLAUSES
    }
    with st.container(horizontal=True):
        for name, (label, most) in _CLAUSES.items():
            store = partial(_set_clause, workspace, clauses, name)
            st.multiselect(
                label,
                traits,
                max_selections=most,
                placeholder="Two traits" if most else "Traits",
                width=175,
                **controls.bound(f"your-{name}", clauses[name], store),
            )
    # In a form, Enter and the button both send the text as it then stands.
    with (
        st.form("question", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        key = f"your-draft-{workspace['drafts']}"
        st.text_input(
            "The question, which you can also type",
            workspace["draft"],
            placeholder="path=CAD and (LDL or TG)",
            help=_HELP,
            max_chars=MAX_LENGTH,
            key=key,
        )
        st.form_submit_button("Ask", type="primary", on_click=_ask, args=(workspace, key))
    if workspace["is_refused"] and (mistake := QUESTIONS.mistake(workspace, workspace["draft"])):
        _point_out(mistake)


def asked(workspace: Workspace) -> None:
    """Each question with its button. One that no longer suits the traits waits, and says why."""
    for place, (text, mistake) in enumerate(QUESTIONS.judged(workspace)):
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            st.markdown(f"**{escape(text)}**", width="content")
            for label, keep in (("Edit", True), ("Drop", False)):
                st.button(
                    label,
                    type="tertiary",
                    icon=":material/edit:" if keep else ":material/close:",
                    key=f"question-{label}-{place}",
                    on_click=partial(_withdraw, workspace, text, as_draft=keep),
                )
        if mistake:
            _point_out(mistake)


def with_trait_renamed(text: str, old: str, new: str) -> str:
    def renamed(part: Expression) -> Expression:
        match part:
            case Trait(name):
                return Trait(new if name == old else name)
            case Signs(relation, first, second):
                names = (new if n == old else n for n in (first, second))
                return Signs(relation, *names)
            case Not(inner):
                return Not(renamed(inner))
            case Combination(by, parts):
                return Combination(by, tuple(map(renamed, parts)))

    question = parse_question(text)
    return str(replace(question, expression=renamed(question.expression)))


def _point_out(error: InputError) -> None:
    words = escape(error.worded(messages.spelling))
    if isinstance(error, QuestionError):
        before, after = error.text[: error.position], error.text[error.position :]
        words = f"{escape(before)} **▶** {escape(after)}  \nAt ▶: {escape(error.problem)}"
    st.error(words, icon=":material/block:")


def _set_clause(
    workspace: Workspace, clauses: dict[str, list[str]], name: str, traits: list[str]
) -> None:
    clauses = clauses | {name: traits}
    same, opposite = (
        [(pair[0], pair[1])] if len(pair) == 2 else []
        for pair in (clauses["same"], clauses["opposite"])
    )
    text = write_expression(
        clauses["all_of"], clauses["any_of"], clauses["none_of"], same, opposite
    )
    taken = {one.partition("=")[0].strip().lower() for one in QUESTIONS.shown(workspace)}
    free = next(f"Q{number}" for number in count(1) if f"q{number}" not in taken)
    workspace.choose("clauses", clauses)
    _draft(workspace, text and f"{free}={text}")


def _ask(workspace: Workspace, key: str) -> None:
    if not (text := st.session_state[key].strip()):
        return
    # While a fit runs, the traits are not known, and the text waits.
    if workspace.fitted is None or QUESTIONS.mistake(workspace, text):
        _draft(workspace, text, is_refused=True)
        return
    tidy = str(parse_question(text, workspace.fitted.traits))
    workspace.set(QUESTIONS.name, (*QUESTIONS.shown(workspace), tidy))
    for name, value in (("clauses", {}), ("answer", None), ("variant", None)):
        workspace.choose(name, value)
    _draft(workspace, "")


def _withdraw(workspace: Workspace, text: str, *, as_draft: bool) -> None:
    workspace.set(QUESTIONS.name, tuple(one for one in QUESTIONS.shown(workspace) if one != text))
    if as_draft:
        _draft(workspace, text)


def _draft(workspace: Workspace, text: str, *, is_refused: bool = False) -> None:
    """A box in a form ignores a new value, so each draft gets a new box."""
    workspace.view |= {"draft": text, "drafts": workspace["drafts"] + 1, "is_refused": is_refused}
