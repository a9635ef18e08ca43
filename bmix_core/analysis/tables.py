"""The tables of an analysis, as they are written and downloaded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from bmix_core.analysis.findings import Findings
from bmix_core.io.output import Table
from bmix_core.io.result_table import result_table
from bmix_core.model.summaries.labels import result_labels
from bmix_core.model.summaries.sharing import (
    difference,
    pairwise_sharing,
    posterior_samples,
    sharing_of,
)
from bmix_core.parallel import blocks

_PIECE = 250_000


def variants_table(analysis: Findings) -> Iterator[pl.DataFrame]:
    """In pieces, since the whole would add a third to the memory of a large fit."""
    more = []
    if pair := analysis.request.difference:
        posterior = vars(difference(analysis, *pair))
        more += [pl.Series(f"{kind}_{'_minus_'.join(pair)}", x) for kind, x in posterior.items()]
    if analysis.loci is not None:
        locus = pl.Series("locus", dtype=pl.UInt32).extend_constant(None, len(analysis))
        more.append(locus.scatter(analysis.loci.calls, analysis.loci.locus_of_call))
    for rows in blocks(len(analysis), _PIECE):
        yield result_table(analysis.identity, analysis, rows).with_columns(x[rows] for x in more)


def loci_table(analysis: Findings) -> pl.DataFrame:
    """Each locus, with each trait's own evidence at its lead variant."""
    assert analysis.loci is not None
    loci = analysis.loci
    leads = result_table(analysis.identity, analysis, loci.leads)
    kinds = ("beta", "se", "mean", "lfsr")
    wanted = ["effect_allele", "other_allele", "n_traits", "q_pleiotropy", "best_pattern"]
    wanted += [f"{kind}_{trait}" for trait in analysis.traits for kind in kinds]
    return loci.table.hstack(leads.select(leads[name] for name in wanted if name in leads.columns))


def patterns_table(analysis: Findings) -> pl.DataFrame:
    labels = result_labels(analysis)
    return pl.DataFrame(
        {
            "pattern": analysis.pattern_codes,
            "description": list(labels.values()),
            "weight": analysis.pattern_weights,
            "mean_posterior": analysis.pattern_probabilities.mean(axis=0, dtype=float),
            "n_best": np.bincount(analysis.best_pattern_index, minlength=len(labels)),
        }
    )


def groups_table(analysis: Findings) -> pl.DataFrame:
    bounds = {"lower": pl.Float64, "upper": pl.Float64}
    return pl.DataFrame([vars(group) for group in analysis.groups], schema_overrides=bounds)


def sharing_table(analysis: Findings) -> pl.DataFrame:
    found = sharing_of(analysis)
    columns: dict[str, Any] = {"n_variants": found.n_variants}
    for name, alike in (("by_sign", found.by_sign), ("by_size", found.by_size)):
        columns |= {f"n_{name}": alike.expected, name: alike.share}
        columns |= {f"{name}_lower": alike.lower, f"{name}_upper": alike.upper}
    columns["mashr_by_sign"] = pairwise_sharing(analysis, by="sign")
    columns["mashr_by_size"] = pairwise_sharing(analysis, by="size")
    return _by_pair(analysis.traits, **columns)


def molecular_traits_table(analysis: Findings) -> pl.DataFrame:
    assert analysis.molecular_traits is not None
    return analysis.molecular_traits.table(analysis.request.fdr)


def heritability_table(analysis: Findings) -> pl.DataFrame:
    found = analysis.heritability
    assert found is not None
    return pl.DataFrame(
        {
            "trait": found.traits,
            "h2": found.h2,
            "se": found.h2_se,
            "intercept": found.intercept.diagonal().copy(),
            "intercept_se": found.intercept_se.diagonal().copy(),
        }
    )


def genetic_correlation_table(analysis: Findings) -> pl.DataFrame:
    found = analysis.heritability
    assert found is not None
    return _by_pair(
        found.traits,
        rg=found.rg,
        se=found.rg_se,
        intercept=found.intercept,
        intercept_se=found.intercept_se,
    )


def _components(analysis: Findings) -> Any:
    return analysis.association and analysis.association.components


def _by_pair(traits: tuple[str, ...], **matrices: np.ndarray) -> pl.DataFrame:
    first, second = np.triu_indices(len(traits), 1)
    names = pl.Series(traits)
    columns = {name: matrix[first, second] for name, matrix in matrices.items()}
    return pl.DataFrame({"trait_1": names[first], "trait_2": names[second], **columns})


def samples_table(analysis: Findings) -> pl.DataFrame:
    """Posterior draws for the called variants, one row per draw."""
    rows, n_samples = np.flatnonzero(analysis.calls()), analysis.request.samples
    draws = posterior_samples(analysis, n_samples, rows=rows)
    return analysis.identity[np.repeat(rows, n_samples)].with_columns(
        pl.Series("sample", np.tile(np.arange(1, n_samples + 1), len(rows))),
        *(
            pl.Series(f"effect_{trait}", draws[:, index].ravel())
            for index, trait in enumerate(analysis.traits)
        ),
    )


def credible_sets_table(analysis: Findings) -> pl.DataFrame:
    return pl.DataFrame(analysis.credible_set_columns())


@dataclass(frozen=True)
class ResultTable:
    about: str
    build: Callable[[Findings], Table]
    is_there: Callable[[Findings], object] = lambda analysis: True


TABLES = {
    "variants": ResultTable(
        "Every variant, with its input, posterior and q-value.", variants_table
    ),
    "loci": ResultTable(
        "Each locus, with every trait's evidence at its lead variant.",
        loci_table,
        lambda analysis: analysis.loci,
    ),
    "credible_sets": ResultTable(
        "Each credible set and its variants.",
        credible_sets_table,
        lambda analysis: analysis.joint or analysis.fine_mapping,
    ),
    "molecular_traits": ResultTable(
        "Each gene or other molecular trait, with its lead variant and q-value.",
        molecular_traits_table,
        lambda analysis: analysis.molecular_traits,
    ),
    "heritability": ResultTable(
        "Each trait's heritability and intercept.",
        heritability_table,
        lambda analysis: analysis.heritability,
    ),
    "genetic_correlation": ResultTable(
        "The genetic correlation of each pair of traits.",
        genetic_correlation_table,
        lambda analysis: analysis.heritability and len(analysis.model.traits) > 1,
    ),
    "variance_components": ResultTable(
        "The mixed model's genetic and residual covariances.",
        lambda analysis: pl.DataFrame(_components(analysis).columns()),
        _components,
    ),
    "patterns": ResultTable("Each pattern and its weight.", patterns_table),
    "groups": ResultTable("The weights of the groups of patterns, with intervals.", groups_table),
    "sharing": ResultTable(
        "Sharing by sign and by size, for each pair of traits.",
        sharing_table,
        lambda analysis: len(analysis.traits) > 1,
    ),
    "dropped": ResultTable(
        "Every input row that was left out, with the reason.", lambda analysis: analysis.dropped
    ),
    "samples": ResultTable(
        "Posterior draws for each call.", samples_table, lambda analysis: analysis.request.samples
    ),
}
"""Every table that an analysis can have, by its file's name without the suffix."""
