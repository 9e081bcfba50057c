"""Assignments and in-place writes to gensim attributes must affect queries and training."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from wordkin import InputError
from wordkin.compat import CallbackAny2Vec, KeyedVectors, Word2Vec

OPTIONS = {"vector_size": 37, "sample": 0, "epochs": 3}


@pytest.fixture(scope="module")
def sentences(clustered_lines):
    return [line.split() for line in clustered_lines[:2000]]


@pytest.fixture
def model(sentences):
    return Word2Vec(sentences, **OPTIONS)


@pytest.fixture
def wv():
    keyed_vectors = KeyedVectors(2)
    keyed_vectors.add_vectors(["a", "b", "c"], [[1, 0], [3, 4], [0, 1]])
    return keyed_vectors


def test_vectors_lockf_freezes_rows_and_is_saved(model, sentences, tmp_path):
    model.wv.vectors_lockf = np.ones(len(model.wv))
    model.wv.vectors_lockf[5] = 0
    model.save(tmp_path / "model")
    model = Word2Vec.load(tmp_path / "model")
    reference, initial = model.wv.vectors, model.wv.vectors.copy()
    model.train(sentences, epochs=1)
    assert np.flatnonzero((reference == initial).all(axis=1)).tolist() == [5]
    model.build_vocab([["c0w0", "new"]] * 5, update=True)
    with pytest.raises(InputError, match="96 elements for 97 keys"):
        model.train(sentences, epochs=1)


@pytest.mark.parametrize("hs", [0, 1])
def test_syn1neg_aliases_output_matrix(sentences, hs, tmp_path):
    Word2Vec(sentences, hs=hs, **OPTIONS).save(tmp_path / "model")
    model = Word2Vec.load(tmp_path / "model")
    model.syn1neg = np.zeros((96, 37))
    assert model.predict_output_word([0], topn=1)[0][1] == pytest.approx(1 / 96)
    model.syn1neg[7] = model.wv[0]
    assert model.predict_output_word([0], topn=1)[0][0] == model.wv.index_to_key[7]
    assert hasattr(model, "syn1") == bool(hs)


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        ("model", "cum_table", []),
        ("model", "max_vocab_size", 5),
        ("model", "sg", 1),
        ("model", "syn1neg", np.zeros((2, 2))),
        ("wv", "vectors_lockf", [0.5]),
        ("wv", "norms", np.ones(96)),
        ("wv", "vocab", {}),
    ],
)
def test_unsupported_assignment_raises(model, owner, name, value):
    with pytest.raises(InputError, match=name):
        setattr(model if owner == "model" else model.wv, name, value)


def test_callback_sets_alpha_of_later_epochs(sentences):
    snapshots = []

    class Callback(CallbackAny2Vec):
        def on_epoch_end(self, model):
            snapshots.append(model.wv.vectors.copy())
            model.alpha = model.min_alpha = 1e-7

    with warnings.catch_warnings(action="ignore"):  # only the first epoch trains
        Word2Vec(sentences, callbacks=[Callback()], **OPTIONS)
    assert_allclose(snapshots[-1], snapshots[0], atol=1e-3)


def test_renamed_key_is_queried_trained_and_saved(model, sentences, tmp_path):
    wv = model.wv
    wv.most_similar("c3w1")
    index = wv.key_to_index["otter"] = wv.key_to_index.pop("c3w7")
    wv.index_to_key[index], initial = "otter", wv["otter"].copy()
    assert "otter" in dict(wv.most_similar("c3w1", topn=11))
    model.train(
        [[word.replace("c3w7", "otter") for word in sentence] for sentence in sentences], epochs=1
    )
    model.save(tmp_path / "model")
    assert not np.array_equal(Word2Vec.load(tmp_path / "model").wv["otter"], initial)


def test_mmap_load_is_read_only_and_restores_counts(model, sentences, tmp_path):
    model.save(tmp_path / "model")
    model.wv.save(tmp_path / "vectors")
    mapped = Word2Vec.load(tmp_path / "model", mmap="r")
    for wv in KeyedVectors.load(tmp_path / "vectors", mmap="r"), mapped.wv:
        assert not wv.vectors.flags.writeable
        assert wv.most_similar("c1w1") == model.wv.most_similar("c1w1")
        assert wv.get_vecattr("c1w1", "count") == model.wv.get_vecattr("c1w1", "count")
    mapped.train(sentences, epochs=1)
    assert_array_equal(Word2Vec.load(tmp_path / "model").wv.vectors, model.wv.vectors)
    with pytest.raises(InputError, match=r"mmap='r\+'"):
        KeyedVectors.load(tmp_path / "vectors", mmap="r+")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_sample_at_least_one_is_count_threshold(model, sentences):
    model.sample, counts = 10, model.native.vocabulary.counts  # gensim's threshold is then 26
    trained_count, _ = model.train(sentences, epochs=1)
    assert trained_count == pytest.approx(np.sum(np.sqrt(26 * counts) + 26), abs=1)


@pytest.mark.parametrize("options", [{}, {"hs": 1}, {"seed": None}])
def test_vocabulary_update_keeps_indices(sentences, options):
    model = Word2Vec(sentences, **OPTIONS | options)
    keys, outputs = list(model.wv.index_to_key), model.syn1neg.copy()
    text = [[word.replace("c3w7", "otter") for word in sentence] for sentence in sentences] * 3
    model.build_vocab(text, update=True)
    assert model.wv.index_to_key == [*keys, "otter"]
    assert_array_equal(model.syn1neg[:-1], outputs)
    model.train(text, epochs=2)
    assert model.wv.most_similar("otter")[0][0].startswith("c3")


def test_training_after_build_vocab_from_freq(sentences, cluster_purity):
    model = Word2Vec(**OPTIONS)
    model.build_vocab_from_freq({f"c0w{index}": 300 for index in range(12)} | {"rare": 4})
    counts = {f"c{cluster}w{index}": 300 for cluster in range(1, 8) for index in range(12)}
    model.build_vocab_from_freq(counts | {"rare": 1}, update=True)
    assert model.wv.index_to_key[12:] == [*counts, "rare"]
    model.train(sentences, epochs=5)
    assert not model.wv["rare"].any()
    assert cluster_purity(model.wv.native) > 0.95


@pytest.mark.parametrize("source", ["attribute", "view", "assigned"])
def test_writes_through_retained_alias_affect_queries(wv, source):
    matrix = wv.vectors[:] if source == "view" else wv.vectors
    if source == "assigned":
        wv.vectors = matrix = matrix.copy()
    wv.most_similar("a")
    wv.most_similar("a")
    matrix[1] /= 10
    del matrix
    assert wv.most_similar("a", topn=1) == [("b", pytest.approx(0.6))]
    assert wv.native.similarity("a", "b") == pytest.approx(0.6)
    assert wv.similarity("a", "b") == pytest.approx(0.6)
    wv.fill_norms()
    assert_allclose(wv.norms, [1, 0.5, 1])


def test_init_sims_and_add_vector(wv):
    wv.init_sims(replace=True)
    assert wv.add_vector("d", [2, 2]) == 3
    assert_allclose(wv[["b", "d"]], [[0.6, 0.8], [2, 2]])
