"""Set up `.venv` if needed, then do one job. Needs nothing but Python 3.14 or later.

app [OPTIONS]    open the dashboard
test [OPTIONS]   run the tests
lint             run ruff on everything and mypy on the source
lock             regenerate the pinned requirements from pyproject.toml
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
RUNTIME, DEVELOPMENT = "requirements.txt", "tests/requirements.txt"


def run(program: str, *arguments: str) -> None:
    path = f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"
    command = [str(PROGRAMS / program), *arguments]
    if status := subprocess.call(command, cwd=ROOT, env=os.environ | {"PATH": path}):
        sys.exit(status)


def is_ours() -> bool:
    """Whether `.venv` is whole, and runs the same version of Python as this script."""
    python = shutil.which("python", path=PROGRAMS)
    if not (python and shutil.which("pip", path=PROGRAMS)):
        return False
    asked = subprocess.run([python, "-c", "import sys; print(sys.version)"], capture_output=True)
    return asked.stdout.decode().strip() == sys.version


def install(requirements: str) -> None:
    """Install the pins and bmix itself, unless the same ones were installed before."""
    # Creating it every time would overwrite a Python that may be running, as under the dashboard.
    if not is_ours():
        print(f"Creating .venv for Python {platform.python_version()}.", flush=True)
        venv.create(ENVIRONMENT, clear=True, symlinks=os.name != "nt", with_pip=True)
    wanted = (ROOT / requirements).read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(wanted).hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Installing {requirements} into .venv; this happens once.", flush=True)
    run("python", "-m", "pip", "install", "--quiet", "-r", requirements, "-e", ".")
    stamp.touch()


def lock() -> None:
    run("python", "-m", "pip", "install", "--quiet", "uv")
    command = ["uv", "pip", "compile", "pyproject.toml", "--quiet", "--universal", "--no-annotate"]
    command += ["--python-version", "3.14", "--upgrade"]
    command += ["--custom-compile-command", "python3 scripts/run.py lock"]
    run(*command, "-o", RUNTIME)
    run(*command, "--extra", "dev", "--constraint", RUNTIME, "-o", DEVELOPMENT)


def test(options: list[str]) -> None:
    if options:
        return run("pytest", *options)
    # A page that has to wait for other tests' work behaves as no visitor's does.
    in_browser = ["tests/browser", "tests/deploy"]
    in_parallel = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
    run("pytest", *in_parallel, *(f"--ignore={folder}" for folder in in_browser))
    return run("pytest", *in_browser)


def main() -> None:
    job, *options = sys.argv[1:] or [""]
    if job not in ("app", "test", "lint", "lock"):
        sys.exit(__doc__)
    if sys.version_info < (3, 14):  # noqa: UP036 - this runs before any install can check it
        sys.exit(f"bmix needs Python 3.14 or later, and this is {platform.python_version()}.")
    install(RUNTIME if job == "app" else DEVELOPMENT)
    if job == "app":
        run("bmix", "app", *options)
    elif job == "test":
        test(options)
    elif job == "lint":
        run("ruff", "check", ".")
        run("ruff", "format", "--check", ".")
        run("mypy")
    else:
        lock()


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
