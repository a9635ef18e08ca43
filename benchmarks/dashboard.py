"""Time the dashboard in a real browser, or load it with simultaneous visitors.

python -m benchmarks.dashboard
python -m benchmarks.dashboard --load 300
"""

import argparse
import asyncio
import random
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import psutil
from playwright import async_api
from playwright.sync_api import Browser, Page

from testkit import browser as harness

N_VISITORS = 10
_REPEATS = 5
_COLD_STARTS = 3
# Marks the charts and tables on screen, so that a redrawn one can be told from an old one.
_SHOWN = "[...document.querySelectorAll('.js-plotly-plot:has(.main-svg), .stDataFrame canvas')]"
_MARK = f"() => {_SHOWN}.forEach(chart => chart.seen = chart.data ?? true)"
_REDRAWN = f"() => {_SHOWN}.some(chart => chart.seen !== (chart.data ?? true))"
_PAINTED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"

type Timing = tuple[str, float, list[float]]


def first_chart(browser: Browser, start_server: Callable) -> float:
    """From asking a server that has just begun to listen, with an empty browser cache."""
    page = harness.new_page(browser)
    with start_server() as server:
        start = time.perf_counter()
        page.goto(server.url, wait_until="commit")
        page.wait_for_function(_REDRAWN)
        page.evaluate(_PAINTED)
        seconds = time.perf_counter() - start
        page.context.close()
    return seconds


def redraws(page: Page, link: str, act: Callable[[int], None]) -> list[float]:
    """From each action until the whole page is drawn again."""
    page.goto(link)
    harness.settle(page)
    seconds = []
    for repeat in range(_REPEATS):
        page.wait_for_timeout(300)
        page.evaluate(_MARK)
        start = time.perf_counter()
        act(repeat)
        page.wait_for_function(f"() => ({_REDRAWN})() && ({harness.SETTLED})()")
        page.evaluate(_PAINTED)
        seconds.append(time.perf_counter() - start)
    return seconds


def interactions(browser: Browser) -> list[Timing]:
    page = harness.new_page(browser)

    def threshold(repeat: int) -> None:
        page.get_by_test_id("stSlider").click(position={"x": 200 + 25 * repeat, "y": 48})

    def choose(*labels: str) -> Callable[[int], None]:
        return lambda repeat: page.get_by_role("radio", name=labels[repeat % len(labels)]).click()

    def type_in(label: str, first: int) -> Callable[[int], None]:
        return lambda repeat: harness.type_number(page, label, first + repeat)

    cases = [
        ("New threshold", 0.5, "/results?view=accuracy", threshold),
        ("New view", 0.5, "/results", choose("Accuracy", "Weights", "Table", "Variants")),
        ("New colouring", 0.5, "/results", choose("P(pleiotropy)", "Likeliest pattern")),
        ("New prior, joint fit", 1.0, "/prior", type_in("Effect variance in the prior", 3)),
        ("New seed, joint fit", 1.0, "/results", type_in("Seed", 2)),
        ("New seed, Simulation page", 1.0, "/simulation", type_in("Seed", 20)),
    ]
    with harness.bmix_app() as server:
        return [
            (name, target, redraws(page, server.url + path, act))
            for name, target, path, act in cases
        ]


def report_timings() -> None:
    servers = {"bmix app": harness.bmix_app, "streamlit run": harness.streamlit_run}
    with harness.chromium() as browser:
        timings = [
            (f"First chart, `{name}`", 3.0, [first_chart(browser, s) for _ in range(_COLD_STARTS)])
            for name, s in servers.items()
        ]
        timings += interactions(browser)
    print("| Action | Median (s) | Slowest (s) | Target (s) |\n|---|--:|--:|--:|")
    for name, target, seconds in timings:
        print(f"| {name} | {statistics.median(seconds):.2f} | {max(seconds):.2f} | {target:g} |")


@dataclass
class Load:
    waits: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    memory_mib: list[float] = field(default_factory=list)


# Each page with a field to change, and how many different values it is given.
_CHANGES = [
    ("results", "Seed", 10**6),
    ("simulation", "Seed", 10**6),
    ("prior", "Effect variance in the prior", 99),
    ("compare", "Seed", 10**6),
    ("results", "Variant number", 1000),
]


async def _visit(page: async_api.Page, number: int, until: float, load: Load) -> None:
    """Change a setting, wait for the page, read it for a second or so, and repeat."""
    _, label, n_values = _CHANGES[number % len(_CHANGES)]
    rng, box = random.Random(number), page.get_by_role("spinbutton", name=label, exact=True)
    while time.perf_counter() < until:
        try:
            value = str(rng.randint(2, n_values))
            if value == await box.input_value():
                continue
            await page.evaluate(_MARK)
            start = time.perf_counter()
            await box.fill(value)
            await box.press("Enter")
            done = f"() => ({_REDRAWN})() && ({harness.SETTLED})()"
            await page.wait_for_function(done, polling=100)
            load.waits.append(time.perf_counter() - start)
            load.errors += await page.locator(harness.ERRORS).all_inner_texts()
        except async_api.Error as error:
            load.errors.append(error.message)
        await asyncio.sleep(rng.uniform(0.5, 1.5))


async def _apply_load(server: harness.Server, seconds: float) -> Load:
    load, process = Load(), psutil.Process(server.pid)
    async with async_api.async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=harness.CHROMIUM, args=harness.CHROMIUM_FLAGS
        )
        pages = [await browser.new_page(viewport=harness.DESKTOP) for _ in range(N_VISITORS)]
        for number, page in enumerate(pages):
            page.on("pageerror", lambda error: load.errors.append(error.message))
            await page.goto(f"{server.url}/{_CHANGES[number % len(_CHANGES)][0]}")
            await page.wait_for_function(harness.SETTLED)
        until = time.perf_counter() + seconds
        visits = asyncio.gather(*(_visit(page, n, until, load) for n, page in enumerate(pages)))
        while not visits.done():
            load.memory_mib.append(process.memory_info().rss / 2**20)
            await asyncio.sleep(0.25)
        await visits
    return load


def report_load(seconds: float) -> None:
    with harness.streamlit_run() as server:
        load = asyncio.run(_apply_load(server, seconds))
    print(
        f"{N_VISITORS} visitors for {seconds:g} s made {len(load.waits)} changes, with "
        f"{len(load.errors)} errors. Median wait {statistics.median(load.waits):.1f} s, longest "
        f"{max(load.waits):.1f} s; the browsers share the server's cores.\n"
    )
    print("| Tenth of the run | Server memory, median (MiB) | Peak (MiB) |\n|--:|--:|--:|")
    n = len(load.memory_mib)
    for tenth in range(10):
        samples = load.memory_mib[tenth * n // 10 : (tenth + 1) * n // 10]
        print(f"| {tenth + 1} | {statistics.median(samples):.0f} | {max(samples):.0f} |")
    for error in sorted(set(load.errors)):
        print(f"\nError: {error}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", type=float, metavar="SECONDS", help="run the load test instead")
    if load_seconds := parser.parse_args().load:
        report_load(load_seconds)
    else:
        report_timings()
