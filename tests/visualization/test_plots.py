import itertools
import sys

import numpy as np
import pytest
from matplotlib import pyplot
from sklearn.decomposition import PCA

import wordkin
from wordkin import InputError, Vectors
from wordkin.visualization import layout


@pytest.fixture(autouse=True)
def _headless_backend():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def get_labels(figure):
    return {text.get_text(): text for text in figure.axes[0].texts if text.get_text()}


def assert_labels_disjoint_and_in_bounds(figure):
    for dpi in (100, 150):
        figure.set_dpi(dpi)
        figure.canvas.draw()
        boxes = [text.get_window_extent() for text in get_labels(figure).values()]
        assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.get_points())


def compute_neighbour_purity(points, words):
    """Return the fraction of `points` whose nearest neighbour is in the same group."""
    distances = np.linalg.norm(points[:, None] - points, axis=2) + 1e9 * np.eye(len(points))
    return np.mean([words[i][:2] == words[j][:2] for i, j in enumerate(distances.argmin(axis=1))])


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_plot_words_labels_neighbours(grouped_vectors, method):
    figure = wordkin.plot_words(
        grouped_vectors, ["g0w0", "g1w0", "g2w0"], neighbours=30, method=method
    )
    labels = get_labels(figure)
    assert len(labels) == 93
    assert labels.keys() >= dict(grouped_vectors.nearest("g1w0", k=30)).keys()
    assert_labels_disjoint_and_in_bounds(figure)
    points = np.array([text.xy for text in labels.values()])
    assert compute_neighbour_purity(points, list(labels)) == 1


@pytest.mark.parametrize("method", ["pca", "tsne"])
@pytest.mark.parametrize("word_count", [1, 2, 60])
def test_coincident_points_get_disjoint_labels(word_count, method):
    vectors = Vectors([f"word{n}" for n in range(word_count)], np.ones((word_count, 1)))
    figure = wordkin.plot_words(vectors, vectors.words, neighbours=0, method=method)
    assert len(get_labels(figure)) == word_count
    assert_labels_disjoint_and_in_bounds(figure)


def test_labels_are_not_parsed_as_markup(grouped_vectors, tmp_path):
    figure = wordkin.plot_words(grouped_vectors, ["$x$"], neighbours=4)
    with pyplot.rc_context({"svg.fonttype": "none"}):
        figure.savefig(tmp_path / "plot.svg")
    svg = (tmp_path / "plot.svg").read_text("utf-8")
    assert ">$x$<" in svg
    assert ">$\\bad{$<" in svg
    assert "<script" not in svg


def test_equal_offsets_give_parallel_arrows():
    stems, relation = np.c_[np.eye(3), np.zeros(3)], np.array([0, 0, 0, 2])
    vectors = Vectors("abcABC", np.r_[stems - relation, stems + relation])
    figure = wordkin.plot_analogies(vectors, [("a", "A"), ("b", "B"), ("c", "C")])
    arrows = [np.subtract(text.xy, text.xyann) for text in figure.axes[0].texts if text.arrow_patch]
    assert len(arrows) == 3
    assert np.allclose(
        arrows, np.subtract(get_labels(figure)["A"].xy, get_labels(figure)["a"].xy), atol=1e-6
    )


def test_loss_and_singular_value_plots(clustered):
    model = wordkin.train_word2vec(clustered, dim=7, epochs=3)
    svd_vectors = wordkin.train_svd(clustered)
    assert wordkin.plot_loss(model).axes[0].lines[0].get_ydata().tolist() == model.history
    values, explained_percentages = (
        axes.lines[0].get_ydata() for axes in wordkin.plot_singular_values(svd_vectors).axes
    )
    assert np.array_equal(values, svd_vectors.singular_values)
    assert explained_percentages[-1] == pytest.approx(100, abs=0.01)
    with pytest.raises(InputError, match=r"must be a wordkin\.Word2Vec, not SvdVectors"):
        wordkin.plot_loss(svd_vectors)
    with pytest.raises(InputError, match="must be SvdVectors, not Vectors"):
        wordkin.plot_singular_values(model.vectors)


@pytest.mark.parametrize("word_count", [10, 100])
def test_pca_matches_scikit_learn(grouped_vectors, word_count):
    unit_vectors = grouped_vectors.normalized_matrix[:word_count]
    expected = PCA(2, svd_solver="full").fit_transform(unit_vectors)
    assert np.allclose(np.abs(layout.project_pca(unit_vectors)), np.abs(expected), atol=1e-5)


def test_neighbour_layout_separates_groups_better_than_pca():
    rng = np.random.default_rng(0)
    words = [f"{group:02}-{word}" for group in range(40) for word in range(20)]
    matrix = np.repeat(rng.standard_normal((40, 50)), 20, axis=0)
    vectors = Vectors(words, matrix + 0.7 * rng.standard_normal(matrix.shape))
    assert compute_neighbour_purity(layout.project_pca(vectors.normalized_matrix[:]), words) < 0.6
    assert compute_neighbour_purity(layout.compute_neighbour_layout(vectors, 1), words) > 0.95


def test_invalid_arguments_and_missing_matplotlib_raise(grouped_vectors, monkeypatch):
    with pytest.raises(InputError, match="1 to 300 words"):
        wordkin.plot_words(grouped_vectors, grouped_vectors.words)
    with pytest.raises(InputError, match=r"in pairs, but pairs\[0\] has length 1"):
        wordkin.plot_analogies(grouped_vectors, [["g0w0"]])
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ModuleNotFoundError, match=r"extra \[plot\]"):
        wordkin.plot_words(grouped_vectors, ["g0w0"])
