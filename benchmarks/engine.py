"""bmix beside mashr, in one run, on the same data, patterns and grid, with correlated errors.

python -m benchmarks.engine [--rscript PATH] [--seed S]
"""

import argparse
from collections.abc import Callable

import numpy as np

from benchmarks.mashr_peer import run_mashr
from benchmarks.timing import seconds
from bmix_core import Prior, fit
from bmix_core.model.prior import equicorrelation
from bmix_core.model.result import Result
from testkit.engine_checks import rmse
from testkit.synthetic import Data, Scenario, draw

# Name, scenario, and the least and the hoped-for speed-up.
GIVEN_PRIOR = [
    ("100,000 × 2, errors varying", Scenario(2, 100_000, null_correlation=0.3), 30, 60),
    ("10,000 × 10, varying", Scenario(10, 10_000, null_correlation=0.3), 10, 25),
    ("1,000 × 44, varying", Scenario(44, 1_000, null_correlation=0.3), 10, 25),
    ("5,000 × 44, z-scores", Scenario(44, 5_000, null_correlation=0.3, equal_errors=True), 20, 50),
]
WHOLE_WORKFLOW = [
    ("Whole workflow, 20,000 × 2", Scenario(2, null_correlation=0.3), 10, 25),
    ("Whole workflow, 20,000 × 10", Scenario(10, null_correlation=0.3), 10, 25),
]


def canonical_prior(data: Data) -> Prior:
    """The patterns and the grid that mashr would choose by itself."""
    n_traits = data.beta.shape[1]
    patterns = {f"only{trait}": np.diag(row) for trait, row in enumerate(np.eye(n_traits))}
    patterns |= {f"r{r}": equicorrelation(n_traits, r) for r in (0, 0.25, 0.5, 0.75, 1)}
    largest = 2 * np.sqrt((data.beta**2 - data.se**2).max())
    n_steps = int(np.ceil(2 * np.log2(largest / (data.se.min() / 10))))
    return Prior(patterns, largest * np.sqrt(2) ** np.arange(-n_steps, 1))


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    """The median of three runs, after one that loads the libraries, as R's timing leaves out."""
    return work(), seconds(work, 3)


def compare_given_prior(data: Data, rscript: str) -> tuple[float, float, str]:
    prior = canonical_prior(data)
    options = {"prior": prior, "null_correlation": data.null_correlation, "null_penalty": 10}
    result, ours = timed(lambda: fit(data.beta, data.se, **options))
    peer = run_mashr(rscript, data, prior)
    lead = (
        result.loglik - peer.loglik + 9 * np.log(result.model.prior.null_weight / peer.null_weight)
    )
    apart = np.abs(result.mean - peer.mean).max()
    if lead < -1e-4 or apart > 0.02:
        raise SystemExit(f"bmix and mashr disagree: objective {lead:+.2g}, means by {apart:.2g}")
    return peer.seconds, ours, f"objective {lead:+.1e}, means within {apart:.0e}"


def compare_workflow(data: Data, rscript: str) -> tuple[float, float, str]:
    result, ours = timed(lambda: fit(data.beta, data.se))
    peer = run_mashr(rscript, data)
    ratio = rmse(result.mean, data) / rmse(peer.mean, data)
    if ratio > 1.01:
        raise SystemExit(f"bmix's effect RMSE is {ratio:.3f} times mashr's")
    return peer.seconds, ours, f"effect RMSE {ratio:.3f} of mashr's"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", default="Rscript", help="an Rscript that has mashr")
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    print("| Work | mashr | bmix | Speed-up | Floor, goal | Agreement |\n" + "|---" * 6 + "|")
    for cases, compare in ((GIVEN_PRIOR, compare_given_prior), (WHOLE_WORKFLOW, compare_workflow)):
        for name, scenario, floor, goal in cases:
            theirs, ours, agreement = compare(draw(scenario, arguments.seed), arguments.rscript)
            print(
                f"| {name} | {theirs:.1f} s | {ours:.3f} s | {theirs / ours:.0f}× "
                f"| {floor}×, {goal}× | {agreement} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
