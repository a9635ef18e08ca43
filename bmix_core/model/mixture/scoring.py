"""Applying a fitted model to variants."""

import numpy as np

from bmix_core.common import Progress, no_progress
from bmix_core.model.data.observations import Observations
from bmix_core.model.engine.likelihood import variant_blocks
from bmix_core.model.engine.posterior import Mixture
from bmix_core.model.fitted import Model
from bmix_core.model.result import Result
from bmix_core.parallel import blocks, parallel_map

_BLOCKS_PER_REPORT = 64
# Past this many values, the pattern probabilities are kept in single precision to save memory.
_MAX_DOUBLE_PROBABILITIES = 40_000_000


def apply_model(
    model: Model, observations: Observations, progress: Progress = no_progress
) -> Result:
    """The posterior of every variant, computed in blocks."""
    measurements = model.measure(observations)
    n_variants, n_patterns = len(observations), len(model.pattern_names)
    mean, sd, lfsr = np.empty((3, model.prior.n_traits, n_variants))
    log10_bf, loglik, p_pleiotropy = np.empty((3, n_variants))
    is_large = n_patterns * n_variants > _MAX_DOUBLE_PROBABILITIES
    patterns = np.empty((n_patterns, n_variants), dtype=np.float32 if is_large else np.float64)
    totals = np.vstack([model.membership, model.is_pleiotropic])

    def fill(rows: slice) -> None:
        evidence, null = measurements.evidence(rows)
        mixture = Mixture(evidence, model.prior)
        block_mean, block_sd, lfsr[:, rows] = mixture.summarise()
        units = measurements.output_units(rows)
        mean[:, rows], sd[:, rows] = block_mean * units, block_sd * units
        log10_bf[rows] = mixture.log_bf / np.log(10)
        loglik[rows] = null.loglik + mixture.log_evidence
        summed = np.minimum(totals[:, mixture.indices] @ mixture.probabilities, 1)
        patterns[:, rows], p_pleiotropy[rows] = summed[:-1], summed[-1]

    work = variant_blocks(measurements, 24 + 2 * model.prior.n_traits)
    for batch in blocks(len(work), _BLOCKS_PER_REPORT):
        progress("Computing posteriors", batch.start / len(work))
        parallel_map(fill, work[batch])
    shown = observations
    if model.contrast is not None:
        shown = model.contrast.estimates(observations, model.null_correlation)
    return Result(
        model=model,
        traits=shown.traits,
        beta=shown.beta,
        se=shown.se,
        mean=mean.T,
        sd=sd.T,
        lfsr=lfsr.T,
        log10_bf=log10_bf,
        variant_loglik=loglik,
        pattern_probabilities=patterns.T,
        p_pleiotropy=p_pleiotropy,
        observations=observations,
    )
