"""Truncated SVD and PCA of a count matrix."""

import logging
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_array, csr_array

from wordkin.arrays import Doubles, Floats
from wordkin.counts.lanczos import TOLERANCE, compute_partial_svd
from wordkin.counts.options import DEFAULT_DIM, MAX_DIM, FactorizationOptions
from wordkin.counts.products import LinearOperator
from wordkin.counts.row_blocks import compute_row_sums
from wordkin.errors import InputError
from wordkin.jit.memory import allocate_padded_matrix
from wordkin.jit.threads import ParallelExecutor, create_blas_executor
from wordkin.limits import require_memory, require_scipy_blas

_logger = logging.getLogger(__name__)

_RELATIVE_ROUNDOFF = 2e-7  # float32 rounding error, as a fraction of the Frobenius norm
_ZERO_THRESHOLD = 5  # a singular value up to this multiple of the roundoff is rounding error
_MAX_SOLVER_ERROR = 10 * TOLERANCE  # a vector with a lower relative norm may be only solver error


class Factors(NamedTuple):
    """X - mean ≈ U S V'. A component whose singular value is 0 has zero vectors."""

    row_vectors: Floats
    """U S"""
    singular_values: Doubles
    column_vectors: Floats
    """V S"""
    projected_mean: Floats
    """The mean row times V; zeros without centring."""
    sum_of_squares: float


def factorize_matrix(
    matrix: csr_array, settings: FactorizationOptions, threads: int | None
) -> Factors:
    if settings.dim is not None and settings.dim > min(matrix.shape):
        raise InputError(
            f"dim={settings.dim} is too large: a {matrix.shape[0]:,} by {matrix.shape[1]:,} matrix "
            f"has at most {min(matrix.shape):,} components; lower dim or omit it."
        )
    with create_blas_executor(threads) as pool:
        solver = _SvdSolver(matrix, settings.center, pool)
        if settings.variance is not None:
            factors = solver.build_factors(*_select_components(solver, settings.variance))
        else:
            values, vectors = solver.compute_components(
                settings.dim or min(DEFAULT_DIM, *matrix.shape)
            )
            rank = settings.dim or np.count_nonzero(values)
            factors = solver.build_factors(values[:rank], vectors[:, :rank])
    _logger.info("Factorized a %d x %d matrix: dim=%d", *matrix.shape, len(factors.singular_values))
    return factors


class _SvdSolver:
    """Solves on the tall orientation of the matrix, so that right vectors are the shorter ones."""

    def __init__(self, matrix: csr_array, center: bool, pool: ParallelExecutor) -> None:
        matrix = matrix.astype(np.float32, copy=False)
        transposed = matrix.T.tocsr()
        self.max_rank = min(*matrix.shape, MAX_DIM)
        self._pool = pool
        self._is_transposed = matrix.shape[0] < matrix.shape[1]
        self._squared_row_norms = compute_row_sums(
            transposed if self._is_transposed else matrix,
            lambda block: np.square(block.values, dtype=np.float64),
            pool.size,
        )
        self.sum_of_squares = float(self._squared_row_norms.sum())
        self._roundoff = _RELATIVE_ROUNDOFF * np.sqrt(self.sum_of_squares)
        self._mean = np.zeros(matrix.shape[1])
        operators = LinearOperator(matrix, None), LinearOperator(transposed, None)
        if center:
            ones = np.ones(matrix.shape[0])
            self._mean = compute_row_sums(transposed, lambda block: block.values, pool.size) / len(
                ones
            )
            self.sum_of_squares -= len(ones) * float(self._mean @ self._mean)
            operators = (
                LinearOperator(matrix, (ones, self._mean)),
                LinearOperator(transposed, (self._mean, ones)),
            )
        if self.sum_of_squares <= (_ZERO_THRESHOLD * self._roundoff) ** 2:
            raise _build_zero_matrix_error(is_centred=center and matrix.nnz > 0)
        self._tall, self._wide = operators[::-1] if self._is_transposed else operators

    def compute_components(self, rank: int) -> tuple[Doubles, Floats]:
        """Return the `rank` largest singular values and the tall matrix's right vectors."""
        row_count, column_count = self._tall.sparse.shape
        min_bytes = 4 * rank * (row_count + 3 * column_count)  # the factors and the Lanczos basis
        require_memory(
            min_bytes, f"An SVD of {rank:,} components", "lower dim or the vocabulary size"
        )
        values, vectors = compute_partial_svd(
            self._tall, self._wide, rank, self._roundoff, self._pool
        )
        return np.where(values > _ZERO_THRESHOLD * self._roundoff, values, 0), vectors

    def build_factors(self, values: Doubles, right: Floats) -> Factors:
        """Return the factors for singular `values` and `right` vectors. Overwrites `right`."""
        right *= values > 0
        # An empty column's entries are only rounding error. Centring makes an empty row of the
        # original matrix nonzero, but not an empty column.
        if self._tall.shift is None or not self._is_transposed:
            right[np.diff(self._wide.sparse.indptr) == 0] = 0
        block = allocate_padded_matrix(*right.shape)
        block[:, : len(values)] = right
        left = np.empty((len(self._squared_row_norms), len(values)), np.float32)
        self._tall.multiply_block(block, left, self._pool)
        if self._tall.shift is None:
            self._zero_disconnected_vectors(left, right)
        right *= values.astype(np.float32)
        rows, columns = (right, left) if self._is_transposed else (left, right)
        signs = np.where(rows.max(axis=0) < -rows.min(axis=0), -1, 1).astype(np.float32)
        rows *= signs
        columns *= signs
        mean = self._mean.astype(np.float32) @ columns * compute_scales(values, -1)
        return Factors(rows, values, columns, mean, self.sum_of_squares)

    def _zero_disconnected_vectors(self, left: Floats, right: Floats) -> None:
        """Zero the vectors of each connected subgraph of the row-column graph that has no
        component of its own. They contain only solver error, so their cosines are meaningless."""
        candidates = np.flatnonzero(
            _compute_squared_norms(left) < _MAX_SOLVER_ERROR**2 * self._squared_row_norms
        )
        if len(candidates) == 0:
            return
        require_scipy_blas()
        from scipy.sparse.csgraph import connected_components  # slow to import, rarely needed

        submatrix = self._tall.sparse[candidates]
        subgraph_count, labels = connected_components(
            block_array([[None, submatrix], [submatrix.T, None]])
        )
        row_labels, column_labels = np.split(labels, [len(candidates)])
        column_degrees = np.diff(self._wide.sparse.indptr)
        has_external_edge = (
            np.bincount(submatrix.indices, minlength=len(column_degrees)) < column_degrees
        )
        column_weights = _compute_squared_norms(right) + has_external_edge
        is_isolated = (
            np.bincount(column_labels, column_weights, subgraph_count) < _MAX_SOLVER_ERROR**2
        )
        left[candidates[is_isolated[row_labels]]] = right[is_isolated[column_labels]] = 0


def _compute_squared_norms(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def compute_scales(values: Doubles, power: float) -> Floats:
    """Return `values ** power`, with 0 where a value is 0."""
    return np.asarray(np.power(values, power, out=np.zeros_like(values), where=values > 0), "f")


def _select_components(solver: _SvdSolver, variance: float) -> tuple[Doubles, Floats]:
    """Return the fewest components whose explained fraction of the variance reaches `variance`."""
    rank, max_rank = min(DEFAULT_DIM, solver.max_rank), solver.max_rank
    required = variance - 1e-6  # keeps variance=1 attainable despite rounding error
    while True:
        values, vectors = solver.compute_components(rank)
        fractions = values**2 / solver.sum_of_squares
        if fractions.sum() >= required or values[-1] == 0:
            dim = min(np.searchsorted(fractions.cumsum(), required) + 1, np.count_nonzero(values))
            return values[:dim], vectors[:, :dim].copy()
        if rank == max_rank or fractions.sum() + (max_rank - rank) * fractions[-1] < required:
            raise InputError(
                f"variance={variance:g} requires over {MAX_DIM:,} components, the limit; "
                f"the first {rank:,} explain {fractions.sum():.2f}. Lower variance, or pass dim."
            )
        rank = min(2 * rank, max_rank)


def _build_zero_matrix_error(*, is_centred: bool) -> InputError:
    if is_centred:
        return InputError(
            "All rows of the matrix are equal, so the centred matrix is 0 and cannot be "
            "factorized; add text, or disable centring."
        )
    return InputError(
        "Every cell of the matrix is 0, so it cannot be factorized: no word has a context with a "
        "positive weight. Add text, put a complete sentence on each line, or use raw counts."
    )
