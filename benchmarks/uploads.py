"""The Your data page and the report, timed in a real browser at two sizes.

    python -m benchmarks.uploads [--variants 100000 1000000] [--repeats 3]
    python -m benchmarks.uploads --regions 20 300     (with a panel, genes and a question)
    python -m benchmarks.uploads --report 1000 1000000 10000000

An interaction's time runs from the user's action to the page being drawn again.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import Browser, Page

from benchmarks.timing import seconds, timed
from bmix_core.analysis.api import run
from bmix_core.analysis.request import Request
from bmix_core.io.sources import Source
from bmix_core.report.page import render_report
from testkit import browser as harness
from testkit import your_data
from testkit.synthetic import Scenario, draw

_PATIENCE_MS = 600_000
_MAX_FITTED = 1_000_000
_GENOME = 3_000_000_000

# Runs in the page, so that the driver's polling is not part of the time.
_STOPWATCH = """settled => {
    const isSettled = eval(settled), root = document.querySelector('[data-test-script-state]');
    let start = performance.now();
    const restart = () => start = performance.now();
    for (const kind of ['mousedown', 'keydown'])
        document.addEventListener(kind, restart, {capture: true, once: true});
    window.elapsed = new Promise(done => {
        const frame = () => new Promise(next => requestAnimationFrame(() => setTimeout(next)));
        const watcher = new MutationObserver(async () => {
            watcher.disconnect();
            do await frame(); while (!isSettled());
            await frame();
            done((performance.now() - start) / 1000);
        });
        watcher.observe(root, {attributeFilter: ['data-test-script-state']});
    });
}"""


def write_table(n_variants: int, path: Path) -> None:
    """Two traits across 22 chromosomes, with 1% of the variants affecting both."""
    data = draw(Scenario(n_variants=n_variants, specific=0.01, shared=0.01), seed=11)
    chrom, pos = np.divmod(np.arange(n_variants) * (_GENOME // n_variants), _GENOME // 22 + 1)
    table = pl.DataFrame({"variant": np.arange(n_variants), "chrom": chrom + 1, "pos": pos + 1})
    table.with_columns(
        pl.format("rs{}", "variant").alias("variant"),
        *(
            pl.Series(f"{kind}_{trait}", values[:, index])
            for index, trait in enumerate(("LDL", "CAD"))
            for kind, values in (("beta", data.beta), ("se", data.se))
        ),
    ).write_csv(path, separator="\t", float_precision=5)


def redraw(page: Page, action: Callable[[], object]) -> float:
    page.wait_for_timeout(300)
    page.evaluate(_STOPWATCH, harness.SETTLED)
    action()
    return float(page.evaluate("window.elapsed"))


def interactions(page: Page, repeats: int) -> dict[str, float]:
    def show(name: str) -> None:
        page.locator(".st-key-your-show").get_by_text(name, exact=True).click()

    def view(name: str) -> None:
        page.locator(".st-key-your-view").get_by_text(name, exact=True).click()

    def enter(label: str, text: str) -> float:
        field = page.get_by_label(label, exact=True)
        field.fill(text)
        return redraw(page, lambda: field.press("Enter"))

    def click(chart: str) -> float:
        return redraw(page, lambda: harness.click_point(page, chart))

    times: dict[str, list[float]] = {}
    for turn in range(repeats):
        steps: dict[str, Callable[[], float]] = {
            "Click on the Manhattan plot": lambda: click("manhattan"),
            "Filter: calls only": lambda: redraw(page, lambda: show("Calls")),
            "Filter: all again": lambda: redraw(page, lambda: show("All")),
            "Filter: one chromosome": lambda turn=turn: enter("Within", str(turn + 2)),
            "Filter: cleared": lambda: enter("Within", ""),
            "Search": lambda turn=turn: enter("Find a variant", f"rs{1234 + turn}"),
            "Search: cleared": lambda: enter("Find a variant", ""),
            "False discovery rate": lambda turn=turn: enter(
                "False discovery rate", "0.05" if turn % 2 else "0.04"
            ),
            "View: scatter": lambda: redraw(page, lambda: view("Scatter")),
            "Click on the scatter": lambda: click("your-scatter"),
            **{
                f"View: {name.lower()}": lambda name=name: redraw(page, lambda: view(name))
                for name in ("Loci", "Table", "Sharing", "Patterns", "Checks", "Genome")
            },
        }
        for name, step in steps.items():
            times.setdefault(name, []).append(step())
    return {name: statistics.median(values) for name, values in times.items()}


def downloads(browser: Browser, page: Page) -> dict[str, float]:
    your_data.open_view(page, "Download")
    times = {
        f"Download {name}": seconds(lambda name=name: your_data.download(page, name))
        for name in ("variants", "Everything as a zip")
    }
    times["Download report.html"], report = timed(lambda: your_data.download(page, "report.html"))
    reader = harness.new_page(browser)
    times["Open the report, all charts drawn"] = seconds(lambda: your_data.read(reader, report))
    reader.context.close()
    return times


def measure(browser: Browser, url: str, table: Path, repeats: int) -> dict[str, float]:
    page = harness.new_page(browser)
    page.set_default_timeout(_PATIENCE_MS)
    page.goto(url)
    page.get_by_test_id("stSidebarNav").get_by_text("Your data").click()
    page.get_by_text("Load an example").first.wait_for()
    harness.settle(page)

    def analyse() -> None:
        your_data.upload(page, [table])
        page.locator(".st-key-manhattan .main-svg").first.wait_for()
        harness.settle(page)

    times = {"Upload to first chart": seconds(analyse)}
    times |= interactions(page, repeats) | downloads(browser, page)
    page.context.close()
    return times


def measure_signals(browser: Browser, url: str, n_regions: int, repeats: int) -> dict[str, float]:
    """Regions of 300 variants with real LD, a panel of 500, genes and a question."""
    results, panel, genes = your_data.genome_files(n_regions, 300)
    page = harness.new_page(browser)
    page.set_default_timeout(_PATIENCE_MS)
    page.goto(url + your_data.LINK)
    harness.settle(page)

    def analyse() -> None:
        for slot, files in (("ld", panel), ("genes", genes)):
            your_data.upload(page, files.items(), slot)
            page.locator(f'[class*="st-key-remove-{slot}"]').first.wait_for()
        your_data.upload(page, results.items())
        page.locator(".st-key-locus .main-svg").first.wait_for()
        harness.settle(page)

    def view(name: str) -> float:
        return redraw(page, page.locator(".st-key-your-view").get_by_text(name, exact=True).click)

    def search(text: str) -> float:
        field = page.get_by_label("Find a variant", exact=True)
        field.fill(text)
        return redraw(page, lambda: field.press("Enter"))

    times = {"Upload to first locus": [seconds(analyse)]}
    for turn in range(repeats):
        question = f"q{turn}=trait1 and not trait2"
        for name, elapsed in {
            "Search for a gene": search(f"Gv{301 + 300 * turn}"),
            "Search: cleared": search(""),
            **{f"View: {name.lower()}": view(name) for name in ("Signals", "Loci", "Questions")},
            "Ask a question": redraw(page, partial(your_data.ask, page, question)),
            "View: genome": view("Genome"),
        }.items():
            times.setdefault(name, []).append(elapsed)
    medians = {name: statistics.median(values) for name, values in times.items()}
    medians |= downloads(browser, page)
    page.context.close()
    return medians


def time_reports(sizes: list[int], table: Path) -> None:
    """A large result repeats the rows of a smaller fit, which spares fitting it."""
    print("| Variants | Calls | Report, seconds | MB |\n|--:|--:|--:|--:|")
    for size in sizes:
        write_table(n_fitted := min(size, _MAX_FITTED), table)
        analysis = run(Request(inputs=(Source(table),)))
        rows = np.arange(size) * n_fitted // size
        analysis = analysis.take(rows).asking(fdr=0.04)
        elapsed, page = timed(partial(render_report, analysis))
        print(f"| {size:,} | {analysis.calls().sum():,} | {elapsed:.2f} | {len(page) / 1e6:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variants", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--regions", type=int, nargs="+", help="time fine-mapped genomes instead")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--report", type=int, nargs="+", help="time only the report, at these sizes"
    )
    arguments = parser.parse_args()
    if arguments.report:
        with tempfile.TemporaryDirectory() as folder:
            time_reports(arguments.report, Path(folder, "associations.tsv"))
        return
    columns = []
    with (
        tempfile.TemporaryDirectory() as folder,
        harness.bmix_app() as server,
        harness.chromium() as browser,
    ):
        for size in (sizes := arguments.regions or arguments.variants):
            if arguments.regions:
                columns.append(measure_signals(browser, server.url, size, arguments.repeats))
            else:
                write_table(size, table := Path(folder, "associations.tsv"))
                columns.append(measure(browser, server.url, table, arguments.repeats))
    unit = "regions" if arguments.regions else "variants"
    print("| Seconds | " + " | ".join(f"{size:,} {unit}" for size in sizes) + " |")
    print("|---|" + "--:|" * len(columns))
    for name in columns[0]:
        print(f"| {name} | " + " | ".join(f"{column[name]:.2f}" for column in columns) + " |")


if __name__ == "__main__":
    main()
