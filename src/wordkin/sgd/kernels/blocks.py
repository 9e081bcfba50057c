"""The arithmetic of the logistic losses, on one small block.

A block is a few hidden vectors h against a few output rows u. With z = sign * u.h the loss of each
pair is -log sigmoid(z), so with

    step = learning_rate * sign * sigmoid(-z)

gradient descent adds step * u to h, and step * h to u. The output rows pass through the registers
a tile at a time. `tile` is a tuple only for its length, which Numba compiles into the code.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats
from wordkin.jit.compiler import inline_function, unsigned
from wordkin.jit.memory import read_offsets
from wordkin.jit.register_blocks import RegisterBlock, get_register_offsets
from wordkin.jit.simd import (
    LANES,
    SimdVector,
    add_to,
    exp_nonpositive,
    load,
    load_broadcast,
    maximum,
    reduce_sum,
    select_if_negative,
    store,
    sum_lanes,
    sum_rows,
    zeros,
)
from wordkin.sgd.kernels.pooling import RowList

Tile = tuple[int, ...]


class PairBuffer(NamedTuple):
    """For each (h, u) of some blocks, its sign and a value: first u.h, later the step."""

    values: Floats
    signs: Floats


@inline_function
def compute_scores(
    hidden: RowList,
    outputs: RowList,
    signs: NDArray[np.int8],
    sign_offset: int,
    tile: Tile,
    pairs: PairBuffer,
    pair: int,
) -> int:
    """Write the block's pairs from index `pair` on, and return the index after them."""
    first = 0
    while first < outputs.size:
        offsets = read_offsets(outputs.offsets, first, tile)
        tile_signs = load(signs, sign_offset, first)
        for index in range(hidden.size):
            row, products = hidden.offsets[index], zeros(tile)
            for column in range(0, outputs.matrix.shape[1], LANES):
                products += load(outputs.matrix, offsets, column) * load(hidden.matrix, row, column)
            store(pairs.values, pair, 0, sum_lanes(products))  # the next one overwrites the excess
            store(pairs.signs, pair, 0, tile_signs)
            pair += len(tile)
        first += len(tile)
    return pair


@inline_function
def convert_scores_to_steps(pairs: PairBuffer, count: int, learning_rate: np.float32) -> float:
    """Replace the first `count` scores by steps, and return their summed loss."""
    losses = zeros(0)
    store(pairs.signs, count, 0, zeros(0))
    for pair in range(0, count, LANES):
        sign = load(pairs.signs, pair, 0)
        z = sign * load(pairs.values, pair, 0)
        # With e = exp(-|z|) nothing overflows: -log sigmoid(z) = max(-z, 0) + log(1 + e).
        e = exp_nonpositive(-abs(z))
        log_ratio = 0.999945 + e * (-0.497032 + e * (0.306565 + e * (-0.157842 + e * 0.041552)))
        losses += abs(sign) * (maximum(-z, 0.0) + e * log_ratio)  # a polynomial fit, within 5e-5
        store(
            pairs.values, pair, 0, learning_rate * sign * select_if_negative(z, 1.0, e) / (1.0 + e)
        )
    return float(reduce_sum(losses))


@inline_function
def apply_steps(hidden: RowList, outputs: RowList, tile: Tile, pairs: PairBuffer, pair: int) -> int:
    """Apply the block's steps, which start at index `pair`, and return the index after them."""
    first = 0
    while first < outputs.size:
        offsets = read_offsets(outputs.offsets, first, tile)
        for column in range(0, outputs.matrix.shape[1], LANES):
            u, delta = load(outputs.matrix, offsets, column), zeros(tile)
            for index in range(hidden.size):
                row = hidden.offsets[index]
                steps = load_broadcast(pairs.values, pair + index * len(tile), tile)
                delta += steps * load(hidden.matrix, row, column)
                add_to(hidden.matrix, row, column, sum_rows(steps * u))
            add_to(outputs.matrix, offsets, column, delta)
        pair += hidden.size * len(tile)
        first += len(tile)
    return pair


@inline_function
def apply_pooled_steps(
    h: SimdVector, outputs: RowList, block: RegisterBlock, column: int, pairs: PairBuffer, pair: int
) -> SimdVector:
    """With a single h, it is h that stays in the registers. Return the update of its block."""
    columns, delta = get_register_offsets(block), zeros(block)
    for index in range(outputs.size):
        row, step = outputs.offsets[index] + column, pairs.values[unsigned(pair + index)]
        u = load(outputs.matrix, columns, row)
        store(outputs.matrix, columns, row, u + step * h)
        delta += step * u
    return delta
