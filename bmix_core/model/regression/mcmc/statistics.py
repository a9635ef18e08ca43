"""All that the sampler needs to know of the data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmix_core.common import Floats, Singles
from bmix_core.model.regression.design import Regression


@dataclass(frozen=True, eq=False)
class SufficientStatistics:
    """`gram` is X'X, and `cross` is X'Y as (traits, variants).

    `residuals` is their known covariance, or the regression in which it is drawn along with any
    missing phenotypes.
    """

    gram: Singles
    cross: Floats
    residuals: Floats | Regression

    @staticmethod
    def of_regression(regression: Regression) -> SufficientStatistics:
        cross = regression.dosages.correlate(regression.adjusted_phenotypes).T
        cross = np.ascontiguousarray(cross * (regression.squares > 0))
        return SufficientStatistics(regression.gram(), cross, regression)

    @staticmethod
    def of_scores(z: Floats, se: Floats, ld: Singles, noise: Floats) -> SufficientStatistics:
        """Standard errors are taken as a trait's scale over a variant's genotype length."""
        known = ~np.isnan(z)
        weights = np.where(known, 1 / se, 0)
        scales = np.maximum(known.sum(axis=0), 1) / np.maximum(weights.sum(axis=0), 1e-300)
        scales[~known.any(axis=0)] = 1
        lengths = weights @ scales / np.maximum(known.sum(axis=1), 1) * (ld.diagonal() > 0)
        return SufficientStatistics(
            (ld * np.outer(lengths, lengths)).astype(np.float32),
            np.ascontiguousarray((np.nan_to_num(z) * np.outer(lengths, scales)).T),
            noise * np.outer(scales, scales),
        )

    @cached_property
    def correlations(self) -> Singles:
        """0 where either variant does not vary."""
        lengths = np.sqrt(self.gram.diagonal())
        lengths[lengths == 0] = np.inf
        return np.asarray(self.gram / lengths[:, None] / lengths, np.float32)
