"""Register blocking: a long row is processed in blocks of adjacent columns held in registers."""

from typing import Any

from numba import types
from numba.core import cgutils

from wordkin.jit.compiler import Lowered, intrinsic
from wordkin.jit.simd import LANES

_MAX_REGISTERS = 8 if LANES == 16 else 5  # 3 blocks must fit in the 32 (AVX-512) or 16 registers

RegisterBlock = tuple[int, ...]
"""Only the length is used: the register count, which Numba treats as a compile-time constant."""


def choose_register_blocks(stride: int) -> tuple[RegisterBlock, RegisterBlock]:
    """Return (body, tail): a row of `stride` floats is zero or more body blocks, then the tail."""
    register_count = stride // LANES
    block_count = -(-register_count // _MAX_REGISTERS)
    block_size = -(-register_count // block_count)
    return (0,) * block_size, (0,) * (register_count - (block_count - 1) * block_size)


@intrinsic
def get_register_offsets(_typing: Any, block: Any) -> Lowered:
    """Return the column offsets of the registers of `block`, as constants for `load` or `store`."""
    tuple_type = types.UniTuple(types.intp, len(block))

    def generate_code(context: Any, builder: Any, *_: Any) -> Any:
        columns = [cgutils.intp_t(i * LANES) for i in range(len(block))]
        return context.make_tuple(builder, tuple_type, columns)

    return tuple_type(block), generate_code
