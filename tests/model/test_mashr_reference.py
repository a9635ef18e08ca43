import json

import numpy as np
import pandas as pd
import pytest

from bmix_core import Prior, fit
from bmix_core.model.summaries.sharing import pairwise_sharing

CASES = ["two_traits", "five_traits", "z_scale", "missing", "contrast"]


def fit_case(reference, name, **options):
    spec = json.loads((reference / f"mashr/{name}.json").read_text())
    table = pd.read_csv(reference / f"mashr/{name}.input.tsv", sep="\t")
    beta, se = table.filter(like="beta_").to_numpy(), table.filter(like="se_").to_numpy()
    result = fit(
        beta,
        se,
        prior=Prior(spec["patterns"], spec["scales"], spec["weights"], spec["null_weight"]),
        null_correlation=spec["null_correlation"],
        null_penalty=None if options.get("fixed_weights") else spec["null_penalty"],
        effect_scale="z" if spec["alpha"] else "effect",
        reference=spec["reference_trait"],
        **options,
    )
    # mashr keeps a missing cell as an estimate with a standard error of 1e6.
    missing_offset = np.isnan(beta).sum(axis=1) * (np.log(1e6) + np.log(2 * np.pi) / 2)
    return result, spec, result.variant_loglik - missing_offset


@pytest.mark.parametrize("name", CASES)
def test_given_weights_match_mashr(reference, name):
    result, _, loglik = fit_case(reference, name, fixed_weights=True)
    expected = pd.read_csv(reference / f"mashr/{name}.expected.tsv", sep="\t")
    columns = expected.columns.drop(["variant", "loglik"])
    np.testing.assert_allclose(result.to_frame()[columns], expected[columns], atol=1e-6, rtol=0)
    np.testing.assert_allclose(loglik, expected["loglik"], atol=1e-6, rtol=0)


@pytest.mark.parametrize("name", CASES)
def test_refit_reaches_at_least_mashrs_objective(reference, name):
    result, spec, loglik = fit_case(reference, name)
    ours = loglik.sum() + 9 * np.log(result.model.prior.null_weight)
    assert ours >= spec["loglik"] + 9 * np.log(spec["null_weight"])
    assert result.optimality_gap <= 1e-5


@pytest.mark.parametrize("name", CASES)
def test_pairwise_sharing_matches_mashr(reference, name):
    result, spec, _ = fit_case(reference, name, fixed_weights=True)
    np.testing.assert_allclose(pairwise_sharing(result), spec["pairwise_sharing"], atol=1e-9)
