"""The answers to named questions, for the variants and the signals of a result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bmix_core.common import Bools, Floats, Ints, counted
from bmix_core.model.calls import q_values
from bmix_core.model.options import DEFAULT_FDR, check_fdr
from bmix_core.model.questions.claims import All, Claim, Fact, claim_of, traits_with
from bmix_core.model.questions.expressions import Question
from bmix_core.model.questions.parser import Asked, parse_questions
from bmix_core.model.questions.signals import signal_probabilities
from bmix_core.model.questions.variants import Judge
from bmix_core.model.result import Result
from bmix_core.parallel import blocks, parallel_map, serial_blas

_CLEAR_Z = 4.0
# A trait is too weak to show absence if it has under this share of another's clear effects.
_WEAK_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Answer:
    """Per variant and per signal: the probability, and the smallest rate at which it is called."""

    question: Question
    p: Floats
    q: Floats
    signal_p: Floats
    signal_q: Floats
    weak_traits: tuple[str, ...] = ()
    """Those under a `not` that are too weak to show absence."""
    notes: tuple[str, ...] = ()

    def calls(self, fdr: float = DEFAULT_FDR) -> Bools:
        return self.q <= check_fdr(fdr)

    def signal_calls(self, fdr: float = DEFAULT_FDR) -> Bools:
        return self.signal_q <= check_fdr(fdr)

    def finding(self, fdr: float = DEFAULT_FDR) -> str:
        """The answer in one sentence."""
        counts = counted(int(self.calls(fdr).sum()), "variant")
        if len(self.signal_q):
            counts = f"{counted(int(self.signal_calls(fdr).sum()), 'signal')} and {counts}"
        caveat = f", but {_too_weak(self.weak_traits)}" if self.weak_traits else ""
        return (
            f"Question {self.question.name}, which variants {self.question.words}: {counts} at a "
            f"false discovery rate of {100 * fdr:.3g}%{caveat}."
        )


@dataclass(frozen=True, eq=False)
class Answers:
    """`answers["path"]` is one question's. The unasked ones are worked out when first used."""

    asked: tuple[Answer, ...]
    notes: tuple[str, ...]
    _result: Result = field(repr=False)

    def __getitem__(self, name: str) -> Answer:
        return {answer.question.name: answer for answer in self.asked}[name]

    def findings(self, fdr: float = DEFAULT_FDR) -> list[str]:
        return [answer.finding(fdr) for answer in self.asked]

    @cached_property
    @serial_blas()
    def q_affects(self) -> dict[str, np.ndarray]:
        """Per trait, the q-values of its own calls."""
        result, traits = self._result, self._compared
        p = Judge(result).probabilities([_affects(index, result) for index in range(len(traits))])

        def own(index: int) -> np.ndarray:
            return _q(p[index], _measured(result, [traits[index]])).astype(np.float32)

        return dict(zip(traits, parallel_map(own, range(len(traits))), strict=True))

    @cached_property
    @serial_blas()
    def q_only(self) -> dict[str, np.ndarray]:
        """Per trait, the q-values for affecting it and no other."""
        result, found = self._result, {}
        judge, leading = Judge(result), _leading_trait(result)
        for index, trait in enumerate(self._compared):
            rows = np.flatnonzero(leading == index)
            (p,) = judge.probabilities([_only(index, result)], rows, 1 / len(result.traits))
            found[trait] = np.ones(len(result), np.float32)
            found[trait][rows] = _q(p)
        return found

    def variant_columns(self) -> dict[str, Any]:
        """For `variants.tsv`."""
        columns: dict[str, Any] = {}
        for one in self.asked:
            columns |= {f"p_{one.question.name}": one.p, f"q_{one.question.name}": one.q}
        columns |= {f"q_affects_{trait}": q for trait, q in self.q_affects.items()}
        return columns | {f"q_only_{trait}": q for trait, q in self.q_only.items()}

    def signal_columns(self) -> dict[str, list[float]]:
        """For `credible_sets.tsv`."""
        result = self._result
        columns: dict[str, Floats] = {}
        for one in self.asked:
            name = one.question.name
            columns |= {f"p_{name}": one.signal_p, f"q_{name}": one.signal_q}
        for index, trait in enumerate(self._compared):
            _, columns[f"q_affects_{trait}"] = _for_signals(
                _affects(index, result), result, [trait]
            )
        for index, trait in enumerate(self._compared):
            _, columns[f"q_only_{trait}"] = _for_signals(
                _only(index, result), result, result.traits
            )
        return {name: values.tolist() for name, values in columns.items()}

    @property
    def _compared(self) -> tuple[str, ...]:
        """A single trait's calls are the result's own."""
        return self._result.traits if len(self._result.traits) > 1 else ()


@serial_blas()
def answer_questions(result: Result, questions: Asked = ()) -> Answers:
    """Answer each `NAME=EXPRESSION` for a finished result, whose variants are all to be reported.

    Raises:
        QuestionError: For a mistake in a question, with its position.
    """
    parsed = parse_questions(questions, result.traits, taken=result.model.prior.names)
    judge, n_clear = Judge(result), _clear_effects(result)
    asked = tuple(_answer(question, judge, n_clear) for question in parsed)
    notes = [note for answer in asked for note in answer.notes]
    if weak := _weak(result.traits, result.traits, n_clear):
        notes.append(
            f"With few clear effects, {_too_weak(weak)}: a variant that seems to affect only "
            "another trait may merely need a larger study."
        )
    return Answers(asked, tuple(notes), result)


def _answer(question: Question, judge: Judge, n_clear: dict[str, int]) -> Answer:
    result, notes = judge.result, []
    claim = claim_of(question.expression, result.traits, by_signs=result.model.is_automatic)
    p, measured = judge.probabilities([claim])[0], _measured(result, question.traits)
    q = _q(p, measured)
    signal_p, signal_q = _for_signals(claim, result, question.traits)
    if n_lost := int(((p >= 1 - DEFAULT_FDR) & ~measured).sum()):
        notes.append(
            f"Question {question.name} leaves out {counted(n_lost, 'likely variant')} for lack "
            "of an estimate in one of its traits."
        )
    denied = [result.traits[trait] for trait in traits_with(claim, "absent")]
    weak = _weak(denied, question.traits, n_clear)
    if weak:
        counts = ", ".join(f"{trait} {n_clear[trait]:,}" for trait in question.traits)
        notes.append(
            f"In question {question.name}, {_too_weak(weak)}: its calls may only reflect a small "
            f"study. Clear effects: {counts}."
        )
    elif (
        denied and 0.5 < (best := np.append(p[measured], signal_p).max(initial=0)) < 1 - DEFAULT_FDR
    ):
        weak = tuple(denied)
        notes.append(
            f"In question {question.name}, {_too_weak(weak)}: the likeliest variant has a "
            f"probability of {best:.2f}."
        )
    return Answer(question, p, q, signal_p, signal_q, weak, tuple(notes))


def _for_signals(claim: Claim, result: Result, named: Sequence[str]) -> tuple[Floats, Floats]:
    signals = result.credible_sets
    p = signal_probabilities(claim, signals)
    columns = [result.traits.index(trait) for trait in named]
    estimates = (result.se[signal.rows][:, columns] for signal in signals)
    return p, _q(p, np.array([np.isfinite(se).any(axis=0).all() for se in estimates], bool))


def _q(p: Floats, measured: Bools | bool = True) -> Floats:
    return q_values(np.where(measured, 1 - p, 1))


def _measured(result: Result, traits: Sequence[str]) -> Bools:
    measured = np.ones(len(result), bool)
    for trait in traits:
        measured &= ~np.isnan(result.se[:, result.traits.index(trait)])
    return measured


def _affects(trait: int, result: Result) -> Claim:
    return Fact("signed" if result.model.is_automatic else "affected", trait)


def _only(trait: int, result: Result) -> Claim:
    others = (Fact("absent", other) for other in range(len(result.traits)) if other != trait)
    return All((_affects(trait, result), *others))


def _leading_trait(result: Result) -> Ints:
    """The one trait that each variant could be specific to; -1 for none or a missing cell."""

    def part(rows: slice) -> Ints:
        lfsr = result.lfsr[rows]
        is_open = np.isfinite(result.se[rows]).all(axis=1) & (result.p_null[rows] < 0.5)
        return np.where(is_open, lfsr.argmin(axis=1), -1)

    return np.concatenate(parallel_map(part, blocks(len(result), 32_000)))


def _clear_effects(result: Result) -> dict[str, int]:
    """Per trait, the effects that are established and plain from its own estimate.

    They are counted over signals if there are any, since LD multiplies a strong one's variants.
    """
    leads = np.array([one.rows[0] for one in result.credible_sets], int)

    def count(trait: int) -> int:
        rows = np.flatnonzero(result.lfsr[:, trait] < DEFAULT_FDR)
        if len(leads):
            rows = leads[[one.p_traits[trait] > 0.5 for one in result.credible_sets]]
        return int((np.abs(result.beta[rows, trait]) > _CLEAR_Z * result.se[rows, trait]).sum())

    return {name: count(trait) for trait, name in enumerate(result.traits)}


def _weak(denied: Sequence[str], among: Sequence[str], n_clear: dict[str, int]) -> tuple[str, ...]:
    most = max(n_clear[trait] for trait in among)
    return tuple(trait for trait in denied if n_clear[trait] < _WEAK_SHARE * most)


def _too_weak(traits: Sequence[str]) -> str:
    return f"{', '.join(traits)} {'is' if len(traits) == 1 else 'are'} too weak to show absence"
