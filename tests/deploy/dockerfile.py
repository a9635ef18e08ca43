"""Replay the Dockerfile's own steps without a Docker engine, under a temporary root folder."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
IS_ROOT = os.geteuid() == 0
_IMAGE_FOLDERS = re.compile(r"(?<![\w./])(?=/(?:opt/bmix|src|data|tmp)\b)")


@dataclass
class Image:
    root: Path
    env: dict = field(default_factory=lambda: {"PATH": os.defpath, "LANG": "C.UTF-8"})
    workdir: Path = Path()
    user: str = "0:0"
    entrypoint: list = field(default_factory=list)
    cmd: list = field(default_factory=list)
    healthcheck: list = field(default_factory=list)

    def rooted(self, text):
        return _IMAGE_FOLDERS.sub(str(self.root), text)

    @property
    def process(self):
        """Options for `subprocess` that match the container. Only root can change user."""
        user, group = map(int, self.user.split(":"))
        identity = {"user": user, "group": group, "extra_groups": []} if IS_ROOT else {}
        return {"cwd": self.workdir, "env": self.env, **identity}

    def run(self, *command):
        done = subprocess.run(command, capture_output=True, text=True, **self.process)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def instructions():
    lines = (ROOT / "Dockerfile").read_text().replace("\\\n", " ").splitlines()
    return [line.split(maxsplit=1) for line in lines if line and not line.startswith("#")]


def build(root):
    image, context = Image(root), _context(root / "context")
    # Resolved, since a link to it may lie in a home that the image's user cannot enter.
    (root / "base").mkdir()
    (root / "base/python").symlink_to(Path(sys.executable).resolve())
    # Installing needs this machine's package index settings. Byte code only costs time here.
    build_env = os.environ | {"PATH": f"{root}/base:{os.defpath}", "PIP_COMPILE": "0"}
    build_env.pop("PYTHONPATH", None)
    for name, argument in instructions():
        text = image.rooted(argument)
        if name == "RUN":
            subprocess.run(text, shell=True, check=True, cwd=image.workdir, env=build_env)
        elif name == "COPY":
            _copy(text.split(), context, image.workdir)
        else:
            _configure(image, name, text)
    for spent in ("context", "src"):
        shutil.rmtree(root / spent)
    (root / "tmp").mkdir()
    for writable in (root / "tmp", image.workdir):
        writable.chmod(0o1777)
    subprocess.run(["chmod", "-R", "a-w", root / "opt"], check=True)
    return image


def _configure(image, name, text):
    if name == "WORKDIR":
        image.workdir = Path(text)
        image.workdir.mkdir()
    elif name == "ENV":
        image.env |= dict(pair.split("=") for pair in text.replace("$PATH", os.defpath).split())
    elif name == "USER":
        image.user = text
    elif name in ("ENTRYPOINT", "CMD", "HEALTHCHECK"):
        setattr(image, name.lower(), json.loads(text[text.index("[") :]))
    else:
        assert name in ("FROM", "EXPOSE"), f"Teach the replay about {name}."


def _copy(arguments, context, workdir):
    if arguments[0].startswith("--from="):
        assert arguments[1] == arguments[2], "The stages share one root, so this must not move."
    elif (source := context / arguments[0]).is_dir():
        shutil.copytree(source, workdir / arguments[1], dirs_exist_ok=True)
    else:
        shutil.copy(source, workdir / arguments[1])


def _context(folder):
    """The files that .dockerignore lets through."""
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    for name in (rule[1:] for rule in rules if rule.startswith("!")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, folder / name)
    return folder
