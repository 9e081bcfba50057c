"""Two-dimensional projections of word vectors."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats
from wordkin.errors import import_optional
from wordkin.jit.forking import get_fork_guard
from wordkin.vectors.vectors import Vectors

ProjectionMethod = Literal["pca", "tsne"]
Points = NDArray[np.float64]

# The time of `compute_neighbour_layout` is linear in each of these.
_NEIGHBOUR_COUNT = 8  # attracting neighbours per word; more preserve larger-scale structure
_NEGATIVE_SAMPLES = 24  # repelling words per word and iteration; more separate clusters further
_ITERATIONS = 200  # more bring the layout closer to convergence


def project_vectors(unit_vectors: Floats, method: ProjectionMethod, seed: int) -> Points:
    """Project `unit_vectors` to 2-D by `method`. t-SNE falls back to PCA for degenerate input."""
    points = project_pca(unit_vectors)
    if method == "pca" or len(unit_vectors) < 4 or not points.any():
        return points
    tsne = import_optional("sklearn.manifold", "plot").TSNE(
        perplexity=min(30, (len(unit_vectors) - 1) / 3),
        init=points / points[:, 0].std() * 1e-4,
        early_exaggeration=4,
        learning_rate=max(len(unit_vectors) / 4, 5),  # the default, >= 50, scatters small inputs
        random_state=seed,
    )
    return np.asarray(tsne.fit_transform(unit_vectors), np.float64)


def project_pca(unit_vectors: Floats) -> Points:
    """Return the first two principal components, each with its largest magnitude positive."""
    centred = unit_vectors - unit_vectors.mean(axis=0, dtype=np.float64)
    with get_fork_guard():
        if len(centred) <= centred.shape[1]:
            eigenvalues, eigenvectors = np.linalg.eigh(centred @ centred.T)
            scores = eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))
        else:
            scores = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:]
    points = np.pad(scores, ((0, 0), (1, 0)))[:, :-3:-1]
    return np.asarray(points * np.where(points.max(axis=0) < -points.min(axis=0), -1, 1))


def compute_neighbour_layout(vectors: Vectors, threads: int | None) -> Points:
    """Return a UMAP-style force-directed layout of `vectors`: nearest neighbours attract, and
    random words repel. For thousands of words it is many times faster than t-SNE."""
    word_count, rng = len(vectors), np.random.default_rng(0)
    initial = project_pca(vectors.normalized_matrix[:]) + rng.normal(0, 1e-3, (word_count, 2))
    # Store each point as x + iy, so that it is a single array element.
    points = (initial @ [1, 1j] * 3 / np.abs(initial).max()).astype(np.complex64)
    neighbour_rows = (
        vectors.nearest_many(k=_NEIGHBOUR_COUNT, threads=threads).rows[:, : word_count - 1].T
    )
    for step_size in np.linspace(0.3, 0, _ITERATIONS, endpoint=False, dtype=np.float32):
        offsets = points[neighbour_rows] - points
        attractions = offsets / (1 + np.abs(offsets) ** 2)
        reactions = (
            np.bincount(neighbour_rows.ravel(), component.ravel(), word_count)
            for component in (attractions.real, attractions.imag)
        )
        force = attractions.sum(axis=0) - next(reactions) - 1j * next(reactions)
        shuffled = np.tile(points[rng.permutation(word_count)], 2)
        for shift in rng.integers(word_count, size=_NEGATIVE_SAMPLES):
            offsets = points - shuffled[shift : shift + word_count]
            squared_distances = np.abs(offsets) ** 2
            force += offsets * (2 / ((0.05 + squared_distances) * (1 + squared_distances)))
        points += step_size * force / np.maximum(np.abs(force) / 4, 1)
    return np.column_stack([points.real, points.imag]).astype(np.float64)
