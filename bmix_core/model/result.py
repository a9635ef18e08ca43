"""What a fit returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Any, Literal, Self

import numpy as np

from bmix_core.common import EVERY, Bools, Floats, Ints, Rows
from bmix_core.model.calls import (
    BY_PATTERNS,
    BY_SIGN,
    BY_TWO_SIGNS,
    CallRule,
    call_errors,
    count_signs,
    q_values,
)
from bmix_core.model.data.observations import Observations
from bmix_core.model.data.subsample import Sample
from bmix_core.model.engine.likelihood import log_bayes_factors
from bmix_core.model.engine.weights import Step
from bmix_core.model.fine_mapping import CredibleSet, FineMapping
from bmix_core.model.fitted import Model
from bmix_core.model.options import DEFAULT_FDR, check_fdr
from bmix_core.model.prior import NO_EFFECT, NULL
from bmix_core.parallel import blocks, parallel_map

_PER_VARIANT = (
    "beta", "se", "mean", "sd", "lfsr", "log10_bf", "variant_loglik", "pattern_probabilities",
    "p_pleiotropy",
)  # fmt: skip
_SURE_SIGN = 0.05

type Algorithm = Literal["message passing", "sampling", "signals"]


@dataclass(frozen=True, eq=False)
class Learning:
    """How the weights were learned."""

    history: tuple[Step, ...]
    sample: Sample | None = None
    """The variants that they were learned from, if one at a time."""
    gap: float | None = None
    """How far, at most, the objective is below its maximum."""
    from_background: bool = False


def once[Value](compute: Callable[[Any], Value]) -> Callable[[Any], Value]:
    """Keep what a function makes of a result, since several figures and tables may need it."""
    name = f"{compute.__module__}.{compute.__qualname__}"

    @wraps(compute)
    def remembered(result: Result) -> Value:
        if name not in result.memory:
            result.memory[name] = compute(result)
        return result.memory[name]

    return remembered


@dataclass(frozen=True, eq=False)
class JointFit:
    """What posteriors that allow for all the other variants rest on.

    With the mixture, the objective in `history` is the log likelihood of the phenotypes: under
    message passing with each individual predicted from the others, under sampling at the sampled
    effects. With signals, `history`, `model` and the Bayes factors are those of the marginal fit.
    """

    algorithm: Algorithm
    convergence: str
    residual_covariance: Floats | None = None
    """Of the phenotypes, once the covariates and all variants are accounted for by the mixture."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """The posterior of every variant. Matrices are (variants, traits), in the input's units."""

    model: Model
    method: str = "marginal"
    variants: Any = None
    """Their names, as any sequence, if they have any."""
    identity: Any = None
    """Where known, a Polars table with `variant` and its position and alleles."""
    traits: tuple[str, ...]
    """The input's traits, or the contrasts between them."""
    beta: Floats
    se: Floats
    mean: Floats
    sd: Floats
    lfsr: Floats
    """The local false sign rate: the chance that the effect is zero or has the other sign."""
    log10_bf: Floats
    """Any effect against none."""
    variant_loglik: Floats
    pattern_probabilities: Floats
    """(variants, patterns), in the order of `pattern_names`."""
    p_pleiotropy: Floats
    observations: Observations
    """What the posterior conditions on; it gives samples, differences and explanations."""
    learning: Learning | None = None
    joint: JointFit | None = None
    """With it, `beta` and `se` are still the one-at-a-time estimates."""
    fine_mapping: FineMapping | None = None
    remarks: tuple[str, ...] = ()
    """The `notes` that the readers and the fit left."""

    def __len__(self) -> int:
        return len(self.mean)

    def __repr__(self) -> str:
        return f"Result({self.method}, {len(self)} variants, traits {self.traits})"

    @cached_property
    def memory(self) -> dict[str, Any]:
        """What `once` has worked out."""
        return {}

    @property
    def notes(self) -> tuple[str, ...]:
        """All that a reader should know beside the numbers."""
        return self.remarks

    @property
    def loglik(self) -> float:
        if self.joint and not self.is_from_signals:
            return self.history[-1].objective
        return float(self.variant_loglik.sum())

    @property
    def is_from_signals(self) -> bool:
        """Whether the posteriors are those of sampled signals, rather than of `model`."""
        return self.joint is not None and self.joint.algorithm == "signals"

    @property
    def history(self) -> tuple[Step, ...]:
        return self.learning.history if self.learning else ()

    @property
    def optimality_gap(self) -> float | None:
        return self.learning.gap if self.learning else None

    @property
    def convergence(self) -> str:
        """How a joint fit's convergence was established."""
        return self.joint.convergence if self.joint else ""

    @property
    def credible_sets(self) -> tuple[CredibleSet, ...]:
        return self.fine_mapping.credible_sets if self.fine_mapping else ()

    @property
    def variant_names(self) -> Sequence[str]:
        if self.variants is None:
            return [f"v{number}" for number in range(1, len(self) + 1)]
        return self.variants

    @property
    def null_correlation(self) -> Floats:
        return self.model.null_correlation

    @property
    def inflation(self) -> Floats:
        return self.model.inflation

    @property
    def pattern_names(self) -> tuple[str, ...]:
        if not self.is_from_signals:
            return self.model.pattern_names
        return (
            NULL,
            *(f"{trait}_only" for trait in self.traits),
            *["shared"] * (len(self.traits) > 1),
        )

    @property
    def pattern_codes(self) -> tuple[str, ...]:
        """`pattern_names` as written in table cells."""
        if self.is_from_signals:
            return (NO_EFFECT, *self.pattern_names[1:])
        return self.model.pattern_codes

    @property
    def pattern_weights(self) -> Floats:
        """The weight of each of `pattern_names`. For signals, their shares of the variants."""
        if self.is_from_signals:
            return self.pattern_probabilities.mean(axis=0, dtype=float)
        return self.model.pattern_weights

    @property
    def p_null(self) -> Floats:
        return self.pattern_probabilities[:, 0]

    @property
    @once
    def best_pattern_index(self) -> Ints:
        """Each variant's most probable pattern, as a place in `pattern_names`."""
        # In blocks, since argmax across the slow axis would copy the whole table.
        parts = (self.pattern_probabilities[rows] for rows in blocks(len(self), 20_000))
        return np.concatenate(parallel_map(lambda part: part.argmax(axis=1), parts))

    @property
    def best_pattern(self) -> np.ndarray:
        return np.array(self.pattern_codes, dtype=object)[self.best_pattern_index]

    @property
    def pleiotropy_error(self) -> Floats:
        """The chance that calling this variant pleiotropic is wrong."""
        return self.call_errors if len(self.traits) > 1 else np.ones(len(self))

    @property
    @once
    def q_pleiotropy(self) -> Floats:
        """The smallest false discovery rate at which each variant is called pleiotropic."""
        return q_values(self.pleiotropy_error)

    @property
    def call_rule(self) -> CallRule:
        """Calls are of pleiotropy; with a single trait, of a sign."""
        if len(self.traits) == 1:
            return BY_SIGN
        return BY_TWO_SIGNS if self.model.is_automatic else BY_PATTERNS

    @property
    def call_errors(self) -> Floats:
        return call_errors(self.call_rule, self.lfsr, self.se, self.p_pleiotropy, self.p_null)

    @property
    @once
    def q_call(self) -> Floats:
        """The smallest false discovery rate at which each variant is among the `calls`."""
        return q_values(self.call_errors) if len(self.traits) == 1 else self.q_pleiotropy

    def calls(self, fdr: float = DEFAULT_FDR) -> Bools:
        return self.q_call <= check_fdr(fdr)

    def n_traits_affected(self, lfsr: float = _SURE_SIGN) -> Ints:
        """In how many traits each variant's sign is established."""
        return count_signs(self.lfsr, self.se, lfsr)

    def from_signals(self, units: Floats) -> Self:
        """With the posteriors of its fine-mapping, whose z-scores `units` turn into effects."""
        assert self.fine_mapping is not None
        mean, sd, lfsr = np.zeros(units.shape), np.zeros(units.shape), np.ones(units.shape)
        patterns = np.zeros((len(self), len(self.traits) + 2))
        if drawn := self.fine_mapping.inclusion:
            rows, p_negative = drawn.rows, drawn.pip_traits - drawn.p_positive
            mean[rows] = drawn.mean * units[rows]
            sd[rows] = np.sqrt(np.maximum(drawn.mean_square - drawn.mean**2, 0)) * units[rows]
            lfsr[rows] = np.clip(1 - np.maximum(drawn.p_positive, p_negative), 0, 1)
            p_shared = np.round(drawn.pip - drawn.p_only.sum(axis=1), 12).clip(0) + 0.0
            patterns[rows, 1:] = np.column_stack([drawn.p_only, p_shared])
        patterns[:, 0] = np.maximum(1 - patterns.sum(axis=1), 0)
        error = f"The largest Monte Carlo error of a probability is {self.fine_mapping.error:.3f}."
        return replace(
            self,
            method="joint",
            mean=mean,
            sd=sd,
            lfsr=lfsr,
            pattern_probabilities=patterns if len(self.traits) > 1 else patterns[:, :-1],
            p_pleiotropy=patterns[:, -1],
            joint=JointFit("signals", error),
        )

    def take(self, rows: Ints) -> Self:
        """The result for some of the variants, with q-values among those alone."""
        arrays = {name: x[rows] for name, x in vars(self).items() if name in _PER_VARIANT}
        identity = None if self.identity is None else self.identity[rows]
        names = np.asarray(self.variant_names)[rows] if identity is None else identity["variant"]
        if self.fine_mapping:
            arrays["fine_mapping"] = self.fine_mapping.take(rows)
        arrays |= {"identity": identity, "variants": names}
        return replace(self, observations=self.observations.take(rows), **arrays)

    def pattern_log10_bf(self, row: int) -> Floats:
        """One variant's Bayes factor for each of the model's patterns, averaged over its scales."""
        if self.joint and not self.is_from_signals:
            return self._implied_log10_bf(row)
        prior = self.model.prior
        evidence, _ = self.model.measure(self.observations).evidence(np.array([row]))
        log_bf = log_bayes_factors(evidence, prior.loadings, prior.scales)[:, 0]
        by_pattern = []
        for members in self.model.membership > 0:
            weights = prior.component_weights[members]
            # A pattern without weight still has a Bayes factor, with its scales taken equally.
            weights = weights if weights.any() else np.ones(len(weights))
            used = weights > 0
            terms = log_bf[members][used] + np.log(weights[used] / weights.sum())
            by_pattern.append(np.logaddexp.reduce(terms) if terms.size else 0.0)
        return np.array(by_pattern) / np.log(10)

    def _implied_log10_bf(self, row: int) -> Floats:
        """What turned prior odds against the null into posterior odds; NaN without prior weight."""
        prior, posterior = self.model.pattern_weights[1:], self.pattern_probabilities[row, 1:]
        shares = np.full(len(prior), np.nan)
        used = prior > 0
        if used.any():
            posterior = np.maximum(posterior[used], np.finfo(float).tiny)
            shares[used] = (posterior / posterior.sum()) / (prior[used] / prior.sum())
        return np.append(0.0, self.log10_bf[row] + np.log10(shares))

    def credible_set_columns(self) -> dict[str, list[Any]]:
        """The columns of `credible_sets.tsv`."""
        mapping = self.fine_mapping or FineMapping(())
        return mapping.set_columns(self.variant_names, self.traits)

    def columns(self, best_pattern: Any = None, rows: Rows = EVERY) -> dict[str, Any]:
        """The results table without the variants' identity. `best_pattern` is for `rows`."""
        per_trait = {
            f"{name}_{trait}": getattr(self, name)[rows, index]
            for names in (("beta", "se"), ("mean", "sd", "lfsr"))
            for index, trait in enumerate(self.traits)
            for name in names
        }
        mapping = self.fine_mapping or (self.joint and FineMapping(()))
        per_pattern = zip(self.pattern_names, self.pattern_probabilities[rows].T, strict=True)
        return {
            **per_trait,
            "log10_bf": self.log10_bf[rows],
            **{f"p_{name}": column for name, column in per_pattern},
            "best_pattern": self.best_pattern[rows] if best_pattern is None else best_pattern,
            "n_traits": count_signs(self.lfsr[rows], self.se[rows], _SURE_SIGN),
            "p_pleiotropy": self.p_pleiotropy[rows],
            "q_pleiotropy": self.q_pleiotropy[rows],
            **({BY_SIGN.column: self.q_call[rows]} if len(self.traits) == 1 else {}),
            **(mapping.variant_columns(len(self), self.traits, rows) if mapping else {}),
        }
