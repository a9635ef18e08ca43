"""The part of a result that says how individuals' data became one estimate per variant."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bmix_core.common import Floats


@dataclass(frozen=True, eq=False)
class Components:
    """The phenotypes' covariance is `genetic` ⊗ kinship + `residual` ⊗ identity."""

    traits: tuple[str, ...]
    genetic: Floats
    residual: Floats

    def columns(self) -> dict[str, Any]:
        """One row for each pair of traits, and for each trait with itself."""
        first, second = np.triu_indices(len(self.traits))
        return {
            "trait_1": [self.traits[index] for index in first],
            "trait_2": [self.traits[index] for index in second],
            "genetic": self.genetic[first, second],
            "residual": self.residual[first, second],
        }


@dataclass(frozen=True, eq=False)
class AssociationRecord:
    kinship: str | None = None
    """Where a mixed model's kinship came from, as words that can follow "kinship"."""
    components: Components | None = None
    binary: tuple[str, ...] = ()
    """The traits whose effects are log odds."""
    normalised: tuple[str, ...] = ()
    """The traits that were replaced by normal scores."""
    uneven: tuple[str, ...] = ()
    """The other traits that are tested while far from normal, as when many values are equal."""
    reason: str = "this fit takes individuals as unrelated"
    """Why a mixed model was used or not, as words that can follow "because"."""

    @property
    def is_least_squares(self) -> bool:
        return not (self.kinship or self.binary or self.uneven)

    def sentences(self) -> list[str]:
        """For a methods paragraph."""
        said = []
        if self.normalised:
            said.append(
                f"Being far from normal, {', '.join(self.normalised)} had ranks replaced by "
                "normal scores with the same mean and SD (McCaw et al. 2020)."
            )
        if self.kinship:
            said.append(
                f"Kinship was taken {self.kinship}. Traits measured on the same individuals were "
                "modelled together, with covariances estimated by restricted maximum likelihood."
            )
        if self.binary:
            how = (
                "with a logistic mean and that kinship (Jiang et al. 2016)"
                if self.kinship
                else "by logistic regression, with Firth's penalty where it had no finite estimate"
            )
            said.append(f"Effects on {', '.join(self.binary)} are log odds, estimated {how}.")
        if self.binary or self.uneven:
            said.append(
                f"Score tests of {', '.join(self.binary + self.uneven)} were calibrated by a "
                "saddlepoint approximation (Dey et al. 2017)."
            )
        return said
