"""One Markov chain over every variant's component and effects."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bmix_core.common import Floats
from bmix_core.model.engine.evidence import Evidence
from bmix_core.model.engine.likelihood import rotate
from bmix_core.model.fitted import Model
from bmix_core.model.ld.structure import partners
from bmix_core.model.regression.design import Regression
from bmix_core.model.regression.mcmc import sweep as kernels
from bmix_core.model.regression.mcmc.pair_moves import move_pairs, relocate_pairs
from bmix_core.model.regression.mcmc.residuals import DrawnResiduals, KnownResiduals
from bmix_core.model.regression.mcmc.statistics import SufficientStatistics

SWEEPS_PER_STEP = 2
# In standard errors. The automatic prior cannot tell a small effect from none, so with it
# credible sets count only effects of at least this size.
_DETECTABLE = 2.0


class Target:
    """The posterior to sample: what all chains share and none changes."""

    def __init__(self, data: SufficientStatistics, model: Model, counts: Floats | None) -> None:
        self.gram, self.cross, self.residuals = data.gram, data.cross, data.residuals
        self.counts = counts
        self.model = model
        self.prior = prior = model.prior
        self.partners, self.chances = partners(data.correlations)
        self.is_linked = bool(self.chances.any())
        # Pair moves propose the null a third of the time, and the other components alike.
        allowed = np.flatnonzero(prior.component_weights if counts is None else counts)
        self.proposals = np.append(allowed, np.repeat(0, len(allowed) // 2 * (allowed[0] == 0)))
        self.priorities = np.append(0, np.tile(prior.scales**3, len(prior.names)))
        self.ranks = np.array([loadings.shape[1] for loadings in prior.loadings])
        self.loadings = np.zeros_like(prior.covariances)
        for padded, loadings in zip(self.loadings, prior.loadings, strict=True):
            padded[:, : loadings.shape[1]] = loadings
        self.information = np.outer(self.gram.diagonal(), np.ones(len(self.cross)))
        if isinstance(self.residuals, Regression):
            self.information *= self.residuals.measured.mean(axis=0)

    def effect_sizes(self, effects: Floats, covariance: Floats) -> NDArray[np.float16]:
        """Effects in standard errors, and 0 for those that do not count."""
        sizes = effects * np.sqrt(self.information / covariance.diagonal())
        if self.model.is_automatic:
            sizes[np.abs(sizes) < _DETECTABLE] = 0
        largest = np.finfo(np.float16).max
        return np.clip(sizes, -largest, largest).astype(np.float16)

    def patterns(self, precision: Floats) -> kernels.RotatedPrior:
        evidence = Evidence(precision[:, :, None], precision)
        rotated = rotate(evidence, self.loadings, self.loadings[..., None])

        def largest_first(by_coordinate: Floats) -> Floats:
            return np.ascontiguousarray(by_coordinate[::-1].swapaxes(0, 1))

        return kernels.RotatedPrior(
            self.ranks,
            largest_first(rotated.diagonal[..., 0]),
            largest_first(rotated.score),
            largest_first(rotated.basis[..., 0]),
            self.prior.scales**2,
        )


@dataclass(frozen=True, eq=False)
class Run:
    """What a stretch of one chain saw. The lists have one entry per step, `draws` fewer."""

    sums: kernels.Sums
    weights: list[Floats]
    covariances: list[Floats]
    logliks: list[float]
    draws: list[NDArray[np.float16]]

    @staticmethod
    def empty(target: Target) -> Run:
        n_variants, n_traits = target.cross.T.shape
        sums = kernels.Sums(
            np.zeros((n_variants, target.prior.component_weights.size)),
            np.zeros((n_variants, 4, n_traits)),
            np.full(n_variants, -np.inf),
        )
        return Run(sums, [], [], [], [])


class Chain:
    """Starts with no effects. Learned weights are integrated out, which leaves a Pólya urn."""

    def __init__(self, target: Target, seed: int) -> None:
        self.target, self.rng = target, np.random.default_rng(seed)
        n_traits, n_variants = target.cross.shape
        learned = target.counts is not None
        urn = (target.prior.component_weights if target.counts is None else target.counts).copy()
        # A null that is merely negligible, not impossible, still has a Bayes factor.
        urn[0] = max(urn[0] + learned * n_variants, 1e-250)
        self.state = kernels.State(
            np.zeros(n_variants, dtype=np.int64),
            np.zeros((n_variants, n_traits)),
            target.cross.copy(),
            urn,
            float(learned),
        )
        self.residuals: KnownResiduals | DrawnResiduals
        if isinstance(target.residuals, Regression):
            self.residuals = DrawnResiduals(target.residuals, target.cross, self.state, self.rng)
        else:
            self.residuals = KnownResiduals(target.residuals, target.cross, self.state)

    def advance(self, run: Run, n_steps: int, keep_every: int) -> None:
        target, state, gram, rng = self.target, self.state, self.target.gram, self.rng
        pairing = target.partners, target.chances, target.proposals
        n_pair_moves, n_relocations = max(200, len(gram) // 3), max(4, len(gram) // 200)
        for _ in range(n_steps):
            covariance, precision, loglik = self.residuals.draw()
            if len(run.logliks) % keep_every == 0:
                run.draws.append(target.effect_sizes(state.effects, covariance))
            run.weights.append(state.urn / state.urn.sum())
            run.covariances.append(covariance)
            run.logliks.append(loglik)

            patterns = target.patterns(precision)
            for _ in range(SWEEPS_PER_STEP):
                kernels.sweep(state, gram, patterns, run.sums, rng)
                if target.is_linked:
                    move_pairs(state, gram, patterns, *pairing, n_pair_moves, rng)
                    relocate_pairs(state, gram, patterns, target.priorities, n_relocations, rng)
