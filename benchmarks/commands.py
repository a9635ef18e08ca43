"""Whole commands on small inputs, where start-up is most of the wait.

python -m benchmarks.commands
"""

import subprocess
import sys
import tempfile
from functools import partial

from benchmarks.timing import seconds

COMMANDS = {
    "`bmix --help`": "--help",
    "`bmix simulate`, with genotypes": "simulate --seed 11 --genotypes --out two",
    "`bmix simulate`, 6 traits": "simulate --seed 11 --traits 6 --out six",
    "`bmix fit`, 1,000 × 2": "fit two/associations.tsv --out fitted",
    "`bmix fit`, 1,000 × 6": "fit six/associations.tsv --out other",
    "`bmix score`, 1,000 × 2": "score fitted/model.json two/associations.tsv --out other",
    "`bmix fit --bfile`, joint": "fit --bfile two/genotypes --pheno two/phenotypes.tsv --out other",
    "`bmix power`, 5 sizes × 2 replicates": "power --replicates 2",
}


def command_seconds(words: list[str], folder: str, repeats: int = 1) -> float:
    command = [sys.executable, "-m", "bmix_core", *words, "--overwrite"]
    run = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
    return seconds(run, repeats)


def main() -> None:
    print("| Command | Best of three |\n|---|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, line in COMMANDS.items():
            best = command_seconds(line.split(), folder, 3)
            print(f"| {name} | {best:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
