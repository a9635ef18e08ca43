"""Summary statistics as they really come, with known truth.

Effects have an SD of 4.5 standard errors, and shared ones correlate 0.8.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import ndtr

from bmix_core import Prior, fit, read_associations
from bmix_core.model.calls import q_values, two_sign_error
from bmix_core.model.result import Result
from bmix_core.simulation.real_ld import simulate_loci

type Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Case:
    beta: Floats
    se: Floats
    effects: Floats
    knowing: Callable[[], NDArray[np.bool_]]
    """The calls of someone who knows what is odd about the data."""
    extras: dict[str, Any] = field(default_factory=dict)
    table: str | None = None
    """If it matters how they are written, the file to read instead."""

    def fit(self, **options: Any) -> Result:
        if self.table is not None:
            with TemporaryDirectory() as folder:
                (path := Path(folder, "results.tsv")).write_text(self.table)
                return fit(read_associations(path), **options)
        return fit(self.beta, self.se, **self.extras, **options)

    def grade(self, calls: NDArray[np.bool_]) -> tuple[int, int]:
        """How many calls are true, and how many false."""
        shared = (self.effects != 0).sum(axis=1) >= 2
        return int((calls & shared).sum()), int((calls & ~shared).sum())


def sparse_effects(
    rng: np.random.Generator, size: int, single: float, shared: float, n_traits: int = 2
) -> Floats:
    kind = rng.choice(3, (size, 1), p=[1 - single - shared, single, shared])
    one = np.arange(n_traits) == rng.integers(n_traits, size=(size, 1))
    return 4.5 * errors(rng, size, 0.8, n_traits) * ((kind == 2) | ((kind == 1) & one))


def true_patterns() -> Prior:
    """Those of `sparse_effects`, for two traits."""
    first, second, both = np.diag([1, 0]), np.diag([0, 1]), np.array([[1, 0.8], [0.8, 1]])
    return Prior({"first": first, "second": second, "both": both}, [4.5])


def errors(rng: np.random.Generator, size: int, correlation: Any, n_traits: int = 2) -> Floats:
    """Unit normals with a correlation of 0 or more, which may differ by variant."""
    common = np.reshape(correlation, (-1, 1))
    shared, own = rng.standard_normal((size, 1)), rng.standard_normal((size, n_traits))
    return np.sqrt(common) * shared + np.sqrt(1 - common) * own


def _apart(z: Floats, group: NDArray[Any], correlation: Floats, inflation: Floats) -> Any:
    """Each group fitted by itself, with its own mean noise."""
    calls = np.zeros(len(z), bool)
    for name in np.unique(group):
        rows = group == name
        noise = {"null_correlation": correlation[rows].mean(), "inflation": inflation[rows].mean()}
        calls[rows] = fit(z[rows], **noise).calls()  # type: ignore[arg-type]
    return calls


def varying_noise(
    seed: int,
    *,
    overlap: float = 0.7,
    confounding: float = 0.0,
    small_share: float = 0.7,
    gradual: bool = False,
    rarest: float = 0.5,
    columns: tuple[str, ...] = (),
    n_traits: int = 2,
    size: int = 50_000,
) -> Case:
    """One cohort has all traits, and disjoint ones bring some variants up to five times its size.

    `confounding` is the variance that the traits share at the full size.
    """
    rng = np.random.default_rng(seed)
    times = rng.uniform(1, 5, size) if gradual else np.where(rng.random(size) < small_share, 1, 5.0)
    correlation = overlap / times if gradual else overlap * (times == 1)
    extra = confounding * times / 5
    effects = sparse_effects(rng, size, 0.01, 0.005, n_traits)
    z = effects + errors(rng, size, correlation, n_traits)
    z += np.sqrt(extra)[:, None] * rng.standard_normal((size, 1))
    known = {"n": 20_000 * times, "frequency": rng.uniform(rarest, 0.5, size)}
    se = (2 * known["n"] * known["frequency"] * (1 - known["frequency"]))[:, None] ** -0.5
    se = se * np.ones(n_traits)
    group, total = np.round(np.log(times) * 3), (correlation + extra) / (1 + extra)
    extras = {name: known[name] for name in columns}
    return Case(z * se, se, effects, lambda: _apart(z, group, total, 1 + extra), extras)


def rare_variants(
    seed: int,
    *,
    cases: float = 0.01,
    units: float = 1.0,
    oriented: bool = True,
    counted: bool = False,
    size: int = 50_000,
) -> Case:
    """Score tests of two comorbid traits in 100,000 people, with 20 or more copies."""
    rng = np.random.default_rng(seed)
    copies = np.round(np.exp(rng.uniform(np.log(20), np.log(50_000), size)))
    only = cases * 0.6
    cells = rng.multinomial(copies.astype(int), [cases - only, only, only, 1 - cases - only])
    variance = (copies * cases * (1 - cases))[:, None]
    effects = sparse_effects(rng, size, 0.01, 0.005)
    z = effects + (cells[:, :1] + cells[:, 1:3] - cases * copies[:, None]) / np.sqrt(variance)
    flipped = (rng.random(size) < 0.5) & (not oriented)
    z[flipped] *= -1
    se = units / np.sqrt(variance) * np.ones(2)
    frequency = np.where(flipped, 1 - copies / 200_000, copies / 200_000)

    def knowing() -> NDArray[np.bool_]:
        calls = copies * cases >= 2
        calls[calls] = fit(z[calls]).calls()
        return calls

    extras = {"n": 100_000, "frequency": frequency} if counted else {}
    return Case(z * se, se, effects, knowing, extras)


def filtered(
    seed: int, *, cut: float = 3.29, both: bool = False, overlap: float = 0.0, size: int = 100_000
) -> Case:
    """The first trait's file is cut at |z| = `cut`, and with `both` the second to the same rows."""
    rng = np.random.default_rng(seed)
    effects = sparse_effects(rng, size, 0.01, 0.003)
    z = effects + errors(rng, size, overlap)
    passes = np.abs(z[:, 0]) > cut
    shown = np.where(passes[:, None] | [False, True], z, np.nan)
    rows = passes if both else slice(None)
    return Case(
        shown[rows], np.ones_like(z)[rows], effects[rows], lambda: (fit(z).calls() & passes)[rows]
    )


def rounded(seed: int, *, n: float = 1e6, size: int = 30_000, overlap: float = 0) -> Case:
    """Effects and errors with three decimals, beside an exact P."""
    rng = np.random.default_rng(seed)
    effects = sparse_effects(rng, size, 0.02, 0.02)
    z = effects + errors(rng, size, overlap)
    frequency = rng.uniform(0.05, 0.5, (size, 1))
    se = np.ones(2) / np.sqrt(2 * n * frequency * (1 - frequency))
    lines = ["variant\tbeta_A\tse_A\tp_A\tbeta_B\tse_B\tp_B"]
    for row, cells in enumerate(np.stack([z * se, se, 2 * ndtr(-np.abs(z))], axis=2).tolist()):
        lines.append(f"v{row}" + "".join(f"\t{b:.3f}\t{s:.3f}\t{p:.4g}" for b, s, p in cells))
    return Case(z * se, se, effects, lambda: fit(z).calls(), table="\n".join(lines) + "\n")


def enriched(seed: int, *, cut: float = 1.96, size: int = 100_000) -> Case:
    """The variants that pass a cut in the first trait, and as many others."""
    rng = np.random.default_rng(seed)
    effects = sparse_effects(rng, size, 0.01, 0.003)
    z = effects + errors(rng, size, 0)
    passes = np.abs(z[:, 0]) > cut
    rows = passes | (rng.random(size) < passes.mean())
    return Case(z[rows], np.ones_like(z[rows]), effects[rows], lambda: fit(z).calls()[rows])


def mostly_specific(seed: int, *, shared: float = 0.001, size: int = 50_000) -> Case:
    rng = np.random.default_rng(seed)
    effects = sparse_effects(rng, size, 0.02, shared)
    z = effects + errors(rng, size, 0)
    return Case(z, np.ones_like(z), effects, lambda: fit(z).calls())


def mostly_certain(seed: int, *, size: int = 3_000) -> Case:
    """Large shared effects, whose calls could pay for every one-trait variant."""
    rng = np.random.default_rng(seed)
    effects = 5 * sparse_effects(rng, size, 0.03, 0.6)
    z = effects + errors(rng, size, 0)
    return Case(z, np.ones_like(z), effects, lambda: fit(z).calls())


def in_blocks(seed: int, *, n_blocks: int = 400, length: int = 15) -> Case:
    """The variants of a block repeat one signal with r² of 0.9. A fifth are shared."""
    rng = np.random.default_rng(seed)
    effects = np.repeat(sparse_effects(rng, n_blocks, 0.2, 0.2), length, axis=0)
    z = effects + np.sqrt(0.95) * np.repeat(errors(rng, n_blocks, 0), length, axis=0)
    z += np.sqrt(0.05) * errors(rng, len(z), 0)
    return Case(z, np.ones_like(z), effects, lambda: fit(z).calls())


def overstated_errors(
    seed: int, *, times: tuple[float, float] = (2.5, 2.5), overlap: float = 0.0, size: int = 8_000
) -> Case:
    rng = np.random.default_rng(seed)
    effects = sparse_effects(rng, size, 0.1, 0.02)
    z = effects + errors(rng, size, overlap)
    return Case(z, np.ones_like(z) * times, effects, lambda: fit(z).calls())


def few_variants(
    seed: int, *, size: int = 20, single: float = 0.3, shared: float = 0.3, overlap: float = 0.0
) -> Case:
    """Knowing the cause is having the model of a large study of the same kind."""
    rng = np.random.default_rng(seed)
    effects = sparse_effects(rng, size, single, shared)
    z = effects + errors(rng, size, overlap)

    def knowing() -> NDArray[np.bool_]:
        prior = true_patterns().with_weights([1 - single - shared, single / 2, single / 2, shared])
        known = fit(z, prior=prior, fixed_weights=True, null_correlation=overlap)
        return q_values(two_sign_error(known.lfsr)) <= 0.05

    return Case(z, np.ones_like(z), effects, knowing)


def any_subset(
    seed: int,
    *,
    n_traits: int = 10,
    hit: float = 0.25,
    correlation: float = 0.8,
    overlap: float = 0.0,
    size: int = 20_000,
) -> Case:
    """8% of the variants are active, and each hits every trait with probability `hit`."""
    rng = np.random.default_rng(seed)
    hits = (rng.random((size, 1)) < 0.08) & (rng.random((size, n_traits)) < hit)
    effects = 4.5 * errors(rng, size, correlation, n_traits) * hits
    z = effects + errors(rng, size, overlap, n_traits)
    return Case(z, np.ones_like(z), effects, lambda: hits.sum(axis=1) >= 2)


def polygenic(seed: int, *, sd: float = 1.5, overlap: float = 0.0, size: int = 50_000) -> Case:
    """Every variant has a small effect, with a genetic correlation of 0.7."""
    rng = np.random.default_rng(seed)
    effects = sd * errors(rng, size, 0.7)
    z = effects + errors(rng, size, overlap)
    return Case(z, np.ones_like(z), effects, lambda: fit(z, null_correlation=overlap).calls())


def wrong_signs(result: Result, case: Case) -> tuple[int, int]:
    """Of the effects with an lfsr below 0.05: how many are zero or opposite, and all."""
    sure = result.lfsr < 0.05
    return int((np.sign(result.mean) != np.sign(case.effects))[sure].sum()), int(sure.sum())


def true_sharing(result: Result, case: Case) -> float:
    significant = (result.lfsr < 0.05).any(axis=1)
    return float((case.effects[significant].prod(axis=1) > 0).mean())


def significant_kept(result: Result) -> tuple[int, int]:
    """Of the genome-wide significant estimates: how many have an lfsr below 0.05, and all."""
    significant = np.abs(result.beta / result.se) > 5.45
    return int((result.lfsr[significant] < 0.05).sum()), int(significant.sum())


def fit_regions(seed: int, n_regions: int, null_correlation: float = 0.0) -> Result:
    """The fit of regions with real LD and strong signals, without a panel."""
    genome = simulate_loci(seed=seed, n_regions=n_regions, null_correlation=null_correlation)
    scores = pl.DataFrame(genome.z, ["z_T1", "z_T2"], orient="row")
    return fit(genome.variants.hstack(scores))
