"""The Your data page without a browser: its options, questions, refusals and limits."""

import gzip
import json
import shlex
import tempfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from bmix_core.cli.main import main
from bmix_core.simulation.files import write_study
from bmix_core.ui.server import limits
from bmix_core.ui.your_data.form.kinds import regions
from bmix_core.ui.your_data.views import downloads
from tests.report.analyses import analyse, linked_study, tsv, wide_table
from tests.ui.driver import charts, open_page, run, text
from tests.ui.your_data.steps import choose, command, headline, press, upload, view, with_table


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def test_the_example_loads_with_one_click_and_every_view_draws():
    app = press(open_page("your_data"), "Load an example")
    assert "signals are shared by Height and Weight" in headline(app)
    assert "3,300 of 3,300 rows used" in text(app)
    assert "No LD was used" not in text(app)
    for name in (
        "Genome",
        "Signals",
        "Scatter",
        "Loci",
        "Questions",
        "Sharing",
        "Patterns",
        "Checks",
    ):
        assert charts(view(app, name)), name
    assert len(view(app, "Table").dataframe[0].value) == 2000
    assert "shared by" not in text(press(app, "Start over"))


@pytest.mark.parametrize(
    "table", [wide_table("A"), wide_table(n_shared=0, positions=False)], ids=["one trait", "null"]
)
def test_every_view_copes_with_little_to_show(table):
    app = with_table(table)
    for name in app.segmented_control(key="your-view").options:
        assert not view(app, name).error, name


def test_the_command_reproduces_the_page(tmp_path, monkeypatch, capsys):
    table = wide_table("AB").with_columns(effect_allele=pl.lit("A"), other_allele=pl.lit("G"))
    files = {
        f"{trait}.tsv": tsv(
            table.rename({f"beta_{trait}": "beta", f"se_{trait}": "se"}).drop("^.*_[AB]$")
        )
        for trait in "AB"
    }
    app = upload(open_page("your_data"), files)
    run(app.text_input(key="trait-name-0").set_value("LDL's level"))
    choose(app, "selectbox", "null_correlation", "number")
    choose(app, "number_input", "correlation", 0.2)
    choose(app, "text_input", "inflation", "1.1, 1.3")
    choose(app, "text_input", "exclude", "2:1-3,000,000")
    choose(app, "text_input", "exclude_from_fit", "3")
    run(app.number_input(key="fdr").set_value(0.1))
    assert "of 500 variants (in" in headline(app)
    assert "associated with both LDL's level and B" in headline(app)

    monkeypatch.chdir(tmp_path)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert not main(shlex.split(command(app))[1:])
    assert headline(app).strip("*") in capsys.readouterr().out
    model = json.loads((tmp_path / "results/model.json").read_text())
    assert (model["inflation"], model["null_correlation"][0][1]) == ([1.1, 1.3], 0.2)


def test_files_and_choices_survive_a_change_of_page():
    app = choose(with_table(), "selectbox", "prior", "lecture")
    before = headline(app)
    run(run(app.switch_page("pages/mixtures.py")).switch_page("pages/your_data.py"))
    assert headline(app) == before
    assert "--prior lecture" in command(app)


def test_search_and_filters():
    app = choose(with_table(), "text_input", "search", "RS17")
    assert "**rs17** is not called" in text(app)
    assert "**rs210** is called" in text(choose(app, "text_input", "search", "chr2:330,000"))
    assert "No variant matches “(”" in text(choose(app, "text_input", "search", "("))
    choose(app, "text_input", "search", "")
    choose(app, "text_input", "within", "2")
    choose(app, "multiselect", "affecting", ["A", "B"])
    shown = view(app, "Table").dataframe[0].value
    assert set(shown["variant"]) == {f"rs{row}" for row in range(200, 400, 10)}
    assert choose(app, "text_input", "within", "APOE").error


def test_two_effects_of_a_variant_can_be_compared():
    app = with_table()
    app.session_state["your-comparison"] = True
    assert "The difference is" in text(run(app))
    assert any(trace.get("name") == "Posterior samples" for c in charts(app) for trace in c["data"])


def test_columns_in_doubt_are_asked_for_beside_a_preview():
    app = with_table(
        wide_table("A").rename({"beta_A": "slope of it", "se_A": "wobble"}).with_columns(p=0.5)
    )
    assert "table.tsv: no column is named like an effect" in text(app)
    assert app.dataframe[0].value["wobble"][0] == "0.1"
    for label, column in (("Effect", "slope of it"), ("Standard error", "wobble")):
        next(box for box in app.selectbox if box.label == label).set_value(column)
    assert "associated with table" in headline(press(app, "Use these columns"))
    assert "'table.tsv:beta=slope of it'" in command(app)


def test_the_columns_of_a_wide_table_can_be_reviewed():
    shown = {box.label: box.value for box in press(with_table(), "Columns").selectbox}
    assert (shown["Effect of A"], shown["Standard error of B"]) == ("beta_A", "se_B")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (gzip.compress(tsv(wide_table()))[:-900], "truncated"),
        (b"\0\1" * 99, "table"),
    ],
    ids=["empty", "truncated", "binary"],
)
def test_bad_files_get_a_message_and_can_be_removed(content, cause):
    app = upload(open_page("your_data"), {"bad.tsv": content})
    message = app.error[0].value.replace("\\", "")
    assert "bad.tsv" in message
    assert cause in message
    assert not press(app, "Remove").error


def test_bad_options_get_a_message_and_stay_within_reach():
    app = choose(with_table(), "text_input", "inflation", "high")
    assert "“Inflation” under Options must be one number" in text(app)
    choose(app, "text_input", "inflation", "")
    upload(app, {"mine.json": b'{"patterns": {"odd": [[1, 2], [2, 1]]}}'}, "patterns")
    assert "'odd'" in text(app)
    upload(app, {"mine.json": b'{"patterns": {"mine": [[1, 1], [1, 1]]}}'}, "patterns")
    assert "--patterns mine.json" in command(app)


def test_two_different_files_with_one_name_are_both_kept():
    tables = [wide_table("A", seed=seed).with_columns(effect_allele=pl.lit("A")) for seed in (0, 1)]
    app = open_page("your_data")
    for table in (*tables, tables[0]):
        upload(app, {"gwas.tsv": tsv(table.rename({"beta_A": "beta", "se_A": "se"}))})
    assert "both gwas and gwas_2" in headline(app)


@pytest.mark.parametrize(("cells", "limit"), [(1000, "limit is 1,000"), (500, "limit of 500 rows")])
def test_too_much_is_refused_with_the_limit_and_the_command(monkeypatch, cells, limit):
    monkeypatch.setattr(limits, "SHARED", replace(limits.SHARED, uploaded_cells=cells))
    app = with_table()
    assert limit in text(app)
    assert app.code[0].value == "bmix fit table.tsv --out results"


def test_paths_are_read_only_where_the_launcher_allowed_them(tmp_path, monkeypatch):
    (path := tmp_path / "table.tsv").write_bytes(tsv(wide_table()))
    assert not [box for box in with_table().text_input if "path" in box.key]
    monkeypatch.setattr(limits, "paths_allowed", lambda: True)
    app = run(open_page("your_data").text_input(key="upload-inputs-path").set_value(str(path)))
    assert "of 600 variants" in headline(app)


def test_genotypes_are_fitted_jointly_and_leave_no_files(plink, scratch):
    genotypes, phenotypes, _ = plink
    app = choose(open_page("your_data"), "segmented_control", "kind", "genotypes")
    assert "Still needed: the phenotypes" in text(upload(app, genotypes, "bfile"))
    upload(app, phenotypes, "pheno")
    assert "66 variants, 1,500 individuals" in text(app)
    assert "All variants were fitted together" in text(view(app, "Download"))
    choose(app, "text_input", "region", "2")
    choose(app, "multiselect", "traits", ["Weight"])
    assert command(app) == (
        "bmix fit --traits Weight --bfile cohort --pheno traits.tsv --region 2 --out results"
    )
    upload(app, {"cohort.bed": genotypes["cohort.bed"][:-5]}, "bfile")
    assert "The size of cohort.bed does not suit" in text(app)
    assert "All variants were fitted together" in text(press(app, "Go back to what could be read"))
    assert not list(scratch.rglob("*.bed"))


def test_linked_genotypes_give_credible_sets(tmp_path):
    write_study(linked_study(), tmp_path, genotypes=True)
    app = choose(open_page("your_data"), "segmented_control", "kind", "genotypes")
    upload(app, {path.name: path.read_bytes() for path in tmp_path.glob("genotypes.*")}, "bfile")
    upload(app, {"traits.tsv": (tmp_path / "phenotypes.tsv").read_bytes()}, "pheno")
    assert len(view(app, "Signals").dataframe[0].value) == 2


def test_an_uploaded_ld_reference_still_serves_at_another_rate(plink, scratch):
    genotypes, _, folder = plink
    sites = pl.read_csv(folder / "genotypes.bim", separator="\t", has_header=False)
    chrom = np.repeat(sites[:, 0], 10)
    table = wide_table(n=660, n_shared=66).with_columns(pos=np.arange(660) + 1, chrom=chrom)
    names = table["variant"].scatter(np.arange(0, 660, 10), sites[:, 1])
    app = with_table(table.with_columns(names))
    assert "22 loci" in headline(app)
    upload(app, genotypes, "ld")
    run(app.number_input(key="fdr").set_value(0.01))
    assert "66 loci" in headline(app)  # The reference's variants are unlinked.
    assert not list(scratch.rglob("*.bed"))


def test_large_tables_are_downloaded_gzipped_with_the_same_content(monkeypatch):
    analysis = analyse(wide_table())
    plain = downloads.content(downloads.files_of(analysis, parquet=False)["variants.tsv"])
    monkeypatch.setattr(downloads, "MAX_PLAIN_CELLS", 1000)
    packed = downloads.content(downloads.files_of(analysis, parquet=False)["variants.tsv.gz"])
    assert gzip.decompress(packed) == plain


def test_regions_can_be_listed_in_the_usual_ways():
    assert regions(" MHC,17:43Mb-46Mb; 1:1,000-2,000,000, 6,7") == (
        "MHC", "17:43Mb-46Mb", "1:1,000-2,000,000", "6", "7",
    )  # fmt: skip
