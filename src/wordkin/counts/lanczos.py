"""The largest singular values and their vectors, by block Lanczos bidiagonalization.

A V_j = U_(j-1) L_j' + U_j R_j and A' U_j = V_j R_j' + V_(j+1) L_(j+1) give A V = U B, and the SVD
of the small B gives that of A. Only V, on the shorter side, is kept and reorthogonalized. Unlike
a method on A'A this does not square the condition number, so float32 is sufficient.

The slices of work do not depend on the thread count, so results are bitwise reproducible.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Doubles, Floats
from wordkin.counts.products import BLOCK_WIDTH, LinearOperator
from wordkin.jit.memory import allocate_padded_matrix
from wordkin.jit.threads import ParallelExecutor, split_range

TOLERANCE = 1e-3  # max residual / singular value; a lower one costs more iterations

_SLICE_ROWS = 1 << 13  # per task; trades load balance against scheduling overhead
_DENSE_CHUNK_CELLS = 1 << 22  # densified at once; bounds temporary memory
_MAX_DENSE_MULTIPLICATIONS = 2e9  # up to here LAPACK is about as fast as Lanczos


def compute_partial_svd(
    tall: LinearOperator, wide: LinearOperator, rank: int, roundoff: float, pool: ParallelExecutor
) -> tuple[Doubles, Floats]:
    """Return the `rank` largest singular values of `tall`, and its right vectors as columns.
    `wide` is its transpose, and `roundoff` the magnitude of a product's rounding error."""
    row_count, column_count = tall.sparse.shape
    width = BLOCK_WIDTH
    while (
        row_count * column_count**2 > _MAX_DENSE_MULTIPLICATIONS
        and column_count > 2 * rank + 4 * width
    ):
        result = _BlockLanczos(tall, wide, width, roundoff, pool).compute_components(rank)
        if result is None:
            break
        if not _has_saturated_multiplicity(result[0], width, roundoff):
            return result
        width *= 4
    return _compute_dense_svd(tall, rank)


def _has_saturated_multiplicity(values: Doubles, width: int, roundoff: float) -> bool:
    """Return whether a value occurs `width` times and lower `values` follow it. Block Lanczos
    finds a multiplicity of at most `width`, and undetected copies would displace lower values."""
    first, last = values[: max(len(values) - width + 1, 0)], values[width - 1 :]
    margin = TOLERANCE / 10 * last + roundoff
    return bool(np.any((first - last <= margin) & (last - values[-1] > margin)))


def _compute_dense_svd(tall: LinearOperator, rank: int) -> tuple[Doubles, Floats]:
    row_count, column_count = tall.sparse.shape
    gram = np.zeros((column_count, column_count))
    for rows in split_range(row_count, max(_DENSE_CHUNK_CELLS // column_count, column_count)):
        dense = tall.densify_rows(rows)
        gram += dense.T @ dense
    values, vectors = _decompose_gram(gram)
    return values[:rank], vectors[:, :rank].astype(np.float32)


def _decompose_gram(gram: Doubles) -> tuple[Doubles, Doubles]:
    """Return the descending singular values of X and its right vectors, from `gram` = X'X."""
    eigenvalues, vectors = np.linalg.eigh(gram)
    return np.sqrt(np.maximum(eigenvalues[::-1], 0)), vectors[:, ::-1]


class _BlockLanczos:
    def __init__(
        self,
        tall: LinearOperator,
        wide: LinearOperator,
        width: int,
        roundoff: float,
        pool: ParallelExecutor,
    ) -> None:
        self._tall, self._wide, self._width = tall, wide, width
        self._roundoff, self._pool = roundoff, pool
        self._basis = np.empty((0, tall.sparse.shape[1]), np.float32)  # V', one row per vector

    def compute_components(self, rank: int) -> tuple[Doubles, Floats] | None:
        """Return the `rank` largest singular values and the right vectors, or None if the basis
        would span the full space before convergence."""
        (row_count, column_count), width, pool = self._tall.sparse.shape, self._width, self._pool
        u, previous_u, v, previous_v = (
            allocate_padded_matrix(n, width)
            for n in (row_count, row_count, column_count, column_count)
        )
        # An initial block in the row space keeps the entries of empty columns exactly zero.
        np.random.default_rng(0).standard_normal(dtype=np.float32, out=previous_u)
        self._wide.multiply_block(previous_u, v, pool)
        self._orthonormalize_block(v, previous_v, np.zeros((width, width)))
        bidiagonal, lower = np.zeros((0, 0)), np.zeros((width, width))
        next_check_size = max(2 * rank, rank + 2 * width)
        while len(self._basis) + 2 * width <= column_count:
            self._extend_basis(v)
            self._tall.multiply_block(v, u, pool)
            diagonal = self._orthonormalize_block(u, previous_u, lower.T)
            bidiagonal = np.pad(bidiagonal, (0, width))
            bidiagonal[-width:, -width:] = diagonal
            if len(bidiagonal) > width:
                bidiagonal[-2 * width : -width, -width:] = lower.T
            v, previous_v = previous_v, v
            self._wide.multiply_block(u, v, pool)
            lower = self._orthonormalize_block(v, previous_v, diagonal.T, reorthogonalize=True)
            u, previous_u = previous_u, u
            if len(bidiagonal) < next_check_size:
                continue
            next_check_size = len(bidiagonal) * 15 // 14  # a convergence check takes cubic time
            values, right = (
                array[..., :rank] for array in _decompose_gram(bidiagonal.T @ bidiagonal)
            )
            # |A'u - s v| = |L p|, where p = R q / s is the last block of B's left vector.
            residuals = np.linalg.norm(lower @ diagonal @ right[-width:], axis=0)
            max_residuals = (TOLERANCE * values + self._roundoff) * np.maximum(
                values, self._roundoff
            )
            if np.all(residuals <= max_residuals):
                return values, self._compute_ritz_vectors(right.astype(np.float32))
        return None

    def _extend_basis(self, block: Floats) -> None:
        self._basis.resize((len(self._basis) + self._width, len(block)), refcheck=False)
        new_rows = self._basis[-self._width :]
        self._pool.map(
            lambda chunk: np.copyto(new_rows[:, chunk], block[chunk].T), _split_rows(block)
        )

    def _compute_ritz_vectors(self, coefficients: Floats) -> Floats:
        """Return `V @ coefficients`. It overwrites the basis, because memory use peaks here."""
        basis, rank = self._basis, coefficients.shape[1]

        def multiply_chunk(chunk: slice) -> None:
            basis[:rank, chunk] = coefficients.T @ basis[:, chunk]

        self._pool.map(multiply_chunk, split_range(basis.shape[1], _SLICE_ROWS))
        basis.resize((rank, basis.shape[1]), refcheck=False)
        return np.ascontiguousarray(basis.T)

    def _orthonormalize_block(
        self,
        block: Floats,
        previous: Floats,
        coefficients: Doubles,
        *,
        reorthogonalize: bool = False,
    ) -> Doubles:
        """Overwrite `block` with Q and return R, where Q R = block - previous @ coefficients.
        `reorthogonalize` also projects out the basis. Directions that are only rounding error
        become zero columns of Q."""
        chunks, basis, pool = _split_rows(block), self._basis, self._pool
        projection = np.zeros((0, self._width), np.float32)

        def subtract_previous(chunk: slice) -> None:
            block[chunk] -= previous[chunk] @ coefficients.astype(np.float32)

        def project_and_compute_gram(chunk: slice) -> Doubles:
            if reorthogonalize:
                block[chunk] -= basis[:, chunk].T @ projection
            doubles = block[chunk].astype(np.float64)
            return doubles.T @ doubles

        def transform_chunk(chunk: slice) -> None:
            block[chunk] = block[chunk] @ transform

        pool.map(subtract_previous, chunks)
        r_factor, threshold = np.eye(self._width), self._roundoff
        while True:
            if reorthogonalize:
                projection = _sum_arrays(
                    pool.map(lambda chunk: basis[:, chunk] @ block[chunk], chunks)
                )
            norms, directions = _decompose_gram(
                _sum_arrays(pool.map(project_and_compute_gram, chunks))
            )
            is_nonzero = norms > threshold
            transform = (directions * is_nonzero / np.maximum(norms, threshold)).astype(np.float32)
            pool.map(transform_chunk, chunks)
            r_factor = (directions * norms * is_nonzero).T @ r_factor
            # Normalizing a short direction amplifies its rounding error; another pass removes it.
            min_norm = norms[is_nonzero].min(initial=np.inf)
            if norms[0] <= 30 * min_norm and np.linalg.norm(projection) <= min_norm:
                return r_factor
            threshold = 0.1  # the columns now have norm 1, unless they were rounding error


def _split_rows(block: Floats) -> list[slice]:
    return split_range(len(block), _SLICE_ROWS)


def _sum_arrays(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return np.asarray(np.sum(arrays, axis=0))
