"""The input rows of a window: gathering them, averaging them, and adding a gradient to them."""

from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats, Offsets
from wordkin.jit.compiler import inline_function, signed, unsigned
from wordkin.jit.register_blocks import RegisterBlock, get_register_offsets
from wordkin.jit.simd import SimdVector, add_to, load, store, zeros
from wordkin.sgd.batch import Batch, RowView
from wordkin.sgd.kernels.views import get_row_offset
from wordkin.sgd.stability import POSITION_RATE_FACTOR


class RowList(NamedTuple):
    """The rows of `matrix` at the first `size` flat `offsets`."""

    matrix: Floats
    offsets: Offsets | tuple[int]
    size: int


@inline_function
def count_inputs(batch: Batch, window: int) -> int:
    index = unsigned(window)
    start, centre, stop = batch.starts[index], batch.centres[index], batch.stops[index]
    return signed(stop) - signed(start) - signed((start <= centre) & (centre < stop))


@inline_function
def gather_inputs(batch: Batch, window: int, inputs: RowView, offsets: Offsets) -> RowList:
    """List the window's input rows in `offsets`, which needs capacity for the centre too."""
    index, size = unsigned(window), 0
    for position in range(batch.starts[index], batch.stops[index]):
        offsets[unsigned(size)] = get_row_offset(inputs, batch.inputs[position])
        size += position != batch.centres[index]
    return RowList(inputs.matrix, offsets, size)


@inline_function
def get_first_position(batch: Batch, window: int, left: int) -> int:
    """Return the row of position weights for the window's first input. The others' rows follow."""
    index = unsigned(window)
    return left + signed(batch.starts[index]) - signed(batch.centres[index])


@inline_function
def compute_mean(
    rows: RowList, positions: RowView | None, position: int, block: RegisterBlock, column: int
) -> SimdVector:
    """Return a block of h: the mean of the rows v, each times its position weights d, if any."""
    columns, sums = get_register_offsets(block), zeros(block)
    for index in range(rows.size):
        v = load(rows.matrix, columns, rows.offsets[index] + column)
        if positions is not None:
            offset = get_row_offset(positions, position + index) + column
            v = v * load(positions.matrix, columns, offset)
        sums += v
    return sums * (np.float32(1) / np.float32(rows.size))


@inline_function
def add_to_inputs(
    rows: RowList,
    positions: RowView | None,
    position: int,
    block: RegisterBlock,
    column: int,
    delta: SimdVector,
) -> None:
    """Add a block of h's update to each row. The exact gradient would divide it by their number;
    as in word2vec.c this does not, so the input side takes a step that many times larger."""
    columns = get_register_offsets(block)
    for index in range(rows.size):
        row_offset, row_delta = rows.offsets[index] + column, delta
        if positions is not None:
            offset = get_row_offset(positions, position + index) + column
            d, v = load(positions.matrix, columns, offset), load(rows.matrix, columns, row_offset)
            store(positions.matrix, columns, offset, d + POSITION_RATE_FACTOR * delta * v)
            row_delta = delta * d
        add_to(rows.matrix, columns, row_offset, row_delta)
