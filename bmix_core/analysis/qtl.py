"""One row per molecular trait: its QTL, and whether a GWAS trait shares the causal variant."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from bmix_core.common import Floats, Ints
from bmix_core.model.calls import q_values
from bmix_core.model.options import DEFAULT_FDR, check_fdr
from bmix_core.model.questions.claims import All, Fact, Some
from bmix_core.model.questions.molecular import weigh_genes
from bmix_core.model.questions.signals import signal_probabilities
from bmix_core.model.result import Result
from bmix_core.parallel import serial_blas

GENE = "molecular_trait"


@dataclass(frozen=True, eq=False)
class MolecularTraits:
    """Nothing in `rows` depends on a chosen false discovery rate."""

    rows: pl.DataFrame
    lead_rows: Ints
    """Each one's lead variant, as a row of the result."""
    tissues: tuple[str, ...]
    gwas: tuple[str, ...]
    """The GWAS traits that were colocalised with them."""
    notes: tuple[str, ...] = ()

    def table(self, fdr: float = DEFAULT_FDR) -> pl.DataFrame:
        """`rows`, with the tissues that are affected at this rate."""
        called = [pl.col(f"q_affects_{tissue}") <= check_fdr(fdr) for tissue in self.tissues]
        names = [pl.when(on).then(pl.lit(t)) for on, t in zip(called, self.tissues, strict=True)]
        return self.rows.with_columns(
            n_tissues=pl.sum_horizontal(called),
            tissues=pl.concat_str(names, separator=",", ignore_nulls=True),
        )

    def findings(self, fdr: float = DEFAULT_FDR) -> list[str]:
        def count(column: str) -> str:
            return f"{(self.rows[column] <= check_fdr(fdr)).sum():,} of {len(self.rows):,}"

        rate = f"at a false discovery rate of {100 * fdr:.3g}%"
        return [
            f"Molecular traits with a QTL: {count('q_qtl')}, {rate}.",
            *(
                f"Molecular traits that share a causal variant with {trait}: "
                f"{count(f'q_shared_{trait}')}, {rate}."
                for trait in self.gwas
            ),
        ]


@serial_blas()
def molecular_traits(result: Result, repeated: Sequence[str] = ()) -> MolecularTraits | None:
    """`repeated` names the GWAS traits. None unless the result is of QTLs' own effects."""
    variants = result.identity
    tissues = [index for index, trait in enumerate(result.traits) if trait not in repeated]
    if GENE not in variants.columns or result.model.contrast or not tissues:
        return None
    z = np.column_stack([result.beta[:, index] / result.se[:, index] for index in tissues])
    codes = (
        variants[GENE].cast(pl.Categorical).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    )
    rows = np.flatnonzero((codes >= 0) & ~np.isnan(z).all(axis=1))
    if not len(rows):
        return None
    rows = rows[np.argsort(codes[rows], kind="stable")]
    gene = np.append(0, np.cumsum(np.diff(codes[rows]) > 0))
    found = weigh_genes(z[rows], result.model.noise.covariance[np.ix_(tissues, tissues)], gene)
    lead = rows[found.lead]
    columns: dict[str, Any] = {
        "n_variants": found.n_variants,
        "log10_bf": found.log_bf / np.log(10),
        "p_qtl": found.p,
        "q_qtl": q_values(1 - found.p),
    }
    for place, index in enumerate(tissues):
        trait = result.traits[index]
        columns |= {
            f"beta_{trait}": result.beta[lead, index],
            f"se_{trait}": result.se[lead, index],
            f"q_affects_{trait}": q_values(1 - found.p_tissues[:, place]),
        }
    gwas = tuple(trait for trait in result.traits if trait in repeated)
    notes = []
    if gwas and result.fine_mapping is None:
        notes.append(
            f"{', '.join(gwas)} could not be colocalised with the molecular traits, since that "
            "needs fine-mapping, and so every tested variant with its position."
        )
        gwas = ()
    gene_of = np.full(len(result), -1)
    gene_of[rows] = gene
    for trait in gwas:
        columns |= _colocalised(result, trait, tissues, gene_of, found.p)
    order = np.argsort(lead)
    identity = variants[lead].select(GENE, pl.exclude(GENE)).rename({"variant": "lead_variant"})
    table = identity.hstack(pl.DataFrame(columns, nan_to_null=True))[order]
    names = tuple(result.traits[index] for index in tissues)
    return MolecularTraits(table, lead[order], names, gwas, tuple(notes))


def _colocalised(
    result: Result, trait: str, tissues: list[int], gene_of: Ints, p_qtl: Floats
) -> dict[str, Any]:
    """By each gene's likeliest signal to affect both the GWAS trait and some tissue."""
    signals, n_genes = result.credible_sets, len(p_qtl)
    in_a_tissue = Some(tuple(Fact("affected", index) for index in tissues))
    both = All((Fact("affected", result.traits.index(trait)), in_a_tissue))
    found = list(
        zip((one.rows for one in signals), signal_probabilities(both, signals), strict=True)
    )
    if result.fine_mapping and len(result.traits) == 2:
        # A locus adds up its signals, and those too diffuse for a credible set.
        found += [(np.array([one.lead]), one.p_shared) for one in result.fine_mapping.loci]
    p = np.zeros(n_genes)
    leads: list[str | None] = [None] * n_genes
    for rows, chance in found:
        gene = gene_of[rows].max()
        has_gwas = not np.isnan(result.se[rows, result.traits.index(trait)]).all()
        if gene >= 0 and has_gwas and chance > p[gene]:
            p[gene], leads[gene] = chance, result.variant_names[int(rows[0])]
    # A chance peak under a GWAS signal must not make sharing surer than the QTL itself.
    p = np.minimum(p, p_qtl)
    return {
        f"p_shared_{trait}": p,
        f"q_shared_{trait}": q_values(1 - p),
        f"shared_variant_{trait}": pl.Series(leads, dtype=pl.String).set(pl.Series(p < 0.5), None),
    }
