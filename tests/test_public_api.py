"""The names that users' programs are written against."""

import inspect
import pickle
import re
from importlib import import_module
from pathlib import Path

import pytest

import bmix_core
from bmix_core.analysis.given import Keywords
from bmix_core.errors import Remedy
from bmix_core.flags import as_flag

ROOT = Path(__file__).parents[1]
NAMES = """
Decision Plan
Analysis Associations ColumnsInDoubt GenotypeData HitsOnlyError InputError Limits Model
NotConvergedError Options Prior Request Result SCENARIOS SimulationSettings Source Study
TooLargeError answer_questions effect_sharing
calibration ceiling compare_methods compare_replicates
difference explain fit fit_check fit_genotypes
fit_study group_weights lecture_prior load_genotypes load_model load_prior pairwise_sharing
pattern_confusion posterior_samples power_study power_updates precision_recall read_associations
read_plink run save_model score score_fit score_partitions simulate write_results
GenomeSettings bundled_genotypes simulate_loci write_genome
plot_manhattan plot_locus plot_z_against_z plot_region plot_scatter plot_variant plot_heritability
plot_genetic_correlation plot_sharing plot_traits_affected plot_groups plot_weights plot_pattern
plot_qq plot_fit_check plot_null_correlation as_vectors
"""
RELEASED_PATHS = {
    "io.associations": "read_associations Limits",
    "io.plink": "load_genotypes",
    "streaming.scan": "score_partitions",
    "simulation.scoring": "score_fit pattern_confusion precision_recall calibration",
    "simulation.study": "ceiling fit_study",
    "simulation.power": "power_study power_updates",
    "simulation.settings": "SimulationSettings",
    "simulation.scenarios": "SCENARIOS compare_methods",
}


def test_the_public_names_are_these_and_all_are_described():
    assert sorted(bmix_core.__all__) == sorted(NAMES.split())
    assert [name for name in NAMES.split() if not getattr(bmix_core, name).__doc__] == []


@pytest.mark.parametrize(("path", "names"), RELEASED_PATHS.items())
def test_released_import_paths_lead_to_the_same_things(path, names):
    for name in names.split():
        assert getattr(import_module(f"bmix_core.{path}"), name) is getattr(bmix_core, name)


def test_the_manual_uses_only_public_names():
    manual = " ".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    assert set(re.findall(r"bmix_core\.(\w+)\(", manual)) <= set(bmix_core.__all__)


def test_every_option_is_a_typed_keyword():
    options = set(bmix_core.Request.specs()) - {"inputs", "traits", "background", "model", "given"}
    assert Keywords.__optional_keys__ == options
    for function in (bmix_core.fit, bmix_core.score, bmix_core.fit_genotypes):
        assert options <= set(inspect.signature(function).parameters)
    with pytest.raises(TypeError, match="no option 'priro'"):
        bmix_core.fit([[1.0]], priro="lecture")


def test_each_interface_words_an_error_in_its_own_terms():
    ways = Remedy("use fewer", "traits"), Remedy("go one at a time", "method", "marginal")
    error = pickle.loads(pickle.dumps(bmix_core.TooLargeError("Too many.", *ways)))
    assert str(error) == "Too many. Use fewer (traits), or go one at a time (method='marginal')."
    assert "(--traits), or go one at a time (--method marginal)." in error.worded(as_flag)
    assert error.worded(lambda *_: "") == "Too many. Use fewer, or go one at a time."
