"""Choosing the command, and turning the user's errors into messages."""

import argparse
import gc
import sys

from bmix_core.cli import app, fitting, grading, simulating
from bmix_core.cli.terminal import say
from bmix_core.errors import InputError
from bmix_core.flags import as_flag
from bmix_core.version import __version__

COMMANDS = {
    "app": (app.declare_app, "open the dashboard"),
    "fit": (fitting.declare_fit, "analyse association results, or genotypes and phenotypes"),
    "score": (fitting.declare_score, "apply a saved model to other variants"),
    "simulate": (simulating.declare_simulate, "write a simulated study with its truth"),
    "evaluate": (grading.declare_evaluate, "simulate a study, fit it and grade the fit"),
    "compare": (grading.declare_compare, "grade every method on the same simulated studies"),
    "power": (grading.declare_power, "estimate power against sample size or heritability"),
}


def program() -> None:
    """`main`, in a process of its own."""
    # Searching the libraries for garbage, as they load and on exit, is a sixth of a short command.
    if sys.argv[1:2] != ["app"]:
        gc.set_threshold(50_000)
    main()
    gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    words = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(
        prog="bmix",
        description="Which genetic variants affect which traits?",
        epilog="`bmix COMMAND --help` describes each command.",
    )
    parser.add_argument("--version", action="version", version=f"bmix {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (declare, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if words[:1] == [name]:  # Declaring one may load libraries that the others do without.
            declare(command)
    if not words or words[0] not in COMMANDS:
        parser.parse_args(words or ["--help"])
    # Only a command's own parser lets files and options come in any order.
    options = vars(commands.choices[words[0]].parse_intermixed_args(words[1:]))
    try:
        options.pop("run")(**options)
    except InputError as error:
        say(f"bmix {words[0]}: {error.worded(as_flag)}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        say(f"bmix {words[0]}: out of memory. Use fewer variants or traits.", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        say("Stopped.", file=sys.stderr)
        sys.exit(130)
