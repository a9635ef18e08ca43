"""The command, `run` and `fit` are one analysis, whatever form their arguments take."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import bmix_core
from bmix_core import InputError, Request, fit, read_associations, run, score
from bmix_core.cli.main import main
from bmix_core.report.methods import methods_paragraph
from testkit.synthetic import Scenario, draw


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_wide(beta, se, traits="ABC", name="w.tsv", **extra):
    rows = np.arange(len(beta))
    columns = {"variant": [f"rs{row}" for row in rows], "chrom": 1 + rows * 12 // len(rows)}
    columns |= {"pos": 1 + rows * 3000}
    for index, trait in enumerate(traits[: beta.shape[1]]):
        columns |= {f"beta_{trait}": beta[:, index], f"se_{trait}": se[:, index]}
    frame = pl.DataFrame(columns | extra)
    frame.write_csv(name, separator="\t")
    return frame


def written(*words):
    main([*map(str, words), "--out", "out", "--overwrite", "--parquet"])
    return pl.read_parquet("out/variants.parquet")


def assert_equals_table(result, table):
    frame = result.to_frame()
    assert list(frame["variant"]) == table["variant"].to_list()
    for name in frame.select_dtypes(float):
        np.testing.assert_array_equal(frame[name], table[name].cast(float), err_msg=name)


@pytest.mark.parametrize(
    "options", [{}, {"exclude": "12", "exclude_from_fit": ["3"], "df": 40}, {"traits": ["C", "A"]}]
)
def test_fit_of_what_was_read_equals_the_command(options):
    data = draw(Scenario(3, 1200), 0)
    # Each variant four times over, as LD would have it.
    write_wide(np.repeat(data.beta, 4, axis=0), np.repeat(data.se, 4, axis=0))
    table = written(*shlex.split(Request(inputs="w.tsv", **options).command())[1:-2])
    assert_equals_table(fit(read_associations("w.tsv"), **options), table)
    assert ("12" in table["chrom"]) != ("exclude" in options) and "1" in table["chrom"]
    model = bmix_core.load_model("out/model.json")
    scored = score(model, read_associations("w.tsv"), traits=model.traits)
    assert_equals_table(scored, written("score", *saved(model), "--traits", ",".join(model.traits)))


def saved(model):
    bmix_core.save_model(model, "saved.json")
    return "saved.json", "w.tsv"


def test_the_mice_give_the_same_by_every_route(public_data):
    mice = public_data / "mice"
    files = [mice / f"mice.{trait}.glm.linear.gz" for trait in ("HDL", "TC", "TG")]
    assert_equals_table(fit(read_associations(files)), written("fit", *files))
    given = mice / "mice_chr1", mice / "mice.pheno", mice / "mice.covar"
    data = bmix_core.load_genotypes(*given, traits=["HDL", "TC"])
    words = [
        word for pair in zip(("--bfile", "--pheno", "--covar"), given, strict=True) for word in pair
    ]
    table = written("fit", *words, "--traits", "HDL,TC", "--method", "marginal")
    assert_equals_table(bmix_core.fit_genotypes(data, method="marginal"), table)
    assert_equals_table(fit(data, method="marginal"), table)


def test_labelled_noise_and_background_are_matched_by_name():
    data = draw(Scenario(3, 1500), 1)
    beta, se = (
        pd.DataFrame(each, columns=list("ABC")) for each in (data.beta, data.se * [1, 2, 3])
    )
    matrix = [[1, 0.6, 0], [0.6, 1, -0.3], [0, -0.3, 1]]
    labelled = pd.DataFrame(matrix, index=list("ABC"), columns=list("ABC"))
    order = list("CAB")
    inflation = pd.Series([1.3, 1.1, 1.2], index=order)
    result = fit(beta, se, null_correlation=labelled.loc[order[::-1], order], inflation=inflation)
    assert result.null_correlation.tolist() == matrix
    assert result.inflation.tolist() == [1.1, 1.2, 1.3]
    plain, shuffled = (
        fit(beta[:50], se[:50], background=(beta[names], se[names]))
        for names in (list("ABC"), order)
    )
    np.testing.assert_array_equal(plain.lfsr, shuffled.lfsr)
    with pytest.raises(InputError, match="is labelled A, B, X"):
        fit(beta, se, null_correlation=labelled.rename(columns={"C": "X"}))


def test_a_request_takes_paths_arrays_and_priors():
    data = draw(Scenario(2, 500), 0)
    write_wide(data.beta, data.se)
    prior, matrix = bmix_core.lecture_prior(), np.array([[1, 0.2], [0.2, 1]])
    analysis = run(Request(inputs=("w.tsv",), prior=prior, null_correlation=matrix))
    expected = fit(data.beta, data.se, prior=prior, null_correlation=matrix)
    np.testing.assert_allclose(analysis.lfsr, expected.lfsr, atol=1e-6)
    assert "0.20 (stated)" in analysis.describe_fit()
    assert "report.html" in bmix_core.write_results(analysis, "out")


def test_excluded_variants_leave_the_noise_alone_with_fixed_weights(rng):
    z = rng.standard_normal((6000, 2))
    z[:3000, 1] = z[:3000, 0]
    write_wide(z, np.ones_like(z))
    options = {"prior": "lecture", "fixed_weights": True, "exclude_from_fit": list("123456")}
    assert abs(fit(read_associations("w.tsv"), **options).null_correlation[0, 1]) < 0.1


def test_degrees_of_freedom_go_to_the_same_traits_for_a_file_and_a_folder():
    data = draw(Scenario(2, 600), 0)
    model = fit(data.beta, data.se, traits=["B", "A"]).model
    Path("parts").mkdir()
    write_wide(data.beta, data.se).write_parquet("parts/0.parquet")
    whole = written("score", *saved(model), "--df", "3,1000")
    main(["score", "saved.json", "parts", "--df", "3,1000", "--out", "scan"])
    np.testing.assert_allclose(pl.read_parquet("scan/variants/*")["se_A"], whole["se_A"])
    assert whole["se_A"].max() > 1.5 * data.se[:, 0].max()


def test_one_trait_has_a_q_value_for_its_calls_in_a_file_and_a_folder():
    data = draw(Scenario(2, 2000), 0)
    Path("parts").mkdir()
    write_wide(data.beta[:, :1], data.se[:, :1]).write_parquet("parts/0.parquet")
    result, table = fit(read_associations("w.tsv")), written("fit", "w.tsv")
    summary = bmix_core.score_partitions(result.model, "parts", "scan")
    assert summary.n_calls == result.calls().sum() == (table["q_effect"] <= 0.05).sum() > 20
    np.testing.assert_allclose(pl.read_parquet("scan/variants/*")["q_effect"], table["q_effect"])
    with pytest.raises(InputError, match="between 0 and 1"):
        bmix_core.score_partitions(result.model, "parts", "other", fdr=5)


def test_a_saved_model_is_applied_as_what_it_is():
    study = bmix_core.simulate(seed=2, n_variants=300, n_individuals=3000)
    per_trait, joint = (bmix_core.fit_study(study, method=name) for name in ("per-trait", "joint"))
    with pytest.raises(InputError, match="standardised genotypes"):
        score(bmix_core.load_model(saved(per_trait.model)[0]), study.beta, study.se)
    scored = score(bmix_core.load_model(saved(joint.model)[0]), study.beta, study.se)
    assert any("joint fit" in note for note in scored.notes)
    # Its own simulation of the statistics must be in the units that it was fitted in.
    sd = np.sqrt(
        1 + per_trait.model.prior.component_sd[:, 0] ** 2 / per_trait.observations.se[0, 0] ** 2
    )
    largest = bmix_core.fit_check(per_trait)[0].predicted[0]
    tail = per_trait.model.prior.component_weights @ (2 * stats.norm.sf(largest / sd))
    assert tail == pytest.approx(0.5 / 300, rel=0.3)


def test_the_methods_mention_degrees_of_freedom_that_p_showed(rng):
    t = rng.standard_t(8, (3000, 1))
    se = rng.uniform(0.09, 0.11, t.shape)
    write_wide(t * se, se, p_A=2 * stats.t.sf(np.abs(t[:, 0]), 8))
    assert "8 degrees of freedom, inferred from P" in methods_paragraph(
        run(Request(inputs="w.tsv"))
    )


def test_small_mistakes_are_refused_and_names_are_kept(rng):
    z = 2 * rng.standard_normal((100, 2))
    with pytest.raises(InputError, match="effect_scale must be one of"):
        fit(z, effect_scale="banana")
    with pytest.raises(InputError, match="has a pattern named 'independent'"):
        fit(z, patterns={"independent": np.eye(2)})
    with pytest.raises(InputError, match="exclude needs the variants' positions"):
        fit(z, exclude="MHC")
    assert list(fit(z).take(np.array([5, 7])).to_frame()["variant"]) == ["v6", "v8"]


def test_a_trait_may_have_a_comma_in_its_name():
    data = draw(Scenario(2, 300), 0)
    names = ("Cholesterol, total", 'the "other"')
    write_wide(data.beta, data.se, traits=names)
    request = Request(inputs="w.tsv", traits=names[::-1], difference=names)
    assert f"mean_{'_minus_'.join(names)}" in written(*shlex.split(request.command())[1:-2]).columns


def test_a_question_is_answered_from_genotypes_too():
    main(["simulate", "--variants", "100", "--individuals", "2000", "--genotypes", "--out", "s"])
    files, question = ("s/genotypes", "s/phenotypes.tsv"), "both=Height and Weight"
    table = written("fit", "--bfile", files[0], "--pheno", files[1], "--question", question)
    result = bmix_core.fit_genotypes(bmix_core.load_genotypes(*files), question=question)
    assert_equals_table(result, table)
    truth = pl.read_csv("s/truth.tsv", separator="\t")["pattern"] >= "M3"
    called = truth.filter(table["q_both"] <= 0.05)
    assert len(called) >= 5 and called.mean() > 0.85
