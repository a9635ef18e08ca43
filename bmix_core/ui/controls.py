"""Widgets that show and change the settings in `state`, each with its label, range and help."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import streamlit as st

from bmix_core.ui.kinds import Choice, Number
from bmix_core.ui.links import state
from bmix_core.ui.links.codecs import Numbers
from bmix_core.ui.links.settings import SETTINGS


@contextmanager
def drawing(page: str) -> Iterator[None]:
    """Surrounds a page's script, to tell `bound` whether the browser still holds its widgets.

    After a page change, an interrupted run or a crash it may not, whatever the server remembers.
    """
    st.session_state["widgets-held"] = st.session_state.pop("page-drawn", None) == page
    yield
    st.session_state["page-drawn"] = page


def bound(key: str, value: Any, store: Callable[[Any], None]) -> dict[str, Any]:
    """Arguments that make a widget show `value` and hand each change to `store`."""
    session = st.session_state
    # Sending every value on every run would undo an edit that is still on its way here.
    if not (session.get("widgets-held") and key in session and session[key] == value):
        session[key] = value

    def changed() -> None:
        new = st.session_state[key]
        # Stepping leaves values such as 0.30000000000000004, which a link would not reproduce.
        store(float(f"{new:.12g}") if isinstance(new, float) else new)

    return {"key": key, "on_change": changed}


def bounds(number: Number) -> dict[str, Any]:
    """A widget's range and step. It shows every digit, since a link may hold more than a step."""
    digits = "%d" if isinstance(number.step, int) else "%g"
    limits = {"min_value": number.low, "max_value": number.high if number.high < math.inf else None}
    return limits | {"step": number.step, "format": digits}


def slider(name: str, **options: Any) -> Any:
    return st.slider(**_setting(name), **bounds(_codec(name, Number)), **options)


def number_box(kind: Number, may_be_empty: bool, **arguments: Any) -> Any:
    empty: dict[str, Any] = {"value": None if may_be_empty else "min", "required": not may_be_empty}
    return st.number_input(**bounds(kind) | empty | arguments)


def menu(kind: Choice, as_buttons: bool, **arguments: Any) -> None:
    arguments |= {"options": list(kind.labels), "format_func": kind.labels.__getitem__}
    if as_buttons:
        st.segmented_control(required=True, **arguments)
    else:
        st.selectbox(**arguments)


def number(name: str, **options: Any) -> Any:
    """A typed number. It can be left empty if the setting's default is None."""
    may_be_empty = SETTINGS[name].default is None
    return number_box(_codec(name, Number), may_be_empty, **_setting(name) | options)


def choice(name: str, **options: Any) -> str:
    """Buttons for a setting's options."""
    menu(_codec(name, Choice), True, **_setting(name), **options)
    return state.values()[name]


def sliders(name: str, labels: list[str], values: tuple[float, ...]) -> None:
    """One slider for each number of a list setting."""
    each = _codec(name, Numbers).each
    for index, label in enumerate(labels):

        def store(value: float, index: int = index) -> None:
            state.update({name: (*values[:index], value, *values[index + 1 :])})

        arguments = bound(f"{name}-{index}", values[index], store)
        st.slider(label, help=SETTINGS[name].help, **arguments, **bounds(each))


def number_list(name: str) -> None:
    """A list setting as chips that can be removed, or added by typing."""
    numbers = _codec(name, Numbers)

    def store(texts: list[str]) -> None:
        try:
            typed = {numbers.each.parse(text.replace(",", "")) for text in texts}
            state.update({name: numbers.parse(numbers.write(tuple(sorted(typed))))})
        except ValueError:
            st.toast(
                f"Give {numbers.fewest} to {numbers.most} numbers "
                f"from {numbers.each.low:,} to {numbers.each.high:,}."
            )

    setting = SETTINGS[name]
    shown = list(dict.fromkeys(map(numbers.each.write, state.values()[name])))
    st.multiselect(
        setting.label,
        [numbers.each.write(value) for value in sorted({*setting.default, *state.values()[name]})],
        help=setting.help,
        accept_new_options=True,
        width=760,
        **bound(name, shown, store),
    )


def stepper(name: str, last: int) -> int:
    """Buttons and a slider that move a setting from 0 to `last`."""
    step = state.at_most(name, last)
    moves = {"Restart": 0, "Back": max(step - 1, 0), "Step": min(step + 1, last), "Finish": last}
    with st.container(horizontal=True, gap="xsmall", width="content"):
        for label, target in moves.items():
            st.button(
                label,
                key=f"{name}-{label}",
                type="primary" if label == "Step" else "secondary",
                help=f"Go to {name} {target}.",
                disabled=target == step,
                on_click=state.update,
                args=({name: target},),
            )
    if last:
        # Another range is another widget to the browser, which must be sent its value afresh.
        st.slider(**_setting(name, f"-of-{last}"), min_value=0, max_value=last, width=300)
    return step


def trait_pair(traits: tuple[str, ...]) -> tuple[int, int]:
    """The two traits to plot. With more than two, the visitor chooses."""
    if len(traits) <= 2:
        return 0, len(traits) - 1
    chosen = []
    for name in ("x-trait", "y-trait"):
        shown = state.at_most(name, len(traits))
        options = range(1, len(traits) + 1)
        st.selectbox(
            **_setting(name), options=options, format_func=lambda n: traits[n - 1], width=150
        )
        chosen.append(shown - 1)
    return chosen[0], chosen[1]


def _setting(name: str, suffix: str = "") -> dict[str, Any]:
    setting = SETTINGS[name]
    binding = bound(name + suffix, state.values()[name], lambda new: state.update({name: new}))
    return {"label": setting.label, "help": setting.help, **binding}


def _codec[Kind](name: str, kind: type[Kind]) -> Kind:
    return cast(Kind, SETTINGS[name].codec)
