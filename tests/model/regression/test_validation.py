"""Short runs of benchmarks/validate_joint.py, with room for their sampling noise where needed."""

from dataclasses import replace

import numpy as np

from bmix_core.analysis.api import fit_genotypes
from bmix_core.io.plink import load_genotypes
from bmix_core.simulation.scenarios import SCENARIOS
from testkit import joint_checks as checks


def missed(figures):
    return [str(figure) for figure in figures if not figure.is_met]


def test_near_the_ceiling_at_the_defaults():
    assert missed(checks.defaults(8)) == []


def test_more_than_doubles_the_calls_of_a_small_sample():
    assert missed(checks.small_sample(12)) == []


def test_calibrated_under_ld():
    settings = replace(SCENARIOS["ld"].settings, n_variants=400, n_individuals=4000)
    scores = checks.compare(settings, 4)
    joint, marginal = (checks.discoveries(scores[method]) for method in ("joint", "marginal"))
    assert joint.false_discovery_proportion <= 0.12 and joint.power >= 0.3
    assert marginal.false_discovery_proportion > 0.8


def test_calibrated_with_more_variants_than_individuals():
    scores = checks.compare(checks.MORE_VARIANTS["1,000 variants, 500 individuals"], 20)
    joint = checks.discoveries(scores["joint"])
    assert joint.n_called > 100 and joint.false_discovery_proportion <= 0.08


def test_credible_sets_on_mouse_genotypes(public_data):
    _, _, precision, recall = checks.mouse_sets(4, ["lecture"], public_data / "mice")
    assert precision.value >= 0.8 and recall.value >= 0.5


def test_real_mouse_lipids_share_the_apoa2_locus(public_data):
    mice = public_data / "mice"
    data = load_genotypes(
        mice / "mice_chr1", mice / "mice.pheno", mice / "mice.covar", traits=["HDL", "TC"]
    )
    result = fit_genotypes(data)
    strongest = np.abs(result.beta / result.se).max(axis=1).argmax()
    (locus,) = [one for one in result.fine_mapping.loci if strongest in one.rows]
    assert locus.p_shared > 0.9

    nudged = fit_genotypes(replace(data, phenotypes=data.phenotypes * (1 + 1e-15) + 1e-15))
    np.testing.assert_allclose(nudged.q_pleiotropy, result.q_pleiotropy, atol=0.02)
