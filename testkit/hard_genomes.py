"""Test genomes as real studies come: with unseen sample sizes, gaps, and causes nobody typed."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from bmix_core import fit
from bmix_core.model.fine_mapping import FineMapping
from bmix_core.simulation.genomes import Genome, GenomeSettings, write_genome

_FREQUENCY_BLUR = 0.03
_PLAIN = GenomeSettings(n_regions=200)
_META = replace(_PLAIN, half_sample=0.35)


@dataclass(frozen=True)
class Hardship:
    settings: GenomeSettings = _PLAIN
    stated_n: str = "own"
    """Or "total" on every row, or "none"."""
    lacking: tuple[float, float, float] = (0, 0, 0)
    """The share of variants that each of the two studies lacks, and the panel."""
    untyped: float = 0
    """The share that both studies lack."""
    untyped_in_panel: bool = False


HARDSHIPS = {
    "a meta-analysis with N": Hardship(_META),
    "a meta-analysis without N": Hardship(_META, "none"),
    "a meta-analysis with the total N": Hardship(_META, "total"),
    "linked pairs at r² of 0.8 to 0.95": Hardship(replace(_PLAIN, linked_r2=(0.8, 0.95))),
    "one study lacks 70%": Hardship(lacking=(0, 0.7, 0)),
    "the panel lacks 40%": Hardship(lacking=(0, 0, 0.4)),
    "half untyped, but in the panel": Hardship(untyped=0.5, untyped_in_panel=True),
    "half untyped, and not in the panel": Hardship(untyped=0.5),
}


def fitted(genome: Genome, hardship: Hardship, *, panel: bool) -> tuple[FineMapping, np.ndarray]:
    """What `bmix fit` finds, in the genome's rows, and which of those some study has."""
    rng, n_variants = np.random.default_rng(genome.settings.seed), len(genome.z)
    has = rng.random((n_variants, 3)) >= hardship.lacking
    has[rng.random(n_variants) < hardship.untyped, : 2 if hardship.untyped_in_panel else 3] = False
    frequency = (genome.panel.mean(axis=1) / 2).clip(0.01, 0.99)
    blur = np.exp(_FREQUENCY_BLUR * rng.standard_normal(n_variants))
    frames = {}
    for trait, z, n, kept in zip(genome.traits, genome.z.T, genome.n.T, has.T, strict=False):
        se = blur / np.sqrt(2 * frequency * (1 - frequency) * n)
        sizes = {"own": {"n": n}, "total": {"n": n.max()}, "none": {}}[hardship.stated_n]
        table = genome.variants.with_columns(beta=z * se, se=se, eaf=frequency, **sizes)
        frames[trait] = table.filter(kept)
    with tempfile.TemporaryDirectory() as name:
        write_genome(replace(genome, in_panel=has[:, 2]), Path(name))
        found = fit(frames, ld=Path(name, "panel") if panel else None)
    row = found.identity["variant"].str.slice(1).cast(pl.Int64).to_numpy() - 1
    sets = tuple(replace(one, rows=row[one.rows]) for one in found.credible_sets)
    return FineMapping(sets), has[:, :2].any(axis=1)


def covered(genome: Genome, found: FineMapping, is_typed: np.ndarray) -> list[bool]:
    """For the 95% sets of regions whose causes were all typed, whether each holds one."""
    is_causal = genome.effects.any(axis=1)
    unfair = genome.region[is_causal & ~is_typed]
    sets = (one for one in found.credible_sets if one.has_95_set)
    return [is_causal[one.rows].any() for one in sets if genome.region[one.rows[0]] not in unfair]
