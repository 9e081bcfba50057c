"""Sampling from a discrete distribution in constant time, by Walker's alias method."""

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Doubles, Ids
from wordkin.jit.compiler import kernel
from wordkin.jit.random import generate_bits, sample_bernoulli, sample_integer, to_thresholds


class AliasSampler:
    """A draw picks a row (threshold, alias) of `table` uniformly, then its index or its alias."""

    def __init__(self, probabilities: Doubles) -> None:
        masses = probabilities * len(probabilities)
        aliases = np.arange(len(masses), dtype=np.uint32)
        _assign_aliases(masses, np.argsort(masses >= 1, kind="stable"), aliases)
        self.table = np.column_stack([to_thresholds(masses), aliases])

    def draw_samples(self, count: int, key: np.uint64) -> Ids:
        samples = np.empty(count, np.int32)
        _draw_samples(self.table, key, samples)
        return samples


@kernel
def _assign_aliases(masses: Doubles, order: NDArray[np.int64], aliases: NDArray[np.uint32]) -> None:
    """Fill each mass below 1 from a larger one, which joins the queue once it is below 1 too.
    `order` lists the small masses first."""
    donor = 0
    for recipient in range(len(masses)):
        while donor < len(masses) and masses[order[donor]] < 1:
            donor += 1
        if recipient >= donor or donor == len(masses):  # the rest are 1, except for rounding
            break
        aliases[order[recipient]] = order[donor]
        masses[order[donor]] -= 1 - masses[order[recipient]]


@kernel
def _draw_samples(table: NDArray[np.uint32], key: np.uint64, samples: Ids) -> None:
    for index in range(len(samples)):
        bits = generate_bits(key, index)
        row = np.uint32(sample_integer(bits, len(table)))
        alias = table[row, 1]
        samples[index] = alias + (row - alias) * sample_bernoulli(bits, table[row, 0])
