"""Cosine similarities and analogy scores, computed without a normalized copy of the matrix."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats
from wordkin.jit.forking import get_fork_guard
from wordkin.vectors import matrices
from wordkin.vectors.matrices import Matrix

AnalogyMethod = Literal["add", "mul"]

_COSMUL_EPSILON = 1e-6  # prevents division by zero in 3CosMul; the value matches gensim's


@dataclass(frozen=True)
class NormalizedMatrix:
    """A view of `matrix` whose rows are scaled to unit length on access."""

    matrix: Matrix
    inverse_lengths: Floats
    """0 for a zero row, so its cosine with any vector is 0."""

    def __getitem__(self, rows: Any) -> Floats:
        """Return the dense unit vectors of `rows`, a slice or an index array."""
        selected = self.matrix[rows]
        if matrices.is_sparse(selected):
            # Column-major, which is the operand layout of SciPy's sparse product.
            selected = matrices.to_dense(selected.T.tocsr()).T
        return np.asarray(selected * self.inverse_lengths[rows, None])

    def select_rows(self, rows: Any) -> NormalizedMatrix:
        return NormalizedMatrix(self.matrix[rows], self.inverse_lengths[rows])

    def compute_cosines(self, unit_vectors: Floats, rows: slice | None = None) -> Floats:
        """Return the cosines of `unit_vectors` (1-D or 2-D) with `rows`, or with all rows."""
        selected = self if rows is None else self.select_rows(rows)
        is_dense = not matrices.is_sparse(self.matrix)
        with get_fork_guard():
            if unit_vectors.ndim == 2 and len(unit_vectors) > unit_vectors.shape[1] and is_dense:
                # With more queries than dimensions, the rows are cheaper to scale than the product.
                return np.asarray(unit_vectors @ selected[:].T)
            products = np.asarray(unit_vectors @ selected.matrix.T)
        products *= selected.inverse_lengths
        return products


def normalize_vectors(vectors: Floats) -> Floats:
    """Scale `vectors` to unit length along the last axis. A zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def compute_analogy_scores(
    cosines: Floats, questions: NDArray[np.intp], method: AnalogyMethod
) -> Floats:
    """Return Levy and Goldberg's score of each x in "a is to b as c is to x", a row per question.

    `cosines` has a column for each x. Each row of `questions` has its row indices for a, b and c.
    """
    pairs, pair_indices = np.unique(
        questions[:, 0] * len(cosines) + questions[:, 1], return_inverse=True
    )
    (a, b), c = np.divmod(pairs, len(cosines)), questions[:, 2]
    if method == "add":
        scores = (cosines[b] - cosines[a])[pair_indices]
        scores += cosines[c]
    else:
        rescaled = _rescale_cosines(cosines)
        scores = (rescaled[b] / (rescaled[a] + _COSMUL_EPSILON))[pair_indices]
        scores *= rescaled[c]
    return np.asarray(scores)


def compute_cosmul_scores(positive: Floats, negative: Floats) -> Floats:
    """Return one query's 3CosMul scores. `positive` and `negative` have a cosine row per term."""
    numerator = _rescale_cosines(positive).prod(axis=0)
    return np.asarray(numerator / (_rescale_cosines(negative).prod(axis=0) + _COSMUL_EPSILON))


def _rescale_cosines(cosines: Floats) -> Floats:
    """Map `cosines` from [-1, 1] to [0, 1]."""
    return np.asarray(np.maximum(1 + cosines, 0) / 2)
