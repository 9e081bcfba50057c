"""Matrix products inside kernels, on SciPy's BLAS.

Unlike `np.dot`, `sgemm` accumulates into its output and accepts padded rows.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address

from wordkin.jit.compiler import Lowered, intrinsic
from wordkin.limits import require_scipy_blas


def get_sgemm_address() -> int:
    """Return the address of `sgemm`. It differs per process, so kernels take it as an argument."""
    require_scipy_blas()
    return int(get_cython_function_address("scipy.linalg.cython_blas", "sgemm"))


@intrinsic
def matmul(
    _typing: Any,
    sgemm: Any,
    shape: Any,
    a: Any,
    transpose_a: Any,
    b: Any,
    transpose_b: Any,
    c: Any,
    beta: Any,
) -> Lowered:
    """Compute `c = beta * c + a @ b` on the leading submatrices of C-ordered float32 matrices.

    `shape` is (rows, inner, columns). `transpose_a` and `transpose_b` transpose that operand first.
    """

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def to_pointer(value: Any) -> Any:
            return cgutils.alloca_once_value(builder, value)

        def pass_size(value: Any) -> Any:
            return to_pointer(builder.trunc(value, cgutils.int32_t))

        def pass_matrix(index: int) -> list[Any]:
            array = context.make_array(signature.args[index])(context, builder, values[index])
            return [array.data, pass_size(builder.extract_value(array.shape, 1))]

        def pass_transpose(index: int) -> Any:
            letters = (cgutils.int8_t(ord(letter)) for letter in "TN")
            return to_pointer(builder.select(values[index], *letters))

        rows, inner, columns = map(pass_size, cgutils.unpack_tuple(builder, values[1]))
        alpha_pointer, beta_pointer = to_pointer(ir.FloatType()(1.0)), to_pointer(values[7])
        # BLAS is column-major, so compute the transpose: c' = b' @ a'.
        arguments = [
            pass_transpose(5),
            pass_transpose(3),
            columns,
            rows,
            inner,
            alpha_pointer,
            *pass_matrix(4),
            *pass_matrix(2),
            beta_pointer,
            *pass_matrix(6),
        ]
        function_type = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.inttoptr(values[0], function_type.as_pointer()), arguments)

    shape_type, flag_type = types.UniTuple(types.intp, 3), types.boolean
    signature = types.void(types.intp, shape_type, a, flag_type, b, flag_type, c, types.float32)
    return signature, generate_code
