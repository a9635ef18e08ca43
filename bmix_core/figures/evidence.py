"""What an analysis says for one claim: the evidence at each variant and signal, and the calls."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from bmix_core.analysis.analysis import Analysis
from bmix_core.common import Bools, Floats
from bmix_core.errors import InputError
from bmix_core.figures.diagnostics import minus_log10_p
from bmix_core.figures.traits import short
from bmix_core.model.questions.answers import Answer

_CEILING = 12
_CHANCE = "−log10 chance of being wrong"


@dataclass(frozen=True, eq=False, kw_only=True)
class Verdicts:
    """`title` and `call_name` are ready for Plotly; `about` is a plain caption."""

    title: str
    about: str
    strength: Floats
    """Per variant. It is close to linear in the height, and quicker to find for millions."""
    height: Callable[[Floats], Floats] = lambda strength: strength
    called: Bools
    call_name: str
    signal_title: str = ""
    """Empty if the claim is not about signals."""
    signal_p: Floats = field(default_factory=lambda: np.zeros(0))
    signal_called: Bools = field(default_factory=lambda: np.zeros(0, bool))


def for_what_was_asked(result: Analysis, fdr: float) -> Verdicts:
    """The first question; failing that, affecting several traits, or the only one."""
    if asked := answers_of(result):
        return for_question(result, asked[0].question.name, fdr)
    return for_sharing(result, fdr) if len(result.traits) > 1 else for_any_effect(result, fdr)


def for_question(result: Analysis, name: str, fdr: float) -> Verdicts:
    answer = next((one for one in answers_of(result) if one.question.name == name), None)
    if answer is None:
        raise InputError(f"was not asked under the name {name!r}.", option="question")
    return Verdicts(
        title=_CHANCE,
        about=_about(result, answer.question.words),
        strength=_sureness(1 - answer.p),
        called=answer.calls(fdr),
        call_name=f"Called for {short(name)}",
        signal_title=f"P({short(name, 12)})" * bool(result.credible_sets),
        signal_p=answer.signal_p,
        signal_called=answer.signal_calls(fdr),
    )


def for_sharing(result: Analysis, fdr: float) -> Verdicts:
    mapping, signals = result.fine_mapping, result.credible_sets
    return Verdicts(
        title=_CHANCE,
        about=_about(result, "affect two or more traits"),
        strength=_sureness(result.pleiotropy_error),
        called=result.calls(fdr),
        call_name=call_name(result),
        signal_title="P(shared)" * bool(signals),
        signal_p=np.array([signal.p_shared for signal in signals]),
        signal_called=mapping.q_shared <= fdr if mapping else np.zeros(0, bool),
    )


def for_any_effect(result: Analysis, fdr: float) -> Verdicts:
    return Verdicts(
        title="log10 Bayes factor",
        about="The Bayes factor weighs any effect against none.",
        strength=result.log10_bf,
        called=result.calls(fdr),
        call_name=call_name(result),
    )


def for_trait(result: Analysis, trait: int, fdr: float) -> Verdicts:
    """One trait's P values, with its own calls."""
    name = result.traits[trait]
    q = result.answers.q_affects.get(name) if result.answers else None
    return Verdicts(
        title=f"−log10 P, {short(name)}",
        about=f"The P values are those of {name} alone. Its calls draw on all the traits.",
        strength=np.square(result.beta[:, trait] / result.se[:, trait]),
        height=lambda strength: minus_log10_p(np.sqrt(strength)),
        called=result.calls(fdr) if q is None else q <= fdr,
        call_name=call_name(result) if q is None else f"Called for {short(name)}",
    )


def answers_of(result: Analysis) -> tuple[Answer, ...]:
    return result.answers.asked if result.answers else ()


def call_name(result: Analysis) -> str:
    if len(result.traits) == 1:
        return "Called"
    return "Called pleiotropic" if result.joint else "Associated with two or more traits"


def _sureness(error: Floats) -> Floats:
    return -np.log10(np.clip(error, 10.0**-_CEILING, 1))


def _about(result: Analysis, claim: str) -> str:
    scale = f"2 is a probability of 99%, and the scale ends at {_CEILING}."
    if not result.credible_sets:
        return f"The higher the variants, the surer it is that they {claim}: {scale}"
    linked = "" if result.joint else ", which LD spreads to the neighbours of a causal one"
    return (
        f"Above, the probability that the signals' causal variants {claim}. Below, the evidence "
        f"at each variant{linked}: {scale}"
    )
