"""Vocabulary selection: filters the words of a scan, and remaps its ids to vocabulary ids."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Ids, Offsets
from wordkin.errors import InputError, validate_choice, validate_integer
from wordkin.jit.compiler import kernel, unsigned
from wordkin.jit.counting_sort import count_keys
from wordkin.text.options import MIN_COUNT, StopWords, Tokenizer, TokenizerName, Word
from wordkin.text.spill_buffer import SpillBuffer
from wordkin.text.tokenization.scan import Scan
from wordkin.text.tokenization.stop_words import resolve_stop_words
from wordkin.text.vocabulary import Vocabulary, WordList

DROPPED = -1

_BATCH_TOKENS = 1 << 24  # per kernel call; Python handles Ctrl-C only between calls
_FIRST_RARE_ID = -2  # rare word j maps to _FIRST_RARE_ID - j
_MAX_RARE_IN_MEMORY = 2_000_000  # tokens, or 24 MB; more spill to a temporary file


class VocabularyOptions:
    """Validated before reading, since the input may be large or readable only once."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        min_count: int | None,
        max_vocabulary: int | None,
        stop_words: StopWords,
    ) -> None:
        self.min_count, self.max_vocabulary = min_count, max_vocabulary
        self.effective_min_count = MIN_COUNT if min_count is None else min_count
        self._tokenizer_name = None if callable(tokenizer) else tokenizer
        if not callable(tokenizer):
            validate_choice("tokenizer", tokenizer, get_args(TokenizerName))
        validate_integer("min_count", self.effective_min_count, 1)
        if max_vocabulary is not None:
            validate_integer("max_vocabulary", max_vocabulary, 1)
        self._raw_stop_words = list(stop_words) if isinstance(stop_words, Iterator) else stop_words
        self._stop_words = resolve_stop_words(self._raw_stop_words, self._tokenizer_name)

    def get_stop_words(self, tokenizer: TokenizerName | None) -> frozenset[Word]:
        """Return the stop words normalized for `tokenizer`, which is None for a list column."""
        if tokenizer == self._tokenizer_name:
            return self._stop_words
        return resolve_stop_words(self._raw_stop_words, None)


class RareTokens(NamedTuple):
    """The tokens of rare words, which a language model restores. Token i is `words[ids[i]]`, and
    `positions[i]` is the number of retained tokens plus complete documents before it.
    `counts` is zero for the words that are not rare."""

    words: Sequence[Word]
    counts: NDArray[np.int64]
    ids: Ids
    positions: Offsets

    @staticmethod
    def from_counts(words: Sequence[Word], counts: NDArray[np.int64]) -> RareTokens:
        """Return an instance with `counts` but no tokens to restore."""
        return RareTokens(words, counts, np.empty(0, np.int32), np.empty(0, np.int64))

    def restore_tokens(
        self, vocabulary: Vocabulary, ids: Ids, offsets: Offsets
    ) -> tuple[Vocabulary, Ids, Offsets]:
        """Insert the rare tokens into `ids`, and append their words to `vocabulary`, in copies."""
        if len(self.ids) == 0:
            return vocabulary, ids, offsets
        rare_ids = _rank_by_count(self.counts, 1)
        new_ids = np.empty(len(self.counts), np.int32)
        new_ids[rare_ids] = len(vocabulary) + np.arange(len(rare_ids))
        start_positions = offsets + np.arange(len(offsets))
        document_indices = np.searchsorted(start_positions, self.positions, side="right") - 1
        words = WordList.from_unique_words(
            [*vocabulary.words, *(self.words[i] for i in rare_ids.tolist())]
        )
        return (
            Vocabulary(words, np.concatenate([vocabulary.counts, self.counts[rare_ids]])),
            np.insert(ids, self.positions - document_indices, new_ids[self.ids]),
            offsets + np.searchsorted(self.positions, start_positions),
        )


def filter_scan(
    scan: Scan,
    *,
    min_count: int,
    max_vocabulary: int | None,
    stop_words: Collection[Word],
    candidate_count: int | None = None,
) -> tuple[Vocabulary, Ids, Offsets, RareTokens]:
    """Select the vocabulary, and remove all other tokens. Overwrites the arrays of `scan`.
    With `candidate_count`, only `scan.words[:candidate_count]` can enter the vocabulary."""
    counts = count_words(scan, stop_words)
    vocabulary, new_ids = select_vocabulary(
        scan.words, counts, min_count, max_vocabulary, candidate_count
    )
    ids, rare_ids, positions = remap_ids(scan.ids, scan.offsets, new_ids[scan.word_of_id])
    return vocabulary, ids, scan.offsets, RareTokens(scan.words, counts, rare_ids, positions)


def select_vocabulary(
    words: Sequence[Word],
    counts: NDArray[np.int64],
    min_count: int,
    max_vocabulary: int | None,
    candidate_count: int | None = None,
) -> tuple[Vocabulary, Ids]:
    """Return the vocabulary and the new id of each word. Zeroes the selected words' `counts`."""
    selected = _rank_by_count(counts[:candidate_count], min_count)[:max_vocabulary]
    if len(selected) == 0:
        raise _create_empty_vocabulary_error(int(counts.max()), min_count)
    selected_words = WordList.from_unique_words(map(words.__getitem__, selected.tolist()))
    vocabulary = Vocabulary(selected_words, counts[selected])
    rare_ids = _FIRST_RARE_ID - np.arange(len(counts))
    new_ids = np.where(counts > 0, rare_ids, DROPPED).astype(np.int32)
    new_ids[selected], counts[selected] = np.arange(len(selected)), 0
    return vocabulary, new_ids


def count_words(scan: Scan, stop_words: Collection[Word]) -> NDArray[np.int64]:
    """Return the count of each of `scan.words`, with 0 for `stop_words`."""
    id_counts = np.zeros(len(scan.word_of_id), np.int64)
    for start in range(0, len(scan.ids), _BATCH_TOKENS):
        count_keys(scan.ids[start : start + _BATCH_TOKENS], id_counts)
    counts = np.zeros(len(scan.words), np.int64)
    np.add.at(counts, scan.word_of_id, id_counts)
    return mask_stop_words(scan.words, counts, stop_words)


def mask_stop_words(
    words: Sequence[Word], counts: NDArray[np.int64], stop_words: Collection[Word]
) -> NDArray[np.int64]:
    return (
        counts * np.array([word not in stop_words for word in words], np.bool_)
        if stop_words
        else counts
    )


def remap_scan(scan: Scan, new_ids: Ids, stop_words: Collection[Word]) -> tuple[Ids, Offsets]:
    """Return new ids and offsets, with `scan.words` mapped to `new_ids` and no `stop_words`."""
    if stop_words:
        new_ids[[word in stop_words for word in scan.words]] = DROPPED
    offsets = scan.offsets.copy()
    return remap_ids(scan.ids.copy(), offsets, new_ids[scan.word_of_id])[0], offsets


def remap_ids(ids: Ids, offsets: Offsets, new_ids: Ids) -> tuple[Ids, Ids, Offsets]:
    """Rewrite `ids` and `offsets` in place, removing the tokens whose new id is negative.
    Return the retained prefix of `ids`, and the ids and positions of the rare tokens."""
    rare_ids = SpillBuffer(np.int32, memory_capacity=_MAX_RARE_IN_MEMORY)
    rare_positions = SpillBuffer(np.int64, memory_capacity=_MAX_RARE_IN_MEMORY)
    rare_tokens = np.empty((min(len(ids), _BATCH_TOKENS), 2), np.int64)
    write_index = document = 0
    for start in range(0, len(ids), _BATCH_TOKENS):
        stop = min(start + _BATCH_TOKENS, len(ids))
        write_index, document, rare_count = _remap_batch(
            ids, offsets, new_ids, start, stop, write_index, document, rare_tokens
        )
        rare_ids.extend(rare_tokens[:rare_count, 0])
        rare_positions.extend(rare_tokens[:rare_count, 1])
    return ids[:write_index], rare_ids.to_array(), rare_positions.to_array()


def _rank_by_count(counts: NDArray[np.int64], min_count: int) -> NDArray[np.intp]:
    """Return the indices with `counts >= min_count`, stably sorted by descending count."""
    indices = np.flatnonzero(counts >= min_count)
    return indices[np.argsort(-counts[indices], kind="stable")]


def _create_empty_vocabulary_error(max_count: int, min_count: int) -> InputError:
    if max_count == 0:
        return InputError("Every word of the corpus is a stop word; shorten stop_words.")
    return InputError(
        f"No word reaches min_count={min_count} (the highest count is {max_count}); "
        "lower min_count or add text."
    )


@kernel
def _remap_batch(
    ids: Ids,
    offsets: Offsets,
    new_ids: Ids,
    start: int,
    stop: int,
    write_index: int,
    document: int,
    rare_tokens: NDArray[np.int64],
) -> tuple[int, int, int]:
    """Remap `ids[start:stop]` into `ids[write_index:]`, and update the offsets in that range."""
    rare_count = 0
    while document < len(offsets):
        end = min(offsets[document], stop)
        for index in range(start, end):
            word = new_ids[unsigned(ids[unsigned(index)])]
            if word <= _FIRST_RARE_ID:
                rare_tokens[rare_count, 0] = _FIRST_RARE_ID - word
                rare_tokens[rare_count, 1] = write_index + document - 1
                rare_count += 1
            ids[unsigned(write_index)] = word
            write_index += word >= 0
        start = end
        if offsets[document] > stop:
            break
        offsets[document] = write_index
        document += 1
    return write_index, document, rare_count


def gather_segments(
    ids: Ids, offsets: Offsets, indices: NDArray[np.integer]
) -> tuple[Ids, Offsets]:
    """Concatenate `ids[offsets[i] : offsets[i + 1]]` for each i of `indices`, with new offsets."""
    lengths = np.diff(offsets)[indices]
    new_offsets = np.append(0, np.cumsum(lengths))
    shifts = np.repeat(offsets[indices] - new_offsets[:-1], lengths)
    return ids[shifts + np.arange(new_offsets[-1])], new_offsets
