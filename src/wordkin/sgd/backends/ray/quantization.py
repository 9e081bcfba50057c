"""Rows as they are sent between workers: 16-bit integers, with a scale for each row.

That halves the traffic, and is exact to 1 / 65,000 of the row's largest magnitude. The rows have no
padding, which differs between CPUs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats, Ids
from wordkin.jit.compiler import kernel, unsigned
from wordkin.jit.simd import LANES, load, maximum, reduce_max, zeros

_MAX_INT16 = 32_767
_MIN_MAGNITUDE = 1e-30  # so that a row of zeros has a nonzero scale too


class QuantizedRows(NamedTuple):
    """Row `indices[i]` of a partition is `scales[i] * values[i]`. The indices ascend."""

    indices: Ids
    scales: Floats
    values: NDArray[np.int16]


def quantize_rows(matrix: Floats, rows: Ids, indices: Ids, dim: int) -> QuantizedRows:
    """Return the `rows` of `matrix`, which have the `indices` in their partition."""
    scales, values = np.empty(len(rows), np.float32), np.empty((len(rows), dim), np.int16)
    _quantize_rows(matrix, rows, scales, values)
    return QuantizedRows(indices, scales, values)


def dequantize_rows(quantized: QuantizedRows, matrix: Floats, rows: Ids) -> None:
    _dequantize_rows(matrix, rows, quantized.scales, quantized.values)


@kernel
def _quantize_rows(matrix: Floats, rows: Ids, scales: Floats, values: NDArray[np.int16]) -> None:
    for index in range(len(rows)):
        source, target, maxima = matrix[unsigned(rows[index])], values[index], zeros(0)
        for column in range(0, len(source), LANES):
            maxima = maximum(abs(load(source, column, 0)), maxima)
        scales[index] = max(reduce_max(maxima), _MIN_MAGNITUDE) / _MAX_INT16
        inverse_scale = np.float32(1) / scales[index]
        for column in range(len(target)):
            target[column] = np.int32(np.rint(source[column] * inverse_scale))


@kernel
def _dequantize_rows(matrix: Floats, rows: Ids, scales: Floats, values: NDArray[np.int16]) -> None:
    for index in range(len(rows)):
        source, target, scale = values[index], matrix[unsigned(rows[index])], scales[index]
        for column in range(len(source)):
            target[column] = scale * np.float32(source[column])
