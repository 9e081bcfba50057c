"""Training inputs that have a `RowComposition`: those made of subwords, and frozen ones.

For about a thousand windows at a time, each distinct input gets a temporary row, the mean of its
parts. The ordinary kernels train on those rows, and each input's update is scattered to all its
trainable parts. So an input costs one pass over its parts, however many windows contain it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats, Ids, Offsets
from wordkin.jit.compiler import inline_function, kernel, unsigned
from wordkin.jit.memory import allocate_padded_matrix, prefetch, prefetch_floats, prefetch_for_write
from wordkin.jit.register_blocks import RegisterBlock, choose_register_blocks, get_register_offsets
from wordkin.jit.simd import LANES, add_to, load, store, zeros
from wordkin.sgd.batch import RowView
from wordkin.sgd.encoder import RowComposition
from wordkin.sgd.kernels.views import get_row_offset

_PREFETCH_DISTANCE = 16  # rows: long enough to cover the latency of memory


class _PartList(NamedTuple):
    """Input `distinct[i]` has the parts at `offsets[starts[i]:starts[i + 1]]`.
    In one flat list, a row can be prefetched long before it is used."""

    distinct: Ids
    starts: Offsets
    offsets: Offsets
    is_trainable: NDArray[np.bool_]


class Composer:
    """One slot's temporary rows. Each is followed by a copy of its initial value."""

    def __init__(self, composition: RowComposition, dim: int, capacity: int) -> None:
        """`capacity` is the expected maximum of distinct inputs; the buffers grow if required."""
        self._composition, self._dim, self._distinct_count = composition, dim, 0
        self._is_listed = np.zeros(len(composition.starts) - 1, np.bool_)
        self._allocate_buffers(capacity)
        self._blocks = choose_register_blocks(self._view.matrix.shape[1])

    def _allocate_buffers(self, capacity: int) -> None:
        input_count = len(self._is_listed)
        capacity = min(capacity, input_count)
        part_count = np.sort(np.diff(self._composition.starts))[-capacity:].sum()
        self._parts = _PartList(
            np.empty(capacity, np.int32),
            np.zeros(capacity + 1, np.int64),
            np.zeros(part_count + _PREFETCH_DISTANCE, np.int64),
            np.empty(part_count + _PREFETCH_DISTANCE, np.bool_),
        )
        self._view = RowView(
            allocate_padded_matrix(2 * capacity, self._dim), np.zeros(input_count, np.int32)
        )

    def compose_rows(self, source: RowView, inputs: Ids) -> RowView:
        """Return a view with a temporary row for each of `inputs`."""
        if min(len(inputs), len(self._is_listed)) > len(self._parts.distinct):
            self._allocate_buffers(2 * len(inputs))
        parts, (composed, shifts) = self._parts, self._view
        count = _list_parts(self._composition, source, inputs, self._is_listed, parts, shifts)
        _average_parts(parts, count, source.matrix, composed, self._blocks)
        self._distinct_count = count
        return self._view

    def scatter_updates(self, target: RowView) -> None:
        _scatter_updates(self._parts, self._distinct_count, target.matrix, self._view.matrix)


@kernel
def _list_parts(
    composition: RowComposition,
    source: RowView,
    inputs: Ids,
    is_listed: NDArray[np.bool_],
    parts: _PartList,
    shifts: Ids,
) -> int:
    """Fill `parts`, point `shifts` to the temporary rows, and return their number."""
    count = part_count = 0
    for item in inputs:
        if not is_listed[item]:
            is_listed[item], parts.distinct[count], shifts[item] = True, item, 2 * count - item
            count += 1
    for index in range(count):
        item = parts.distinct[index]
        upcoming = parts.distinct[min(index + _PREFETCH_DISTANCE, count - 1)]
        prefetch(composition.rows, composition.starts[upcoming])
        for part in range(composition.starts[item], composition.starts[item + 1]):
            row = composition.rows[unsigned(part)]
            parts.offsets[unsigned(part_count)] = get_row_offset(source, row)
            parts.is_trainable[unsigned(part_count)] = composition.is_trainable[unsigned(row)]
            part_count += 1
        is_listed[item], parts.starts[index + 1] = False, part_count
    return count


@inline_function
def _average_block(
    parts: _PartList,
    index: int,
    source: Floats,
    composed: Floats,
    block: RegisterBlock,
    column: int,
) -> None:
    start, stop, stride = parts.starts[index], parts.starts[index + 1], composed.shape[1]
    columns, sums = get_register_offsets(block), zeros(block)
    for part in range(start, stop):
        upcoming = parts.offsets[unsigned(part + _PREFETCH_DISTANCE)]
        prefetch_floats(source, upcoming + column, len(block) * LANES)
        sums += load(source, columns, parts.offsets[unsigned(part)] + column)
    for row in range(2 * index, 2 * index + 2):
        store(composed, columns, row * stride + column, sums * np.float32(1 / (stop - start)))


@kernel
def _average_parts(
    parts: _PartList,
    count: int,
    source: Floats,
    composed: Floats,
    blocks: tuple[RegisterBlock, RegisterBlock],
) -> None:
    block, last_block = blocks
    last_column = composed.shape[1] - len(last_block) * LANES
    for index in range(count):
        for column in range(0, last_column, len(block) * LANES):
            _average_block(parts, index, source, composed, block, column)
        _average_block(parts, index, source, composed, last_block, last_column)


@kernel
def _scatter_updates(parts: _PartList, count: int, target: Floats, composed: Floats) -> None:
    stride = composed.shape[1]
    for index in range(count - 1, -1, -1):  # the last ones are still in the cache
        offset = 2 * index * stride
        for column in range(0, stride, LANES):
            delta = load(composed, offset, column) - load(composed, offset + stride, column)
            store(composed, offset, column, delta)
        for part in range(parts.starts[index + 1] - 1, parts.starts[index] - 1, -1):
            if parts.is_trainable[unsigned(part)]:
                row = parts.offsets[unsigned(part)]
                upcoming = parts.offsets[max(part - _PREFETCH_DISTANCE, 0)]
                for column in range(0, stride, LANES):
                    prefetch_for_write(target, upcoming + column)
                    add_to(target, row, column, load(composed, offset, column))
