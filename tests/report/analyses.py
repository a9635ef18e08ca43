"""Small analyses with known truth, and a reader for their reports."""

import json
from functools import cache
from html.parser import HTMLParser

import numpy as np
import polars as pl

from bmix_core.analysis.api import run
from bmix_core.analysis.request import Request
from bmix_core.io.file_set import FileSet
from bmix_core.io.sources import Source
from bmix_core.simulation.study import simulate
from testkit.your_data import genome_files

HOSTILE = (
    "</script><script>window.attacked=1</script>",
    "<img src=x onerror=window.attacked=1>",
    "[link](http://example.invalid) **bold** $x$ :red[a] %{x} {{7*7}}",
)
HOSTILE_ID = "<a href='http://example.invalid'>=1+1</a>"


def wide_table(traits=("A", "B"), *, n=600, n_shared=40, positions=True, first_id="rs0", seed=0):
    """Every tenth variant, up to `n_shared` of them, affects all traits; the first most of all."""
    rng = np.random.default_rng(seed)
    effects = np.zeros((n, len(traits)))
    effects[: 10 * n_shared : 10] = rng.choice([-1, 1], (n_shared, 1)) * rng.uniform(5, 8)
    effects[0] *= 2
    beta = 0.1 * (effects + rng.standard_normal(effects.shape))
    columns = {"variant": [first_id, *(f"rs{row}" for row in range(1, n))]}
    if positions:
        chrom, place = np.divmod(np.arange(n), n // 3)
        columns |= {"chrom": chrom + 1, "pos": 30_000 * (place + 1)}
    for index, trait in enumerate(traits):
        columns |= {f"beta_{trait}": beta[:, index], f"se_{trait}": np.full(n, 0.1)}
    return pl.DataFrame(columns)


def linked_study():
    """Genotypes in LD blocks, with two causal variants."""
    return simulate(
        n_variants=60, n_individuals=1000, ld_block_size=10, ld_correlation=0.9, n_causal=2
    )


def tsv(table):
    return table.write_csv(separator="\t").encode()


def analyse(table, **options):
    return run(Request(inputs=(Source("table.tsv", data=tsv(table)),), **options))


@cache
def fine_mapped():
    """With a panel, genes and a question."""
    results, panel, (genes,) = (
        tuple(Source(name, data=data) for name, data in files.items()) for files in genome_files()
    )
    ld, question = FileSet("panel", panel), "first=trait1"
    return run(Request(inputs=results, ld=ld, genes=genes, question=question))


class Report(HTMLParser):
    """The visible `text`, the `tags` with their attributes, and the `figures` by name."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.figures, self._text, self._inside = [], {}, [], None
        self.feed(html)
        self.text = " ".join(" ".join(self._text).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._inside = tag

    def handle_endtag(self, tag):
        self._inside = None

    def handle_data(self, data):
        if self._inside not in ("script", "style"):
            self._text.append(data)
        elif self.tags[-1][1].get("type") == "application/json":
            self.figures[self.tags[-2][1]["id"].removeprefix("chart-")] = json.loads(data)
