from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from bmix_core.analysis import polygenicity
from bmix_core.analysis.dataset import Dataset
from bmix_core.io.associations import read_associations
from bmix_core.io.ld_panel import LdPanel
from bmix_core.io.ld_scores import LdScoreFiles
from bmix_core.io.plink import read_plink
from bmix_core.model.data.sites import Sites, along_genome
from bmix_core.model.ld.linkage import measure_linkage
from bmix_core.model.ld.scores import LdScores, ld_scores
from bmix_core.simulation.genomes import GenomeSettings, simulate_genome
from testkit.polygenic import POLYGENIC, associations_of, true_noise, with_rows

CONFOUNDED = replace(
    POLYGENIC, n_regions=192, heritability=(0.01, 0.02), null_correlation=0.4, confounding=0.3
)


def find_polygenicity(data, ld, **options):
    genome = Dataset.of(data)
    if not isinstance(ld, LdScores):
        linkage = measure_linkage(genome.observations, Sites.of(data.variants), ld)
        options["linked_share"] = linkage.share
    return polygenicity.find_polygenicity(genome, ld, **options)


@pytest.fixture(scope="module")
def panel(public_data):
    return public_data / "plink_1kg" / "1000G_eur_chr22"


@pytest.fixture(scope="module")
def genome(panel):
    genome = simulate_genome(read_plink(panel), CONFOUNDED)
    return associations_of(genome), genome.ld()


def test_noise_and_polygenicity_are_told_apart(genome):
    found = find_polygenicity(*genome)
    fit = found.heritability
    assert (np.abs(fit.intercept - true_noise(CONFOUNDED)) < 3 * fit.intercept_se).all()
    assert (np.abs(fit.h2 - CONFOUNDED.heritability) < 3 * fit.h2_se).all()
    assert abs(fit.rg[0, 1] - 0.5) < 3 * fit.rg_se[0, 1] < 0.4
    assert found.inflation == pytest.approx([1.3, 1.3], abs=0.12)
    assert found.null_correlation[0, 1] == pytest.approx(0.4 / 1.3, abs=0.07)
    assert found.notes == ()


def test_strong_sparse_signals_are_not_taken_for_noise(panel):
    genome = simulate_genome(read_plink(panel), GenomeSettings(n_regions=150, null_correlation=0.4))
    found = find_polygenicity(associations_of(genome), genome.ld())
    assert found.inflation == pytest.approx([1, 1], abs=0.05)
    assert found.null_correlation[0, 1] == pytest.approx(0.4, abs=0.07)


@pytest.mark.parametrize("overlap", [0, 0.6])
def test_a_few_regions_give_the_null_correlation_alone(panel, overlap):
    settings = GenomeSettings(n_regions=4, kinds=(0, 0, 0, 0, 0, 1, 1), null_correlation=overlap)
    genome = simulate_genome(read_plink(panel), settings)
    found = find_polygenicity(associations_of(genome), genome.ld())
    assert found.heritability is None and found.inflation is None
    assert found.null_correlation[0, 1] == pytest.approx(overlap, abs=0.15)


@pytest.mark.parametrize("cut", [0.7, 2])
def test_a_trait_cut_by_p_value_gives_no_noise(genome, cut):
    data, ld = genome
    kept = np.where(np.abs(data.beta / data.se) > [cut, 0], 1, np.nan)
    found = find_polygenicity(replace(data, beta=data.beta * kept, se=data.se * kept), ld)
    assert found.inflation is None and found.null_correlation is None
    assert np.isfinite(found.heritability.h2).tolist() == [False, True]
    assert "leaves out trait1" in found.notes[0]


def test_unsuited_input_gives_a_reason_and_nothing_else(genome):
    data, ld = genome
    pruned = np.arange(0, len(data.beta), 40)
    qtls = replace(data, variants=data.variants.with_columns(molecular_trait=pl.lit("gene")))
    for given, reason in (
        ((with_rows(data, pruned), ld.take(pruned)), "pruning"),
        ((qtls, ld), "QTL"),
        ((replace(data, variants=data.variants.select("variant")), ld), "no positions"),
        ((with_rows(data, pruned[:1]), ld.take(pruned[:1])), "under 20 Mb"),
    ):
        found = find_polygenicity(*given)
        assert (found.heritability, found.inflation, found.null_correlation) == (None, None, None)
        assert reason in found.unsuited


def test_excluded_variants_play_no_part(genome):
    data, ld = genome
    excluded = (data.variants["chrom"] == "2").to_numpy()
    spoiled = replace(data, beta=np.where(excluded[:, None], 10 * data.beta, data.beta))
    first, second = (find_polygenicity(one, ld, excluded=excluded) for one in (data, spoiled))
    assert np.array_equal(first.heritability.h2, second.heritability.h2)


def test_the_long_ld_of_mice_is_recognised(public_data):
    data = read_associations([public_data / "mice" / "mice.HDL.glm.linear.gz"])
    found = find_polygenicity(
        data, LdPanel(public_data / "mice" / "mice_chr1").align(data.variants)
    )
    assert found.inflation is None and "beyond a megabase" in found.unsuited


def test_height_and_schizophrenia_agree_between_a_panel_and_published_scores(public_data, panel):
    height = public_data / "formats" / "fastgwa" / "ukb_height_chr22.fastGWA.gz"
    data = read_associations([height, public_data / "chr22_gwas" / "scz_pgc2_chr22.txt.gz"])
    ld = LdPanel(panel).align(data.variants)
    published = LdScoreFiles(public_data / "ld_scores").align(data.variants)
    sites = Sites.of(data.variants)
    own = ld_scores(ld, *along_genome(sites.chrom, sites.pos, ld.available))
    _, first, second = np.intersect1d(own.rows, published.rows, return_indices=True)
    assert len(first) > 15_000
    assert np.corrcoef(own.scores[first], published.scores[second])[0, 1] > 0.99
    for source in (ld, published):
        found = find_polygenicity(data, source)
        fit = found.heritability
        assert 0.003 < fit.h2[0] < 0.012 and np.isnan(fit.h2[1])
        assert abs(fit.intercept[0, 1]) < 2.5 * fit.intercept_se[0, 1]
        assert any("sample sizes" in note for note in found.notes)
