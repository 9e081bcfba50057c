"""Operations on a dense or sparse matrix. SciPy is imported only for a sparse one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats
from wordkin.errors import InputError
from wordkin.io.schema import StoredFile
from wordkin.io.validation import require_indices, require_offsets, require_valid

Matrix = Any  # a float32 NumPy array, or a SciPy `csr_array`

_MAX_DENSE_ELEMENTS = 100_000_000  # 400 MB of float32; bounds the memory of an implicit conversion


def is_sparse(matrix: object) -> bool:
    return hasattr(matrix, "tocsr")


def to_read_only(matrix: Any) -> Matrix:
    """Return `matrix` as read-only float32. It is copied unless it already is."""
    if not is_sparse(matrix):
        is_read_only = isinstance(matrix, np.ndarray) and not matrix.flags.writeable
        result = np.array(matrix, np.float32, copy=None if is_read_only else True)
        result.flags.writeable = False
        return result
    from scipy.sparse import csr_array

    csr = matrix.tocsr()
    sparse = csr_array(csr, dtype=np.float32, copy=csr.data.flags.writeable)
    sparse.sum_duplicates()
    sparse.data.flags.writeable = False
    return sparse


def to_dense(matrix: Matrix) -> NDArray[Any]:
    if not is_sparse(matrix):
        return np.asarray(matrix)
    row_count, column_count = matrix.shape
    if row_count * column_count > _MAX_DENSE_ELEMENTS:
        raise InputError(
            f"The sparse matrix of {row_count:,} by {column_count:,} is too large to make dense "
            f"(the limit is {_MAX_DENSE_ELEMENTS:,} elements); keep it sparse, as the .wk format "
            "does, or reduce it with svd."
        )
    return np.asarray(matrix.toarray())


def get_row(matrix: Matrix, index: int) -> Floats:
    return np.asarray(to_dense(matrix[index : index + 1])[0])


def compute_row_lengths(matrix: Matrix) -> Floats:
    squares = matrix.power(2).sum(1) if is_sparse(matrix) else np.einsum("ij,ij->i", matrix, matrix)
    return np.asarray(np.sqrt(squares))


def require_finite_rows(words: Sequence[object], matrix: Floats, source: str) -> None:
    """Raise if `matrix` contains NaN or infinity. The message names `source` and the word."""
    if matrix.size and not np.isfinite([matrix.min(), matrix.max()]).all():
        word = words[int(np.argmin(np.isfinite(matrix).all(axis=1)))]
        raise InputError(f"{source}: the vector of {word!r} is not finite; training diverged.")


def to_arrays(matrix: Matrix) -> dict[str, NDArray[Any]]:
    if not is_sparse(matrix):
        return {"vectors": matrix}
    shape = np.array(matrix.shape, np.int64)
    return {
        "shape": shape,
        "starts": matrix.indptr,
        "columns": matrix.indices,
        "values": matrix.data,
    }


def decode_matrix(stored: StoredFile) -> Matrix:
    arrays, row_count = stored.arrays, len(stored.words)
    if "vectors" in arrays or "shape" not in arrays:
        return stored.get_array("vectors", row_count, None)
    from scipy.sparse import csr_array

    # SciPy's products do not check bounds, and its format check skips a matrix with no values.
    shape = tuple(stored.get_array("shape", 2).tolist())
    require_valid(shape[0] == row_count and 0 < shape[1] < 2**31, f"shape is {shape}")
    values = stored.get_array("values", None)
    columns = stored.get_array("columns", len(values))
    offsets = stored.get_array("starts", row_count + 1)
    is_same_type = offsets.dtype == columns.dtype
    require_valid(is_same_type, f"starts is {offsets.dtype}, expected {columns.dtype}")
    require_indices("columns", columns, shape[1])
    require_offsets("starts", offsets, len(values))
    return csr_array((values, columns, offsets), shape=shape)
