"""A permutation test for text in which a word says nothing about its neighbour.

The training loss cannot show that, since enough epochs memorize any text.
"""

import numpy as np
from numpy.typing import NDArray

from wordkin.text.documents import AnyText, Documents

_SAMPLE_SIZES = 20_000, 4_000_000  # pairs; real text is told apart in the first, in milliseconds
_PERMUTATION_COUNT = 6  # each costs a sort of the sample
_MAX_DEVIATIONS = 10  # standard deviations; six permutations estimate them only roughly
_MIN_STATISTIC = 1000  # below it, too few pairs repeat by chance for the test to have power


def has_independent_words(text: AnyText) -> bool:
    return all(text.map_shards(_is_shard_independent))


def _is_shard_independent(text: Documents) -> bool:
    random = np.random.default_rng(0)
    for size in _SAMPLE_SIZES:
        positions = random.choice(
            text.token_count, min(size, text.token_count), replace=False, shuffle=False
        )
        positions.sort()
        stops = text.offsets[np.searchsorted(text.offsets, positions, side="right")]
        positions = positions[positions + 1 < stops]
        first_words = text.ids[positions].astype(np.int64) << 32
        second_words = text.ids[positions + 1]
        null_statistics = [
            _compute_statistic(first_words | random.permutation(second_words))
            for _ in range(_PERMUTATION_COUNT)
        ]
        deviation = abs(_compute_statistic(first_words | second_words) - np.mean(null_statistics))
        if deviation > _MAX_DEVIATIONS * max(float(np.std(null_statistics)), 1):
            return False
    # If no permutation changes the statistic, as with one repeated pair, the test says nothing.
    return bool(np.mean(null_statistics) >= _MIN_STATISTIC and np.ptp(null_statistics) > 0)


def _compute_statistic(pairs: NDArray[np.int64]) -> float:
    """Return the sum of c log c over the pair counts c: mutual information, but for constants."""
    counts = np.unique(pairs, return_counts=True)[1]
    return float(np.sum(counts * np.log(counts)))
