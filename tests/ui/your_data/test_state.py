"""Nothing that a visitor gave is lost by a slip, and nothing acts unseen."""

import json

import pytest

from bmix_core.analysis.request import Request
from bmix_core.io.model_file import model_to_json
from bmix_core.ui.your_data.form.table import CONTROLS
from testkit.your_data import trait_files
from tests.report.analyses import analyse, tsv, wide_table
from tests.ui.driver import charts, open_page, run, text
from tests.ui.your_data.steps import (
    choose,
    command,
    headline,
    press,
    upload,
    view,
    with_files,
    with_genotypes,
    with_table,
)

JUNK = {"notes.txt": b"Remember the milk\n"}
FULL, HITS = trait_files("AB", n=3000), trait_files("AB", n=3000, rows=slice(None, None, 10))


@pytest.fixture(scope="module")
def model():
    return {"model.json": model_to_json(analyse(wide_table()).model).encode()}


def covariates(plink, prefix=""):
    ids = [line.split()[:2] for line in plink[0]["cohort.fam"].decode().splitlines()]
    rows = [f"{fid}\t{prefix}{iid}\t{index % 7}" for index, (fid, iid) in enumerate(ids)]
    return "\n".join(["FID\tIID\tage", *rows]).encode()


def test_every_option_of_the_command_has_a_control():
    offered = {name for name, spec in Request.specs().items() if spec.help}
    # In the link, beside each file, and an address that no visitor may name.
    assert offered - set(CONTROLS) == {"fdr", "columns", "scheduler"}


def test_chosen_traits_a_contrast_and_the_fit_outlast_a_wrong_file(fits):
    app = choose(with_files(trait_files("ABCD")), "multiselect", "traits", ["A", "B", "D"])
    before, n_fits = command(choose(app, "selectbox", "reference", "B")), len(fits)
    assert "notes.txt" in upload(app, JUNK).error[0].value.replace("\\", "")
    assert command(press(app, "Remove", -1)) == before
    assert len(fits) == n_fits


def test_choices_follow_a_renamed_trait_and_drop_a_removed_one():
    app = choose(with_files(trait_files("ABCD")), "multiselect", "traits", ["A", "B", "D"])
    choose(app, "selectbox", "reference", "B")
    run(app.text_input(key="trait-name-1").set_value("LDL"))
    assert (fitted := app.multiselect(key="your-traits")).value == ["A", "LDL", "D"]
    assert fitted.options == ["A", "LDL", "C", "D"]
    assert "--reference LDL" in command(app)
    assert command(press(app, "Remove", 1)).endswith("D.tsv --traits A,D --out results")


def test_wrong_files_cost_neither_the_covariates_nor_the_fit(plink, fits):
    app = upload(with_genotypes(plink, "marginal"), {"good.tsv": covariates(plink)}, "covar")
    before, n_fits = command(app), len(fits)
    for slot, files in [
        ("covar", JUNK),
        ("covar", {"strangers.tsv": covariates(plink, "x")}),
        ("covar", trait_files("A")),
        ("pheno", JUNK),
        ("bfile", JUNK),
    ]:
        assert f"{next(iter(files))} was not taken" in text(upload(app, files, slot))
        assert command(app) == before
    assert len(fits) == n_fits


def test_the_good_files_of_a_mixed_drop_are_taken(plink):
    app = choose(open_page("your_data"), "segmented_control", "kind", "genotypes")
    said = text(upload(app, plink[0] | plink[1], "bfile"))
    assert "Still needed: the phenotypes." in said
    assert "traits.tsv was not taken here: it is a table of individuals. Drop it on “Pheno" in said


def test_files_in_the_wrong_place_are_pointed_to_the_right_one(plink, model):
    app = with_table()
    before = headline(app)
    for files, slot, way in [
        ({"x.bed": plink[0]["cohort.bed"]}, "inputs", "“Genotypes” at the top and drop it on “Gen"),
        (plink[1], "inputs", "“Genotypes” at the top and drop it on “Phenotypes”"),
        (model, "inputs", "Drop it on “Saved model (model.json)” under Options"),
        (model, "patterns", "Drop it on “Saved model (model.json)” under Options"),
        (trait_files("A"), "model", "“Background variants” under Options"),
    ]:
        assert way in text(upload(app, files, slot))
        assert headline(app) == before


@pytest.mark.parametrize("option", ["null_correlation", "model", "background"])
def test_no_option_is_unseen_or_outlives_its_study(option, model):
    app = with_table()
    if option == "null_correlation":
        choose(app, "selectbox", option, "none")
    else:
        upload(app, model if option == "model" else {"all.tsv": tsv(wide_table(seed=1))}, option)
    assert f"{CONTROLS[option].label}: **" in text(app)
    press(app, "Remove")
    assert command(upload(app, {"b.tsv": tsv(wide_table())})) == "bmix fit b.tsv --out results"


def test_options_stay_with_their_own_kind_of_data(plink):
    app = choose(with_genotypes(plink, "marginal"), "selectbox", "null_correlation", "none")
    choose(app, "segmented_control", "kind", "associations")
    assert command(upload(app, {"t.tsv": tsv(wide_table())})) == "bmix fit t.tsv --out results"
    assert "--null-correlation none" in command(
        choose(app, "segmented_control", "kind", "genotypes")
    )


def test_results_say_where_the_noise_came_from(model):
    app = with_table()
    assert "estimated" in text(app).partition("Null correlation")[2].splitlines()[0]
    for step, word in [
        (lambda: choose(app, "selectbox", "null_correlation", "none"), "stated"),
        (lambda: upload(app, model, "model"), "loaded"),
    ]:
        assert word in text(step()).rpartition("Null correlation")[2].splitlines()[0]


def test_background_files_are_matched_to_the_traits_one_by_one():
    app = with_files(HITS)
    assert "top hits only" in app.warning[0].value
    assert "--" not in text(app)
    run(app.text_input(key="trait-name-0").set_value("LDL"))
    choose(app, "radio", "way_forward", "background")
    upload(app, {"A.tsv": FULL["A.tsv"]}, "background")
    upload(app, {"random.tsv": FULL["B.tsv"]}, "background")
    assert [box.value for box in app.selectbox if box.key.startswith("trait-of")] == ["LDL", None]
    run(app.selectbox(key="trait-of-3").set_value("B"))
    assert "300 of 300 variants" in headline(app)
    assert "--background LDL=A_2.tsv --background B=random.tsv" in command(app)


def test_a_stated_correlation_waits_for_its_value_and_stays_in_sight(fits, model):
    app = choose(with_files(HITS), "radio", "way_forward", "null_correlation")
    n_fits = len(fits)
    choose(app, "selectbox", "null_correlation", "number")
    assert "Still needed: “For every pair of traits”" in text(app)
    assert len(fits) == n_fits
    assert "describe these variants only" in text(choose(app, "number_input", "correlation", 0.025))
    assert app.number_input(key="your-correlation").value == 0.025
    choose(app, "selectbox", "null_correlation", "file")
    assert "Still needed: “Correlation matrix”" in text(app)
    upload(app, {"v.tsv": b"1\t0.3\n0.3\t1\n"}, "correlation_file")
    assert "--null-correlation v.tsv" in command(app)
    upload(choose(app, "radio", "way_forward", "model"), model, "model")
    assert command(app) == "bmix score model.json A.tsv B.tsv --out results"


def test_errors_name_controls_and_never_flags(plink):
    app = choose(with_genotypes(plink), "text_input", "region", "99")
    assert "“Region”" in text(app)
    table = with_table()
    for name, typed in [("exclude", "1,2,3"), ("df", "1,2,3"), ("exclude_from_fit", "APOE")]:
        assert choose(table, "text_input", name, typed).error
        assert "--" not in text(app) + text(table)
        choose(table, "text_input", name, "")


@pytest.mark.parametrize("positions", [True, False])
def test_search_filters_the_list_and_the_plots_mark_the_variant(positions):
    app = view(with_table(wide_table(positions=positions)), "Loci" if positions else "Calls")
    everything = app.dataframe[0].value["variant"].tolist()
    wanted = next(f"rs{n}" for n in range(210, 400, 10) if positions != (f"rs{n}" in everything))
    (found,) = choose(app, "text_input", "search", wanted).dataframe[0].value["variant"]
    assert abs(int(found[2:]) - int(wanted[2:])) <= 17 * positions  # The lead of its locus.
    for name in ["Scatter", *["Genome"] * positions]:
        assert f'"text": "{wanted}"' in json.dumps(charts(view(app, name))[0]["layout"])


def test_clearing_the_options_keeps_the_data_and_lets_go_of_their_files():
    app = choose(with_table(), "selectbox", "null_correlation", "file")
    upload(app, {"v.tsv": b"1\t0.3\n0.3\t1\n"}, "correlation_file")
    choose(app, "selectbox", "null_correlation", "none")
    choose(app, "number_input", "locus_distance", 0)
    assert command(press(app, "Clear options")) == "bmix fit table.tsv --out results"
    assert "Still needed" in text(choose(app, "selectbox", "null_correlation", "file"))


def test_a_column_correction_on_a_gwas_vcf_is_never_ignored():
    rows = [
        f"{row['chrom']}\t{row['pos']}\t{row['variant']}\tG\tA\t.\tPASS\t.\tES:SE:AF\t"
        f"{row['beta_A']}:0.1:0.9"
        for row in wide_table("A").iter_rows(named=True)
    ]
    header = ["##fileformat=VCFv4.2", "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tLDL"]
    app = with_files({"ldl.vcf": "\n".join([*header, *rows]).encode()})
    before = headline(app)
    press(app, "Columns")
    next(box for box in app.selectbox if box.label.startswith("Standard")).set_value("AF:LDL")
    next(button for button in app.button if button.label == "Columns").click()
    press(app, "Use these columns")
    assert app.error or headline(app) != before
