import csv
import json
import tracemalloc

import numpy as np
import pandas
import peer_calls
import pytest
import scipy.sparse

from wordkin import InputError, Vectors
from wordkin.vectors import search


def assert_rankings_match(actual, expected):
    assert [word for word, _ in actual] == [word for word, _ in expected]
    assert dict(actual) == pytest.approx(dict(expected), abs=1e-5)


def test_queries_match_gensim():
    words = [f"word{index}" for index in range(300)]
    matrix = np.random.default_rng(0).standard_normal((300, 20), np.float32)
    vectors, triples = Vectors(words, matrix), np.reshape(words[:30], (-1, 3))
    results = peer_calls.query_triples(words, matrix, triples)
    for (a, b, c), expected in zip(triples, results, strict=True):
        assert vectors.similarity(a, b) == pytest.approx(expected["similarity"], abs=1e-6)
        assert_rankings_match(vectors.nearest(a, k=7), expected["nearest"])
        assert_rankings_match(vectors.analogy(a, b, c), expected["analogy"])
        assert_rankings_match(vectors.nearest([a, b], minus=c), expected["difference"])
        assert_rankings_match(vectors.nearest(3 * vectors[a]), expected["by_vector"])
        assert_rankings_match(vectors.analogy(a, b, c, method="mul"), expected["cosmul"])
        assert vectors.odd_one_out([a, b, c, "word99"]) == expected["doesnt_match"]
        mean = vectors.mean_vector(f"{a.upper()}, {b} unknown {b}")
        assert np.allclose(mean, expected["mean"], atol=1e-6)


def test_zero_rows_ties_and_integer_words():
    vectors = Vectors([2, 0, 1, "zero"], [[1, 0], [2, 0], [3, 0], [0, 0]])
    assert vectors[0].tolist() == [2, 0]
    assert vectors.nearest(0, k=99) == [(2, 1), (1, 1), ("zero", 0)]
    assert vectors.nearest("zero", k=1) == [(2, 0)]
    assert vectors.similarity("zero", 1) == 0
    assert vectors.nearest(np.array([2, 0]), k=1) == vectors.nearest([2, 0], k=1) == [(1, 1)]
    assert vectors.nearest([2.0, 0], k=1) == [(2, 1)]
    assert np.isfinite([score for _, score in vectors.analogy("zero", 0, 1, method="mul")]).all()


def test_constructor_copies_writable_matrix():
    matrix = np.ones((2, 1), np.float32)
    vectors = Vectors("ab", matrix)
    matrix[0] = -5
    assert vectors.similarity("a", "b") == 1


def test_unknown_word_error_suggests_spellings():
    vectors = Vectors(["king", "Paris", "otter"], np.eye(3))
    with pytest.raises(KeyError, match="did you mean 'king'"):
        vectors.nearest("KING")
    with pytest.raises(KeyError, match="did you mean 'Paris'"):
        vectors["pariss"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Vectors(["a", "a"], np.eye(2)), "'a' is listed more than once"),
        (lambda: Vectors(["a"], np.eye(2)), "shape"),
        (lambda: Vectors(["a", "b"], np.eye(2)).nearest("a", k=0), "k must be"),
        (lambda: Vectors(["a", "b"], np.eye(2)).nearest([0.5]), "must be 2 finite numbers"),
        (lambda: Vectors(["a", "b"], np.eye(2)).nearest([]), "no words"),
        (lambda: Vectors(["a", "b"], np.eye(2)).nearest(None), "string or an integer"),
        (lambda: Vectors(["a", "b"], np.eye(2)).nearest_many("ab"), "list of words"),
        (
            lambda: Vectors(["a", "b"], np.eye(2)).odd_one_out(["a", "b", "a"]),
            "3 distinct words, but got 2",
        ),
        (lambda: Vectors(["a", "b"], np.eye(2)).word_classes(3), "from 1 to 2"),
        (lambda: Vectors(["a", "b"], np.eye(2)).mean_vector("..."), "no words"),
        (lambda: Vectors(["a", "b"], [[1], [np.nan]]).nearest("a"), "'b' is not finite"),
    ],
)
def test_invalid_arguments_are_rejected(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("seed", range(24))
def test_nearest_many_matches_full_sort(seed, monkeypatch):
    monkeypatch.setattr(search, "_MAX_BATCH_QUERIES", 7)
    monkeypatch.setattr(search, "_MAX_TILE_CANDIDATES", 5 + 3 * seed)
    monkeypatch.setattr(search, "_GROUP_SIZE", 1 + seed)
    generator = np.random.default_rng(seed)
    word_count, k = int(generator.integers(1, 150)), int(generator.choice([1, 5, 40, 200]))
    # Rows in {-1, 1}^4, and zero rows, have exactly representable cosines and many ties.
    matrix = generator.choice([-1, 1], (word_count, 4)) * (generator.random((word_count, 1)) < 0.9)
    words = generator.permutation(word_count).tolist()
    vectors = Vectors(words, scipy.sparse.csr_array(matrix) if seed % 4 == 0 else matrix)
    query_words = None if seed % 2 else generator.choice(words, 20)
    among = None if seed % 3 else generator.choice(words, seed).tolist()
    table = vectors.nearest_many(query_words, k=k, among=among, threads=1 + seed % 3)
    assert table.words == (words if query_words is None else query_words.tolist())
    for word, ranking in zip(table.words, table, strict=True):
        cosines = zip(words, matrix @ matrix[words.index(word)] / 4, strict=True)
        candidates = {*(words if among is None else among)} - {word}
        pairs = [(other, cosine) for other, cosine in cosines if other in candidates]
        expected = sorted(pairs, key=lambda pair: -pair[1])[:k]
        assert ranking == vectors.nearest(word, k=k, among=among) == expected


def test_nearest_many_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(search, "_MAX_BATCH_QUERIES", 64)
    vectors = Vectors(range(5000), np.random.default_rng(0).standard_normal((5000, 8)))
    tracemalloc.start()
    table = vectors.nearest_many(k=3, threads=2)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 5000 * 5000 * 4 / 20
    assert_rankings_match(table[-1], vectors.nearest(4999, k=3))
    assert len(vectors.nearest_many([])) == 0


def test_neighbour_tables_preserve_words_and_escape_formulas(tmp_path):
    table = Vectors(["=1+1", 'a,"b"'], [[1, 0], [2, 0]]).nearest_many()
    expected = [
        {"word": "=1+1", "rank": 1, "neighbour": 'a,"b"', "similarity": 1},
        {"word": 'a,"b"', "rank": 1, "neighbour": "=1+1", "similarity": 1},
    ]
    for name in ("t.csv", "t.tsv", "t.jsonl", "t.parquet"):
        table.save(tmp_path / name)
    assert table.to_frame().to_dict("records") == expected
    assert pandas.read_parquet(tmp_path / "t.parquet").to_dict("records") == expected
    assert list(map(json.loads, (tmp_path / "t.jsonl").read_text().splitlines())) == expected
    for name, delimiter in (("t.csv", ","), ("t.tsv", "\t")):
        lines = list(csv.reader((tmp_path / name).read_text().splitlines(), delimiter=delimiter))
        assert lines[:2] == [list(expected[0]), ["'=1+1", "1", 'a,"b"', "1.000000"]]
        assert lines[2][2] == "'=1+1"


@pytest.mark.parametrize("seed", range(5))
def test_k_means_recovers_synthetic_clusters(seed):
    generator = np.random.default_rng(seed)
    labels = np.r_[np.arange(12), generator.integers(12, size=600)]
    centroids = generator.standard_normal((12, 30))
    matrix = centroids[labels] + 0.25 * generator.standard_normal((612, 30))
    vectors = Vectors(range(612), matrix * generator.uniform(0.1, 10, (612, 1)))
    assert list(vectors.word_classes(12, seed=seed).values()) == labels.tolist()


def test_k_means_with_fewer_distinct_vectors_than_k():
    vectors = Vectors("abcd", scipy.sparse.csr_array([[1, 0], [2, 0], [0, 1], [0, 3]]))
    assert vectors.word_classes(4) == {"a": 0, "b": 0, "c": 1, "d": 1}
    assert Vectors("ab", np.zeros((2, 3))).word_classes(2) == {"a": 0, "b": 0}


def test_list_arguments_are_accepted():
    vectors = Vectors([1001, 1002, 1003], [[1, 0], [0, 2], [1, 1]])
    assert vectors[np.array([1002, 1001])].tolist() == [[0, 2], [1, 0]]
    assert vectors[[]].shape == (0, 2)
    assert vectors.similarity([1001, 1002], 1003) == pytest.approx(1)
    assert vectors.mean_vector(1002).tolist() == [0, 2]
    with pytest.raises(InputError, match=r"slice vectors\.matrix"):
        vectors[:2]


def test_among_skips_unknown_words_and_rejects_type_mismatch():
    vectors = Vectors([1001, 1002, 1003], [[1, 0], [0, 2], [1, 1]])
    assert vectors.nearest(1001, among=[9999, 1002]) == [(1002, 0)]
    assert list(vectors.nearest_many([1001], among=[9999, 1002])) == [[(1002, 0)]]
    for among, message in ([9999], "9999 is not"), ([1003, "1002"], "did you mean 1002"):
        with pytest.raises(KeyError, match=message):
            vectors.nearest(1001, among=among)
