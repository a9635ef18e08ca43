"""Telling a human genome build from where well-known variants and genes lie."""

import polars as pl

HUMAN_BUILDS = ("GRCh37", "GRCh38")
OTHER_BUILD = "a build other than GRCh37 and GRCh38"
# Variants that most studies have, each inside its gene.
LANDMARKS = pl.DataFrame(
    [
        ("rs1801133", "MTHFR", "1", 11_856_378, 11_796_321),
        ("rs2476601", "PTPN22", "1", 114_377_568, 113_834_946),
        ("rs1260326", "GCKR", "2", 27_730_940, 27_508_073),
        ("rs4402960", "IGF2BP2", "3", 185_511_687, 185_793_899),
        ("rs13107325", "SLC39A8", "4", 103_188_709, 102_267_552),
        ("rs12916", "HMGCR", "5", 74_656_539, 75_360_714),
        ("rs10455872", "LPA", "6", 161_010_118, 160_589_086),
        ("rs1799983", "NOS3", "7", 150_696_111, 150_999_023),
        ("rs328", "LPL", "8", 19_819_724, 19_962_213),
        ("rs7903146", "TCF7L2", "10", 114_758_349, 112_998_590),
        ("rs174547", "FADS1", "11", 61_570_783, 61_803_311),
        ("rs3184504", "SH2B3", "12", 111_884_608, 111_446_804),
        ("rs144848", "BRCA2", "13", 32_906_729, 32_332_592),
        ("rs28929474", "SERPINA1", "14", 94_844_947, 94_378_610),
        ("rs16969968", "CHRNA5", "15", 78_882_925, 78_590_583),
        ("rs708272", "CETP", "16", 56_996_288, 56_962_376),
        ("rs1042522", "TP53", "17", 7_579_472, 7_676_154),
        ("rs429358", "APOE", "19", 45_411_941, 44_908_684),
        ("rs1800961", "HNF4A", "20", 43_042_364, 44_413_724),
        ("rs1051266", "SLC19A1", "21", 46_957_794, 45_537_880),
        ("rs4680", "COMT", "22", 19_951_271, 19_963_748),
        ("rs738409", "PNPLA3", "22", 44_324_727, 43_928_847),
    ],
    schema=["variant", "name", "chrom", *HUMAN_BUILDS],
    orient="row",
)
# Builds move a variant by less than this. One that is farther off has a made-up rsID.
_MOST_SHIFT = 10_000_000
# Without IDs, one variant in 300 of a dense study lies at a landmark by chance.
_LEAST_LEAD = 3


def build_of_variants(variants: pl.DataFrame) -> str | None:
    """From a table with `variant`, `chrom` and `pos`; None if it cannot be told."""
    positions = pl.concat(LANDMARKS[build] for build in HUMAN_BUILDS)
    is_named = pl.col("variant").is_in(LANDMARKS["variant"].implode())
    found = (
        variants.lazy()
        .filter(is_named | pl.col("pos").is_in(positions.implode()))
        .select("variant", pl.col("chrom").cast(pl.String), "pos")
        .unique()
        .collect()
    )
    named = found.join(LANDMARKS, on=["variant", "chrom"]).filter(
        (pl.col("pos") - pl.col("GRCh37")).abs() < _MOST_SHIFT
    )
    is_there = {build: (pl.col("pos") - pl.col(build)).abs() <= 1 for build in HUMAN_BUILDS}
    by_name = _leader(named, is_there, 1) or (OTHER_BUILD if named.height > 1 else None)
    return by_name or _leader(found.join(LANDMARKS, on="chrom"), is_there, _LEAST_LEAD)


def build_of_genes(genes: pl.DataFrame) -> str | None:
    """From a table with `name`, `chrom`, `start` and `end`; None if it cannot be told."""
    known = genes.join(LANDMARKS, on=["name", "chrom"])
    holds = {build: pl.col(build).is_between("start", "end") for build in HUMAN_BUILDS}
    # On any other build, a long gene still holds a landmark now and then.
    return _leader(known, holds, max(1, known.height // 2))


def _leader(rows: pl.DataFrame, fits: dict[str, pl.Expr], lead: int) -> str | None:
    counts = {build: rows.filter(fit).height for build, fit in fits.items()}
    behind, ahead = sorted(counts, key=counts.__getitem__)
    return ahead if counts[ahead] >= counts[behind] + lead else None
