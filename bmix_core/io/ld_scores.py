"""Published LD scores in LDSC's layout: `1.l2.ldscore.gz` with `1.l2.M_5_50`, and so on."""

import glob
import re
from pathlib import Path

import numpy as np
import polars as pl

from bmix_core.errors import InputError, Remedy
from bmix_core.io.associations.blocks import with_all_columns
from bmix_core.io.file_set import FileSet, Prefix
from bmix_core.io.sources import DEFAULT_LIMITS, Limits, Source
from bmix_core.io.tables.cells import categories, checked_numbers, counts, labels, numbers
from bmix_core.io.tables.containers import open_table
from bmix_core.io.tables.table import check_size
from bmix_core.io.variants.identity import SCHEMA, tidy_chromosomes
from bmix_core.io.variants.matching import locate
from bmix_core.model.data.sites import to_places
from bmix_core.model.ld.scores import LdScores

_SCORES = re.compile(r"\.l2\.ldscore(\.gz)?$", re.IGNORECASE)
_ANY_PART = re.compile(r"\.l2(\.ldscore(\.gz)?|\.M(_5_50)?)?$", re.IGNORECASE)
_COUNTS = (".l2.m_5_50", ".l2.m")
# Of partitioned scores, the annotation that holds all variants.
_SCORE_COLUMNS = ("L2", "BASEL2", "BASE")
_LEAST_SHARED = 0.02
_WAY = Remedy("give the folder, or the common start, of LDSC's .l2.ldscore.gz files", "ld_scores")


class LdScoreFiles:
    """Opening reads and checks the files, so do it before any long work.

    The prefix is a folder, one file, or the files' common start. The chromosome follows it, or
    stands in the place of `@`.
    """

    def __init__(self, prefix: Prefix, limits: Limits = DEFAULT_LIMITS) -> None:
        self.name = str(prefix)
        files = prefix.files if isinstance(prefix, FileSet) else _on_disk(str(prefix))
        by_name = {str(file).lower(): file for file in files}
        # A table that was unpacked beside its archive counts once.
        tables = {
            _SCORES.sub("", name): by_name[name] for name in sorted(by_name) if _SCORES.search(name)
        }
        if not tables:
            raise InputError(f"No LD scores were found at {self.name}.", _WAY)
        parts: list[pl.DataFrame] = []
        sizes = []
        for stem, file in tables.items():
            parts.append(_read_scores(file, limits).with_columns(part=len(parts)))
            sizes.append(_read_count(file, [by_name.get(stem + end) for end in _COUNTS]))
            check_size(file, limits, n_rows=sum(part.height for part in parts))
        self._table, self._sizes = pl.concat(parts), np.array(sizes)
        if self._table.select("chrom", "part").n_unique() > self._table["chrom"].n_unique():
            raise InputError(f"{self.name} holds several sets of LD scores.", _WAY)

    def align(self, variants: pl.DataFrame) -> LdScores:
        """The scores of the rows of `variants`, which are found by ID or else by position.

        Raises:
            InputError: If too few are found.
        """
        own = variants.select(pl.selectors.by_name("variant", "chrom", "pos", require_all=False))
        target = locate(_identity(self._table), _identity(own)).target
        rows = np.flatnonzero(target >= 0)
        if len(rows) <= _LEAST_SHARED * min(variants.height, self._table.height):
            raise InputError(
                f"Only {len(rows):,} of the input's {variants.height:,} variants are among the "
                f"{self._table.height:,} with LD scores in {self.name}, by ID or position. The "
                f"input starts with {own['variant'][0]} and the scores with "
                f"{self._table['variant'][0]}.",
                Remedy("give the input rsIDs"),
                Remedy("use scores of its species and genome build", "ld_scores"),
            )
        found = self._table[target[rows]]
        places = to_places(found["chrom"].to_physical().to_numpy(), found["pos"].to_numpy())
        order = np.argsort(places, kind="stable")
        scores = found["score"].to_numpy()[order]
        n_variants = self._sizes[found["part"].unique().to_numpy()].sum()
        return LdScores(rows[order], places[order], scores, np.maximum(scores, 1), n_variants)


def _identity(rows: pl.DataFrame) -> pl.DataFrame:
    return with_all_columns(rows).select(*SCHEMA).cast({"chrom": pl.String}).cast(pl.Schema(SCHEMA))


def _on_disk(prefix: str) -> tuple[Source, ...]:
    stem = glob.escape(_ANY_PART.sub("", prefix))
    chromosomes = ("[0-9X]", "[0-9][0-9]")
    head, _, tail = (stem if "@" in stem else f"{stem}@").rpartition("@")
    for stems in ([stem], [head + chrom + tail for chrom in chromosomes], [f"{stem}/*"]):
        found = [Path(path) for one in stems for path in glob.glob(f"{one}.l2.*")]  # noqa: PTH207
        if any(_SCORES.search(path.name) for path in found):
            return tuple(map(Source, found))
    return ()


def _read_scores(source: Source, limits: Limits) -> pl.DataFrame:
    table = open_table(source, limits)
    header = {name.upper(): name for name in table.header}
    score = next((name for name in _SCORE_COLUMNS if name in header), "L2")
    if absent := [name for name in ("CHR", "SNP", "BP", score) if name not in header]:
        raise InputError(f"{source} has no column {absent[0]}, so it holds no LD scores.", _WAY)
    chrom, variant, pos, score = (header[name] for name in ("CHR", "SNP", "BP", score))
    rows = pl.concat(
        pl.DataFrame(
            {
                "variant": labels(frame[variant]),
                "chrom": categories(frame[chrom], tidy_chromosomes),
                "pos": pl.Series(counts(frame[pos])).cast(pl.UInt32, strict=False),
                "score": checked_numbers(source, frame, score),
            }
        )
        for frame, _ in table.batches([chrom, variant, pos, score])
    )
    rows = rows.drop_nulls(["chrom", "pos"]).filter(pl.col("score").is_finite())
    if rows.is_empty():
        raise InputError(f"{source} has no row with a position and a score.", _WAY)
    return rows


def _read_count(scores: Source, candidates: list[Source | None]) -> float:
    """The number of common variants that the scores sum over."""
    source = next(filter(None, candidates), None)
    if source is None:
        raise InputError(
            f"{scores} lacks its file {_SCORES.sub('.l2.M_5_50', scores.name)}, which says how "
            "many variants the scores sum over.",
            Remedy("give the two together, as LDSC wrote them"),
        )
    with source.open() as file:
        cells = file.read(100).decode("utf-8-sig", errors="replace").split()
    count = numbers(pl.Series(cells[:1] or [""]))[0]
    if not 0 < count < np.inf:
        raise InputError(f"{source} does not start with a number of variants. Get it again.")
    return float(count)
