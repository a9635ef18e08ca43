"""Ordinary text is read, however it was commented, spaced or packed."""

import bz2
import gzip
import io
import lzma
import zipfile

import polars as pl
import pyarrow
import pytest

from bmix_core.errors import InputError, TooLargeError
from bmix_core.io.sources import Limits, Source
from bmix_core.io.tables.containers import open_table
from bmix_core.io.tables.table import LINE

HEADER = ["SNP", "A1", "A2", "BETA", "SE"]
ROWS = [[f"rs{i}", "A", "G", f"-0.{i}", f"0.0{i}"] for i in range(1, 301)]
LINES = ["\t".join(row) for row in (HEADER, *ROWS)]
TEXT = "\n".join([*LINES, ""]).encode()


def cells(data, limits=Limits()):  # noqa: B008
    table = open_table(Source("f", data=data), limits)
    frame = pl.concat(frame for frame, _ in table.batches(table.header))
    rows = [[cell.strip() for cell in row] for row in frame.drop(LINE).rows()]
    assert table.preview == rows[: len(table.preview)]
    return [name.lstrip("#") for name in table.header], rows, frame[LINE].to_list()


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("gwas/", "")
        archive.writestr("gwas/results.txt", data)
        archive.writestr("__MACOSX/gwas/._results.txt", "\0")
    return buffer.getvalue()


def zstd(data):
    return pyarrow.compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd, zipped])
def test_compressed_files_are_read_under_the_same_limits(pack):
    assert cells(pack(TEXT))[:2] == (HEADER, ROWS)
    with pytest.raises(TooLargeError):
        cells(pack(TEXT), Limits(max_bytes=1000))
    with pytest.raises(InputError, match="truncated"):
        cells(pack(TEXT)[:-30])


@pytest.mark.parametrize("separator", ["\t", " ", ","])
@pytest.mark.parametrize("mark", ["", "#", "# "])
def test_comments_anywhere(separator, mark):
    lines = [line.replace("\t", separator) for line in LINES]
    legend = ["# SNP: its ID, BETA: the effect, SE: its error", '#terms: see "licence', "#"] * 80
    inside = ["#a note", "#" + lines[5], separator.join(["# one", "as", "wide", "as", "rows"])]
    lines = [*legend, mark + lines[0], "#units", *lines[1:9], *inside, *lines[9:], *inside]
    header, rows, numbers = cells("\n".join(lines).encode())
    assert (header, rows) == (HEADER, ROWS)
    assert [lines[number - 1].split(separator)[0] for number in numbers] == [r[0] for r in ROWS]


def test_a_zstd_file_of_several_frames_is_read_whole():
    assert cells(zstd(TEXT[:50]) + zstd(TEXT[50:]))[:2] == (HEADER, ROWS)


def test_a_missing_first_cell_is_no_comment():
    assert cells(TEXT.replace(b"rs7\t", b"#NA\t"))[1][6] == ["#NA", *ROWS[6][1:]]


def last_tab_a_space(line):
    return " ".join(line.rsplit("\t", 1))


@pytest.mark.parametrize(
    "lines",
    [
        [" \t ".join(HEADER), *map(last_tab_a_space, LINES[1:])],
        list(map(last_tab_a_space, LINES)),
        [" ".join(HEADER), *LINES[1:]],
        [LINES[0], *(line.replace("\t", " ", 1) for line in LINES[1:])],
        [*LINES[:250], *(line.replace("\t", " ") for line in LINES[250:])],
        [line if i % 7 < 6 else last_tab_a_space(line) for i, line in enumerate(LINES)],
    ],
)
def test_mixed_tabs_and_spaces(lines):
    assert cells("\n".join(lines).encode())[:2] == (HEADER, ROWS)


def test_spaces_inside_the_cells_of_a_tabbed_file_stay():
    header, rows, _ = cells(b"SNP\tcell type\tbeta\tse\nrs1\tT cell\t0.1\t0.2\n")
    assert (header[1], rows[0][1]) == ("cell type", "T cell")
