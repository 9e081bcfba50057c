import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from wordkin import Corpus, InputError, Vectors, Word2Vec, train_word2vec
from wordkin.models.word2vec import reference


@pytest.fixture
def model(clustered, loss):
    return train_word2vec(clustered, loss=loss, dim=np.int64(7), epochs=1, seed=0)


def test_probabilities_are_normalized_and_match_loss(model, loss, list_paths):
    probabilities = model.probabilities(["c1w1", "c2w2"])
    assert_allclose(probabilities.sum(), 1, rtol=1e-9)
    if loss != "negative":
        compute_loss = reference.compute_softmax_loss
        if loss != "softmax":
            compute_loss = reference.create_hierarchical_loss(list_paths(model.tree))
        hidden = (model.vectors["c1w1"] + model.vectors["c2w2"]).astype(float) / 2
        outputs = model.output_matrix[1::2] if loss == "both" else model.output_matrix
        losses = [compute_loss(outputs @ hidden, word)[0] for word in range(96)]
        assert_allclose(-np.log(probabilities), losses, atol=1e-5)


def test_predict_finds_planted_probabilities(architecture, loss):
    followers = np.random.default_rng(0).choice(["b", "c", "d"], 20_000, p=[0.6, 0.3, 0.1])
    corpus = Corpus.from_tokens([["a", word] for word in followers] + [["x", "d"]] * 30_000)
    options = {"architecture": architecture, "loss": loss, "dim": 7, "sample": 0, "epochs": 5}
    words, probabilities = zip(
        *train_word2vec(corpus, seed=0, threads=1, **options).predict(["a"], k=3), strict=True
    )
    assert words == ("b", "c", "d")
    assert_allclose(probabilities, [0.6, 0.3, 0.1], atol=0.05)


def test_saved_model_round_trips(model, tmp_path):
    model.save(tmp_path / "model.wk")
    loaded = Word2Vec.load(tmp_path / "model.wk")
    assert (loaded.settings, loaded.history) == (model.settings, model.history)
    assert_array_equal(loaded.vocabulary.counts, model.vocabulary.counts)
    assert loaded.predict("C1W1, c2w2!") == model.predict(["c1w1", "c2w2"])
    for name in ("model.wk", "model.bin"):
        model.save(tmp_path / name)
        assert_array_equal(Vectors.load(tmp_path / name).matrix, model.vectors.matrix)


def test_predict_and_load_refuse_invalid_input(tmp_path):
    model = train_word2vec(Corpus.from_tokens([[1, 2, 3]] * 5), dim=7)
    with pytest.raises(InputError, match="give a list"):
        model.predict("1 2")
    with pytest.raises(InputError, match="no words"):
        model.predict([])
    with pytest.raises(KeyError, match="4 is not in the vocabulary"):
        model.predict([1, 4])
    model.vectors.save(tmp_path / "vectors.wk")
    with pytest.raises(InputError, match="holds plain vectors, not a word2vec model"):
        Word2Vec.load(tmp_path / "vectors.wk")
