"""Parallel counting sort by integer keys, and partitioning of the groups into balanced chunks."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Offsets
from wordkin.jit.compiler import kernel, unsigned
from wordkin.jit.memory import prefetch_for_write
from wordkin.jit.threads import ParallelExecutor, split_range

_MIN_CHUNK_SIZE = 1 << 16  # items; a smaller chunk does not amortize the dispatch to a thread
_PREFETCH_DISTANCE = 16  # items; trades hidden memory latency against early eviction


class CountingSort:
    """A stable counting sort by `keys`, which are in `range(group_count)`.

    In the sorted output, the items with key k occupy `starts[k]:starts[k + 1]`.
    """

    def __init__(self, keys: NDArray[Any], group_count: int, executor: ParallelExecutor) -> None:
        self._keys, self._executor = keys, executor
        # Each chunk has a counter per key, so the chunk size grows with `group_count`.
        chunk_size = max(-(-len(keys) // executor.size), group_count, _MIN_CHUNK_SIZE)
        self._chunks = split_range(len(keys), chunk_size)
        counts = np.zeros((len(self._chunks), group_count), np.int64)
        executor.map(lambda i: count_keys(keys[self._chunks[i]], counts[i]), range(len(counts)))
        self.starts: Offsets = np.concatenate([[0], np.cumsum(counts.sum(axis=0))])
        self._chunk_starts = self.starts[:-1] + np.cumsum(counts, axis=0) - counts

    def sort_values(self, values: NDArray[Any], out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Return `values`, which has one item per key, sorted by key."""
        result = np.empty_like(values) if out is None else out

        def scatter_chunk(i: int) -> None:
            chunk = self._chunks[i]
            _scatter_values(self._keys[chunk], values[chunk], self._chunk_starts[i].copy(), result)

        self._executor.map(scatter_chunk, range(len(self._chunks)))
        return result


def split_groups(starts: NDArray[Any], target_size: int) -> list[slice]:
    """Return ranges of group indices with about `target_size` items each. No group is split."""
    targets = np.arange(target_size, starts[-1], target_size, dtype=starts.dtype)
    stops = sorted({*np.searchsorted(starts, targets).tolist(), len(starts) - 1})
    return [slice(*bounds) for bounds in pairwise([0, *stops])]


@kernel
def count_keys(keys: NDArray[Any], counts: NDArray[Any]) -> None:
    """Add the number of occurrences of k in `keys` to `counts[k]`."""
    for key in keys:
        counts[unsigned(key)] += 1


@kernel
def _scatter_values(
    keys: NDArray[Any], values: NDArray[Any], cursors: Offsets, out: NDArray[Any]
) -> None:
    for index in range(len(keys)):
        upcoming_key = keys[unsigned(min(index + _PREFETCH_DISTANCE, len(keys) - 1))]
        prefetch_for_write(out, cursors[unsigned(upcoming_key)])
        key = unsigned(keys[index])
        out[unsigned(cursors[key])] = values[index]
        cursors[key] += 1
