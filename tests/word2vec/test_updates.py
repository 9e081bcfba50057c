from copy import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from wordkin import Corpus, InputError, UnknownWordError, Vectors, Word2Vec, train_word2vec
from wordkin.models.word2vec.fitting import create_source
from wordkin.models.word2vec.options import UpdateOptions
from wordkin.models.word2vec.updating import read_update_spec
from wordkin.sgd.backends.chunk_trainer import ChunkTrainer
from wordkin.sgd.kernels.paths import build_huffman_tree
from wordkin.sgd.losses.huffman_update import update_huffman_tree
from wordkin.sgd.protocols import Problem

NO_UPDATES = {"learning_rate": 1e-12, "epochs": 1}


@pytest.fixture
def train_model(clustered):
    return lambda **options: train_word2vec(
        clustered, **{"dim": 37, "epochs": 3, "seed": 0} | options
    )


@pytest.fixture(scope="module")
def new_text(clustered_lines):
    """The same kind of text, in which "otter" replaces c3w7."""
    return [line.replace("c3w7", "otter") for line in clustered_lines[:2000]]


def test_new_word_joins_its_cluster(train_model, new_text, architecture, loss, tmp_path):
    train_model(architecture=architecture, loss=loss).save(tmp_path / "model.wk")
    model = Word2Vec.load(tmp_path / "model.wk")
    before = model.vectors
    assert model.update(new_text) is model
    assert all(word.startswith("c3") for word, _ in model.vectors.nearest("otter", k=12))
    assert (len(model.history), model.report.new_words, "otter" in before) == (6, 1, False)
    assert np.all(np.diff(model.vocabulary.counts) <= 0)


def test_distribution_shift_is_not_divergence(train_model, architecture, loss):
    model = train_model(architecture=architecture, loss=loss)
    regrouped = [[f"c{cluster}w{line % 12}" for cluster in range(8)] for line in range(9000)]
    assert model.update(regrouped).predict(["c1w5", "c2w5"])[0][0].endswith("w5")


@pytest.mark.parametrize(("architecture", "power"), [("skipgram", 0.5), ("cbow", 0.25)])
def test_blend_scales_update_by_occurrence_fraction(
    train_model, new_text, architecture, power, loss
):
    before = train_model(architecture=architecture, loss=loss)
    blended, plain = (copy(before).update(new_text[:300], blend=blend) for blend in (True, False))
    new = " ".join(new_text[:300]).split().count("c1w1")
    fraction = new / blended.vocabulary.counts[blended.vocabulary.index("c1w1")]
    old, kept, unblended = (
        model.input_matrix[model.vocabulary.index("c1w1")] for model in (before, blended, plain)
    )
    assert_allclose(kept - old, fraction**power * (unblended - old), atol=1e-6)
    assert_array_equal(*(m.input_matrix[m.vocabulary.index("otter")] for m in (blended, plain)))


def test_blend_limits_forgetting(train_model, architecture, loss, cluster_purity):
    before = train_model(architecture=architecture, loss=loss)
    mixed = ["c0w0 c1w0 c0w0 c1w0"] * 10
    blended, plain = (
        copy(before).update(mixed, epochs=50, blend=is_enabled) for is_enabled in (True, False)
    )
    assert cluster_purity(blended.vectors) > 0.99
    assert_array_equal(blended.vectors["c5w5"], before.vectors["c5w5"])
    assert blended.vectors.similarity("c0w0", "c0w1") > plain.vectors.similarity("c0w0", "c0w1")


def test_held_out_loss_is_of_blended_model(train_model):
    model = train_model(loss="softmax", sample=0)
    model.update(["c0w0 c1w0"] * 200, held_out=["c0w0 c1w0"], patience=2)
    pairs = ("c0w0", "c1w0"), ("c1w0", "c0w0")
    expected = -np.mean([np.log(dict(model.predict([a], k=96))[b]) for a, b in pairs])
    assert model.report.held_out_loss == pytest.approx(expected, rel=1e-4)


def test_pending_counts_are_saved_as_hashes(clustered_lines, tmp_path):
    path, daily_text = tmp_path / "model.wk", [*clustered_lines, *["c1w1 secret c1w2"] * 2]
    train_word2vec(Corpus.from_texts(daily_text), dim=7, epochs=1).save(path)
    for expected in (False, True):
        assert b"secret" not in path.read_bytes()
        model = Word2Vec.load(path).update(Corpus.from_texts(daily_text))
        model.save(path)
        assert ("secret" in model.vectors) == expected
    assert model.vocabulary.counts[model.vocabulary.index("secret")] == 6
    assert len(model.vocabulary_policy.pending_keys) == 0


def test_vocabulary_limits_of_first_corpus_persist(clustered_lines, new_text):
    corpus = Corpus.from_texts(clustered_lines, stop_words=["c0w0"], max_vocabulary=95)
    model = train_word2vec(corpus, dim=7, epochs=1).update(new_text)
    assert len(model.vectors) == 95
    assert model.report.tokens_dropped == " ".join(new_text).count("otter")
    assert set(model.update(new_text, max_vocabulary=200).vectors) - set(corpus.vocabulary) == {
        "otter"
    }
    model.update(Corpus.from_texts([*new_text, "c1w1 mink"], min_count=1), max_vocabulary=200)
    assert "mink" in model.vectors


@pytest.mark.parametrize("options", [{}, {"subwords": (2, 4), "vectors": "sum"}])
def test_update_preserves_existing_rows(train_model, new_text, options):
    model = train_model(architecture="cbow", position_weights=True, **options)
    before, positions = model.vectors, model.position_weights
    model.update(new_text, drop=["c0w0"], **NO_UPDATES)
    kept = [word for word in before if word != "c0w0"]
    assert set(model.vectors) == {*kept, "otter"}
    assert_allclose(
        [model.vectors[word] for word in kept], [before[word] for word in kept], atol=1e-6
    )
    assert_allclose(model.position_weights, positions, atol=1e-6)


def test_tree_update_preserves_probabilities(train_model, new_text):
    model = train_model(loss="hierarchical")
    before = dict(model.predict(["c3w1"], k=96))
    after = dict(model.update(new_text, **NO_UPDATES).predict(["c3w1"], k=97))
    [sibling] = [word for word in before if after[word] != pytest.approx(before[word], rel=1e-4)]
    assert [after[sibling], after["otter"]] == pytest.approx([before[sibling] / 2] * 2, rel=1e-4)


def test_repeated_tree_updates_stay_near_optimal(list_paths):
    def compute_mean_depth(tree):
        return np.average([len(path) for path in list_paths(tree)], weights=counts)

    random, counts = np.random.default_rng(0), 5 + 20_000 // np.arange(1, 301)
    tree = build_huffman_tree(counts)
    for _ in range(365):
        old = np.append(np.flatnonzero(random.random(len(counts)) > 0.003), [-1, -1])
        counts = np.where(old >= 0, counts[old], random.integers(5, 60, len(old)))
        order = np.argsort(-counts, kind="stable")
        counts, before = counts[order], list_paths(tree)
        tree, old_nodes = update_huffman_tree(tree, old[order], counts)
        for word, path in zip(old[order], list_paths(tree), strict=True):
            branches = {(old_nodes[node], sign) for node, sign in path if old_nodes[node] >= 0}
            assert word < 0 or branches <= set(before[word])
    assert sum(2.0 ** -len(path) for path in list_paths(tree)) == 1
    assert compute_mean_depth(tree) < 1.1 * compute_mean_depth(build_huffman_tree(counts))


@pytest.mark.parametrize(
    "options", [{}, {"loss": "softmax"}, {"subwords": (3, 4), "architecture": "skipgram"}]
)
def test_frozen_vectors_are_bit_identical(train_model, new_text, options):
    model = train_model(**options)
    before = model.vectors
    model.update(new_text, freeze="all")
    assert_array_equal([model.vectors[word] for word in before], before.matrix)
    assert model.vectors.nearest("otter")[0][0].startswith("c3")
    model.update(new_text, freeze=["c1w1"])
    assert [word for word in before if np.array_equal(model.vectors[word], before[word])] in (
        ["c1w1"], ["c1w1", "c3w7"], ["c3w7", "c1w1"],
    )  # fmt: skip


@pytest.mark.parametrize("length", [0.01, 1, 300])
def test_start_vectors_may_have_any_scale(train_model, new_text, length, clustered_lines):
    known = train_model(architecture="skipgram").vectors
    start = Vectors(known.words, known.matrix * length)
    model = train_word2vec(Corpus.from_texts(new_text), start=start, freeze="all", epochs=5, seed=0)
    assert_array_equal(model.vectors["c5w5"], start["c5w5"])
    assert start.nearest(model.vectors["otter"])[0][0].startswith("c3")
    assert model.update(clustered_lines).predict(["c3w0"])[0][0].startswith(("c3", "otter"))


@pytest.mark.filterwarnings("ignore:The model has learned next to nothing")
def test_start_vectors_are_preserved_with_subwords(train_model):
    start = train_model().vectors
    model = train_model(start=start, subwords=(2, 4), **NO_UPDATES)
    assert_allclose(model.vectors.matrix, start.matrix, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": Vectors(["c1w1"], [[1, 2]])}, "dim is 37 and the start vectors have 2"),
        ({"start": Vectors(["C1W1"], np.ones((1, 37)))}, "no word of the corpus"),
        ({"start": "vectors.txt"}, r"Vectors\.load"),
        ({"freeze": "all"}, "give start too"),
    ],
)
def test_invalid_start_is_refused(train_model, options, message):
    with pytest.raises(InputError, match=message):
        train_model(**options)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ([], {}, "empty"),
        ([[1, 2]] * 9, {}, "both as integers"),
        (["unheard of"], {}, "No document has two words"),
        (["c1w1 c1w2"] * 99, {"learning_rate": 1000}, "diverged"),
        (["c1w1 c1w2"], {"freeze": "c1w1"}, "a list of words"),
        (["c1w1 c1w2"], {"freeze": ["C1W1"]}, "did you mean 'c1w1'"),
        (["c1w1 c1w2"], {"drop": ["C1W1"]}, "did you mean 'c1w1'"),
    ],
)
def test_failed_update_leaves_model_unchanged(train_model, text, options, message):
    model = train_model(epochs=1)
    before, outputs = dict(vars(model)), model.output_matrix.copy()
    with pytest.raises((InputError, UnknownWordError), match=message):
        model.update(text, **options)
    assert all(vars(model)[name] is value for name, value in before.items())
    assert_array_equal(model.output_matrix, outputs)


@pytest.mark.parametrize(
    "options", [{"center": True}, {"whiten": 0.5, "subwords": (2, 4)}], ids=str
)
@pytest.mark.parametrize("has_stored_adjustment", [True, False])
def test_frozen_and_other_words_stay_in_one_space(
    train_model, options, has_stored_adjustment, tmp_path
):
    model = train_model(**options)
    before = model.vectors
    unrelated = [[f"x{'yz'[i % 2] * (1 + j % 5)}" for j in range(i, i + 8)] for i in range(900)]
    if not has_stored_adjustment:
        model.adjustment = None
    for _ in range(2):
        model.save(tmp_path / "model.wk")
        model = Word2Vec.load(tmp_path / "model.wk").update(unrelated, freeze=["c0w0"])
        assert_allclose(model.vectors[before.words], before.matrix, atol=1e-4)


@pytest.mark.parametrize("option", [{"center": True}, {"whiten": 0.5}, {"vectors": "sum"}])
def test_frozen_start_cannot_change_space(train_model, option):
    with pytest.raises(InputError, match=f"leave out {next(iter(option))} or freeze"):
        train_model(start=Vectors(["c1w1"], np.ones((1, 37))), freeze="all", **option)


def test_sum_is_independent_of_start_scale(train_model):
    start = train_model(architecture="skipgram").vectors
    small, large = (
        train_model(start=Vectors(start.words, start.matrix * scale), vectors="sum").vectors.matrix
        / scale
        for scale in (2**-6, 2**6)
    )
    assert_allclose(small, large, atol=1e-5)


def test_checkpoint_of_another_blend_is_refused(train_model, new_text, tmp_path):
    model = train_model()
    copy(model).update(new_text, checkpoint=tmp_path / "state.wk")
    with pytest.raises(InputError, match="blend True, not False"):
        model.update(new_text, checkpoint=tmp_path / "state.wk", blend=False)


def test_row_statistics_describe_new_text(train_model):
    spec = read_update_spec(train_model(sample=0), ["c0w0 c0w1 c0w0 c0w0"] * 50, UpdateOptions())
    problem = Problem(create_source(spec), spec.settings.create_encoder(), spec.loss, spec.settings)
    rows = spec.vocabulary.indices(["c0w0", "c0w1", "c5w5"], -1)
    assert ChunkTrainer(problem, 1).accesses[0][rows].tolist() == [0.75, 0.25, 0]


@pytest.mark.parametrize(
    "options", [{"center": True}, {"loss": "both"}, {"position_weights": True}]
)
def test_drop_needs_no_text_and_is_idempotent(train_model, options):
    model = train_model(**options)
    before, history = model.vectors, model.history
    for _ in range(2):
        model.update([], drop=["c0w0"])
        assert set(before) - set(model.vectors) == {"c0w0"}
        assert_array_equal(model.vectors.matrix, before[model.vectors.words])
    assert model.history == history
    assert model.predict("c3w1")[0][0].startswith("c3")
