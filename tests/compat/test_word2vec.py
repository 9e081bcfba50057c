import gzip
import inspect
import subprocess
import sys

import numpy as np
import peer_calls
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from wordkin import InputError, Vectors
from wordkin.compat import CallbackAny2Vec, KeyedVectors, LineSentence, Text8Corpus, Word2Vec

OPTIONS = {"vector_size": 37, "sample": 0, "epochs": 3}


@pytest.fixture(scope="module")
def sentences(clustered_lines):
    return [line.split() for line in clustered_lines]


@pytest.mark.parametrize("method_name", ["__init__", "train"])
def test_defaults_match_gensim(method_name):
    expected = peer_calls.get_defaults(method_name)
    for name, parameter in inspect.signature(getattr(Word2Vec, method_name)).parameters.items():
        assert parameter.kind == parameter.VAR_KEYWORD or repr(parameter.default) == expected[name]


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"hs": 1, "negative": 0},
        {"hs": 1},
        {"cbow_mean": 0},
        {"seed": None, "min_count": 0, "shrink_windows": False, "ns_exponent": -0.5},
        {"window": 500, "workers": 8, "hs": 1, "batch_words": 10},
    ],
)
def test_training_recovers_synthetic_clusters(sentences, sg, options, cluster_purity):
    assert cluster_purity(Word2Vec(sentences, sg=sg, **OPTIONS | options).wv.native) > 0.99


def test_vocabulary_matches_gensim(sentences):
    text = [*sentences, ["rare", "c1w1"], []]
    model = Word2Vec()
    model.build_vocab(text)
    counts = {word: model.wv.get_vecattr(word, "count") for word in model.wv.index_to_key}
    actual = model.corpus_count, model.corpus_total_words, model.wv.vectors.shape, counts
    assert actual == peer_calls.build_vocabulary(text)
    assert len(Word2Vec(sentences, max_final_vocab=50, **OPTIONS).wv) == 50


def test_build_vocab_then_train_matches_constructor_and_preserves_counts(sentences):
    model = Word2Vec(**OPTIONS)
    model.build_vocab(sentences)
    wv, count = model.wv, model.wv.get_vecattr("c1w1", "count")
    word_counts = model.train(sentences, total_examples=model.corpus_count, epochs=model.epochs)
    assert (word_counts, wv.get_vecattr("c1w1", "count")) == ((270_000, 270_000), count)
    assert_array_equal(wv.vectors, Word2Vec(iter(sentences), workers=1, **OPTIONS).wv.vectors)


@pytest.mark.parametrize("options", [{}, {"hs": 1}, {"hs": 1, "negative": 0}])
def test_loaded_model_trains_on_new_words(sentences, options, tmp_path):
    original = Word2Vec(sentences, sg=1, window=np.int64(4), **OPTIONS, **options)
    original.save(tmp_path / "word2vec.model")
    model = Word2Vec.load(tmp_path / "word2vec.model")
    assert (model.window, model.corpus_count, model.epochs) == (4, 6000, 3)
    assert_array_equal(Vectors.load(tmp_path / "word2vec.model").matrix, original.wv.vectors)
    new_sentences = [
        [word.replace("c3w7", "otter") for word in words] for words in sentences[:2000]
    ]
    model.build_vocab(new_sentences, update=True)
    assert_array_equal(model.wv[original.wv.index_to_key], original.wv.vectors)
    assert model.native.predict(["c5w5"])[0][0].startswith("c5")
    model.train(new_sentences, total_examples=model.corpus_count, epochs=2)
    assert all(word.startswith("c3") for word, _ in model.wv.most_similar("otter"))


def test_assigned_vectors_initialize_training(sentences):
    model = Word2Vec(**OPTIONS)
    model.build_vocab(sentences)
    model.wv.vectors[model.wv.get_index("c1w1")] = 0.25
    with pytest.warns(UserWarning, match="next to nothing"):
        model.train(sentences, epochs=1, start_alpha=1e-12, end_alpha=0)
    assert_allclose(model.wv["c1w1"], 0.25)


def test_min_alpha_sets_final_learning_rate(sentences):
    # For a very small alpha, the output matrix grows linearly with the mean learning rate.
    with pytest.warns(UserWarning, match="next to nothing"):
        decaying, constant = (
            Word2Vec(sentences, alpha=1e-7, min_alpha=min_alpha, **OPTIONS)
            for min_alpha in (0, 1e-7)
        )
    norms = [np.linalg.norm(model.native.output_matrix) for model in (decaying, constant)]
    assert norms[1] / norms[0] == pytest.approx(2, rel=0.05)


def test_callbacks_run_each_epoch_and_loss_matches_gensim(sentences):
    class EpochRecorder(CallbackAny2Vec):
        def __init__(self):
            self.losses, self.rows = [], []

        def on_epoch_end(self, model):
            self.losses.append(model.get_latest_training_loss())
            self.rows.append(model.wv["c1w1"].copy())

    recorder = EpochRecorder()
    Word2Vec(sentences, callbacks=[recorder], compute_loss=True, **OPTIONS)
    expected = peer_calls.compute_cumulative_losses(sentences, OPTIONS)
    assert len({row.tobytes() for row in recorder.rows}) == 3
    assert_allclose(np.diff(recorder.losses), np.diff(expected), rtol=0.05)


def test_callbacks_do_not_trigger_early_epoch_warnings(sentences):
    with pytest.warns(UserWarning, match="next to nothing|collapsed"):
        Word2Vec(sentences[:300], **OPTIONS | {"epochs": 1})
    model = Word2Vec(sentences[:300], callbacks=[CallbackAny2Vec()], **OPTIONS | {"epochs": 20})
    assert model.native.report.problems == []


@pytest.mark.parametrize("options", [{}, {"cbow_mean": 0}, {"hs": 1}])
def test_predict_output_word_matches_gensim(sentences, options):
    # Trained weights depend on the CPU, so both models get the same random weights.
    model, rng = Word2Vec(**OPTIONS, **options), np.random.default_rng(0)
    model.build_vocab(sentences)
    for matrix in (model.wv.vectors, model.native.output_matrix):
        matrix[:] = rng.uniform(-1, 1, matrix.shape)
    weights = model.wv.vectors, model.native.output_matrix[:: 1 + model.hs]
    context = ["c1w1", "unheard", "c1w2"]
    expected = peer_calls.predict_output_word(
        model.wv.index_to_key, *weights, context, OPTIONS | options
    )
    assert dict(model.predict_output_word(context)) == pytest.approx(dict(expected), rel=1e-4)
    assert model.predict_output_word(["unheard"]) is None


@pytest.mark.parametrize("options", [{}, {"max_sentence_length": 4}, {"limit": 3}])
def test_sentence_iterables_match_gensim(options, tmp_path):
    path, text = tmp_path / "text.gz", "One  two\r\n\nthree é five six seven\neight"
    path.write_bytes(gzip.compress(text.encode()))
    expected = peer_calls.read_gzipped_sentences("LineSentence", text, options)
    assert list(LineSentence(path, **options)) == expected
    with gzip.open(path) as file:
        assert [list(LineSentence(file, **options)) for _ in range(2)] == [expected] * 2
    options.pop("limit", None)
    expected = peer_calls.read_gzipped_sentences("Text8Corpus", text, options)
    assert list(Text8Corpus(path, **options)) == expected


def test_file_inputs_produce_identical_vectors(sentences, clustered_lines, tmp_path):
    (tmp_path / "text").write_text("\n".join(clustered_lines))
    expected = Word2Vec(sentences, **OPTIONS).wv.vectors
    for source in (
        {"corpus_file": tmp_path / "text"},
        {"sentences": LineSentence(tmp_path / "text", 99)},
        {"sentences": LineSentence(tmp_path / "text")},
    ):
        assert_array_equal(Word2Vec(**source, **OPTIONS).wv.vectors, expected)
    assert Word2Vec(Text8Corpus(tmp_path / "text"), **OPTIONS).corpus_total_words == 90_000


def test_example_script_runs_without_gensim(tmp_path):
    script = """
import sys
sys.modules["gensim"] = None
from wordkin.compat import KeyedVectors, Word2Vec
texts = [["cat", "eats", "fish"], ["otter", "eats", "crab"]]
Word2Vec(sentences=texts, vector_size=100, window=5, min_count=1, workers=4).save("word2vec.model")
model = Word2Vec.load("word2vec.model")
word_counts = model.train([["hello", "world"]], total_examples=1, epochs=1)
print(word_counts, len(model.wv.most_similar("cat")))
"""
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert (process.stdout, "Nothing was learned" in process.stderr) == ("(0, 2) 4\n", True)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"max_vocab_size": 10}, InputError, "max_vocab_size=10 is not supported"),
        ({"trim_rule": print}, InputError, "trim_rule=.* is not supported"),
        ({"size": 10}, TypeError, "Unexpected keyword argument 'size'"),
        ({"negative": 0}, InputError, "nothing is learned"),
        ({"workers": -1}, InputError, "workers must be"),
        ({"sentences": ["a string"]}, InputError, "not a list of tokens"),
        (
            {"sentences": [], "corpus_file": "text"},
            TypeError,
            "Exactly one of sentences and corpus_file",
        ),
    ],
)
def test_invalid_arguments_raise(options, error, message):
    with pytest.raises(error, match=message):
        Word2Vec(**options)


def test_gensim_pickle_is_rejected_with_conversion_hint(tmp_path):
    (tmp_path / "model").write_bytes(peer_calls.save_pickle("Word2Vec"))
    for cls in (Word2Vec, KeyedVectors):
        with pytest.raises(InputError, match=r"pickle.*save_word2vec_format"):
            cls.load(tmp_path / "model")
