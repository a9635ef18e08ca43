"""Seeded checks of the joint method against known truth."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bmix_core.analysis.api import fit_genotypes
from bmix_core.io.plink import PlinkGenotypes, load_genotypes, read_plink
from bmix_core.model.prior import lecture_prior
from bmix_core.model.result import Result
from bmix_core.simulation.scenarios import SCENARIOS, compare_methods
from bmix_core.simulation.scoring import Confusion, Score, confusion, score_fit
from bmix_core.simulation.settings import SimulationSettings
from bmix_core.simulation.study import fit_study, simulate, study_from_effects

MICE = Path(__file__).resolve().parents[2] / "shared" / "data" / "mice"
PRIORS = {"lecture": lecture_prior(), "automatic": "auto"}
MORE_VARIANTS = {
    "1,000 variants, 500 individuals": SimulationSettings(
        n_individuals=500, weights=(0.9, 0.025, 0.025, 0.0, 0.02, 0.02, 0.01)
    ),
    "2,000 linked variants, 500 individuals": SimulationSettings(
        n_variants=2000,
        n_individuals=500,
        weights=(0.98, 0.005, 0.005, 0.0, 0.004, 0.004, 0.002),
        ld_block_size=10,
        ld_correlation=0.8,
    ),
}


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    spec: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_met(self) -> bool:
        too_low = self.at_least is not None and not self.value >= self.at_least
        too_high = self.at_most is not None and not self.value <= self.at_most
        return not (too_low or too_high)

    def __str__(self) -> str:
        bounds = (("≥", self.at_least), ("≤", self.at_most))
        target = "".join(f"{sign} {at:{self.spec}}" for sign, at in bounds if at is not None)
        missed = "" if self.is_met else " (missed)"
        return f"| {self.name} | {self.value:{self.spec}}{missed} | {target} |"


def pooled(confusions: list[Confusion]) -> Confusion:
    return Confusion(*np.sum([each.matrix for each in confusions], axis=0).ravel().tolist())


def compare(settings: SimulationSettings, n_runs: int) -> dict[str, list[Score]]:
    scores = defaultdict(list)
    for seed in range(1, n_runs + 1):
        study = simulate(settings, seed=seed)
        for method, result in compare_methods(study).items():
            scores[method].append(score_fit(study, result))
    return scores


def discoveries(scores: list[Score]) -> Confusion:
    return pooled([score.discovered for score in scores])


def gain_and_error(name: str, scores: dict[str, list[Score]], gain: float) -> Iterator[Figure]:
    joint, lecture = discoveries(scores["joint"]), discoveries(scores["per-trait"])
    yield Figure(f"{name}: true calls per study", joint.true_positive / len(scores["joint"]), ".0f")
    ratio = joint.true_positive / lecture.true_positive
    yield Figure(f"{name}: true calls, times the per-trait method's", ratio, ".2f", at_least=gain)
    yield Figure(f"{name}: realised FDR", joint.false_discovery_proportion, ".1%", at_most=0.06)


def defaults(n_runs: int = 20) -> Iterator[Figure]:
    scores = compare(SimulationSettings(), n_runs)
    joint, best = (
        pooled([score.classified for score in scores[method]]).misclassified
        for method in ("joint", "ceiling")
    )
    yield Figure("Defaults: misclassified at the ceiling", best, ".1%")
    yield Figure("Defaults: misclassified", joint, ".1%", at_most=best + 0.01)
    yield from gain_and_error("Defaults", scores, 1.5)
    rmse = float(np.mean([score.effect_rmse for score in scores["joint"]]))
    yield Figure("Defaults: effect RMSE", rmse, ".3f", at_most=0.18)


def small_sample(n_runs: int = 20) -> Iterator[Figure]:
    scores = compare(SimulationSettings(n_individuals=2000), n_runs)
    yield from gain_and_error("2,000 individuals", scores, 2.2)


def linked(n_runs: int = 20) -> Iterator[Figure]:
    scores = compare(SCENARIOS["ld"].settings, n_runs)
    joint, marginal = discoveries(scores["joint"]), discoveries(scores["marginal"])
    yield Figure("LD: realised FDR", joint.false_discovery_proportion, ".1%", at_most=0.08)
    yield Figure("LD: pleiotropic variants found", joint.power, ".1%", at_least=0.35)
    yield Figure("LD: marginal calls not causal", marginal.false_discovery_proportion, ".1%")


def more_variants(n_runs: int = 20) -> Iterator[Figure]:
    for name, settings in MORE_VARIANTS.items():
        studies = (simulate(settings, seed=seed) for seed in range(1, n_runs + 1))
        calls = pooled([confusion(s.is_pleiotropic, fit_study(s).calls()) for s in studies])
        yield Figure(f"{name}: calls per study", calls.n_called / n_runs, ".1f")
        yield Figure(f"{name}: realised FDR", calls.false_discovery_proportion, ".1%", at_most=0.08)


def fit_jointly(study, prior) -> Result:
    return fit_study(study, prior=PRIORS[prior])


def mouse_sets(n_runs: int = 50, priors=tuple(PRIORS), folder: Path = MICE) -> Iterator[Figure]:
    genotypes = read_plink(folder / "mice_chr1")
    for prior in priors:
        holds_causal, sizes, n_found = [], [], 0
        for seed in range(1, n_runs + 1):
            study = simulate(genotypes=genotypes, n_causal=3, heritability=0.3, seed=seed)
            for found in fit_jointly(study, prior).credible_sets:
                n_causal = np.count_nonzero(study.pattern[found.rows])
                holds_causal.append(n_causal > 0)
                sizes.append(len(found.rows))
                n_found += n_causal
        name = f"Mouse genotypes, {prior} prior"
        yield Figure(f"{name}: credible sets", len(sizes), "d", at_least=2 * n_runs)
        yield Figure(f"{name}: median set size", float(np.median(sizes)), ".0f")
        yield Figure(f"{name}: sets with a causal variant", np.mean(holds_causal), ".1%", 0.9)
        yield Figure(f"{name}: causal variants in a set", n_found / (3 * n_runs), ".1%", 0.5)


def linked_pairs(genotypes: PlinkGenotypes) -> np.ndarray:
    r2 = np.corrcoef(genotypes.read(slice(None))) ** 2
    return np.argwhere((r2 >= 0.3) & (r2 <= 0.8))


def called_shared(genotypes, pair, effects, prior: str, settings: SimulationSettings) -> bool:
    """Whether a variant is called pleiotropic, or a set is more probably shared than not."""
    true = np.zeros((genotypes.n_variants, 2))
    true[pair] = effects
    pattern = (true != 0) @ [1, 2]
    settings = replace(settings, n_variants=len(true), n_individuals=genotypes.n_individuals)
    result = fit_jointly(study_from_effects(settings, pattern, true, genotypes=genotypes), prior)
    return result.calls().any() or any(found.p_shared > 0.5 for found in result.credible_sets)


def mouse_pairs(n_runs: int = 30, priors=tuple(PRIORS), folder: Path = MICE) -> Iterator[Figure]:
    genotypes = read_plink(folder / "mice_chr1")
    pairs = np.random.default_rng(1).choice(linked_pairs(genotypes), n_runs)
    cases = (
        ("two single-trait variants, h² 0.3", np.eye(2), 0.3, {"at_most": 0.1}),
        ("two single-trait variants, h² 0.03", np.eye(2), 0.03, {}),
        ("one shared variant, h² 0.03", [[1, 1], [0, 0]], 0.03, {}),
    )
    for prior in priors:
        for case, effects, heritability, target in cases:
            settings = SimulationSettings(heritability=heritability)
            shared = [
                called_shared(genotypes, pair, effects, prior, replace(settings, seed=seed))
                for seed, pair in enumerate(pairs)
            ]
            name = f"Called shared, {prior} prior: {case}"
            yield Figure(name, np.mean(shared), ".0%", **target)


def mouse_phenotypes(n_runs: int = 1) -> Iterator[Figure]:
    data = load_genotypes(MICE / "mice_chr1", MICE / "mice.pheno", MICE / "mice.covar")
    result = fit_genotypes(data)
    name = "Real mouse phenotypes, 7 traits"
    yield Figure(f"{name}: credible sets", len(result.credible_sets), "d", at_least=1)


CHECKS = {
    check.__name__: check
    for check in (
        defaults,
        small_sample,
        linked,
        more_variants,
        mouse_sets,
        mouse_pairs,
        mouse_phenotypes,
    )
}
