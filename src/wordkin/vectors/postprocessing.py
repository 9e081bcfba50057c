"""Post-processing of vectors: centring, removal of the top principal components, and whitening."""

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats
from wordkin.jit.forking import get_fork_guard

# A fraction of the mean. A smaller variance is rounding error, which whitening would amplify.
_MIN_RELATIVE_VARIANCE = 1e-3


def apply_adjustment(vectors: Floats, adjustment: Floats) -> Floats:
    """Return (vectors - adjustment[0]) @ adjustment[1:], skipping a step whose rows are absent."""
    if len(adjustment) > 0:
        vectors = vectors - adjustment[0]
    with get_fork_guard():
        return vectors @ adjustment[1:] if len(adjustment) > 1 else vectors


def fit_adjustment(
    vectors: Floats, counts: NDArray[np.int64], center: bool, remove_top: int, whiten: float
) -> Floats:
    """Return the rows for `apply_adjustment`: none, the mean, or the mean and a linear map."""
    mean = vectors.mean(axis=0, dtype=np.float64) * (center or remove_top > 0)
    if not remove_top and not whiten:
        return np.array([mean], np.float32)[: int(center)]
    residuals = vectors - mean.astype(np.float32)
    transform: NDArray[np.floating] = np.eye(len(mean), dtype=np.float32)
    if remove_top:
        top_components = np.linalg.eigh(residuals.T @ residuals)[1][:, -remove_top:]
        transform -= top_components @ top_components.T
        residuals = residuals @ transform
    if whiten:
        # Weight the covariance by sqrt(count), or the many rare words would dominate it.
        residuals *= (counts**0.25).astype(np.float32)[:, None]
        variances, components = np.linalg.eigh(residuals.T @ residuals)
        scales = np.maximum(variances / variances.mean(), _MIN_RELATIVE_VARIANCE) ** (-whiten / 2)
        transform = transform @ (components * scales) @ components.T
    return np.vstack([mean, transform]).astype(np.float32)
