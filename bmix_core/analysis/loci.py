"""The loci of an analysis: those that fine-mapping calls, or else groups of called variants."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from bmix_core.common import Bools, Floats, Ints
from bmix_core.io.ld_panel import LdPanel
from bmix_core.io.variants.regions import require_positions
from bmix_core.model.data.sites import Sites
from bmix_core.model.ld import clumping as loci
from bmix_core.model.result import Result


@dataclass(frozen=True)
class Loci:
    """`table` has one row per locus, in the order of `leads`; `locus` counts from 1.

    Its columns are `locus`, `lead_variant`, `molecular_trait` for QTLs, `chrom`, `pos` (the
    lead's), `start`, `end` and `n_calls`.
    """

    table: pl.DataFrame
    leads: Ints  # rows of the variants
    calls: Ints  # rows of the variants, ascending
    locus_of_call: Ints
    notes: tuple[str, ...]


def find_loci(
    variants: pl.DataFrame,
    called: Bools,
    strength: Floats,
    *,
    distance: int = loci.DEFAULT_DISTANCE,
    reference: LdPanel | None = None,
    min_r2: float = loci.DEFAULT_R2,
) -> Loci:
    """Group the `called` variants around those of greatest `strength`, such as `log10_bf`."""
    require_positions(variants, "Loci")
    calls = np.flatnonzero(called)
    rows = variants[calls]
    sites = Sites.of(rows) or Sites(*np.zeros((3, len(calls)), np.int64))
    chrom, pos = sites.chrom_by_gene, sites.pos
    genes = [name for name in ("molecular_trait",) if name in rows.columns]
    ld, notes = None, []
    if reference is not None:
        ld = reference.lookup(rows)
        if n_absent := int((~ld.available).sum()):
            notes.append(
                f"{n_absent:,} of {len(calls):,} calls are absent from the LD reference, "
                "and were grouped by distance."
            )
    if n_unplaced := int((pos < 1).sum()):
        notes.append(f"{n_unplaced:,} calls have no position, and each counts as a locus.")
    locus, leads = loci.group_loci(
        chrom, pos, strength[calls], distance=distance, ld=ld, min_r2=min_r2
    )
    extent = (
        rows.select("pos", locus=pl.Series(locus + 1))
        .group_by("locus")
        .agg(start=pl.col("pos").min(), end=pl.col("pos").max(), n_calls=pl.len().cast(pl.Int64))
        .sort("locus")
    )
    lead_rows = rows[leads].select(pl.col("variant").alias("lead_variant"), *genes, "chrom", "pos")
    table = extent.select("locus").hstack(lead_rows).hstack(extent.drop("locus"))
    return Loci(table, calls[leads], calls, locus + 1, tuple(notes))


def signal_sites(result: Result) -> pl.DataFrame:
    """Each signal's `chrom`, its lead's `pos`, and the `start` and `end` of its credible set."""
    rows = [signal.rows for signal in result.credible_sets]
    leads = result.identity.select("chrom", "pos")[np.array([each[0] for each in rows], np.int64)]
    return leads.hstack(_spans(result.identity, rows))


def _spans(variants: pl.DataFrame, groups: list[Ints]) -> list[pl.Series]:
    pos = variants["pos"]
    spans = [pos.gather(rows) for rows in groups]
    return [
        pl.Series("start", [span.min() for span in spans], pos.dtype),
        pl.Series("end", [span.max() for span in spans], pos.dtype),
    ]


def called_loci(result: Result, fdr: float) -> Loci:
    """Those within the rate, counted over loci. They keep the numbers that their signals give."""
    mapping, variants = result.fine_mapping, result.identity
    assert mapping is not None
    chosen = sorted(np.flatnonzero(mapping.q_locus <= fdr), key=lambda i: mapping.loci[i].lead)
    found, numbers = [mapping.loci[index] for index in chosen], np.array(chosen, np.int64) + 1
    leads = np.array([locus.lead for locus in found], np.int64)
    is_call = result.calls(fdr)
    own = [locus.rows[is_call[locus.rows]] for locus in found]
    n_calls = np.array([len(rows) for rows in own], np.int64)
    calls = np.concatenate([leads[:0], *own])

    n_signals, q_shared = np.zeros(len(mapping.loci) + 1, int), np.ones(len(mapping.loci) + 1)
    of_signal = np.array([signal.locus for signal in mapping.credible_sets], np.int64)
    np.add.at(n_signals, of_signal, 1)
    np.minimum.at(q_shared, of_signal, mapping.q_shared)
    where = [name for name in ("molecular_trait", "chrom", "pos") if name in variants.columns]
    table = variants[leads].select(pl.Series("locus", numbers), *where, lead_variant="variant")
    table = table.select("locus", "lead_variant", *where)
    if "pos" in where:
        table = table.hstack(_spans(variants, [locus.rows for locus in found]))
    table = table.hstack(
        [
            pl.Series("n_calls", n_calls),
            pl.Series("q_locus", mapping.q_locus[numbers - 1]),
            pl.Series("n_signals", n_signals[numbers]),
            pl.Series("p_shared", [locus.p_shared for locus in found], pl.Float64),
            pl.Series("q_shared", q_shared[numbers]),
            pl.Series("one_signal", [locus.one_signal for locus in found], pl.String),
        ]
    )
    order = np.argsort(calls)
    return Loci(table, leads, calls[order], np.repeat(numbers, n_calls)[order], ())
