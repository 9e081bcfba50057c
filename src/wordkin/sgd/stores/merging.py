"""Merging the updates that replicas made to a row, each on its own data, into one update.

Their sum is right while each is small. But in a direction of curvature A, training leaves only
exp(-A) of any earlier displacement. Had the replicas trained in sequence, each would have decayed
the updates before its own by that factor, so they are accumulated as

    sum = exp(-A) sum + delta

with the A that `curvature` estimates. Equal weights would average away the noise of SGD, which is
what keeps the input vectors from collapsing toward each other.

A row may have high curvature in a direction of its own. So |sum|^2 orthogonal to the top direction
is clipped to `max_gain` * sum |delta|^2, which binds only where the replicas agree. Where the
estimate `is_inexact`, the same holds along the top direction, and a long sum is clipped to the norm
of the row or of a mean delta. With an exact estimate, those two cost .01 on analogies.
"""

from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats, Ids, Offsets
from wordkin.jit.compiler import inline_function, kernel, unsigned
from wordkin.jit.memory import allocate_padded_matrix
from wordkin.jit.simd import LANES, add_to, exp_nonpositive, load, reduce_sum, store, zeros
from wordkin.sgd.stores.curvature import Curvature

_NO_ROW = 2**31 - 1
_SAFE_SQUARED_NORM = 1.0  # a smaller update is safe on any row
_MIN_DECAY = 0.08  # of a delta; a direction that would remove less is skipped, to save time


class ReplicaRows(NamedTuple):
    """Replica k has set row `rows[i]` to `values[i]`, for i from `starts[k]` to `stops[k]`.
    Each replica's rows ascend."""

    rows: Ids
    values: Floats
    starts: Offsets
    stops: Offsets


class _Scratch(NamedTuple):
    accumulator: Floats
    decay_factors: Floats
    """exp(-A) for each of `Curvature.gains`."""
    projections: Floats


def merge_replicas(
    matrix: Floats, replicas: ReplicaRows, curvature: Curvature, partition: slice
) -> None:
    """Update the rows of `matrix` in `partition`. The partitioning does not affect the result."""
    rows, values, starts, stops = replicas
    limits = np.array([partition.start, partition.stop], np.int32)
    bounds = [
        start + rows[start:stop].searchsorted(limits)
        for start, stop in zip(starts, stops, strict=True)
    ]
    selected = ReplicaRows(rows, values, *np.array(bounds).T.copy())
    scratch = _Scratch(
        allocate_padded_matrix(1, matrix.shape[1]), *allocate_padded_matrix(2, len(curvature.gains))
    )
    _merge_rows(matrix, selected, curvature, scratch)


@inline_function
def _peek_row(replicas: ReplicaRows, replica: int) -> int:
    index = replicas.starts[replica]
    return int(replicas.rows[unsigned(index)]) if index < replicas.stops[replica] else _NO_ROW


@inline_function
def _compute_dot(first: Floats, first_offset: int, second: Floats, second_offset: int) -> float:
    products = zeros(0)
    for column in range(0, first.shape[1], LANES):
        products += load(first, first_offset, column) * load(second, second_offset, column)
    return float(reduce_sum(products))


@inline_function
def _decay_directions(scratch: _Scratch, directions: Floats, direction_count: int) -> None:
    """Decay the accumulator along the top directions, by their excess over the isotropic part."""
    accumulator, decay_factors, projections = scratch
    stride = accumulator.shape[1]
    for index in range(direction_count):
        dot = _compute_dot(accumulator, 0, directions, index * stride)
        projections[index] = (1 - decay_factors[1 + index]) * dot
    for column in range(0, stride, LANES):
        residual = load(accumulator, 0, column)
        for index in range(direction_count):
            residual = residual - projections[index] * load(directions, index * stride, column)
        store(accumulator, 0, column, residual)


@inline_function
def _accumulate_deltas(
    matrix: Floats,
    row: int,
    replicas: ReplicaRows,
    delta_count: int,
    curvature: Curvature,
    scratch: _Scratch,
) -> tuple[float, float]:
    """Accumulate the row's deltas and advance past them. Return the sums of their squared norms
    parallel and orthogonal to the top direction."""
    stride, replica_count, directions = matrix.shape[1], len(replicas.starts), curvature.directions
    accumulator, decay_factors, direction_count = scratch.accumulator, scratch.decay_factors, 0
    # The replicas that have the row got all of its accesses.
    accesses = np.float32(curvature.accesses[row] * replica_count / delta_count)
    for index in range(0, len(decay_factors), LANES):
        store(decay_factors, index, 0, exp_nonpositive(-accesses * load(curvature.gains, index, 0)))
    while (
        direction_count < len(directions)
        and (delta_count - 1) * (1 - decay_factors[1 + direction_count]) > _MIN_DECAY
    ):
        direction_count += 1
    squares, parallel_square, decay, is_first = zeros(0), np.float32(0), np.float32(0), True
    for replica in range(replica_count):
        if _peek_row(replicas, replica) == row:
            offset, products = replicas.starts[replica] * stride, zeros(0)
            replicas.starts[replica] += 1
            if direction_count and not is_first:
                _decay_directions(scratch, directions, direction_count)
            for column in range(0, stride, LANES):
                delta = load(replicas.values, offset, column) - load(matrix, row * stride, column)
                store(accumulator, 0, column, decay * load(accumulator, 0, column) + delta)
                squares += delta * delta
                products += delta * load(directions, 0, column)
            parallel_square += reduce_sum(products) ** 2
            decay, is_first = decay_factors[0], False
    return float(parallel_square), float(reduce_sum(squares) - parallel_square)


@inline_function
def _compute_clip_factor(value: float, limit: float) -> float:
    return limit / value if value > limit > 0 else 1.0


@kernel
def _merge_rows(
    matrix: Floats, replicas: ReplicaRows, curvature: Curvature, scratch: _Scratch
) -> None:
    stride, directions, accumulator = matrix.shape[1], curvature.directions, scratch.accumulator
    while True:
        row, delta_count = _NO_ROW, 0
        for replica in range(len(replicas.starts)):
            next_row = _peek_row(replicas, replica)
            delta_count = (next_row <= row) + delta_count * (next_row >= row)
            row = min(row, next_row)
        if row == _NO_ROW:
            return
        parallel_sum, orthogonal_sum = _accumulate_deltas(
            matrix, row, replicas, delta_count, curvature, scratch
        )
        parallel = _compute_dot(accumulator, 0, directions, 0)
        orthogonal_square = _compute_dot(accumulator, 0, accumulator, 0) - parallel * parallel
        scale = _compute_clip_factor(orthogonal_square, curvature.max_gain * orthogonal_sum)
        parallel_scale, norm_scale = 1.0, 1.0
        if curvature.is_inexact:
            parallel_scale = _compute_clip_factor(
                parallel * parallel, curvature.max_gain * parallel_sum
            )
            square = scale**2 * orthogonal_square + (parallel_scale * parallel) ** 2
            if square > _SAFE_SQUARED_NORM:
                row_square = _compute_dot(matrix, row * stride, matrix, row * stride)
                mean_square = (orthogonal_sum + parallel_sum) / delta_count
                limit = max(_SAFE_SQUARED_NORM, row_square, mean_square)
                norm_scale = _compute_clip_factor(square, limit) ** 0.5
        scale, correction = norm_scale * scale, norm_scale * (parallel_scale - scale) * parallel
        for column in range(0, stride, LANES):
            delta = scale * load(accumulator, 0, column) + correction * load(directions, 0, column)
            add_to(matrix, row * stride, column, delta)
