"""Genes from GTF, GFF3, BED, or a table of names and positions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import polars as pl

from bmix_core.errors import InputError, Remedy
from bmix_core.io.sources import DEFAULT_LIMITS, Limits, Source
from bmix_core.io.tables.cells import counts, labels
from bmix_core.io.tables.containers import open_table
from bmix_core.io.tables.streams import decoded
from bmix_core.io.tables.table import LINE, check_expansion, check_size
from bmix_core.io.tables.vocabulary import build_named, plain
from bmix_core.io.variants.identity import PLINK_NUMBERS, numbers_mean_letters, tidy_chromosomes
from bmix_core.io.variants.landmarks import build_of_genes

_HEAD = 2**22
_PIECE = 2**18  # stays in the cache
_BATCH = 20_000
_MAX_RECORDS = 5_000_000
_NO_DATA = r"^(#|track\s|browser\s|\s*$)"
_GFF = (
    r"^(?P<chrom>[^\t]+)\t[^\t]*\t(?P<feature>[^\t]+)\t(?P<start>\d+)\t(?P<end>\d+)\t[^\t]*"
    r"\t(?P<strand>[-+.?])\t[^\t]*\t(?P<attributes>.*)"
)
_MAGMA = (
    r"^(?P<id>\S+)\s+(?P<chrom>\S+)\s+(?P<start>\d+)\s+(?P<end>\d+)\s+(?P<strand>[-+])"
    r"\s+(?P<name>\S+)\s*$"
)
_BED = (
    r"^\s*(?P<chrom>\S+)\s+(?P<start>\d[\d.e+]*)\s+(?P<end>\d[\d.e+]*)\s+(?P<name>\S+)"
    r"(?:\s+\S+\s+(?P<strand>[-+]))?"
)
# The most telling first.
_ATTRIBUTES = {
    "name": ("gene_name", "Name", "gene", "gene_symbol"),
    "id": ("gene_id", "ID"),
    "kind": ("gene_type", "gene_biotype", "biotype"),
}
_COLUMNS = {
    "name": "symbol genesymbol hgncsymbol genename externalgenename name2 gene name",
    "id": "ensgene geneid genestableid ensemblgeneid ensemblid phenotypeid targetid id",
    "chrom": "chrom chr chromosome chromosomename chromosomescaffoldname seqname seqnames seqid",
    "start": "start genestart genestartbp startposition txstart chromstart begin tss pos position",
    "end": "end geneend geneendbp endposition txend chromend stop tss pos position",
    "strand": "strand",
    "kind": "biotype genebiotype genetype",
}
_FROM_ZERO = ("txstart", "chromstart")
_WAY = Remedy("give GTF, GFF3, BED with names, or columns gene, chrom, start and end", "genes")


@dataclass(frozen=True, eq=False)
class Genes:
    """`table` has `name`, `id`, `chrom`, `start`, `end`, `strand` (1, -1 or 0) and `is_coding`.

    It is sorted by chromosome and start. Positions count from 1, and both ends are included.
    Where the file does not say which genes code for proteins, all are taken to.
    """

    name: str
    table: pl.DataFrame
    build: str | None


def read_genes(source: Source | Path | str, limits: Limits = DEFAULT_LIMITS) -> Genes:
    """The format is told from the content."""
    source = source if isinstance(source, Source) else Source(source)
    with decoded(source) as (text, _):
        head = text.read(_HEAD).split("\n")
    first = next((line[:2000] for line in head if not re.match(_NO_DATA, line)), "")
    if re.match(_GFF, first):
        rows = _from_gff(source, limits)
    elif re.match(_MAGMA, first):
        rows = _records(source, limits, _MAGMA)
    elif re.match(_BED, first) and not _has_hashed_header(head):
        rows = _records(source, limits, _BED).with_columns(pl.col("start") + 1)
    else:
        rows = _from_table(source, limits)
    table = _tidy(rows)
    if table.is_empty():
        raise InputError(f"{source} holds no gene with a name and a position.", _WAY)
    comments = "".join(line[:500] + "\n" for line in head[:200] if line.startswith("#"))
    return Genes(str(source), table, build_of_genes(table) or build_named(comments))


def _has_hashed_header(head: list[str]) -> bool:
    names = (set(map(plain, line.split("\t"))) for line in head[:200] if line.startswith("#"))
    return any(found & set(_COLUMNS["name"].split()) for found in names)


def _from_gff(source: Source, limits: Limits) -> pl.DataFrame:
    # Genes are one line in fifty of a full annotation, and the rest need no parsing.
    rows = _records(source, limits, _GFF, holding="gene\t")
    rows = rows.filter(pl.col("feature").str.ends_with("gene"))
    if rows.height:
        return rows
    parts = _records(source, limits, _GFF).drop_nulls("transcript")
    return parts.group_by("transcript", "chrom", maintain_order=True).agg(
        pl.min("start"), pl.max("end"), pl.col("strand", *_ATTRIBUTES).drop_nulls().first()
    )


def _attribute(*keys: str) -> pl.Expr:
    """As `key "value";` in GTF, or `key=value;` in GFF3."""
    text = pl.col("attributes").str
    return pl.coalesce(text.extract(rf'(?:^|;) *{key}[ =]"?([^";]+)') for key in keys)


def _records(source: Source, limits: Limits, layout: str, holding: str = "") -> pl.DataFrame:
    """The named groups of `layout`, for each line that holds this text."""
    frames: list[pl.DataFrame] = []
    n_records = 0
    every = chain.from_iterable(_lines_holding(piece, holding) for piece in _pieces(source, limits))
    while (batch := list(islice(every, _BATCH))) or not frames:
        lines = pl.Series(batch, dtype=pl.String)
        lines = lines.filter(~lines.str.contains(_NO_DATA))
        check_size(
            source, Limits(max_rows=_MAX_RECORDS), n_rows=(n_records := n_records + len(lines))
        )
        rows = lines.str.extract_groups(layout).struct.unnest()
        rows = rows.with_columns(start=_positions(rows["start"]), end=_positions(rows["end"]))
        if (is_broken := rows["start"].is_null() | rows["end"].is_null()).any():
            raise InputError(
                f"{source} has a line unlike its first: {lines.filter(is_broken)[0][:80]!r}.",
                Remedy("repair the line"),
                Remedy("get the file again"),
            )
        if layout == _GFF:
            found = {role: _attribute(*keys) for role, keys in _ATTRIBUTES.items()}
            rows = rows.with_columns(**found, transcript=_attribute("transcript_id", "gene_id"))
        frames.append(rows.drop("attributes", strict=False))
    return pl.concat(frames)


def _pieces(source: Source, limits: Limits) -> Iterator[str]:
    """Whole lines, up to the sequences with which GFF3 may end."""
    with decoded(source) as (text, raw):
        n_bytes = 0
        while piece := text.read(_PIECE):
            piece += text.readline(limits.max_line_length)
            n_bytes += len(piece)
            check_size(source, limits, n_bytes=n_bytes)
            check_expansion(source, limits, n_bytes, raw.tell())
            features, sequences, _ = piece.partition("##FASTA") if "#" in piece else (piece, "", "")
            yield features
            if sequences:
                return


def _lines_holding(piece: str, wanted: str) -> list[str]:
    if not wanted:
        return list(filter(None, piece.split("\n")))
    lines, end = [], 0
    while (found := piece.find(wanted, end)) >= 0:
        end = piece.find("\n", found) % (len(piece) + 1)
        lines.append(piece[piece.rfind("\n", 0, found) + 1 : end])
    return lines


def _from_table(source: Source, limits: Limits) -> pl.DataFrame:
    table = open_table(source, limits)
    header = {plain(name): name for name in reversed(table.header)}
    columns = {
        role: header[found[0]]
        for role, names in _COLUMNS.items()
        if (found := [name for name in names.split() if name in header])
    }
    absent = [role for role in ("chrom", "start", "end") if role not in columns]
    if absent or not columns.keys() & {"name", "id"}:
        shown = ", ".join(name[:40] for name in table.header[:15])
        what = [*absent, "name"][0]
        raise InputError(f"{source} has no column for the genes' {what}. It has: {shown}.", _WAY)
    frames, n_records = [], 0
    for frame, _ in table.batches(list(dict.fromkeys(columns.values()))):
        check_size(
            source, Limits(max_rows=_MAX_RECORDS), n_rows=(n_records := n_records + frame.height)
        )
        rows = pl.DataFrame({role: labels(frame[name]) for role, name in columns.items()})
        is_placed = rows["start"].is_not_null() | rows["end"].is_not_null()
        for end in ("start", "end"):
            positions = _positions(rows[end])
            if (is_odd := positions.is_null() & is_placed).any():
                raise InputError(
                    f"{source}, line {frame[LINE].filter(is_odd)[0]:,}, column {columns[end]}: "
                    f"{(rows[end].filter(is_odd)[0] or '')[:40]!r} is not a position.",
                    Remedy("write a whole number of base pairs"),
                )
            rows = rows.with_columns(positions.alias(end))
        frames.append(rows)
    is_from_zero = plain(columns["start"]) in _FROM_ZERO or ".bed" in Path(source.name).suffixes
    return pl.concat(frames).with_columns(pl.col("start") + is_from_zero)


def _positions(cells: pl.Series) -> pl.Series:
    """Null unless a whole number that a position can be."""
    values = pl.Series(counts(cells))
    whole = values.cast(pl.UInt32, strict=False).cast(pl.Int64)
    return whole.set(whole != values, None)


def _tidy(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each gene: those of one name that overlap, as transcripts do, become one."""
    absent = [name for name in ("name", "id", "strand", "kind") if name not in rows.columns]
    rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    chrom = tidy_chromosomes(rows["chrom"])
    if numbers_mean_letters(set(chrom.unique())):
        chrom = chrom.replace(PLINK_NUMBERS)
    strand = pl.col("strand").str
    rows = rows.select(
        name=pl.coalesce(labels(rows["name"]), "id"),
        id="id",
        chrom=chrom.replace("XY", "X"),
        start=pl.min_horizontal("start", "end"),
        end=pl.max_horizontal("start", "end"),
        strand=pl.when(strand.contains("^[-−]"))
        .then(-1)
        .when(strand.contains("^[+1]"))
        .then(1)
        .otherwise(0),
        is_coding=pl.col("kind").str.contains("(?i)^protein.coding").fill_null(False),
    ).drop_nulls(["name", "chrom", "start"])
    is_other = (pl.col("name") != pl.col("name").shift()) | (
        pl.col("chrom") != pl.col("chrom").shift()
    )
    # An offset for each name lets one running maximum serve them all.
    offset = is_other.fill_null(True).cum_sum().cast(pl.Int64) * 2**33
    is_new = offset + pl.col("start") > (offset + pl.col("end")).cum_max().shift(fill_value=0)
    return (
        rows.sort("name", "chrom", "start", "end", "id")
        .group_by(gene=is_new.cum_sum())
        .agg(
            pl.first("name", "id", "chrom", "start"),
            pl.max("end"),
            pl.first("strand"),
            pl.col("is_coding").any(),
        )
        .drop("gene")
        .with_columns(pl.col("is_coding") | ~pl.col("is_coding").any())
        .sort("chrom", "start", "end", "name")
    )
