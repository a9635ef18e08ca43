"""`fit` takes data in any form, uses every option, and returns what the command writes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bmix_core
from bmix_core import InputError, Options, fit, read_associations, simulate_loci, write_genome
from bmix_core.cli.main import main


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    folder = tmp_path_factory.mktemp("genome")
    write_genome(simulate_loci(n_regions=12, region_size=100, seed=5), folder)
    (folder / "genes.bed").write_text("".join(f"{n}\t1\t90000000\tG{n}\n" for n in range(1, 13)))
    return folder


@pytest.fixture(scope="module")
def files(genome):
    return [genome / "trait1.tsv", genome / "trait2.tsv"]


@pytest.fixture(scope="module")
def found(genome, files):
    return fit(files, ld=genome / "panel")


def test_tables_equal_the_commands_files(found, genome, files, tmp_path):
    main(["fit", *map(str, files), "--ld", str(genome / "panel"), "--out", str(tmp_path / "a")])
    bmix_core.write_results(found, tmp_path / "b")
    assert {path.stem for path in (tmp_path / "a").glob("*.tsv")} == set(found.tables)
    for name, frame in found.tables.items():
        path = tmp_path / "a" / f"{name}.tsv"
        assert path.read_bytes() == (tmp_path / "b" / path.name).read_bytes()
        written = pd.read_csv(path, sep="\t")
        assert list(written) == list(frame) and len(written) == len(frame)
        for column in frame.select_dtypes("number"):
            np.testing.assert_allclose(frame[column].astype(float), written[column], rtol=1e-4)


@pytest.mark.parametrize("form", ["text", "pandas", "polars", "dict", "read"])
def test_every_form_of_the_data_gives_the_same(form, found, genome, files):
    frames = {path.stem: pd.read_csv(path, sep="\t") for path in files}
    data = {
        "text": lambda: list(map(str, files)),
        "pandas": lambda: frames,
        "polars": lambda: {path.stem: pl.read_csv(path, separator="\t") for path in files},
        "dict": lambda: {"trait1": files[0], "trait2": frames["trait2"]},
        "read": lambda: read_associations(files),
    }[form]()
    pd.testing.assert_frame_equal(
        fit(data, ld=genome / "panel").tables["credible_sets"], found.tables["credible_sets"]
    )


def test_a_notebook_shows_the_headline_and_top_signals_as_text(genome, files):
    found = fit({"<b>A": files[0], "B": files[1]}, ld=genome / "panel")
    shown, signals = found._repr_html_(), found.tables["credible_sets"]
    assert "shared by &lt;b&gt;A and B" in shown and "<b>A" not in shown
    assert signals["lead_variant"][signals["p_shared"].idxmax()] in shown


OTHER_VALUES = {
    "method": "per-trait",
    "joint_model": "signals",
    "df": 30,
    "kinship": "none",
    "normalise": "none",
    "prior": "lecture",
    "patterns": {"own": [[1, 0.1], [0.1, 0.02]]},
    "fixed_weights": True,
    "null_penalty": 200,
    "null_correlation": 0.5,
    "inflation": 1.4,
    "effect_scale": "z",
    "reference": "trait1",
    "exclude_from_fit": ["1", "2", "3"],
    "exclude": ["1"],
    "fdr": 0.5,
    "ld": "panel",
    "ld_matrix": np.eye(3),
    "ld_size": 100,
    "ld_scores": "absent",
    "locus_distance": 100,
    "locus_r2": 0.9,
    "genes": "genes.bed",
    "question": "both=trait1 and trait2",
    "difference": ("trait1", "trait2"),
    "samples": 2,
}


def test_every_option_changes_the_output_or_is_refused(files, genome, monkeypatch):
    monkeypatch.chdir(genome)
    # A cluster is meant to give the same answer, and so few loci teach no pattern.
    assert Options.specs().keys() - OTHER_VALUES.keys() == {"scheduler", "learn_patterns"}
    data = read_associations(files)

    def output(**options):
        try:
            found = fit(data, **options)
        except InputError:
            return None
        return found.model.effect_scale, [frame.to_csv() for frame in found.tables.values()]

    plain = output()
    assert plain and plain == output()
    assert [name for name, value in OTHER_VALUES.items() if output(**{name: value}) == plain] == []
