"""Products of a sparse matrix and a block of dense columns."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from wordkin.arrays import Doubles, Floats
from wordkin.jit.compiler import inline_function, kernel, signed, unsigned
from wordkin.jit.counting_sort import split_groups
from wordkin.jit.simd import LANES, load, load_broadcast, store, sum_rows, zeros
from wordkin.jit.threads import ParallelExecutor

BLOCK_WIDTH = 16  # columns, so that a float32 row of a block is one cache line

_TASK_MULTIPLICATIONS = 1 << 23  # trades load balance against scheduling overhead


class LinearOperator(NamedTuple):
    """The matrix `sparse - outer(*shift)`. This form keeps a centred matrix sparse."""

    sparse: csr_array
    shift: tuple[Doubles, Doubles] | None

    def densify_rows(self, rows: slice) -> Doubles:
        dense: Doubles = self.sparse[rows].toarray().astype(np.float64)
        if self.shift:
            dense -= np.outer(self.shift[0][rows], self.shift[1])
        return dense

    def multiply_block(self, block: Floats, out: Floats, pool: ParallelExecutor) -> None:
        """Compute `out = self @ block`. `block` must be padded to a multiple of the SIMD width;
        `out` may omit the padding columns."""
        indptr, columns, values = self.sparse.indptr, self.sparse.indices, self.sparse.data
        width = block.shape[1]
        shift = self.shift and (self.shift[0], self.shift[1] @ block)

        def multiply_rows(rows: slice) -> None:
            needs_buffer = out.shape[1] < width
            product = (
                np.empty((rows.stop - rows.start, width), np.float32) if needs_buffer else out[rows]
            )
            _multiply_csr(indptr[rows.start : rows.stop + 1], columns, values, block, product)
            if shift:
                product -= np.outer(shift[0][rows], shift[1])
            if needs_buffer:
                out[rows] = product[:, : out.shape[1]]

        pool.map(multiply_rows, split_groups(indptr, _TASK_MULTIPLICATIONS // width))


@inline_function
def _get_row_offset(columns: NDArray[Any], cell: int, block: Floats) -> int:
    return signed(columns[unsigned(cell)] * block.shape[1])


@kernel
def _multiply_csr(
    indptr: NDArray[Any], columns: NDArray[Any], values: Floats, block: Floats, out: Floats
) -> None:
    for row in range(len(out)):
        stop = signed(indptr[row + 1])
        for lane in range(0, block.shape[1], LANES):
            # Four accumulators break the dependency chain of the additions.
            sums, cell = zeros((0, 0, 0, 0)), signed(indptr[row])
            while cell + 4 <= stop:
                offsets = (
                    _get_row_offset(columns, cell, block),
                    _get_row_offset(columns, cell + 1, block),
                    _get_row_offset(columns, cell + 2, block),
                    _get_row_offset(columns, cell + 3, block),
                )
                sums += load(block, offsets, lane) * load_broadcast(values, cell, offsets)
                cell += 4
            total = sum_rows(sums)
            for tail_cell in range(cell, stop):
                total += (
                    load(block, _get_row_offset(columns, tail_cell, block), lane)
                    * values[unsigned(tail_cell)]
                )
            store(out, row * out.shape[1], lane, total)
