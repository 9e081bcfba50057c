"""The contract of every back end, on text with a planted answer."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from wordkin import Corpus, InputError, UnknownWordError, Vectors, Word2Vec, train_word2vec
from wordkin.distributed.workers import WorkerPool
from wordkin.sgd.backends import selection
from wordkin.sgd.stores import hogwild


@pytest.fixture(
    params=["hogwild", "seeded", "cuda", pytest.param("cluster", marks=pytest.mark.cluster)]
)
def backend(request, monkeypatch):
    if request.param == "cluster":  # starting workers takes longer than any of these tests
        workers = request.getfixturevalue("session_workers")
        monkeypatch.setattr(selection, "WorkerPool", lambda *_: workers)
        return {"cluster": workers.cluster}
    if request.param == "cuda":
        reason = "requires an NVIDIA GPU and the extra [cuda]"
        if not pytest.importorskip("torch", reason=reason).cuda.is_available():
            pytest.skip(reason)
    return {
        "hogwild": {"threads": 4},
        "seeded": {"threads": 2, "seed": 0},
        "cuda": {"device": "cuda"},
    }[request.param]


@pytest.fixture
def train_model(backend):
    return partial(train_word2vec, dim=37, epochs=3, **backend)


@pytest.fixture
def train_variant(train_model, architecture, loss):
    return partial(train_model, architecture=architecture, loss=loss)


@pytest.fixture(scope="module")
def session_workers(two_nodes):
    return WorkerPool(two_nodes.address, 2, 1)


def compute_group_purity(vectors, size, k):
    """Return the fraction of neighbours in a word's group, which is `size` consecutive integers."""
    table = vectors.nearest_many(k=k)
    return np.mean(
        [word // size == neighbour // size for word, _, neighbour, _ in table.iter_records()]
    )


def test_planted_clusters_are_recovered(train_variant, clustered, cluster_purity):
    model = train_variant(clustered)
    assert cluster_purity(model.vectors) > 0.995
    assert model.history[-1] < 0.6 * model.report.chance_loss
    assert all(word.startswith("c3") for word, _ in model.predict(["c3w0", "c3w1"], k=12))


@pytest.mark.parametrize("loss", ["hierarchical", "softmax"])
def test_loss_reaches_text_entropy(train_variant, clustered, monkeypatch):
    monkeypatch.setattr(hogwild, "_MIN_RUN_ACCESSES", 0)  # so that frequent rows are copied
    assert_allclose(train_variant(clustered, epochs=10).history[-1], np.log(12), rtol=0.02)


def test_mean_loss_counts_every_example_once(train_variant, clustered, loss):
    # Output vectors start at zero, and at this rate they stay there.
    with pytest.warns(UserWarning, match="learned next to nothing"):
        history = train_variant(clustered, epochs=2, learning_rate=1e-12, negative=5).history
    word_count = len(clustered.vocabulary)
    expected = {
        "negative": (1 + 5 * (1 - 1 / word_count)) * np.log(2),
        "hierarchical": (6 + 2 / 3) * np.log(2),  # 32 leaves at depth 6 and 64 at depth 7
        "softmax": np.log(word_count),
    }
    expected = expected.get(loss, expected["negative"] + expected["hierarchical"])
    assert_allclose(history, expected, rtol=0.003)


@pytest.mark.parametrize("options", [{"window": 10, "learning_rate": 0.05}, {"negative": 50}])
def test_long_runs_of_few_words_do_not_diverge(train_variant, options):
    random, weights = np.random.default_rng(0), np.arange(1.0, 11) ** -2
    runs = [random.choice(10, 1000, p=weights / weights.sum()) + 10 * (i % 4) for i in range(60)]
    model = train_variant(Corpus.from_tokens(runs), dim=100, sample=0, **options)
    assert abs(model.vectors.matrix).max() < 5


@pytest.mark.parametrize("rate", [3, 1000])
def test_diverging_run_is_refused(train_variant, clustered, rate, backend, loss):
    if (backend.get("device"), loss, rate) == ("cuda", "softmax", 3):
        pytest.skip("the rate limit of each row can keep this run from diverging")
    with pytest.raises(InputError, match="diverged; lower the learning rate"):
        train_variant(clustered, learning_rate=rate)


@pytest.mark.parametrize("window", [None, "document"])
def test_defaults_train_baskets(backend, architecture, window):
    random = np.random.default_rng(0)
    baskets = [
        np.where(
            random.random(size) < 0.7,
            10 * group + random.integers(10, size=size),
            random.integers(300, size=size),
        )
        for group, size in zip(
            random.integers(30, size=4000), random.integers(2, 9, 4000), strict=True
        )
    ]
    corpus = Corpus.from_tokens(baskets)
    model = train_word2vec(corpus, architecture=architecture, window=window, **backend)
    assert compute_group_purity(model.vectors, 10, 5) > 0.9


def test_defaults_train_graph_walks(backend, architecture):
    random, nodes = np.random.default_rng(0), np.arange(200)
    internal_edges = nodes[:, None] // 50 * 50 + random.integers(50, size=(200, 10))
    edges = np.hstack([internal_edges, random.integers(200, size=(200, 2))])
    walks = [np.tile(nodes, 10)]
    for _ in range(29):
        walks.append(edges[walks[-1], random.integers(12, size=2000)])
    corpus = Corpus.from_tokens(np.transpose(walks))
    model = train_word2vec(corpus, architecture=architecture, **backend)
    assert compute_group_purity(model.vectors, 50, 10) > 0.9
    assert model.report.mean_cosine < 0.5


def test_left_and_right_are_relative_to_centre(train_variant, architecture):
    cycle = Corpus.from_tokens((start + np.arange(10)) % 20 for start in range(5000))
    # A centre predicts the word on its left, or is predicted by it.
    prediction = train_variant(cycle, left=1, right=0).predict([7])[0][0]
    assert prediction == (6 if architecture == "skipgram" else 8)


def test_misspelt_word_is_near_its_cluster(train_variant, stemmed, tmp_path, backend):
    if "device" in backend:
        pytest.skip("the GPU refuses subwords")
    model = train_variant(stemmed, subwords=(3, 6), center=True)
    model.save(tmp_path / "model.wk")
    loaded, vectors = Word2Vec.load(tmp_path / "model.wk"), Vectors.load(tmp_path / "model.wk")
    assert_array_equal(vectors["ddddx"], model.vectors["ddddx"])
    assert {word[0] for word, _ in vectors.nearest("ddddx", k=12)} == {"d"}
    assert {word[0] for word, _ in loaded.predict("ddddx", k=12)} == {"d"}
    with pytest.raises(UnknownWordError):
        vectors["xyz"]


def test_held_out_loss_is_cross_entropy(train_model, clustered):
    held_out = ["c1w1 unheard c1w2", "c2w2 c5w5"]
    model = train_model(clustered, held_out=held_out, loss="softmax", sample=0)
    pairs = [("c1w1", "c1w2"), ("c1w2", "c1w1"), ("c2w2", "c5w5"), ("c5w5", "c2w2")]
    expected = -np.mean([np.log(dict(model.predict([a], k=96))[b]) for a, b in pairs])
    assert model.held_out_history[2] == model.report.held_out_loss
    assert model.report.held_out_loss == pytest.approx(expected, rel=1e-4)
    assert model.report.held_out_coverage == 0.8


def test_progress_counts_every_token_and_matches_history(train_model, clustered):
    states = []
    model = train_model(clustered, progress=states.append)
    assert np.all(np.diff([state.tokens_done for state in states if not state.ends_epoch]) > 0)
    assert states[-1].tokens_done == states[-1].tokens_total == 3 * len(clustered.ids)
    assert [state.loss for state in states if state.ends_epoch] == model.history


def test_run_resumes_from_checkpoint(train_model, clustered, cluster_purity, tmp_path):
    def interrupt_training(state):
        if state.epoch == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_model(clustered, checkpoint=tmp_path / "state", progress=interrupt_training)
    states = []
    model = train_model(clustered, checkpoint=tmp_path / "state", progress=states.append)
    assert {state.epoch for state in states} == {3}
    assert max(state.loss for state in states) < model.history[0]
    assert cluster_purity(model.vectors) == 1


def test_update_learns_new_words_beside_frozen_ones(
    train_model, backend, clustered, clustered_lines
):
    model = train_model(clustered)
    words, inputs = model.vectors.words, model.input_matrix.copy()
    model.update([line.replace("c3w0", "new") for line in clustered_lines], freeze="all", **backend)
    assert_array_equal(model.input_matrix[model.vocabulary.indices(words, -1)], inputs)
    assert {word[:2] for word, _ in model.vectors.nearest("new", k=11)} == {"c3"}
