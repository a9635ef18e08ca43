"""Reading `NAME=EXPRESSION`. The text is only ever parsed. Nothing here loads NumPy."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Literal, NamedTuple, NoReturn

from bmix_core.errors import InputError
from bmix_core.model.questions.expressions import (
    BARE_WORD,
    KEYWORDS,
    Expression,
    Not,
    Question,
    Signs,
    Trait,
    joined,
    quoted,
)

MAX_QUESTIONS = 50
MAX_LENGTH = 5000
_MAX_DEPTH = 20
_SHOWN = 60
_NAME = re.compile(r"[^\W\d_]\w{0,39}")
# After `p_` or `q_`, these are columns of the results already.
_TAKEN = re.compile(
    r"null|too_small|pleiotropy|effect|shared|separate|locus|independent|M[0-6]|"
    r"(affects|only)_.+|.+_(only|independent)|.+_.+_80|(shared|opposed)(_b)?_\d+|learned_\d+"
)
_TOKEN = re.compile(rf"""\s*("(?:[^"]|"")*"|'(?:[^']|'')*'|{BARE_WORD}|\S|$)""")

type Asked = str | Question | Iterable[str | Question] | Mapping[str, str]
"""One `NAME=EXPRESSION`, several, or names mapped to expressions."""


class QuestionError(InputError):
    """A mistake at `position`, counted from 0, in the question `text`."""

    def __init__(self, problem: str, text: str, position: int) -> None:
        before, after = text[:position], text[position:]
        before = before if len(before) <= _SHOWN else f"...{before[-_SHOWN:]}"
        after = after if len(after) <= _SHOWN else f"{after[:_SHOWN]}..."
        super().__init__(
            f"has a mistake at >>> in {before}>>>{after}: {problem}", option="question"
        )
        self.problem, self.text, self.position = problem, text, position


def parse_questions(
    asked: Asked, traits: Sequence[str] | None = None, taken: Iterable[str] = ()
) -> tuple[Question, ...]:
    """Without `traits`, any trait is accepted. `taken` are further names to refuse."""
    if isinstance(asked, Mapping):
        asked = [f"{name}={expression}" for name, expression in asked.items()]
    texts = [str(one) for one in ([asked] if isinstance(asked, str | Question) else asked)]
    if len(texts) > MAX_QUESTIONS:
        raise InputError(f"can be given at most {MAX_QUESTIONS} times.", option="question")
    questions: list[Question] = []
    taken = set(taken)
    for text in texts:
        question = parse_question(text, traits)
        if question.name in taken:
            _refuse_name(text, question.name)
        if any(question.name.lower() == earlier.name.lower() for earlier in questions):
            raise QuestionError("another question has this name.", text, 0)
        questions.append(question)
    return tuple(questions)


def parse_question(text: str, traits: Sequence[str] | None = None) -> Question:
    """With `traits`, each name must be one of them, and takes its spelling."""
    if len(text) > MAX_LENGTH:
        raise QuestionError(f"the limit is {MAX_LENGTH:,} characters.", text, MAX_LENGTH)
    head, equals, _ = text.partition("=")
    if not equals:
        raise QuestionError("begin with a name and =, as in both=LDL and CAD.", text, 0)
    name = head.strip()
    if not _NAME.fullmatch(name):
        rule = "a name is a letter, then up to 39 letters, digits or underscores."
        raise QuestionError(rule, text, 0)
    if _TAKEN.fullmatch(name):
        _refuse_name(text, name)
    return Question(name, _Parser(text, len(head) + 1, traits).whole())


def _refuse_name(text: str, name: str) -> NoReturn:
    problem = f"the results keep p_{name} or q_{name} for another column. Choose another name."
    raise QuestionError(problem, text, 0)


class _Token(NamedTuple):
    text: str
    position: int


class _Parser:
    """Recursive descent: `not` binds tightest, then `and`, then `or`."""

    def __init__(self, text: str, start: int, traits: Sequence[str] | None) -> None:
        self.text, self.traits, self.depth = text, traits, 0
        found = [_Token(match[1], match.start(1)) for match in _TOKEN.finditer(text, start)]
        self.pending = found[::-1]

    def whole(self) -> Expression:
        expression = self.either()
        if self.pending[-1].text == ")":
            self.fail("this parenthesis closes nothing.")
        self.expect("", "'and' or 'or' is needed. A name with spaces goes in quotes.")
        return expression

    def either(self) -> Expression:
        return self.series("or", lambda: self.series("and", self.term))

    def series(self, by: Literal["and", "or"], part: Callable[[], Expression]) -> Expression:
        parts = [part()]
        while self.accept(by):
            parts.append(part())
        return joined(by, parts)

    def term(self) -> Expression:
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            self.fail(f"it is nested more than {_MAX_DEPTH} deep.")
        expression: Expression
        if self.accept("not"):
            expression = Not(self.term())
        elif self.accept("("):
            expression = self.either()
            self.expect(")", "'and', 'or' or a closing parenthesis is needed.")
        elif self.accept("same"):
            expression = self.pair("same")
        elif self.accept("opposite"):
            expression = self.pair("opposite")
        else:
            expression = Trait(self.trait())
        self.depth -= 1
        return expression

    def pair(self, relation: Literal["same", "opposite"]) -> Signs:
        form = f"{relation} takes two traits, as in {relation}(A, B)."
        self.expect("(", form)
        first = self.trait()
        self.expect(",", form)
        place = self.pending[-1].position
        if (second := self.trait()) == first:
            raise QuestionError(f"{relation} takes two different traits.", self.text, place)
        self.expect(")", form)
        return Signs(relation, first, second)

    def trait(self) -> str:
        word = self.pending[-1].text
        if word in ("'", '"'):
            self.fail("this quote is never closed.")
        if word in ("", "(", ")", ","):
            self.fail("a trait is needed.")
        if word.lower() in KEYWORDS:
            self.fail(f"a trait is needed. If {word} is one, put it in quotes.")
        name = word[1:-1].replace(word[0] * 2, word[0]) if word[0] in "'\"" else word
        if self.traits is not None and name not in self.traits:
            name = self.respelled(name, self.traits)
        self.pending.pop()
        return name

    def respelled(self, name: str, traits: Sequence[str]) -> str:
        alike = [trait for trait in traits if trait.lower() == name.lower()]
        if len(alike) == 1:
            return alike[0]
        near = [trait for trait in traits if name and name.lower() in trait.lower()]
        if near := near or get_close_matches(name, traits):
            advice = f"Did you mean {' or '.join(map(quoted, near[:3]))}?"
        else:
            advice = f"The traits are {', '.join(map(quoted, traits))}."
        problem = f"there is no trait {quoted(name)}. {advice}"
        raise QuestionError(problem, self.text, self.pending[-1].position)

    def accept(self, word: str) -> bool:
        if is_next := self.pending[-1].text.lower() == word:
            self.pending.pop()
        return is_next

    def expect(self, word: str, problem: str) -> None:
        if not self.accept(word):
            self.fail(problem)

    def fail(self, problem: str) -> NoReturn:
        raise QuestionError(problem, self.text, self.pending[-1].position)
