"""The model in GPU memory, and the device functions that read and update its rows."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
import triton
import triton.language as tl
from numpy.typing import NDArray

from wordkin.arrays import Doubles

LAUNCH_OPTIONS: dict[str, Any] = {"enable_fp_fusion": True}  # in each launch, or Triton 3.9 warns

_ALIGNMENT = 16  # floats; Triton uses wide loads only for multiples of this
_MAX_BLOCK_FLOATS = 2048  # for each warp; they must fit in its registers twice


class Matrix(NamedTuple):
    weights: torch.Tensor
    max_rates: torch.Tensor
    stride: tl.constexpr
    columns: tl.constexpr
    """The stride, rounded up to the power of 2 that a Triton block requires."""

    @classmethod
    def from_rate_limits(cls, max_rates: Doubles, stride: int, device: torch.device) -> Self:
        return cls(
            torch.empty(len(max_rates), stride, dtype=torch.float32, device=device),
            copy_to_device(max_rates.astype(np.float32), device),
            tl.constexpr(stride),
            tl.constexpr(triton.next_power_of_2(stride)),
        )


class Model(NamedTuple):
    inputs: Matrix
    outputs: Matrix
    block: tl.constexpr
    """The number of input rows that are read at once."""

    @classmethod
    def from_matrices(cls, dim: int, inputs: Matrix, outputs: Matrix) -> Self:
        return cls(inputs, outputs, tl.constexpr(min(8, count_block_rows(dim))))


def copy_to_device(array: NDArray[np.generic], device: torch.device) -> torch.Tensor:
    return torch.tensor(array, device=device)


def align_length(length: int) -> int:
    return -(-length // _ALIGNMENT) * _ALIGNMENT


def count_warps(dim: int) -> int:
    """Return the warps per slot. One sums a product with no barrier, so only long rows get more."""
    return max(1, min(int(triton.next_power_of_2(dim)) // 256, 16))


def count_block_rows(dim: int) -> int:
    """Return the maximum number of rows that fit in a slot's registers."""
    return _MAX_BLOCK_FLOATS * count_warps(dim) // int(triton.next_power_of_2(align_length(dim)))


@triton.jit
def _locate_rows(matrix: Matrix, rows: tl.tensor, mask: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    columns = tl.arange(0, matrix.columns)[None, :]
    pointers = matrix.weights + rows.to(tl.int64)[:, None] * matrix.stride + columns
    return pointers, mask[:, None] & (columns < matrix.stride)


@triton.jit
def read_rows(matrix: Matrix, rows: tl.tensor, mask: tl.tensor) -> tl.tensor:
    pointers, tile_mask = _locate_rows(matrix, rows, mask)
    # Bypass the L1 cache, which is not coherent with the other slots' updates.
    return tl.load(pointers, tile_mask, other=0.0, cache_modifier=".cg")


@triton.jit
def draw_threshold(rate: tl.tensor, centre: tl.tensor) -> tl.tensor:
    """Return a low-discrepancy sample of [0, rate). A row is updated if its limit exceeds it."""
    return rate * ((centre * 1327217885) & 0x7FFFFFFF) * 2.0**-31  # 2^31 over the golden ratio


@triton.jit
def add_to_rows(
    matrix: Matrix, rows: tl.tensor, mask: tl.tensor, deltas: tl.tensor, threshold: tl.tensor
) -> None:
    pointers, tile_mask = _locate_rows(
        matrix, rows, mask & (tl.load(matrix.max_rates + rows) > threshold)
    )
    tl.atomic_add(pointers, deltas, tile_mask, sem="relaxed")


@triton.jit
def _load_words(
    rows: tl.tensor, index: tl.tensor, stop: tl.tensor, skipped: tl.tensor, block: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    indices = index + tl.arange(0, block)
    mask = (indices < stop) & (indices != skipped)
    return tl.load(rows + indices, mask, other=0), mask


@triton.jit
def read_word(model: Model, word: tl.tensor) -> tl.tensor:
    """Return the word's input row, as a block of one row."""
    return read_rows(model.inputs, word[None], tl.full([1], True, tl.int1))


@triton.jit
def add_to_word(model: Model, word: tl.tensor, delta: tl.tensor, threshold: tl.tensor) -> None:
    add_to_rows(model.inputs, word[None], tl.full([1], True, tl.int1), delta, threshold)


@triton.jit
def compute_context_mean(
    model: Model, words: tl.tensor, start: tl.tensor, stop: tl.tensor, centre: tl.tensor
) -> tl.tensor:
    sums = tl.zeros([model.inputs.columns], tl.float32)
    for index in range(start, stop, model.block):
        block_words, mask = _load_words(words, index, stop, centre, model.block)
        sums += tl.sum(read_rows(model.inputs, block_words, mask), 0)
    return sums[None, :] / (stop - start - 1)


@triton.jit
def add_to_context(
    model: Model,
    words: tl.tensor,
    start: tl.tensor,
    stop: tl.tensor,
    centre: tl.tensor,
    delta: tl.tensor,
    threshold: tl.tensor,
) -> None:
    """As on the CPU, each word gets the whole update of the mean."""
    for index in range(start, stop, model.block):
        block_words, mask = _load_words(words, index, stop, centre, model.block)
        add_to_rows(
            model.inputs,
            block_words,
            mask,
            tl.broadcast_to(delta, [model.block, delta.shape[1]]),
            threshold,
        )
