"""The probability of one unknown word, as opposed to <unk>, the class of all of them."""

import math
from collections.abc import Sequence

import numpy as np

from wordkin.models.ngram.trie import MARKERS, UNKNOWN, Level


def compute_unknown_penalty(levels: Sequence[Level]) -> float:
    """Return log10 of the number of words that <unk> represents, estimated as the ratio of its
    frequency to that of the rarest word. That is 0 if the training text had no <unk>."""
    log_frequencies = levels[0].log_probabilities
    if len(levels) > 1 and (log_frequencies[UNKNOWN:] == log_frequencies[UNKNOWN]).all():
        # Add-k's unigrams are uniform, so count each word's distinct histories instead.
        log_frequencies = np.log10(
            np.bincount(levels[-1].words, minlength=len(log_frequencies)).clip(1)
        )
    known = log_frequencies[len(MARKERS) :]
    min_log_frequency = known.min(initial=math.inf, where=np.isfinite(known))
    return max(0.0, float(log_frequencies[UNKNOWN]) - float(min_log_frequency))
