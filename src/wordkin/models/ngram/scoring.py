"""Trie lookups: the probability of each token of a text, or the distribution after a history."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import SupportsFloat

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats, Ids
from wordkin.jit.compiler import kernel, unsigned
from wordkin.jit.memory import prefetch
from wordkin.jit.threads import ParallelExecutor, split_range
from wordkin.models.ngram.trie import END, MISSING, START, Level, find_ngrams

_CHUNK_SIZE = 1 << 15  # tokens per task; trades load balance against scheduling overhead
_PREFETCH_DISTANCE = 16  # tokens; trades latency hiding against early cache eviction


def score_stream(
    levels: Sequence[Level], stream: Ids, *, start: bool, threads: int | None
) -> Floats:
    """Return log10 P of each token of `stream[1:]`. If `start` is false, histories omit <s>."""

    def score_chunk(chunk: slice) -> Floats:
        first = max(chunk.start + 1 - len(levels), 0)  # the start of the first token's history
        return _score_tokens(levels, stream[first : chunk.stop + 1], start)[chunk.start - first :]

    if len(stream) <= _CHUNK_SIZE:
        return _score_tokens(levels, stream, start)
    with ParallelExecutor(threads) as pool:
        return np.concatenate(pool.map(score_chunk, split_range(len(stream) - 1, _CHUNK_SIZE)))


def _score_tokens(levels: Sequence[Level], stream: Ids, start: bool) -> Floats:
    words = np.maximum(stream[1:], END)
    scores = levels[0].log_probabilities.take(words)
    histories = stream[:-1].copy()
    if not start:
        histories[histories == START] = MISSING
    for lower, level in pairwise(levels):
        ngrams = lower.find_children(histories, words, level)
        _apply_level(histories, ngrams, words, lower.backoffs, level.log_probabilities, scores)
    return scores


@kernel
def _apply_level(
    histories: Ids,
    ngrams: Ids,
    words: Ids,
    backoffs: Floats,
    log_probabilities: Floats,
    scores: Floats,
) -> None:
    """Update `scores` to the next order, and set the next tokens' `histories` to `ngrams`."""
    next_history = MISSING
    for index in range(len(scores)):
        lookahead = min(index + _PREFETCH_DISTANCE, len(scores) - 1)
        prefetch(log_probabilities, ngrams[lookahead])
        prefetch(backoffs, histories[lookahead])
        if ngrams[index] != MISSING:
            scores[index] = log_probabilities[unsigned(ngrams[index])]
        elif histories[index] != MISSING:
            scores[index] += backoffs[unsigned(histories[index])]
        histories[index] = next_history
        next_history = MISSING if words[index] == END else ngrams[index]


def score_ngrams(levels: Sequence[Level], words: Ids) -> Floats:
    """Return log10 P(last word | the others) for each column of `words`."""
    scores: Floats = levels[0].log_probabilities[words[-1]]
    for length in range(1, len(words)):
        lower, level = levels[length - 1 : length + 1]
        histories = find_ngrams(levels, words[-1 - length : -1])
        ngrams = lower.find_children(histories, words[-1], level)
        scores[histories != MISSING] += lower.backoffs[histories[histories != MISSING]]
        scores[ngrams != MISSING] = level.log_probabilities[ngrams[ngrams != MISSING]]
    return scores


def compute_distribution(
    levels: Sequence[Level], unigrams: NDArray[np.float64], history: Sequence[int]
) -> NDArray[np.float64]:
    """Return P(w | history) for every word w. `unigrams` has the unigram probabilities."""
    probabilities = unigrams.copy()
    for length in range(1, min(len(history) + 1, len(levels))):
        [node] = find_ngrams(levels, np.array(history[-length:], np.int32)[:, None])
        if node != MISSING:
            lower, level = levels[length - 1 : length + 1]
            children = slice(*lower.children[node : node + 2])
            probabilities *= compute_power_of_ten(lower.backoffs[node])
            probabilities[level.words[children]] = compute_powers_of_ten(
                level.log_probabilities[children]
            )
    return probabilities


def compute_power_of_ten(exponent: SupportsFloat) -> float:
    """Return 10^`exponent`, or infinity on overflow, which another tool's model can cause."""
    try:
        return math.pow(10, exponent)
    except OverflowError:
        return math.inf


def compute_powers_of_ten(exponents: Floats) -> NDArray[np.float64]:
    return np.asarray(np.power(10, exponents, dtype=np.float64))
