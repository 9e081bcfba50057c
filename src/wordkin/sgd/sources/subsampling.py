"""The subsampling of frequent words."""

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Doubles


def compute_keep_probabilities(counts: NDArray[np.int64], sample: float) -> Doubles:
    """A word of frequency f is kept with probability (sqrt(f / sample) + 1) * sample / f."""
    if sample == 0:
        return np.ones(len(counts))
    ratios = counts / (counts.sum() * sample)
    return np.asarray(np.minimum(1.0, (np.sqrt(ratios) + 1) / ratios))
