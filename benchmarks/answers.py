"""What questions, genes, QTLs and figures cost in Python, by the command and in the dashboard.

python -m benchmarks.answers [--rows 10000 1000000] [--geuvadis FOLDER [--rscript RSCRIPT]]
"""

import argparse
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from isal import igzip

import bmix_core
from benchmarks.commands import command_seconds
from benchmarks.timing import seconds
from benchmarks.validate_qtls import coloc_abf
from testkit import browser as harness
from testkit import qtl_checks as qtl
from testkit import your_data
from testkit.synthetic import Scenario, draw

QUESTION = "path=T4 and (T1 or T2)"
VARIANTS_PER_GENE = 500
CHROMOSOME = 130_000_000
# As in GENCODE, whose lines are about as long.
N_GENES, LINES_PER_GENE = 63_000, 54
FILLER = 'transcript_type "protein_coding"; level 2; tag "basic"; tag "Ensembl_canonical"; ' * 4


def write_gtf(path: Path, lines_per_gene: int) -> None:
    with igzip.open(path, "wt") as file:
        for gene in range(N_GENES):
            start = 1 + gene // 22 * 45_000
            kind = "lncRNA" if gene % 3 else "protein_coding"
            about = f'gene_id "ENSG{gene:011}.1"; gene_type "{kind}"; gene_name "G{gene}";'
            for line in range(lines_per_gene):
                more = f' exon_id "ENSE{hash((gene, line)) % 10**11}"; {FILLER}' if line else ""
                place = f"{'exon' if line else 'gene'}\t{start + 311 * line}\t{start + 30_000}"
                file.write(f"chr{gene % 22 + 1}\tX\t{place}\t.\t+\t.\t{about}{more}\n")


def write_inputs(n_rows: int, folder: Path) -> None:
    """The same four traits, as variants and as pairs of a variant and a gene."""
    data = draw(Scenario(n_traits=4, n_variants=n_rows, specific=0.02, shared=0.03), seed=1)
    chrom, pos = np.divmod(np.arange(n_rows) * (22 * CHROMOSOME // n_rows), CHROMOSOME)
    columns = {"variant": [f"v{row}" for row in range(n_rows)], "chrom": chrom + 1, "pos": pos + 1}
    for trait in range(4):
        columns |= {
            f"{kind}_T{trait + 1}": getattr(data, kind)[:, trait] for kind in ("beta", "se")
        }
    table = pl.DataFrame(columns)
    genes = "g" + pl.Series(np.arange(n_rows) // VARIANTS_PER_GENE).cast(pl.String)
    for name, rows in (("variants", table), ("pairs", table.with_columns(gene_id=genes))):
        rows.write_csv(folder / f"{name}.tsv", separator="\t", float_precision=6)


def outside_the_browser(folder: Path, files: list[Path], **options) -> list[float]:
    """From the files to a result in Python, and to a folder with a report by the command."""
    words = [str(word) for name, value in options.items() for word in (f"--{name}", value)]
    words = ["fit", *map(str, files), *words, "--out", "out"]

    def in_python() -> None:
        bmix_core.fit(bmix_core.read_associations(files), **options)

    return [
        seconds(in_python, 3),
        min(command_seconds(words, str(folder)) for _ in range(3)),
    ]


@contextmanager
def fitted_page(browser, url: str, files: list[Path], panel=()):
    """The page, and the seconds from the upload to its findings."""
    page = harness.new_page(browser)
    page.set_default_timeout(600_000)
    page.goto(url + your_data.LINK)
    harness.settle(page)
    if panel:
        your_data.upload(page, panel, "ld")
        page.locator('[class*="st-key-remove-ld"]').first.wait_for()
    yield page, seconds(lambda: (your_data.upload(page, files), your_data.finding(page)))
    page.context.close()


def add_genes(page, file: Path) -> None:
    your_data.upload(page, [file], "genes")
    page.locator(".st-key-copyable-command code", has_text=file.name).wait_for(state="attached")
    harness.settle(page)


def ask(page) -> None:
    your_data.ask(page, QUESTION)
    page.get_by_text("Question path").first.wait_for()
    harness.settle(page)


def features(folder: Path, open_page):
    """In the dashboard, what is added to a finished fit is timed alone."""
    files = [folder / "variants.tsv"]
    timed = partial(outside_the_browser, folder, files)
    with open_page(files) as (page, first):
        result = bmix_core.fit(bmix_core.read_associations(files))
        drawn = seconds(lambda: bmix_core.as_vectors(bmix_core.plot_manhattan(result)).to_json())
        chart = page.locator(".st-key-manhattan .js-plotly-plot")
        saved = seconds(lambda: your_data.saved_svg(page, chart))
        your_data.open_view(page, "Questions")
        asked = seconds(lambda: ask(page))
    yield "The fit alone", *timed(), first
    yield "With a question", *timed(question=QUESTION), asked
    for title, name in (("63,000 genes", "genes.gtf.gz"), ("a full GTF", "full.gtf.gz")):
        with open_page(files) as (page, _):
            your_data.open_view(page, "Download")
            added = seconds(partial(add_genes, page, folder / name))
        yield f"With {title}", *timed(genes=folder / name), added
    with open_page([folder / "pairs.tsv"]) as (_, first):
        pass
    yield (
        "As QTLs, with a row per gene",
        *outside_the_browser(folder, [folder / "pairs.tsv"]),
        first,
    )
    yield "The Manhattan plot as vectors", drawn, None, saved


def colocalisation(folder: Path, open_page, arguments):
    """A simulated GWAS against the genes of GEUVADIS, with and without its genotypes as a panel."""
    for n_genes, every in ((30, 5), (None, 1)):
        cohort, rng = qtl.load_cohort(arguments.geuvadis, n_genes, every), np.random.default_rng(1)
        expression, causal = qtl.simulated_expression(cohort, rng)
        gwas, pairs = qtl.simulated_gwas(cohort, causal, rng)[0], qtl.scan(cohort, expression[0])
        files = qtl.written(folder, gwas=gwas, lcl=pairs)
        title = f"GWAS and {len(cohort.genes)} genes"
        panel = [cohort.prefix.with_suffix(suffix) for suffix in (".bed", ".bim", ".fam")]
        for words, options in (("", {}), (", with a panel", {"ld": cohort.prefix})):
            with open_page(files, panel if options else ()) as (_, first):
                pass
            yield title + words, pairs.height, *outside_the_browser(folder, files, **options), first
        if arguments.rscript:
            peer = seconds(partial(coloc_abf, pairs, gwas, folder, arguments.rscript))
            yield f"{title}, by coloc.abf", pairs.height, None, peer, None


def show(title: str, n_rows: int, *times: float | None) -> None:
    cells = ("" if one is None else f"{one:.2f} s" for one in times)
    print(f"| {title} | {n_rows:,} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[10_000, 1_000_000])
    parser.add_argument("--geuvadis", type=Path, help="the folder of geuvadis_chr22.bed")
    parser.add_argument("--rscript", help="with coloc installed")
    arguments = parser.parse_args()
    print("| Work | Rows | Python | Command | Dashboard |\n|---|--:|--:|--:|--:|")
    with (
        tempfile.TemporaryDirectory() as name,
        harness.bmix_app() as server,
        harness.chromium() as browser,
    ):
        folder, open_page = Path(name), partial(fitted_page, browser, server.url)
        if arguments.rows:
            write_gtf(folder / "genes.gtf.gz", 1)
            write_gtf(folder / "full.gtf.gz", LINES_PER_GENE)
        for n_rows in arguments.rows:
            write_inputs(n_rows, folder)
            for title, *times in features(folder, open_page):
                show(title, n_rows, *times)
        for row in colocalisation(folder, open_page, arguments) if arguments.geuvadis else ():
            show(*row)


if __name__ == "__main__":
    main()
