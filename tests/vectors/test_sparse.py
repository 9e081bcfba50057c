import numpy as np
import pytest
import scipy.sparse

import wordkin
from wordkin import InputError, Vectors
from wordkin.io import container


@pytest.fixture
def sparse_vectors(clustered):
    return wordkin.ppmi(wordkin.cooccurrence(clustered)).vectors


@pytest.mark.parametrize("suffix", [None, ".wk", ".vec"])
def test_sparse_queries_match_dense(sparse_vectors, suffix, tmp_path):
    dense_vectors = Vectors(sparse_vectors.words, sparse_vectors.matrix.toarray())
    if suffix:
        sparse_vectors.save(tmp_path / f"sparse{suffix}")
        sparse_vectors = Vectors.load(tmp_path / f"sparse{suffix}")
    assert np.array_equal(sparse_vectors["c1w1"], dense_vectors["c1w1"])
    pair = "c1w1", "c1w2"
    assert sparse_vectors.similarity(*pair) == pytest.approx(dense_vectors.similarity(*pair))
    expected = dict(dense_vectors.nearest("c1w1"))
    assert dict(sparse_vectors.nearest("c1w1")) == pytest.approx(expected)
    question = "c1w1", "c2w1", "c1w2"
    expected = dict(dense_vectors.analogy(*question))
    assert dict(sparse_vectors.analogy(*question)) == pytest.approx(expected)
    assert scipy.sparse.issparse(sparse_vectors.matrix) == (suffix != ".vec")


def test_one_hot_stays_sparse(tmp_path):
    wordkin.one_hot(list(range(200_000))).save(tmp_path / "one_hot.wk")
    vectors = Vectors.load(tmp_path / "one_hot.wk")
    assert np.flatnonzero(vectors[7]).tolist() == [7]
    assert (vectors.similarity(1, 2), vectors.similarity(2, 2)) == (0, 1)
    assert vectors.nearest(1, k=2) == [(0, 0), (2, 0)]
    with pytest.raises(InputError, match="too large to make dense"):
        vectors.save(tmp_path / "one_hot.vec")


def test_constructor_copies_writable_sparse_matrix():
    matrix = scipy.sparse.csr_matrix(np.float32([[1, 0], [1, 1], [0, 0]]))
    vectors = Vectors("abc", matrix)
    matrix.data[:] = 5
    assert vectors["a"].tolist() == [1, 0]
    assert vectors.similarity("a", "c") == 0


def test_out_of_range_column_index_is_rejected(sparse_vectors, tmp_path):
    stored = sparse_vectors.to_stored()
    stored.arrays["columns"] = stored.arrays["columns"] + 10**6
    container.write_container(tmp_path / "sparse.wk", stored)
    with pytest.raises(InputError, match="damaged"):
        Vectors.load(tmp_path / "sparse.wk")
