"""Window counts. Token positions are sorted by word, and each row is summed in a dense array."""

import logging
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array

from wordkin.arrays import Ids, Offsets
from wordkin.counts.matrix import Counts
from wordkin.counts.options import Ramp, WindowOptions
from wordkin.counts.pipeline import CountPipeline
from wordkin.counts.row_blocks import RowBlock, stack_row_blocks
from wordkin.jit.bits import MASK_BYTES, count_trailing_zeros, mask_byte_range
from wordkin.jit.compiler import inline_function, kernel, signed, unsigned
from wordkin.jit.counting_sort import CountingSort, split_groups
from wordkin.jit.memory import prefetch
from wordkin.jit.threads import ParallelExecutor, map_in_order, resolve_pool_size
from wordkin.text.corpus import AnyCorpus, require_corpus
from wordkin.text.documents import Documents
from wordkin.text.streams import insert_separators

_logger = logging.getLogger(__name__)

_MIN_CHUNK_TOKENS = 20_000_000  # trades memory, 12 bytes per token, against matrix rewrites
_MAX_CHUNK_TOKENS = 1 << 30  # positions within a chunk are int32
_BLOCK_PAIRS = 1 << 19  # per task; trades buffer size against scheduling overhead
_FLOAT32_EXACT_LIMIT = 1 << 24  # float32 represents every integer up to here
_PREFETCH_DISTANCE = 16  # occurrences; trades latency hiding against early cache eviction


def cooccurrence(
    corpus: AnyCorpus,
    *,
    window: int = WindowOptions.window,
    left: int | None = WindowOptions.left,
    right: int | None = WindowOptions.right,
    ramp: Ramp = WindowOptions.ramp,
    threads: int | None = None,
) -> Counts:
    """Return the matrix whose cell (i, j) is the weighted count of word j in the context windows
    of word i. Windows do not cross document boundaries.

    Args:
        corpus: A `Corpus` or a `ShardedCorpus`.
        window: The number of context words on each side.
        left: Replaces `window` on the left.
        right: Replaces `window` on the right.
        ramp: The weight at distance d: 1 ("flat"), `window` + 1 - d ("linear") or 1 / d
            ("harmonic").
        threads: The number of threads; on a cluster, per worker. Default: all usable cores.
    """
    require_corpus(corpus)
    settings = WindowOptions(window=window, left=left, right=right, ramp=ramp)
    words = corpus.vocabulary.words
    matrix = reduce(
        _add_counts, corpus.text.map_shards(_count_shard, len(words), settings, threads)
    )
    _logger.info("Counted a %d x %d co-occurrence matrix: %d nonzeros", *matrix.shape, matrix.nnz)
    return Counts(matrix, words, words, CountPipeline.from_corpus(corpus, settings))


def _count_shard(
    text: Documents, word_count: int, window: WindowOptions, threads: int | None
) -> csr_array:
    return count_windows(*text, word_count, window, threads)


def _add_counts(first: csr_array, second: csr_array) -> csr_array:
    total = first + second
    if total.dtype == np.float32 and total.data.max(initial=0) >= _FLOAT32_EXACT_LIMIT:
        return first.astype(np.float64) + second
    return total


def count_windows(
    ids: Ids, offsets: Offsets, word_count: int, window: WindowOptions, threads: int | None
) -> csr_array:
    matrix, start = csr_array((word_count, word_count), dtype=np.float32), 0
    with ParallelExecutor(threads) as pool:
        while start < len(ids):
            # Each chunk rewrites the matrix, so the chunk size grows with nnz to amortize that.
            chunk_size = min(max(_MIN_CHUNK_TOKENS, matrix.nnz // 2), _MAX_CHUNK_TOKENS)
            stop = min(start + chunk_size, len(ids))
            chunk = _sort_chunk(ids, offsets, start, stop, word_count, window, pool)
            total = _add_chunk(matrix, chunk, window, matrix.dtype, pool.size)
            if total.dtype == np.float32 and total.data.max(initial=0) >= _FLOAT32_EXACT_LIMIT:
                total = _add_chunk(matrix, chunk, window, np.float64, pool.size)
            matrix, start = total, stop
    return matrix


class _SortedChunk(NamedTuple):
    """Word w occurs in `tokens` at `positions[starts[w] : starts[w + 1]]`. `boundary_id` separates
    the documents, and is also the first and the last token."""

    tokens: Ids
    positions: NDArray[np.int32]
    starts: Offsets
    boundary_id: int


def _sort_chunk(
    ids: Ids,
    offsets: Offsets,
    start: int,
    stop: int,
    word_count: int,
    window: WindowOptions,
    pool: ParallelExecutor,
) -> _SortedChunk:
    left, right = window.widths
    first, last = max(start - left, 0), min(stop + right, len(ids))
    interior = offsets[slice(*np.searchsorted(offsets, [first + 1, last]))]
    boundaries = np.concatenate([[first], interior[np.diff(interior, prepend=first) > 0], [last]])
    tokens = insert_separators(ids, boundaries, word_count)
    start, stop = (
        index - first + int(np.searchsorted(boundaries, index, "right")) for index in (start, stop)
    )
    sorter = CountingSort(tokens[start:stop], word_count + 1, pool)
    positions = sorter.sort_values(np.arange(start, stop, dtype=np.int32))
    return _SortedChunk(tokens, positions, sorter.starts[:-1], word_count)


def _add_chunk(
    matrix: csr_array, chunk: _SortedChunk, window: WindowOptions, dtype: DTypeLike, threads: int
) -> csr_array:
    word_count, weights = matrix.shape[0], np.array(window.weights)
    cumulative_pairs = chunk.starts * sum(window.widths) + matrix.indptr
    max_cells = np.minimum(np.diff(cumulative_pairs), word_count)
    previous = matrix.indptr, matrix.indices, matrix.data
    free_accumulators: list[_RowAccumulator] = []

    def count_block(rows: slice) -> RowBlock:
        try:
            accumulator = free_accumulators.pop()
        except IndexError:
            accumulator = _allocate_accumulator(word_count)
        capacity = int(max_cells[rows].sum())
        lengths = np.empty(rows.stop - rows.start, np.int64)
        columns, values = np.empty(capacity, np.int32), np.empty(capacity, dtype)
        out = lengths, columns, values
        cell_count = _count_rows(
            chunk, rows.start, *window.widths, weights, previous, accumulator, out
        )
        free_accumulators.append(accumulator)
        return RowBlock(rows, lengths, columns[:cell_count], values[:cell_count])

    blocks = map_in_order(
        count_block,
        split_groups(cumulative_pairs, _BLOCK_PAIRS),
        pool_size=resolve_pool_size(threads),
    )
    return stack_row_blocks(blocks, word_count, int(max_cells.sum()), dtype)


class _RowAccumulator(NamedTuple):
    """A dense row, with a flag per nonzero cell and one per group of `MASK_BYTES` such flags."""

    sums: NDArray[np.float64]
    flags: NDArray[np.uint8]
    group_flags: NDArray[np.uint8]


def _allocate_accumulator(word_count: int) -> _RowAccumulator:
    group_count = -(-word_count // MASK_BYTES**2) * MASK_BYTES
    return _RowAccumulator(
        np.zeros(word_count),
        np.zeros(group_count * MASK_BYTES, np.uint8),
        np.zeros(group_count, np.uint8),
    )


@inline_function
def _add_weight(row: _RowAccumulator, column: int, weight: float) -> None:
    row.sums[unsigned(column)] += weight
    row.flags[unsigned(column)] = row.group_flags[unsigned(column) // unsigned(MASK_BYTES)] = 1


@inline_function
def _flush_row(
    row: _RowAccumulator, columns: NDArray[np.int32], values: NDArray[Any], cell: int
) -> int:
    """Move the nonzeros of `row` to `columns[cell:]` and `values[cell:]`; return the end index."""
    for first_group in range(0, len(row.group_flags), MASK_BYTES):
        group_mask = mask_byte_range(row.group_flags, first_group, 1, 1)
        while group_mask:
            group = first_group + count_trailing_zeros(group_mask)
            group_mask &= group_mask - 1
            row.group_flags[unsigned(group)] = 0
            column_mask = mask_byte_range(row.flags, group * MASK_BYTES, 1, 1)
            while column_mask:
                column = unsigned(group * MASK_BYTES + count_trailing_zeros(column_mask))
                column_mask &= column_mask - 1
                columns[unsigned(cell)], values[unsigned(cell)] = column, row.sums[column]
                row.sums[column] = row.flags[column] = 0
                cell += 1
    return cell


@kernel
def _count_rows(
    chunk: _SortedChunk,
    first_word: int,
    left: int,
    right: int,
    weights: NDArray[np.float64],
    previous: tuple[NDArray[Any], ...],
    row: _RowAccumulator,
    out: tuple[NDArray[Any], ...],
) -> int:
    """Write the sum of the CSR arrays `previous` and the counts of `chunk` to `out`, starting at
    row `first_word`. Return the number of cells written."""
    tokens, positions, starts, boundary_id = chunk
    (previous_indptr, previous_columns, previous_values), (lengths, columns, values) = previous, out
    cell_count = 0
    for word in range(first_word, first_word + len(lengths)):
        for cell in range(previous_indptr[word], previous_indptr[word + 1]):
            _add_weight(row, previous_columns[unsigned(cell)], previous_values[unsigned(cell)])
        for index in range(starts[word], starts[word + 1]):
            lookahead = positions[unsigned(min(index + _PREFETCH_DISTANCE, len(positions) - 1))]
            prefetch(tokens, lookahead - left)
            prefetch(tokens, lookahead + right)
            position = signed(positions[unsigned(index)])
            for step, width in ((-1, left), (1, right)):
                for distance in range(width):
                    context = tokens[unsigned(position + step * (distance + 1))]
                    if context == boundary_id:
                        break
                    _add_weight(row, context, weights[unsigned(distance)])
        row_start, cell_count = cell_count, _flush_row(row, columns, values, cell_count)
        lengths[word - first_word] = cell_count - row_start
    return cell_count
