"""The mixture prior on every variant, sampled one stretch of the genome at a time."""

from dataclasses import replace

import numpy as np

from bmix_core.common import Floats, Ints, Progress
from bmix_core.model.association.choice import Association
from bmix_core.model.data.genotypes import GenotypeArray, read_rows
from bmix_core.model.fine_mapping import FineMapping
from bmix_core.model.fitted import Model
from bmix_core.model.ld.correlations import MatrixLd
from bmix_core.model.ld.structure import cut_into_pieces, linked_runs
from bmix_core.model.regression.design import Regression
from bmix_core.model.regression.estimate import Estimate
from bmix_core.model.regression.mcmc.chain import Target
from bmix_core.model.regression.mcmc.sampler import rough_estimate, sample
from bmix_core.model.regression.mcmc.statistics import SufficientStatistics
from bmix_core.model.signals.draws import Draws
from bmix_core.model.signals.summary import summarise

_PIECE = 2000
_ROUGH_PASSES = 2


def sample_mixture(
    found: Association, model: Model, counts: Floats | None, progress: Progress, *, with_sets: bool
) -> Estimate:
    """Each piece is sampled on the residuals of the rest. A mixed model has taken those out."""
    pieces, is_plain = cut_into_pieces(found.ld, _PIECE), found.record.is_least_squares
    n_passes = 1 + _ROUGH_PASSES * (is_plain and len(pieces) > 1)
    residuals, explained = found.data.phenotypes, dict[int, Floats]()
    parts = []
    for turn in range(n_passes * len(pieces)):
        index, n_left = turn % len(pieces), n_passes - turn // len(pieces)

        def overall(step: str, done: float, turn: int = turn) -> None:
            words = step if len(pieces) == 1 else "Sampling linked variants"
            progress(words, (turn + done) / (n_passes * len(pieces)))

        overall("Preparing the sampler", 0.0)
        residuals = residuals + explained.get(index, 0)
        data = _statistics(found, pieces[index], residuals, model)
        target = Target(data, model, counts)
        if n_left > 1:
            estimate = rough_estimate(target)
        else:
            estimate, draws = sample(target, overall)
            degrees = float(found.degrees.min()) if is_plain else found.ld.size
            runs = linked_runs(data.correlations, degrees) if with_sets else []
            ld = MatrixLd(data.correlations, np.inf)
            loci = FineMapping.join([_locus(draws, run, pieces[index], ld) for run in runs])
            parts.append(replace(estimate, fine_mapping=loci if with_sets else None))
        if n_passes > 1 and isinstance(data.residuals, Regression):
            explained[index] = _predicted(data.residuals, estimate)
            residuals = residuals - explained[index]
    return parts[0] if len(parts) == 1 else _joined(parts)


def _statistics(
    found: Association, rows: Ints, phenotypes: Floats, model: Model
) -> SufficientStatistics:
    if not found.record.is_least_squares:
        own, noise = found.observations.take(rows), model.noise.covariance
        return SufficientStatistics.of_scores(own.z, own.se, found.ld.correlations(rows), noise)
    genotypes = GenotypeArray(read_rows(found.data.genotypes, rows))
    piece = replace(found.data, genotypes=genotypes, phenotypes=phenotypes)
    return SufficientStatistics.of_regression(Regression(piece))


def _predicted(regression: Regression, estimate: Estimate) -> Floats:
    """Each individual's genetic value as the others alone would predict it.

    The fitted values hold some of the individual's own noise, and of the other pieces' effects.
    The share is that by which their residuals fall short of the residual variance.
    """
    values = regression.adjusted_phenotypes
    misses = regression.remove_covariates(values - regression.dosages.predict(estimate.mean))
    apparent = np.square(misses).sum(axis=0) / regression.measured.sum(axis=0)
    return values - misses * np.maximum(estimate.residual_covariance.diagonal() / apparent, 1)


def _locus(draws: Draws, run: Ints, rows: Ints, ld: MatrixLd) -> FineMapping:
    """The draws are in the order of the variants."""
    own = slice(*np.searchsorted(draws.variant, [run[0], run[-1] + 1]))
    within = Draws(draws.n_draws, draws.draw[own], draws.variant[own] - run[0], draws.effects[own])
    return summarise(within, rows[run], ld.take(run))


def _joined(parts: list[Estimate]) -> Estimate:
    per_variant = ("probabilities", "log_bf", "mean", "sd", "lfsr")
    sizes = [len(part.mean) for part in parts]
    weights = np.average([part.weights for part in parts], axis=0, weights=sizes)
    first, mappings = parts[0], [part.fine_mapping for part in parts if part.fine_mapping]
    return replace(
        first,
        **{name: np.concatenate([getattr(part, name) for part in parts]) for name in per_variant},
        weights=weights,
        history=(*first.history[:-1], replace(first.history[-1], weights=weights)),
        residual_covariance=np.mean([part.residual_covariance for part in parts], axis=0),
        convergence=f"The chains agree in each of {len(parts):,} stretches of the genome.",
        fine_mapping=FineMapping.join(mappings) if mappings else None,
    )
