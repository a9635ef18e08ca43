"""One study gives the same arrays in every layout."""

import gzip
import io

import numpy as np
import polars as pl
import pytest
from scipy import special

from bmix_core.analysis.request import Request
from bmix_core.cli.arguments import parse_columns
from bmix_core.errors import InputError
from bmix_core.io.associations import ColumnsInDoubt, Source, read_associations
from bmix_core.io.sources import default_trait
from testkit.studies import (
    LAYOUTS,
    as_source,
    assert_rows_add_up,
    assert_same,
    in_layout,
    read,
    scrambled,
    study,
    upload,
)

FIRST, SECOND = study()
BETA = np.column_stack([FIRST["beta"], SECOND["beta"]])
SE = np.column_stack([FIRST["se"], SECOND["se"]])
WIDE = FIRST.select(variant="id", chrom="chrom", pos="pos", beta_A="beta", se_A="se").with_columns(
    beta_B=SECOND["beta"], se_B=SECOND["se"]
)
# Without frequencies, A/T and C/G variants can only follow a strand that holds for the whole file.
NO_FREQUENCY = ("Neale", "fastQTL", "eQTL", "PLINK 1.9 --linear")


def assert_is_the_study(found, rows=slice(None)):
    assert found.traits == ("A", "B")
    np.testing.assert_allclose(found.beta, BETA[rows], rtol=1e-9)
    np.testing.assert_allclose(found.se, SE[rows], rtol=1e-9)
    assert_rows_add_up(found)


def by_id():
    return np.argsort([int(name[2:]) for name in FIRST["id"]])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_swapped_and_flipped_alleles_are_aligned_in_every_format(layout):
    second = scrambled(SECOND, flip=1 if layout.startswith(NO_FREQUENCY) else 0.5)
    separator = " " if layout.startswith(("REGENIE", "PLINK 1.9", "PGC")) else "\t"
    found = read_associations(
        [
            as_source(in_layout(FIRST, "fastGWA"), "A.tsv"),
            as_source(in_layout(second, layout), "B.txt", separator),
        ]
    )
    assert found.files[1].format == layout
    assert found.variants["variant"].to_list() == FIRST["id"].to_list()
    assert found.variants["effect_allele"].to_list() == FIRST["ea"].to_list()
    assert found.files[1].n_p_disagreeing == 0 and found.degrees_of_freedom is None
    assert_is_the_study(found)


def test_z_with_n_keeps_z_and_weighs_by_sample_size():
    found = read("SNP A1 A2 Z N\nrs1 A G 2 100\nrs2 A C -3 400\nrs3 A C 1 NA\nrs4 A C 1 400")
    np.testing.assert_allclose(found.se[:, 0], [0.1, 0.05, 0.05, 0.05])
    np.testing.assert_allclose((found.beta / found.se)[:, 0], [2, -3, 1, 1])
    assert not found.z_only


@pytest.mark.parametrize(
    "spelling",
    ["beta_{} se_{}", "{}_beta {}_se", "beta.{} se.{}", "{}.BETA {}.StdErr", "beta_{} {}_SE"],
)
def test_wide_spellings(spelling):
    names = [name.format(trait) for trait in "AB" for name in spelling.split()]
    table = WIDE.rename(dict(zip(WIDE.columns[3:], names, strict=True))).reverse()
    assert_is_the_study(read_associations([as_source(table, "wide.csv", ",")]))


def test_wide_table_without_ids_keeps_its_order():
    assert_is_the_study(read_associations([as_source(WIDE[:, 3:], "wide.tsv")]))


def test_wide_table_with_alleles_for_each_trait():
    second = FIRST.select("id").join(scrambled(SECOND), on="id", maintain_order="left")
    names = {"ea": "effect_allele", "oa": "other_allele", "eaf": "eaf", "beta": "beta", "se": "se"}
    table = WIDE[:, :3].with_columns(
        trait[old].alias(f"{new}.{name}")
        for name, trait in (("A", FIRST), ("B", second))
        for old, new in names.items()
    )
    assert_is_the_study(read_associations([as_source(table, "harmonised.tsv")]))


def test_traits_that_differ_only_in_case_stay_apart():
    found = read("id beta_a se_a beta_A se_A beta_LDL SE_ldl\nrs1 1 2 3 4 5 6")
    assert found.traits == ("a", "A", "LDL")
    assert found.beta.tolist() == [[1, 3, 5]] and found.se.tolist() == [[2, 4, 6]]


def test_posterior_columns_of_earlier_results_are_ignored():
    table = WIDE.with_columns(
        pl.lit(0.5).alias(name)
        for name in [
            "mean_A",
            "sd_A",
            "lfsr_A",
            "log10_bf",
            "p_null",
            "p_A",
            "n_traits",
            "p_pleiotropy",
        ]
    )
    found = read_associations([as_source(table, "variants.tsv")])
    assert_is_the_study(found)
    assert found.files[0].n_p_checked == 0


def test_long_table():
    parts = [
        FIRST.with_columns(tissue=pl.lit("A")),
        scrambled(SECOND).with_columns(tissue=pl.lit("B")),
    ]
    table = pl.concat(parts).sample(fraction=1, shuffle=True, seed=1)
    assert_is_the_study(read_associations([as_source(table, "long.tsv")]))


@pytest.mark.parametrize("corner", ["", '"" ', "id "])
@pytest.mark.parametrize("order", [1, -1])
def test_pair_of_matrices_with_row_names(corner, order):
    def matrix(values, name, step):
        lines = [
            f'"{i}" {a!r} {b!r}' for i, (a, b) in zip(FIRST["id"], values.tolist(), strict=True)
        ]
        return upload("\n".join([corner + '"A" "B"', *lines[::step]]), name)

    found = read_associations([matrix(BETA, "one.txt", 1), matrix(SE, "two.txt", -1)][::order])
    assert_is_the_study(found, by_id())
    assert not found.z_only


def test_pair_of_matrices_without_names_pairs_rows_by_number():
    effects = "A,B\n1,-2\nNA,NA\n-3,4\n5,6"
    found = read(effects, "B,A\n0.2,0.1\n1,1\n0,0.3\n0,0")
    np.testing.assert_array_equal(found.se, [[0.1, 0.2], [0.3, np.nan]])
    assert_rows_add_up(found)
    with pytest.raises(InputError, match="4 and 2 rows"):
        read(effects, "A,B\n1,1\n1,1")


def test_matrix_of_z_scores_but_not_of_effects():
    def matrix(values):
        return as_source(
            pl.DataFrame({"gene_snp": FIRST["id"], "A": values[:, 0], "BP": values[:, 1]}), "m.tsv"
        )

    found = read_associations([matrix(BETA / SE)])
    assert found.z_only and found.traits == ("A", "BP")
    np.testing.assert_array_equal(found.beta, (BETA / SE)[by_id()])
    with pytest.raises(ColumnsInDoubt, match="does not look like z-scores"):
        read_associations([matrix(BETA)])


@pytest.mark.parametrize("text", ["id gain wobble p\nv1 -1 1 0.3", "id EA gain wobble\nv1 A -1 1"])
def test_unknown_statistics_are_not_taken_for_z_scores(text):
    with pytest.raises(ColumnsInDoubt, match="no column is named like an effect"):
        read(text)


def test_vcf_reads_the_format_of_each_row():
    found = read("""##fileformat=VCFv4.2
        #CHROM | POS | ID | REF | ALT | QUAL | FILTER | INFO | FORMAT | x:1 | y
        1 | 10 | . | A | G | . | PASS | RSID=rs1 | ES:SE | 1:2 | .
        1 | 20 | rs2 | A | G | . | PASS | . | SE:LP:ES | 4:.:3 | 6:.:5
        1 | 30 | rs3 | A | G | . | LOW | . | ES:SE | 1:2 | 1:2""")
    assert found.traits == ("x:1", "y") and found.variants["variant"].to_list() == ["rs1", "rs2"]
    np.testing.assert_array_equal(found.beta, [[1, np.nan], [3, 5]])
    assert found.dropped.rows() == [("A.tsv", 5, "rs3", "FILTER is not PASS")]


def saved(kind):
    buffer = io.BytesIO()
    text = WIDE.write_csv(separator="\t")
    if kind == "parquet":
        WIDE.write_parquet(buffer)
    elif kind == "xlsx":
        WIDE.write_excel(buffer, position="B3")
    elif kind == "bgzip":
        return b"".join(gzip.compress(part.encode()) for part in (text[:999], text[999:], ""))
    elif kind == "spreadsheet":
        rows = WIDE.rename(str.upper).write_csv(separator=";", decimal_comma=True).splitlines()
        lines = ["Table 1, all results;;;;;;", ";;;;;;", *rows[:9], "", ";;;;;;", *rows[9:], ""]
        return "\r\n".join(lines).encode("utf-8-sig")
    elif kind == "total":
        return (text + "Total\t\t\t1\t2\t3\t4\n").encode()
    elif kind == "padded":
        return ("Results of the scan\n" + text.replace("\t", "   ").replace("\n", " \n  ")).encode()
    return buffer.getvalue()


@pytest.mark.parametrize("kind", ["parquet", "xlsx", "bgzip", "spreadsheet", "padded", "total"])
def test_file_types_from_disk_and_from_an_upload(kind, tmp_path):
    path = tmp_path / "results [1]*.dat"
    path.write_bytes(saved(kind))
    found = read_associations([path])
    assert_is_the_study(found)
    assert_same(read_associations([Source("upload", data=saved(kind))]), found)


def test_pieces_of_a_large_file_keep_rows_and_line_numbers(monkeypatch):
    source = as_source(
        WIDE.with_columns(se_A=pl.col("se_A").shift(-1), se_B=pl.col("se_B").shift(-1)), "w.tsv"
    )
    whole = read_associations([source])
    monkeypatch.setattr("bmix_core.io.tables.text.PIECE", 3000)
    found = read_associations([source])
    assert_same(found, whole)
    assert found.dropped["line"].to_list() == [WIDE.height + 1]


def test_standard_error_from_a_p_value_too_small_for_a_float():
    found = read("SNP EA OA beta P\nrs1 A G 2 1e-1019\nrs2 A G -1 0.05\nrs3 A G 0 1")
    z = np.abs(found.beta / found.se)[:, 0]
    np.testing.assert_allclose(special.log_ndtr(-z) + np.log(2), [-1019 * np.log(10), np.log(0.05)])
    assert found.dropped["variant"].to_list() == ["rs3"]


def test_standard_error_from_the_interval_of_an_odds_ratio():
    low, high = np.exp(0.2 + 1.959963985 * np.array([-0.1, 0.1]))
    found = read(f"SNP EA OR L95 U95\nrs1 A {np.exp(0.2)} {low} {high}")
    np.testing.assert_allclose([found.beta[0, 0], found.se[0, 0]], [0.2, 0.1])


def test_invalid_standard_errors_are_missing_cells_and_counted():
    found = read("id beta_A se_A beta_B se_B\nv1 1 0 1 1\nv2 1 -1 1 inf\nv3 1 1 NA NA")
    np.testing.assert_array_equal(found.beta, [[np.nan, 1], [1, np.nan]])
    assert found.files[0].n_invalid_se == 3
    assert_rows_add_up(found)


def test_p_values_reveal_degrees_of_freedom_and_disagreement():
    t = np.abs(BETA[:, 0] / SE[:, 0])
    p = 2 * special.stdtr(25, -t)
    p[np.argsort(t)[:3]] = 1e-9
    found = read_associations([as_source(FIRST.with_columns(p=p), "qtl.tsv")])
    assert found.degrees_of_freedom.tolist() == [25]
    assert found.files[0].n_p_disagreeing == 3
    assert any("disagrees with P in 3 of 300" in note for note in found.notes)


def test_unknown_layout_states_its_effect_allele():
    assert "A.tsv: AL1 was taken to be the effect allele." in read("SNP AL1 b se\nrs1 A 1 1").notes


@pytest.mark.parametrize(
    ("header", "role", "answer"),
    [
        ("SNP ref alt beta se", "effect_allele", "alt"),
        ("SNP A1 EA beta se", "effect_allele", "EA"),
        ("SNP OA EA size se", "beta", "size"),
        ("SNP OA EA beta spread", "se", "spread"),
    ],
)
def test_doubt_is_asked_about_and_can_be_answered(header, role, answer):
    text = f"{header}\nrs1 A G 0.5 0.1"
    with pytest.raises(ColumnsInDoubt, match=f"columns=.*A.tsv:{role}") as caught:
        read(text)
    error = caught.value
    assert role in error.roles and error.header == header.split()
    assert error.preview == [["rs1", "A", "G", "0.5", "0.1"]]
    found = read(text, columns={f"{error.source}:{role}": answer})
    assert found.variants["effect_allele"].to_list() == ["G"]
    assert (found.beta[0, 0], found.se[0, 0]) == (0.5, 0.1)


def test_effects_that_look_like_odds_ratios_are_asked_about():
    source = as_source(FIRST.select("id", "ea", "se", effect=pl.col("beta").exp()), "A.tsv")
    with pytest.raises(ColumnsInDoubt, match="odds_ratio': 'effect"):
        read_associations([source])
    found = read_associations([source], columns={"odds_ratio": "effect"})
    np.testing.assert_allclose(found.beta[:, 0], BETA[by_id(), 0])


def test_columns_can_name_the_traits_of_a_wide_table():
    columns = parse_columns(["beta_X=a,se_X=b", "beta_Y=c,se_Y=d"])
    found = read("id a b c d\nv1 1 2 3 4", columns=columns)
    assert found.traits == ("X", "Y") and found.se.tolist() == [[2, 4]]


def test_command_line_values(tmp_path):
    odd = tmp_path / "tissue=liver.tsv"
    odd.touch()
    sources = Request(inputs=["LDL=a.gz", "b.gz", str(odd)]).inputs
    assert [(s.trait, s.name) for s in sources] == [
        ("LDL", "a.gz"),
        (None, "b.gz"),
        (None, odd.name),
    ]
    assert parse_columns(["LDL:beta=B,se=S, adj", "p=P"]) == {
        "LDL:beta": "B",
        "LDL:se": "S, adj",
        "p": "P",
    }
    names = ["mice.HDL.glm.linear.gz", "ldl.tsv.gz", "cad.regenie", "bmi.2018.txt"]
    assert list(map(default_trait, names)) == ["HDL", "ldl", "cad", "bmi.2018"]
