"""Intrinsics for bit masks and bit counts."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from wordkin.jit.compiler import Lowered, intrinsic
from wordkin.jit.memory import get_element_pointer
from wordkin.jit.simd import broadcast_scalar

MASK_BYTES = 64  # one byte per bit of an int64 mask


@intrinsic
def mask_byte_range(_typing: Any, array: Any, offset: Any, low: Any, high: Any) -> Lowered:
    """Return a 64-bit mask whose bit i is set if `low <= array[offset + i] <= high`."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector_type = ir.VectorType(cgutils.int8_t, MASK_BYTES)
        address = builder.bitcast(
            get_element_pointer(context, builder, signature, values), vector_type.as_pointer()
        )
        low, high = (broadcast_scalar(builder, vector_type, bound) for bound in values[2:])
        shifted = builder.sub(builder.load(address, align=1), low)  # bytes < low wrap around
        is_in_range = builder.icmp_unsigned("<=", shifted, builder.sub(high, low))
        return builder.bitcast(is_in_range, ir.IntType(MASK_BYTES))

    return types.int64(array, types.intp, types.uint8, types.uint8), generate_code


def _define_zero_count(instruction: str) -> Any:
    def count_zeros(_typing: Any, number: Any) -> Lowered:
        def generate_code(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(values[0], cgutils.false_bit)

        return types.int64(types.int64), generate_code

    return intrinsic(count_zeros)


count_trailing_zeros = _define_zero_count("cttz")
"""Return the index of the lowest set bit, or 64 if no bit is set."""

count_leading_zeros = _define_zero_count("ctlz")
"""Return the number of zero bits above the highest set bit."""
