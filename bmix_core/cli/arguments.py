"""The options of a `Request` as arguments, and their text as values."""

import re
from argparse import Action, ArgumentError, ArgumentParser
from collections.abc import Callable, Sequence
from typing import Any

from bmix_core.analysis.request import Request
from bmix_core.cli.terminal import numbers
from bmix_core.errors import InputError
from bmix_core.flags import flag_words, split_names
from bmix_core.model.options import Need

_READERS: dict[str, Callable[[str], Any]] = {
    "NUMBER": float,
    "N": int,
    "X,...": numbers,
    "A,B,...": split_names,
}
_SECTIONS = {Need.GENOTYPES: "genotypes", Need.LEARNING: "model", Need.SITES: "regions and loci"}


class _Once(Action):
    """Argparse would keep the last of several values without a word."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if hasattr(namespace, self.dest):
            raise ArgumentError(self, "takes one value, and was given more than once")
        setattr(namespace, self.dest, value)


def declare_options(parser: ArgumentParser, *, without: Sequence[Need] = ()) -> None:
    sections = {need: parser.add_argument_group(title) for need, title in _SECTIONS.items()}
    for name, spec in Request.specs().items():
        if not spec.help or set(spec.needs) & set(without):
            continue
        group = next((sections[need] for need in sections if need in spec.needs), parser)
        how: dict[str, Any] = {
            "action": "append" if spec.repeats else _Once,
            "metavar": spec.form,
        }
        how = how if spec.form else {"action": "store_true"}
        group.add_argument(*flag_words(name), help=spec.help.replace("%", "%%"), **how)


def parse_options(texts: dict[str, Any]) -> dict[str, Any]:
    """Keywords for a `Request`, from what the parser collected."""
    return {name: _value(name, text) for name, text in texts.items()}


def _value(name: str, text: Any) -> Any:
    form = Request.specs()[name].form
    if name == "columns":
        return parse_columns(text)
    kinds = form.split("|")
    for kind in (kind for kind in kinds if kind in _READERS and text not in kinds[:-1]):
        try:
            return _READERS[kind](text)
        except ValueError:
            if kind == kinds[-1]:
                raise InputError(f"takes {form}, not {text!r}.", option=name) from None
    return text


def parse_columns(values: Sequence[str]) -> dict[str, str]:
    """Column choices from values like `beta=B,se=S` or, for one file, `LDL:beta=B,se=S`.

    The keys of the result are `role`, or `scope:role` where scope is a file or trait name.
    """
    columns = {}
    for value in values:
        scope = ""
        # A comma that does not start another choice is part of a column's name.
        for choice in re.split(r",(?=[^,=]+=)", value):
            key, _, column = (part.strip() for part in choice.partition("="))
            if not key or not column:
                raise InputError(
                    f"{value!r} is not a list of ROLE=COLUMN. "
                    "Write, for example, beta=B,se=S or LDL:beta=B,se=S.",
                    option="columns",
                )
            prefix, colon, role = key.rpartition(":")
            scope = prefix + colon or scope
            columns[scope + role] = column
    return columns
