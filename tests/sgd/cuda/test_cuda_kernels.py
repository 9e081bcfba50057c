"""The GPU's kernels against plain Python and the float64 reference."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from wordkin import Corpus, InputError, train_word2vec
from wordkin.models.word2vec import reference
from wordkin.models.word2vec.embedding.layout import InputLayout
from wordkin.models.word2vec.fitting import create_source
from wordkin.models.word2vec.options import Word2VecSettings
from wordkin.models.word2vec.spec import TrainingSpec
from wordkin.sgd.chunks import Chunks
from wordkin.sgd.protocols import Problem
from wordkin.sgd.statistics import RowStatistics

# Repeats, a document of one word, an empty one, and one that two chunks share.
TEXT = ["aa b aa c aab aa", "d", "", "b aab e aa b f g h i j k aa", "c aa"]
RATE = 3e-5


def create_problem(corpus, frozen=(), **options):
    settings = Word2VecSettings(**{"sample": 0, "shrink_window": False, "window": 2} | options)
    spec = TrainingSpec.from_corpus(corpus, settings)
    composition = InputLayout(corpus.vocabulary, settings, np.array(frozen)).composition
    return Problem(create_source(spec), settings.create_encoder(composition), spec.loss, settings)


def create_chunks(text, size, rate=RATE):
    starts = np.arange(0, len(text.ids), size)
    stops, keys = np.minimum(starts + size, len(text.ids)), np.random.default_rng(0)
    keys = keys.integers(2**64, size=len(starts), dtype=np.uint64)
    return Chunks(starts, stops, np.full(len(starts), rate), keys[0], keys)


def list_windows(windows):
    """Return each window's position, its centre and the words on each side of it."""
    words, starts, stops, centres = (each.tolist() for each in windows)
    return [
        (
            position,
            words[position],
            words[starts[position] : position],
            words[position + 1 : stops[position]],
        )
        for first, last in centres
        for position in range(first, last)
    ]


def build_round(problem, size, device):
    from wordkin.sgd.backends.cuda.rounds import RoundBuilder

    source = problem.source
    builder = RoundBuilder(source, source.estimate_frequencies().windows_per_position, device)
    return builder.build_round(builder.gather_text(source.text, create_chunks(source.text, size)))


@pytest.mark.parametrize("size", [1, 7, 2000])
def test_windows_cross_chunks_but_not_documents(device, size):
    random = np.random.default_rng(0)
    lengths = random.integers(12, size=min(5 * size, 250))
    corpus = Corpus.from_tokens([random.integers(20, size=n) for n in lengths], min_count=1)
    documents = np.split(corpus.ids, corpus.offsets[1:-1])
    expected = [
        (word, ids[max(position - 3, 0) : position], ids[position + 1 : position + 2])
        for ids in map(list, documents)
        for position, word in enumerate(ids)
    ]
    windows = build_round(create_problem(corpus, left=3, right=1), size, device).windows
    assert [window[1:] for window in list_windows(windows)] == expected


def test_subsampling_and_shrinking_match_probabilities(device):
    corpus = Corpus.from_tokens([np.random.default_rng(0).zipf(1.5, 40_000) % 5])
    problem = create_problem(corpus, sample=0.01, window=4, shrink_window=True)
    _, centres, before, after = zip(
        *list_windows(build_round(problem, 4000, device).windows), strict=True
    )
    assert_allclose(
        np.bincount(centres), problem.loss.counts * problem.source.keep_probabilities, rtol=0.08
    )
    sizes = np.array([list(map(len, side))[4:-4] for side in (before, after)])
    assert np.mean(sizes[0] == sizes[1]) > 0.999
    assert_allclose(np.bincount(sizes[0]) / len(sizes[0]), [0, *[0.25] * 4], atol=0.015)


def test_negative_samples_follow_noise_distribution(device):
    from wordkin.sgd.backends.cuda.logistic import CudaLogisticOptimizer

    problem = create_problem(Corpus.from_tokens([[0] * 81 + [1] * 16 + [2]], min_count=1))
    optimizer = CudaLogisticOptimizer(problem, RowStatistics(problem), device)
    words = optimizer.draw_noise(1 << 16, 5).cpu().numpy()
    assert_allclose(np.bincount(words) / len(words), np.array([27, 8, 1]) / 36, atol=0.005)


def test_rate_limit_drops_matching_fraction_of_updates(device):
    from wordkin.sgd.backends.cuda.backend import CudaBackend

    problem = create_problem(
        Corpus.from_tokens([[0, 1]] * 24), architecture="cbow", loss="hierarchical"
    )
    deltas = []
    for max_rate in (1, RATE / 4):
        backend = CudaBackend(problem, device)
        backend.get_weights()[0][:2, 0] = 1, 0
        backend._model.outputs.max_rates[:] = max_rate
        list(backend.train_chunks(problem.source, create_chunks(problem.source.text, 200)))
        deltas.append(backend.get_weights()[1][0, 0])
    assert_allclose(np.abs(deltas), [12 * RATE, 3 * RATE], rtol=0.1)


def test_corpus_may_exceed_gpu_memory_but_model_may_not(device, clustered):
    if device.type != "cuda":
        pytest.skip("requires an NVIDIA GPU")
    import torch

    repeat_count, capacity = 1500, 400e6
    offsets = np.arange(0, repeat_count * len(clustered.ids) + 1, 15)
    corpus = replace(clustered, ids=np.tile(clustered.ids, repeat_count), offsets=offsets)
    assert corpus.ids.nbytes > capacity
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(capacity / torch.cuda.mem_get_info()[1])
    try:
        model = train_word2vec(corpus, device="cuda", epochs=1)
        with pytest.raises(InputError, match="does not fit in the GPU's free memory"):
            train_word2vec(Corpus.from_tokens([range(9000)] * 5), device="cuda", dim=10_000)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert {word[:2] for word, _ in model.vectors.nearest("c3w0", k=11)} == {"c3"}


def compare_with_reference(device, monkeypatch, list_paths, scale=1.0, **options):
    from wordkin.sgd.backends.cuda.backend import CudaBackend
    from wordkin.sgd.backends.cuda.logistic import CudaLogisticOptimizer

    problem = create_problem(Corpus.from_texts(TEXT, min_count=1), **options)
    settings, words, random = problem.settings, len(problem.loss.counts), np.random.default_rng(0)
    # Every window gets the same noise, so the reference can know it.
    noise = random.integers(words, size=settings.negative).tolist()
    pool = build_round(problem, 99, device).windows.words.new_tensor(np.resize(noise, 1 << 16))
    monkeypatch.setattr(CudaLogisticOptimizer, "draw_noise", lambda *_: pool)
    loss = reference.compute_softmax_loss
    if settings.loss in ("negative", "both"):
        loss = reference.create_negative_loss(noise)
    if settings.has_tree:
        node_loss = reference.create_hierarchical_loss(list_paths(problem.loss.tree))
        loss = reference.combine_losses(loss, node_loss) if settings.loss == "both" else node_loss

    backend, dim = CudaBackend(problem, device), settings.dim
    for matrix in backend.get_weights():
        matrix[:, :dim] = random.normal(scale=scale * dim**-0.25, size=(len(matrix), dim))
    before = [matrix[:, :dim].astype(np.float64) for matrix in backend.get_weights()]
    composition = problem.encoder.composition
    is_trainable = True if composition is None else composition.is_trainable[:, None]

    expected_loss, expected_count, gradients = 0, 0, [0, 0]
    for _, centre, left, right in list_windows(build_round(problem, 99, device).windows):
        context = left + right
        if not context:
            continue
        if settings.architecture == "cbow":
            examples = reference.list_cbow_examples(centre, context)
        elif settings.loss == "softmax":
            examples = reference.list_skipgram_examples(centre, context)
        else:
            examples = [reference.list_skipgram_examples(word, [centre])[0] for word in context]
        value, input_gradient, output_gradient = reference.compute_objective(
            *before, examples, loss
        )
        expected_loss, expected_count = expected_loss + value, expected_count + len(examples)
        gradients[0] += is_trainable * input_gradient * len(examples[0][0])
        gradients[1] += output_gradient

    stats = np.sum(
        list(backend.train_chunks(problem.source, create_chunks(problem.source.text, 11, rate=0))),
        axis=0,
    )
    assert_allclose(stats, [len(problem.source.text.ids), expected_loss, expected_count], rtol=1e-4)
    for matrix, old in zip(backend.get_weights(), before, strict=True):
        assert_array_equal(matrix[:, :dim], old)
    list(backend.train_chunks(problem.source, create_chunks(problem.source.text, 11)))
    for matrix, old, gradient in zip(backend.get_weights(), before, gradients, strict=True):
        assert_allclose((old - matrix[:, :dim]) / RATE, gradient, atol=0.015 * abs(gradient).max())
        assert not matrix[:, dim:].any()


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize(
    "options",
    [
        {"loss": "negative", "dim": 100, "negative": 5, "scale": 3},
        {"loss": "negative", "dim": 7, "negative": 23, "window": 10},
        {"loss": "negative", "dim": 7, "frozen": [3]},
        {"loss": "hierarchical", "dim": 1100, "frozen": [0]},
        {"loss": "both", "dim": 37},
        {"loss": "softmax", "dim": 37, "scale": 3},
    ],
    ids=str,
)
def test_update_matches_gradient(device, architecture, options, monkeypatch, list_paths):
    compare_with_reference(device, monkeypatch, list_paths, architecture=architecture, **options)
