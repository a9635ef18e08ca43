import shlex

import numpy as np
import polars as pl
import pytest

from bmix_core.cli.main import main
from bmix_core.model.ld.correlations import to_units
from bmix_core.simulation.real_ld import bundled_genotypes, simulate_loci


@pytest.fixture(autouse=True)
def _in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def simulate(words):
    main(["simulate", *shlex.split(words)])


def test_the_bundled_genotypes_are_small_credited_and_in_ld():
    genotypes = bundled_genotypes()
    files = {path.name: path for path in genotypes.path.parent.iterdir()}
    assert sum(path.stat().st_size for path in files.values()) < 500_000
    assert "MIT License" in files["LICENSE"].read_text()
    assert (genotypes.n_variants, genotypes.n_individuals) == (3900, 378)
    units = to_units(genotypes.read(slice(None)))
    near, far = (np.mean(np.vecdot(units[gap:], units[:-gap]) ** 2) for gap in (1, 1000))
    assert near > 0.3 and far < 0.01


def test_the_printed_command_finds_the_true_variants(capsys):
    simulate("--loci --regions 30 --seed 2 --out 'my gwas'")
    main(shlex.split(capsys.readouterr().out.splitlines()[-1])[1:])
    truth, sets = (
        pl.read_csv(f"my gwas/{name}.tsv", separator="\t")
        for name in ("truth", "results/credible_sets")
    )
    assert len(truth) == simulate_loci(n_regions=30, seed=2).effects.any(axis=1).sum()
    holds = [truth["variant"].is_in(members.split(",")).any() for members in sets["variants"]]
    assert len(holds) >= 4 and np.mean(holds) > 0.6
    shared = set(truth.filter(pl.col("z_trait1") * pl.col("z_trait2") != 0)["variant"])
    assert shared & set(",".join(sets.filter(pl.col("p_shared") > 0.5)["variants"]).split(","))


def test_overwriting_leaves_nothing_of_an_earlier_study_and_keeps_an_input(tmp_path, capsys):
    simulate("--loci --regions 44 --traits 3 --panel-size 40 --out a")
    simulate("--loci --regions 1 --bfile a/panel --out b")
    with pytest.raises(SystemExit):
        simulate("--loci --regions 1 --bfile a/panel --out a --overwrite")
    assert "is an input of this run" in capsys.readouterr().err
    simulate("--variants 10 --individuals 50 --out a --overwrite")
    left = {path.name for path in tmp_path.glob("a/[!.]*")}
    assert left == {"associations.tsv", "truth.tsv", "settings.json"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--regions 5", "--regions is for summary statistics with real LD. Ask for those (--loci)"),
        ("--loci --variants 5", "--variants does not apply"),
        ("--loci --genotypes", "--genotypes does not apply"),
        ("--loci --regions 0", "--regions is 0"),
        ("--loci --traits 3 --null-correlation -0.6", "from -0.49 to 0.99"),
        ("--loci --heritability 0.1,0.1,0.1", "one per trait"),
    ],
)
def test_options_that_cannot_be_used_are_named(words, message, capsys, tmp_path):
    with pytest.raises(SystemExit):
        simulate(f"{words} --out a")
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
