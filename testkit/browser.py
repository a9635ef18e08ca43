"""A real server and a real browser, for the browser tests and the dashboard benchmark."""

import http.client
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
DESKTOP = {"width": 1360, "height": 900}
PHONE = {"width": 390, "height": 844}
PATIENCE_MS = 40_000
CHART = ".js-plotly-plot .main-svg"
ERRORS = '[data-testid="stException"], [data-testid="stAlertContentError"]'
SETTLED = """() => document.querySelector('h1, [data-testid="stException"]')
    && document.querySelector('[data-test-script-state="notRunning"]')
    && !document.querySelector('[data-testid="stSkeleton"], [data-stale="true"]')
    && [...document.querySelectorAll('[data-testid="stPlotlyChart"]')]
        .every(chart => chart.querySelector('.main-svg'))"""

expect.set_options(timeout=PATIENCE_MS)


@dataclass
class Server:
    url: str
    pid: int


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def streamlit_run():
    """`streamlit run app.py`: how the app is deployed, with a shared server's limits."""
    port = free_port()
    command = ["-m", "streamlit", "run", "app.py", "--server.headless=true"]
    with serving(
        [sys.executable, *command, "--server.address=127.0.0.1", f"--server.port={port}"], port
    ) as server:
        yield server


@contextmanager
def bmix_app(*, allow_paths=False, prelude=""):
    """What `bmix app` starts. `prelude` is code to run first in the server's process."""
    port = free_port()
    code = f"from bmix_core.cli.launcher import launch; launch({port}, allow_paths={allow_paths})"
    with serving([sys.executable, "-c", f"{prelude}\n{code}"], port) as server:
        yield server


@contextmanager
def serving(command, port, **options):
    """Run a server's command until the block ends."""
    screenless = {k: v for k, v in os.environ.items() if not k.endswith("DISPLAY")}
    options = {"cwd": ROOT, "env": screenless | {"BROWSER": "true"}} | options
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        try:
            _wait_until_healthy(process, port)
            yield Server(f"http://127.0.0.1:{port}", process.pid)
        finally:
            process.kill()
            process.wait()
            log.seek(0)
            print(log.read(), end="", file=sys.stderr)


def _wait_until_healthy(process, port):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while process.poll() is None and time.monotonic() < deadline:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
        try:
            connection.request("GET", "/_stcore/health")
            if connection.getresponse().status == 200:
                return
        except OSError:
            pass
        finally:
            connection.close()
        time.sleep(0.05)
    raise RuntimeError("The server did not start.")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)


def chromium_or_skip():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    return chromium()


def new_page(browser, **options):
    """A new visitor, who shares no cookies or storage with any other."""
    page = browser.new_context(**{"viewport": DESKTOP} | options).new_page()
    page.set_default_timeout(PATIENCE_MS)
    return page


def slow_down(page, times):
    page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": times})


def settle(page):
    """Wait until the page has a title, its script has ended and its charts are drawn."""
    page.wait_for_function(SETTLED)
    assert page.get_by_test_id("stException").count() == 0, "See the server's log."


def type_number(page, label, value):
    field = page.get_by_role("spinbutton", name=label, exact=True).first
    field.fill(str(value))
    field.press("Enter")


def click_point(page, chart_key):
    """Click the rightmost point of a scatter, and return its custom data."""
    chart = page.locator(f".st-key-{chart_key} .js-plotly-plot")
    chart.scroll_into_view_if_needed()
    x, y, data = chart.evaluate(
        """chart => {
            const {xaxis, yaxis} = chart._fullLayout, box = chart.getBoundingClientRect();
            const [x, y, data] = chart._fullData.filter(trace => trace.customdata)
                .flatMap(t => Array.from(t.x, (x, i) => [x, t.y[i], t.customdata[i]]))
                .reduce((a, b) => b[0] > a[0] ? b : a);
            const pixel = (axis, value) => axis._offset + axis.l2p(value);
            return [box.x + pixel(xaxis, x), box.y + pixel(yaxis, y), data];
        }"""
    )
    page.mouse.move(x, y)
    chart.locator(".hovertext").first.wait_for()
    page.mouse.click(x, y)
    return data
