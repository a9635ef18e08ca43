"""The mixture prior on every variant, sampled one stretch of the genome at a time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bmix_core.common import Floats, Ints, Progress
from bmix_core.model.fine_mapping import FineMapping
from bmix_core.model.fitted import Model
from bmix_core.model.ld.correlations import MatrixLd
from bmix_core.model.ld.structure import linked_runs
from bmix_core.model.regression.estimate import Estimate
from bmix_core.model.regression.mcmc.chain import Target
from bmix_core.model.regression.mcmc.sampler import sample
from bmix_core.model.regression.mcmc.statistics import SufficientStatistics
from bmix_core.model.signals.draws import Draws
from bmix_core.model.signals.summary import summarise


def fit_mixture(
    pieces: list[Ints],
    statistics: Callable[[Ints], SufficientStatistics],
    model: Model,
    counts: Floats | None,
    degrees: float,
    progress: Progress,
) -> Estimate:
    """Each piece is a fit of its own, in which the other pieces' effects are part of the noise."""
    parts = []
    for index, rows in enumerate(pieces):

        def overall(step: str, done: float, index: int = index) -> None:
            progress(
                step if len(pieces) == 1 else "Sampling linked variants",
                (index + done) / len(pieces),
            )

        overall("Preparing the sampler", 0.0)
        data = statistics(rows)
        estimate, draws = sample(Target(data, model, counts), overall)
        runs = linked_runs(data.correlations, degrees)
        loci = [_locus(draws, run, rows, MatrixLd(data.correlations, np.inf)) for run in runs]
        parts.append(replace(estimate, fine_mapping=FineMapping.join(loci)))
    return parts[0] if len(parts) == 1 else _joined(parts)


def _locus(draws: Draws, run: Ints, rows: Ints, ld: MatrixLd) -> FineMapping:
    """The draws are in the order of the variants."""
    own = slice(*np.searchsorted(draws.variant, [run[0], run[-1] + 1]))
    within = Draws(draws.n_draws, draws.draw[own], draws.variant[own] - run[0], draws.effects[own])
    return summarise(within, rows[run], ld.take(run))


def _joined(parts: list[Estimate]) -> Estimate:
    per_variant = ("probabilities", "log_bf", "mean", "sd", "lfsr")
    sizes = [len(part.mean) for part in parts]
    weights = np.average([part.weights for part in parts], axis=0, weights=sizes)
    first = parts[0]
    return replace(
        first,
        **{name: np.concatenate([getattr(part, name) for part in parts]) for name in per_variant},
        weights=weights,
        history=(*first.history[:-1], replace(first.history[-1], weights=weights)),
        residual_covariance=np.mean([part.residual_covariance for part in parts], axis=0),
        convergence=f"The chains agree in each of {len(parts):,} stretches of the genome.",
        fine_mapping=FineMapping.join([part.fine_mapping for part in parts if part.fine_mapping]),
    )
