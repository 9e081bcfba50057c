"""N-gram counting for every order, in sorted order, without hashing or comparison sorts.

The occurrences of the n-grams are kept sorted by n-gram. A stable counting sort by the preceding
word then sorts them by (n + 1)-gram.
"""

from dataclasses import dataclass

import numpy as np

from wordkin.arrays import Ids, Offsets
from wordkin.jit.compiler import kernel, signed, unsigned
from wordkin.jit.counting_sort import CountingSort, split_groups
from wordkin.jit.memory import prefetch
from wordkin.jit.threads import ParallelExecutor, split_range
from wordkin.models.ngram.trie import END, START

MAX_STREAM_LENGTH = 2**31 - 1  # positions in the stream are int32

_CHUNK_SIZE = 1 << 19  # occurrences per task; trades load balance against scheduling overhead
_PREFETCH_DISTANCE = 32  # occurrences; trades latency hiding against early cache eviction


@dataclass
class LevelCounts:
    """The counts of the n-grams of one order, in the layout of a `Level`."""

    words: Ids
    counts: Ids
    suffixes: Ids
    """The index in the previous level of each n-gram without its first word."""
    initial_count: int
    """The number of n-grams that start with <s>. They are sorted first."""
    children: Ids


def count_ngrams(
    stream: Ids, word_count: int, order: int, pool: ParallelExecutor
) -> list[LevelCounts]:
    sorter = CountingSort(stream[1:], word_count, pool)
    starts = sorter.starts
    starts[END] = 0  # the boundaries in stream[1:] count as </s>
    counts = np.diff(starts).astype(np.int32)
    no_children = np.empty(0, np.int32)
    levels = [
        LevelCounts(
            np.arange(word_count, dtype=np.int32), counts, np.zeros_like(counts), 1, no_children
        )
    ]
    if order == 1:
        return levels

    # For each occurrence: the position of its last word, and the index of its n-gram.
    buffer = np.arange(1, len(stream), dtype=np.int32)
    positions, ngrams = sorter.sort_values(buffer), np.repeat(levels[0].words, counts)
    keys = np.empty_like(positions)
    for length in range(1, order):
        size, lower = len(positions), levels[-1]
        sorter = _group_by_previous_word(stream, positions, length, keys[:size], word_count, pool)
        if length + 1 < order:
            positions, buffer = sorter.sort_values(positions, out=buffer[:size]), positions
        ngrams, buffer = sorter.sort_values(ngrams, out=buffer[:size]), ngrams
        levels.append(_build_next_level(ngrams, sorter.starts, lower, pool))
        lower.children = np.empty(len(lower.words) + 1, np.int32)
        _link_children(
            lower.words, lower.counts, counts[END], ngrams, len(levels[-1].words), lower.children
        )
        extendable = slice(sorter.starts[START + 1], None)  # no word precedes <s>
        positions, ngrams = positions[extendable], ngrams[extendable]
    return levels


def _group_by_previous_word(
    stream: Ids, positions: Ids, length: int, keys: Ids, word_count: int, pool: ParallelExecutor
) -> CountingSort:
    chunks = split_range(len(keys), _CHUNK_SIZE)
    pool.map(
        lambda chunk: _gather_previous_words(stream, positions[chunk], length, keys[chunk]), chunks
    )
    return CountingSort(keys, word_count, pool)


def _build_next_level(
    ngrams: Ids, starts: Offsets, lower: LevelCounts, pool: ParallelExecutor
) -> LevelCounts:
    """Return the (n + 1)-grams and overwrite `ngrams` with their indices. Each is a run of equal
    `ngrams` within the group of one preceding word; `starts` delimits the groups."""
    chunks = [
        starts[groups.start : groups.stop + 1] for groups in split_groups(starts, _CHUNK_SIZE)
    ]
    offsets = np.cumsum([0, *pool.map(lambda chunk: _count_runs(ngrams, chunk), chunks)])
    initial_count = _count_runs(ngrams, starts[: START + 2])
    words, counts, suffixes = (np.empty(offsets[-1], np.int32) for _ in range(3))

    def encode_chunk(index: int) -> None:
        _encode_runs(ngrams, chunks[index], offsets[index], counts, suffixes)
        runs = slice(offsets[index], offsets[index + 1])
        lower.words.take(suffixes[runs], out=words[runs], mode="clip")

    pool.map(encode_chunk, range(len(chunks)))
    return LevelCounts(words, counts, suffixes, initial_count, np.empty(0, np.int32))


@kernel
def _gather_previous_words(stream: Ids, positions: Ids, length: int, out: Ids) -> None:
    for index in range(len(positions)):
        prefetch(
            stream,
            positions[unsigned(min(index + _PREFETCH_DISTANCE, len(positions) - 1))] - length,
        )
        out[index] = stream[unsigned(positions[index] - length)]


@kernel
def _count_runs(ngrams: Ids, starts: Offsets) -> int:
    run_count = 0
    for group in range(len(starts) - 1):
        previous = -1
        for ngram in ngrams[starts[group] : starts[group + 1]]:
            run_count += ngram != previous
            previous = ngram
    return run_count


@kernel
def _encode_runs(ngrams: Ids, starts: Offsets, first_run: int, counts: Ids, suffixes: Ids) -> None:
    """Run-length encode `ngrams` into `suffixes` and `counts`; replace each by its run's index."""
    run = first_run - 1
    for group in range(len(starts) - 1):
        previous, count = -1, 0
        for index in range(unsigned(starts[group]), unsigned(starts[group + 1])):
            ngram = ngrams[index]
            run += ngram != previous
            count, previous = count * (ngram == previous) + 1, ngram
            counts[unsigned(run)], suffixes[unsigned(run)], ngrams[index] = count, ngram, run


@kernel
def _link_children(
    words: Ids, counts: Ids, sentence_count: int, extensions: Ids, child_count: int, children: Ids
) -> None:
    """Fill `children` from `extensions`, the sorted (n + 1)-gram index of each occurrence. Every
    occurrence of an n-gram has one extension, unless it ends in </s>. The unigram <s> has count 0
    but `sentence_count` extensions."""
    offset = 0
    for ngram in range(len(words)):
        children[ngram] = extensions[unsigned(offset)] if offset < len(extensions) else child_count
        offset += signed(counts[ngram]) * (words[ngram] != END) + sentence_count * (
            words[ngram] == START
        )
    children[len(words)] = child_count
