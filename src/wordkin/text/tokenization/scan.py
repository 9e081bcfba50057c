"""The single pass over the input: assigns an id to every distinct token, and filters nothing."""

import itertools
import reprlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.errors import InputError
from wordkin.io.files import split_nonblank_lines
from wordkin.jit.threads import map_in_order, resolve_thread_count
from wordkin.text.options import Tokenizer, TokenizerName, Word
from wordkin.text.reading import sources
from wordkin.text.reading.blocks import rechunk_at_delimiters
from wordkin.text.spill_buffer import SpillBuffer
from wordkin.text.tokenization.characters import SplitMode, is_segmented, normalize_tokens
from wordkin.text.tokenization.interner import Interner
from wordkin.text.tokenization.splitter import split_block
from wordkin.text.vocabulary import to_words

# Larger arrays spill to a temporary file, which trades memory for disk I/O.
MAX_IDS_IN_MEMORY = 20_000_000  # 80 MB
MAX_OFFSETS_IN_MEMORY = 2_000_000  # 16 MB

_BATCH_TOKENS = 1 << 16  # amortizes the NumPy calls, and bounds the size of the Python lists
_MAX_SPLIT_THREADS = 3  # enough to saturate the single interning thread


class Scan(NamedTuple):
    """Document i is `ids[offsets[i] : offsets[i + 1]]`, and id j is `words[word_of_id[j]]`:
    "The" and "the" have different ids, but may map to the same word."""

    words: Sequence[Word]
    word_of_id: NDArray[np.int32]
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    tokenizer: TokenizerName | None = None
    """The built-in tokenizer that produced the tokens, if any."""
    splits_segmented_words: bool = False
    """Whether the `words` tokenizer was applied to ideographic text that was already segmented."""


def _create_buffers() -> tuple[SpillBuffer, SpillBuffer]:
    offsets = SpillBuffer(np.int64, memory_capacity=MAX_OFFSETS_IN_MEMORY)
    offsets.extend(np.zeros(1, np.int64))
    return SpillBuffer(np.int32, memory_capacity=MAX_IDS_IN_MEMORY), offsets


def scan_files(files: sources.Files, tokenizer: Tokenizer | SplitMode, threads: int | None) -> Scan:
    """Scan each line, file or cell as a document. Skip blank ones unless `files.keep_blank`."""
    has_lists, content = files.read_content()
    if has_lists:
        return _scan_lists(content, files.keep_blank)
    if callable(tokenizer):
        return scan_tokens(map(tokenizer, split_nonblank_lines(content)))
    return _scan_blocks(content, tokenizer, keep_blank=files.keep_blank, threads=threads)


def scan_strings(
    texts: Iterable[str], tokenizer: Tokenizer | SplitMode, threads: int | None
) -> Scan:
    """Scan each string of `texts` as a document."""
    strings = sources.validate_texts(texts)
    if callable(tokenizer):
        return scan_tokens(map(tokenizer, strings))
    return _scan_blocks(sources.encode_texts(strings), tokenizer, keep_blank=True, threads=threads)


def _scan_blocks(
    blocks: Iterable[bytes], mode: SplitMode, *, keep_blank: bool, threads: int | None
) -> Scan:
    """Scan UTF-8 `blocks` in which each document ends in a line break."""
    ids, offsets = _create_buffers()
    interner = Interner()
    split_threads = min(resolve_thread_count(threads) - 1, _MAX_SPLIT_THREADS)
    is_line_nonblank = False  # carried over, since a line may span blocks
    chunks = rechunk_at_delimiters(blocks)
    head = list(itertools.islice(chunks, 1))
    splits_words = mode == "words" and any(map(is_segmented, head))
    chunks = itertools.chain(head, chunks)
    for tokens, lines in map_in_order(
        partial(split_block, mode=mode), chunks, pool_size=split_threads
    ):
        lines.is_nonblank[0] |= is_line_nonblank
        is_line_nonblank = lines.is_nonblank[-1]
        offsets.extend(len(ids) + lines.ends[:-1][lines.is_nonblank[:-1] | keep_blank])
        ids.extend(interner.intern_tokens(tokens))
    spellings = interner.get_spellings().decode()
    del interner  # frees its large hash table
    tokenizer: TokenizerName = "words" if mode == "words" else "whitespace"
    words, word_of_id = _merge_spellings(spellings, tokenizer)
    return Scan(words, word_of_id, ids.to_array(), offsets.to_array(), tokenizer, splits_words)


def _merge_spellings(
    spellings: str, tokenizer: TokenizerName
) -> tuple[list[str], NDArray[np.int32]]:
    """Normalize case and Unicode form once per distinct token; return the words and the id map."""
    normalized = normalize_tokens(spellings, tokenizer)
    if normalized == spellings:
        words = spellings.split("\n")[:-1]
        return words, np.arange(len(words), dtype=np.int32)
    interner = Interner()
    word_of_id = interner.intern_tokens(split_block(normalized.encode(), "whitespace")[0])
    return interner.get_spellings().decode().split(), word_of_id


def scan_tokens(documents: Iterable[Iterable[Word]]) -> Scan:
    ids, offsets = _create_buffers()
    word_ids: dict[Word, int] = defaultdict(itertools.count().__next__)
    batch: list[int] = []
    ends: list[int] = []

    def flush_batch() -> None:
        offsets.extend(len(ids) + np.array(ends, np.int64))
        ids.extend(np.fromiter(batch, np.int32, len(batch)))
        batch.clear()
        ends.clear()

    for index, document in enumerate(sources.iterate_documents(documents)):
        tokens = document if type(document) is list else _to_token_list(document, index)
        try:
            batch += map(word_ids.__getitem__, tokens)
        except TypeError:  # an unhashable token, which `to_words` reports
            to_words(tokens)
            raise
        ends.append(len(batch))
        if len(batch) + len(ends) >= _BATCH_TOKENS:
            flush_batch()
    flush_batch()
    return _build_scan(word_ids, ids, offsets)


def _scan_lists(batches: Iterable[Any], keep_blank: bool) -> Scan:
    """Scan Arrow list arrays. Only the distinct tokens of a batch become Python objects."""
    ids, offsets = _create_buffers()
    word_ids: dict[Word, int] = defaultdict(itertools.count().__next__)
    for lists in batches:
        try:
            tokens = lists.flatten().dictionary_encode(null_encoding="encode")
        except NotImplementedError:
            raise InputError(f"The column has type {lists.type}, not lists of words.") from None
        id_map = np.fromiter(map(word_ids.__getitem__, tokens.dictionary.to_pylist()), np.int32)
        lengths = lists.value_lengths().fill_null(0).to_numpy()
        offsets.extend(len(ids) + np.cumsum(lengths[(lengths > 0) | keep_blank], dtype=np.int64))
        ids.extend(id_map[tokens.indices.to_numpy()])
    return _build_scan(word_ids, ids, offsets)


def _build_scan(word_ids: dict[Word, int], ids: SpillBuffer, offsets: SpillBuffer) -> Scan:
    word_of_id = np.arange(len(word_ids), dtype=np.int32)
    return Scan(to_words(word_ids), word_of_id, ids.to_array(), offsets.to_array())


def _to_token_list(document: object, index: int) -> list[Word]:
    if isinstance(document, str | bytes) or not isinstance(document, Iterable):
        raise InputError(
            f"Document {index} is {reprlib.repr(document)}, not a list of tokens; "
            "drop missing values, and pass strings to Corpus.from_texts."
        )
    # The iteration order of a string set varies between processes; seeded runs must not.
    if isinstance(document, set | frozenset):
        return sorted(document, key=repr)
    return list(document.tolist() if isinstance(document, np.ndarray) else document)
