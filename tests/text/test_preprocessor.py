"""All text inputs of a trained model must be preprocessed identically."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from wordkin import Corpus, InputError, Vectors, Word2Vec, train_svd, train_word2vec
from wordkin.transformer import MeanVectorizer

IMPORTED_WORDS = ["Paris", "paris", "river", "e-mail", "软件", "我", "10\u00a0km", 7]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Paris 软件", ["Paris", "软件"]),
        ("(Paris) PARIS River, unheard", ["Paris", "paris", "river"]),
        ("E-mail: 7.", ["e-mail", 7]),
        ("我喜欢软件", ["我", "软件"]),
        ("10\u00a0km river\u00a0Paris", ["10\u00a0km", "river", "Paris"]),
    ],
)
def test_text_is_matched_to_imported_vocabulary(text, expected):
    vectors = Vectors(IMPORTED_WORDS, np.eye(len(IMPORTED_WORDS)))
    mean = vectors[expected].mean(axis=0)
    assert_allclose(vectors.mean_vector(text), mean)
    for texts in ["", text, "river"], np.array([[""], [text], ["river"]]):
        features = MeanVectorizer(vectors).fit_transform(texts)
        assert_allclose(features, [0 * mean, mean, vectors["river"]])


def test_custom_tokenizer_is_never_replaced(tmp_path):
    corpus = Corpus.from_texts(
        ["我/喜欢/软件", "他/喜欢/音乐"] * 9, tokenizer=lambda text: text.split("/")
    )
    train_svd(corpus).save(tmp_path / "svd.wk")
    Vectors.load(tmp_path / "svd.wk").save(tmp_path / "vectors.wk")
    vectors = Vectors.load(tmp_path / "vectors.wk")
    for query in vectors.mean_vector, lambda text: MeanVectorizer(vectors).fit_transform([text]):
        with pytest.raises(InputError, match="your own tokens"):
            query("我喜欢软件")
    features = MeanVectorizer(vectors, tokenizer="whitespace").fit_transform(["我 软件"])
    assert_allclose(features[0], vectors.mean_vector(["我", "软件"]))


def test_queries_remove_stop_words(clustered_lines, tmp_path):
    corpus = Corpus.from_texts(clustered_lines, stop_words=["c0w0"])
    train_word2vec(corpus, dim=37, epochs=3, subwords=(2, 4)).save(tmp_path / "model.wk")
    model = Word2Vec.load(tmp_path / "model.wk")
    assert model.predict("C0W0 c1w1") == model.predict("c1w1")
    assert_allclose(model.vectors.mean_vector("c0w0 c1w1"), model.vectors["c1w1"])
    features = MeanVectorizer(tmp_path / "model.wk").fit_transform(["c0w0 c1w1"])
    assert_allclose(features[0], model.vectors["c1w1"])


def test_embed_returns_row_per_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = train_svd(Corpus.from_texts(["a b", "c d", "a d"], min_count=1), matrix="document")
    Path("lines.txt").write_bytes(b"a b\r\n\r\nc d")
    expected = model.embed(["a b", "", "c d"])
    assert_allclose(model.embed("lines.txt"), expected)
    assert_allclose(model.embed([Path("lines.txt")] * 2), [*expected, *expected])
    with pytest.raises(InputError, match=r"'lines\.txt' is both a document and the name of a file"):
        model.embed(["lines.txt"])
