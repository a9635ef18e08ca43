"""Real studies against their published answers, as in docs/real-studies.md."""

import pytest

from bmix_core import fit


def signals_holding(found, name):
    signals = found.tables["credible_sets"]
    return signals[signals["variants"].str.contains(rf"\b{name}\b")]


def test_ldl_colocalises_with_hmgcr_and_not_its_neighbours(public_data):
    folder = public_data / "studies/hmgcr"
    found = fit(
        {"LDL": folder / "LDLC_HMGCR.vcf.gz", "muscle": folder / "FUSION_muscle_HMGCR_gene.tsv.gz"}
    )
    p_shared = found.tables["molecular_traits"].set_index("molecular_trait")["p_shared_LDL"]
    assert p_shared["ENSG00000113161"] >= 0.75 and p_shared.drop("ENSG00000113161").max() < 0.5
    assert "1 locus affects both" in found.headline()
    assert (found.plan.signal_prior.value, found.plan.inflation.value) == ("default", "assumed")


def test_arthritis_colocalises_with_ctla4(public_data):
    folder = public_data / "studies/ctla4"
    files = {"RA": folder / "RA_sumstats.tsv.gz", "CTLA4": folder / "CTLA_sumstats.tsv.gz"}
    (signal,) = fit(files, columns={"RA:effect_allele": "ALT"}).credible_sets
    assert signal.p_shared > 0.95


@pytest.mark.parametrize("patterns", [("finngen*", "UMOD*"), ("finngen*", "UMOD*", "eGFR*")])
def test_umod_has_both_of_its_signals_and_no_invented_overlap(public_data, patterns):
    folder = public_data / "studies/umod"
    found = fit({pattern[:-1]: next(folder.glob(pattern)) for pattern in patterns})
    assert signals_holding(found, "rs77924615")["p_affects_finngen"].max() > 0.95
    assert signals_holding(found, "rs12922822")["p_affects_UMOD"].max() > 0.95
    assert found.plan.correlation.value == "assumed"


def test_ten_correlated_maize_trials_keep_the_signal_of_one(public_data):
    folder = public_data / "studies/maize"
    found = fit(bfile=folder / "maize", pheno=folder / "yield.tsv")
    (signal,) = signals_holding(found, "PZE-106021410").itertuples()
    assert len(found.credible_sets) == 1 and signal.p_shared > 0.9
    # The trial surely has a signal here, which may be a linked one of its own.
    locus = found.fine_mapping.loci[signal.locus - 1]
    assert locus.p_traits[found.traits.index("Mur13W")] > 0.99 and signal.p_affects_Mur13W > 0.8


@pytest.mark.parametrize("panel", [None, "mice_chr1"])
def test_a_panel_does_not_remove_the_mices_apoa2_signal(public_data, panel):
    folder = public_data / "mice"
    files = [folder / f"mice.{trait}.glm.linear.gz" for trait in ("HDL", "LDL", "TC")]
    assert len(signals_holding(fit(files, ld=panel and folder / panel), "rs13476237"))


def test_the_peaks_of_chromosome_22_are_in_sets(public_data):
    files = {
        "height": public_data / "formats/fastgwa/ukb_height_chr22.fastGWA.gz",
        "scz": public_data / "chr22_gwas/scz_pgc2_chr22.txt.gz",
    }
    found = fit(files, ld=public_data / "plink_1kg/1000G_eur_chr22")
    assert signals_holding(found, "rs9614670")["p_affects_height"].max() > 0.5
    assert signals_holding(found, "rs5995756")["p_affects_scz"].max() > 0.5
