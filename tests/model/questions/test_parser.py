import pickle
import subprocess
import sys

import pytest

from bmix_core.errors import InputError
from bmix_core.model.questions.expressions import Combination, Not, Trait, write_expression
from bmix_core.model.questions.parser import QuestionError, parse_question, parse_questions

TRAITS = ("LDL", "TG", "CAD", "body mass", "HDL-C")


def test_not_binds_tighter_than_and_than_or():
    found = parse_question(" x = ldl OR not TG and 'body mass'", TRAITS)
    inner = Combination("and", (Not(Trait("TG")), Trait("body mass")))
    assert found.expression == Combination("or", (Trait("LDL"), inner))
    assert (found.name, found.traits) == ("x", ("LDL", "TG", "body mass"))


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("CAD and (LDL or TG)", "affect CAD and (LDL or TG)"),
        ("LDL and not CAD", "affect LDL and do not affect CAD"),
        ("opposite(HDL-C,TG)", "move HDL-C and TG in opposite directions"),
        ("not (LDL and TG)", "do not (affect LDL and TG)"),
    ],
)
def test_a_question_in_words(expression, words):
    question = parse_question(f"x={expression}", TRAITS)
    assert question.words == words
    assert parse_question(str(question)) == question


@pytest.mark.parametrize(
    ("marked", "said"),
    [
        ("x=CAD and (LDL or TG^", "closing parenthesis"),
        ("x=CAD^) and LDL", "closes nothing"),
        ("x=CAD and ^LDLL", "Did you mean LDL?"),
        ("x=^body mass", 'Did you mean "body mass"?'),
        ("x=CAD ^& LDL", "'and' or 'or'"),
        ("x=CAD and ^or LDL", "trait is needed"),
        ("x=^", "trait is needed"),
        ("x=^'body mass", "never closed"),
        ("x=same(LDL^)", "two traits"),
        ("x=same(LDL, ^LDL)", "different"),
        ("x=^__import__('os')", "no trait"),
        ("x=" + "(" * 20 + "^" + "(" * 900, "nested"),
        ("^CAD and LDL", "name and ="),
        ("^my path=CAD", "a name is"),
        ("^pleiotropy=CAD", "another column"),
        ("^LDL_only=LDL", "another column"),
        ("^only_LDL=LDL", "another column"),
        ("^M3=LDL", "another column"),
    ],
)
def test_a_mistake_is_pointed_out_in_place(marked, said):
    with pytest.raises(QuestionError) as raised:
        parse_question(marked.replace("^", ""), TRAITS)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.option, error.position) == ("question", marked.index("^"))
    assert said in error.problem and marked.replace("^", ">>>")[:40] in str(error)


def test_names_are_distinct_and_free():
    assert parse_questions({"a": "LDL"}) == parse_questions("a=LDL")
    for asked in (["a=LDL", "A=TG"], ["mine=LDL"], [f"a{i}=LDL" for i in range(51)]):
        with pytest.raises(InputError):
            parse_questions(asked, taken=["mine"])


def test_any_trait_name_survives_being_written(rng):
    pieces = ["and", "NOT", "same", " ", '"', "'", "(", ")", ",", "=", "\\", "\n", "é", "x"]
    for _ in range(300):
        names = list({"".join(rng.choice(pieces, rng.integers(1, 4))): 0 for _ in range(30)})[:6]
        text = write_expression(names[:1], names[1:3], names[5:], opposite=[names[3:5]])
        assert parse_question(f"x={text}", names).traits == tuple(names)
    assert write_expression(["CAD"], ["LDL", "TG"], ["a b"]) == 'CAD and (LDL or TG) and not "a b"'
    assert write_expression() == ""


def test_parsing_does_not_load_numpy():
    code = "import sys, bmix_core.model.questions.parser; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
