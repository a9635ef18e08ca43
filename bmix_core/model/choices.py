"""The options as arrays for one set of traits, checked against them once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bmix_core.common import Floats
from bmix_core.errors import InputError
from bmix_core.model.data.noise import check_correlation
from bmix_core.model.data.observations import in_order_of, per_trait
from bmix_core.model.engine.contrasts import Contrast
from bmix_core.model.options import NULL_PENALTY, Need, Options, is_word
from bmix_core.model.prior import Prior, as_numbers, check_patterns, equicorrelation, lecture_prior


@dataclass(frozen=True, eq=False)
class Choices:
    """`prior`, `correlation` and `inflation` are None unless they were stated."""

    options: Options
    contrast: Contrast | None
    prior: Prior | None
    extra_patterns: dict[str, Floats]
    null_penalty: float
    correlation: Floats | None
    inflation: Floats | None

    @classmethod
    def of(cls, options: Options, traits: tuple[str, ...]) -> Choices:
        contrast = None if options.reference is None else Contrast(traits, options.reference)
        n_modelled = len(traits if contrast is None else contrast.names)
        prior = _prior(options.prior, n_modelled)
        return cls(
            options,
            contrast,
            prior,
            _patterns(options.patterns, n_modelled),
            float(options.null_penalty or (NULL_PENALTY if prior is None else 1)),
            _correlation(options.null_correlation, traits),
            _inflation(options.inflation, traits),
        )

    def record(self) -> dict[str, Any]:
        """What the model was asked to learn from, as plain values for `model.json`."""
        options = self.options
        names = (name for name, spec in Options.specs().items() if Need.LEARNING in spec.needs)
        record = {name: np.asarray(getattr(options, name)).tolist() for name in names}
        return record | {
            "prior": options.prior if isinstance(options.prior, str) else "given",
            "patterns": list(self.extra_patterns),
            "null_penalty": self.null_penalty,
        }


def _prior(wanted: Any, n_traits: int) -> Prior | None:
    if is_word(wanted, "auto"):
        return None
    prior = lecture_prior(n_traits=n_traits) if is_word(wanted, "lecture") else wanted
    if not isinstance(prior, Prior):
        raise InputError("must be 'auto', 'lecture', a Prior or a Path.", option="prior")
    _check_size(prior.n_traits, n_traits, f"Pattern '{prior.names[0]}' of the prior")
    return prior


def _patterns(wanted: Any, n_traits: int) -> dict[str, Floats]:
    if wanted is None:
        return {}
    matrices = check_patterns(wanted)
    _check_size(matrices.shape[1], n_traits, f"Pattern '{next(iter(wanted))}'")
    return dict(zip(wanted, matrices, strict=True))


def _correlation(wanted: Any, traits: tuple[str, ...]) -> Floats | None:
    if is_word(wanted, "auto"):
        return None
    if wanted is None or is_word(wanted, "none"):
        return np.eye(len(traits))
    matrix = as_numbers(in_order_of(traits, wanted, "The null correlation"), "The null correlation")
    if matrix.ndim == 0:
        matrix = equicorrelation(len(traits), float(matrix))
    return check_correlation(matrix, len(traits))


def _inflation(wanted: Any, traits: tuple[str, ...]) -> Floats | None:
    if wanted is None or is_word(wanted, "auto"):
        return None
    values = 1.0 if is_word(wanted, "none") else in_order_of(traits, wanted, "The inflation")
    return per_trait(values, len(traits), "The inflation")


def _check_size(size: int, n_traits: int, what: str) -> None:
    if size != n_traits:
        raise InputError(f"{what} is for {size} traits, but {n_traits} are being modelled.")
