"""`bmix fit` and `bmix score`. Options left out take the defaults of `Request`."""

from argparse import SUPPRESS, ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bmix_core.analysis.request import Request
from bmix_core.cli.arguments import declare_options, parse_options
from bmix_core.cli.terminal import progress_display, say
from bmix_core.errors import InputError
from bmix_core.model.options import Need

if TYPE_CHECKING:
    from bmix_core.analysis.analysis import Analysis


def declare_fit(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_fit)
    _declare_files(parser)
    declare_options(parser)


def declare_score(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_score)
    parser.add_argument("model", metavar="MODEL.json", help="written by bmix fit")
    _declare_files(parser)
    declare_options(parser, without=(Need.LEARNING, Need.GENOTYPES))


def _declare_files(parser: ArgumentParser) -> None:
    parser.argument_default = SUPPRESS
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="one wide table, or [NAME=]FILE for each trait")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--overwrite", action="store_true", default=False, help="replace earlier results there")
    add("--parquet", action="store_true", default=False, help="write variants.parquet, not .tsv")


def _fit(*, out: Path, overwrite: bool, parquet: bool, **options: Any) -> None:
    request = Request(**parse_options(options))

    from bmix_core.analysis.api import run
    from bmix_core.report.folder import check_folder, write_results

    check_folder(request, out, parquet=parquet, overwrite=overwrite)
    with progress_display() as progress:
        analysis = run(request, progress=progress)
        files = write_results(
            analysis, out, parquet=parquet, overwrite=overwrite, progress=progress
        )
    _summarise(analysis)
    say(f"Wrote to {out}: {', '.join(files)}")


def _score(**options: Any) -> None:
    inputs = options.get("inputs", [])
    if len(inputs) == 1 and Path(inputs[0]).is_dir():
        _score_partitions(**options)
    else:
        _fit(**options)


def _score_partitions(*, out: Path, overwrite: bool, parquet: bool, **options: Any) -> None:
    from bmix_core.io.model_file import load_model
    from bmix_core.streaming.scan import score_partitions

    request = Request(**parse_options(options))
    for name in options.keys() - {"model", "inputs", "columns", "df", "fdr", "scheduler"}:
        raise InputError("does not apply to a folder of partitions.", option=name)
    model = load_model(options["model"])
    with progress_display() as progress:
        summary = score_partitions(
            model,
            Path(options["inputs"][0]),
            out,
            columns=request.columns,
            df=request.df,
            fdr=request.fdr,
            scheduler=request.scheduler,
            overwrite=overwrite,
            progress=progress,
        )
    say(
        f"Scored {summary.n_variants:,} variants in {summary.n_partitions:,} partitions "
        f"({summary.n_resumed:,} were done already), and left out {summary.n_dropped:,} rows."
    )
    called = "are pleiotropic" if len(model.modelled_traits) > 1 else "have an effect"
    say(f"{summary.n_calls:,} {called} at a false discovery rate of {100 * request.fdr:g}%.")
    say(f"Wrote to {out}")


def _summarise(analysis: Analysis) -> None:
    for file in analysis.files:
        roles = ", ".join(f"{role}={column}" for role, column in file.columns.items())
        say(f"{file.name}: {file.format}; {file.n_used:,} of {file.n_rows:,} rows used")
        say(f"  {roles if len(roles) < 400 else roles[:400] + '... (all are in the report)'}")
        for reason, count in file.dropped.items():
            say(f"  {count:,} left out: {reason}")
    for note in analysis.notes:
        say(f"Note: {note}")
    say(analysis.describe_fit())
    say(analysis.headline())
    for sentence in analysis.summary():
        say(sentence)
