import pickle
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pandas
import peer_calls
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from wordkin import InputError, Vectors
from wordkin.transformer import MeanVectorizer

VECTORS = Vectors(["otter", "heron", 7], [[1, 0], [0, 2], [3, 3]])


def assert_vectors_unchanged(vectors):
    assert vectors.words == VECTORS.words
    assert vectors.matrix.tolist() == VECTORS.matrix.tolist() == [[1, 0], [0, 2], [3, 3]]


def test_dataframe_round_trip_copies_exactly():
    frame = VECTORS.to_frame()
    restored = Vectors.from_frame(frame)
    frame.iloc[0, 0] = 9
    assert_vectors_unchanged(restored)


def test_gensim_round_trip_copies_exactly(monkeypatch):
    """A mock captures the calls of `to_gensim`; the result of those calls in gensim is recorded."""
    constructor = Mock(return_value=Mock(spec=["add_vectors"]))
    monkeypatch.setitem(sys.modules, "gensim.models", SimpleNamespace(KeyedVectors=constructor))
    assert VECTORS.to_gensim() is constructor.return_value
    [add_call] = constructor.return_value.add_vectors.call_args_list
    result = peer_calls.construct_keyed_vectors(*constructor.call_args.args, *add_call.args)
    assert (result["nearest_to_first"], result["shares_memory"]) == (7, False)

    wv = SimpleNamespace(index_to_key=result["index_to_key"], vectors=np.float32(result["vectors"]))
    restored = Vectors.from_gensim(wv)
    wv.vectors[0, 0] = 9
    assert_vectors_unchanged(restored)


def test_from_frame_rejects_non_numeric_and_missing_values():
    with pytest.raises(InputError, match="'word' is not numeric"):
        Vectors.from_frame(VECTORS.to_frame().reset_index())
    with pytest.raises(InputError, match="'b' has a missing value"):
        Vectors.from_frame(pandas.DataFrame({"x": [1, None]}, index=["a", "b"]))


def test_vectorizer_returns_mean_vectors(tmp_path):
    VECTORS.save(tmp_path / "vectors.wk")
    texts = pandas.Series(["Otter, otter and heron!", "nobody", ""])
    for source in (VECTORS, tmp_path / "vectors.wk"):
        vectorizer = clone(MeanVectorizer(source))
        assert_allclose(vectorizer.fit_transform(iter(texts)), [[2 / 3, 2 / 3], [0, 0], [0, 0]])
        assert_array_equal(vectorizer.transform([[7, "otter"]]), [[2, 1.5]])
        assert_array_equal(vectorizer.transform([""]), [[0, 0]])
    frame = vectorizer.set_output(transform="pandas").fit_transform(texts[1:])
    assert frame.index.tolist() == [1, 2]
    with pytest.raises(InputError, match="not one str"):
        vectorizer.transform("vectors.wk")
    with pytest.raises(NotFittedError):
        MeanVectorizer().transform(texts)


def test_vectorizer_uses_subwords_for_unknown_words(clustered_lines):
    vectorizer = pickle.loads(
        pickle.dumps(MeanVectorizer(dim=7, subwords=(2, 3)).fit(clustered_lines))
    )
    text = "c3w77 c1w1 ???  xyz"
    assert_allclose(
        vectorizer.transform([text])[0], vectorizer.vectors_.mean_vector(text), atol=1e-5
    )


@pytest.mark.filterwarnings("ignore:The vectors have collapsed")
@pytest.mark.filterwarnings("ignore:The model has learned next to nothing")  # expected for dim=1
def test_grid_search_selects_sufficient_dim(clustered_lines):
    texts, clusters = clustered_lines[:900], [line[1] for line in clustered_lines[:900]]
    pipeline = Pipeline(
        [("mean", MeanVectorizer(seed=0)), ("model", LogisticRegression(max_iter=900))]
    )
    search = GridSearchCV(pipeline, {"mean__dim": [1, 7]}, cv=3).fit(texts, clusters)
    assert (search.best_params_, search.best_score_) == ({"mean__dim": 7}, 1)
    assert np.all(search.predict(["c3w1 c3w2"]) == "3")
