"""The optimizer of the full softmax: three matrix products for each block of windows.

With probabilities p = softmax(U h) and n targets t, the loss is -sum_t log p_t, and its gradient in
the scores is n p, minus 1 at each target. So a centre that predicts all inputs of its window needs
only one softmax, as a pooled window does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats, Ids, Offsets
from wordkin.jit.blas import get_sgemm_address, matmul
from wordkin.jit.compiler import inline_function, kernel, signed
from wordkin.jit.memory import allocate_padded_matrix, allocate_padded_offsets
from wordkin.jit.simd import (
    LANES,
    exp_nonpositive,
    load,
    maximum,
    reduce_max,
    reduce_sum,
    store,
    zeros,
)
from wordkin.sgd import stability
from wordkin.sgd.batch import INPUT, OUTPUT, POSITIONS, Batch, OutputRows, RowSelection, RowView
from wordkin.sgd.kernels.pooling import (
    RowList,
    add_to_inputs,
    compute_mean,
    gather_inputs,
    get_first_position,
)
from wordkin.sgd.kernels.views import get_row_offset
from wordkin.sgd.protocols import Problem

_MAX_BLOCK_SIZE = 256  # windows; the products amortize one pass over U across this many
_MAX_SCORE_COUNT = 8 << 20  # limits each slot's scratch memory to 32 MB


class _Scratch(NamedTuple):
    """Memory for one block; the matrices have a row for each window."""

    hidden: Floats
    deltas: Floats
    scores: Floats
    scales: Floats
    offsets: Offsets


class SoftmaxOptimizer:
    def __init__(self, problem: Problem, slot_count: int) -> None:
        encoder, dim, class_count = problem.encoder, problem.settings.dim, problem.loss.row_count
        assert encoder.pooling in ("mean", "centre")
        self.max_output_rows, self.row_operation_count = class_count, 3.0 * class_count
        self._dim, self._window_size = dim, problem.source.window_size
        self._is_pooled = encoder.is_pooled
        self._gain_factor = stability.SOFTMAX_GAIN_FACTOR
        if encoder.has_shared_rows or encoder.has_position_weights:
            self._gain_factor = stability.SHARED_SOFTMAX_GAIN_FACTOR
        self._sgemm = get_sgemm_address()
        self._max_block_size = size = max(1, min(_MAX_BLOCK_SIZE, _MAX_SCORE_COUNT // class_count))
        self._scratch = [
            _Scratch(
                hidden=allocate_padded_matrix(size, dim),
                deltas=allocate_padded_matrix(size, dim),
                scores=allocate_padded_matrix(size, class_count),
                scales=allocate_padded_matrix(1, size)[0],
                offsets=allocate_padded_offsets(1, self._window_size.maximum + 2)[0],
            )
            for _ in range(slot_count)
        ]

    def get_max_length(self, learning_rate: float) -> int:
        length = self._window_size.maximum + 1
        return length if self._is_pooled else stability.compute_block_size(learning_rate, length)

    def _compute_block_size(self, batch: Batch, learning_rate: float) -> int:
        """Updates accumulate on the most frequent row, from the blocks of all slots at once."""
        max_count = np.bincount(batch.inputs).max()
        if self._is_pooled:
            max_count = max(max_count, np.bincount(batch.targets).max())
        frequency = max_count / len(batch.inputs)
        size = min(self._window_size.mean, self.get_max_length(learning_rate))
        gain = (
            self._gain_factor * learning_rate * frequency * (size**0.5 if self._is_pooled else size)
        )
        gain *= 1 + stability.SOFTMAX_ALIGNMENT_FACTOR * frequency
        return stability.compute_block_size(gain * len(self._scratch), self._max_block_size)

    def select_outputs(self, targets: Ids, key: np.uint64) -> OutputRows:
        """Return every row, listed once for all windows."""
        rows, starts, stops = RowSelection.from_rows(
            np.arange(self.max_output_rows, dtype=np.int32)
        )
        return OutputRows(rows, np.empty(0, np.int8), starts, stops)

    def train_batch(
        self,
        slot: int,
        batch: Batch,
        outputs: OutputRows,
        views: Sequence[RowView],
        learning_rate: float,
    ) -> tuple[float, int]:
        block_size = self._compute_block_size(batch, learning_rate)
        shape = block_size, self._dim, self.max_output_rows, self._window_size.left
        # All rows were acquired, so they are contiguous and in order.
        matrix = views[OUTPUT].matrix[views[OUTPUT].shifts[0] :]
        positions = views[POSITIONS] if len(views) > POSITIONS else None
        return _train_blocks(
            batch, views[INPUT], matrix, positions, shape, self._is_pooled, self._scratch[slot],
            self._sgemm, learning_rate,
        )  # fmt: skip


@inline_function
def _gather_hidden_rows(
    batch: Batch, window: int, is_pooled: bool, inputs: RowView, offsets: Offsets
) -> RowList:
    if is_pooled:
        return gather_inputs(batch, window, inputs, offsets)
    offsets[0] = get_row_offset(inputs, batch.inputs[batch.centres[window]])
    return RowList(inputs.matrix, offsets, 1)


@inline_function
def _exponentiate_scores(scores: Floats, class_count: int) -> tuple[float, float]:
    """Replace each score by exp(score - max_score); return max_score and the new sum."""
    for padding in range(class_count, len(scores)):
        scores[padding] = -np.inf
    maxima, sums = load(scores, 0, 0), zeros(0)
    for offset in range(0, len(scores), LANES):
        maxima = maximum(load(scores, offset, 0), maxima)
    max_score = reduce_max(maxima)
    for offset in range(0, len(scores), LANES):
        exponentials = exp_nonpositive(load(scores, offset, 0) - max_score)
        store(scores, offset, 0, exponentials)
        sums += exponentials
    return max_score, reduce_sum(sums)


@inline_function
def _convert_scores_to_gradients(
    batch: Batch, window: int, is_pooled: bool, scores: Floats, class_count: int
) -> tuple[float, int, float]:
    """Return the window's loss, its number of targets, and the factor that turns `scores` into the
    gradient. Applying it to the short vectors instead saves a pass over the scores."""
    classes, indices, centre = batch.targets, range(window, window + 1), signed(-1)
    if not is_pooled:
        classes, centre = batch.inputs, signed(batch.centres[window])
        indices = range(signed(batch.starts[window]), signed(batch.stops[window]))
    target_count, target_score = 0, 0.0
    for index in indices:
        if index != centre:
            target_count += 1
            target_score += scores[classes[index]]
    max_score, normalizer = _exponentiate_scores(scores, class_count)
    for index in indices:
        if index != centre:
            scores[classes[index]] -= normalizer / target_count
    loss = target_count * (max_score + np.log(normalizer)) - target_score
    return loss, target_count, target_count / normalizer


@kernel
def _train_blocks(
    batch: Batch,
    inputs: RowView,
    outputs: Floats,
    positions: RowView | None,
    shape: tuple[int, int, int, int],
    is_pooled: bool,
    scratch: _Scratch,
    sgemm: int,
    learning_rate: float,
) -> tuple[float, int]:
    (max_size, dim, class_count, left), (hidden, deltas, scores, scales, offsets) = shape, scratch
    loss, example_count, window_count, stride = 0.0, 0, len(batch.centres), hidden.shape[1]
    # A block takes strided windows, since adjacent ones would all update the same rows.
    block_count = -(-window_count // max_size)
    for block in range(block_count):
        size = len(range(block, window_count, block_count))
        for member in range(size):
            window = block + member * block_count
            rows = _gather_hidden_rows(batch, window, is_pooled, inputs, offsets)
            position = get_first_position(batch, window, left)
            for column in range(0, stride, LANES):
                mean = compute_mean(rows, positions, position, (0,), column)
                store(hidden, member * stride, column, mean)
        matmul(sgemm, (size, dim, class_count), hidden, False, outputs, True, scores, 0)
        for member in range(size):
            window_loss, target_count, scale = _convert_scores_to_gradients(
                batch, block + member * block_count, is_pooled, scores[member], class_count
            )
            loss += window_loss
            example_count += target_count
            scales[member] = -learning_rate * scale
            for offset in range(member * stride, (member + 1) * stride, LANES):
                store(hidden, offset, 0, scales[member] * load(hidden, offset, 0))
        matmul(sgemm, (size, class_count, dim), scores, False, outputs, False, deltas, 0)
        matmul(sgemm, (class_count, size, dim), scores, True, hidden, False, outputs, 1)
        for member in range(size):
            window = block + member * block_count
            rows = _gather_hidden_rows(batch, window, is_pooled, inputs, offsets)
            position = get_first_position(batch, window, left)
            for column in range(0, stride, LANES):
                delta = scales[member] * load(deltas, member * stride, column)
                add_to_inputs(rows, positions, position, (0,), column, delta)
    return loss, example_count
