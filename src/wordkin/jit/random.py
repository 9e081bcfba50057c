"""Counter-based random numbers: a function of (key, counter), independent of partitioning."""

import numpy as np
from numpy.typing import NDArray

from wordkin.jit.compiler import inline_function, signed


@inline_function
def mix_bits(bits: np.uint64) -> np.uint64:
    """Apply the SplitMix64 finalizer: each input bit flips about half the output bits."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline_function
def generate_bits(key: np.uint64, counter: int) -> np.uint64:
    """Return output number `counter` of the SplitMix64 generator seeded with `key`."""
    return mix_bits(key + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15))


@inline_function
def sample_integer(bits: np.uint64, limit: int) -> int:
    """Return a uniform integer in [0, limit), from the high 32 bits of `bits`."""
    return signed(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@inline_function
def sample_bernoulli(bits: np.uint64, threshold: np.uint32) -> bool:
    """Return True with probability (threshold + 1) / 2^32, from the low 32 bits of `bits`."""
    return bool(np.uint32(bits) <= threshold)


def to_thresholds(probabilities: NDArray[np.float64]) -> NDArray[np.uint32]:
    """Convert `probabilities` to thresholds for `sample_bernoulli`."""
    scaled: NDArray[np.float64] = np.clip(np.ceil(probabilities * 2.0**32) - 1, 0, 2**32 - 1)
    return scaled.astype(np.uint32)
