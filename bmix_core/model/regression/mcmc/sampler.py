"""The joint fit for linked variants: several chains, run until they agree."""

from dataclasses import dataclass

import numpy as np

from bmix_core.common import Floats, Progress, no_progress
from bmix_core.errors import NotConvergedError, Remedy
from bmix_core.model.engine.weights import Step
from bmix_core.model.regression.estimate import Estimate
from bmix_core.model.regression.mcmc.chain import SWEEPS_PER_STEP, Chain, Run, Target
from bmix_core.model.signals.draws import Draws
from bmix_core.parallel import blocks, parallel_map

_CHAINS = 4
# Each stage doubles the run so far, and the last two stages, three quarters of it, are used.
_STAGES = (100, 100, 200, 400, 800, 1600, 3200, 6400)
_STEPS_PER_REPORT = 25
_DRAWS_PER_STAGE = 400
_KEPT_VALUES = 100_000_000
_MAX_R_HAT = 1.1
_MAX_PROBABILITY_ERROR = 0.05


@dataclass(frozen=True)
class _Agreement:
    r_hat: float
    probability_error: float
    """The largest Monte Carlo standard error of a variant's probability of affecting a trait."""

    @property
    def is_good(self) -> bool:
        return self.r_hat <= _MAX_R_HAT and self.probability_error <= _MAX_PROBABILITY_ERROR

    def __str__(self) -> str:
        return (
            f"split R-hat {self.r_hat:.2f} (limit {_MAX_R_HAT}), largest Monte Carlo error of a "
            f"probability {self.probability_error:.3f} (limit {_MAX_PROBABILITY_ERROR})"
        )


def sample(target: Target, progress: Progress = no_progress) -> tuple[Estimate, Draws]:
    """Sample until the chains agree on which traits each variant affects."""
    touches = target.model.touches
    chains = [Chain(target, seed) for seed in range(_CHAINS)]
    events = np.column_stack([touches, target.model.is_pleiotropic]).astype(float)
    history: list[Step] = []
    earlier: list[Run] = []
    for stage, n_steps in enumerate(_STAGES):
        latest = _run_stage(chains, stage, progress)
        history += _stage_history(latest, is_first=stage == 0)
        history[0] = Step(target.prior.component_weights, history[0].objective)
        if stage >= 2:
            by_chain = list(zip(earlier, latest, strict=True))
            agreement = _agreement(by_chain, events)
            summary = f"{_CHAINS} chains of {2 * n_steps * SWEEPS_PER_STEP:,} sweeps"
            if agreement.is_good:
                runs = earlier + latest
                return _estimate(runs, history, f"{summary} agree: {agreement}."), _draws(runs)
        earlier = latest
    raise NotConvergedError(
        f"The joint fit did not converge: {summary} still disagree, with {agreement}.",
        Remedy("fit fewer variants", "region"),
        Remedy("fit fewer traits", "traits"),
        Remedy("test one variant at a time", "method", "marginal"),
    )


def rough_estimate(target: Target) -> Estimate:
    """From one short chain, unchecked."""
    chain, warm_up, run = Chain(target, 0), Run.empty(target), Run.empty(target)
    for stretch in (warm_up, run):
        chain.advance(stretch, _STAGES[0] // 2, _STAGES[0])
    return _estimate([run], [], "")


def _run_stage(chains: list[Chain], stage: int, progress: Progress) -> list[Run]:
    n_steps, n_done = _STAGES[stage], sum(_STAGES[:stage])
    runs = [Run.empty(chain.target) for chain in chains]
    affordable = _KEPT_VALUES // (2 * _CHAINS * chains[0].state.effects.size)
    keep_every = -(-n_steps // min(_DRAWS_PER_STAGE, affordable))
    step = "Sampling linked variants" + (f" (extension {stage - 2})" if stage > 2 else "")
    for stretch in blocks(n_steps, _STEPS_PER_REPORT):
        done = stretch.start / n_steps if stage > 2 else (n_done + stretch.start) / sum(_STAGES[:3])
        progress(step, done)
        parallel_map(
            lambda index: chains[index].advance(runs[index], _STEPS_PER_REPORT, keep_every),
            range(len(chains)),
        )
    return runs


def _stage_history(runs: list[Run], *, is_first: bool) -> list[Step]:
    """Averages over the chains: step by step at first, where things change, then per stage."""
    weights = np.mean([run.weights for run in runs], axis=0)
    logliks = np.mean([run.logliks for run in runs], axis=0)
    cuts = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64] if is_first else []
    parts = zip(np.split(weights, cuts), np.split(logliks, cuts), strict=True)
    return [Step(weights.mean(axis=0), float(logliks.mean())) for weights, logliks in parts]


def _agreement(by_chain: list[tuple[Run, Run]], events: Floats) -> _Agreement:
    traces, probabilities = [], []
    for first, second in by_chain:
        variances = np.diagonal(first.covariances + second.covariances, axis1=1, axis2=2)
        shares = np.array(first.weights + second.weights) @ events
        traces += np.split(np.hstack([np.log(variances), shares]), 2)
        total = first.sums.probabilities + second.sums.probabilities
        probabilities.append(total @ events / (len(variances) * SWEEPS_PER_STEP))
    error = np.std(probabilities, axis=0, ddof=1).max() / np.sqrt(len(by_chain))
    return _Agreement(_r_hat(np.array(traces)), float(error))


def _r_hat(traces: Floats) -> float:
    """Gelman and Rubin's statistic, the largest over quantities, of (chains, steps, quantities)."""
    within = traces.var(axis=1, ddof=1).mean(axis=0)
    between = traces.mean(axis=1).var(axis=0, ddof=1)
    return float(np.sqrt(1 + between / (within + 1e-20)).max())


def _estimate(runs: list[Run], history: list[Step], convergence: str) -> Estimate:
    n_sweeps = SWEEPS_PER_STEP * sum(len(run.logliks) for run in runs)
    probabilities = np.sum([run.sums.probabilities for run in runs], axis=0) / n_sweeps
    moments = np.sum([run.sums.moments for run in runs], axis=0) / n_sweeps
    mean, square, above, below = moments.transpose(1, 0, 2)
    weights = np.concatenate([run.weights for run in runs]).mean(axis=0)
    log_null = np.logaddexp.reduce([run.sums.log_null for run in runs]) - np.log(n_sweeps)
    np.log(probabilities[:, 0], out=log_null, where=probabilities[:, 0] > 1e-190)
    log_bf = np.zeros(len(mean))
    if weights[1:].any():
        log_odds = np.log(probabilities[:, 1:].sum(axis=1)) - log_null
        log_bf = log_odds - np.log(weights[1:].sum() / weights[0])
    loglik = float(np.concatenate([run.logliks for run in runs]).mean())
    return Estimate(
        weights=weights,
        probabilities=probabilities,
        log_bf=log_bf,
        mean=mean,
        sd=np.sqrt(np.maximum(square - mean**2, 0)),
        lfsr=np.clip(1 - np.maximum(above, below), 0, 1),
        residual_covariance=np.concatenate([run.covariances for run in runs]).mean(axis=0),
        history=(*history, Step(weights, loglik)),
        convergence=convergence,
    )


def _draws(runs: list[Run]) -> Draws:
    """In the order of the variants."""
    sizes = np.stack([draw for run in runs for draw in run.draws], axis=1)
    variant, draw = np.nonzero(sizes.any(axis=2))
    return Draws(sizes.shape[1], draw, variant, sizes[variant, draw].astype(np.float32))
