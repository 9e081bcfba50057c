"""The optimizer of the logistic losses: one block (`blocks`) for each window.

A group of windows passes each stage (score, sigmoid, update) together, so that the CPU can overlap
their latencies. Without pooling, all inputs of a window share its output rows.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from wordkin.arrays import Floats, Ids, Offsets
from wordkin.jit.compiler import Constant, inline_function, kernel, unsigned
from wordkin.jit.memory import (
    allocate_padded_matrix,
    allocate_padded_offsets,
    prefetch,
    prefetch_row,
)
from wordkin.jit.register_blocks import RegisterBlock, choose_register_blocks, get_register_offsets
from wordkin.jit.simd import LANES, load, store
from wordkin.sgd.batch import INPUT, OUTPUT, POSITIONS, Batch, OutputRows, RowView
from wordkin.sgd.kernels.blocks import (
    PairBuffer,
    Tile,
    apply_pooled_steps,
    apply_steps,
    compute_scores,
    convert_scores_to_steps,
)
from wordkin.sgd.kernels.pooling import (
    RowList,
    add_to_inputs,
    compute_mean,
    count_inputs,
    gather_inputs,
    get_first_position,
)
from wordkin.sgd.kernels.views import get_row_offset
from wordkin.sgd.protocols import Problem
from wordkin.sgd.stability import compute_block_size

# Larger values gain no speed. All inputs of a block share their negative samples.
_MAX_UNPOOLED_INPUTS = 16
_MAX_UNPOOLED_GROUP = 2
_MAX_POOLED_GROUP = 4
_PREFETCH_DISTANCE = 4  # windows: long enough to cover the latency of memory
_IDS_PER_CACHE_LINE = 16


class OutputSelector(Protocol):
    """Lists the output rows and signs for each target."""

    tile_size: int
    """The number of rows that the kernel holds in registers at once."""
    max_rows: int
    """Per window."""
    uncached_row_count: int
    """How many of a window's first rows are likely to miss the cache."""
    squared_multiplicity: float
    """The mean over windows of the sum, over their distinct rows, of (times listed)^2."""

    def select_outputs(self, targets: Ids, key: np.uint64) -> OutputRows: ...


class _Arguments(NamedTuple):
    batch: Batch
    output_rows: OutputRows
    inputs: RowView
    outputs: RowView
    group_size: int
    uncached_row_count: int
    left: int
    right: int
    is_summed: bool


class _Scratch(NamedTuple):
    """Memory for one group of windows."""

    input_offsets: Offsets
    output_offsets: Offsets
    hidden: Floats
    pairs: PairBuffer


class LogisticOptimizer:
    def __init__(self, selector: OutputSelector, problem: Problem, slot_count: int) -> None:
        assert problem.encoder.pooling != "centre"
        self._selector, self._window_size = selector, problem.source.window_size
        self._is_pooled = problem.encoder.is_pooled
        self._is_summed = problem.encoder.pooling == "sum"
        self.max_output_rows, mean_size = selector.max_rows, self._window_size.mean
        hidden_count = 1 if self._is_pooled else mean_size
        self.row_operation_count = 3 * hidden_count * selector.max_rows + 2 * mean_size
        self._scratch = [self._allocate_scratch(problem.settings.dim) for _ in range(slot_count)]
        self._blocks = choose_register_blocks(self._scratch[0].hidden.shape[1])

    def _allocate_scratch(self, dim: int) -> _Scratch:
        group_size, row_count = max(_MAX_POOLED_GROUP, _MAX_UNPOOLED_GROUP), self.max_output_rows
        pair_count = group_size * _MAX_UNPOOLED_INPUTS * row_count
        return _Scratch(
            input_offsets=allocate_padded_offsets(group_size, self._window_size.maximum + 2),
            output_offsets=allocate_padded_offsets(group_size, row_count),
            hidden=allocate_padded_matrix(group_size, dim),
            pairs=PairBuffer(*allocate_padded_matrix(2, pair_count + LANES)),
        )

    def get_max_length(self, learning_rate: float) -> int:
        input_count = self._window_size.maximum
        if self._is_pooled:
            return input_count + 1
        limit = compute_block_size(self._compute_gain(learning_rate), _MAX_UNPOOLED_INPUTS)
        return input_count + 1 if input_count <= limit else limit

    def _compute_gain(self, learning_rate: float) -> float:
        return float(learning_rate * self._selector.squared_multiplicity**0.5)

    def _compute_group_size(self, learning_rate: float) -> int:
        gain, input_count = self._compute_gain(learning_rate), self._window_size.maximum
        if self._is_summed:
            return 1
        if self._is_pooled:  # u takes one step, and h up to `input_count` of them
            return compute_block_size(gain * input_count**0.5, _MAX_POOLED_GROUP)
        input_count = min(input_count, self.get_max_length(learning_rate))
        return compute_block_size(gain * input_count, _MAX_UNPOOLED_GROUP)

    def select_outputs(self, targets: Ids, key: np.uint64) -> OutputRows:
        return self._selector.select_outputs(targets, key)

    def train_batch(
        self,
        slot: int,
        batch: Batch,
        outputs: OutputRows,
        views: Sequence[RowView],
        learning_rate: float,
    ) -> tuple[float, int]:
        arguments = _Arguments(
            batch,
            outputs,
            views[INPUT],
            views[OUTPUT],
            self._compute_group_size(learning_rate),
            self._selector.uncached_row_count,
            self._window_size.left,
            self._window_size.right,
            self._is_summed,
        )
        tile, stride = (0,) * self._selector.tile_size, Constant(views[INPUT].matrix.shape[1])
        common = arguments, self._scratch[slot], tile, stride, np.float32(learning_rate)
        if not self._is_pooled:
            return _train_unpooled(*common)
        positions = views[POSITIONS] if len(views) > POSITIONS else None
        return _train_pooled(*common, self._blocks, positions)


@inline_function
def _require_stride(arguments: _Arguments, scratch: _Scratch, row_length: Constant) -> int:
    """After this check the compiler knows the length of every row, and unrolls the loops on it."""
    stride = int(row_length)
    inputs, outputs, hidden = arguments.inputs.matrix, arguments.outputs.matrix, scratch.hidden
    if inputs.shape[1] != stride or outputs.shape[1] != stride or hidden.shape[1] != stride:
        raise ValueError("The kernel was compiled for another row length.")
    return stride


@inline_function
def _prefetch_rows(arguments: _Arguments, window: int) -> None:
    batch, output_rows = arguments.batch, arguments.output_rows
    inputs, outputs, last = arguments.inputs, arguments.outputs, len(batch.centres) - 1
    # The indices of a path must be in the cache before its rows can be prefetched.
    far_start = output_rows.starts[unsigned(min(window + 3 * _PREFETCH_DISTANCE, last))]
    prefetch(output_rows.rows, far_start)
    prefetch(output_rows.rows, far_start + _IDS_PER_CACHE_LINE)
    prefetch(output_rows.signs, far_start)
    near = unsigned(min(window + _PREFETCH_DISTANCE, last))
    start = output_rows.starts[near]
    for index in range(start, min(start + arguments.uncached_row_count, output_rows.stops[near])):
        prefetch_row(outputs.matrix, get_row_offset(outputs, output_rows.rows[unsigned(index)]))
    rightmost = unsigned(min(batch.centres[near] + arguments.right, len(batch.inputs) - 1))
    prefetch_row(inputs.matrix, get_row_offset(inputs, batch.inputs[rightmost]))


@inline_function
def _get_outputs(arguments: _Arguments, window: int, offsets: Offsets) -> RowList:
    index, output_rows = unsigned(window), arguments.output_rows
    size = output_rows.stops[index] - output_rows.starts[index]
    return RowList(arguments.outputs.matrix, offsets, size)


@inline_function
def _score_window(
    arguments: _Arguments,
    window: int,
    hidden: RowList,
    offsets: Offsets,
    tile: Tile,
    pairs: PairBuffer,
    pair: int,
) -> int:
    _prefetch_rows(arguments, window)
    outputs, output_rows = _get_outputs(arguments, window, offsets), arguments.output_rows
    start, first = output_rows.starts[unsigned(window)], 0
    while first < outputs.size:  # by tiles, so that the inner loop has a constant length
        for index in range(first, first + len(tile)):
            row = output_rows.rows[unsigned(start + index)]
            offsets[unsigned(index)] = get_row_offset(arguments.outputs, row)
        first += len(tile)
    return compute_scores(hidden, outputs, output_rows.signs, start, tile, pairs, pair)


@kernel
def _train_unpooled(
    arguments: _Arguments,
    scratch: _Scratch,
    tile: Tile,
    row_length: Constant,
    learning_rate: np.float32,
) -> tuple[float, int]:
    batch, inputs, pairs = arguments.batch, arguments.inputs, scratch.pairs
    loss, example_count, window_count = 0.0, 0, len(batch.centres)
    _require_stride(arguments, scratch, row_length)
    for first in range(0, window_count, arguments.group_size):
        members, pair = range(min(arguments.group_size, window_count - first)), 0
        for member in members:
            window, offsets = first + member, scratch.output_offsets[member]
            hidden = gather_inputs(batch, window, inputs, scratch.input_offsets[member])
            pair = _score_window(arguments, window, hidden, offsets, tile, pairs, pair)
            example_count += hidden.size
        loss += convert_scores_to_steps(pairs, pair, learning_rate)
        pair = 0
        for member in members:
            size = count_inputs(batch, first + member)
            hidden = RowList(inputs.matrix, scratch.input_offsets[member], size)
            outputs = _get_outputs(arguments, first + member, scratch.output_offsets[member])
            pair = apply_steps(hidden, outputs, tile, pairs, pair)
    return loss, example_count


class _PooledWindow(NamedTuple):
    inputs: RowList
    position: int
    is_summed: bool
    hidden: Floats
    hidden_offset: int


@inline_function
def _write_hidden(
    window: _PooledWindow, positions: RowView | None, block: RegisterBlock, column: int
) -> None:
    inputs, position, is_summed, hidden, offset = window
    h = compute_mean(inputs, positions, position, block, column)
    store(hidden, get_register_offsets(block), offset + column, h * inputs.size if is_summed else h)


@inline_function
def _update_block(
    window: _PooledWindow,
    positions: RowView | None,
    outputs: RowList,
    pairs: PairBuffer,
    pair: int,
    block: RegisterBlock,
    column: int,
) -> None:
    inputs, position, is_summed, hidden, offset = window
    h = load(hidden, get_register_offsets(block), offset + column)
    delta = apply_pooled_steps(h, outputs, block, column, pairs, pair)
    add_to_inputs(
        inputs, positions, position, block, column, delta / inputs.size if is_summed else delta
    )


@kernel
def _train_pooled(
    arguments: _Arguments,
    scratch: _Scratch,
    tile: Tile,
    row_length: Constant,
    learning_rate: np.float32,
    blocks: tuple[RegisterBlock, RegisterBlock],
    positions: RowView | None,
) -> tuple[float, int]:
    batch, is_summed, pairs = arguments.batch, arguments.is_summed, scratch.pairs
    loss, window_count = 0.0, len(batch.centres)
    stride, (block, last_block) = _require_stride(arguments, scratch, row_length), blocks
    block_width, last_column = len(block) * LANES, stride - len(last_block) * LANES
    for first in range(0, window_count, arguments.group_size):
        members, pair = range(min(arguments.group_size, window_count - first)), 0
        for member in members:
            index, offsets = first + member, scratch.output_offsets[member]
            inputs = gather_inputs(batch, index, arguments.inputs, scratch.input_offsets[member])
            position = get_first_position(batch, index, arguments.left)
            window = _PooledWindow(inputs, position, is_summed, scratch.hidden, member * stride)
            for column in range(0, last_column, block_width):
                _write_hidden(window, positions, block, column)
            _write_hidden(window, positions, last_block, last_column)
            hidden = RowList(scratch.hidden, (member * stride,), 1)
            pair = _score_window(arguments, index, hidden, offsets, tile, pairs, pair)
        loss += convert_scores_to_steps(pairs, pair, learning_rate)
        pair = 0
        for member in members:
            index = first + member
            outputs = _get_outputs(arguments, index, scratch.output_offsets[member])
            size = count_inputs(batch, index)
            inputs = RowList(arguments.inputs.matrix, scratch.input_offsets[member], size)
            position = get_first_position(batch, index, arguments.left)
            window = _PooledWindow(inputs, position, is_summed, scratch.hidden, member * stride)
            for column in range(0, last_column, block_width):
                _update_block(window, positions, outputs, pairs, pair, block, column)
            _update_block(window, positions, outputs, pairs, pair, last_block, last_column)
            pair += outputs.size
    return loss, window_count
