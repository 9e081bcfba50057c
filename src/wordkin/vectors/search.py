"""Exact top-k selection, for one query or for batches in tiles. The lower index wins a tie."""

from collections.abc import Callable, Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats
from wordkin.errors import validate_integer
from wordkin.jit.threads import create_blas_executor, resolve_thread_count, split_range
from wordkin.text.options import Word
from wordkin.text.vocabulary import WordList

DEFAULT_TOP_K = 10  # the same as gensim's topn

_GROUP_SIZE = 256  # larger groups give fewer maxima to partition, but a looser threshold
# A tile has at most 512 x 2,048 scores (4 MiB). Its size trades cache use against call overhead.
_MAX_BATCH_QUERIES = 512
_MAX_TILE_CANDIDATES = 2048
_MAX_BATCH_ELEMENTS = 1 << 24  # bounds the memory of a batch if dim or k is large
_ROW_MASK = (1 << 32) - 1

Ranking = list[tuple[Word, float]]
RowIndices = NDArray[np.intp]
TileScorer = Callable[[slice], Floats]
"""Maps a slice of the candidates to their scores, with a row for each query of a batch."""


def find_top_words(
    words: WordList, scores: NDArray[np.floating], k: int, excluded: Iterable[Word] = ()
) -> Ranking:
    """Return the `k` words with the highest `scores`, omitting `excluded` and scores of -inf."""
    rows = find_top_rows(scores, k, {words.index(word) for word in excluded})
    return [(words.words[row], float(scores[row])) for row in rows]


def find_top_rows(
    scores: NDArray[np.floating], k: int, excluded_rows: Collection[int]
) -> list[int]:
    """Return the indices of the `k` highest `scores`, omitting `excluded_rows` and -inf."""
    validate_integer("k", k, 1)
    required_count, threshold = k + len(excluded_rows), np.finfo(scores.dtype).min
    # The n-th highest group maximum is a lower bound on the n-th highest score.
    maxima = np.maximum.reduceat(scores, np.arange(0, len(scores), _GROUP_SIZE))
    if required_count <= len(maxima):
        threshold = max(threshold, np.partition(maxima, -required_count)[-required_count])
    rows = np.flatnonzero(scores >= threshold)
    sorted_rows = rows[np.argsort(-scores[rows], kind="stable")[:required_count]].tolist()
    return [row for row in sorted_rows if row not in excluded_rows][:k]


def find_top_rows_batched(
    create_scorer: Callable[[slice], TileScorer],
    shape: tuple[int, int, int],
    k: int,
    threads: int | None,
) -> tuple[RowIndices, Floats]:
    """Return the indices and the scores of each query's top `k` candidates.

    `shape` is (query count, candidate count, dim). `create_scorer` takes a slice of the queries.
    """
    query_count, candidate_count, dim = shape
    k = min(k, candidate_count)
    rows, scores = np.empty((query_count, k), np.intp), np.empty((query_count, k), np.float32)

    def search_batch(batch: slice) -> None:
        top_k = _TopKBuffer(batch.stop - batch.start, k)
        score_tile, start = create_scorer(batch), 0
        while start < candidate_count:
            # While the tile size doubles, each tile has about k scores above the threshold.
            tile_size = min(max(start, k, 32), _MAX_TILE_CANDIDATES)
            tile = slice(start, min(start + tile_size, candidate_count))
            top_k.merge_tile(score_tile(tile), start)
            start = tile.stop
        rows[batch], scores[batch] = top_k.decode_results()

    with create_blas_executor(min(resolve_thread_count(threads), max(query_count, 1))) as executor:
        batch_size = min(
            _MAX_BATCH_QUERIES, _MAX_BATCH_ELEMENTS // max(dim, k), -(-query_count // executor.size)
        )
        if query_count:
            executor.map(search_batch, split_range(query_count, max(batch_size, 1)))
    return rows, scores


class _TopKBuffer:
    """Each query's running top k, as int64 keys that sort by score, then by descending row."""

    def __init__(self, query_count: int, k: int) -> None:
        self._keys = np.full((query_count, k), np.iinfo(np.int64).min)
        self._thresholds = np.full((query_count, 1), -np.inf, np.float32)

    def merge_tile(self, scores: Floats, first_row: int) -> None:
        """Merge `scores`, whose columns are the candidates from `first_row` on."""
        hits = np.flatnonzero(scores > self._thresholds)
        if len(hits) == 0:
            return
        query_count, k = self._keys.shape
        queries, columns = np.divmod(hits, scores.shape[1])
        offsets = np.arange(len(hits)) - np.searchsorted(queries, np.arange(query_count))[queries]
        keys = np.full((query_count, k + offsets.max() + 1), np.iinfo(np.int64).min)
        keys[:, :k] = self._keys
        bits = _flip_negative_bits((scores[queries, columns] + 0).view(np.int32))  # -0 + 0 is 0
        keys[queries, k + offsets] = bits.astype(np.int64) << 32 | _ROW_MASK - (first_row + columns)
        keys.sort()
        self._keys = keys[:, -k:]
        if first_row + scores.shape[1] >= k:  # all k slots are filled
            self._thresholds = _decode_scores(self._keys[:, :1])

    def decode_results(self) -> tuple[RowIndices, Floats]:
        """Return the rows and the scores, in descending order of score."""
        keys = self._keys[:, ::-1]
        return _ROW_MASK - (keys & _ROW_MASK), _decode_scores(keys)


def _flip_negative_bits(bits: NDArray[np.int32]) -> NDArray[np.int32]:
    """Map float32 `bits` to integers that sort as the floats do. The map is its own inverse."""
    return np.asarray(bits ^ (bits >> 31 & 0x7FFF_FFFF))


def _decode_scores(keys: NDArray[np.int64]) -> Floats:
    return _flip_negative_bits((keys >> 32).astype(np.int32)).view(np.float32)
