"""How each pattern is named and coloured, on every page and in the report."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bmix_core.common import Floats, Ints
from bmix_core.figures.theme import NEUTRAL, PALETTE
from bmix_core.model.fitted import Model
from bmix_core.model.prior import NULL, TOO_SMALL, lecture_prior
from bmix_core.model.result import Result
from bmix_core.model.summaries.labels import describe_pattern, pattern_labels, result_labels
from bmix_core.model.summaries.ties import twins

_CODE = re.compile(r"M([1-9][0-9]?)")
_N_LECTURE = 6
_TOO_SMALL_COLOUR = "#B9B09B"


@dataclass(frozen=True)
class Style:
    """`label` is raw text: escape it for wherever it is shown."""

    name: str
    label: str
    colour: str


def model_styles(model: Model) -> list[Style]:
    """One style for each of a fitted model's `pattern_names`."""
    return _styles(pattern_labels(model), model.prior.names)


def result_styles(result: Result) -> list[Style]:
    """The same for a result's own."""
    names = result.pattern_names[1:] if result.is_from_signals else result.model.prior.names
    return _styles(result_labels(result), names)


def likeliest(result: Result) -> tuple[list[Style], Ints]:
    """Styles with tied patterns merged into one, and each variant's likeliest among them."""
    style = {style.name: style for style in result_styles(result)}
    groups = twins(result)
    distinct = list(dict.fromkeys(groups))
    if len(distinct) == len(groups):
        return list(style.values()), result.best_pattern_index
    merged = [_tied([style[name] for name in names]) for names in distinct]
    return merged, np.array([distinct.index(names) for names in groups])[result.best_pattern_index]


def joined_codes(names: Sequence[str]) -> str:
    """Such as "M3–M6" for a run of codes, and otherwise "M3/M5"."""
    numbers = [int(code[1]) for code in map(_CODE.fullmatch, names) if code]
    is_run = len(numbers) == len(names) > 2 and (np.diff(numbers) == 1).all()
    return f"{names[0]}–{names[-1]}" if is_run else "/".join(names)


def _tied(styles: list[Style]) -> Style:
    first, *others = styles
    if not others:
        return first
    name = joined_codes([style.name for style in styles])
    code, _, words = first.label.rpartition(" · ")
    words = f"{words.removesuffix(', independent')}, tied"
    return Style(name, f"{name} · {words}" if code else words, first.colour)


def prior_styles(patterns: Mapping[str, Floats], traits: Sequence[str]) -> list[Style]:
    """One style for the null and for each named covariance."""
    words = {name: describe_pattern(matrix, traits) for name, matrix in patterns.items()}
    return _styles({NULL: "No effect"} | words, list(patterns))


def true_styles(traits: Sequence[str]) -> list[Style]:
    """M0 to M6, the patterns that simulated effects follow."""
    return prior_styles(lecture_prior(n_traits=len(traits)).patterns, traits)


def _styles(words: dict[str, str], names: Sequence[str]) -> list[Style]:
    coded = all(map(_CODE.fullmatch, names))
    colours = {name: _colour(name, place) for place, name in enumerate(names)}
    colours |= {NULL: NEUTRAL, TOO_SMALL: _TOO_SMALL_COLOUR}
    codes = {NULL: "M0"} | {name: name for name in names} if coded else {}
    return [
        Style(name, f"{codes[name]} · {text}" if name in codes else text, colours[name])
        for name, text in words.items()
    ]


def _colour(name: str, place: int) -> str:
    """A code keeps its colour when other patterns come and go; other names go by place."""
    if code := _CODE.fullmatch(name):
        place = int(code[1]) - 1
        if place >= _N_LECTURE:
            place = _N_LECTURE + (place - _N_LECTURE) % (len(PALETTE) - _N_LECTURE)
    return PALETTE[place % len(PALETTE)]
