"""Time the readers, whole `bmix fit` runs and the streaming scan, each beside its baseline.

    python -m benchmarks.files [--quick] [--only readers wide two-files scan] [--data DIR]

Every measurement runs in a fresh process, so that its peak memory is its own.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

SPACE_SEPARATED = ("REGENIE", "PLINK 1.9", "PGC")


def simulate(n: int, seed: int = 1) -> list[pl.DataFrame]:
    """Two traits on the same variants: 2% have effects, and errors correlate by 0.3."""
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(seed)
    bases, first = pl.Series(list("ACGT")), rng.integers(4, size=n)
    frequency = rng.uniform(0.01, 0.99, n)
    sites = pl.DataFrame(
        {
            "id": "rs" + pl.Series(rng.permutation(n) * 40 + 1).cast(pl.String),
            "chrom": 1 + np.arange(n) * 22 // n,
            "pos": 1 + np.arange(n) % -(-n // 22) * (3 * 10**9 // n),
            "ea": bases[first],
            "oa": bases[(first + rng.integers(1, 4, n)) % 4],
            "eaf": frequency,
        }
    )
    common_noise, common_effect = rng.normal(size=n), rng.normal(0, 4, n) * (rng.random(n) < 0.01)
    traits = []
    for size in (400_000, 150_000):
        se = 1 / np.sqrt(2 * size * frequency * (1 - frequency))
        z = np.sqrt(0.3) * common_noise + np.sqrt(0.7) * rng.normal(size=n) + common_effect
        z += rng.normal(0, 4, n) * (rng.random(n) < 0.005)
        traits.append(sites.with_columns(beta=z * se, se=se))
    return traits


def wide(n: int) -> pl.DataFrame:
    first, second = simulate(n)
    table = first.select(variant="id", beta_A="beta", se_A="se")
    return table.with_columns(beta_B=second["beta"], se_B=second["se"])


def write_text(table: pl.DataFrame, path: Path, separator: str = "\t") -> None:
    """With seven digits, as association programs write them."""
    import polars as pl

    packing = {"compression": "gzip", "compression_level": 4} if path.suffix == ".gz" else {}
    table.cast({pl.Float64: pl.Float32}).write_csv(path, separator=separator, **packing)


def make_wide(folder: Path, n: int) -> None:
    write_text(wide(n), folder / "wide.tsv")


def make_two_files(folder: Path, n: int) -> None:
    """fastGWA and REGENIE. The second has half its alleles swapped and 1% other variants."""
    import polars as pl

    from testkit.studies import in_layout

    first, second = simulate(n)
    swap, other = pl.int_range(n).hash() % 2 == 0, pl.int_range(n) % 100 == 0
    second = second.with_columns(
        ea=pl.when(swap).then("oa").otherwise("ea"),
        oa=pl.when(swap).then("ea").otherwise("oa"),
        beta=pl.when(swap).then(-pl.col("beta")).otherwise("beta"),
        eaf=pl.when(swap).then(1 - pl.col("eaf")).otherwise("eaf"),
        id=pl.when(other).then(pl.col("id") + "0").otherwise("id"),
        pos=pl.col("pos") + other,
    )
    write_text(in_layout(first, "fastGWA"), folder / "A.fastGWA.gz")
    write_text(in_layout(second, "REGENIE"), folder / "B.regenie.gz", " ")


def make_partitions(folder: Path, n: int) -> None:
    from bmix_core import fit
    from bmix_core.io.model_file import save_model

    table = wide(n)
    (folder / "parts").mkdir()
    for index, part in enumerate(table.iter_slices(500_000)):
        part.write_parquet(folder / "parts" / f"{index:03}.parquet")
    beta, se = (table[:50_000].select(f"^{role}_.*$").to_numpy() for role in ("beta", "se"))
    save_model(fit(beta, se, traits=["A", "B"]).model, folder / "model.json")


def copy_with_pandas(folder: Path, n: int) -> None:
    import pandas as pd

    start = time.perf_counter()
    pd.read_csv(folder / "wide.tsv", sep="\t").to_csv(folder / "copy.tsv", sep="\t", index=False)
    print(time.perf_counter() - start)


def read_and_write_with_polars(folder: Path, n: int) -> None:
    """The table written is bmix's own output; loading it is not timed."""
    import polars as pl

    start = time.perf_counter()
    pl.read_csv(folder / "A.fastGWA.gz", separator="\t")
    pl.read_csv(folder / "B.regenie.gz", separator=" ")
    reading = time.perf_counter() - start
    output = pl.read_csv(
        folder / "out/variants.tsv", separator="\t", null_values="NA", infer_schema_length=10**5
    )
    start = time.perf_counter()
    output.write_csv(folder / "copy.tsv", separator="\t")
    print(reading + time.perf_counter() - start)


def time_readers(folder: Path, n: int) -> None:
    """One row for each kind of file: the CPU time of bmix and of a bare Polars read."""
    import polars as pl

    from benchmarks.timing import seconds
    from bmix_core.io.associations import read_associations
    from testkit.studies import LAYOUTS, in_layout

    def best(work: Callable[..., object], *arguments: object, **options: object) -> float:
        return seconds(lambda: work(*arguments, **options), 3, time.process_time)

    def text(table: pl.DataFrame, name: str = "t.tsv", separator: str = "\t") -> list[float]:
        write_text(table, folder / name, separator)
        plain = best(pl.read_csv, folder / name, separator=separator)
        return [best(read_associations, [folder / name]), plain]

    def binary(path: Path, plain: Callable[..., object]) -> list[float]:
        return [best(read_associations, [path]), best(plain, path)]

    traits, table = simulate(n), wide(n)
    found = {
        name: text(
            in_layout(traits[0], name), separator=" " if name.startswith(SPACE_SEPARATED) else "\t"
        )
        for name in LAYOUTS
    }
    halves = [t[: n // 2].with_columns(trait=pl.lit(i)) for i, t in enumerate(traits)]
    z = table.select(
        "variant", X=pl.col("beta_A") / table["se_A"], Y=pl.col("beta_B") / table["se_B"]
    )
    found |= {"Long table": text(pl.concat(halves)), "Matrix of z-scores": text(z)}
    found |= {"Wide table": text(table), "Wide table, gzip": text(table, "t.tsv.gz")}
    table.write_parquet(folder / "t.parquet")
    table[: n // 10].write_excel(folder / "t.xlsx")
    found["Wide table, Parquet"] = binary(folder / "t.parquet", pl.read_parquet)
    found["Wide table, Excel (a tenth of the rows)"] = binary(folder / "t.xlsx", pl.read_excel)
    print(f"| Reader, {n:,} rows | CPU time | Polars | Ratio |\n|---|---|---|---|")
    for name, (ours, plain) in found.items():
        print(f"| {name} | {ours:.2f} s | {plain:.2f} s | {ours / plain:.1f}× |")


def measure(*arguments: object) -> tuple[float, float, str]:
    """Seconds, peak GiB and output of a Python process."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(command)}")
    peak = usage.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)
    return time.perf_counter() - start, peak, output


def apart(step: Callable[[Path, int], None], folder: Path, n: int) -> str:
    code = f"from benchmarks.files import *; {step.__name__}(Path({str(folder)!r}), {n})"
    return measure("-c", code)[2]


def prepared(make: Callable[[Path, int], None], data: Path, n: int) -> Path:
    folder = data / f"{make.__name__.removeprefix('make_')}-{n}"
    if not (folder / "done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        apart(make, folder, n)
        (folder / "done").touch()
    return folder


def bmix(folder: Path, command: str, *inputs: str) -> tuple[float, float]:
    paths = [folder / name for name in inputs]
    start = ["-c", "import sys; from bmix_core.cli.main import main; sys.exit(main())"]
    return measure(*start, command, *paths, "--out", folder / "out", "--overwrite")[:2]


def whole_runs(data: Path, only: list[str], shrink: int) -> None:
    print("| Run | Time | Baseline | Ratio | Peak memory | Target |\n|---|---|---|---|---|---|")

    def show(name: str, seconds: float, peak: float, baseline: float, target: str) -> None:
        compared = f"{baseline:.1f} s | {seconds / baseline:.1f}×" if baseline else "– | –"
        print(f"| {name} | {seconds:.1f} s | {compared} | {peak:.2f} GiB | {target} |", flush=True)

    if "wide" in only:
        folder = prepared(make_wide, data, n := 10**6 // shrink)
        run = bmix(folder, "fit", "wide.tsv")
        baseline = float(apart(copy_with_pandas, folder, n))
        show(f"Fit a wide table of {n:,} variants", *run, baseline, "5× pandas, 1.2 GiB")
    if "two-files" in only:
        folder = prepared(make_two_files, data, n := 10**7 // shrink)
        for _ in range(3):  # Writing gigabytes varies from run to run, on both sides.
            run = bmix(folder, "fit", "A.fastGWA.gz", "B.regenie.gz")
            baseline = float(apart(read_and_write_with_polars, folder, n))
            (folder / "copy.tsv").unlink()
            show(f"Fit two gzipped files of {n:,} variants", *run, baseline, "3× Polars, 4 GiB")
    for n in (2 * 10**6 // shrink, 2 * 10**7 // shrink) if "scan" in only else ():
        run = bmix(prepared(make_partitions, data, n), "score", "model.json", "parts")
        show(f"Score {n:,} variants in Parquet partitions", *run, 0, "memory does not grow")


def main() -> None:
    parts = ["readers", "wide", "two-files", "scan"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the sizes")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--data", type=Path, help="keep the generated inputs here, for reuse")
    options = parser.parse_args()
    shrink = 10 if options.quick else 1
    with tempfile.TemporaryDirectory() as scratch:
        if "readers" in options.only:
            print(apart(time_readers, Path(scratch), 10**6 // shrink))
        if options.only != ["readers"]:
            whole_runs(options.data or Path(scratch), options.only, shrink)


if __name__ == "__main__":
    main()
