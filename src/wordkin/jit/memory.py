"""Memory access for kernels: aligned rows on huge pages, prefetching, and unaligned loads."""

import contextlib
import mmap
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from wordkin.arrays import Floats, Offsets
from wordkin.jit.compiler import Lowered, inline_function, intrinsic
from wordkin.jit.simd import LANES, disable_unrolling

_CACHE_LINE_FLOATS = 16  # float32 values in a 64-byte cache line


def allocate_padded_matrix(row_count: int, column_count: int) -> Floats:
    """Return a zero matrix whose rows are aligned and padded to a multiple of `LANES` columns."""
    memory = mmap.mmap(-1, compute_padded_size(row_count, column_count), access=mmap.ACCESS_COPY)
    # Rows are accessed at random, and with small pages most accesses miss the TLB.
    with contextlib.suppress(AttributeError, OSError):  # MADV_HUGEPAGE exists only on Linux
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.float32).reshape(row_count, -1)


def compute_padded_size(row_count: int, column_count: int) -> int:
    """Return the size in bytes of the matrix that `allocate_padded_matrix` allocates."""
    return 4 * row_count * -(-column_count // LANES) * LANES


def allocate_padded_offsets(row_count: int, column_count: int) -> Offsets:
    """Return an int64 zero matrix on separate pages, which avoids false sharing on the heap."""
    return allocate_padded_matrix(row_count, 2 * column_count).view(np.int64)


def get_element_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Emit a pointer to `array[offset]` for an intrinsic's leading arguments (array, offset)."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [values[1]])


def _define_prefetch(for_writing: bool) -> Any:
    def prefetch_line(_typing: Any, array: Any, offset: Any) -> Lowered:
        def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
            address = builder.bitcast(
                get_element_pointer(context, builder, signature, values), cgutils.voidptr_t
            )
            is_write, locality, is_data = (
                cgutils.int32_t(flag) for flag in (int(for_writing), 3, 1)
            )
            function_type = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
            function = cgutils.get_or_insert_function(
                builder.module, function_type, "llvm.prefetch.p0"
            )
            disable_unrolling(builder)
            builder.call(function, [address, is_write, locality, is_data])

        return types.void(array, types.intp), generate_code

    return intrinsic(prefetch_line)


prefetch = _define_prefetch(for_writing=False)
"""`prefetch(array, offset)` prefetches the cache line at a flat offset. Any offset is safe."""

prefetch_for_write = _define_prefetch(for_writing=True)
"""Like `prefetch`, but invalidates the line on other cores. A no-op on a read-only mapping."""


@inline_function
def prefetch_floats(array: Floats, start: int, count: int) -> None:
    for column in range(0, count, _CACHE_LINE_FLOATS):
        prefetch_for_write(array, start + column)


@inline_function
def prefetch_row(matrix: Floats, row_offset: int) -> None:
    """Prefetch, for writing, the row of `matrix` at the flat offset `row_offset`."""
    prefetch_floats(matrix, row_offset, matrix.shape[1])


@intrinsic
def load_uint64(_typing: Any, array: Any, offset: Any) -> Lowered:
    """Return the little-endian uint64 at `offset` of the byte array `array`."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = get_element_pointer(context, builder, signature, values)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, types.intp), generate_code


@intrinsic
def store_uint64(_typing: Any, array: Any, offset: Any, number: Any) -> Lowered:
    """Store `number` as a little-endian uint64 at `offset` of the byte array `array`."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = get_element_pointer(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.void(array, types.intp, types.uint64), generate_code


@intrinsic
def read_offsets(_typing: Any, array: Any, start: Any, template: Any) -> Lowered:
    """Return the int64 items `array[start:start + len(template)]` as a tuple."""
    tuple_type = types.UniTuple(types.intp, len(template))

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = get_element_pointer(context, builder, signature, values)
        items = [
            builder.load(builder.gep(pointer, [cgutils.intp_t(i)])) for i in range(len(template))
        ]
        return context.make_tuple(builder, tuple_type, items)

    return tuple_type(array, types.intp, template), generate_code
