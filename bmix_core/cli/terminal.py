"""What the commands print, and how they read lists."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from bmix_core.common import Progress

_QUIET_SECONDS = 3


def say(text: str, *, file: TextIO | None = None) -> None:
    """Print one line. Control characters from users' files must not reach the terminal."""
    print("".join(char if char.isprintable() else " " for char in text), file=file, flush=True)


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A bar on a terminal. In a log, a line every few seconds."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(step: str, fraction: float) -> None:
            nonlocal last
            if time.monotonic() - last > _QUIET_SECONDS:
                last = time.monotonic()
                say(f"{step}: {fraction:.0%}" if fraction else step, file=sys.stderr)

        yield log
        return
    from rich import console, progress

    label = progress.TextColumn("{task.description}", markup=False)
    columns = (progress.SpinnerColumn(), label, progress.BarColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda step, fraction: bar.update(task, description=step, completed=0.99 * fraction)


def numbers(text: str) -> tuple[float, ...]:
    return tuple(float(part) for part in text.split(","))
