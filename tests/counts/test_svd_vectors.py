import numpy as np
import pytest

import wordkin
from wordkin import Corpus, InputError, SvdVectors, UnknownWordError, Vectors, train_svd

WEIGHTINGS = ["count", "ppmi", "pearson", "tfidf", "log-entropy"]


@pytest.fixture(params=["fresh", "loaded"])
def reload_model(request, tmp_path):
    """A function that returns a model either unchanged or after saving and loading it."""

    def save_and_load(vectors):
        vectors.save(tmp_path / "model.wk")
        return SvdVectors.load(tmp_path / "model.wk")

    return save_and_load if request.param == "loaded" else lambda vectors: vectors


@pytest.mark.parametrize("matrix", ["window", "document"])
@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_synthetic_clusters_are_recovered(matrix, weighting, clustered):
    vectors = train_svd(clustered, matrix=matrix, weighting=weighting, dim=8)
    for word in vectors:
        assert {neighbour[:2] for neighbour, _ in vectors.nearest(word, k=11)} == {word[:2]}


def test_train_svd_matches_separate_stages(make_zipf_corpus):
    corpus = make_zipf_corpus(0)
    for options, weighted in [
        ({}, wordkin.ppmi(wordkin.cooccurrence(corpus))),
        ({"matrix": "document"}, wordkin.tfidf(wordkin.word_document(corpus))),
        (
            {"weighting": "coals"},
            wordkin.coals(wordkin.cooccurrence(corpus, window=4, ramp="linear")),
        ),
    ]:
        assert np.array_equal(train_svd(corpus, **options).matrix, wordkin.svd(weighted).matrix)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("weighting", [*WEIGHTINGS, "coals"])
def test_fold_in_reproduces_renamed_word_vector(weighting, center, make_zipf_corpus, reload_model):
    # Word -1 occurs once in a document, so it is not its own context.
    documents = [[*text[:3], -1, *text[3:]] for text in make_zipf_corpus(0)]
    options = {"min_count": 1, "stop_words": [0]}
    corpus = Corpus.from_tokens(documents, **options)
    model = reload_model(train_svd(corpus, weighting=weighting, center=center, dim=6, left=2))
    renamed = [["new" if word == -1 else word for word in text] for text in documents]
    extended = reload_model(model.fold_in([*renamed, ["alone"]]))
    assert extended.words == [*model.words, "new"]
    assert np.array_equal(extended.matrix[:-1], model.matrix)
    assert np.allclose(extended["new"], model[-1], atol=1e-4)
    extended_twice = extended.fold_in(
        [["newer" if word == "new" else word for word in text] for text in renamed]
    )
    assert np.allclose(extended_twice["newer"], model[-1], atol=1e-4)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_fold_in_reproduces_document_vectors(weighting, center, make_zipf_corpus, reload_model):
    corpus = make_zipf_corpus(0)
    model = reload_model(
        train_svd(corpus, matrix="document", weighting=weighting, center=center, dim=6)
    )
    assert np.allclose(model.embed(corpus), model.documents.matrix, atol=1e-4)
    duplicated = [[*text, *(["duplicate"] * text.count(3))] for text in corpus]
    extended = reload_model(model.fold_in(duplicated))
    assert np.allclose(
        extended.documents.matrix, np.tile(model.documents.matrix, (2, 1)), atol=1e-4
    )
    assert np.allclose(extended["duplicate"], model[3], atol=1e-4)


def test_full_rank_search_matches_tfidf_cosines():
    texts = ["red fox runs", "red red wine", "blue fox", "wine and cheese", "blue cheese runs"]
    weighted = wordkin.tfidf(wordkin.word_document(Corpus.from_texts(texts, min_count=1)))
    cosines = (weighted.matrix.T @ weighted.matrix).toarray()[0]
    results = wordkin.svd(weighted).search("Runs, RED fox... quickly!")
    assert dict(results) == pytest.approx(dict(enumerate(cosines)), abs=1e-5)


def test_search_before_and_after_fold_in(clustered, clustered_lines, reload_model):
    model = reload_model(train_svd(clustered, matrix="document", dim=8))
    assert {clustered_lines[index][:2] for index, _ in model.search("c3w1", k=500)} == {"c3"}
    extended = reload_model(model.fold_in(["c5w1 c5w2 Novel"]))
    assert extended.documents.nearest(6000, k=1)[0][1] > 0.99
    assert extended.nearest("novel", k=1)[0][0].startswith("c5")
    assert all(
        index == 6000 or clustered_lines[index][:2] == "c5" for index, _ in extended.search("novel")
    )


def test_fold_in_min_count_filters_only_new_words(clustered):
    model = train_svd(clustered, dim=8)
    texts = [f"c2w{i} often once{i}" for i in range(6)]
    extended = model.fold_in(Corpus.from_texts(texts))
    assert extended.words[len(model) :] == ["often"]
    assert extended.nearest("often", k=1)[0][0].startswith("c2")
    assert model.fold_in([]).words == model.fold_in(["c1w1 c1w2"]).words == model.words


def test_invalid_calls_are_rejected(clustered, tmp_path):
    lsa = train_svd(clustered, matrix="document", dim=8)
    with pytest.raises(UnknownWordError, match="c1w1"):
        lsa.search("c1w1x")
    with pytest.raises(InputError, match="no words"):
        lsa.search("?!")
    with pytest.raises(InputError, match="tokenizer is 'words'"):
        lsa.fold_in(Corpus.from_texts(["A B"], tokenizer="whitespace", min_count=1))
    with pytest.raises(InputError, match="require a word-document matrix"):
        train_svd(clustered).search("c1w1")
    lsa.save(tmp_path / "lsa.wk")
    Vectors.load(tmp_path / "lsa.wk").save(tmp_path / "plain.wk")
    with pytest.raises(InputError, match="holds plain vectors, not an SVD model"):
        SvdVectors.load(tmp_path / "plain.wk")


@pytest.mark.parametrize("center", [False, True])
def test_empty_document_has_zero_vector(center, make_zipf_corpus):
    corpus = make_zipf_corpus(3, document_count=60, word_count=400, max_length=12)
    model = train_svd(corpus, matrix="document", dim=5, center=center)
    empty_indices = [index for index, text in enumerate(corpus) if not text]
    assert len(empty_indices) > 1
    assert not model.documents.matrix[empty_indices].any()
