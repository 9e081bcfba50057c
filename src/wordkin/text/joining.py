"""Kernels that score adjacent word pairs and join them into phrases. `phrases` builds on them."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Ids, Offsets
from wordkin.jit.compiler import kernel, unsigned
from wordkin.jit.threads import map_in_order, resolve_pool_size, split_range
from wordkin.text.options import PhraseScore, Word
from wordkin.text.selection import DROPPED, remap_scan
from wordkin.text.tokenization.scan import Scan, scan_tokens
from wordkin.text.vocabulary import Vocabulary, WordList

PairKeys = NDArray[np.int64]  # first word id << 32 | second word id
PairCounts = NDArray[np.int64]
JoinRule = tuple[Word, Word, str]  # first word, second word, joined word

_SORT_BATCH_TOKENS = 1 << 23  # 64 MB of keys; smaller batches require more merges
_MAX_SORT_THREADS = 4  # each holds a batch in memory, and one thread merges all results
_NO_PAIR = -1


def find_phrases(
    vocabulary: Vocabulary,
    ids: Ids,
    offsets: Offsets,
    score: PhraseScore,
    threshold: float,
    min_count: int,
    threads: int | None,
) -> list[tuple[Word, Word, int, float]]:
    """Return (first, second, count, score) of each pair above `threshold`, highest score first."""
    keys, counts = _count_pairs(ids, offsets, threads)
    is_frequent = (counts >= min_count) & (keys != _NO_PAIR)
    (first_ids, second_ids), counts = np.divmod(keys[is_frequent], 1 << 32), counts[is_frequent]
    expected_counts = vocabulary.counts[first_ids] / len(ids) * vocabulary.counts[second_ids]
    if score == "word2vec":
        scores = (counts - min_count) / expected_counts
    else:  # NPMI = PMI / -log P(a, b), which is 1 for words that only occur as this pair
        scores = np.log(counts / expected_counts) / np.log(len(ids) / counts)
    selected = np.flatnonzero(scores > threshold)
    selected = selected[np.lexsort((-counts[selected], -scores[selected]))]
    columns = (column[selected].tolist() for column in (first_ids, second_ids, counts, scores))
    words = vocabulary.words
    return [(words[a], words[b], count, value) for a, b, count, value in zip(*columns, strict=True)]


def _count_pairs(ids: Ids, offsets: Offsets, threads: int | None) -> tuple[PairKeys, PairCounts]:
    def count_batch(batch: slice) -> tuple[PairKeys, PairCounts]:
        keys = ids[batch].astype(np.int64)
        keys <<= 32
        keys |= ids[batch.start + 1 : batch.stop + 1]
        ends = offsets[slice(*np.searchsorted(offsets, (batch.start, batch.stop), side="right"))]
        keys[ends - 1 - batch.start] = _NO_PAIR
        return np.unique(keys, return_counts=True)

    keys = counts = np.empty(0, np.int64)
    batches = split_range(len(ids) - 1, _SORT_BATCH_TOKENS)
    sort_threads = min(resolve_pool_size(threads), _MAX_SORT_THREADS)
    for new_keys, new_counts in map_in_order(count_batch, batches, pool_size=sort_threads):
        merged = np.empty((2, len(keys) + len(new_keys)), np.int64)
        keys, counts = merged[:, : _merge_counts(keys, counts, new_keys, new_counts, merged)]
    return keys, counts


@kernel
def _merge_counts(
    keys: PairKeys,
    counts: PairCounts,
    new_keys: PairKeys,
    new_counts: PairCounts,
    merged: NDArray[np.int64],
) -> int:
    """Merge two sorted count tables into the two rows of `merged`, and return the key count."""
    old_index = new_index = size = 0
    while old_index < len(keys) or new_index < len(new_keys):
        key = min(
            keys[old_index] if old_index < len(keys) else 2**63 - 1,
            new_keys[new_index] if new_index < len(new_keys) else 2**63 - 1,
        )
        merged[0, size], merged[1, size] = key, 0
        if old_index < len(keys) and keys[old_index] == key:
            merged[1, size] += counts[old_index]
            old_index += 1
        if new_index < len(new_keys) and new_keys[new_index] == key:
            merged[1, size] += new_counts[new_index]
            new_index += 1
        size += 1
    return size


class _Pass(NamedTuple):
    """The pairs of one pass in CSR layout. Word a is the first word of pairs `starts[a]` to
    `starts[a + 1]`, which are sorted by `second_ids`."""

    starts: Offsets
    second_ids: Ids
    joined_ids: Ids


class Joiner:
    """A `Phrases` caches its joiner, so pickles contain this class, its attributes and `_Pass`."""

    def __init__(self, passes: Sequence[Sequence[JoinRule]], stop_words: frozenset[Word]) -> None:
        self._words = WordList(dict.fromkeys(word for rule in chain(*passes) for word in rule))
        self._stop_words = stop_words
        self._passes = [self._build_pass(rules) for rules in passes if rules]

    def _build_pass(self, rules: Sequence[JoinRule]) -> _Pass:
        first_ids, second_ids, joined_ids = (
            self._words.indices(words, DROPPED) for words in zip(*rules, strict=True)
        )
        order = np.lexsort((second_ids, first_ids))
        starts = np.searchsorted(first_ids[order], np.arange(len(self._words) + 1))
        return _Pass(starts, second_ids[order], joined_ids[order])

    def join_scan(self, scan: Scan) -> Scan:
        """Return a copy of `scan` with phrases joined. The words of the rules get the first ids."""
        new_ids = self._words.indices(scan.words, DROPPED)
        other_ids = np.flatnonzero(new_ids == DROPPED)
        new_ids[other_ids] = len(self._words) + np.arange(len(other_ids))
        words = self._words.words + [scan.words[i] for i in other_ids.tolist()]
        ids, offsets = remap_scan(scan, new_ids, self._stop_words)
        for pairs in self._passes:
            _join_pairs(pairs, ids, offsets)
        word_of_id = np.arange(len(words), dtype=np.int32)
        return Scan(words, word_of_id, ids[: offsets[-1]], offsets, scan.tokenizer)

    def join_words(self, words: list[Word]) -> list[Word]:
        scan = self.join_scan(scan_tokens([words]))
        return [scan.words[i] for i in scan.ids.tolist()]


@kernel
def _join_pairs(pairs: _Pass, ids: Ids, offsets: Offsets) -> None:
    """Join `pairs` in `ids` in place, left to right: of two overlapping pairs, the first joins."""
    read_index = write_index = 0
    for document in range(1, len(offsets)):
        end = offsets[document]
        while read_index < end:
            word = ids[unsigned(read_index)]
            read_index += 1
            if read_index < end and word < len(pairs.starts) - 1:
                low, high = pairs.starts[word], pairs.starts[word + 1]
                second = ids[unsigned(read_index)]
                while high - low > 1:
                    mid = (low + high) // 2
                    low, high = (mid, high) if pairs.second_ids[mid] <= second else (low, mid)
                if low < high and pairs.second_ids[low] == second:
                    word = pairs.joined_ids[low]
                    read_index += 1
            ids[unsigned(write_index)] = word
            write_index += 1
        offsets[document] = write_index
