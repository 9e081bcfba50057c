"""A writer for the ARPA format: for each order, lines of `log P <tab> words <tab> backoff`."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from wordkin.arrays import Bytes, Floats, Ids, Offsets
from wordkin.io.files import PathLike
from wordkin.io.output import write_atomically
from wordkin.jit.ascii_codes import MINUS, NEWLINE, PERIOD, TAB, ZERO
from wordkin.jit.compiler import inline_function, kernel, unsigned
from wordkin.jit.memory import load_uint64, store_uint64
from wordkin.jit.numbers import format_eight_digits
from wordkin.jit.threads import map_in_order, resolve_pool_size, split_range
from wordkin.models.ngram.trie import Level
from wordkin.text.options import Word
from wordkin.text.vocabulary import to_fields

COMMENT_PREFIX = "# wordkin "  # precedes \data\, so other readers skip it
CONTINUATION_PREFIX = "# wordkin+ "
LOG_ZERO = -99.0  # the format's logarithm of 0

_MAX_COMMENT_LENGTH = 1 << 23  # longer metadata is split, since the reader limits line length
_CHUNK_LINES = 1 << 15  # per task; trades buffer size against scheduling overhead
_LINE_OVERHEAD_BYTES = 32  # two numbers, their separators, and padding for 8-byte stores


def write_arpa(
    path: PathLike,
    words: Sequence[Word],
    levels: Sequence[Level],
    metadata: Mapping[str, Any],
    threads: int | None,
) -> None:
    encoded = (" ".join(to_fields(words, "ARPA")) + " ").encode()
    word_bytes = np.frombuffer(encoded + bytes(16), np.uint8)  # padded for 16-byte loads
    starts = np.append(0, np.flatnonzero(word_bytes == ord(" ")) + 1)
    # KenLM requires at least two orders, so a unigram model gets an empty 2-gram section.
    sizes = [len(level.words) for level in levels] + [0] * (len(levels) == 1)
    with write_atomically(path) as temporary, temporary.open("wb") as stream:
        stream.write(f"{_format_comment(metadata)}\n\\data\\\n".encode())
        stream.writelines(b"ngram %d=%d\n" % pair for pair in enumerate(sizes, 1))
        for order, size in enumerate(sizes, 1):
            stream.write(b"\n\\%d-grams:\n" % order)
            format_chunk = partial(
                _format_chunk, levels[:order], word_bytes, starts, np.diff(starts)
            )
            chunks = split_range(size, _CHUNK_LINES) if size else []
            stream.writelines(
                map_in_order(format_chunk, chunks, pool_size=resolve_pool_size(threads))
            )
        stream.write(b"\n\\end\\\n")


def _format_comment(metadata: Mapping[str, Any]) -> str:
    text = json.dumps(metadata)
    if len(text) > _MAX_COMMENT_LENGTH:  # the reader strips leading and trailing spaces
        text = json.dumps(metadata, separators=(",", ":")).replace(" ", "\\u0020")
    starts = range(0, len(text), _MAX_COMMENT_LENGTH)
    lines = (text[start : start + _MAX_COMMENT_LENGTH] for start in starts)
    return COMMENT_PREFIX + f"\n{CONTINUATION_PREFIX}".join(lines) + "\n"


def _format_chunk(
    levels: Sequence[Level], word_bytes: Bytes, starts: Offsets, lengths: Offsets, chunk: slice
) -> memoryview:
    top, nodes = levels[-1], np.arange(chunk.start, chunk.stop, dtype=np.int32)
    words = np.empty((len(levels), len(nodes)), np.int32)
    words[-1] = top.words[chunk]
    for depth in reversed(range(len(levels) - 1)):
        children = levels[depth].children
        first_parent = int(np.searchsorted(children, nodes[0], side="right")) - 1
        _replace_with_parents(children, first_parent, nodes)
        words[depth] = levels[depth].words.take(nodes)
    is_unigram_model = len(levels) == 1 and len(top.backoffs) == 0
    backoffs = np.zeros(len(nodes), np.float32) if is_unigram_model else top.backoffs[chunk]
    backoffs.flags.writeable = False  # like a level's arrays, to avoid a second kernel signature
    text = np.empty(lengths.take(words).sum() + len(nodes) * _LINE_OVERHEAD_BYTES, np.uint8)
    size = _format_lines(top.log_probabilities[chunk], words, backoffs, word_bytes, starts, text)
    return text[:size].data


@kernel
def _replace_with_parents(children: Ids, parent: int, nodes: Ids) -> None:
    """Replace the ascending `nodes` by their parents. `parent` is the parent of `nodes[0]`."""
    for index in range(len(nodes)):
        parent += children[unsigned(parent + 1)] <= nodes[index]  # branchless common case
        while children[unsigned(parent + 1)] <= nodes[index]:
            parent += 1
        nodes[index] = parent


@inline_function
def _write_number(text: Bytes, offset: int, number: float) -> int:
    """Write `number` at `text[offset]` and return the end offset. It gets seven decimals, which
    is float32's precision for a magnitude of 1 or more."""
    text[unsigned(offset)] = MINUS
    offset += number < 0
    tens, remainder = divmod(unsigned(min(abs(number), -LOG_ZERO) * 1e7 + 0.5), unsigned(10**8))
    text[unsigned(offset)] = ZERO + tens
    offset += tens > 0
    digits = format_eight_digits(remainder)
    store_uint64(text, offset + 1, digits)
    text[unsigned(offset)], text[unsigned(offset + 1)] = digits, PERIOD
    return offset + 9


@kernel
def _format_lines(
    log_probabilities: Floats,
    words: Ids,
    backoffs: Floats,
    word_bytes: Bytes,
    starts: Offsets,
    text: Bytes,
) -> int:
    offset = 0
    for line in range(len(log_probabilities)):
        offset = _write_number(text, offset, log_probabilities[line]) + 1
        text[unsigned(offset - 1)] = TAB
        for depth in range(len(words)):
            word = words[depth, line]
            start = starts[unsigned(word)]
            length = starts[unsigned(word + 1)] - starts[unsigned(word)]
            store_uint64(text, offset, load_uint64(word_bytes, start))
            store_uint64(text, offset + 8, load_uint64(word_bytes, start + 8))
            for copied in range(16, length, 8):
                store_uint64(text, offset + copied, load_uint64(word_bytes, start + copied))
            offset += length
        if len(backoffs):  # zeros too: pyctcdecode ignores a unigram without a backoff
            text[unsigned(offset - 1)] = TAB
            offset = _write_number(text, offset, backoffs[line]) + 1
        text[unsigned(offset - 1)] = NEWLINE
    return offset
