from dataclasses import replace

import polars as pl
import pytest

from bmix_core import Request, fit
from bmix_core.analysis import api
from bmix_core.analysis.genes import check_genes, find_gene, genes_within, with_genes
from bmix_core.errors import InputError
from bmix_core.figures.genes import add_gene_track
from bmix_core.figures.theme import axis, figure
from bmix_core.io.associations import read_associations
from bmix_core.io.genes import read_genes
from bmix_core.io.sources import Source
from bmix_core.io.variants.landmarks import LANDMARKS, build_of_variants
from testkit.your_data import trait_files


def genes_of(table):
    return read_genes(Source("genes.csv", data=table.write_csv().encode()))


@pytest.fixture
def genes(rng):
    start = rng.integers(1, 100_000, 300)
    columns = {
        "gene": [f"g{number}" for number in range(300)],
        "gene_id": [f"ENSG{number}.2" for number in range(300)],
        "chrom": rng.choice(["chr1", "chr2", "chrX"], 300),
        "start": start,
        "end": start + rng.exponential(2000, 300).astype(int),
        "biotype": rng.choice(["protein_coding", "lncRNA"], 300),
    }
    return genes_of(pl.DataFrame(columns))


def test_names_match_a_naive_search(genes, rng):
    pos = rng.integers(3000, 120_000, 400)
    loci = pl.DataFrame({"chrom": rng.choice(["1", "chr2", "23", "7"], 400), "pos": pos})
    loci = loci.with_columns(start=pos - rng.integers(0, 3000, 400), end=pos + 500)
    coding = genes.table.filter("is_coding").rows(named=True)
    for locus in with_genes(loci.cast({"chrom": pl.Categorical}), genes).iter_rows(named=True):
        chrom = {"chr2": "2", "23": "X"}.get(locus["chrom"], locus["chrom"])
        own = [gene for gene in coding if gene["chrom"] == chrom]
        ranks = [
            (
                max(g["start"] - locus["pos"], locus["pos"] - g["end"], 0),
                g["end"] - g["start"],
                g["name"],
            )
            for g in own
        ]
        distance, _, nearest = min(ranks, default=(None,) * 3)
        inside = [
            g["name"] for g in own if g["start"] <= locus["end"] and g["end"] >= locus["start"]
        ]
        assert (locus["nearest_gene"], locus["gene_distance"]) == (nearest, distance)
        assert locus["genes"] == (",".join(inside) or None)


def test_no_loci_and_loci_with_no_position(genes):
    schema = {"chrom": pl.String, "pos": pl.Int64, "start": pl.Int64, "end": pl.Int64}
    loci = pl.DataFrame([(None, 5, 5, 5), ("1", None, None, None)], schema, orient="row")
    assert with_genes(loci, genes)["nearest_gene"].to_list() == [None, None]
    assert with_genes(loci.clear(), genes).shape == (0, 7)


def test_a_gene_is_found_by_name_or_id(genes):
    chrom, start, end = genes.table.filter(name="g7").select("chrom", "start", "end").row(0)
    for text in ("G7 ", "ensg7", "ENSG7.5"):
        assert find_gene(genes, text, flank=0) == [f"{chrom}:{start}-{end}"]
    assert find_gene(genes, "g7.*") == []


def test_another_build_is_refused_and_an_unknown_one_is_said_to_be(genes):
    on_37 = LANDMARKS.select("variant", "chrom", pos="GRCh37")
    nameless = on_37.with_columns(variant=pl.format("v{}", pl.int_range(pl.len())))
    unknown = nameless.with_columns(pl.col("pos") + 1000)
    genes_38 = replace(genes, build="GRCh38")
    assert check_genes(replace(genes, build="GRCh37"), on_37) == ()
    for variants, stated in (
        (on_37.head(1), None),
        (nameless, None),
        (unknown, "GRCh37"),
        (on_37.with_columns(pl.col("pos") - 5000), None),
    ):
        with pytest.raises(InputError, match="are on GRCh38, but"):
            check_genes(genes_38, variants, stated)
    assert "build of the input could not" in check_genes(genes_38, unknown)[0]
    assert "build of genes.csv could not" in check_genes(genes, on_37)[0]
    with pytest.raises(InputError, match="no gene on the input's chromosomes"):
        check_genes(genes, on_37.with_columns(chrom=pl.lit("2L")))


def test_the_build_of_real_studies_is_told(public_data):
    data = read_associations([public_data / "chr22_gwas" / "scz_pgc2_chr22.txt.gz"])
    assert build_of_variants(data.variants) == "GRCh37"
    mice = read_associations([public_data / "mice" / "mice.HDL.glm.linear.gz"])
    assert build_of_variants(mice.variants) is None


def test_the_track_goes_beneath_the_panels_and_shows_every_gene(genes):
    near = genes_within(genes, "chr23", 20_000, 50_000)
    assert near.height > 20 and set(near["chrom"]) == {"X"}
    near = near.with_columns(name="<" + pl.col("name"))
    chart = figure([{"x": [0.02, 0.05], "y": [1, 2]}], yaxis=axis("P"))
    add_gene_track(chart, near, 20_000, 50_000)
    assert chart.layout.yaxis2.domain[1] < chart.layout.yaxis.domain[0]
    assert chart.layout.xaxis.anchor == "y2"
    _, coding, other, labels = chart.data
    assert len(coding.x) + len(other.x) == 3 * near.height
    assert all("&lt;g" in text for text in (*labels.text, *coding.hovertext))


def test_wrong_genes_stop_a_fit_as_soon_as_they_are_read(tmp_path, monkeypatch):
    (tmp_path / "genes.csv").write_text("gene,chrom,start,end\nA,2L,1,5\n")
    files = [Source(name, data=data) for name, data in trait_files("AB").items()]
    opened, steps = api.open_references(Request(inputs=files, genes=tmp_path / "genes.csv")), []
    opened["genes"].result()
    monkeypatch.setattr(api, "open_references", lambda *_: opened)
    with pytest.raises(InputError, match="no gene on the input's chromosomes"):
        fit(read_associations(files), progress=lambda step, _: steps.append(step))
    assert "Computing posteriors" not in steps
