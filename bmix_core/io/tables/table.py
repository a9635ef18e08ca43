"""A table of any file type, as the rest of the reader sees it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from bmix_core.errors import InputError, Remedy, TooLargeError
from bmix_core.io.sources import Limits, Source

LINE = "\0line"
ROW_NAMES = "(row names)"
PREVIEW_ROWS = 200
TOO_BIG = (Remedy("split the file"), Remedy("keep only the variants and columns that you need"))

type Batches = Iterator[tuple[pl.DataFrame, float]]
"""Rows with their `LINE` numbers, and the fraction of the file read so far."""


@dataclass(frozen=True)
class Table:
    source: Source
    header: list[str]
    preview: list[list[str]]
    batches: Callable[[Sequence[str]], Batches]
    is_vcf: bool = False
    remark: str = ""
    comments: str = ""  # those above the header

    def sample(self, column: str) -> list[str]:
        """The column's first cells."""
        index = self.header.index(column)
        return [row[index] for row in self.preview]


class ColumnsInDoubt(InputError):
    """The user must say which column plays which role.

    `roles` are the open questions and `guesses` the best answer for every role that has one.
    `options` lists the answers for a role that takes no column. `answers` are whole answers, the
    guesses first, and each remedy holds one as the `columns` mapping that gives it.
    """

    def __init__(
        self,
        table: Table,
        cause: str,
        roles: Sequence[str],
        guesses: Mapping[str, str],
        *,
        others: Sequence[Mapping[str, str]] = (),
        options: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.source, self.header, self.preview = table.source, table.header, table.preview[:8]
        self.doubt, self.roles, self.guesses = cause, tuple(roles), dict(guesses)
        self.options = dict(options or {})
        scope = self.source.trait or self.source
        self.answers = [{role: guesses.get(role, "COLUMN") for role in roles}, *map(dict, others)]
        remedies = [
            Remedy(
                "answer otherwise" if index else "say which to use",
                "columns",
                {f"{scope}:{role}": column for role, column in answer.items()},
            )
            for index, answer in enumerate(self.answers)
        ]
        shown = ", ".join(name[:40] for name in self.header[:30])
        more = ", ..." if len(self.header) > 30 else ""
        super().__init__(f"{self.source}: {cause} The header has: {shown}{more}.", *remedies)


def unique_names(cells: Sequence[str]) -> list[str]:
    """Column names from header cells: blanks are filled in and repeats are numbered."""
    seen: Counter[str] = Counter()
    names: list[str] = []
    for index, cell in enumerate(cells):
        base = " ".join(cell.split()) or (f"(column {index + 1})" if index else ROW_NAMES)
        if base == "*" or (base[0], base[-1]) == ("^", "$"):  # Polars takes these for patterns
            base = f"({base})"
        name = base
        while name in seen:
            seen[base] += 1
            name = f"{base} ({seen[base]})"
        seen[name] += 1
        names.append(name)
    return names


def check_size(
    source: Source, limits: Limits, *, n_bytes: int = 0, n_rows: int = 0, n_columns: int = 0
) -> None:
    for found, most, what in (
        (n_bytes, limits.max_bytes, "bytes of uncompressed data"),
        (n_rows, limits.max_rows, "rows"),
        (n_columns, limits.max_columns, "columns"),
    ):
        if found > most:
            raise TooLargeError(f"{source} holds more than the limit of {most:,} {what}.", *TOO_BIG)


def check_expansion(source: Source, limits: Limits, n_bytes: int, n_packed: int) -> None:
    """Refuse a decompression bomb long before it reaches the size limit."""
    if n_bytes > max(2**25, limits.max_expansion * n_packed):
        raise InputError(
            f"{source} expands past the limit of {limits.max_expansion} times its size, which "
            "real results do not. Check the file; if it is right, give it uncompressed."
        )
