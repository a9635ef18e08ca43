import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest


def test_the_lectures_own_run_is_reproduced(bmix, table, reference):
    folder = reference / "lecture"
    files = ["--bfile", folder / "genotypes", "--pheno", folder / "phenotypes.tsv", "--out", "out"]
    bmix("fit", *files, "--prior", "lecture", "--fixed-weights", "--method", "per-trait")
    ours = table("out/variants.tsv")
    expected = table(folder / "lecture_posterior.tsv").drop("variant")
    posterior = ours.select("p_null", *(f"p_M{number}" for number in range(1, 7)))
    np.testing.assert_allclose(posterior, expected, atol=1e-6, rtol=0)
    truth = table(folder / "truth.tsv")["pattern"] >= "M3"
    cells = 2 * truth.to_numpy() + (ours["p_pleiotropy"] > 0.5).to_numpy()
    assert np.bincount(cells).tolist() == [566, 52, 167, 215]
    for trait in ("Height", "Weight"):
        plink = table(folder / f"plink2.{trait}.glm.linear").select("BETA", "SE")
        np.testing.assert_allclose(ours.select(f"beta_{trait}", f"se_{trait}"), plink, rtol=1e-5)


def test_ldl_and_coronary_disease_share_the_established_loci(bmix, table, public_data):
    printed = bmix("fit", public_data / "mr_raps/ldl_cad_wide.tsv", "--out", "out")
    calls = table("out/variants.tsv").filter(pl.col("q_pleiotropy") <= 0.05)
    same = dict(zip(calls["variant"], calls["mean_LDL"] * calls["mean_CAD"] > 0, strict=True))
    assert [same[name] for name in ("rs629301", "rs6511720", "rs11065987")] == [True, True, False]
    assert 30 <= calls.height <= 80
    assert "Inflation: 1.00" in printed and "Optimality gap" in printed
    assert f"{calls.height} of 1,214 variants are associated with both LDL and CAD" in printed


def test_six_mouse_traits_go_from_plink_files_to_a_report(bmix, table, public_data):
    printed = bmix("fit", *sorted(public_data.glob("mice/*.glm.linear.gz")), "--out", "out")
    variants, loci = table("out/variants.tsv"), table("out/loci.tsv")
    assert variants.height == 10_074
    assert loci["n_calls"].sum() == variants["locus"].is_not_null().sum() > 0
    assert loci["q_locus"].max() <= 0.05
    assert f"{loci.height} loc" in printed and "one signal per trait" in printed
    assert f"{loci.height} loc" in Path("out/report.html").read_text()
    model = json.loads(Path("out/model.json").read_text())
    assert model["traits"] == ["HDL", "LDL", "TC", "TG", "length", "weight"]
    assert min(model["inflation"]) > 1.2


def test_null_eqtl_data_yield_no_calls(bmix, table, public_data):
    bmix("fit", *sorted(public_data.glob("eqtl_gtex4/*.tsv")), "--out", "out")
    variants = table("out/variants.tsv")
    assert variants.height == 1_163 and variants["q_pleiotropy"].min() > 0.05


@pytest.mark.parametrize("folder", ["gtex_z", "gfa_metabolic"])
def test_top_hits_stop_with_the_ways_forward(bmix, public_data, folder):
    path = next((public_data / folder).iterdir())
    message = bmix("fit", path, "--out", "out", status=2)
    assert all(part in message for part in (path.name, "--background", "--null-correlation"))
    assert not Path("out").exists()


def test_height_and_schizophrenia_reach_a_report_with_a_panel(bmix, table, public_data):
    height = public_data / "formats/fastgwa/ukb_height_chr22.fastGWA.gz"
    scz = public_data / "chr22_gwas/scz_pgc2_chr22.txt.gz"
    panel = public_data / "plink_1kg/1000G_eur_chr22"
    printed = bmix("fit", f"height={height}", f"scz={scz}", "--ld", panel, "--out", "out")
    signals, variants = table("out/credible_sets.tsv"), table("out/variants.tsv")
    assert (signals["p_affects_height"] > 0.9).sum() >= 15
    assert signals["locus"].is_duplicated().any()
    assert set(table("out/loci.tsv")["locus"]) <= set(signals["locus"])
    assert variants["pip_height"].sum() >= 0.9 * signals["p_affects_height"].sum()
    assert "shared by height and scz" in printed
    assert "shared by height and scz" in Path("out/report.html").read_text()
    assert table("out/heritability.tsv")["h2"][0] > 0


def test_loci_and_signals_are_named_by_genes_of_the_right_build(bmix, table, public_data):
    height = public_data / "formats/fastgwa/ukb_height_chr22.fastGWA.gz"
    genes = public_data / "genes"
    bmix("fit", height, "--genes", genes / "ensembl_coding_grch37.tsv.gz", "--out", "out")
    loci, signals = table("out/loci.tsv"), table("out/credible_sets.tsv")
    assert loci["nearest_gene"].null_count() == signals["nearest_gene"].null_count() == 0
    assert "SYN3" in ",".join(loci["genes"].drop_nulls())
    other = ["--genes", genes / "ensembl_coding_grch38.tsv.gz", "--out", "other"]
    assert "GRCh38" in bmix("fit", height, *other, status=2)
