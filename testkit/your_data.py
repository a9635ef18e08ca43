"""Using the Your data page and its report, for the browser tests and the uploads benchmark."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from bmix_core.simulation.genomes import write_genome
from bmix_core.simulation.real_ld import simulate_loci
from testkit import browser as harness

LINK = "/your_data"
HOSTILE_GENE = "<img/src=x/onerror=window.attacked=1>"
SLOW_FITS = """
import time
from bmix_core.analysis import api
def slowly(*given, progress, run=api.run):
    for step in range(7):
        progress("Taking its time", step / 7)
        time.sleep(0.1)
    return run(*given, progress=progress)
api.run = slowly
"""
"""A server's prelude that leaves time for an edit during each fit."""


def trait_files(traits, *, n=600, rows=slice(None), seed=0):
    """One file for each trait. Every tenth variant affects them all."""
    rng = np.random.default_rng(seed)
    index = np.arange(n)
    effects = np.where(index % 10 == 0, rng.choice([-1, 1], n) * rng.uniform(6, 8, n), 0)
    sites = {"variant": [f"rs{row}" for row in index], "chrom": 1 + 3 * index // n}
    sites |= {"pos": 30_000 * (index + 1), "effect_allele": "A", "other_allele": "G"}
    files = {}
    for trait in traits:
        se = rng.uniform(0.09, 0.11, n)
        table = pl.DataFrame(sites | {"beta": se * (effects + rng.standard_normal(n)), "se": se})
        files[f"{trait}.tsv"] = table[rows].write_csv(separator="\t").encode()
    return files


@cache
def genome_files(n_regions=6, region_size=80):
    """Two traits' results with real LD, their panel, and a gene at every tenth variant."""
    kinds = (0, 0.2, 0, 0.2, 0, 0.4, 0.2)
    genome = simulate_loci(n_regions=n_regions, region_size=region_size, kinds=kinds, seed=3)
    with tempfile.TemporaryDirectory() as folder:
        write_genome(genome, Path(folder))
        results, panel = (
            {path.name: path.read_bytes() for path in sorted(Path(folder).glob(pattern))}
            for pattern in ("trait*", "panel.*")
        )
    name = (
        pl.when(pl.col("chrom") == "1")
        .then(pl.lit(HOSTILE_GENE))
        .otherwise("G" + pl.col("variant"))
    )
    genes = genome.variants[::10].select("chrom", start="pos", end=pl.col("pos") + 5000, name=name)
    return results, panel, {"genes.tsv": genes.write_csv(separator="\t").encode()}


def control(page, name):
    """The input of a request's field. Options are unfolded if it lies there."""
    field = page.locator(f".st-key-your-{name} input").first
    field.wait_for(state="attached")
    folded = page.locator(f"details:not([open]):has(.st-key-your-{name}) > summary")
    if folded.count():
        folded.click()
    return field


def trait_name(page, place):
    return page.locator('[class*="st-key-trait-name-"] input').nth(place)


def type_in(field, text):
    field.fill(text)
    field.press("Enter")


def pick(page, name, label):
    field = control(page, name)
    field.scroll_into_view_if_needed()
    page.wait_for_timeout(200)  # A list of options closes when the page scrolls.
    field.click()
    page.get_by_role("option", name=label, exact=True).click()


def command(page):
    return page.locator(".st-key-copyable-command code").inner_text()


def upload(page, files, slot="inputs"):
    """`files` holds paths, or pairs of a name and its bytes."""
    given = [
        {"name": file[0], "mimeType": "text/plain", "buffer": file[1]}
        if isinstance(file, tuple)
        else file
        for file in files
    ]
    page.locator(f'[class*="st-key-upload-{slot}-"] input[type=file]').first.set_input_files(given)


def finding(page):
    """The headline, once the analysis and its first view are shown."""
    page.locator(".st-key-your-view").wait_for()
    harness.settle(page)
    return page.locator(".st-key-finding").inner_text().replace("\u2060", "")


def open_view(page, name):
    harness.settle(page)  # Until a run ends, old controls stand beside their replacements.
    page.locator(".st-key-your-view").get_by_text(name, exact=True).click()
    page.locator(f".st-key-view-{name.lower().replace(' ', '-')}").wait_for()
    harness.settle(page)


def download(page, label):
    """Click the first download button whose label holds `label`, and return the file's path."""
    with page.expect_download() as started:
        page.get_by_test_id("stDownloadButton").filter(has_text=label).get_by_role(
            "button"
        ).first.click()
    path = started.value.path()
    return path.rename(path.with_name(f"{path.name}-{started.value.suggested_filename}"))


def ask(page, question):
    harness.settle(page)
    type_in(page.locator('[class*="st-key-your-draft-"] input'), question)


def saved_svg(page, chart):
    """Click a chart's camera button, and return what it saves."""
    chart.hover()
    with page.expect_download() as started:
        chart.locator(".modebar-btn").first.click()
    assert started.value.suggested_filename.endswith(".svg")
    return started.value.path().read_text()


def read(page, report):
    """Open a report, and wait until its last chart is drawn."""
    page.goto(report.as_uri())
    page.locator("body[data-drawn]").wait_for()
