"""Summary statistics with real LD and known causal variants, and a panel of other people."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from bed_reader import to_bed

from bmix_core.common import Bools, Floats, Ints, Singles
from bmix_core.errors import InputError
from bmix_core.io.output import write_table
from bmix_core.io.plink import PlinkGenotypes
from bmix_core.model.data.genotypes import Counts, mean_counts
from bmix_core.model.ld.correlations import UnitLd, to_units
from bmix_core.model.prior import equicorrelation
from bmix_core.version import __version__

KINDS = ("null", "first", "second", "linked", "apart", "shared", "shared and more")
_LEAST_FREQUENCY = 0.05
_GAP = 5_000_000
_CHROMOSOMES = 22
# A made-up person copies one real person for this many variants, and then another.
_SEGMENT = 600
_PHASES = 6


@dataclass(frozen=True, kw_only=True)
class GenomeSettings:
    """Shares are from 0 to 1. Effects are in standard errors at the full sample size."""

    n_regions: int = 300
    region_size: int = 300
    n_traits: int = 2
    kinds: tuple[float, ...] = (0.30, 0.12, 0.12, 0.14, 0.08, 0.12, 0.12)
    """The share of regions of each of `KINDS`."""
    linked_r2: tuple[float, float] = (0.2, 0.8)
    """Between the two variants of a "linked" region."""
    sample_sizes: tuple[int, ...] = (200_000, 80_000)
    """Repeated if there are more traits."""
    panel_size: int = 500
    panel_founders: int | None = None
    """With so few founders, the panel's LD has drifted like that of another ancestry."""
    null_correlation: float = 0.0
    half_sample: float = 0.0
    """The share of each trait's variants that only half of its sample has."""
    absent: float = 0.0
    """The share of variants that one trait, or the panel, lacks."""
    flipped: float = 0.0
    """The share of variants whose alleles are swapped in one trait, or in the panel."""
    unbroken: bool = False
    """Whether regions follow each other along whole copies of the source, or lie far apart."""
    heritability: tuple[float, ...] = (0.0,)
    """Of a polygenic background on all variants, per trait."""
    genetic_correlation: float = 0.0
    confounding: float = 0.0
    """What is added to the variance of every z-score."""
    seed: int = 1


@dataclass(frozen=True, eq=False)
class Genome:
    """Matrices are (variants, traits); `z` is NaN where a trait lacks the variant."""

    settings: GenomeSettings
    variants: pl.DataFrame
    z: Floats
    n: Floats
    effects: Floats
    region: Ints
    panel: Counts
    in_panel: Bools

    @property
    def traits(self) -> tuple[str, ...]:
        return tuple(f"trait{number}" for number in range(1, self.z.shape[1] + 1))

    def ld(self) -> UnitLd:
        return UnitLd(to_units(self.panel * self.in_panel[:, None]), self.panel.shape[1])


def simulate_genome(source: PlinkGenotypes, settings: GenomeSettings) -> Genome:
    """Draw z-scores with the LD of the common variants of `source`."""
    rng = np.random.default_rng(settings.seed)
    counts = source.read(slice(None))
    is_common = np.abs(mean_counts(counts) / 2 - 0.5) <= 0.5 - _LEAST_FREQUENCY
    is_common &= source.variants["pos"].is_not_null().to_numpy()
    counts, sites = counts[is_common], source.variants.filter(is_common)
    stretches = _stretches(sites, settings, rng)
    units, n_traits = to_units(counts), settings.n_traits
    n_variants = settings.n_regions * settings.region_size
    n = np.tile(np.resize(settings.sample_sizes, n_traits).astype(float), (n_variants, 1))
    polygenic_sd = np.sqrt(np.resize(settings.heritability, n_traits) * n[0] / n_variants)
    genetic_root = np.linalg.cholesky(equicorrelation(n_traits, settings.genetic_correlation))
    noise = equicorrelation(n_traits, settings.null_correlation)
    noise_root: Floats = np.linalg.cholesky(noise + settings.confounding * np.eye(n_traits)).astype(
        float
    )
    effects, full, extra = [], [], []
    for rows in stretches:
        regions = np.split(units[rows], len(rows) // settings.region_size)
        effects.append(np.vstack([_effects(region, settings, rng) for region in regions]))
        background = rng.standard_normal(effects[-1].shape) @ genetic_root.T * polygenic_sd
        causes = effects[-1] + background
        full.append(_z_scores(units[rows], causes, noise_root, settings.unbroken, rng))
        extra.append(_z_scores(units[rows], 0 * causes, noise_root, settings.unbroken, rng))
    is_half = rng.random(n.shape) < settings.half_sample
    z = np.where(is_half, (np.vstack(full) + np.vstack(extra)) / np.sqrt(2), np.vstack(full))
    founders = counts[:, : settings.panel_founders]
    panel = np.vstack([_mosaics(founders[rows], settings.panel_size, rng) for rows in stretches])

    def strike(share: float) -> Bools:
        """(variants, traits and then the panel)"""
        hit = rng.random((n_variants, 1)) < share
        return hit & (rng.integers(0, n_traits + 1, (n_variants, 1)) == np.arange(n_traits + 1))

    flipped, absent = strike(settings.flipped), strike(settings.absent)
    z = np.where(absent[:, :-1], np.nan, np.where(flipped[:, :-1], -z, z))
    panel = np.where(flipped[:, -1:] & (panel >= 0), 2 - panel, panel)
    return Genome(
        settings,
        _variants(sites, stretches, settings),
        z,
        np.where(is_half, n / 2, n),
        np.vstack(effects),
        np.arange(n_variants) // settings.region_size,
        panel,
        ~absent[:, -1],
    )


def _stretches(
    sites: pl.DataFrame, settings: GenomeSettings, rng: np.random.Generator
) -> list[Ints]:
    """The source's rows for each run of adjoining regions."""
    size, chrom = settings.region_size, sites["chrom"].to_physical().to_numpy()
    starts = np.flatnonzero(chrom[size - 1 :] == chrom[: max(0, len(chrom) - size + 1)])
    if not len(starts):
        raise InputError(f"The genotypes have no chromosome with {size:,} common variants.")
    if not settings.unbroken:
        return [start + np.arange(size) for start in rng.choice(starts, settings.n_regions)]
    longest = np.flatnonzero(chrom == np.bincount(chrom).argmax())
    length, total = len(longest) // size * size, settings.n_regions * size
    return [longest[: min(length, total - done)] for done in range(0, total, length)]


def _effects(units: Singles, settings: GenomeSettings, rng: np.random.Generator) -> Floats:
    effects = np.zeros((len(units), settings.n_traits))
    kind = rng.choice(KINDS, p=np.divide(settings.kinds, sum(settings.kinds)))
    order = rng.permutation(settings.n_traits)
    first, second = np.resize(order if settings.n_traits > 2 else np.sort(order), 2)
    places = list(rng.permutation(len(units)))

    def size() -> float:
        return rng.choice([-1, 1]) * (4 + rng.exponential(3.5))

    if kind in ("first", "second"):
        for _ in range(rng.integers(1, 3)):
            effects[places.pop(), first if kind == "first" else second] = size()
    if kind == "linked":
        for place in places:
            r2 = (units @ units[place]) ** 2
            low, high = settings.linked_r2
            if len(partners := np.flatnonzero((r2 >= low) & (r2 <= high))):
                effects[place, first], effects[rng.choice(partners), second] = size(), size()
                break
    if kind in ("shared", "shared and more"):
        others = order[1 : rng.integers(2, max(2, settings.n_traits) + 1)]
        place, lead = places.pop(), size()
        signs = np.where(rng.random(len(others)) < 0.15, -1, 1)
        effects[place, order[0]] = lead
        effects[place, others] = lead * signs * rng.uniform(0.3, 0.9, len(others))
    if kind in ("apart", "shared and more"):
        effects[places.pop(), first], effects[places.pop(), second] = size(), size()
    return effects


def _z_scores(
    units: Singles, causes: Floats, noise_root: Floats, unbroken: bool, rng: np.random.Generator
) -> Floats:
    """On a whole chromosome, those of a population of mosaics: chance LD does not reach far."""
    n_phases = _PHASES if unbroken else 1
    z = np.zeros_like(causes)
    for phase in range(n_phases):
        for rows in _segments(len(units), phase) if unbroken else [slice(None)]:
            noise = rng.standard_normal((units.shape[1], len(noise_root))) @ noise_root.T
            z[rows] += units[rows] @ (
                units[rows].T @ causes[rows] / n_phases + noise / n_phases**0.5
            )
    return z


def _segments(n_variants: int, phase: int) -> Iterator[slice]:
    cuts = range(phase * _SEGMENT // _PHASES or _SEGMENT, n_variants, _SEGMENT)
    return (slice(*ends) for ends in pairwise([0, *cuts, n_variants]))


def _mosaics(counts: Counts, n_people: int, rng: np.random.Generator) -> Counts:
    people = np.empty((len(counts), n_people), np.int8)
    for phase in range(_PHASES):
        group = people[:, phase::_PHASES]
        for rows in _segments(len(counts), phase):
            group[rows] = counts[rows][:, rng.integers(0, counts.shape[1], group.shape[1])]
    return people


def _variants(sites: pl.DataFrame, stretches: list[Ints], settings: GenomeSettings) -> pl.DataFrame:
    per_chromosome = 1 if settings.unbroken else -(-len(stretches) // _CHROMOSOMES)
    known, chrom, pos, end = sites["pos"].to_numpy().astype(np.int64), [], [], 0
    for index, rows in enumerate(stretches):
        start = _GAP + end * (index % per_chromosome > 0)
        pos.append(start + known[rows] - known[rows].min())
        chrom += [str(index // per_chromosome + 1)] * len(rows)
        end = int(pos[-1].max())
    return pl.DataFrame(
        {
            "variant": [f"v{number}" for number in range(1, len(chrom) + 1)],
            "chrom": pl.Series(chrom, dtype=pl.Enum(list(dict.fromkeys(chrom)))),
            "pos": np.concatenate(pos).astype(np.uint32),
        }
    ).with_columns(
        effect_allele=pl.lit("A", pl.Categorical), other_allele=pl.lit("G", pl.Categorical)
    )


def genome_files(n_traits: int) -> tuple[str, ...]:
    """What `write_genome` writes."""
    results = (f"trait{number}.tsv" for number in range(1, n_traits + 1))
    return (*results, "panel.bed", "panel.bim", "panel.fam", "truth.tsv", "settings.json")


def write_genome(genome: Genome, folder: Path) -> None:
    """Write a table per trait, the panel and the causal variants into an existing folder."""
    for trait, z, n in zip(genome.traits, genome.z.T, genome.n.T, strict=True):
        columns = {"beta": z / np.sqrt(n), "se": 1 / np.sqrt(n), "n": n.astype(np.int64)}
        table = genome.variants.with_columns(**columns).filter(~np.isnan(z))
        write_table(table, folder / f"{trait}.tsv")
    sites = genome.variants.filter(genome.in_panel)
    roles = ("sid", "chromosome", "bp_position", "allele_1", "allele_2")
    properties = {role: column.to_list() for role, column in zip(roles, sites, strict=True)}
    to_bed(folder / "panel.bed", genome.panel[genome.in_panel].T, properties, num_threads=1)
    effects = {f"z_{trait}": z for trait, z in zip(genome.traits, genome.effects.T, strict=True)}
    truth = genome.variants.with_columns(region=genome.region + 1, **effects)
    write_table(truth.filter(np.asarray(genome.effects.any(axis=1))), folder / "truth.tsv")
    record = {"version": __version__, **asdict(genome.settings)}
    (folder / "settings.json").write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
