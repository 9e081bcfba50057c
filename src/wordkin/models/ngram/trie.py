"""A model's n-grams as a trie: a few sorted arrays for each order."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats, Ids
from wordkin.jit.compiler import inline_function, kernel, signed, unsigned
from wordkin.jit.memory import prefetch

MARKERS = ("<s>", "</s>", "<unk>")  # the first words of every model
START, END, UNKNOWN = range(3)
UNKNOWN_ALIAS = "<UNK>"  # other tools also treat this as <unk>
MISSING = -1

_BATCH_SIZE = 256  # interleaved searches; trades overlap of cache misses against cache use


class Level(NamedTuple):
    """The sorted n-grams of one order. N-gram i ends in `words[i]`, and its extensions in the next
    level have the indices `children[i]` to `children[i + 1]`. Logarithms are to base 10.

    P(w | h) is stored if the n-gram h w is, and is otherwise backoff(h) P(w | h without its
    first word). Unigram i is word i. The highest order has no `backoffs` or `children`.
    """

    words: Ids
    log_probabilities: Floats
    backoffs: Floats
    children: Ids

    def find_children(self, parents: Ids, words: Ids, child_level: Level) -> Ids:
        """Return the index in `child_level` of each n-gram `parents[i]` extended by `words[i]`.
        It is MISSING if the extension does not exist or the parent is MISSING."""
        indices = np.full(len(words), MISSING, np.int32)
        searches = np.empty((_BATCH_SIZE, 3), np.int64)
        if len(self.words):
            _search_children(self.children, child_level.words, parents, words, indices, searches)
        return indices

    def freeze_arrays(self) -> Level:
        """Make the arrays read-only like a loaded model's, so both share kernel signatures."""
        for array in self:
            array.flags.writeable = False
        return self


def find_ngrams(levels: Sequence[Level], words: Ids) -> Ids:
    """Return the index in its level, or MISSING, of the n-gram in each column of `words`."""
    nodes: Ids = words[0]
    for (lower, level), next_words in zip(pairwise(levels), words[1:], strict=False):
        nodes = lower.find_children(nodes, next_words, level)
    return nodes


def build_top_level(words: Ids, log_probabilities: Floats) -> Level:
    level = Level(words, log_probabilities, np.empty(0, np.float32), np.empty(0, np.int32))
    return level.freeze_arrays()


@inline_function
def _schedule_search(
    search: NDArray[np.int64], query: int, low: int, high: int, words: Ids
) -> None:
    search[0], search[1], search[2] = query, low, high
    prefetch(words, (low + high) >> 1)


@kernel
def _search_children(
    children: Ids, words: Ids, parents: Ids, targets: Ids, indices: Ids, searches: NDArray[np.int64]
) -> None:
    """Run branchless binary searches for `targets`, interleaved so that their cache misses
    overlap. Each row of `searches` is (query, low, high)."""
    for first in range(0, len(targets), len(searches)):
        queries, active_count = range(first, min(first + len(searches), len(targets))), 0
        for query in queries:
            prefetch(children, parents[unsigned(query)])
        for query in queries:
            parent = unsigned(max(parents[unsigned(query)], 0))
            # Clamping prevents out-of-bounds reads if the file is corrupt.
            low = max(children[parent], 0)
            high = min(children[parent + unsigned(1)], len(words))
            _schedule_search(searches[unsigned(active_count)], query, low, high, words)
            active_count += (parents[unsigned(query)] != MISSING) & (low < high)
        while active_count:
            previous_count, active_count = active_count, 0
            for search in range(previous_count):
                query, low, high = searches[search, 0], searches[search, 1], searches[search, 2]
                middle = (low + high) >> 1
                difference = signed(targets[unsigned(query)]) - words[unsigned(middle)]
                indices[unsigned(query)] = middle | -signed(difference != 0)
                upper_mask = -difference >> 63  # all ones if target > words[middle]
                low = low + (middle + 1 - low & upper_mask)
                high = middle + (high - middle & upper_mask)
                _schedule_search(searches[unsigned(active_count)], query, low, high, words)
                active_count += (difference != 0) & (low < high)
