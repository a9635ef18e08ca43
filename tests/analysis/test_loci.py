from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from bed_reader import open_bed

import bmix_core.model.ld.clumping as model
from bmix_core import fit
from bmix_core.analysis.loci import find_loci
from bmix_core.errors import InputError
from bmix_core.io.associations import read_associations
from bmix_core.io.ld_panel import LdPanel
from bmix_core.model.data.observations import check_observations
from bmix_core.model.data.sites import Sites
from bmix_core.model.data.subsample import usable_sample
from bmix_core.model.engine.evidence import Measurements
from bmix_core.model.ld.linkage import measure_linkage, with_regions
from bmix_core.model.learning.strong import strong_variants
from bmix_core.model.prior import Prior


def linked_regions(variants, beta, se):
    sites = Sites.of(variants)
    data = check_observations(beta, se)
    return with_regions(data, sites, measure_linkage(data, sites)).regions


def naive_leads(strength, joins):
    lead_of = {}
    for lead in np.argsort(-strength, kind="stable"):
        if lead not in lead_of:
            lead_of |= {
                i: lead for i in range(len(strength)) if i not in lead_of and joins(lead, i)
            }
    return [lead_of[i] for i in range(len(strength))]


@pytest.mark.parametrize("seed", range(3))
def test_grouping_by_distance_matches_a_naive_loop(seed):
    rng = np.random.default_rng(seed)
    chrom, pos, strength = rng.integers(0, 3, 200), rng.integers(1, 500, 200), rng.random(200)
    locus, leads = model.group_loci(chrom, pos, strength, distance=20)
    expected = naive_leads(
        strength, lambda a, b: chrom[a] == chrom[b] and abs(pos[a] - pos[b]) <= 20
    )
    assert leads[locus].tolist() == expected


def test_qtl_loci_are_per_gene_and_unplaced_calls_stand_alone():
    variants = pl.DataFrame(
        {
            "variant": list("abcde"),
            "molecular_trait": list("GGHGG"),
            "chrom": "1",
            "pos": [5, 9, 9, None, 7],
        }
    )
    loci = find_loci(variants, np.arange(5) < 4, np.arange(5.0))
    assert loci.table.select("lead_variant", "start", "end", "n_calls").rows() == [
        ("b", 5, 9, 2),
        ("c", 9, 9, 1),
        ("d", None, None, 1),
    ]
    assert find_loci(variants, np.zeros(5, bool), np.arange(5.0)).table.is_empty()


@pytest.mark.parametrize("by", ["rsID", "position"])
def test_grouping_by_r2_with_real_genotypes(public_data, by):
    found = read_associations([public_data / "formats/fastgwa/ukb_height_chr22.fastGWA.gz"])
    z = np.abs(found.beta / found.se)[:, 0]
    called = z > 6.5
    prefix = public_data / "plink_1kg/1000G_eur_chr22"
    bed = open_bed(f"{prefix}.bed")
    column = {name: index for index, name in enumerate(bed.sid)}
    names, pos = found.variants.filter(called).select("variant", "pos")
    r2 = np.corrcoef(bed.read(index=np.s_[:, [column[name] for name in names]]).T) ** 2
    absent = np.arange(len(pos)) % 10 == 0
    pos = pos.to_numpy() + absent
    variants = found.variants.filter(called).with_columns(
        variant=pl.Series(
            np.where(absent | (by == "position"), "new" + names, names), dtype=pl.String
        ),
        pos=pos,
    )
    loci = find_loci(variants, np.ones(len(pos), bool), z[called], reference=LdPanel(prefix))

    def joins(a, b):
        gap = abs(pos[a] - pos[b])
        return gap <= 500_000 if absent[a] or absent[b] else gap <= 10**6 and r2[a, b] >= 0.1

    assert loci.leads[loci.locus_of_call - 1].tolist() == naive_leads(z[called], joins)
    assert loci.notes[0].startswith(f"{absent.sum()} of {len(pos)} calls are absent")


def test_missing_reference(tmp_path):
    with pytest.raises(InputError, match="absent"):
        LdPanel(tmp_path / "absent")


def genome(share, spacing, n=20_000):
    rng = np.random.default_rng(1)
    z = rng.normal(size=(n, 2)) + (rng.random((n, 1)) < share) * rng.normal(0, 8, (n, 2))
    return np.zeros(n, int), 1 + np.arange(n) * spacing, z, np.ones((n, 2))


@pytest.mark.parametrize("share", [0, 0.01, 0.5])
@pytest.mark.parametrize("spacing", [1, 60, 1000, 10**5])
def test_evenly_spread_signal_is_not_weighted(share, spacing):
    assert model.region_weights(*genome(share, spacing)) is None


def test_one_long_ld_region_does_not_decide_the_prior():
    chrom, pos, z, se = genome(0.02, 2000, n=60_000)
    z[:1500] = np.random.default_rng(2).normal(8, 1, (1500, 2))  # three megabases, one signal
    prior = Prior({"independent": np.eye(2) * 64, "equal": np.ones((2, 2)) * 64})
    weights = model.region_weights(chrom, pos, z, se)
    assert (weights[1500:] == 1).all()

    def equal_share(**options):
        learned = fit(z, se, prior=prior, null_correlation=np.eye(2), **options).model.prior
        return learned.pattern_weights[2] / learned.pattern_weights[1:].sum()

    # 1,500 copies against 1,200 true signals, and then 50 copies in each megabase.
    assert equal_share() > 0.5
    assert equal_share(fit_weights=weights) < 0.2


def repeated_signals(n_copies):
    """Thirty loci with two strong traits and weak independent effects on a third, and null loci."""
    rng = np.random.default_rng(0)
    n_loci = 6000 // n_copies
    effects = np.zeros((n_loci, 3))
    effects[:30] = rng.normal(0, 10, (30, 1)) * [1, 1, 0] + rng.normal(0, 0.7, (30, 3))
    shared_noise = np.repeat(effects + 0.95 * rng.normal(size=effects.shape), n_copies, axis=0)
    z = shared_noise + 0.31 * rng.normal(size=shared_noise.shape)
    position = 1 + np.repeat(np.arange(n_loci), n_copies) * 10**6 + np.arange(6000) % n_copies
    return z, pl.DataFrame({"chrom": ["1"] * 6000, "pos": position})


def test_regions_are_given_only_where_neighbours_show_ld():
    z, variants = repeated_signals(20)
    assert len(set(linked_regions(variants, z, np.ones_like(z)))) == 300
    shuffled = np.random.default_rng(1).permutation(z)
    assert linked_regions(variants, shuffled, np.ones_like(z)) is None


def test_copies_of_a_signal_count_once_among_the_strong_variants():
    z, variants = repeated_signals(20)
    data = check_observations(z, None)
    measurements = Measurements(data, np.eye(3), "z")
    by_variant, by_region = (
        strong_variants(
            measurements, usable_sample(replace(data, regions=regions), None)
        ).counts.sum()
        for regions in (None, linked_regions(variants, z, data.se))
    )
    assert by_variant > 400 and 20 < by_region < 50
