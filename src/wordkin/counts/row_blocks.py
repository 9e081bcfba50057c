"""Construction and traversal of CSR matrices in blocks of consecutive rows."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array, get_index_dtype

from wordkin.jit.counting_sort import split_groups
from wordkin.jit.threads import map_in_order, resolve_pool_size
from wordkin.text.spill_buffer import SpillBuffer

_BLOCK_CELLS = 1 << 17  # trades the size of temporary arrays against per-block overhead
_MAX_CELLS_IN_MEMORY = 1 << 28  # 2 GiB in float32; a larger matrix maps a temporary file


class RowBlock(NamedTuple):
    """Consecutive rows of a CSR matrix. `lengths` has each row's number of stored cells."""

    rows: slice
    lengths: NDArray[Any]
    columns: NDArray[Any]
    values: NDArray[Any]

    def broadcast_rows(self, row_values: NDArray[Any]) -> NDArray[Any]:
        """Return `row_values[row]` for each cell, where `row` is its row in the full matrix."""
        return np.repeat(row_values[self.rows], self.lengths)

    def compute_row_sums(self, values: NDArray[Any]) -> NDArray[np.float64]:
        sums, is_nonempty = np.zeros(len(self.lengths)), self.lengths > 0
        starts = np.cumsum(self.lengths) - self.lengths
        sums[is_nonempty] = np.add.reduceat(values, starts[is_nonempty], dtype=np.float64)
        return sums

    def select_positive(self, values: NDArray[Any]) -> RowBlock:
        """Return this block with `values` as its values, without the nonpositive cells."""
        indices = np.flatnonzero(values > 0)
        lengths = np.diff(np.searchsorted(indices, np.cumsum(self.lengths)), prepend=0)
        return RowBlock(self.rows, lengths, self.columns.take(indices), values.take(indices))


def map_row_blocks[Result](
    function: Callable[[RowBlock], Result], matrix: csr_array, threads: int
) -> Iterator[Result]:
    def process_rows(rows: slice) -> Result:
        indptr = matrix.indptr[rows.start : rows.stop + 1]
        cells = slice(indptr[0], indptr[-1])
        return function(RowBlock(rows, np.diff(indptr), matrix.indices[cells], matrix.data[cells]))

    return map_in_order(
        process_rows,
        split_groups(matrix.indptr, _BLOCK_CELLS),
        pool_size=resolve_pool_size(threads),
    )


def compute_row_sums(
    matrix: csr_array, transform: Callable[[RowBlock], NDArray[Any]], threads: int
) -> NDArray[np.float64]:
    """Return the row sums of the cell values that `transform` computes for each block."""
    sums = map_row_blocks(lambda block: block.compute_row_sums(transform(block)), matrix, threads)
    return np.concatenate(list(sums))


def stack_row_blocks(
    blocks: Iterable[RowBlock], column_count: int, max_cells: int, dtype: DTypeLike
) -> csr_array:
    capacity = min(max_cells, _MAX_CELLS_IN_MEMORY)
    columns = SpillBuffer(np.int32, memory_capacity=capacity)
    values = SpillBuffer(dtype, memory_capacity=capacity)
    lengths = [np.zeros(1, np.int64)]
    for block in blocks:
        lengths.append(block.lengths)
        columns.extend(block.columns)
        values.extend(block.values)
    indptr = np.concatenate(lengths).cumsum().astype(get_index_dtype(maxval=len(values)))
    return csr_array(
        (values.to_array(), columns.to_array(), indptr), shape=(len(indptr) - 1, column_count)
    )
