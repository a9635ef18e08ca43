"""Error rates of the default fit on data that break the simple model's assumptions.

python -m benchmarks.validate_defaults [--seeds N] [--first-seed S] [--only WORD]
"""

import argparse
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from bmix_core import HitsOnlyError, effect_sharing, fit_study, group_weights, simulate
from bmix_core.model.result import Result
from bmix_core.simulation.study import ceiling
from testkit import awkward
from testkit.awkward import Case, few_variants, filtered, rare_variants, varying_noise

type Draw = Callable[[int], Case]
type Row = Callable[[range], str]

_confounded = partial(varying_noise, overlap=0, confounding=0.4, small_share=0.5)
CALLS: dict[str, Draw] = {
    "Overlap 0.7 in 70% of variants, none in the rest": varying_noise,
    "Overlap in 95% of variants": partial(varying_noise, small_share=0.95),
    "Overlap falls gradually with N": partial(varying_noise, gradual=True),
    "Overlap varies, five traits": partial(varying_noise, n_traits=5, size=20_000),
    "Overlap varies, frequencies from 0.01, N given": partial(
        varying_noise, rarest=0.01, columns=("n",)
    ),
    "Overlap varies, frequencies from 0.01 given": partial(
        varying_noise, rarest=0.01, columns=("frequency",)
    ),
    "Overlap varies, frequencies from 0.01, neither given": partial(varying_noise, rarest=0.01),
    "Inflation 1.08 or 1.4 by N": _confounded,
    "Inflation grows gradually with N": partial(_confounded, gradual=True, rarest=0.05),
    "Rare variants, 1% cases": rare_variants,
    "Rare variants, 0.3% cases, either allele, counts given": partial(
        rare_variants, cases=0.003, oriented=False, counted=True
    ),
    "Rare variants, 5% cases, either allele, other units": partial(
        rare_variants, cases=0.05, oriented=False, units=0.01
    ),
    "Three decimals, exact P": awkward.rounded,
    "Standard errors 2.5 times too large": awkward.overstated_errors,
    "One trait's errors 1.3 times too large, overlap 0.4": partial(
        awkward.overstated_errors, times=(1, 1.3), overlap=0.4
    ),
}
FEW: dict[str, Draw] = {
    "20 variants": few_variants,
    "20 variants, overlap 0.8, few shared": partial(
        few_variants, single=0.1, shared=0.1, overlap=0.8
    ),
    "100 variants": partial(few_variants, size=100),
    "100 variants, mostly one-trait": partial(few_variants, size=100, single=0.4, shared=0.1),
}
CUT: dict[str, tuple[Draw, float]] = {
    "One file cut at P < 0.001": (filtered, 0),
    "Both cut to one trait's P < 0.05, overlap 0.4": (
        partial(filtered, cut=1.96, both=True, overlap=0.4),
        0.4,
    ),
    "Both cut to one trait's P < 0.5": (partial(filtered, cut=0.67, both=True, size=40_000), 0),
}
SUBSETS: dict[str, Draw] = {
    "Ten traits, each hit with probability 0.25": awkward.any_subset,
    "The same, independent effects": partial(awkward.any_subset, correlation=0),
    "The same, overlap 0.5": partial(awkward.any_subset, overlap=0.5),
    "Five traits, probability 0.6": partial(awkward.any_subset, n_traits=5, hit=0.6),
    "Three traits, probability 0.6": partial(awkward.any_subset, n_traits=3, hit=0.6),
}


def _rates(graded: Iterable[tuple[int, ...]]) -> str:
    true, false, best, _ = np.sum(list(graded), axis=0)
    return f"{true} / {false} | {false / max(true + false, 1):.1%} | {true / best:.0%}"


def calls_row(draw: Draw, seeds: range, repeats: int = 1) -> str:
    cases = map(draw, range(seeds.start * repeats, seeds.stop * repeats))
    return _rates((*case.grade(case.fit().calls()), *case.grade(case.knowing())) for case in cases)


def cut_row(draw: Draw, overlap: float, seeds: range) -> str:
    """The default must stop; the calls are those once the null correlation is stated."""
    graded, stops = [], 0
    for case in map(draw, seeds):
        stops += _or_stop(case.fit) is None
        calls = case.fit(null_correlation=overlap).calls()
        graded.append((*case.grade(calls), *case.grade(case.knowing())))
    return f"{stops} of {len(seeds)} | {_rates(graded)}"


def _or_stop(work: Callable[[], Result]) -> Result | None:
    try:
        return work()
    except HitsOnlyError:
        return None


def lecture_row(seeds: range) -> str:
    graded = []
    for seed in range(3 * seeds.start, 3 * seeds.stop):
        study = simulate(seed=seed, n_individuals=2000)
        learned = fit_study(study, method="marginal")
        truth = ceiling(study).model.prior
        known = fit_study(study, method="marginal", prior=truth, fixed_weights=True)
        case = Case(study.beta, study.se, study.effects, known.calls)
        graded.append((*case.grade(learned.calls()), *case.grade(case.knowing())))
    return _rates(graded)


def kept_row(work: Callable[[int], Result], seeds: range) -> str:
    fits = [fit for seed in seeds if (fit := _or_stop(partial(work, seed))) is not None]
    stops = f"{len(seeds) - len(fits)} of {len(seeds)}"
    if not fits:
        return f"{stops} | | |"
    kept, total = np.sum([awkward.significant_kept(fit) for fit in fits], axis=0)
    inflation = max(fit.inflation.max() for fit in fits)
    correlations = [fit.null_correlation[0, 1] for fit in fits]
    spread = f"{np.mean(correlations):.2f} ({np.std(correlations):.2f})"
    return f"{stops} | {kept} of {total} | {inflation:.2f} | {spread}"


def signs_row(draw: Draw, seeds: range) -> str:
    counts = [awkward.wrong_signs(case.fit(), case) for case in map(draw, seeds)]
    wrong, total = np.sum(counts, axis=0)
    return f"{total} | {wrong / total:.1%}"


def sharing_row(shared: float, seeds: range) -> str:
    rows = []
    for seed in seeds:
        case = awkward.mostly_specific(seed, shared=shared)
        result = case.fit()
        found, truth = effect_sharing(result).by_sign, awkward.true_sharing(result, case)
        rows.append((found.share[0, 1], truth, found.lower[0, 1] <= truth <= found.upper[0, 1]))
    share, truth, covers = np.transpose(rows)
    errors = f"{np.abs(share - truth).max():.3f} | {covers.sum():.0f} of {len(seeds)}"
    return f"{share.mean():.2f} | {truth.mean():.2f} | {errors}"


def interval_row(seeds: range) -> str:
    covers = []
    for seed in range(4 * seeds.start, 4 * seeds.stop):
        result = awkward.in_blocks(seed).fit(prior=awkward.true_patterns(), null_correlation=0)
        covers += [group.lower <= 0.2 <= group.upper for group in group_weights(result)[1:]]  # type: ignore[operator]
    return f"{sum(covers)} of {len(covers)}"


def tables() -> dict[str, dict[str, Row]]:
    rates = "True / false calls | False | True calls, of those with the cause known"
    regions = {
        f"{n} regions with real LD, overlap {overlap}": partial(
            awkward.fit_regions, n_regions=n, null_correlation=overlap
        )
        for n, overlap in ((1, 0), (3, 0), (30, 0), (30, 0.5), (300, 0), (300, 0.5))
    }
    kept = {
        "Every variant has a small effect": lambda seed: awkward.polygenic(seed).fit(),
        "Half of the variants chosen for P < 0.05": lambda seed: awkward.enriched(seed).fit(),
        **regions,
    }
    return {
        rates: {
            **{name: partial(calls_row, draw) for name, draw in CALLS.items()},
            **{name: partial(calls_row, draw, repeats=10) for name, draw in FEW.items()},
            "The lecture's prior, 2,000 individuals": lecture_row,
        },
        f"Stops | {rates}": {name: partial(cut_row, *given) for name, given in CUT.items()},
        "Stops | Significant estimates kept | Largest inflation | Null correlation (SD)": {
            name: partial(kept_row, work) for name, work in kept.items()
        },
        "Effects with lfsr < 0.05 | Wrong": {
            name: partial(signs_row, draw) for name, draw in SUBSETS.items()
        },
        "Sharing by sign | Truth | Largest error | Intervals that cover": {
            f"2% one-trait, {shared:.1%} shared": partial(sharing_row, shared)
            for shared in (0.001, 0.02)
        },
        "Intervals on weights that cover": {"Blocks of 15 variants in LD": interval_row},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--only", default="", help="only the rows whose name has this")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    for columns, rows in tables().items():
        if chosen := [name for name in rows if arguments.only in name]:
            print(f"\n| Data | {columns} |\n{'|---' * (columns.count('|') + 2)}|")
        for name in chosen:
            print(f"| {name} | {rows[name](seeds)} |", flush=True)


if __name__ == "__main__":
    main()
