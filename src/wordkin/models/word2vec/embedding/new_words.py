"""A new word among trained ones starts halfway to the mean of its known neighbours.

From a random start it would need far more occurrences, since the loss around it is already low.
At the mean itself, many new words would start alike, and a large update would separate them slowly.
"""

import operator
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Doubles, Floats
from wordkin.text.documents import AnyText, Documents

_WINDOW = 5  # neighbours on each side, as in word2vec.c; the mean is only a starting point
_MAX_OCCURRENCES = 1_000_000  # of all new words, sampled evenly; bounds the memory


def initialize_new_words(
    text: AnyText,
    is_new: NDArray[np.bool_],
    word_weights: Doubles,
    matrices: list[tuple[Floats, Floats]],
) -> None:
    """For each (source, target) of `matrices`, shift the new words' rows of target by their
    neighbours' rows of source. A neighbour has its `word_weights`, and a new one a zero row."""
    counts = reduce(operator.add, text.map_shards(_count_neighbours, is_new, word_weights))
    totals = counts.sum(axis=1)
    words = np.flatnonzero(totals)
    known_counts = counts[words].multiply(~is_new).tocsr()
    for source, target in matrices:
        target[words] += known_counts @ source / (2 * totals[words, None])


def _count_neighbours(text: Documents, is_new: NDArray[np.bool_], word_weights: Doubles) -> Any:
    from scipy.sparse import csr_array

    positions = np.flatnonzero(is_new[text.ids])
    positions = positions[:: len(positions) // _MAX_OCCURRENCES + 1, None]
    ends = np.searchsorted(text.offsets, positions, side="right")
    windows = positions + np.arange(-_WINDOW, _WINDOW + 1)
    in_document = (text.offsets[ends - 1] <= windows) & (windows < text.offsets[ends])
    words = text.ids[np.broadcast_to(positions, windows.shape)[in_document]]
    neighbours = text.ids[windows[in_document]]
    weights = word_weights.astype(np.float32)[neighbours] * (words != neighbours)
    return csr_array((weights, (words, neighbours)), shape=(len(is_new), len(is_new)))
