"""Short versions of benchmarks/validate_cohorts.py."""

import numpy as np
import polars as pl
import pytest

from bmix_core.analysis.api import fit_genotypes
from bmix_core.cli.main import main
from bmix_core.errors import InputError
from testkit import cohorts


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: cohorts.sibships(seed, n_families=40, n_variants=500),
        lambda seed: cohorts.two_populations(seed, n=800, n_variants=1000),
        lambda seed: cohorts.few_cases(seed, n=4000, n_variants=1000),
        lambda seed: cohorts.log_normal(seed, n=1500, n_variants=1000),
    ],
    ids=["sibships", "populations", "cases", "log-normal"],
)
def test_planted_effects_are_found_and_little_else(make):
    seen = cohorts.Tally().add(make(1)).add(make(2))
    assert seen.false_calls <= 1 and seen.false_sets <= 0.15 * seen.sets
    assert min(seen.by_test, seen.by_fit) >= 0.85 * seen.by_oracle > 8


def test_long_ld_in_mice_makes_no_further_signals(public_data):
    seen = cohorts.Tally().add(cohorts.mice(0, public_data))
    assert (seen.sets, seen.false_sets, seen.false_calls) == (4, 0, 0)


def test_one_chromosome_of_mice_has_no_signal_from_its_other_end(public_data):
    cohort = cohorts.one_chromosome(1, public_data, n_causal=0)
    assert cohorts.Tally().add(cohort).sets == 0
    assert cohorts.Tally().add(cohort, kinship="none").sets > 0


@pytest.mark.parametrize(
    "options", [{}, {"method": "marginal"}, {"prior": "lecture", "fixed_weights": True}]
)
def test_families_without_effects_give_no_calls(options):
    data = cohorts.sibships(3, n_families=30, n_variants=300, block=1, n_causal=0).data
    result = fit_genotypes(data, **options)
    assert result.calls().sum() == 0
    assert result.heritability.h2 == pytest.approx([0.5, 0.4], abs=0.25)
    assert "mixed model was used" in result.notes[0]


def test_the_lectures_method_says_what_it_ignores():
    data = cohorts.few_cases(1, n=1000, n_variants=200, n_causal=3).data
    notes = " ".join(fit_genotypes(data, method="per-trait").notes)
    assert "relatives" in notes and "a is binary but fitted linearly" in notes
    with pytest.raises(InputError, match="kinship cannot be used"):
        fit_genotypes(data, method="per-trait", kinship=np.eye(1000))


def test_the_command_needs_only_the_genotypes(tmp_path):
    cohort = cohorts.sibships(4, n_families=30, n_variants=500, n_causal=3)
    cohorts.write_plink(cohort.data, tmp_path / "g")
    main(["fit", "--bfile", str(tmp_path / "g"), "--out", str(tmp_path / "out")])
    expected = fit_genotypes(cohort.data)

    def column(table, name):
        return pl.read_csv(tmp_path / "out" / f"{table}.tsv", separator="\t")[name]

    np.testing.assert_allclose(column("variants", "beta_PHENO1"), expected.beta[:, 0], atol=1e-4)
    np.testing.assert_allclose(column("heritability", "h2"), expected.heritability.h2, atol=1e-4)
    assert len(column("credible_sets", "coverage")) == len(expected.credible_sets) > 0
    assert "mixed model" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
