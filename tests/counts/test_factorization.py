import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from sklearn.decomposition import PCA

import wordkin
from wordkin import Corpus, InputError
from wordkin.counts import factorization, lanczos
from wordkin.counts.options import FactorizationOptions


@pytest.fixture
def force_lanczos(monkeypatch):
    """Force the Lanczos solver on small matrices, and disable the LAPACK fallback."""
    monkeypatch.setattr(lanczos, "_MAX_DENSE_MULTIPLICATIONS", 0)
    monkeypatch.delattr(lanczos, "_compute_dense_svd")


def build_matrix(values, shape, seed=0):
    """Return a random matrix of `shape` whose singular values are `values`."""
    rng = np.random.default_rng(seed)
    u, v = (np.linalg.qr(rng.normal(size=(length, len(values))))[0] for length in shape)
    return u * values @ v.T


def factorize_dense(matrix, threads=2, **options):
    return factorization.factorize_matrix(
        scipy.sparse.csr_array(matrix), FactorizationOptions(**options), threads
    )


def assert_matches_lapack(matrix, factors, tolerance):
    u, values, vt = np.linalg.svd(matrix, full_matrices=False)
    rank = len(factors.singular_values)
    signs = np.sign(u[np.abs(u).argmax(axis=0), range(len(values))])
    assert np.allclose(factors.singular_values, values[:rank], rtol=1e-4)
    assert np.allclose(
        factors.row_vectors / factors.singular_values, (u * signs)[:, :rank], atol=tolerance
    )
    assert np.allclose(
        factors.column_vectors / factors.singular_values, (vt.T * signs)[:, :rank], atol=tolerance
    )


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("shape", [(60, 40), (40, 60), (30, 1)])
def test_dense_solver_matches_lapack(shape, center):
    matrix = np.random.default_rng(0).poisson(0.5, shape).astype(float)
    factors = factorize_dense(matrix, dim=min(*shape, 20), center=center)
    assert_matches_lapack(matrix - center * matrix.mean(0), factors, 1e-5)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("shape", [(700, 500), (500, 700)])
def test_lanczos_matches_lapack(shape, center, force_lanczos):
    matrix = build_matrix(1 / np.arange(1, 501) ** 0.7, shape) + 0.01
    factors = factorize_dense(matrix, dim=20, center=center)
    assert_matches_lapack(matrix - center * matrix.mean(0), factors, 2e-3)


SPECTRA = {
    "steep, like raw counts": np.geomspace(1e6, 1, 400) * ([300] + [1] * 399),
    "flat": np.linspace(2, 1, 600),
    "multiplicity 25": np.r_[[5.0] * 25, np.geomspace(4, 0.01, 300)],
    "all equal": np.ones(200),
    "two values": np.r_[[3.0] * 20, [1.0] * 200],
    "rank 3": np.array([3.0, 2, 1]),
    "rank 21": np.arange(21.0, 0, -1),
    "tiny": np.geomspace(1e-9, 1e-12, 100),
}


@pytest.mark.parametrize("name", SPECTRA)
def test_lanczos_recovers_known_spectrum(name, force_lanczos):
    values = np.pad(SPECTRA[name], (0, 40))[:40]
    factors = factorize_dense(build_matrix(SPECTRA[name], (1100, 1000)), dim=40)
    assert np.allclose(factors.singular_values, values, rtol=2e-3, atol=0)
    left_vectors = factors.row_vectors * factorization.compute_scales(factors.singular_values, -1)
    assert np.allclose(left_vectors.T @ left_vectors, np.diag(values > 0), atol=5e-3)


def test_full_basis_falls_back_to_lapack(monkeypatch):
    monkeypatch.setattr(lanczos, "_MAX_DENSE_MULTIPLICATIONS", 0)
    values = np.linspace(2, 1, 110)
    assert np.allclose(
        factorize_dense(build_matrix(values, (150, 110)), dim=20).singular_values, values[:20]
    )


def test_result_is_bitwise_equal_across_thread_counts(make_zipf_corpus, force_lanczos):
    corpus = make_zipf_corpus(0, document_count=2000, word_count=20_000, max_length=100)
    serial, parallel = (wordkin.train_svd(corpus, dim=5, window=2, threads=n) for n in (1, 3))
    assert len(serial) > 2 * lanczos._SLICE_ROWS
    assert np.array_equal(serial.matrix, parallel.matrix)


@pytest.mark.parametrize("shape", [(500, 400), (400, 500)])
def test_disconnected_rows_and_columns_are_zero(shape, force_lanczos):
    connected = build_matrix(np.geomspace(10, 1, 100), shape)
    factors = factorize_dense(scipy.linalg.block_diag(connected, 0.1, 0), dim=10)
    for vectors in (factors.row_vectors, factors.column_vectors):
        assert vectors[:-2].any(axis=1).all()
        assert not vectors[-2:].any()


def test_pca_matches_scikit_learn(make_zipf_corpus):
    weighted = wordkin.ppmi(wordkin.cooccurrence(make_zipf_corpus(1)))
    reference = PCA(0.8, svd_solver="full")
    expected = reference.fit_transform(weighted.matrix.toarray())
    vectors = wordkin.pca(weighted, variance=0.8, power=1)
    assert np.allclose(np.abs(vectors.matrix), np.abs(expected), atol=1e-4)
    assert np.allclose(vectors.explained_variance, reference.explained_variance_ratio_, atol=1e-6)


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_power_scales_columns(power, clustered):
    vectors = wordkin.train_svd(clustered, dim=8, power=power)
    assert np.allclose(np.linalg.norm(vectors.matrix, axis=0), vectors.singular_values**power)


def test_variance_selects_rank(monkeypatch):
    matrix = build_matrix(np.ones(250), (300, 280))
    assert [
        len(factorize_dense(matrix, variance=fraction).singular_values) for fraction in (0, 0.5, 1)
    ] == [1, 125, 250]
    monkeypatch.setattr(factorization, "MAX_DIM", 150)
    with pytest.raises(InputError, match=r"over 150 components.* first 100 explain 0\.40"):
        factorize_dense(matrix, variance=0.9)


def test_dim_above_matrix_rank():
    counts = wordkin.word_document(Corpus.from_texts(["a b", "a b", "c d e", ""], min_count=1))
    assert wordkin.svd(counts).dim == 2
    padded = wordkin.svd(counts, dim=4, power=-1)
    assert padded.singular_values == pytest.approx([2, 3**0.5, 0, 0])
    assert np.isfinite(padded.matrix).all()
    assert not padded.matrix[:, 2:].any()
    with pytest.raises(InputError, match="at most 4 components"):
        wordkin.svd(counts, dim=5)


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["a a a"], {}, "Every cell of the matrix is 0"),
        (["a", "b"], {}, "no word has a context"),
        (["a b"], {"matrix": "document", "center": True}, "All rows of the matrix are equal"),
        (["a b"], {"dim": 1, "variance": 0.5}, "dim=1 and variance=0.5 are mutually exclusive"),
        (["a b"], {"variance": 90}, "variance must be"),
        (["a b"], {"dim": 10**6}, "dim must be"),
        (["a b"], {"matrix": "document", "window": 2}, "option of window counts only"),
        (["a b"], {"weighting": "pearson", "shift": 2}, "option of PPMI only"),
        (["a b"], {"weighting": "bm25"}, "weighting must be"),
    ],
)
def test_invalid_input_is_rejected(texts, options, message):
    with pytest.raises(InputError, match=message):
        wordkin.train_svd(Corpus.from_texts(texts, min_count=1), **options)
