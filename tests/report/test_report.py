import re

import numpy as np
import polars as pl
import pytest
from scipy import stats

from bmix_core.analysis.api import run
from bmix_core.analysis.request import Request
from bmix_core.analysis.tables import loci_table
from bmix_core.io.model_file import model_to_json
from bmix_core.io.sources import Source
from bmix_core.report import listings, page, tables
from bmix_core.report.methods import methods_paragraph
from bmix_core.report.page import render_report
from bmix_core.simulation.files import write_study
from tests.report.analyses import (
    HOSTILE,
    HOSTILE_ID,
    Report,
    analyse,
    fine_mapped,
    linked_study,
    wide_table,
)


@pytest.fixture(scope="module")
def analysis():
    table = wide_table()
    unusable = table[-2:].with_columns(pl.col("variant") + "x", se_A=0.0, se_B=0.0)
    return analyse(pl.concat([table, unusable]))


def test_report_counts_loci_and_accounts_for_every_row(analysis):
    report = Report(render_report(analysis))
    assert (
        f"{analysis.calls().sum()} of 600 variants (in {len(analysis.loci.leads)} loci)"
        in report.text
    )
    assert "associated with both A and B" in report.text
    assert "table.tsv Wide table 2 traits 602 600 2" in report.text
    assert "bmix fit table.tsv --out results" in report.text
    assert {"manhattan", "region", "forest", "scatter", "sign", "qq", "fit"} <= set(report.figures)


def test_each_call_is_listed_with_each_traits_own_evidence(analysis):
    listing = listings.calls(analysis)
    listed = tables.printed(analysis, listing)
    assert sorted(listing.rows) == sorted(analysis.loci.leads)
    assert sum(int(row[2]) for row in listed.rows) == analysis.calls().sum()
    given = wide_table().rows_by_key("variant", named=True, unique=True)
    for lead, _, _, _, *evidence in listed.rows:
        for trait, cell in zip("AB", evidence, strict=True):
            z = given[lead.text][f"beta_{trait}"] / 0.1
            assert cell.text == f"z {z:+.1f}"
            assert cell.sign in (0, np.sign(z))


@pytest.mark.parametrize("z", [0, 0.5, -1.96, 3.2, 3.3, 8, -30])
def test_p_values_match_scipy(z):
    p = 2 * stats.norm.sf(abs(z))
    assert float(tables.p_value(z)) == float(f"{p:.2g}" if p > 1e-3 else f"{p:.0e}")


def test_p_values_do_not_underflow():
    # log10 of 2 φ(500) / 500 is −54289.607.
    assert tables.p_value(500) == "2e-54290"


def test_names_stay_text_and_nothing_is_fetched():
    plain = Report(render_report(analyse(wide_table("ABC"))))
    report = Report(render_report(analyse(wide_table(HOSTILE, first_id=HOSTILE_ID))))
    assert all(name in report.text for name in (*HOSTILE, HOSTILE_ID))
    assert {tag for tag, _ in report.tags} == {tag for tag, _ in plain.tags}
    assert [tag for tag, _ in report.tags].count("script") == len(report.figures) + 2
    links = [given.get("href", "#") + given.get("src", "") for _, given in report.tags]
    assert all(link.startswith(("#", "data:")) for link in links)
    assert not any(tag in str(report.figures) for tag in ("<a ", "<img", "<script"))


@pytest.mark.parametrize(
    ("table", "options", "headline", "absent"),
    [
        (wide_table("A"), {}, "associated with A,", {"sign", "noise"}),
        (wide_table(positions=False), {}, "of 600 variants are", {"manhattan", "region"}),
        (wide_table(n_shared=0), {}, "None of 600", {"forest", "region", "sign"}),
        (wide_table("ABC"), {"reference": "mean"}, "a difference in", set()),
        (wide_table("AB"), {"reference": "A"}, "a difference in B-A", {"sign"}),
        (
            wide_table([f"T{n}" for n in range(100)], n=60, n_shared=5),
            {"null_correlation": "none", "prior": "lecture"},
            "of the 100 traits",
            {"noise"},
        ),
    ],
    ids=["one trait", "no positions", "no calls", "mean", "one contrast", "100 traits"],
)
def test_every_kind_of_analysis_has_a_report(table, options, headline, absent):
    report = Report(render_report(analyse(table, **options)))
    assert headline in report.text
    assert not absent & set(report.figures)
    assert " nan" not in report.text


def test_missing_results_and_positions_are_shown_as_such():
    first = pl.int_range(pl.len()) == 0
    gaps = {name: pl.when(~first).then(name) for name in ("beta_C", "se_C", "pos")}
    report = Report(render_report(analyse(wide_table("ABC").with_columns(**gaps))))
    assert "C 599 (99.8%)" in report.text
    assert "Missing results were integrated out" in report.text
    assert " nan" not in report.text


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({}, ["errors was estimated", "penalty of 10", "two smallest", "500 kb"], ["kept as"]),
        (
            {"prior": "lecture", "fixed_weights": True, "null_correlation": "none", "fdr": 0.1},
            [
                "kept as given",
                "fixed at a given value",
                "rate of 10%",
                "6 covariance patterns at 1 scale",
            ],
            ["penalty", "learned", "was estimated", "were estimated"],
        ),
        (
            {"inflation": (1.2,), "effect_scale": "z", "df": (30,), "exclude_from_fit": ("3",)},
            ["multiplied by 1.20", "over their standard", "30 degrees", "in 3 took no part"],
            ["No inflation"],
        ),
    ],
)
def test_methods_describe_the_analysis_that_was_run(options, said, unsaid):
    paragraph = methods_paragraph(analyse(wide_table(), **options))
    assert [words for words in said if words not in paragraph] == []
    assert [words for words in unsaid if words in paragraph] == []


def test_a_saved_model_is_not_said_to_be_estimated(analysis):
    model = Source("saved.json", data=model_to_json(analysis.model).encode())
    scored = analyse(wide_table(seed=1), model=model)
    assert "saved model in saved.json" in methods_paragraph(scored)
    assert not re.search("(?<!not )estimated", methods_paragraph(scored))
    assert "bmix score saved.json table.tsv" in Report(render_report(scored)).text


def test_a_joint_fit_reports_its_credible_sets(tmp_path):
    write_study(linked_study(), tmp_path, genotypes=True)
    joint = run(Request(bfile=tmp_path / "genotypes", pheno=Source(tmp_path / "phenotypes.tsv")))
    report = Report(render_report(joint))
    assert "All variants were fitted together" in report.text
    assert len(joint.credible_sets) == 2
    assert "found 2 signals" in report.text
    listed = report.text.partition("Signals")[2]
    for found in joint.credible_sets:
        assert all(joint.variants[row] in listed for row in found.rows.tolist())
        assert f"{found.p_shared:.2f} {found.p_separate:.2f}" in listed


def test_loci_are_listed_with_their_own_rates_and_the_first_are_drawn(monkeypatch):
    analysis = fine_mapped()
    written = loci_table(analysis).rows_by_key("lead_variant", named=True, unique=True)
    listed = tables.printed(analysis, listings.calls(analysis))
    assert len(listed.rows) == len(written) > 2
    for lead, *cells in listed.rows:
        line, own = dict(zip(listed.header[1:], cells, strict=True)), written[lead.text]
        assert line["q locus"] == tables.error_rate(own["q_locus"])
        assert line["q shared"] == tables.error_rate(own["q_shared"])
        assert (line["Gene"], line["Signals"]) == (own["nearest_gene"], str(own["n_signals"]))
    report = Report(render_report(analysis))
    numbers = [line["locus"] for line in written.values()]
    assert {f"{kind}-{n}" for n in numbers for kind in ("locus", "z")} <= set(report.figures)
    assert "Question first, which variants affect trait1" in report.text
    assert "img" not in {tag for tag, _ in report.tags}

    monkeypatch.setattr(page, "MAX_LOCI", 2)
    report = Report(render_report(analysis))
    assert sum(name.startswith("locus-") for name in report.figures) == 2
    assert "The first 2 of the" in report.text


def test_qtls_are_listed_by_molecular_trait():
    genes = pl.format("gene{}", pl.int_range(pl.len()) // 20)
    analysis = analyse(wide_table().with_columns(gene_id=genes))
    listed = tables.printed(analysis, listings.molecular_traits(analysis))
    assert {row[1] for row in listed.rows[:20]} == {f"gene{n}" for n in range(20)}
    assert "Molecular traits with a QTL" in Report(render_report(analysis)).text
