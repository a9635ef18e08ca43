"""The rules of docs/plan.md, and that what is said and done follows them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bmix_core
from bmix_core import HitsOnlyError, InputError, Request, fit, simulate_loci, write_genome
from bmix_core.analysis import wording
from bmix_core.analysis.plan import Measured, plan
from bmix_core.model.association.record import AssociationRecord
from bmix_core.model.data.genotypes import GenotypeArray, read_rows
from bmix_core.model.ld.linkage import Linkage
from bmix_core.model.regression.mcmc import fit as sampling
from bmix_core.report.methods import methods_paragraph

LINKED, UNLINKED = Linkage("linked", "so", 0.9), Linkage("unlinked", "so", 0.0)
GWAS = Measured(n_variants=50_000, n_traits=2, linkage=LINKED, has_positions=True)
COHORT = {"association": AssociationRecord(reason="so")}
FILES, GENOTYPES = {"inputs": "a.tsv"}, {"bfile": "g"}
BY_REGRESSION = {"ld_correlation": "from LD-score regression", "has_ld_inflation": True}
AROUND = "around associations"

# The options, what differs from a plain GWAS, and the decisions that follow.
RULES = [
    (FILES, {}, {"model": "marginal", "ld": "none", "regions": AROUND, "correlation": "estimated"}),
    (FILES, {"linkage": Linkage("unknown", "so")}, {"regions": AROUND}),
    (FILES, {"linkage": UNLINKED}, {"regions": "skipped", "signal_prior": "none"}),
    (FILES, {"has_positions": False}, {"regions": "skipped"}),
    (FILES, {"n_traits": 21}, {"regions": "skipped"}),
    (FILES, {"n_traits": 1}, {"correlation": "not needed", "regions": AROUND}),
    (
        FILES,
        {"n_regions": 1},
        {"correlation": "assumed", "inflation": "assumed", "regions": AROUND},
    ),
    (FILES, {"n_regions": 10}, {"correlation": "estimated", "inflation": "assumed"}),
    (FILES | {"reference": "mean"}, {}, {"regions": "skipped"}),
    (FILES | {"null_correlation": 0.2}, {}, {"correlation": "stated", "inflation": "assumed"}),
    (FILES | {"null_correlation": 0, "inflation": "auto"}, {}, {"inflation": "estimated"}),
    (FILES | {"model": "model.json"}, {}, {"correlation": "loaded", "inflation": "loaded"}),
    (FILES | {"ld_matrix": "r.txt"}, {"has_positions": False}, {"regions": "one region"}),
    (FILES | {"ld": "p"}, BY_REGRESSION, {"ld": "panel", "inflation": "from LD-score regression"}),
    (FILES | {"ld": "p"}, {"no_heritability": "so"}, {"heritability": "skipped"}),
    (
        GENOTYPES,
        COHORT,
        {"model": "signals", "ld": "genotypes", "correlation": "from the phenotypes"},
    ),
    (GENOTYPES, COHORT | {"n_variants": 1500}, {"model": "signals"}),
    (GENOTYPES, COHORT | {"signal_share": 0.03}, {"model": "mixture", "regions": "linked runs"}),
    (GENOTYPES, COHORT | {"linkage": UNLINKED}, {"model": "mixture", "regions": "skipped"}),
    (GENOTYPES | {"prior": "lecture"}, COHORT, {"model": "mixture"}),
    (GENOTYPES | {"joint_model": "signals"}, COHORT | {"linkage": UNLINKED}, {"regions": AROUND}),
    (GENOTYPES | {"method": "marginal", "ld": "p"}, COHORT, {"ld": "panel", "regions": AROUND}),
    (GENOTYPES | {"method": "per-trait"}, COHORT, {"ld": "none", "regions": "skipped"}),
]


@pytest.mark.parametrize(("options", "facts", "expected"), RULES)
def test_inputs_give_their_decisions(options, facts, expected):
    decided = plan(Request(**options), replace(GWAS, **facts))
    assert {name: getattr(decided, name).value for name in expected} == expected
    assert all(said.count(", because ") == 1 for said in wording.sentences(decided).values())
    if decided.regions.value == "skipped":
        assert any(decided.regions.reason in note for note in wording.notes(decided))


@pytest.mark.parametrize(
    ("options", "facts", "refused"),
    [
        (GENOTYPES | {"ld": "p"}, COHORT, "ld"),
        (FILES | {"ld_matrix": "r.txt"}, {"n_traits": 21}, "ld_matrix"),
        (FILES | {"locus_r2": 0.5}, {}, "locus_r2"),
        (FILES | {"locus_distance": 10}, {"has_positions": False}, "locus_distance"),
        (FILES | {"scheduler": "unused"}, {"linkage": UNLINKED}, "scheduler"),
    ],
)
def test_an_option_without_effect_is_refused(options, facts, refused):
    with pytest.raises(InputError, match=f"{refused} would have no effect"):
        plan(Request(**options), replace(GWAS, **facts))


def test_top_hits_cannot_give_their_own_noise():
    hits = replace(GWAS, selection="They are all strong.")
    with pytest.raises(HitsOnlyError):
        plan(Request(**FILES), hits)
    assert plan(Request(**FILES, null_correlation="none"), hits).correlation.by_user


def test_the_manual_names_every_decision_and_value():
    page = (Path(__file__).parents[2] / "docs/plan.md").read_text()
    values = [value for known in wording._SENTENCES.values() for value in known]
    assert [word for word in (*wording.TITLES, *values) if f"`{word}`" not in page] == []


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    folder = tmp_path_factory.mktemp("genome")
    write_genome(simulate_loci(n_regions=8, region_size=100, seed=4), folder)
    return folder


def test_the_methods_state_each_decision(genome, lecture):
    files = [genome / "trait1.tsv", genome / "trait2.tsv"]
    for found in (fit(files), fit(files, ld=genome / "panel", null_correlation=0.1), fit(lecture)):
        text = methods_paragraph(found)
        assert [one for _, one in found.plan.items() if one.reason not in text] == []
        assert all(said in text for said in wording.sentences(found.plan).values())
        assert ("taken to be zero" in text) == (found.plan.correlation.value == "assumed")


def test_each_of_ten_single_loci_is_fine_mapped():
    for seed in range(10):
        locus = simulate_loci(n_regions=1, seed=seed, kinds=(0, 0, 0, 0, 0, 1, 0))
        frames = [locus.variants.with_columns(beta=z, se=1.0) for z in locus.z.T]
        found = fit(frames)
        assert found.plan.regions.value == AROUND
        assert found.credible_sets or np.abs(locus.z).max() < 5.45


def with_a_null_variant_twice(study):
    data = study.data
    rows = np.append(np.arange(len(study.beta)), np.flatnonzero(~study.effects.any(axis=1))[-1])
    genotypes = GenotypeArray(read_rows(data.genotypes, np.sort(rows)))
    names = [f"v{row}" for row in range(len(rows))]
    return replace(data, genotypes=genotypes, variants=names, unlinked=False)


def test_one_duplicated_null_variant_barely_changes_the_calls(monkeypatch):
    study = bmix_core.simulate(n_variants=300, n_individuals=3000, seed=3)
    plain, twice = fit(replace(study.data, unlinked=False)), with_a_null_variant_twice(study)
    doubled = fit(twice)
    assert plain.plan.model.value == doubled.plan.model.value == "mixture"
    assert doubled.calls().sum() == pytest.approx(plain.calls().sum(), rel=0.1)
    monkeypatch.setattr(sampling, "_PIECE", 100)
    assert fit(twice).calls().sum() == pytest.approx(plain.calls().sum(), rel=0.1)
