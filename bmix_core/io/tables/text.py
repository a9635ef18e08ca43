"""Delimited text, read in pieces so that memory and limits stay in hand."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TextIO

import numpy as np
import polars as pl

from bmix_core.errors import InputError
from bmix_core.io.sources import Limits, Source
from bmix_core.io.tables.cells import is_number
from bmix_core.io.tables.headers import (
    SEPARATORS,
    find_header,
    find_separator,
    hashed_header,
    split_lines,
)
from bmix_core.io.tables.streams import decoded
from bmix_core.io.tables.table import (
    LINE,
    PREVIEW_ROWS,
    Batches,
    Table,
    check_expansion,
    check_size,
    unique_names,
)
from bmix_core.parallel import blocks

PIECE = 2**24
_STEP = 2**17
_MAX_PREAMBLE = 200_000  # lines; a VCF lists every contig
_COMMENT = r"#(?!N/?A\b|[A-Z/0]+[!?])"  # but #NA and #REF! are cells
_COMMENT_LINE = re.compile(f"^{_COMMENT}".encode(), re.MULTILINE)
_NUMBERS = re.compile(r"\d[.,]\d")
_SPACE, _NEWLINE = b" \n"


type Namer = Callable[[list[str]], list[str] | None]
"""Given a file's first row, the names of its columns if that row is data and not a header."""


def open_text(
    source: Source, limits: Limits, *, namer: Namer | None = None, separator: str | None = None
) -> Table:
    head = _Head.of(source, limits, PREVIEW_ROWS, separator)
    rows = head.rows
    if names := namer and namer(rows[0]):
        start, header_line = 0, 0
    else:
        index, names = find_header(source, rows)
        start, header_line = index + 1, head.ends[index]
    header = unique_names(names)
    width = len(header)
    rows = [row for row in rows[start:] if any(row)]
    # Where no cell holds a space, a space in place of a tab can only be a separator.
    full = [row for row in rows if len(row) == width]
    any_blank = head.separator == "\t" and all(c and " " not in c for row in full for c in row)
    if any_blank:
        rows = [_at_blanks(row, width) for row in rows]
    preview = [(row + [""] * width)[:width] for row in rows]
    body = _Body(source, limits, head.separator, header, header_line, any_blank)
    return Table(source, header, preview, body.batches, comments=head.comments)


def first_rows(source: Source, limits: Limits, n_rows: int) -> list[list[str]]:
    """The cells of a small file that is not laid out as a header and its rows."""
    return [row for row in _Head.of(source, limits, n_rows, None).rows if any(row)] or [["", ""]]


@dataclass(frozen=True)
class _Head:
    """The first rows, the line on which each ends, and the first comments above them."""

    separator: str
    rows: list[list[str]]
    ends: list[int]
    comments: str

    @staticmethod
    def of(source: Source, limits: Limits, n_rows: int, separator: str | None) -> _Head:
        with decoded(source) as (text, _):
            above, numbered = _first_lines(source, text, limits, n_rows)
        hashed = [(number, line) for number, line in above if not line.startswith("##")]
        if not numbered and not hashed:
            raise InputError(f"{source} is empty. Check that the program that wrote it finished.")
        numbered = numbered or [hashed.pop()]
        lines = [line for _, line in numbered]
        separator = separator or find_separator(source, [*(x for _, x in hashed[-1:]), *lines])
        numbered = sorted(hashed_header(hashed, lines, separator) + numbered)
        reader = split_lines([line for _, line in numbered], separator)
        rows, ends = [], []
        for row in reader:
            rows.append([cell.strip() for cell in row])
            ends.append(numbered[reader.line_num - 1][0])
        check_size(source, limits, n_columns=max(map(len, rows)))
        return _Head(separator, rows, ends, "".join(line[:500] for _, line in above[:200]))


def _first_lines(
    source: Source, text: TextIO, limits: Limits, n_rows: int
) -> tuple[list[tuple[int, str]], list[tuple[int, str]]]:
    """The comments at the top, and the first other lines that are not blank, with their numbers."""
    above: list[tuple[int, str]] = []
    lines: list[tuple[int, str]] = []
    n_read = 0
    for number in range(1, _MAX_PREAMBLE):
        line = text.readline(limits.max_line_length + 1)
        if "\0" in line:
            raise InputError(
                f"{source} is not a table in UTF-8 text, Parquet or .xlsx: line {number} "
                "holds binary data. Unpack it, or save it as UTF-8 text."
            )
        _check_line(source, limits, number, len(line))
        if re.match(_COMMENT, line):
            if not any(map(_NUMBERS.search, (earlier for _, earlier in lines))):
                above.append((number, line))
        elif line.strip() and not line.startswith("sep="):
            lines.append((number, line))
        n_read += len(line)
        if not line or len(lines) > n_rows or n_read > 2**25:
            break
    return above, lines


def _at_blanks(row: list[str], width: int) -> list[str]:
    """A row of the wrong width, cut again at spaces if that mends it."""
    cells = " ".join(row).split()
    return cells if len(row) != width == len(cells) and any(map(is_number, cells)) else row


def _check_line(source: Source, limits: Limits, number: int, length: int) -> None:
    if length > limits.max_line_length:
        raise InputError(
            f"{source}, line {number:,}: longer than the limit of {limits.max_line_length:,} "
            "characters. Give a table with one variant on each line."
        )


@dataclass(frozen=True)
class _Body:
    """The lines below the header."""

    source: Source
    limits: Limits
    separator: str
    header: list[str]
    header_line: int  # 0 if there is no header
    any_blank: bool

    def batches(self, columns: Sequence[str]) -> Batches:
        for data, first_line, n_lines, fraction in self._pieces():
            frame = self._parse(data, first_line, n_lines)
            yield frame.select(pl.selectors.by_name(LINE, *columns)), fraction

    def _parse(self, data: bytes, first_line: int, n_lines: int) -> pl.DataFrame:
        """Halves a piece that is not regular, so that one comment does not slow all the rest."""
        frame = self._parse_regular(data, first_line, n_lines)
        if frame is not None:
            return frame
        middle = data.find(b"\n", len(data) // 2) + 1
        if not _STEP < middle < len(data) or data.count(b'"', 0, middle) % 2:
            return self._parse_irregular(data, first_line)
        n_above = data.count(b"\n", 0, middle)
        above = self._parse(data[:middle], first_line, n_above)
        return pl.concat(
            [above, self._parse(data[middle:], first_line + n_above, n_lines - n_above)]
        )

    def _pieces(self) -> Iterator[tuple[bytes, int, int, float]]:
        """Whole lines, the number of the first, their count and the fraction read."""
        with self.source.open() as raw:
            size = raw.seek(0, io.SEEK_END)
        with decoded(self.source) as (text, raw):
            for _ in range(self.header_line):
                text.readline()
            line, n_bytes = self.header_line + 1, 0
            while data := _read_piece(text, self.limits):
                n_lines = self._count_lines(data, line)
                n_bytes += len(data)
                n_rows = line + n_lines - self.header_line - 1
                check_size(self.source, self.limits, n_bytes=n_bytes, n_rows=n_rows)
                check_expansion(self.source, self.limits, n_bytes, raw.tell())
                yield data, line, n_lines, raw.tell() / size
                line += n_lines

    def _count_lines(self, data: bytes, first_line: int) -> int:
        codes = np.frombuffer(data, np.uint8)
        n_ends = _count(codes, _NEWLINE)
        if n_ends > max(2**21, len(data) / 3):
            raise InputError(
                f"{self.source}: from line {first_line:,} on, millions of lines are empty or "
                "nearly so. Give a table with one variant on each line."
            )
        # A line past the limit would cover one of these stretches.
        step = max(1, self.limits.max_line_length // 2)
        if any(data.find(b"\n", at, at + step) < 0 for at in range(0, len(data) - step + 1, step)):
            lengths = np.diff(np.flatnonzero(codes == _NEWLINE), prepend=-1, append=len(data) - 1)
            longest = int(lengths.argmax())
            _check_line(self.source, self.limits, first_line + longest, lengths[longest])
        return n_ends + (data[-1] != _NEWLINE)

    def _parse_regular(self, data: bytes, first_line: int, n_lines: int) -> pl.DataFrame | None:
        """The piece as text columns, or None unless every line has one cell for each."""
        width = len(self.header)
        if n_lines * width > len(data) + 1:
            return None
        if b"#" in data and _COMMENT_LINE.search(data):
            return None
        if self.separator == " ":
            data = _single_spaced(data)
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=self.separator,
                schema=dict.fromkeys(self.header, pl.String),
            )
        except pl.exceptions.PolarsError:
            return None
        if frame.height != n_lines:
            return None
        # Polars fills short lines with nulls, which would hide a cut or shifted row.
        may_be_short = frame[self.header[-1]].has_nulls()
        if may_be_short and _count(
            np.frombuffer(data, np.uint8), ord(self.separator)
        ) != n_lines * (width - 1):
            return None
        return frame.with_row_index(LINE, first_line)

    def _parse_irregular(self, data: bytes, first_line: int) -> pl.DataFrame:
        """Line by line: passes over blank lines and notes, and names any line that is broken."""
        width = len(self.header)
        lines = ("\n" if self._is_comment(line) else line for line in io.StringIO(data.decode()))
        reader = split_lines(lines, self.separator)
        rows, line = [], first_line
        try:
            for row in reader:
                if self.any_blank and len(row) != width:
                    row = _at_blanks(row, width)
                if any(row) and not _is_note(row):
                    if len(row) < width or any(row[width:]):
                        raise self._broken(line, f"it has {len(row)} cells, not {width}")
                    rows.append([line, *(cell or None for cell in row[:width])])
                line = first_line + reader.line_num
        except csv.Error as error:
            raise self._broken(line, str(error)) from error
        schema = {LINE: pl.UInt32, **dict.fromkeys(self.header, pl.String)}
        return pl.DataFrame(rows, schema=schema, orient="row")

    def _is_comment(self, line: str) -> bool:
        """Without a header, as in a .fam file, a whole row is data whatever it starts with."""
        if not re.match(_COMMENT, line):
            return False
        return bool(self.header_line) or line[1:2] in "# " or len(line.split()) != len(self.header)

    def _broken(self, line: int, cause: str) -> InputError:
        return InputError(
            f"{self.source}, line {line:,}: {cause} (split at {SEPARATORS[self.separator]}). "
            "The file is truncated, or the line has a stray separator or quote. "
            "Repair the line or get the file again."
        )


def _read_piece(text: TextIO, limits: Limits) -> bytes:
    """About `PIECE` characters, in whole lines. Small steps stay in the processor's cache."""
    parts = [text.read(min(PIECE, _STEP)).encode() for _ in range(0, PIECE, _STEP)]
    return b"".join([*parts, text.readline(limits.max_line_length + 1).encode()])


def _count(codes: np.ndarray, code: int) -> int:
    return sum(int(np.count_nonzero(codes[rows] == code)) for rows in blocks(len(codes), _STEP))


def _is_note(row: list[str]) -> bool:
    is_sentence = " " in row[0].strip() and "\n" not in row[0]
    return row[0].startswith("```") or (len(row) == 1 and is_sentence and not row[0][-1].isdigit())


def _single_spaced(data: bytes) -> bytes:
    """Reduce runs of spaces and tabs to one space, and remove those that pad a line."""
    if b"\t" in data:
        data = data.replace(b"\t", b" ")
    codes = np.frombuffer(data, np.uint8)
    stretches = (codes[at : at + _STEP + 1] <= _SPACE for at in range(0, len(codes), _STEP))
    has_runs = any((blank[1:] & blank[:-1]).any() for blank in stretches)
    if not (has_runs or codes[0] == _SPACE or codes[-1] == _SPACE):
        return data
    blank = codes <= _SPACE
    padding = codes == _SPACE
    padding[:-1] &= blank[1:]
    return codes[~padding].tobytes().replace(b"\n ", b"\n").lstrip(b" ")
