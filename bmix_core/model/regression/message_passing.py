"""Approximate message passing: the joint fit for unlinked variants.

Each round predicts every individual from all variants, and gives each variant the evidence that
remains once the others' predicted effects are taken out. The engine turns that evidence into
weights and posteriors as it would for summary statistics. The Onsager term removes an
individual's own influence on their prediction, which is what keeps the evidence calibrated.
"""

import numpy as np

from bmix_core.common import Floats, Progress, no_progress
from bmix_core.model.engine.evidence import Evidence, multiply
from bmix_core.model.engine.likelihood import log_bayes_factors, to_relative
from bmix_core.model.engine.posterior import Mixture
from bmix_core.model.engine.weights import Step, solve_weights
from bmix_core.model.prior import Prior
from bmix_core.model.regression.design import Regression, measured_precisions
from bmix_core.model.regression.estimate import RESIDUAL_PRIOR_SHARE, Estimate

_MAX_ROUNDS = 60
# No posterior mean may still be moving by more than this many standard errors.
_TOLERANCE = 0.01
_COVARIANCE_STEPS = 20


def pass_messages(
    regression: Regression, prior: Prior, counts: Floats | None, progress: Progress = no_progress
) -> Estimate | None:
    """Fit with Dirichlet `counts` on the weights, or fixed weights. None if it does not settle."""
    squares = regression.squares_by_set()
    mean = np.zeros((regression.n_traits, regression.n_variants))
    residuals = regression.adjusted_phenotypes
    covariance = np.diag(regression.variances)
    history: list[Step] = []
    for round_number in range(_MAX_ROUNDS):
        progress("Fitting all variants together", 1 - 0.8**round_number)
        covariance, loglik = _fit_covariance(regression, residuals, covariance)
        if (covariance.diagonal() > 4 * regression.variances).any():
            return None
        precisions = measured_precisions(covariance, regression.measured_sets)
        weighted = np.einsum("ir,irs->is", residuals, precisions[regression.set_of])
        precision = np.tensordot(precisions, squares, (0, 1))
        score = regression.dosages.correlate(weighted).T * (regression.squares > 0)
        evidence = Evidence(precision, score + multiply(precision, mean))

        history.append(Step(prior.component_weights, loglik))
        if counts is not None:
            prior = _learn_weights(evidence, prior, counts)
        mixture = Mixture(evidence, prior)
        previous = mean
        mean, uncertainty = _moments(mixture, regression.squares / regression.degrees)
        moved = np.abs(mean - previous) * np.sqrt(np.einsum("rrn->rn", precision))
        if round_number and moved.max() < _TOLERANCE:
            return _estimate(mixture, prior, covariance - uncertainty, history)
        prediction = regression.dosages.predict(mean.T) - weighted @ uncertainty
        residuals = regression.remove_covariates(regression.adjusted_phenotypes - prediction)
    return None


def _fit_covariance(
    regression: Regression, residuals: Floats, start: Floats
) -> tuple[Floats, float]:
    """The residuals' covariance, by EM where traits are missing, and their log likelihood."""
    sets, set_of = regression.measured_sets, regression.set_of
    sizes = np.bincount(set_of)
    ordered = np.split(residuals[np.argsort(set_of, kind="stable")], sizes.cumsum()[:-1])
    scatter = np.array([part.T @ part for part in ordered])
    # The covariates have used up some degrees of freedom, which the residuals lack.
    scatter *= regression.n_individuals / regression.degrees
    ridge = np.diag(RESIDUAL_PRIOR_SHARE * regression.variances)
    covariance = start
    for _ in range(1 if sets.all() else _COVARIANCE_STEPS):
        precisions = measured_precisions(covariance, sets)
        slope = (precisions @ scatter @ precisions - sizes[:, None, None] * precisions).sum(axis=0)
        covariance = covariance + (covariance @ slope @ covariance + ridge) / sizes.sum()
    precisions = measured_precisions(covariance, sets)
    log_det = np.linalg.slogdet(precisions + np.eye(len(start)) * ~sets[:, None, :])[1]
    constant = regression.measured.sum() * np.log(2 * np.pi)
    return covariance, float(sizes @ log_det - (precisions * scatter).sum() - constant) / 2


def _learn_weights(evidence: Evidence, prior: Prior, counts: Floats) -> Prior:
    """Weights near their posterior mean: each component gains `counts` variants of its own.

    Maximum likelihood would give all the weight to a few patterns when the data are weak.
    """
    relative = log_bayes_factors(evidence, prior.loadings, prior.scales)
    to_relative(relative, out=relative)
    total = counts.sum() + relative.shape[1]
    solution = solve_weights(
        np.hstack([relative, np.eye(len(counts))]),
        counts=np.append(np.ones(relative.shape[1]), counts),
        start=(relative.shape[1] * prior.component_weights + counts) / total,
    )
    return prior.with_weights(solution.weights)


def _moments(mixture: Mixture, genotype_variances: Floats) -> tuple[Floats, Floats]:
    """The posterior means, and the covariance of one individual's genetic value about its own."""
    mean = np.zeros((mixture.n_outputs, len(genotype_variances)))
    second = np.zeros((mixture.n_outputs, mixture.n_outputs))
    for component in mixture.components():
        traits = np.arange(mixture.n_outputs)[component.outputs]
        centre, weights = component.mean, component.probability * genotype_variances
        mean[traits] += component.probability * centre
        spread = component.summed_covariance(weights) + (centre * weights) @ centre.T
        second[np.ix_(traits, traits)] += spread
    return mean, second - (mean * genotype_variances) @ mean.T


def _estimate(
    mixture: Mixture, prior: Prior, residual_covariance: Floats, history: list[Step]
) -> Estimate | None:
    # With many more variants than individuals the difference can fail to be a covariance.
    if np.linalg.eigvalsh(residual_covariance)[0] <= 0:
        return None
    mean, sd, lfsr = mixture.summarise()
    probabilities = np.zeros((mean.shape[1], prior.component_weights.size))
    probabilities[:, mixture.indices] = mixture.probabilities.T
    return Estimate(
        weights=prior.component_weights,
        probabilities=probabilities,
        log_bf=mixture.log_bf,
        mean=mean.T,
        sd=sd.T,
        lfsr=lfsr.T,
        residual_covariance=residual_covariance,
        history=(*history[:-1], Step(prior.component_weights, history[-1].objective)),
        convergence=(
            f"Message passing settled in {len(history)} rounds: no effect moved by more than "
            f"{_TOLERANCE} standard errors in the last."
        ),
    )
