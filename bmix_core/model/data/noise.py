"""The errors of null variants' z-scores."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from bmix_core.common import Floats
from bmix_core.errors import InputError
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.sparse import Sparseness
from bmix_core.model.data.strata import Strata

type Origin = Literal[
    "estimated",
    "stated",
    "from the phenotypes",
    "from LD-score regression",
    "from the LD panel",
    "loaded",
    "assumed",
]
FROM_VARIANTS: tuple[Origin, ...] = ("estimated", "from LD-score regression", "from the LD panel")


class KnownNoise(NamedTuple):
    """What is settled before a fit. It estimates the parts that are None."""

    correlation: Floats | None = None
    inflation: Floats | None = None
    correlation_origin: Origin = "estimated"
    inflation_origin: Origin = "estimated"


@dataclass(frozen=True, eq=False)
class Noise:
    """That of a typical variant, and how other variants differ."""

    correlation: Floats
    inflation: Floats
    """Per trait, the variance of a null variant's z-score."""
    correlation_origin: Origin = "estimated"
    inflation_origin: Origin = "estimated"
    strata: Strata | None = None
    sparse: Sparseness | None = None
    unbounded: Floats | None = None
    """The inflation that fitted best, if that was more than confounding plausibly gives."""

    @property
    def covariance(self) -> Floats:
        return self.correlation * np.sqrt(np.outer(self.inflation, self.inflation))

    def covariance_of(self, observations: Observations) -> Floats:
        """The mean covariance of these variants, such as a region's."""
        if self.strata is None or not len(observations):
            return self.covariance
        sizes = np.bincount(self.strata.of(observations), minlength=len(self.strata.covariances))
        return np.tensordot(sizes / sizes.sum(), self.strata.covariances, 1)


def to_correlation(covariance: Floats) -> Floats:
    """The correlation matrix of a covariance matrix, exactly symmetric with a unit diagonal."""
    sd = np.sqrt(covariance.diagonal())
    correlation = (covariance + covariance.T) / (2 * np.outer(sd, sd))
    np.fill_diagonal(correlation, 1.0)
    return correlation


def check_correlation(matrix: Floats, n_traits: int) -> Floats:
    if matrix.shape != (n_traits, n_traits):
        raise InputError(
            f"The null correlation has shape {matrix.shape}, but there are {n_traits} traits."
        )
    if max(np.abs(matrix - matrix.T).max(), np.abs(np.diag(matrix) - 1).max()) > 1e-6:
        raise InputError(
            "The null correlation must be symmetric with 1 on its diagonal. "
            "Variances other than 1 are given as the inflation."
        )
    if np.linalg.eigvalsh(matrix)[0] < 1e-8:
        raise InputError(
            "The null correlation is not positive definite. Its entries must lie strictly between "
            "-1 and 1 and agree with each other; leave out any trait that repeats another."
        )
    return (matrix + matrix.T) / 2
