"""Test genomes, and the scoring of calls against their truth."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from bmix_core import fit, read_associations
from bmix_core.io.plink import read_plink
from bmix_core.model.calls import q_values
from bmix_core.model.data.genotypes import GenotypeArray, GenotypeData
from bmix_core.model.data.sites import Sites
from bmix_core.model.fine_mapping import FineMapping
from bmix_core.model.ld.correlations import to_units
from bmix_core.model.signals.fit import fit_signals
from bmix_core.simulation.genomes import Genome, GenomeSettings, write_genome

PANEL = "plink_1kg/1000G_eur_chr22"
_PLAIN = GenomeSettings()
_UNTIDY = {"half_sample": 0.15, "absent": 0.05, "flipped": 0.003}
_POLYGENIC = {"unbroken": True, "heritability": (0.015, 0.03), "genetic_correlation": 0.5}
SCENARIOS = {
    "plain": _PLAIN,
    "overlap": replace(_PLAIN, null_correlation=0.4),
    "untidy": replace(_PLAIN, **_UNTIDY),
    "varying overlap": replace(_PLAIN, null_correlation=0.6, half_sample=0.4),
    "small panel": replace(_PLAIN, panel_size=200),
    "other ancestry": replace(_PLAIN, panel_founders=80),
    "polygenic": replace(_PLAIN, **_POLYGENIC),
    "all at once": replace(
        _PLAIN, **_UNTIDY, **_POLYGENIC, null_correlation=0.4, confounding=0.1, panel_size=200
    ),
    "five traits": replace(_PLAIN, n_traits=5),
    "nothing shared": replace(_PLAIN, kinds=(0.30, 0.12, 0.12, 0.26, 0.20, 0, 0)),
}


@dataclass(frozen=True)
class Calls:
    """Candidate calls, each with the chance that it is wrong, and whether it is right."""

    errors: np.ndarray
    is_true: np.ndarray

    def __add__(self, other: Calls) -> Calls:
        return Calls(np.append(self.errors, other.errors), np.append(self.is_true, other.is_true))

    def at_nominal(self, fdr: float = 0.05) -> tuple[int, int]:
        """The true and the false calls."""
        called = self.is_true[q_values(self.errors) <= fdr]
        return int(called.sum()), int(len(called) - called.sum())

    def true_at_realised(self, fdr: float = 0.05) -> int:
        n_true = self.is_true[np.argsort(self.errors, kind="stable")].cumsum()
        return int(n_true[n_true >= (1 - fdr) * np.arange(1, len(n_true) + 1)].max(initial=0))


def shared_calls(genome: Genome, leads, p_shared) -> Calls:
    """A call is true if its lead tags a shared variant (r² over 0.25) that no better call has."""
    shared, counts = np.count_nonzero(genome.effects, axis=1) >= 2, genome.panel
    is_true, claimed = np.zeros(len(leads), bool), set()
    for index in np.argsort(-np.asarray(p_shared), kind="stable"):
        lead = leads[index]
        for row in np.flatnonzero(shared & (np.abs(genome.region - genome.region[lead]) <= 1)):
            is_near = genome.region[row] == genome.region[lead] or genome.settings.unbroken
            if is_near and row not in claimed and _tags(counts, lead, row):
                is_true[index] = True
                claimed.add(row)
                break
    return Calls(1 - np.asarray(p_shared, float), is_true)


def _tags(counts: np.ndarray, lead: int, row: int) -> bool:
    """By all of the panel's genotypes, also those that are kept from the fit."""
    first, second = to_units(counts[[lead, row]])
    return (first @ second) ** 2 > 0.25


def signal_calls(genome: Genome, found: FineMapping) -> Calls:
    sets = found.credible_sets
    return shared_calls(genome, [one.rows[0] for one in sets], [one.p_shared for one in sets])


def set_calls(genome: Genome, found: FineMapping) -> Calls:
    """The stricter scoring: a call is true if its set holds a shared variant."""
    shared, sets = np.count_nonzero(genome.effects, axis=1) >= 2, found.credible_sets
    holds = np.array([shared[one.rows].any() for one in sets], bool)
    return Calls(np.array([1 - one.p_shared for one in sets]), holds)


def locus_calls(genome: Genome, found: FineMapping) -> Calls:
    """A call is true if causal variants within the locus affect two or more traits."""
    affected = (
        genome.effects[one.rows.min() : one.rows.max() + 1].any(axis=0) for one in found.loci
    )
    errors = np.array([1 - one.p_multiple for one in found.loci])
    return Calls(errors, np.array([traits.sum() >= 2 for traits in affected], bool))


def covered(genome: Genome, found: FineMapping) -> np.ndarray:
    """Whether each 95% credible set holds a causal variant."""
    sets = (one for one in found.credible_sets if one.has_95_set)
    return np.array([genome.effects[one.rows].any() for one in sets])


def expression_pairs(folder: Path, n_variants: int = 3000) -> Iterator[GenotypeData]:
    """Neighbouring genes of GEUVADIS, with the variants around them."""
    genotypes = read_plink(folder / "geuvadis_chr22")
    people, pos = genotypes.individuals["iid"].to_list(), genotypes.variants["pos"].to_numpy()
    genes = pl.read_csv(folder / "phenotypes.bed.gz", separator="\t").sort("start")
    covariates = pl.read_csv(folder / "covariates.txt.gz", separator="\t").select(people)
    for first in range(0, genes.height - 1, 2):
        pair = genes[first : first + 2]
        middle = np.searchsorted(pos, pair["start"].mean())
        rows = np.clip(middle - n_variants // 2, 0, len(pos) - n_variants) + np.arange(n_variants)
        yield GenotypeData(
            GenotypeArray(genotypes.read_rows(rows)),
            pair.select(people).to_numpy().T,
            tuple(pair["TargetID"]),
            genotypes.variants[rows],
            covariates.to_numpy().T,
        )


def fine_map(variants, z, *, ld=None, **options) -> FineMapping:
    """The fine-mapping alone, with the noise stated."""
    ld = ld.align(variants) if hasattr(ld, "align") else ld
    options.setdefault("noise", np.eye(z.shape[1]))
    return fit_signals(Sites.of(variants), z, ld=ld, **options)


def fitted(genome: Genome, *, panel: bool) -> FineMapping:
    """What `bmix fit` finds in the genome's files."""
    with tempfile.TemporaryDirectory() as name:
        write_genome(genome, Path(name))
        data = read_associations([Path(name, f"{trait}.tsv") for trait in genome.traits])
        assert data.variants["variant"].equals(genome.variants["variant"])
        return fit(data, ld=Path(name, "panel") if panel else None).fine_mapping
