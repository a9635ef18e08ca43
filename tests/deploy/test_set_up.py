"""The README's script keeps a `.venv` only if it runs the script's own Python."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/run.py"


@pytest.fixture
def install(tmp_path):
    """The script's `install` in an empty project, with pip's calls recorded and not made."""
    (tmp_path / "scripts").mkdir()
    for name in ("pyproject.toml", "requirements.txt"):
        (tmp_path / name).touch()
    script = runpy.run_path(str(SCRIPT.copy_into(tmp_path / "scripts")))

    def count_installs():
        calls = []
        script["install"].__globals__["run"] = lambda *command: calls.append(command)
        script["install"]("requirements.txt")
        return len(calls)

    return count_installs


def test_an_environment_is_reused_until_its_python_is_another_or_gone(install, tmp_path):
    python, leftover = tmp_path / ".venv/bin/python", tmp_path / ".venv/leftover"
    assert (install(), install()) == (1, 0)
    for other in ("#!/bin/sh\necho 3.11.7\n", None):
        leftover.touch()
        python.unlink()
        if other:
            python.write_text(other)
            python.chmod(0o755)
        assert install() == 1
        assert not leftover.exists()
        version = subprocess.check_output([python, "-c", "import sys; print(sys.version)"])
        assert version.decode().strip() == sys.version
