import numpy as np
import pytest

import bmix_core
from bmix_core.errors import InputError
from bmix_core.figures import plots
from bmix_core.io.ld_panel import LdPanel
from bmix_core.model.summaries.labels import describe_pattern, pattern_labels
from bmix_core.report import listings
from testkit.your_data import HOSTILE_GENE
from tests.report.analyses import analyse, fine_mapped, wide_table


def trace(figure, name):
    return next(one for one in figure.data if one.name == name)


def test_manhattan_shows_the_signals_and_variants_of_what_was_asked():
    analysis = fine_mapped()
    answer = analysis.answers["first"]
    figure = plots.plot_manhattan(analysis)
    called = trace(figure, "Called signal")
    leads = np.array([one.rows[0] for one in analysis.credible_sets])
    assert list(called.customdata) == leads[answer.signal_calls()].tolist() != []
    np.testing.assert_allclose(called.y, answer.signal_p[answer.signal_calls()], rtol=1e-6)
    points = figure.data[0]
    p = answer.p[points.customdata.astype(int)]
    np.testing.assert_allclose(points.y, -np.log10(1 - p), atol=1e-4)
    assert all(label.startswith(("G", "&lt;")) for label in figure.data[-1].text)


def test_without_a_question_it_shows_sharing_and_labels_the_surest():
    analysis = analyse(wide_table())
    figure = plots.plot_manhattan(analysis, fdr=0.05)
    assert sorted(figure.data[2].customdata) == np.flatnonzero(analysis.calls()).tolist()
    assert figure.data[-1].text[0] == "rs0"


def test_a_locus_is_the_same_from_an_analysis_or_from_a_result_and_its_panel(tmp_path):
    analysis = fine_mapped()
    for part in analysis.request.ld.files:
        (tmp_path / part.name).write_bytes(part.data)
    number = listings.locus_of(analysis, int(listings.calls(analysis).rows[0]))
    figure = plots.plot_locus(analysis, number)
    same = plots.plot_locus(analysis, number, ld=tmp_path / "panel")
    assert figure.to_json() == same.to_json()
    points, lead = figure.data[0], analysis.fine_mapping.loci[number - 1].lead
    ld = LdPanel(tmp_path / "panel").align(analysis.identity)
    r = ld.correlations(points.customdata.astype(int), np.array([lead]))[:, 0]
    np.testing.assert_allclose(points.marker.color, r**2, atol=1e-5)
    assert figure.layout.yaxis3.title.text == "Genes"
    assert HOSTILE_GENE not in figure.to_json()


def test_every_variant_in_a_regional_plot_leads_back_to_its_locus():
    result = fine_mapped()
    for number in range(1, len(result.fine_mapping.loci) + 1):
        rows = plots.plot_locus(result, number).data[0].customdata
        assert {listings.locus_of(result, row) for row in rows[::7]} == {number}


def test_the_default_scatter_is_of_the_pair_in_the_question():
    analysis = analyse(wide_table("ABCD"), question="q=D and not B")
    layout = plots.plot_scatter(analysis).layout
    assert (layout.xaxis.title.text[-1], layout.yaxis.title.text[-1]) == ("D", "B")


def test_sharing_is_drawn_with_its_counts_and_intervals():
    result = analyse(wide_table())
    found, (cells,) = bmix_core.effect_sharing(result), plots.plot_sharing(result, "size").data
    size = found.by_size
    wanted = [size.expected[0, 1], found.n_variants[0, 1], size.lower[0, 1], size.upper[0, 1]]
    np.testing.assert_allclose(cells.customdata[0][1], wanted, atol=1e-3)
    assert cells.z[0][1] == pytest.approx(size.share[0, 1], abs=1e-3)


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (plots.plot_manhattan, "positions"),
        (plots.plot_heritability, "heritability"),
        (lambda result: plots.plot_locus(result, 1), "no locus 1"),
        (lambda result: plots.plot_variant(result, "rs1"), "no variant rs1"),
        (lambda result: plots.plot_scatter(result, traits=("A", "B")), "Choose traits"),
        (lambda result: plots.plot_pattern(result, "none"), "Choose a pattern"),
    ],
)
def test_a_figure_says_what_a_result_of_arrays_lacks(draw, cause):
    z = np.random.default_rng(0).standard_normal((50, 2))
    with pytest.raises(InputError, match=cause):
        draw(bmix_core.fit(z, np.ones_like(z), prior="lecture", null_correlation="none"))


def test_vectors_replace_webgl_and_keep_the_points():
    figure = plots.plot_scatter(analyse(wide_table(n=40_000, n_shared=3200)))
    vectors = plots.as_vectors(figure)
    assert ({t.type for t in figure.data}, {t.type for t in vectors.data}) == (
        {"scattergl"},
        {"scatter"},
    )
    np.testing.assert_array_equal(vectors.data[0].x, figure.data[0].x)


def test_learned_patterns_are_named_by_their_traits():
    rng, traits = np.random.default_rng(0), ["LDL", "TC", "CAD", "HDL", "TG", "BMI"]
    shapes = np.array([[1, 0.9, 0.6, 0, 0, 0], [0, 0, 0, 1, -0.8, 0], [0] * 6, [0] * 6])
    z = 6 * rng.standard_normal((3000, 1)) * shapes[np.arange(3000) % 4]
    z += rng.standard_normal(z.shape)
    units = np.array([1, 1, 100, 1, 0.01, 1])  # They must not decide which traits are named.
    result = bmix_core.fit(z * units, np.ones_like(z) * units, traits=traits)
    labels = pattern_labels(result.model)
    heaviest = np.argsort(-result.model.pattern_weights)[:4]
    named = {labels[result.pattern_names[index]].split(" (")[0] for index in heaviest}
    assert {"LDL, TC and CAD together", "HDL against TG"} <= named
    assert len(set(labels.values())) == len(labels)


def test_given_patterns_are_named_by_their_traits():
    signs = np.array([1.0, 1, -1, 0])
    assert describe_pattern(np.outer(signs, signs), "ABCD") == "A and B against C, correlation 1"
    assert describe_pattern(np.diag(signs**2), "ABCD") == "A, B and C, independent"
