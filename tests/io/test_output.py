import numpy as np
import polars as pl
import pytest

from bmix_core.io.associations import read_associations
from bmix_core.io.output import table_bytes, write_table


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


@pytest.mark.parametrize("kind", ["tsv", "parquet"])
def test_pieces_give_the_same_table_as_the_whole(kind):
    table = pl.DataFrame(
        {"name": ["a", "b", "=c", "d", "e"], "x": [1, 2, 3, 4, np.nan]}, strict=False
    )
    whole, pieces = (table_bytes(rows, kind=kind) for rows in (table, table.iter_slices(2)))
    assert (
        whole == pieces if kind == "tsv" else pl.read_parquet(whole).equals(pl.read_parquet(pieces))
    )
