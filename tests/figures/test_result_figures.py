import numpy as np
import polars as pl
import pytest
from scipy import spatial, stats

from bmix_core.figures import diagnostics, evidence, genome, plots, thinning, traits
from bmix_core.figures.scatter import posterior_scatter
from tests.report.analyses import analyse, wide_table


@pytest.mark.parametrize("n_calls", [0, 3_000, 200_000])
def test_thinning_keeps_every_call_or_one_that_covers_it(n_calls):
    rng = np.random.default_rng(n_calls)
    x, y = rng.standard_t(5, (2, 400_000))
    x[-50:] = np.nan
    called = np.arange(len(x)) < n_calls
    rows = thinning.drawn_rows(x, y, called)
    assert len(rows) <= thinning.MAX_CALLS + np.prod(thinning.SQUARE)
    assert np.isfinite(x[rows]).all()
    if n_calls <= thinning.MAX_CALLS:
        assert called[rows].sum() == n_calls
    points = np.column_stack([x, y])[:-50]
    in_cells = points / np.ptp(points, axis=0) * (np.array(thinning.SQUARE) - 1)
    for kind in (called[:-50], ~called[:-50]):
        if kind.any():
            drawn = spatial.KDTree(in_cells[rows[kind[rows]]])
            assert drawn.query(in_cells[kind][::7], p=np.inf)[0].max() <= 1


def test_thinning_respects_filters():
    x, among = np.arange(10.0), np.arange(10) % 2 == 0
    assert thinning.drawn_rows(x, x, x > 5, among=among).tolist() == [0, 2, 4, 6, 8]
    assert thinning.drawn_rows(x, x, x > 5, among=x < 0).size == 0


def test_a_locus_stays_on_its_chromosome_and_gene():
    variants = pl.DataFrame(
        {
            "chrom": ["1", "1", "1", "1", "2", None],
            "pos": [100, 900, 900, 5000, 10, None],
            "molecular_trait": ["a", "a", "b", "a", "a", "a"],
        }
    )
    places = genome.GenomeAxis.of(variants)
    assert places.names == ["1", "2"]
    assert genome.locus_members(variants, places, 0, 1000).tolist() == [1, 1, 0, 0, 0, 0]
    assert genome.locus_members(variants, places, 3, 1e6).tolist() == [1, 1, 0, 1, 0, 0]


def test_manhattan_and_qq_show_the_inputs_p_values():
    table = wide_table()
    analysis = analyse(table)
    z = (table["beta_B"] / table["se_B"]).to_numpy()
    heights = -np.log10(2 * stats.norm.sf(np.abs(z)))
    points = plots.plot_manhattan(analysis, trait="B").data[:3]
    own_calls = analysis.answers.q_affects["B"] <= 0.05
    assert sorted(points[-1].customdata) == np.flatnonzero(own_calls).tolist()
    for trace in points:
        rows = trace.customdata.astype(int)
        assert list(trace.text) == table["variant"].gather(rows).to_list()
        np.testing.assert_allclose(trace.y, heights[rows], rtol=1e-5)

    quantiles = diagnostics.quantiles(analysis)[1]
    np.testing.assert_allclose(quantiles.observed[:10], np.sort(heights)[::-1][:10])
    assert quantiles.expected[0] == pytest.approx(np.log10(1200))
    assert quantiles.genomic_control == pytest.approx(np.median(z**2) / stats.chi2.median(1))


def test_similar_traits_are_put_side_by_side():
    rng = np.random.default_rng(0)
    block = rng.permutation(np.repeat(np.arange(4), 5))
    order = traits.similar_together((block == block[:, None]) + rng.uniform(0, 0.3, (20, 20)))
    assert sorted(order) == list(range(20))
    assert np.count_nonzero(np.diff(block[order])) == 3


def test_heatmap_cells_follow_their_names_even_when_shortened_alike():
    names = [f"a very long name {middle} with the same ending" for middle in "xyz"]
    matrix = np.arange(9.0).reshape(3, 3) / 10
    (cells,) = traits.correlation_heatmap(matrix, names, np.array([2, 0, 1])).data
    assert len(set(cells.x)) == 3
    np.testing.assert_allclose(cells.z[0], [0.8, 0.6, 0.7])


@pytest.mark.parametrize("among", [None, np.arange(600) >= 400], ids=["genome", "one chromosome"])
@pytest.mark.parametrize("trait", [None, 1])
def test_the_mark_lies_on_the_variants_own_point(among, trait):
    analysis = analyse(wide_table())
    places = genome.GenomeAxis.of(analysis.identity)
    shown = (
        evidence.for_trait(analysis, trait, 0.05) if trait else evidence.for_sharing(analysis, 0.05)
    )
    manhattan = genome.manhattan(analysis, places, shown, among=among)
    genome.mark_manhattan(manhattan, analysis, places, shown, 400)
    for figure in (
        genome.mark_manhattan(manhattan, analysis, places, shown, 417),
        posterior_scatter(analysis, shrunk=bool(trait), marked=417),
    ):
        (ring,), (label,) = figure.layout.shapes, figure.layout.annotations
        (point,) = [
            (x, y)
            for trace in figure.data
            if trace.customdata is not None
            for x, y, row in zip(trace.x, trace.y, trace.customdata, strict=True)
            if row == 417
        ]
        assert (ring.xanchor, ring.yanchor) == pytest.approx(point, rel=1e-5)
        assert label.text == "rs417"


def test_pattern_heatmaps_of_many_traits_have_room_for_their_names():
    names = [f"trait {index}" for index in range(31)]
    figure = traits.pattern_heatmap(np.eye(31), names, np.arange(31))
    assert False not in (figure.layout.xaxis.showticklabels, figure.layout.yaxis.showticklabels)
    assert figure.layout.height > 31 * 1.5 * figure.layout.yaxis.tickfont.size


def test_small_shares_keep_their_digits():
    shares = (0, 1e-9, 0.0004, 0.0025, 0.004, 0.025, 0.5)
    written = ["0%", "<0.001%", "0.04%", "0.25%", "0.4%", "2.5%", "50.0%"]
    assert [traits.percent(share) for share in shares] == written


def test_a_large_scatter_is_thinned_but_keeps_every_call_and_counts_all():
    analysis = analyse(wide_table(n=30_000, n_shared=100))
    traces = posterior_scatter(analysis).data
    rows = {row for trace in traces for row in trace.customdata}
    assert set(np.flatnonzero(analysis.calls())) < rows
    assert len(rows) < 5_000
    counts = (trace.name.rpartition("(")[2].strip(")").replace(",", "") for trace in traces)
    assert sum(map(int, counts)) == 30_000
