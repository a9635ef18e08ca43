"""Seeded stand-ins for the casebook, and short versions of benchmarks/validate_hard_genomes.py."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from bmix_core import bundled_genotypes, fit, simulate_loci, write_genome
from bmix_core.model.data.observations import check_observations
from bmix_core.model.fine_mapping import SIGNIFICANT_Z
from bmix_core.model.ld.correlations import MatrixLd
from bmix_core.model.signals.sample_sizes import sample_sizes
from bmix_core.simulation.genomes import simulate_genome
from testkit import awkward, hard_genomes
from testkit import loci_checks as checks

LD = 0.9 ** np.abs(np.subtract.outer(np.arange(200), np.arange(200)))
VARIANTS = pl.DataFrame(
    {"variant": [f"v{row}" for row in range(200)], "chrom": "1", "pos": 1000 * np.arange(1, 201)}
)


def panel(size=2000, lacking=()):
    has = ~np.isin(np.arange(200), lacking)
    return MatrixLd((LD * np.outer(has, has)).astype(np.float32), size)


@pytest.mark.parametrize(
    ("name", "has_panel"),
    [
        ("a meta-analysis without N", True),
        ("a meta-analysis with the total N", False),
        ("linked pairs at r² of 0.8 to 0.95", True),
        ("one study lacks 70%", False),
        ("the panel lacks 40%", True),
    ],
)
def test_false_calls_are_few_and_sets_cover(name, has_panel):
    hardship = hard_genomes.HARDSHIPS[name]
    genome = simulate_genome(bundled_genotypes(), replace(hardship.settings, n_regions=240))
    found, is_typed = hard_genomes.fitted(genome, hardship, panel=has_panel)
    true, false = checks.signal_calls(genome, found).at_nominal()
    covered = hard_genomes.covered(genome, found, is_typed)
    assert false <= 2 + true / 6 and len(covered) > 80 and np.mean(covered) > 0.9


@pytest.mark.parametrize("stated", [None, 1e5])
def test_sample_sizes_are_inferred_where_they_vary_and_not_from_blur(stated, rng):
    frequency = rng.uniform(0.05, 0.95, 5000)
    share = np.column_stack([rng.choice([1, 0.7, 0.4], 5000, p=[0.6, 0.2, 0.2]), np.ones(5000)])
    se = (frequency * (1 - frequency))[:, None] ** -0.5 * (share * 1e5) ** -0.5
    se *= np.exp(0.03 * rng.standard_normal(se.shape))
    data = check_observations(se * rng.standard_normal(se.shape), se, n=stated, frequency=frequency)
    found = sample_sizes(data, [0, 1])
    misses = np.log(found / np.quantile(found, 0.7, axis=0) / share)
    assert misses[:, 0].std() < 0.06 and misses[:, 1].std() < 0.01


def test_a_cause_that_the_panel_lacks_is_in_its_set():
    z = np.outer(LD[50], [8, 6])
    (signal,) = checks.fine_map(VARIANTS, z, ld=panel(lacking=[50, 120])).credible_sets
    assert signal.rows[0] == 50 and 120 not in signal.rows and signal.p_shared > 0.5


def test_variants_that_only_the_panel_has_lower_p_shared(tmp_path):
    genome = simulate_loci(n_regions=1, seed=3, kinds=(0, 0, 0, 0, 0, 1, 0))
    is_typed = (np.arange(300) % 5 == 0) | genome.effects.any(axis=1)
    frames = [genome.variants.with_columns(beta=z, se=1.0).filter(is_typed) for z in genome.z.T]
    chances = []
    for in_panel in (is_typed, np.ones(300, bool)):
        write_genome(replace(genome, in_panel=in_panel), tmp_path)
        chances.append(fit(frames, ld=tmp_path / "panel").fine_mapping.loci[0].p_shared)
    assert 0.2 < chances[1] < chances[0] - 0.1


def test_a_panel_with_longer_ld_than_a_study_is_not_used_and_the_plan_says_so(tmp_path):
    genome = simulate_loci(n_regions=30, seed=2, kinds=(0, 0, 0, 0, 0, 1, 0))
    causes = 3 * genome.effects
    z = genome.z + 2 * np.vstack(
        [
            units @ (units.T @ own)
            for units, own in zip(
                np.split(genome.ld().units, 30), np.split(causes / 3, 30), strict=True
            )
        ]
    )
    for kept, ld in ((1, "panel"), (0.7, "none")):
        shorter = np.column_stack([z[:, 0], kept * z[:, 1] + (1 - kept) * causes[:, 1]])
        write_genome(replace(genome, z=shorter), tmp_path)
        found = fit(sorted(tmp_path.glob("trait*")), ld=tmp_path / "panel", null_correlation=0)
        assert found.plan.ld.value == ld
        assert any("another ancestry. So each" in note for note in found.notes) == (ld == "none")


@pytest.mark.parametrize("size", [2000, 30])
def test_correlated_traits_and_a_poor_panel_do_not_remove_a_significant_signal(size):
    z = np.outer(LD[50], [5, 3.4, 0.8, 3.6, 0.5, 1.3, 4.1, 5.2, 6.1, 0.3])
    found = checks.fine_map(VARIANTS, z, ld=panel(size), noise=0.6 + 0.4 * np.eye(10))
    assert any(50 in one.rows and one.p_traits[8] > 0.5 for one in found.credible_sets)


@pytest.mark.parametrize("has_panel", [True, False])
def test_every_significant_peak_has_a_signal_or_a_reason(has_panel, tmp_path):
    genome = simulate_loci(n_regions=25, seed=6, absent=0.3)
    spread = genome.variants.with_columns(pl.col("pos") * 10)
    write_genome(replace(genome, variants=spread), tmp_path)
    files = [tmp_path / f"{trait}.tsv" for trait in genome.traits]
    found = fit(files, ld=tmp_path / "panel" if has_panel else None)
    variants, dropped = found.tables["variants"], found.tables["dropped"]
    for trait in found.traits:
        listed = dropped[dropped["reason"].str.startswith(f"{trait}: a significant peak")]
        sets = found.tables["credible_sets"].query(f"p_affects_{trait} >= 0.5")
        names = [*listed["variant"], *",".join(sets["variants"]).split(",")]
        answered = variants[variants["variant"].isin(names)]
        z = variants[f"beta_{trait}"] / variants[f"se_{trait}"]
        for peak in variants[z.abs() > SIGNIFICANT_Z].itertuples():
            near = answered[answered["chrom"] == peak.chrom]["pos"].astype(int) - peak.pos
            assert near.abs().min() <= 250_000


def test_more_genes_beside_one_gwas_signal_change_neither_its_sharing_nor_its_count(rng):
    root = np.linalg.cholesky(LD)

    def table(effect, **columns):
        z = effect * LD[50] + root @ rng.standard_normal(200) * (0.3 if effect else 1)
        return VARIANTS.with_columns(
            effect_allele=pl.lit("A"), other_allele=pl.lit("G"), beta=z / 100, se=0.01, **columns
        )

    gwas = table(12)
    genes = [table(6 * (number < 2), gene_id=pl.lit(f"G{number}")) for number in range(12)]
    few, many = (fit({"gwas": gwas, "tissue": pl.concat(genes[:count])}) for count in (2, 12))
    chances = [
        one.tables["molecular_traits"].set_index("molecular_trait")["p_shared_gwas"]
        for one in (few, many)
    ]
    assert chances[0]["G0"] > 0.8 and chances[1]["G0"] == pytest.approx(chances[0]["G0"], abs=0.05)
    assert many.headline().startswith("1 signal is shared by gwas and tissue, and 1 locus")


@pytest.mark.parametrize("has_p", [True, False])
def test_rounded_files_of_overlapping_studies_keep_their_error_rate(has_p):
    case = awkward.rounded(5, size=50_000, overlap=0.3)
    table = pl.read_csv(case.table.encode(), separator="\t", infer_schema=False)
    found = fit(table if has_p else table.drop("p_A", "p_B"))
    rows = found.identity["variant"].str.slice(1).cast(int).to_numpy()
    is_true = case.effects[rows[found.calls()]].all(axis=1)
    assert len(is_true) > 150 and is_true.mean() > 0.93
