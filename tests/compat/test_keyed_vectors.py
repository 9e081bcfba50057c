"""Comparisons of `KeyedVectors` with gensim's recorded results on the same vectors."""

import copy
import gzip

import numpy as np
import peer_calls
import pytest
from keyed_vectors_queries import MATRIX, QUERIES, WORDS, add_vectors_after_query, query_unknown_key
from numpy.testing import assert_allclose, assert_array_equal

from wordkin import InputError
from wordkin.compat import KeyedVectors


@pytest.fixture
def wv():
    keyed_vectors = KeyedVectors(5)
    keyed_vectors.add_vectors(WORDS, MATRIX)
    return keyed_vectors


def assert_results_close(actual, expected):
    if isinstance(expected, list | tuple):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected, strict=True):
            assert_results_close(*pair)
    elif isinstance(expected, float):
        assert np.shape(actual) == ()
        assert_allclose(actual, expected, rtol=2e-4, atol=1e-6)
    else:
        assert actual == expected


@pytest.mark.parametrize("name", QUERIES)
def test_query_matches_gensim(wv, name):
    assert_results_close(QUERIES[name](wv), peer_calls.run_query(name, WORDS, MATRIX))


def test_unknown_key_raises_key_error(wv):
    assert query_unknown_key(wv) == peer_calls.check_key_errors() == [True, True]


@pytest.mark.parametrize("replace", [False, True])
def test_add_vectors_invalidates_query_cache(wv, replace):
    add_vectors_after_query(wv, replace)
    expected = peer_calls.query_added_vectors(WORDS, MATRIX, replace)
    assert_results_close([wv.index_to_key, wv.vectors, wv.most_similar("w1", topn=70)], expected)


def test_matrix_writes_affect_queries_after_deepcopy(wv):
    wv.most_similar("w1")
    for instance in (copy.deepcopy(wv), wv):
        assert instance.similarity("w1", "w2") < 0.99
        instance.vectors[2] = 9 * instance["w1"]
        assert instance.most_similar("w1", topn=1) == [("w2", pytest.approx(1))]


def test_integer_keys_disable_row_index_lookup():
    wv = KeyedVectors(5)
    wv.add_vectors([700, 800], MATRIX[:2])
    assert (800 in wv, 1 in wv) == (True, False)


@pytest.mark.parametrize(
    "options", [{}, {"restrict_vocab": 40}, {"dummy4unknown": True}, {"case_insensitive": False}]
)
def test_evaluation_matches_gensim(wv, options, tmp_path):
    rng, candidates = np.random.default_rng(0), [*WORDS, "x", "W1", "W2"]
    questions = [list(rng.choice(WORDS, 3, replace=False)) for _ in range(90)]
    answers = [
        wv.most_similar(words[1:], words[:1])[index % 2][0] for index, words in enumerate(questions)
    ]
    lines = [" ".join([*words, answer]) for words, answer in zip(questions, answers, strict=True)]
    content = "\n".join([": one", *lines[:40], "x w1 w2 w3", ": two", *lines[40:], "W1 w5 w6 w7"])
    (tmp_path / "questions").write_text(content)
    actual = wv.evaluate_word_analogies(tmp_path / "questions", **options)
    assert actual == peer_calls.evaluate_word_analogies(WORDS, MATRIX, content, options)
    assert 0 < actual[0] < 1
    rows = [
        "\t".join([*rng.choice(candidates, 2, replace=False), str(rng.random())])
        for _ in range(200)
    ]
    (tmp_path / "pairs").write_text("\n".join(rows))
    expected = peer_calls.evaluate_word_pairs(WORDS, MATRIX, "\n".join(rows), options)
    assert_results_close(wv.evaluate_word_pairs(tmp_path / "pairs", **options), expected)


@pytest.mark.parametrize(
    ("name", "binary", "has_header"),
    [("a", True, True), ("a.txt.gz", False, True), ("a", False, False)],
)
def test_word2vec_format_interoperates_with_gensim(wv, name, binary, has_header, tmp_path):
    path = tmp_path / name
    save_options = {"binary": binary, "write_header": has_header}
    load_options = {"binary": binary, "no_header": not has_header}
    wv.save_word2vec_format(str(path), **save_options)
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    words, matrix = peer_calls.load_word2vec_format(content, load_options)
    assert words == WORDS
    assert_array_equal(np.float32(matrix), MATRIX)

    path.write_bytes(peer_calls.save_word2vec_format(WORDS, MATRIX, name, save_options))
    loaded = KeyedVectors.load_word2vec_format(str(path), **load_options)
    assert loaded.index_to_key == WORDS
    assert_array_equal(loaded.vectors, MATRIX)


def test_load_accepts_native_file_and_rejects_pickle_and_encoding(wv, tmp_path):
    wv.save(tmp_path / "native.kv")
    assert_array_equal(KeyedVectors.load(tmp_path / "native.kv", mmap="r").vectors, MATRIX)
    (tmp_path / "gensim.kv").write_bytes(peer_calls.save_pickle("KeyedVectors"))
    with pytest.raises(InputError, match=r"a pickle.*save_word2vec_format"):
        KeyedVectors.load(tmp_path / "gensim.kv")
    with pytest.raises(InputError, match="encoding='latin-1' is not supported"):
        KeyedVectors.load_word2vec_format(tmp_path / "native.kv", encoding="latin-1")
