"""SIMD registers as values in a kernel.

A `SimdVector` is a small float32 matrix held in registers: one register per row, `LANES` columns.
`+ - * /` are elementwise; as in NumPy, a scalar or a one-row vector is broadcast to every row.
Each operation is unrolled for the row count, and LLVM selects the CPU's instructions.

Arrays are addressed by flat offset, without bounds checks.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import cycle
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from wordkin.jit.compiler import Lowered, intrinsic


def _has_avx512() -> bool:
    features = numba.config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return "+avx512f" in features


LANES = 16 if _has_avx512() else 8  # float32 values in a 512-bit or 256-bit register

_INT = ir.IntType(32)
_REGISTER = ir.VectorType(ir.FloatType(), LANES)
_INT_REGISTER = ir.VectorType(_INT, LANES)
_FAST_MATH_FLAGS = ("contract", "reassoc", "nsz")  # allows fused multiply-add

SimdVector = Any  # the annotation for values of `SimdVectorType`


class SimdVectorType(types.Type):  # type: ignore[misc]
    def __init__(self, row_count: int) -> None:
        self.row_count = row_count
        super().__init__(name=f"SimdVector({row_count})")


@register_model(SimdVectorType)
class _SimdVectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector_type: SimdVectorType) -> None:
        super().__init__(manager, vector_type, ir.ArrayType(_REGISTER, vector_type.row_count))


_ONE_ROW_TYPE = SimdVectorType(1)


def _emit_shuffle(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, _INT_REGISTER(list(lanes)))


def broadcast_scalar(builder: Any, vector_type: Any, scalar: Any) -> Any:
    """Emit an LLVM vector of `vector_type` with `scalar` in every lane."""
    vector = builder.insert_element(vector_type(None), scalar, _INT(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, vector_type.count)(None))


def _to_registers(context: Any, builder: Any, value_type: Any, value: Any) -> list[Any]:
    if isinstance(value_type, SimdVectorType):
        return list(cgutils.unpack_tuple(builder, value, value_type.row_count))
    return [
        broadcast_scalar(
            builder, _REGISTER, context.cast(builder, value, value_type, types.float32)
        )
    ]


def disable_unrolling(builder: Any) -> None:
    """Prevent LLVM from unrolling the enclosing loop.

    SIMD loops have few iterations, so the remainder loop costs more than unrolling saves.
    LLVM does not unroll a loop that contains a convergent call.
    """
    empty_call = builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
    for attribute in ("convergent", "readnone"):
        empty_call.attributes.add(attribute)


def _emit_addresses(context: Any, builder: Any, argument_types: Any, values: Any) -> list[Any]:
    """Emit a pointer per row for the arguments (array, row offset or tuple of offsets, column)."""
    disable_unrolling(builder)
    (array_type, rows_type, column_type), (array, rows, column) = argument_types[:3], values[:3]
    data = context.make_array(array_type)(context, builder, array).data
    column = context.cast(builder, column, column_type, types.intp)
    if isinstance(rows_type, types.UniTuple):
        offsets = cgutils.unpack_tuple(builder, rows)
    else:
        offsets = [context.cast(builder, rows, rows_type, types.intp)]
    starts = [builder.gep(data, [offset]) for offset in offsets]
    pointer_type = ir.VectorType(context.get_data_type(array_type.dtype), LANES).as_pointer()
    return [builder.bitcast(builder.gep(start, [column]), pointer_type) for start in starts]


def _infer_vector_type(rows: Any) -> SimdVectorType:
    return SimdVectorType(len(rows) if isinstance(rows, types.UniTuple) else 1)


def _register_elementwise(
    function: Callable[..., Any], arity: int, emit: Callable[..., Any]
) -> None:
    """Overload `function` for SIMD vectors; `emit` generates the code for one register."""

    def infer_type(*argument_types: Any) -> SimdVectorType | None:
        row_counts = [
            value_type.row_count
            for value_type in argument_types
            if isinstance(value_type, SimdVectorType)
        ]
        return SimdVectorType(max(row_counts)) if row_counts else None

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [
            _to_registers(context, builder, *typed_value)
            for typed_value in zip(signature.args, values, strict=True)
        ]
        rows = range(signature.return_type.row_count)
        results = [
            emit(builder, *(operand[row % len(operand)] for operand in operands)) for row in rows
        ]
        return cgutils.pack_array(builder, results)

    typer = (lambda x: infer_type(x)) if arity == 1 else (lambda x, y: infer_type(x, y))
    type_callable(function)(lambda _context: typer)
    lower_builtin(function, *[SimdVectorType] * arity)(generate_code)
    if arity == 2:
        lower_builtin(function, SimdVectorType, types.Number)(generate_code)
        lower_builtin(function, types.Number, SimdVectorType)(generate_code)


def _create_emitter(instruction: str) -> Callable[..., Any]:
    return lambda builder, x, y: getattr(builder, instruction)(x, y, flags=_FAST_MATH_FLAGS)


def _emit_call(name: str, builder: Any, *registers: Any) -> Any:
    function_type = ir.FunctionType(_REGISTER, [_REGISTER] * len(registers))
    function = cgutils.get_or_insert_function(
        builder.module, function_type, f"llvm.{name}.v{LANES}f32"
    )
    return builder.call(function, registers)


def _emit_maximum(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", x, y), y, x)


_emit_add = _create_emitter("fadd")
_register_elementwise(operator.add, 2, _emit_add)
_register_elementwise(operator.iadd, 2, _emit_add)
_register_elementwise(operator.sub, 2, _create_emitter("fsub"))
_register_elementwise(operator.mul, 2, _create_emitter("fmul"))
_register_elementwise(operator.truediv, 2, _create_emitter("fdiv"))
_register_elementwise(operator.neg, 1, lambda builder, x: builder.fneg(x))
_register_elementwise(abs, 1, partial(_emit_call, "fabs"))


def maximum(x: SimdVector, y: SimdVector) -> SimdVector:
    """Return the elementwise maximum. A NaN in `x` propagates."""


_register_elementwise(maximum, 2, _emit_maximum)


def _emit_exp_nonpositive(builder: Any, x: Any) -> Any:
    def to_constant(scalar: float) -> Any:
        return _REGISTER([scalar] * LANES)

    # e^x = 2^n * 2^f with integer n and |f| <= 1/2. Adding 1.5 * 2^23 leaves n in the low bits.
    # Clamping x to -40 keeps products of the result out of the slow subnormal range.
    power = builder.fmul(
        _emit_maximum(builder, x, to_constant(-40.0)), to_constant(1.4426950408889634)
    )
    strict_flags = ("nsz",)  # without flags Numba adds its own, and LLVM would cancel the rounding
    rounded = builder.fadd(power, to_constant(1.5 * 2**23), flags=strict_flags)
    integer_part = builder.fsub(rounded, to_constant(1.5 * 2**23), flags=strict_flags)
    fraction = builder.fsub(power, integer_part, flags=strict_flags)
    value = to_constant(0.00956052)  # a minimax polynomial for 2^f
    for coefficient in (0.05591712, 0.24024982, 0.69312196, 0.99999919):
        value = _emit_call("fmuladd", builder, value, fraction, to_constant(coefficient))
    exponent = builder.shl(builder.bitcast(rounded, _INT_REGISTER), _INT_REGISTER([23] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(value, _INT_REGISTER), exponent), _REGISTER)


def exp_nonpositive(x: SimdVector) -> SimdVector:
    """Return e^x for x <= 0, with a relative error within 4e-6. `x` is clamped to at least -40."""


_register_elementwise(exp_nonpositive, 1, _emit_exp_nonpositive)


@intrinsic
def select_if_negative(_typing: Any, test: Any, if_true: Any, if_false: Any) -> Lowered:
    """Select `if_true` in the lanes where the one-row vector `test` is < 0, else `if_false`."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (x,), (true_lanes,), (false_lanes,) = [
            _to_registers(context, builder, *typed_value)
            for typed_value in zip(signature.args, values, strict=True)
        ]
        selected = builder.select(
            builder.fcmp_ordered("<", x, _REGISTER(None)), true_lanes, false_lanes
        )
        return cgutils.pack_array(builder, [selected])

    return _ONE_ROW_TYPE(test, if_true, if_false), generate_code


@intrinsic
def zeros(_typing: Any, rows: Any) -> Lowered:
    """Return a zero vector with one row per offset in `rows`, as `load` does."""
    vector_type = _infer_vector_type(rows)
    return vector_type(rows), lambda context, *_: context.get_constant_null(vector_type)


@intrinsic
def load(_typing: Any, array: Any, rows: Any, column: Any) -> Lowered:
    """Load `array[row + column :][:LANES]` for each offset in `rows`, a tuple or one integer.

    Integer arrays are converted to float32.
    """

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _emit_addresses(context, builder, signature.args, values)
        registers = [builder.load(address, align=1) for address in addresses]
        if isinstance(array.dtype, types.Integer):
            registers = [builder.sitofp(register, _REGISTER) for register in registers]
        return cgutils.pack_array(builder, registers)

    return _infer_vector_type(rows)(array, rows, column), generate_code


def _define_store(accumulate: bool) -> Any:
    def write_vector(_typing: Any, array: Any, rows: Any, column: Any, vector: Any) -> Lowered:
        def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
            addresses = _emit_addresses(context, builder, signature.args, values)
            for address, row in zip(
                addresses, cycle(_to_registers(context, builder, vector, values[3]))
            ):
                stored = (
                    _emit_add(builder, builder.load(address, align=4), row) if accumulate else row
                )
                builder.store(stored, address, align=4)

        return types.void(array, rows, column, vector), generate_code

    return intrinsic(write_vector)


store = _define_store(accumulate=False)
"""The inverse of `load`: `store(array, rows, column, vector)`."""

add_to = _define_store(accumulate=True)
"""Like `store`, but accumulates. Rows are updated in order, so a duplicate offset gets both."""


@intrinsic
def load_broadcast(_typing: Any, array: Any, start: Any, rows: Any) -> Lowered:
    """Return a vector of `len(rows)` rows, whose row i has `array[start + i]` in every lane."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.gep(
            context.make_array(array)(context, builder, values[0]).data, [values[1]]
        )
        scalars = [builder.load(builder.gep(first, [_INT(i)])) for i in range(len(rows))]
        return cgutils.pack_array(
            builder, [broadcast_scalar(builder, _REGISTER, scalar) for scalar in scalars]
        )

    return _infer_vector_type(rows)(array, types.intp, rows), generate_code


@intrinsic
def sum_rows(_typing: Any, vector: Any) -> Lowered:
    """Return the one-row vector that is the sum of the rows of `vector`."""

    def generate_code(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        rows = _to_registers(context, builder, vector, values[0])
        return cgutils.pack_array(builder, [reduce(partial(_emit_add, builder), rows)])

    return _ONE_ROW_TYPE(vector), generate_code


@intrinsic
def sum_lanes(_typing: Any, vector: Any) -> Lowered:
    """Return a one-row vector whose lane i is the sum of row i. Extra lanes hold duplicates."""

    def generate_code(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        # A transposing tree: each level adds the even lanes of two registers to their odd lanes.
        rows = _to_registers(context, builder, vector, values[0])
        for _ in range(LANES.bit_length() - 1):
            pairs = zip(rows[::2], [*rows[1::2], rows[-1]], strict=False)
            rows = [
                builder.fadd(
                    *(_emit_shuffle(builder, x, y, range(i, 2 * LANES, 2)) for i in (0, 1))
                )
                for x, y in pairs
            ]
        return cgutils.pack_array(builder, rows)

    return _ONE_ROW_TYPE(vector), generate_code


def _define_reduction(combine: Callable[..., Any]) -> Any:
    def reduce_lanes(_typing: Any, vector: Any) -> Lowered:
        def generate_code(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            (row,) = _to_registers(context, builder, vector, values[0])
            for bit in range(LANES.bit_length() - 1):
                partners = [lane ^ 1 << bit for lane in range(LANES)]
                row = combine(builder, row, _emit_shuffle(builder, row, row, partners))
            return builder.extract_element(row, _INT(0))

        return types.float32(vector), generate_code

    return intrinsic(reduce_lanes)


reduce_sum = _define_reduction(_emit_add)
"""Return the sum of the lanes of a one-row vector, as a scalar."""

reduce_max = _define_reduction(_emit_maximum)
"""Return the maximum of the lanes of a one-row vector, as a scalar."""
