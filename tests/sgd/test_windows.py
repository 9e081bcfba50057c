from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

from wordkin import Corpus
from wordkin.sgd.chunks import Chunk
from wordkin.sgd.sources.subsampling import compute_keep_probabilities
from wordkin.sgd.sources.windows import WindowSource


def create_source(corpus, sample, window=12, shrink_window=True, **sides):
    counts = corpus.vocabulary.counts
    probabilities = compute_keep_probabilities(counts, sample)
    return WindowSource(corpus.text, counts, probabilities, window, shrinks=shrink_window, **sides)


def create_chunk(start, stop, key):
    return Chunk(start, stop, 0.0, np.uint64(key), np.uint64(0))


def count_pairs(corpus, boundaries=(), max_length=1000, **options):
    source, counts, words = create_source(corpus, **options), Counter(), corpus.vocabulary.words
    for start, stop in pairwise([0, *boundaries, len(corpus.ids)]):
        inputs, *columns = source.build_batch(create_chunk(start, stop, 7), max_length)
        for target, centre, low, high in zip(*(each.tolist() for each in columns), strict=True):
            context = [words[inputs[index]] for index in range(low, high) if index != centre]
            assert context
            assert high - low <= max_length
            assert target == inputs[centre]
            counts.update((words[target], word) for word in context)
    return counts


@pytest.fixture(scope="module")
def ragged():
    random = np.random.default_rng(0)
    lengths = random.choice([0, 1, 2, 5, 90], size=60)
    return Corpus.from_tokens((random.zipf(1.5, size) for size in lengths), min_count=1)


@pytest.mark.parametrize(
    ("options", "left", "right", "max_length"),
    [
        ({"window": 1}, 1, 1, 1),
        ({"window": 3}, 3, 3, 2),
        ({"window": 3}, 3, 3, 7),
        ({"window": 200}, 200, 200, 16),
        ({"window": 4, "left": 0}, 0, 4, 3),
        ({"left": 5, "right": 2}, 5, 2, 16),
        ({"window": "document", "shrink_window": True}, 90, 90, 16),
        ({"window": "document", "right": 0}, 90, 0, 200),
    ],
)
def test_pairs_are_within_window_and_document(ragged, options, left, right, max_length):
    expected = Counter(
        (words[i], words[j])
        for words in ragged
        for i in range(len(words))
        for j in range(len(words))
        if i != j and -left <= j - i <= right
    )
    options = {"shrink_window": False, "sample": 0} | options
    assert count_pairs(ragged, range(11, len(ragged.ids), 11), max_length, **options) == expected


@pytest.mark.parametrize("chunk_size", [1, 2, 17])
def test_chunk_size_does_not_affect_pairs(ragged, chunk_size):
    expected = count_pairs(ragged, sample=0.01)
    assert 0 < expected.total() < count_pairs(ragged, sample=0).total()
    assert (
        count_pairs(ragged, range(chunk_size, len(ragged.ids), chunk_size), sample=0.01) == expected
    )


def test_window_sizes_are_uniform():
    counts = count_pairs(Corpus.from_tokens([range(20_000)], min_count=1), window=4, sample=0)
    by_distance = np.bincount([abs(centre - word) for centre, word in counts])
    assert_allclose(by_distance[1:] / 40_000, [1, 0.75, 0.5, 0.25], atol=0.01)


def test_keep_rates_match_formula():
    frequencies = np.array([0.8, 0.15, 0.04, 0.01])
    corpus = Corpus.from_tokens([np.repeat(np.arange(4), (frequencies * 1e6).astype(int))])
    kept = create_source(corpus, sample=0.01).build_batch(create_chunk(0, 10**6, 1), 11).inputs
    expected = np.minimum(1, (np.sqrt(frequencies / 0.01) + 1) * 0.01 / frequencies)
    assert_allclose(np.bincount(kept) / corpus.vocabulary.counts, expected, rtol=0.02)
