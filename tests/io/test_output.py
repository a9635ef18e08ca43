from pathlib import Path

import numpy as np
import polars as pl
import pytest

from bmix_core.errors import InputError
from bmix_core.io.associations import Source, read_associations
from bmix_core.io.correlation import read_correlation
from bmix_core.io.output import check_output_folder, output_folder, table_bytes, write_table


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write(folder, files, **options):
    with output_folder(folder, **options) as staged:
        for name, text in files.items():
            (staged / name).write_text(text)


@pytest.mark.parametrize("exists", [False, True])
def test_folder_appears_whole_or_not_at_all(tmp_path, exists):
    folder = tmp_path / "out"
    if exists:
        folder.mkdir()
    with pytest.raises(KeyboardInterrupt), output_folder(folder) as staged:
        (staged / "variants.tsv").write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.rglob("*")) == [folder] * exists
    write(folder, {"variants.tsv": "whole"})
    assert contents(folder) == {"variants.tsv": "whole"}
    assert list(tmp_path.iterdir()) == [folder]


def test_earlier_results_are_replaced_only_when_asked(tmp_path):
    before = {"variants.tsv": "old", "loci.tsv": "old", "notes.txt": "mine"}
    write(tmp_path, before)
    with pytest.raises(InputError, match="--overwrite"):
        check_output_folder(tmp_path)
    with pytest.raises(InputError, match=r"notes\.txt"):
        write(tmp_path, {"notes.txt": "theirs"}, own=())
    assert contents(tmp_path) == before
    write(tmp_path, {"variants.tsv": "new"}, overwrite=True)
    assert contents(tmp_path) == {"variants.tsv": "new", "notes.txt": "mine"}


def test_failure_while_replacing_restores_the_earlier_results(tmp_path, monkeypatch):
    before = {"model.json": "old", "variants.tsv": "old"}
    write(tmp_path, before)
    rename = Path.rename

    def failing(path, target):
        if target == tmp_path / "variants.tsv":
            raise OSError(28, "No space left on device")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(InputError, match="No space left"):
        write(tmp_path, dict.fromkeys(before, "new"), overwrite=True)
    assert contents(tmp_path) == before


def test_a_file_in_the_way_is_noticed_up_front(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is not a folder"):
        check_output_folder(tmp_path / "file" / "out")


def test_text_cannot_become_a_formula():
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =x", "-", "rs1"]
    table = pl.DataFrame(
        {"=name": cells, "allele": pl.Series(cells, dtype=pl.Categorical), "x": -1.5}
    )
    lines = [line.split("\t") for line in table_bytes(table).decode().splitlines()]
    assert lines[0] == ["'=name", "allele", "x"]
    safe = ["'" + cell for cell in cells[:5]] + cells[5:]
    assert lines[1:] == [[cell, cell, "-1.5"] for cell in safe]


@pytest.mark.parametrize("name", ["variants.tsv", "variants.parquet"])
def test_tables_read_back_exactly(tmp_path, name):
    beta = np.array([1 / 3, -1e-300, np.nan, 123456789.123456789])
    names = ["=1", 'a"b', "a\tb", "long name"]
    columns = {"variant": names, "beta_^x$": beta, "se_^x$": 0.1, "beta_y*": 1.0, "se_y*": 1 / 7}
    write_table(pl.DataFrame(columns), tmp_path / name)
    found = read_associations([tmp_path / name])
    assert found.traits == ("^x$", "y*")
    order = [names.index(variant) for variant in found.variants["variant"]]
    np.testing.assert_array_equal(found.beta[:, 0], beta[order])
    assert (found.se[:, 1] == 1 / 7).all()


@pytest.mark.parametrize(
    "text",
    [
        "1 .2 .3\n.2 1 .4\n.3 .4 1",
        "C,A,B\n1,.3,.4\n.3,1,.2\n.4,.2,1",
        '"C" "A" "B"\n"C" 1 .3 .4\n"A" .3 1 .2\n"B" .4 .2 1',
        "\ufeff;c;a;b\r\na;0,3;1;0,2\r\nb;0,4;0,2;1\r\nc;1;0,3;0,4\r\n",
        "C 1 .3 .4\nA .3 1 .2\nB .4 .2 1",
        '"","V1","V2","V3"\n"1",1,.2,.3\n"2",.2,1,.4\n"3",.3,.4,1',
        ",0,1,2\n0,1,.2,.3\n1,.2,1,.4\n2,.3,.4,1",
        "trait\tA\tB\tC\tD\nA\t1\t.2\t.3\t0\nB\t.2\t1\t.4\t0\nC\t.3\t.4\t1\t0\nD\t0\t0\t0\t1",
    ],
)
def test_null_correlation_in_the_order_of_the_traits(text):
    found = read_correlation(Source("v.txt", data=text.encode()), ["A", "B", "C"])
    assert found.tolist() == [[1, 0.2, 0.3], [0.2, 1, 0.4], [0.3, 0.4, 1]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a small table"),
        ("1 0 0 0\n0 1 0 0", "not a square"),
        ("1 0\n0 NA", "row 2, column 2"),
        ("A X\n1 0\n0 1", "column named B"),
        ("1 .2\n.3 1", "symmetric"),
        ("1 0 0\n0 1 0\n0 0 1", "2 traits"),
    ],
)
def test_bad_null_correlation(text, cause):
    with pytest.raises(InputError, match=f"v.txt.*{cause}"):
        read_correlation(Source("v.txt", data=text.encode()), ["A", "B"])
