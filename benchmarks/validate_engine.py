"""Error rates of the default fit on simulated summary statistics, beside mashr's workflow.

python -m benchmarks.validate_engine [--seeds N] [--rscript PATH] [--cache DIR]
"""

import argparse
import pickle
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.mashr_peer import MashrFit, run_mashr
from bmix_core import fit, score
from bmix_core.common import no_progress
from bmix_core.model.calls import q_values, two_sign_error
from bmix_core.model.choices import Choices
from bmix_core.model.data.noise import KnownNoise
from bmix_core.model.data.observations import check_observations
from bmix_core.model.data.subsample import usable_sample
from bmix_core.model.learning.train import MAX_TRAINING_VARIANTS, train
from bmix_core.model.options import Options
from testkit.engine_checks import (
    WITH_PLEIOTROPY,
    WITHOUT_PLEIOTROPY,
    ceiling,
    correlation_error,
    false_share,
    rmse,
    true_at_five_percent,
)
from testkit.synthetic import Scenario, draw

TRAIT_COUNTS = (2, 5, 20)


def cached_mashr(scenario: Scenario, seed: int, rscript: str, cache: Path | None) -> MashrFit:
    if cache is None:
        return run_mashr(rscript, draw(scenario, seed))
    path = cache / f"{'_'.join(map(str, vars(scenario).values()))}_{seed}.pickle"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(run_mashr(rscript, draw(scenario, seed))))
    return pickle.loads(path.read_bytes())


def pleiotropy_row(scenario: Scenario, arguments: argparse.Namespace) -> str:
    own, paired = [], []
    for seed in range(arguments.seeds):
        data = draw(scenario, seed)
        result = fit(data.beta, data.se)
        error = correlation_error(result.null_correlation, data)
        own.append((false_share(result.calls(), data), error, result.inflation.mean()))
        # mashr takes minutes on twenty traits.
        if arguments.rscript and seed < (2 if scenario.n_traits > 5 else 5):
            peer = cached_mashr(scenario, seed, arguments.rscript, arguments.cache)
            paired.append(
                (
                    false_share(q_values(two_sign_error(peer.lfsr)) <= 0.05, data),
                    true_at_five_percent(result.lfsr, data),
                    true_at_five_percent(peer.lfsr, data),
                    true_at_five_percent(ceiling(scenario, data).lfsr, data),
                    rmse(result.mean, data) / rmse(peer.mean, data),
                )
            )
    row = "{:.3f} | {:.3f} | {:.2f}".format(*np.mean(own, axis=0))
    if paired:
        row += " | {:.3f} | {:.0f} | {:.0f} | {:.0f} | {:.3f}".format(*np.mean(paired, axis=0))
    return row


def null_row(scenario: Scenario, arguments: argparse.Namespace) -> str:
    rows = []
    for seed in range(arguments.seeds):
        data = draw(scenario, seed)
        result = fit(data.beta, data.se)
        error = correlation_error(result.null_correlation, data)
        rows.append((result.calls().sum(), error, result.inflation.mean()))
    return "{:.1f} | {:.3f} | {:.2f}".format(*np.mean(rows, axis=0))


def held_out_row(scenario: Scenario, arguments: argparse.Namespace) -> str:
    seen, test = draw(scenario, 0), draw(scenario, 1)
    learned, fixed = (
        score(fit(seen.beta, seen.se, learn_patterns=learn).model, test.beta, test.se).loglik
        for learn in (True, False)
    )
    return f"{learned - fixed:+.0f}"


def subsample_agreement(n_variants: int = 3_000_000) -> str:
    """The whole model is learned from each of five draws, and then applied to every variant."""
    data = draw(Scenario(2, n_variants, specific=0.01, shared=0.01, null_correlation=0.3), 0)
    sample = usable_sample(check_observations(data.beta, data.se), None)
    calls = []
    for offset in (0.1, 0.3, 0.5, 0.7, 0.9):
        model = train(
            sample.thin(MAX_TRAINING_VARIANTS, offset=offset),
            Choices.of(Options(), sample.observations.traits),
            KnownNoise(),
            no_progress,
        ).model
        calls.append(score(model, data.beta, data.se).calls())
    least = min((one & other).sum() / (one | other).sum() for one, other in combinations(calls, 2))
    counts = [int(each.sum()) for each in calls]
    return (
        f"{n_variants:,} variants, five draws: {counts} calls; any two share {least:.1%} or more."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--traits", type=int, nargs="+", default=TRAIT_COUNTS)
    parser.add_argument("--rscript", help="an Rscript that has mashr; without it, bmix alone")
    parser.add_argument("--cache", type=Path, help="keep mashr's answers here between runs")
    arguments = parser.parse_args()
    noise = ["Error in null correlation", "Inflation"]
    peer = ["mashr FDP", "True at 5%", "mashr", "True prior", "RMSE ratio"]
    tables = [
        (WITH_PLEIOTROPY, pleiotropy_row, ["FDP", *noise, *(peer if arguments.rscript else [])]),
        (WITHOUT_PLEIOTROPY, null_row, ["Calls per run", *noise]),
        ({"normal effects": Scenario()}, held_out_row, ["Held-out gain from learned patterns"]),
    ]
    for scenarios, row, columns in tables:
        print(f"\n| Scenario | Traits | {' | '.join(columns)} |\n{'|---' * (len(columns) + 2)}|")
        for name, scenario in scenarios.items():
            for n_traits in arguments.traits:
                cells = row(replace(scenario, n_traits=n_traits), arguments)
                print(f"| {name} | {n_traits} | {cells} |", flush=True)
    print(f"\n{subsample_agreement()}")


if __name__ == "__main__":
    main()
