"""The fastText `.bin` format: options, a dictionary, the input matrix (words, then n-gram buckets)
and the output matrix, which is skipped. All values are little-endian."""

import re
import struct
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from wordkin.errors import InputError
from wordkin.io.files import PathLike, describe_path
from wordkin.limits import require_memory
from wordkin.vectors.formats.row_buffer import MAX_DIM, ImportedVectors
from wordkin.vectors.matrices import require_finite_rows
from wordkin.vectors.subwords import (
    MAX_NGRAM_LENGTH,
    Subwords,
    average_component_rows,
    build_component_rows,
    compute_ngram_keys,
)

_SIGNATURE = struct.pack("<i", 793712314)

# Files from before version 11 have no signature. This reads their loss, model and entry counts.
_UNVERSIONED_HEADER = struct.Struct("<24x2i24x3i")
_SUPPORTED_VERSIONS = 11, 12
_SUPERVISED_MODEL = 3
_END_OF_SENTENCE = b"</s>"  # has n-grams only in an unversioned file
_DICTIONARY_ENTRY = re.compile(rb"([^\0]{0,1000000}+)\0.{9}", re.DOTALL)  # word, count and type


class _BlockReader:
    """Reads bytes sequentially from an iterator of blocks."""

    def __init__(self, name: str, blocks: Iterator[bytes]) -> None:
        self._blocks, self._block, self._offset = blocks, b"", 0
        self.format_error = InputError(f"{name} is a fastText model that is truncated or damaged.")

    def _refill_buffer(self) -> None:
        block = next(self._blocks, None)
        if block is None or len(self._block) - self._offset > 1 << 20:
            raise self.format_error
        self._block, self._offset = self._block[self._offset :] + block, 0

    def read_chunks(self, size: int) -> Iterator[memoryview]:
        """Yield the next `size` bytes, as views of the blocks."""
        while size > 0:
            if self._offset == len(self._block):
                self._refill_buffer()
            chunk = memoryview(self._block)[self._offset : self._offset + size]
            self._offset, size = self._offset + len(chunk), size - len(chunk)
            yield chunk

    def read_struct(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, b"".join(self.read_chunks(struct.calcsize(layout))))

    def read_word(self) -> bytes:
        """Consume a dictionary entry and return its word."""
        while not (entry := _DICTIONARY_ENTRY.match(self._block, self._offset)):
            self._refill_buffer()
        self._offset = entry.end()
        return entry[1]


def is_model(head: bytes) -> bool:
    """Return whether `head` starts with the fastText signature or a valid unversioned header."""
    if head.startswith(_SIGNATURE) or len(head) < _UNVERSIONED_HEADER.size:
        return head.startswith(_SIGNATURE)
    loss, model_type, entry_count, word_count, label_count = _UNVERSIONED_HEADER.unpack_from(head)
    has_valid_options = 1 <= loss <= 3 and 1 <= model_type <= _SUPERVISED_MODEL
    return bool(has_valid_options and 0 < entry_count == word_count + label_count)


def read_vectors(path: PathLike, blocks: Iterator[bytes], limit: int | None) -> ImportedVectors:
    name, head = describe_path(path), next(blocks)
    reader, is_versioned = _BlockReader(name, chain([head], blocks)), head.startswith(_SIGNATURE)
    [version] = reader.read_struct("<4xi") if is_versioned else [0]
    if is_versioned and version not in _SUPPORTED_VERSIONS:
        raise InputError(f"{name} is a fastText model of the unsupported version {version}.")
    header = reader.read_struct("<i24x4i12x2i12x")
    dim, model_type, buckets, min_length, max_length, entry_count, word_count = header
    if buckets == 0 or (version <= 11 and model_type == _SUPERVISED_MODEL):
        max_length = 0
    [pruned_index_size] = reader.read_struct("<q") if is_versioned else [-1]
    has_valid_shape = 0 < word_count <= entry_count and 0 < dim <= MAX_DIM and buckets >= 0
    if not has_valid_shape or max_length > MAX_NGRAM_LENGTH:
        raise reader.format_error
    require_memory(4 * dim * (2 * word_count + buckets), name, "use the model's .vec file")
    raw_words = [reader.read_word() for _ in range(entry_count)][:word_count]  # labels come last
    if pruned_index_size >= 0 or (is_versioned and reader.read_struct("<?")[0]):
        raise InputError(f"{name} is a quantized fastText model; load the original .bin file.")
    if (shape := reader.read_struct("<2q")) != (word_count + buckets, dim):
        raise reader.format_error
    matrix = np.empty(shape, "<f4")
    matrix_bytes, offset = matrix.reshape(-1).view(np.uint8), 0
    for chunk in reader.read_chunks(matrix.nbytes):
        matrix_bytes[offset : offset + len(chunk)] = np.frombuffer(chunk, np.uint8)
        offset += len(chunk)
    output_row_count, output_dim = reader.read_struct("<x2q" if is_versioned else "<2q")
    for _ in reader.read_chunks(4 * output_row_count * output_dim):
        pass

    raw_words, subwords = raw_words[:limit], None
    words = [word.decode(errors="backslashreplace") for word in raw_words]  # keeps them distinct
    vectors = matrix[: len(words)]
    if max_length >= max(min_length, 1):
        lengths = min_length, max_length
        keys, ngram_counts = compute_ngram_keys(raw_words, lengths, buckets)
        has_ngrams = np.array([word != _END_OF_SENTENCE or not is_versioned for word in raw_words])
        ngram_rows = keys[np.repeat(has_ngrams, ngram_counts)] + word_count - len(words)
        vectors = average_component_rows(
            *build_component_rows(ngram_rows, ngram_counts * has_ngrams), matrix
        )
        subwords = Subwords(lengths, buckets, np.arange(buckets), matrix[word_count:], matrix[:0])
    require_finite_rows(words, vectors, name)
    return ImportedVectors("fastText", words, vectors, subwords)
