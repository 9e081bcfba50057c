import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfTransformer

import wordkin
from wordkin import Corpus, InputError, cooccurrence, word_document
from wordkin.counts import row_blocks

WEIGHTINGS = [wordkin.ppmi, wordkin.pearson, wordkin.coals, wordkin.tfidf, wordkin.log_entropy]


@pytest.fixture(params=range(3))
def corpus(request, make_zipf_corpus, monkeypatch):
    monkeypatch.setattr(row_blocks, "_BLOCK_CELLS", 50)
    return make_zipf_corpus(request.param, word_count=80, max_length=(3, 10, 40)[request.param])


def to_dense(counts):
    return counts.matrix.toarray().astype(float)


def assert_cells_match(counts, expected):
    assert np.allclose(to_dense(counts), np.nan_to_num(expected), rtol=1e-6, atol=1e-7)
    assert (counts.matrix.data > 0).all()


def compute_clipped_correlation(matrix):
    total, row_sums, column_sums = matrix.sum(), matrix.sum(1, keepdims=True), matrix.sum(0)
    with np.errstate(all="ignore"):
        return np.maximum(
            (total * matrix - row_sums * column_sums)
            / np.sqrt(row_sums * (total - row_sums) * column_sums * (total - column_sums)),
            0,
        )


@pytest.mark.parametrize("count_matrix", [cooccurrence, word_document])
@pytest.mark.parametrize("options", [{}, {"shift": 3, "context_power": 1}, {"shift": 0.5}])
def test_ppmi_matches_formula(corpus, count_matrix, options):
    counts = count_matrix(corpus)
    joint = to_dense(counts) / to_dense(counts).sum()
    context = to_dense(counts).sum(0) ** options.get("context_power", 0.75)
    with np.errstate(all="ignore"):
        pmi = np.log(joint / (joint.sum(1, keepdims=True) * context / context.sum()))
    expected = np.maximum(pmi - np.log(options.get("shift", 1)), 0)
    assert_cells_match(wordkin.ppmi(counts, **options), expected)


def test_pearson_and_coals_match_formula(corpus):
    counts = cooccurrence(corpus, left=1, right=4, ramp="linear")
    assert_cells_match(wordkin.pearson(counts), compute_clipped_correlation(to_dense(counts)))
    coals = wordkin.coals(counts, columns=10)
    assert_cells_match(coals, np.sqrt(compute_clipped_correlation(to_dense(counts)[:, :10])))
    assert coals.columns == corpus.vocabulary.words[:10]


@pytest.mark.parametrize("normalize", [True, False])
def test_tfidf_matches_scikit_learn(corpus, normalize):
    counts = word_document(corpus)
    expected = TfidfTransformer(norm="l2" if normalize else None).fit_transform(to_dense(counts).T)
    assert_cells_match(wordkin.tfidf(counts, normalize=normalize), expected.T.toarray())


def test_log_entropy_matches_formula(corpus):
    counts = word_document(corpus)
    matrix = to_dense(counts)
    fraction = matrix / matrix.sum(1, keepdims=True)
    with np.errstate(all="ignore"):
        weight = 1 + np.nansum(fraction * np.log(fraction), axis=1, keepdims=True) / np.log(
            len(corpus)
        )
        expected = np.log1p(matrix) * weight
        normalized = expected / np.linalg.norm(expected, axis=0)
    assert_cells_match(wordkin.log_entropy(counts, normalize=False), expected)
    assert_cells_match(wordkin.log_entropy(counts), normalized)


def test_log_entropy_of_uniform_word_is_zero():
    counts = word_document(Corpus.from_texts(["the", "the a", *["the b"] * 5], min_count=1))
    assert wordkin.log_entropy(counts).to_frame()[0].sum() == 0


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("texts", [["a"], ["a a a"], ["a", "b"], ["a b", "", "column_sums"]])
def test_degenerate_matrices_stay_finite(weighting, texts):
    counts = cooccurrence(Corpus.from_texts(texts, min_count=1))
    assert np.isfinite(weighting(counts).matrix.data).all()


def test_invalid_calls_are_rejected(clustered):
    with pytest.raises(InputError, match="already weighted by ppmi"):
        wordkin.pearson(wordkin.ppmi(cooccurrence(clustered)))
    with pytest.raises(InputError, match="COALS requires window counts"):
        wordkin.coals(word_document(clustered))
    with pytest.raises(InputError, match="shift must be"):
        wordkin.ppmi(cooccurrence(clustered), shift=0)
