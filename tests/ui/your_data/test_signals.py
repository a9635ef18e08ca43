"""The panel and the other references, the loci, and questions."""

import gzip
from dataclasses import replace

import numpy as np
import polars as pl

from bmix_core.ui.server import limits
from testkit.your_data import genome_files, trait_files
from tests.report.analyses import tsv, wide_table
from tests.ui.driver import charts, open_page, run, text
from tests.ui.your_data.steps import (
    ask,
    choose,
    command,
    headline,
    press,
    upload,
    view,
    with_files,
    with_genome,
    with_genotypes,
    with_table,
)


def test_signals_come_surest_first_and_any_locus_can_be_drawn_or_found_by_gene():
    app = view(with_genome(), "Signals")
    listed = app.dataframe[0].value
    assert listed["q shared"].is_monotonic_increasing
    assert headline(app).startswith(f"**{(listed['q shared'] <= 0.05).sum()} signal")
    last = app.selectbox(key="your-locus").options[-1]
    number = int(last.split()[1].strip(":"))
    choose(app, "selectbox", "locus", last)
    assert app.selectbox(key="your-locus").value == last
    rings = {trace.get("name") for trace in charts(app)[0]["data"]} - {None}
    assert rings == {f"Set {n}" for n in listed["Set"][listed["Locus"] == number]}
    assert "coloraxis" in charts(app)[1]["layout"]

    wanted = listed[listed["Gene"].str.startswith("G")].iloc[-1]
    found = choose(app, "text_input", "search", wanted["Gene"].lower()).dataframe[0].value
    assert wanted["Set"] in set(found["Set"])
    assert set(found["chrom"]) == {wanted["chrom"]}


def test_the_panel_may_come_first_and_goes_with_the_last_file():
    results, panel, _ = genome_files()
    app = upload(upload(open_page("your_data"), panel, "ld"), results)
    assert "--ld panel" in command(app)
    press(press(app, "Remove"), "Remove")
    assert command(upload(app, {"t.tsv": tsv(wide_table())})) == "bmix fit t.tsv --out results"


def test_questions_are_built_or_typed_and_need_no_new_fit(fits):
    app = with_table(wide_table(("A", "B; total", "C")))
    choose(view(app, "Questions"), "multiselect", "all_of", ["A", "B; total"])
    press(choose(app, "multiselect", "same", ["A", "C"]), "Ask")
    assert "Question Q1, which variants affect A and affect B; total and move A and C" in text(app)
    assert len(app.dataframe[0].value) >= 40

    ask(app, "mine=A and (c or D)")
    assert "mine=A and (c or **▶** D)" in app.error[0].value.replace("\\", "")
    assert "another question has this name" in text(ask(app, "q1=A"))
    assert not ask(app, "mine=A and not c").error
    assert command(app).count("--question") == 2
    assert "--question 'mine=A and not C'" in command(app)
    assert "Q1" not in command(press(view(app, "Questions"), "Drop"))
    assert len(fits) == 1


def test_a_question_follows_a_renamed_trait_and_waits_for_an_absent_one():
    app = ask(with_files(trait_files("ABC")), "q=A and opposite(B, C)")
    run(app.text_input(key="trait-name-1").set_value("LDL, direct"))
    asked = "--question 'q=A and opposite(\"LDL, direct\", C)'"
    assert asked in command(app)
    assert "--question" not in command(choose(app, "multiselect", "traits", ["A", "C"]))
    assert "waits" in text(app)
    assert "there is no trait" in text(view(app, "Questions"))
    assert asked in command(choose(app, "multiselect", "traits", []))


def test_the_chromosomes_of_a_trait_are_one_trait_under_any_name():
    files = {
        f"{name[0]}_chr{chrom}.tsv": content
        for chrom in (1, 2, 3)
        for name, content in trait_files("AB", rows=slice(200 * chrom - 200, 200 * chrom)).items()
    }
    app = with_files(files)
    assert "of 600 variants" in headline(app)
    assert "both LDL and B" in headline(run(app.text_input(key="trait-name-2").set_value("LDL")))


def test_ld_scores_are_taken_for_each_chromosome(reproduces):
    results, files = trait_files("AB"), {}
    sites = pl.read_csv(results["A.tsv"], separator="\t")
    for (chrom,), part in sites.group_by("chrom"):
        scores = part.select(CHR="chrom", SNP="variant", BP="pos", L2=1 + pl.col("pos") % 7)
        files[f"{chrom}.l2.ldscore.gz"] = gzip.compress(tsv(scores))
        files[f"{chrom}.l2.M_5_50"] = b"200\n"
    app = upload(with_files(results), files, "ld_scores")
    assert "--ld-scores @.l2.ldscore.gz" in command(app)
    reproduces(app, results | files)


def test_a_kinship_matrix_gives_a_mixed_model_within_the_servers_limit(plink, monkeypatch):
    app = choose(with_genotypes(plink, "marginal"), "selectbox", "kinship", "file")
    rows = ("\t".join(["0"] * (n - n % 2) + ["0.5"] * (n % 2) + ["1"]) for n in range(1500))
    upload(app, {"kin.txt": "\n".join(rows).encode()}, "kinship_file")
    assert "mixed model" in text(app)
    monkeypatch.setattr(limits, "SHARED", replace(limits.SHARED, related_individuals=1000))
    assert "1,500 individuals in a mixed model" in text(
        choose(app, "selectbox", "prior", "lecture")
    )
    assert not choose(app, "selectbox", "kinship", "auto").error  # They are unrelated.


def test_an_ld_matrix_needs_no_positions_and_has_a_limit(monkeypatch):
    r = (-0.9) ** np.abs(np.subtract.outer(np.arange(60), np.arange(60)))
    noise = np.linalg.cholesky(r) @ np.random.default_rng(0).standard_normal((60, 2))
    z = 9 * r[:, [30]] + noise
    table = wide_table(n=60, n_shared=1, positions=False).with_columns(
        beta_A=z[:, 0] / 10, beta_B=z[:, 1] / 10
    )
    matrix = pl.DataFrame(r).write_csv(separator="\t", include_header=False).encode()
    app = upload(with_table(table), {"r.tsv": matrix}, "ld_matrix")
    assert "1 signal is shared" in headline(app)
    assert app.dataframe[0].value["variant"].tolist() == ["rs30"]
    assert charts(view(app, "Loci"))[0]["layout"]["xaxis"]["title"]["text"] == "Row of the input"
    monkeypatch.setattr(limits, "SHARED", replace(limits.SHARED, ld_matrix_variants=50))
    assert "60 variants with an LD matrix" in text(choose(app, "number_input", "ld_size", 300))


def test_too_large_a_panel_is_refused_with_the_command(monkeypatch):
    monkeypatch.setattr(limits, "SHARED", replace(limits.SHARED, genotypes=1000))
    results, panel, _ = genome_files()
    app = upload(upload(open_page("your_data"), panel, "ld"), results)
    assert "in the LD panel" in text(app)
    assert "--ld panel" in app.code[0].value


def test_the_command_reproduces_a_panel_genes_and_a_question(reproduces):
    results, panel, genes = genome_files()
    reproduces(ask(with_genome(), "first=trait1 and not trait2"), results | panel | genes)


def test_genes_come_and_go_without_a_new_fit(fits):
    results, panel, genes = genome_files()
    app = view(upload(upload(open_page("your_data"), panel, "ld"), results), "Signals")
    assert "Gene" not in app.dataframe[0].value
    assert upload(app, genes, "genes").dataframe[0].value["Gene"].notna().all()
    assert "--genes genes.tsv" in command(app)
    run(next(one for one in app.button if (one.key or "").startswith("remove-genes")).click())
    assert "Gene" not in view(app, "Signals").dataframe[0].value and len(fits) == 1
