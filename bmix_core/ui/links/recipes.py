"""Turn a link's settings into the model's own objects."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bmix_core.common import Floats
from bmix_core.errors import InputError
from bmix_core.model.prior import Prior, equicorrelation
from bmix_core.simulation.pair import PairSettings
from bmix_core.simulation.settings import SimulationSettings
from bmix_core.ui.links.codecs import Pattern
from bmix_core.ui.links.settings import DEFAULTS, FIELDS, Values


@dataclass(frozen=True)
class PriorRecipe:
    """The edited prior as plain values, which makes it an exact cache key."""

    patterns: tuple[Pattern, ...]
    null_weight: float
    variance: float
    n_traits: int

    @classmethod
    def of_lecture(cls, settings: SimulationSettings) -> PriorRecipe:
        return prior(DEFAULTS | link_values(settings))

    @property
    def covariances(self) -> dict[str, Floats]:
        single = np.eye(self.n_traits)
        shapes = {"first": np.diag(single[0]), "second": np.diag(single[1])}
        return {
            pattern.name: self.variance
            * pattern.size
            * shapes.get(pattern.affects, equicorrelation(self.n_traits, pattern.correlation))
            for pattern in self.patterns
        }

    def build(self) -> Prior:
        lowest = -1 / (self.n_traits - 1)
        for pattern in self.patterns:
            if pattern.affects == "all" and pattern.correlation < lowest:
                raise InputError(
                    f"{self.n_traits} traits cannot all have correlation {pattern.correlation:g}. "
                    f"On the Prior page, raise {pattern.name}'s above {lowest:.2f}."
                )
        return Prior(**self.arguments())

    def arguments(self) -> dict[str, Any]:
        """For `Prior`, and as JSON a prior file that gives the same one to the last digit."""
        return {
            "patterns": {name: matrix.tolist() for name, matrix in self.covariances.items()},
            "weights": {pattern.name: pattern.weight for pattern in self.patterns},
            "null_weight": self.null_weight,
        }


def prior(values: Values) -> PriorRecipe:
    variance = values["prior-variance"] or values["effect-variance"]
    return PriorRecipe(values["patterns"], values["null-weight"], variance, values["traits"])


def heritabilities(values: Values) -> tuple[float, ...]:
    """One per trait: traits beyond those given take the last value."""
    given = values["heritability"]
    return tuple(given[min(index, len(given) - 1)] for index in range(values["traits"]))


def simulation(values: Values) -> SimulationSettings:
    values = values | {"heritability": heritabilities(values)}
    return SimulationSettings(**{field: values[name] for name, field in FIELDS.items()})


def link_values(settings: SimulationSettings) -> Values:
    """The inverse of `simulation`."""
    values = {name: getattr(settings, field) for name, field in FIELDS.items()}
    return values | {"heritability": tuple(np.ravel(settings.heritability).tolist())}


def pair(values: Values) -> PairSettings:
    r2 = None if values["causes"] == "shared" else values["r2"]
    return PairSettings(r2, (values["effect-1"], values["effect-2"]), values["seed"])
