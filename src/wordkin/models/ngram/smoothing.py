"""Conversion of counts to probabilities. All three smoothing methods use one formula,

    P(w | h) = (a(h w) - D(a(h w))) / (A + prior) + backoff(h) P(w | h without its first word)
    backoff(h) = (Σ_w D(a(h w)) + prior) / (A + prior), where A = Σ_w a(h w),

whose base case is the uniform distribution. They differ in the adjusted counts a, the discounts D
and `prior`, the total pseudocount of add-k smoothing.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats, Ids
from wordkin.jit.compiler import kernel, unsigned
from wordkin.jit.counting_sort import count_keys, split_groups
from wordkin.jit.threads import ParallelExecutor, split_range
from wordkin.models.ngram.counting import LevelCounts
from wordkin.models.ngram.options import NgramSettings
from wordkin.models.ngram.trie import START, Level, build_top_level

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)  # the defaults of KenLM's `lmplz --discount_fallback`

_CHUNK_SIZE = 1 << 17  # n-grams per task; trades load balance against scheduling overhead


class SmoothingResult(NamedTuple):
    levels: list[Level]
    discounts: list[list[float]]
    """For each order, the discounts for a count of 1, of 2, and of 3 or more."""
    fallback_orders: list[int]
    """The orders whose discounts could not be estimated."""


def smooth_counts(
    level_counts: list[LevelCounts], settings: NgramSettings, pool: ParallelExecutor
) -> SmoothingResult:
    """Return the smoothed trie. Empties `level_counts`, so that each level's memory is released."""
    outcome_count = len(level_counts[0].words) - 1  # every word except <s>
    prior = settings.k * outcome_count if settings.smoothing == "add-k" else 0.0
    estimates = pool.map(
        lambda index: _adjust_counts(level_counts, index, settings), range(len(level_counts))[::-1]
    )[::-1]
    discounts = [list(estimate or FALLBACK_DISCOUNTS) for estimate in estimates]

    # The root is the empty history, whose children are all unigrams.
    words, probabilities = np.zeros(1, np.int32), np.array([1 / outcome_count], np.float32)
    children, levels = np.array([0, outcome_count + 1], np.int32), []
    for level_discounts in discounts:
        level = level_counts.pop(0)
        interpolated, backoffs = _interpolate_level(
            level, children, probabilities, level_discounts, prior, pool
        )
        levels.append(
            Level(words, _apply_log10(probabilities, pool), _apply_log10(backoffs, pool), children)
        )
        words, probabilities, children = level.words, interpolated, level.children
    levels.append(build_top_level(words, _apply_log10(probabilities, pool)))
    fallback_orders = [order for order, estimate in enumerate(estimates, 1) if estimate is None]
    return SmoothingResult(
        [level.freeze_arrays() for level in levels[1:]], discounts, fallback_orders
    )


def _adjust_counts(
    level_counts: list[LevelCounts], index: int, settings: NgramSettings
) -> tuple[float, ...] | None:
    """Adjust the counts of `level_counts[index]` in place, and return that level's discounts."""
    level = level_counts[index]
    # The highest order keeps its raw counts, as do the n-grams that start with <s>.
    if index + 1 < len(level_counts) and settings.smoothing != "none":
        level.counts[level.initial_count :] = 0
        if settings.smoothing == "kneser-ney":  # the number of distinct preceding words
            count_keys(level_counts[index + 1].suffixes, level.counts)
    return _estimate_discounts(level.counts) if settings.smoothing == "kneser-ney" else (0.0,) * 3


def _estimate_discounts(counts: Ids) -> tuple[float, ...] | None:
    """Return Chen and Goodman's estimates from the histogram of `counts`, or None if they are
    undefined or not positive."""
    histogram = {count: int(np.count_nonzero(counts == count)) for count in (1, 2, 3, 4)}
    if not (histogram[1] and histogram[2] and histogram[3]):
        return None
    ratio = histogram[1] / (histogram[1] + 2 * histogram[2])
    discounts = tuple(c - (c + 1) * ratio * histogram[c + 1] / histogram[c] for c in (1, 2, 3))
    return discounts if min(discounts) > 0 else None


def _interpolate_level(
    level: LevelCounts,
    children: Ids,
    lower: Floats,
    discounts: list[float],
    prior: float,
    pool: ParallelExecutor,
) -> tuple[Floats, Floats]:
    """Return the probabilities of `level` and the backoffs of its histories. `children` and
    `lower` are the child offsets and the probabilities of the previous level."""
    probabilities = np.empty(len(level.words), np.float32)
    backoffs = np.empty(len(children) - 1, np.float32)
    discount_by_count = np.array([0, *discounts], np.float64)

    def interpolate_chunk(histories: slice) -> None:
        offsets = children[histories.start : histories.stop + 1]
        ngrams = slice(offsets[0], offsets[-1])
        lower.take(level.suffixes[ngrams], out=probabilities[ngrams], mode="clip")
        _interpolate_histories(
            offsets, level.counts, discount_by_count, prior, probabilities, backoffs[histories]
        )

    pool.map(interpolate_chunk, split_groups(children, _CHUNK_SIZE))
    if len(level.words) and level.words[0] == START:
        probabilities[0] = 0  # <s> is never predicted
    return probabilities, backoffs


def _apply_log10(values: Floats, pool: ParallelExecutor) -> Floats:
    """Replace `values` by their logarithms in place, and return the array."""

    def convert_chunk(chunk: slice) -> None:
        with np.errstate(divide="ignore"):
            np.log10(values[chunk], out=values[chunk])

    pool.map(convert_chunk, split_range(len(values), 4 * _CHUNK_SIZE))
    return values


@kernel
def _interpolate_histories(
    children: Ids,
    counts: Ids,
    discounts: NDArray[np.float64],
    prior: float,
    probabilities: Floats,
    backoffs: Floats,
) -> None:
    """Fill `probabilities` and `backoffs`. On entry, `probabilities` has the lower order's."""
    for history in range(len(backoffs)):
        ngrams = range(unsigned(children[history]), unsigned(children[history + 1]))
        total = reserved = prior
        for ngram in ngrams:
            total += counts[ngram]
            reserved += discounts[unsigned(min(counts[ngram], 3))]
        backoffs[history] = reserved / total if total > 0 else 1
        for ngram in ngrams:
            discounted = counts[ngram] - discounts[unsigned(min(counts[ngram], 3))]
            probabilities[ngram] = min((discounted + reserved * probabilities[ngram]) / total, 1)
