"""The commands that simulate studies, fit them and grade the fits."""

from argparse import ArgumentParser
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bmix_core.cli.simulating import STUDY, declare_study
from bmix_core.cli.terminal import numbers, progress_display, say
from bmix_core.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from bmix_core.simulation.scoring import Score
    from bmix_core.simulation.settings import SimulationSettings

_POWER_FILE = "power.tsv"
_SCORES_FILE = "scores.tsv"
_EVALUATION_FILES = (_SCORES_FILE, "variants.tsv", "credible_sets.tsv")


def _declare_analysis(parser: ArgumentParser, *, one_method: bool, writes: str) -> None:
    from bmix_core.model.options import DEFAULT_FDR, METHODS

    add = parser.add_argument
    if one_method:
        add("--method", choices=METHODS, default="joint", help="default joint")
    add("--prior", default="lecture", metavar="auto|lecture|FILE.json", help="default lecture")
    add("--fixed-weights", action="store_true", help="keep the prior's weights")
    add("--fdr", type=float, default=DEFAULT_FDR, metavar="RATE", help="default %(default)s")
    add("--out", type=Path, metavar="DIR", help=f"also write {writes} there")
    declare_study(parser)


def declare_evaluate(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_evaluate)
    _declare_analysis(parser, one_method=True, writes=f"{_SCORES_FILE} and variants.tsv")


def declare_compare(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_compare)
    text = "studies to pool; by default, more if few variants are pleiotropic"
    parser.add_argument("--replicates", type=int, metavar="N", help=text)
    _declare_analysis(parser, one_method=False, writes=_SCORES_FILE)


def declare_power(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_power)
    add = parser.add_argument
    add("--vary", choices=("individuals", "heritability"), default="individuals")
    add("--values", type=numbers, metavar="X,X,...", help="the sizes or heritabilities to try")
    add("--replicates", type=int, default=10, metavar="N", help="studies per value; default 10")
    add("--target-power", type=float, default=0.5, metavar="X", help="default 0.5")
    _declare_analysis(parser, one_method=True, writes=_POWER_FILE)


def _evaluate(*, fdr: float, **options: Any) -> None:
    import polars as pl

    from bmix_core.simulation.scoring import percent, score_fit, shared_signals
    from bmix_core.simulation.study import check_fit, fit_study, simulate
    from bmix_core.simulation.tables import score_table, variant_table

    settings, options, write = _prepare(options, fdr, _EVALUATION_FILES)
    check_fit(settings, options["method"])
    with progress_display() as progress:
        study = simulate(settings, progress=progress)
        result = fit_study(study, progress=progress, **options)
    scores = {result.method: score_fit(study, result, fdr=fdr)}
    for note in result.remarks:
        say(f"Note: {note}")
    if signals := shared_signals(study, result, fdr):
        say(
            f"Shared signals at a {percent(fdr)} false discovery rate: {signals[0]:,}. In "
            f"{signals[1]:,} the credible set holds a pleiotropic variant."
        )
    _say_scores(scores, fdr)
    tables = {_SCORES_FILE: score_table(scores), "variants.tsv": variant_table(study, result)}
    if result.credible_sets:
        tables["credible_sets.tsv"] = pl.DataFrame(result.credible_set_columns())
    write(tables)


def _compare(*, fdr: float, replicates: int | None, **options: Any) -> None:
    from bmix_core.simulation.comparison import compare_replicates
    from bmix_core.simulation.tables import score_table

    settings, options, write = _prepare(options, fdr, [_SCORES_FILE])
    with progress_display() as progress:
        pooled = compare_replicates(settings, n_replicates=replicates, progress=progress, **options)
    scores = pooled.scores(fdr)
    if pooled.n_replicates > 1:
        say(f"Pooled over {pooled.n_replicates} studies.")
    _say_scores(scores, fdr)
    write({_SCORES_FILE: score_table(scores)})


def _power(*, fdr: float, vary: str, replicates: int, target_power: float, **options: Any) -> None:
    import polars as pl

    from bmix_core.simulation.power import power_study

    if not 0 < target_power < 1:
        raise InputError("must lie between 0 and 1.", option="target_power")
    settings, options, write = _prepare(options, fdr, [_POWER_FILE])
    with progress_display() as progress:
        study = power_study(
            settings,
            vary="n_individuals" if vary == "individuals" else vary,
            n_replicates=replicates,
            fdr=fdr,
            progress=progress,
            **options,
        )
    say(f"{vary:>12}  {'power':^15}  {'realised FDR':^15}  replicates")
    for point in study.points:
        say(
            f"{point.value:>12,.10g}  {point.power:6.1%} ± {point.power_se:6.1%}  "
            f"{point.realised_fdr:6.1%} ± {point.realised_fdr_se:6.1%}  {point.n_replicates:>10}"
        )
    say(study.describe_required(target_power))
    write({_POWER_FILE: pl.DataFrame(study.columns())})


def _prepare(
    options: dict[str, Any], fdr: float, own: Collection[str]
) -> tuple[SimulationSettings, dict[str, Any], Callable[[dict[str, pl.DataFrame]], None]]:
    """Check all before the work. Gives the study's settings, the fit's, and a writer of tables."""
    from bmix_core.io.folders import check_output_folder, output_folder
    from bmix_core.io.model_file import load_prior
    from bmix_core.io.output import write_table
    from bmix_core.model.options import check_fdr
    from bmix_core.simulation.settings import SimulationSettings

    check_fdr(fdr)
    out, prior = options.pop("out"), options["prior"]
    named = {"lecture": None, "auto": "auto"}
    rules = {"overwrite": options.pop("overwrite"), "own": own}
    rules["inputs"] = () if prior in named else (Path(prior),)
    if out is not None:
        check_output_folder(out, **rules)

    def write(tables: dict[str, pl.DataFrame]) -> None:
        if out is not None:
            with output_folder(out, **rules) as staged:
                for name, table in tables.items():
                    write_table(table, staged / name)
            say(f"Wrote to {out}: {', '.join(tables)}")

    settings = SimulationSettings(**{key: options.pop(key) for key in STUDY if key in options})
    options["prior"] = named[prior] if prior in named else load_prior(prior)
    return settings, options, write


def _say_scores(scores: dict[str, Score], fdr: float) -> None:
    from bmix_core.simulation.scoring import percent

    n_pleiotropic = next(iter(scores.values())).discovered.n_pleiotropic
    say(f"{n_pleiotropic:,} variants are pleiotropic. At a {percent(fdr)} false discovery rate:")
    say("method        calls  true calls  false share  misclassified")
    for method, score in scores.items():
        calls = score.discovered
        say(
            f"{method:<10} {calls.n_called:>8,} {calls.true_positive:>11,} "
            f"{calls.false_discovery_proportion:>12.1%} {score.classified.misclassified:>14.1%}"
        )
