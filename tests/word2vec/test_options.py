"""Defaults, subwords, contexts, output choices and held-out text, with planted answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from wordkin import Corpus, InputError, Word2Vec, train_word2vec
from wordkin.models.word2vec.defaults import resolve_settings
from wordkin.models.word2vec.diagnostics.report import compute_mean_cosine

FAST_OPTIONS = {"dim": 37, "epochs": 3, "seed": 0}


def test_schedule_is_fitted_to_corpus():
    def fit_settings(word_count, repeat_count, **given):
        return resolve_settings(
            given, Corpus.from_tokens([np.tile(np.arange(word_count), repeat_count)])
        )

    small, large, few = fit_settings(20_000, 9), fit_settings(20_000, 100), fit_settings(50, 10_000)
    assert (small.epochs, large.epochs, few.epochs) == (50, 15, 5)
    assert (large.sample, large.noise_power, few.sample, few.noise_power) == (1e-4, 0.4, 0.01, 0.75)
    assert (
        fit_settings(20_000, 100, epochs=5).learning_rate > large.learning_rate > few.learning_rate
    )


def test_options_override_preset_and_preset_overrides_defaults(clustered):
    best = train_word2vec(clustered, preset="best", epochs=2, dim=7).settings
    assert (best.has_subwords, best.epochs, best.dim) == (True, 2, 7)
    overrides = {"subwords": (0, 0), "loss": "hierarchical"}
    assert not train_word2vec(
        clustered, preset="best", epochs=2, dim=7, **overrides
    ).vectors.subwords
    items = Corpus.from_tokens([[1, 2], [3, 4]] * 500)
    assert not train_word2vec(items, preset="best", dim=7).settings.has_subwords


def test_word_vector_is_mean_of_row_and_ngrams(stemmed):
    model = train_word2vec(stemmed, subwords=(3, 4), vectors="input", **FAST_OPTIONS)
    ngrams = model.vectors.subwords.get_ngram_vectors("dddd7")
    own_row = model.input_matrix[model.vocabulary.index("dddd7")]
    assert len(ngrams) == 5 + 4
    assert_allclose(model.vectors["dddd7"], np.mean([own_row, *ngrams], axis=0), atol=1e-6)


@pytest.mark.parametrize("seed", [None, 0])
def test_position_weights_learn_word_order(loss, seed):
    # "a x b" and "b y a": only the order of its neighbours tells x from y.
    corpus = Corpus.from_texts(["a x b", "b y a"] * 15_000)
    options = {
        "architecture": "cbow",
        "loss": loss,
        "dim": 7,
        "window": 1,
        "sample": 0,
        "epochs": 8,
        "learning_rate": 0.05,
        "seed": seed,
    }
    bag, ordered = (
        train_word2vec(corpus, position_weights=is_enabled, **options)
        for is_enabled in (False, True)
    )
    assert ordered.position_weights.shape == (2, 7)
    assert ordered.history[-1] < bag.history[-1] - 0.3


def test_vectors_option_selects_matrix_and_postprocessing(clustered, tmp_path):
    plain = train_word2vec(clustered, vectors="input", **FAST_OPTIONS)
    inputs, outputs = plain.vectors.matrix, plain.output_matrix
    centred = inputs + outputs - (inputs + outputs).mean(axis=0)
    u, s, vt = np.linalg.svd(centred, full_matrices=False)
    for options, expected in [
        ({"vectors": "output"}, outputs),
        ({"vectors": "sum"}, inputs + outputs),
        ({"vectors": "sum", "center": True}, centred),
        ({"vectors": "sum", "remove_top": 7}, u[:, 7:] * s[7:] @ vt[7:]),
    ]:
        train_word2vec(clustered, **FAST_OPTIONS, **options).save(tmp_path / "model.wk")
        model = Word2Vec.load(tmp_path / "model.wk")
        assert_allclose(model.vectors.matrix, expected, atol=1e-4)
        assert model.predict("c1w1") == plain.predict("c1w1")


def test_whitening_equalizes_singular_values(clustered):
    def compute_condition_number(whiten):
        model = train_word2vec(clustered, whiten=whiten, **FAST_OPTIONS | {"dim": 7})
        values = np.linalg.svd(model.vectors.matrix * clustered.vocabulary.counts[:, None] ** 0.25)[
            1
        ]
        return values[0] / values[-1]

    assert [compute_condition_number(0.5) ** 2, compute_condition_number(1)] == pytest.approx(
        [compute_condition_number(0), 1], rel=1e-3
    )
    assert compute_condition_number(0) > 1.1


def test_held_out_text_does_not_affect_training(clustered):
    evaluated, plain = (
        train_word2vec(clustered, held_out=text, **FAST_OPTIONS) for text in (["c1w1 c1w2"], None)
    )
    assert_array_equal(evaluated.vectors.matrix, plain.vectors.matrix)


def test_early_stopping_keeps_best_epoch_across_checkpoint(tmp_path):
    random = np.random.default_rng(0)
    text, held_out = (
        random.integers(10, size=(size, 4)) + 10 * random.integers(20, size=(size, 1))
        for size in (300, 2000)
    )
    corpus = Corpus.from_tokens(text, min_count=1)
    options = {"dim": 37, "decay": False, "learning_rate": 0.05, "seed": 0}
    stopping = {
        "held_out": held_out,
        "patience": 3,
        "checkpoint": tmp_path / "state",
        "epochs": 500,
    }
    for _ in range(2):
        model = train_word2vec(corpus, **stopping, **options)
        best = 1 + np.argmin(model.held_out_history)
        assert 1 < model.report.epoch == best == len(model.history) - 3 < 400
        assert_array_equal(
            model.vectors.matrix, train_word2vec(corpus, epochs=best, **options).vectors.matrix
        )


def test_report_counts_dropped_tokens(clustered_lines):
    corpus = Corpus.from_texts([*clustered_lines, "once only c1w1"])
    model = train_word2vec(corpus, dim=7, epochs=2, sample=0)
    report, units = model.report, model.vectors.normalized_matrix[np.arange(96)]
    assert (report.tokens, report.tokens_dropped, report.subsampled) == (90_003, 2, 0)
    assert report.mean_cosine == pytest.approx(
        (units @ units.T)[np.triu_indices(96, 1)].mean(), abs=1e-5
    )
    assert compute_mean_cosine(np.ones((3, 2), np.float32)) == pytest.approx(1)


def test_collapse_is_reported():
    words = np.random.default_rng(0).integers(2000, size=(1000, 50))
    with pytest.warns(UserWarning, match="collapsed"):
        train_word2vec(Corpus.from_tokens(words), architecture="skipgram", epochs=1, center=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"left": 0, "right": 0}, "both 0"),
        ({"position_weights": True, "architecture": "skipgram"}, "requires architecture='cbow'"),
        ({"subwords": (6, 3)}, "maximum length"),
        ({"subwords": (3, 6)}, "Integer words have no spelling"),
        ({"vectors": "sum", "loss": "hierarchical"}, "no output vector"),
        ({"patience": 2}, "give held_out"),
        ({"held_out": [[77, 78]]}, "held-out text has two words"),
        ({"window": "document"}, "A document has 20,000 words"),
        ({"remove_top": 2}, "would leave nothing"),
    ],
)
def test_incompatible_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        train_word2vec(Corpus.from_tokens([[1, 2] * 10_000]), **options)
