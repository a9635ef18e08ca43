import numpy as np
import polars as pl
import pytest

import bmix_core
from bmix_core.analysis.qtl import molecular_traits
from bmix_core.analysis.survey import repetition_weights
from testkit import qtl_checks as qtl


@pytest.fixture(scope="module")
def cohort(public_data):
    return qtl.load_cohort(public_data / "geuvadis_chr22", n_genes=80, every=10, reach=200_000)


def test_real_genes_are_found_and_permuted_ones_are_not(cohort, tmp_path, rng):
    expression, is_null = qtl.permuted(cohort, rng, 0.5)
    pairs = qtl.scan(cohort, expression)
    table = qtl.gene_table(cohort, qtl.written(tmp_path, lcl=pairs))
    strongest = pairs.group_by("gene_id", maintain_order=True).agg(
        t=(pl.col("beta") / pl.col("se")).abs().max(), n=pl.len()
    )
    called = qtl.called(table, "q_qtl")
    assert called[strongest["t"] > 5].all() and called.sum() >= 3 and called[is_null].sum() <= 1
    np.testing.assert_array_equal(table["n_variants"], strongest["n"])
    np.testing.assert_allclose((table["beta_lcl"] / table["se_lcl"]).abs(), strongest["t"], 1e-4)


@pytest.fixture(scope="module")
def planted(cohort, tmp_path_factory):
    """Genes 5, 25 and 45 have a QTL in one tissue, the other and both. The GWAS shares two."""
    rng = np.random.default_rng(1)
    expression = rng.standard_normal((2, *cohort.expression.shape))
    causal = {gene: cohort.windows[gene][len(cohort.windows[gene]) // 2] for gene in (5, 25, 45)}
    for (gene, variant), sizes in zip(causal.items(), ([12, 0], [0, 12], [12, 12]), strict=True):
        expression[:, :, gene] += np.outer(sizes, cohort.genotypes[:, variant])
    liability = rng.standard_normal(len(cohort.genotypes))
    liability += 10 * cohort.genotypes[:, [causal[5], causal[25]]].sum(axis=1)
    gwas = cohort.variants.with_columns(beta=liability @ cohort.genotypes, se=1.0)
    tables = {name: qtl.scan(cohort, one) for name, one in zip("ab", expression, strict=True)}
    data = bmix_core.read_associations(
        qtl.written(tmp_path_factory.mktemp("q"), cad=gwas, **tables)
    )
    return data, bmix_core.fit(data)


def test_tissues_are_named_and_a_gwas_is_matched_to_its_genes(cohort, planted):
    data, result = planted
    found = molecular_traits(result, data.repeated)
    table, names = found.table(), [cohort.genes[gene] for gene in (5, 25, 45)]
    tissues = dict(
        table.filter(pl.col("q_qtl") < 0.001).select("molecular_trait", "tissues").rows()
    )
    assert tissues == dict(zip(names, ["a", "b", "a,b"], strict=True))
    # Gene 45's QTL is shared between the tissues, but not with the GWAS.
    assert table.filter(pl.col("p_shared_cad") > 0.5)["molecular_trait"].to_list() == names[:2]
    assert (result.identity["variant"][found.lead_rows] == table["lead_variant"]).all()
    assert "with cad: 2 of 80" in found.findings(0.2)[1]


def test_each_gwas_result_counts_once_in_learning(planted):
    variants = planted[0].variants
    totals = (
        variants.with_columns(w=repetition_weights(variants)).group_by("variant").agg(pl.sum("w"))
    )
    assert totals.height < variants.height / 2
    np.testing.assert_allclose(totals["w"], 1)


def test_a_gwas_alone_has_no_molecular_traits(rng):
    assert molecular_traits(bmix_core.fit(rng.normal(size=(500, 2)))) is None
