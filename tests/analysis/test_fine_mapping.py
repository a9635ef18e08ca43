"""Short versions of benchmarks/validate_loci.py, and the ways that real inputs are untidy."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from bmix_core import Request, fit, run
from bmix_core.analysis import tables
from bmix_core.io.ld_matrix import read_ld_matrix
from bmix_core.io.ld_panel import LdPanel
from bmix_core.io.plink import read_plink
from bmix_core.io.sources import Source
from bmix_core.model.ld.correlations import MatrixLd
from bmix_core.model.ld.regions import find_regions, strengths
from bmix_core.model.signals.draws import Draws
from bmix_core.model.signals.preparation import region
from bmix_core.model.signals.summary import summarise
from bmix_core.simulation.genomes import simulate_genome, write_genome
from bmix_core.simulation.real_ld import bundled_genotypes, simulate_loci
from testkit import loci_checks as checks

STEPS = np.abs(np.subtract.outer(np.arange(200), np.arange(200)))
LD = 0.9**STEPS
SIGNS = (-1) ** STEPS  # as if every other allele were swapped
PANEL = MatrixLd(LD.astype(np.float32), 2000)
VARIANTS = pl.DataFrame(
    {"variant": [f"v{row}" for row in range(200)], "chrom": "1", "pos": 1000 * np.arange(1, 201)}
)


def scores(effects, seed=1):
    causes = np.zeros((200, 2))
    causes[list(effects)] = list(effects.values())
    noise = np.linalg.cholesky(LD) @ np.random.default_rng(seed).standard_normal((200, 2))
    return LD @ causes + noise


def mapped(z, variants=VARIANTS, ld=PANEL, **options):
    return checks.fine_map(variants, z, ld=ld, **options)


@pytest.mark.parametrize("ld", [PANEL, None])
def test_one_shared_variant_is_told_from_two_linked_ones(ld):
    shared = mapped(scores({50: (12, -9)}), ld=ld)
    (signal,) = shared.credible_sets
    assert signal.rows[0] == 50 and signal.p_shared > 0.95 and shared.q_shared[0] < 0.05
    assert signal.signs[signal.p_signs.argmax()].tolist() == [1, -1]
    assert shared.variant_columns(200, ["a", "b"])["pip_b"][50] > 0.9

    linked = mapped(scores({50: (12, 0), 53: (0, 11)}), ld=ld)
    assert [one.rows[0] for one in linked.credible_sets] == [50, 53]
    assert max(one.p_shared for one in linked.credible_sets) < 0.05
    assert linked.q_locus.tolist() == [0] and linked.loci[0].p_shared < 0.05
    assert bool(linked.loci[0].one_signal) == (ld is None)


def test_reversed_alleles_are_set_aside_and_make_no_signal():
    z = scores({50: (14, 10)})
    z[52, 1] *= -1
    found = mapped(z)
    assert found.set_aside == ((52, 1, region.REVERSED),)
    assert [one.rows[0] for one in found.credible_sets] == [50]


@pytest.mark.parametrize(("row", "trait"), [(66, 0), (51, 1)], ids=["far", "weak trait"])
def test_a_modest_reversed_z_score_makes_no_signal_either(row, trait):
    z = np.outer(LD[50], [9, 2.9])
    z[row, trait] *= -1
    found = mapped(z)
    assert found.set_aside == ((row, trait, region.REVERSED),)
    assert [one.rows[0] for one in found.credible_sets] == [50]


def test_a_signal_stays_shared_where_one_trait_has_half_its_sample():
    z, n = scores({50: (16, 16)}), np.full((200, 2), 1e5)
    z[50, 1], n[50, 1] = z[50, 1] / np.sqrt(2), 5e4
    (signal,) = mapped(z, n=n).credible_sets
    assert signal.rows[0] == 50 and signal.p_shared > 0.9


def test_ld_that_cannot_be_trusted_gives_one_marked_signal(rng):
    z = scores({50: (20, 15)}) * rng.choice([-1, 1], (200, 1))
    found = mapped(z)
    assert found.loci[0].one_signal and len(found.credible_sets) == 1
    assert any("fell back" in note for note in found.notes)


def test_a_result_that_one_study_lacks_is_no_evidence_against_sharing():
    z = scores({50: (12, 9)})
    z[50, 1] = np.nan
    for ld in (PANEL, None):
        (signal,) = mapped(z, ld=ld).credible_sets
        assert signal.rows[0] == 50 and signal.p_shared > 0.8


def test_a_sure_signal_without_a_pure_set_is_listed_with_its_coverage():
    """Two variants that are hardly linked share the evidence, as a panel's errors can make it."""
    at = np.arange(100) < 60
    draws = Draws(100, np.arange(100), np.where(at, 50, 60), np.full((100, 1), 6, np.float32))
    (signal,) = summarise(draws, np.arange(200), PANEL).credible_sets
    assert signal.rows.tolist() == [50] and signal.coverage == 0.6 and not signal.has_95_set


def test_each_trait_with_only_scattered_signals_gets_one_set():
    """Each draw has two signals for the first trait and one for the second, in changing places."""
    draw = np.arange(300) % 100
    variant = np.concatenate([np.arange(100) % 3, 3 + np.arange(100) % 3, 6 + np.arange(100) % 4])
    effects = 6 * np.eye(2, dtype=np.float32)[np.arange(300) // 200]
    found = summarise(Draws(100, draw, 20 * variant, effects), np.arange(200), PANEL)
    assert [one.p_traits.tolist() for one in found.credible_sets] == [[0.34, 0], [0, 0.25]]


def test_null_input_has_no_locus():
    assert mapped(scores({50: (0, 0)})).loci == ()


def test_each_molecular_trait_has_loci_of_its_own_and_can_be_left_out():
    variants = pl.concat(VARIANTS.with_columns(molecular_trait=pl.lit(gene)) for gene in "AB")
    ld = MatrixLd(np.tile(PANEL.matrix, (2, 2)), 2000)
    found = mapped(np.vstack([scores({50: (12, 9)}), scores({52: (12, 0)}, 2)]), variants, ld)
    assert sorted(one.lead for one in found.loci) == [50, 252]

    rest = found.take(np.arange(200, 400))
    assert [(one.rows[0], one.locus) for one in rest.credible_sets] == [(52, 1)]
    assert rest.loci[0].lead == rest.variant_columns(200, ["a", "b"])["pip"].argmax() == 52


def test_ld_holds_a_region_together_beyond_the_distance():
    z = scores({100: (15, 0)})
    pos = 1000 * np.arange(1, 201) + 10**6 * (np.arange(200) > 101)
    where = np.zeros(200, int), pos, strengths(z, np.eye(2))
    assert [len(find_regions(*where, ld, 500_000)) for ld in (PANEL, None)] == [1, 2]


def test_the_echo_of_a_distant_signal_is_no_locus():
    """In a structured population, a signal and a little noise make a hit far away."""
    ld = np.kron([[1, 0.35], [0.35, 1]], LD[:100, :100])
    z = np.outer(ld[50], [8, 8]) + 1.6 * np.kron([0, 1], LD[50, :100])[:, None]
    variants = VARIANTS.with_columns(pl.col("pos") + 3 * 10**6 * (pl.col("pos") > 100_000))
    found = mapped(z, variants, MatrixLd(ld.astype(np.float32), np.inf))
    assert [one.lead for one in found.loci] == [50] and len(found.credible_sets) == 1


def test_a_region_is_judged_by_its_own_noise():
    z = np.outer(LD[50], [4.5, 4.5])
    overlapping = mapped(z, noise_of=lambda rows: np.array([[2.0, 1.8], [1.8, 2.0]]))
    assert mapped(z).q_locus.min() < 0.05 < overlapping.q_locus.min(initial=1)


def test_a_cluster_gives_the_same_answer():
    distributed = pytest.importorskip("distributed")
    z, given = scores({50: (6, 4), 120: (0, 5)}), {"ld_matrix": LD * SIGNS, "null_correlation": 0}
    z *= SIGNS[:, :1]
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        there = fit(z, **given, scheduler=cluster.scheduler_address)
    assert there.credible_sets
    assert there.credible_set_columns() == fit(z, **given).credible_set_columns()


@pytest.mark.parametrize(
    ("scenario", "is_bundled"),
    [
        *((name, False) for name in ("untidy", "other ancestry", "nothing shared")),
        ("untidy", True),
        ("nothing shared", True),
    ],
)
def test_calls_on_a_small_test_genome(scenario, is_bundled, request):
    """The bundled variants are far denser, so fewer shared signals can be told from linked ones."""
    source, power = bundled_genotypes(), 0.25
    if not is_bundled:
        source, power = read_plink(request.getfixturevalue("public_data") / checks.PANEL), 0.4
    settings = replace(checks.SCENARIOS[scenario], n_regions=100, seed=11)
    genome = simulate_genome(source, settings)
    found = mapped(genome.z, genome.variants, genome.ld(), n=genome.n)
    true, false = checks.signal_calls(genome, found).at_nominal()
    assert true >= power * np.count_nonzero(genome.effects.all(axis=1)) and false <= true / 6
    true, false = checks.locus_calls(genome, found).at_nominal()
    assert true > 30 and false <= 0.12 * true
    assert checks.covered(genome, found).mean() > 0.92


def test_smim1_is_one_variant_shared_by_three_traits(public_data):
    table = pl.read_csv(public_data / "smim1/sumstats.tsv", separator="\t")
    ld = read_ld_matrix(Source(public_data / "smim1/ld.tsv.gz"))
    found = mapped(table.select("^.*_z$").to_numpy(), table.select(variant="rsid"), ld)
    (signal,) = found.credible_sets
    assert table["rsid"][signal.rows].to_list() == ["rs1175550"]
    assert min(signal.coverage, *signal.p_traits) > 0.95


def test_ldl_at_rhce_settles_despite_its_mismatched_panel(public_data):
    prefix = public_data / "ldl_rhce/EUR_1_25268937_26268937"
    table = pl.read_csv(f"{prefix}.txt", separator="\t", schema_overrides={"CHR": pl.String})
    variants = table.select(
        variant="ID19", chrom="CHR", pos="POS19", effect_allele="A1", other_allele="A2"
    )
    z, n = (table.select(name).to_numpy() for name in "ZN")
    sets = mapped(z, variants, LdPanel(prefix), n=n).credible_sets
    assert 1 <= len(sets) <= 3 and min(len(one.rows) for one in sets) > 1


def test_the_table_of_variants_is_the_same_in_pieces(tmp_path, monkeypatch):
    write_genome(simulate_loci(n_regions=6, region_size=80, seed=3), tmp_path)
    files = sorted(tmp_path.glob("trait*.tsv"))
    analysis = run(Request(inputs=files, ld=tmp_path / "panel", difference=("trait1", "trait2")))
    (whole,) = tables.variants_table(analysis)
    monkeypatch.setattr(tables, "_PIECE", 70)
    assert pl.concat(tables.variants_table(analysis)).equals(whole)
    for number, signal in enumerate(analysis.credible_sets, 1):
        assert set(np.flatnonzero(whole["credible_set"] == number)) <= set(signal.rows)
        assert (
            whole["pip"][signal.rows].sum() > 0.9 and whole["credible_set"][signal.rows].min() > 0
        )
