import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from wordkin import Corpus, InputError, train_word2vec
from wordkin.models.word2vec.options import Word2VecSettings
from wordkin.sgd.backends.selection import validate_backend
from wordkin.sgd.options import RunOptions


def test_defaults_train_three_sentences(architecture, loss):
    texts = ["the cat sat on the mat", "the dog sat on the rug", "birds fly over trees"]
    corpus = Corpus.from_texts(texts, min_count=1)
    model = train_word2vec(corpus, architecture=architecture, loss=loss, seed=0)
    assert len(model.history) == model.settings.epochs == 100
    assert np.mean(model.history[-10:]) < 0.95 * model.history[0]
    assert model.vectors.similarity("cat", "dog") > model.vectors.similarity("cat", "birds")


@pytest.mark.parametrize(
    ("text", "sample"),
    [
        ([*[range(8)] * 2000, *[range(8, 308)] * 5], None),
        ([np.random.default_rng(0).zipf(1.8, 200) % 50], 2e-5),
    ],
    ids=["rare words together", "few examples in an epoch"],
)
@pytest.mark.filterwarnings("ignore:The model has learned next to nothing")
def test_high_local_loss_is_not_divergence(text, sample):
    # A rare word's path is twice as long as the mean.
    corpus, options = Corpus.from_tokens(text, min_count=1), {"loss": "hierarchical", "dim": 37}
    for seed in range(10):
        model = train_word2vec(corpus, epochs=20, sample=sample, seed=seed, **options)
        assert len(model.history) == 20


def test_interrupt_stops_threads(clustered):
    def interrupt_training(_):
        raise KeyboardInterrupt

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        train_word2vec(clustered, dim=7, epochs=10**6, threads=3, progress=interrupt_training)
    assert threading.active_count() == before


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("window", 0),
        ("window", 2.5),
        ("dim", 0),
        ("dim", 10**9),
        ("negative", 0),
        ("epochs", 0),
        ("sample", -1),
        ("learning_rate", 0),
        ("learning_rate", float("nan")),
        ("architecture", "skip-gram"),
        ("loss", "hs"),
        ("seed", -1),
        ("threads", -1),
        ("window", "sentence"),
        ("window", 10_001),
        ("left", -1),
        ("subwords", 3),
        ("vectors", "both"),
        ("remove_top", 100),
        ("preset", "fast"),
        ("patience", 0),
        ("device", "gpu"),
    ],
)
def test_invalid_option_is_named(clustered, name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        train_word2vec(clustered, **{name: value})


@pytest.mark.parametrize(
    ("documents", "options", "message"),
    [
        ([["a", "a"]], {}, "only one word"),
        ([["a"], ["b"], []], {}, "No document has two words"),
        ([["a", "b"]], {"sample": 1e-15}, "set sample to 0"),
    ],
)
def test_corpus_without_examples_is_refused(documents, options, message):
    with pytest.raises(InputError, match=message):
        train_word2vec(Corpus.from_tokens(documents, min_count=1), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 0}, "seed=0 requires device='cpu'"),
        ({"position_weights": True}, "position_weights=True requires device='cpu'"),
        ({"subwords": (3, 6)}, "subwords requires device='cpu'"),
        ({"preset": "best"}, "subwords requires device='cpu'"),
    ],
)
def test_unsupported_gpu_options_are_refused(clustered, options, message):
    with pytest.raises(InputError, match=message):
        train_word2vec(clustered, device="cuda", **options)


def test_summed_context_is_refused_on_gpu():
    encoder = Word2VecSettings(cbow_mean=False).create_encoder()
    with pytest.raises(InputError, match="cbow_mean=0"):
        validate_backend(encoder, None, RunOptions(device="cuda"))


def test_missing_gpu_or_library_is_named(clustered, monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    with pytest.raises(ModuleNotFoundError, match=r"requires triton; .* extra \[cuda\]"):
        train_word2vec(clustered, device="cuda")
    monkeypatch.setitem(sys.modules, "triton", SimpleNamespace())
    monkeypatch.setitem(
        sys.modules, "torch", SimpleNamespace(cuda=SimpleNamespace(is_available=bool))
    )
    with pytest.raises(InputError, match="finds no GPU"):
        train_word2vec(clustered, device="cuda")


def test_token_lists_are_refused():
    with pytest.raises(InputError, match=r"Corpus\.from_tokens"):
        train_word2vec([["a", "b"]])
