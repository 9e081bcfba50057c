"""Character n-grams as in fastText, which give out-of-vocabulary words a vector."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats, Ids, Offsets
from wordkin.io.schema import StoredFile
from wordkin.io.validation import is_ascending, require_valid
from wordkin.vectors.postprocessing import apply_adjustment

HashKeys = NDArray[np.int64]

MAX_NGRAM_LENGTH = 32  # the time and memory of hashing grow linearly with the maximum length
MAX_BUCKETS = 1 << 32

_WORDS_PER_BATCH = 1 << 15  # trades the memory of temporary arrays against NumPy call overhead
_FNV_OFFSET_BASIS, _FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)


@dataclass(frozen=True, eq=False, repr=False)
class Subwords:
    """An n-gram whose hash, modulo `buckets`, is `keys[i]` has the vector `matrix[i]`."""

    lengths: tuple[int, int]
    """The minimum and maximum n-gram length, in characters."""
    buckets: int
    keys: HashKeys
    """In ascending order."""
    matrix: Floats
    adjustment: Floats
    """The post-processing of the word vectors; see `apply_adjustment`."""

    def compute_vector(self, word: str) -> Floats | None:
        """Return the post-processed mean of the known n-grams of `word`, or None if it has none."""
        vectors = self.get_ngram_vectors(word)
        return apply_adjustment(vectors.mean(axis=0), self.adjustment) if len(vectors) else None

    def get_ngram_vectors(self, word: str) -> Floats:
        """Return a row for each known n-gram of `word`, without post-processing."""
        rows = find_keys(self.keys, compute_ngram_keys([word], self.lengths, self.buckets)[0])
        return self.matrix[rows[rows >= 0]]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "ngram_rule": np.array([*self.lengths, self.buckets], np.int64),
            "ngram_keys": self.keys,
            "ngram_vectors": self.matrix,
            "ngram_adjustment": self.adjustment,
        }

    @classmethod
    def from_stored(cls, stored: StoredFile, dim: int) -> Self | None:
        arrays = stored.arrays
        if "ngram_rule" not in arrays:
            return None
        min_length, max_length, buckets = rule = stored.get_array("ngram_rule", 3).tolist()
        is_valid = (
            max(min_length, 1) <= max_length <= MAX_NGRAM_LENGTH and 1 <= buckets <= MAX_BUCKETS
        )
        require_valid(is_valid, f"ngram_rule is {rule}")
        keys = stored.get_array("ngram_keys", None)
        require_valid(is_ascending(keys), "ngram_keys is not sorted")
        matrix = stored.get_array("ngram_vectors", len(keys), dim)
        adjustment = stored.get_array("ngram_adjustment", None, dim)
        row_count = len(adjustment)
        require_valid(row_count in (0, 1, dim + 1), f"ngram_adjustment has {row_count} rows")
        return cls((min_length, max_length), buckets, keys, matrix, adjustment)


def find_keys(sorted_keys: HashKeys, query_keys: HashKeys) -> NDArray[np.intp]:
    """Return the index in `sorted_keys` of each of `query_keys`, or -1 if it is absent."""
    if len(sorted_keys) == 0:
        return np.full(len(query_keys), -1)
    indices = np.searchsorted(sorted_keys, query_keys).clip(max=len(sorted_keys) - 1)
    return np.where(sorted_keys[indices] == query_keys, indices, -1)


def compute_ngram_keys(
    words: Sequence[str | bytes], lengths: tuple[int, int], buckets: int = MAX_BUCKETS
) -> tuple[HashKeys, Offsets]:
    """Return the concatenated n-gram keys of each "<word>", and each word's n-gram count."""
    starts = range(0, len(words), _WORDS_PER_BATCH)
    batches = (words[start : start + _WORDS_PER_BATCH] for start in starts)
    hashes, ngram_counts = zip(*(_hash_ngrams(batch, *lengths) for batch in batches), strict=True)
    return np.concatenate(hashes).astype(np.int64) % buckets, np.concatenate(ngram_counts)


def _hash_ngrams(
    words: Iterable[str | bytes], min_length: int, max_length: int
) -> tuple[NDArray[np.uint32], Offsets]:
    """Return each n-gram's 32-bit FNV-1a hash, and each word's n-gram count.

    The UTF-8 bytes are sign-extended, as in fastText.
    """
    delimited = [
        f"<{word}>".encode(errors="surrogatepass") if isinstance(word, str) else b"<%b>" % word
        for word in words
    ]
    text = np.frombuffer(b"".join(delimited), np.int8)
    char_starts = np.flatnonzero(text >= -64)  # UTF-8 continuation bytes are below -64
    word_ends = np.searchsorted(char_starts, np.fromiter(map(len, delimited), np.int64).cumsum())
    char_widths = np.diff(char_starts, append=len(text))
    word_lengths = np.diff(word_ends, prepend=0)
    char_indices = np.arange(len(char_starts))
    remaining_chars = np.repeat(word_ends, word_lengths) - char_indices
    hashes = np.empty((len(char_starts), max_length), np.uint32)
    states = np.full(len(char_starts), _FNV_OFFSET_BASIS)
    for char_offset in range(max_length):
        next_chars = np.minimum(char_indices + char_offset, len(char_starts) - 1)
        for byte_offset in range(char_widths.max()):
            next_bytes = text.take(char_starts[next_chars] + byte_offset, mode="clip")
            new_states = (states ^ next_bytes.astype(np.uint32)) * _FNV_PRIME
            states = np.where(byte_offset < char_widths[next_chars], new_states, states)
        hashes[:, char_offset] = states
    lengths, word_starts = np.arange(1, max_length + 1), word_ends - word_lengths
    is_valid = (lengths >= min_length) & (lengths <= remaining_chars[:, None])
    is_valid[word_starts, 0] = is_valid[word_ends - 1, 0] = False  # "<" and ">" are not 1-grams
    return hashes[is_valid], np.add.reduceat(is_valid.sum(axis=1), word_starts)


def build_component_rows(
    ngram_rows: NDArray[np.integer], ngram_counts: Offsets
) -> tuple[Ids, Offsets]:
    """Return each word's component rows (its own, then its `ngram_rows`) and their CSR offsets.

    The result indexes a matrix that has all word rows before all n-gram rows.
    """
    word_rows = np.arange(len(ngram_counts))
    offsets = np.concatenate([[0], np.cumsum(ngram_counts)])
    rows = np.insert(ngram_rows + len(ngram_counts), offsets[:-1], word_rows)
    return rows.astype(np.int32), offsets + np.arange(len(offsets))


def average_component_rows(rows: Ids, offsets: Offsets, matrix: Floats) -> Floats:
    """Return the mean of matrix[rows[offsets[i] : offsets[i + 1]]] for each word i."""
    from scipy.sparse import csr_array

    row_counts = np.diff(offsets)
    weights = np.repeat(1 / row_counts, row_counts).astype(np.float32)
    averaging_matrix = csr_array((weights, rows, offsets), shape=(len(row_counts), len(matrix)))
    return np.asarray(averaging_matrix @ matrix)
