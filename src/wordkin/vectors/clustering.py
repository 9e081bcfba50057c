"""Spherical k-means: clusters word vectors by cosine similarity."""

import numpy as np

from wordkin.arrays import Floats
from wordkin.jit.threads import create_blas_executor, split_range
from wordkin.vectors import matrices
from wordkin.vectors.normalized import NormalizedMatrix, normalize_vectors
from wordkin.vectors.search import RowIndices

_MAX_ITERATIONS = 100  # bounds the run time if the labels do not converge
_SCORES_PER_TASK = 1 << 18  # trades each thread's temporary memory against per-task overhead
_TOLERANCE = 1e-3  # fraction of labels that may change at convergence; lower needs more iterations
_TRIALS_PER_CENTROID = 24  # the standard 2 + log k often merged well-separated clusters
_MIN_SAMPLE_SIZE = 10_000  # rows for initialization; trades its time against missed small clusters


def cluster_rows(
    normalized: NormalizedMatrix, k: int, seed: int, threads: int | None
) -> RowIndices:
    """Return each row's cluster label, below `k`. Labels are numbered by first occurrence."""
    from scipy.sparse import csr_array

    row_count, generator = normalized.matrix.shape[0], np.random.default_rng(seed)
    sample_rows = np.sort(generator.permutation(row_count)[: max(_MIN_SAMPLE_SIZE, 10 * k)])
    centroids = _initialize_centroids(normalized.select_rows(sample_rows), k, generator)
    labels = np.full(row_count, -1)

    def assign_labels(rows: slice) -> RowIndices:
        return np.asarray((normalized.matrix[rows] @ centroid_columns).argmax(axis=1))

    chunks = split_range(row_count, _SCORES_PER_TASK // k + 1)
    with create_blas_executor(threads) as executor:
        for _ in range(_MAX_ITERATIONS):
            centroid_columns = np.ascontiguousarray(centroids.T)
            previous_labels, labels = labels, np.concatenate(executor.map(assign_labels, chunks))
            if np.count_nonzero(labels != previous_labels) <= _TOLERANCE * row_count:
                break
            membership = csr_array(
                (normalized.inverse_lengths, (labels, np.arange(row_count))), (k, row_count)
            )
            sums = matrices.to_dense(membership @ normalized.matrix)
            centroids = np.where(
                sums.any(axis=1, keepdims=True), normalize_vectors(sums), centroids
            )
    _, first_rows, labels = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[labels]


def _initialize_centroids(
    sample: NormalizedMatrix, k: int, generator: np.random.Generator
) -> Floats:
    """Select `k` rows of `sample` by greedy k-means++: draw candidates in proportion to their
    cosine distance from the nearest centroid, and keep the one that minimizes the distance sum."""
    distances = np.where(sample.inverse_lengths > 0, 2.0, 0.0)
    centroid_rows = []
    for _ in range(k):
        weights = distances + 1e-12
        candidates = generator.choice(len(weights), _TRIALS_PER_CENTROID, p=weights / weights.sum())
        new_distances = np.minimum(
            distances, np.maximum(1 - sample.compute_cosines(sample[candidates]), 0)
        )
        best_index = new_distances.sum(axis=1).argmin()
        centroid_rows.append(candidates[best_index])
        distances = new_distances[best_index]
    return sample[np.array(centroid_rows)]
