"""What a joint fit returns."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bmix_core.common import Floats
from bmix_core.model.joint.credible_sets import CredibleSet
from bmix_core.model.result import Result


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class JointResult(Result):
    """A `Result` whose posteriors allow for all the other variants.

    `beta` and `se` are still the one-at-a-time estimates. The objective in `history` is the log
    likelihood of the phenotypes: under message passing with each individual predicted from the
    others, under sampling at the sampled effects. It does not split by variant.
    """

    algorithm: Literal["message passing", "sampling"]
    convergence: str
    residual_covariance: Floats
    """Of the phenotypes, once the covariates and all variants are accounted for."""
    credible_sets: tuple[CredibleSet, ...]
    """Empty after message passing: unlinked variants each stand alone."""

    @property
    def loglik(self) -> float:
        return self.history[-1].objective

    def pattern_log10_bf(self, row: int) -> Floats:
        """One variant's Bayes factor for each pattern, with the others integrated out.

        It is the factor by which the data turned prior odds against the null into posterior
        odds, so it is NaN for a pattern without prior weight.
        """
        prior, posterior = self.model.pattern_weights[1:], self.pattern_probabilities[row, 1:]
        shares = np.full(len(prior), np.nan)
        used = prior > 0
        if used.any():
            posterior = np.maximum(posterior[used], np.finfo(float).tiny)
            shares[used] = (posterior / posterior.sum()) / (prior[used] / prior.sum())
        return np.append(0.0, self.log10_bf[row] + np.log10(shares))

    def columns(self) -> dict[str, Any]:
        """Adds `credible_set`: the number of the variant's set, from 1, or 0 if it is in none."""
        numbers = np.zeros(len(self), dtype=np.int64)
        for number, found in enumerate(self.credible_sets, 1):
            numbers[found.rows] = number
        return super().columns() | {"credible_set": numbers}

    def credible_set_columns(self) -> dict[str, list[Any]]:
        """The table of credible sets, one row each."""
        assert self.variants is not None
        sets = self.credible_sets
        names = [[self.variants[row] for row in found.rows.tolist()] for found in sets]
        return {
            "credible_set": list(range(1, len(sets) + 1)),
            "lead_variant": [members[0] for members in names],
            "n_variants": [len(members) for members in names],
            "coverage": [float(found.coverage) for found in sets],
            "min_correlation": [found.min_correlation for found in sets],
            "p_shared": [float(found.p_shared) for found in sets],
            "p_separate": [found.p_separate for found in sets],
            **{
                f"p_affects_{trait}": [float(found.p_traits[index]) for found in sets]
                for index, trait in enumerate(self.traits)
            },
            "variants": [",".join(members) for members in names],
        }
