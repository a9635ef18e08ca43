"""Each variant's posterior: a mixture of normals, one per component that has weight."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit, ndtr

from bmix_core.common import Floats, Ints
from bmix_core.model.engine.evidence import Evidence, multiply
from bmix_core.model.engine.likelihood import Rotated, rotate, to_relative
from bmix_core.model.prior import Prior

type Readout = Callable[[Floats], Floats]
"""Maps a pattern's loadings to (outputs, rank, variants or 1): linear functions of the effects."""


@dataclass(frozen=True, eq=False)
class ComponentPosterior:
    """One component's normal posterior, as independent coordinates along a basis."""

    index: int
    """Its place in the prior's `component_weights`."""
    probability: Floats
    """(variants,)"""
    outputs: Ints | slice
    """The outputs that the component can move; the rest are exactly zero."""
    basis: Floats
    """(outputs, rank, variants or 1)"""
    coordinate_mean: Floats
    """(rank, variants)"""
    coordinate_variance: Floats
    """(rank, variants or 1)"""
    presence: Floats | None = None
    """(outputs, variants): with a prior's `absence`, the chance that each effect is there."""

    def log_odds_without(self, evidence: Evidence) -> Floats:
        """The log Bayes factor for leaving out each trait's effect, (outputs, variants).

        It is the posterior mean of exp(−b·g − P·b²/2), where g is the score at the effects.
        """
        precision = evidence.precision[self.outputs][:, self.outputs]
        if precision.shape[-1] == 1:
            pull = np.tensordot(precision[:, :, 0], self.basis, 1)
        else:
            pull = np.einsum("rsn,sin->rin", precision, self.basis)
        mean, variance = self.mean, np.maximum(self.variance, 1e-300)
        score = evidence.score[self.outputs] - multiply(pull, self.coordinate_mean)
        slope = -multiply(pull * self.basis, self.coordinate_variance) / variance
        scatter = multiply(pull**2, self.coordinate_variance) - slope**2 * variance
        # Given b, g is normal, which leaves the mean of exp(−linear·b − curve·b²/2).
        linear = score - slope * mean
        curve = np.einsum("rrn->rn", precision) + 2 * slope - scatter
        widening = np.maximum(1 + curve * variance, 1e-12)
        exponent = variance * linear**2 - 2 * linear * mean - curve * mean**2
        return (exponent / widening - np.log(widening)) / 2

    @property
    def mean(self) -> Floats:
        return multiply(self.basis, self.coordinate_mean)

    @property
    def variance(self) -> Floats:
        return multiply(np.square(self.basis), self.coordinate_variance)

    def summed_covariance(self, weights: Floats) -> Floats:
        """The weighted sum of the variants' covariances, (outputs, outputs)."""
        if self.basis.shape[-1] == 1:
            basis, variance = self.basis[:, :, 0], self.coordinate_variance
            total = variance[:, 0] * weights.sum() if variance.shape[1] == 1 else variance @ weights
            return (basis * total) @ basis.T
        root = self.basis * np.sqrt(self.coordinate_variance * weights)
        root = root.reshape(len(root), self.coordinate_mean.size)
        return root @ root.T


class Mixture:
    """The posterior of a block of variants over the components that have prior weight.

    Attributes:
        indices: Those components' places in the prior, the null always first.
        probabilities: (components, variants)
        log_evidence: The log Bayes factor of the whole prior against the null.
        log_bf: The same for the non-null components alone, their weights rescaled.
    """

    def __init__(self, evidence: Evidence, prior: Prior, readout: Readout | None = None) -> None:
        self._patterns: list[tuple[Rotated, Floats, Ints | slice, float]] = []
        self._evidence = evidence
        self.indices = np.append(0, 1 + np.flatnonzero(prior.scale_weights))
        n_variants = evidence.score.shape[1]
        self.probabilities = np.zeros((len(self.indices), n_variants))
        self.log_evidence = self.log_bf = np.zeros(n_variants)
        self.n_outputs = len((readout or _read_effects)(prior.loadings[0]))
        log_bf = []
        absences = prior.absence * (readout is None)
        for loadings, weights, absence in zip(
            prior.loadings, prior.scale_weights, absences, strict=True
        ):
            if weights.any():
                basis = (readout or _read_effects)(loadings)
                moved = basis.any(axis=(1, 2))
                outputs = slice(None) if moved.all() else np.flatnonzero(moved)
                rotated = rotate(evidence, loadings[None], basis[None, outputs])
                variances = prior.scales[weights > 0] ** 2
                self._patterns.append((rotated, variances, outputs, absence))
                log_bf.append(rotated.log_bayes_factors(variances)[0])
        if log_bf:
            self._apply_bayes_rule(np.concatenate(log_bf), prior.component_weights[self.indices])
        else:
            self.probabilities[0] = 1

    def _apply_bayes_rule(self, log_bf: Floats, weights: Floats) -> None:
        effect_weight = weights[1:].sum()
        log_bf += np.log(weights[1:, None] / effect_weight)
        effects = self.probabilities[1:]
        largest = to_relative(log_bf, out=effects)
        total = effects.sum(axis=0)
        self.log_bf = largest + np.log(total)
        log_effect = self.log_bf + np.log(effect_weight)
        log_null = np.log(weights[0]) if weights[0] > 0 else -np.inf
        top = np.maximum(log_effect, log_null)
        effect, null = np.exp(log_effect - top), np.exp(log_null - top)
        self.log_evidence = top + np.log(effect + null)
        self.probabilities[0] = null / (effect + null)
        effects *= effect / ((effect + null) * total)

    def components(self) -> Iterator[ComponentPosterior]:
        """The non-null components, one at a time so that memory stays small."""
        row = 0
        for rotated, variances, outputs, absence in self._patterns:
            pivots, multipliers, scores = zip(*rotated.eliminate(variances), strict=True)
            coordinate_variance = variances[:, None] / np.concatenate(pivots)
            if rotated.subdiagonal is None:
                coordinate_mean = coordinate_variance * rotated.score
            else:
                coordinate_mean = coordinate_variance * np.concatenate(np.broadcast_arrays(*scores))
            for scale in range(len(variances)):
                row += 1
                basis = rotated.basis[:, 0].transpose(1, 0, 2)
                if rotated.subdiagonal is not None:
                    basis = basis.copy()
                    for column in range(1, len(pivots)):
                        basis[:, column] -= multipliers[column][0, scale] * basis[:, column - 1]
                component = ComponentPosterior(
                    self.indices[row],
                    self.probabilities[row],
                    outputs,
                    basis,
                    coordinate_mean[:, scale],
                    coordinate_variance[:, scale],
                )
                if absence:
                    odds = component.log_odds_without(self._evidence) + logit(absence)
                    component = replace(component, presence=expit(-odds))
                yield component

    def summarise(self) -> tuple[Floats, Floats, Floats]:
        """The posterior mean, SD and local false sign rate, each (outputs, variants)."""
        sums = np.zeros((4, self.n_outputs, self.probabilities.shape[1]))
        mean, square, positive, nonzero = sums
        for component in self.components():
            outputs, probability = component.outputs, component.probability
            centre, variance = component.mean, component.variance
            if component.presence is not None:
                probability = probability * component.presence
            spread = np.sqrt(variance)
            moving = probability
            if not spread.all():  # A readout can vanish for some variants only.
                moving, spread = probability * (spread > 0), spread + (spread == 0)
            above_zero = ndtr(centre / spread)
            above_zero *= moving
            positive[outputs] += above_zero
            nonzero[outputs] += moving
            mean[outputs] += probability * centre
            centre *= centre
            centre += variance
            centre *= probability
            square[outputs] += centre
        sd = np.sqrt(np.maximum(square - mean**2, 0))
        return mean, sd, np.clip(1 - np.maximum(positive, nonzero - positive), 0, 1)

    def sample(self, n_samples: int, rng: np.random.Generator) -> Floats:
        """Draws of shape (variants, outputs, samples)."""
        n_variants = self.probabilities.shape[1]
        draws = np.zeros((n_samples, self.n_outputs, n_variants))
        ticket = rng.random((n_samples, 1, n_variants)) - self.probabilities[0]
        noise = rng.standard_normal((n_samples, 1, n_variants))
        for component in self.components():
            rank = len(component.coordinate_mean)
            if rank > noise.shape[1]:
                noise = rng.standard_normal((n_samples, rank, n_variants))
            chosen = (ticket >= 0) & (ticket < component.probability)
            ticket -= component.probability
            spread = np.sqrt(component.coordinate_variance) * noise[:, :rank]
            coordinates = chosen * (component.coordinate_mean + spread)
            effects = np.einsum("rin,sin->srn", component.basis, coordinates)
            if component.presence is not None:
                effects *= rng.random(effects.shape) < component.presence
            draws[:, component.outputs] += effects
        return draws.transpose(2, 1, 0)


def _read_effects(loadings: Floats) -> Floats:
    return loadings[:, :, None]
