"""The files in data/fasttext are fastText 0.9.2 models trained on random lines, and the output of
print-word-vectors for each model."""

import gzip
import random

import numpy as np
import peer_calls
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from wordkin import InputError, UnknownWordError, Vectors
from wordkin.vectors.subwords import compute_ngram_keys


@pytest.mark.parametrize("name", ["skipgram", "supervised"])
@pytest.mark.parametrize("limit", [None, 3])
def test_vectors_match_fasttext_output(data, name, limit, tmp_path):
    original = Vectors.load(data / "fasttext" / f"{name}.bin")
    (tmp_path / "compressed").write_bytes(
        gzip.compress((data / "fasttext" / f"{name}.bin").read_bytes())
    )
    Vectors.load(tmp_path / "compressed", limit=limit).save(tmp_path / "reloaded.wk")
    reloaded = Vectors.load(tmp_path / "reloaded.wk")
    assert (len(original), reloaded.words) == (10, original.words[:limit])
    for line in (data / "fasttext" / f"{name}.txt").read_text("utf-8").splitlines():
        word, *values = line.split()
        assert_allclose(original[word], np.array(values, float), rtol=1e-4, atol=1e-7)
        if word in reloaded or word not in original:
            assert_array_equal(reloaded[word], original[word])


def test_truncated_or_quantized_model_is_rejected(data, tmp_path):
    content = (data / "fasttext" / "skipgram.bin").read_bytes()
    for size in [*range(4, 300, 7), 3000, len(content) - 1]:
        (tmp_path / "model.bin").write_bytes(content[:size])
        with pytest.raises(InputError, match=r"model\.bin is a fastText model that is truncated"):
            Vectors.load(tmp_path / "model.bin")
    (tmp_path / "model.ftz").write_bytes(content[:84] + bytes(8) + content[92:])
    with pytest.raises(InputError, match="quantized"):
        Vectors.load(tmp_path / "model.ftz")


def test_ngram_hashes_match_gensim():
    generator = random.Random(0)
    words = ["".join(generator.choices("ab<é河🦦", k=generator.randrange(9))) for _ in range(200)]
    for lengths in [(1, 1), (1, 3), (3, 6), (9, 12)]:
        keys, ngram_counts = compute_ngram_keys(words, lengths, 2_000_000)
        actual = np.split(keys, np.cumsum(ngram_counts)[:-1])
        expected = peer_calls.hash_ngrams(words, lengths, 2_000_000)
        assert list(map(sorted, actual)) == list(map(sorted, expected))


def test_single_queries_accept_out_of_vocabulary_word(data):
    vectors = Vectors.load(data / "fasttext" / "skipgram.bin")
    extended = Vectors([*vectors.words, "oter"], [*vectors.matrix, vectors["oter"]])
    assert "oter" not in vectors
    for run_query in (
        lambda model: model.nearest("oter", k=3),
        lambda model: model.analogy("oter", "heron", "a", k=3),
        lambda model: model.analogy("oter", "heron", "a", k=3, method="mul"),
    ):
        assert dict(run_query(vectors)) == pytest.approx(dict(run_query(extended)), abs=1e-5)
    assert_allclose(
        vectors.mean_vector(["oter", "a"]), extended.mean_vector(["oter", "a"]), rtol=1e-5
    )
    words = ["oter", "a", "heron"]
    assert vectors.odd_one_out(words) == extended.odd_one_out(words)
    with pytest.raises(UnknownWordError):
        vectors[7]
