"""Documents of word ids, local or sharded across cluster workers. Both implement `map_shards`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from wordkin.arrays import Ids, Offsets
from wordkin.distributed.workers import RemoteValue, WorkerPool
from wordkin.errors import InputError, NoPairsError

_BATCH_DOCUMENTS = 1 << 20  # bounds a batch of lengths to 8 MB
_MIN_PAIRED_FRACTION = 0.05  # of the tokens; a log with a few two-word item names stays below it
_MAX_EXCESS_TOKENS = 10_000  # added to a shard to avoid splitting a document; costs load balance


class Documents(NamedTuple):
    """Document i is `ids[offsets[i] : offsets[i + 1]]`. Checkpoints hash the field names."""

    ids: Ids
    offsets: Offsets

    @property
    def token_count(self) -> int:
        return len(self.ids)

    def map_shards[Result](
        self, function: Callable[..., Result], *arguments: Any
    ) -> Iterator[Result]:
        yield function(self, *arguments)

    def iterate_lengths(self) -> Iterator[Offsets]:
        """Yield the document lengths in batches, since `offsets` may be larger than memory."""
        for start in range(0, len(self.offsets) - 1, _BATCH_DOCUMENTS):
            yield np.diff(self.offsets[start : start + _BATCH_DOCUMENTS + 1])

    def distribute_shards(self, workers: WorkerPool, role: str) -> Shards:
        """Partition the documents into one shard per worker, with about equal token counts."""
        uniform = np.linspace(0, self.token_count, len(workers) + 1).astype(np.int64)
        aligned = self.offsets[np.searchsorted(self.offsets, uniform)]
        bounds = np.maximum.accumulate(
            np.where(aligned - uniform > _MAX_EXCESS_TOKENS, uniform, aligned)
        )
        shards = []
        for start, stop in pairwise(bounds):
            interior = self.offsets[slice(*np.searchsorted(self.offsets, [start + 1, stop]))]
            offsets = np.concatenate([[start], interior, [stop]]) - start
            shards.append(RemoteValue(role, Documents, self.ids[start:stop], offsets))
        return Shards(workers, shards, np.diff(bounds).tolist())


@dataclass(frozen=True, eq=False)
class Shards:
    """Worker i stores the `Documents` of `remote_values[i]`, with `token_counts[i]` tokens."""

    workers: WorkerPool
    remote_values: list[RemoteValue]
    token_counts: list[int]

    @property
    def token_count(self) -> int:
        return sum(self.token_counts)

    def map_shards[Result](
        self, function: Callable[..., Result], *arguments: Any
    ) -> Iterator[Result]:
        """Yield `function(documents, *arguments)` for each shard, computed on its worker."""
        return self.workers.map(function, self.remote_values, *arguments)


AnyText = Documents | Shards


def require_contexts(text: AnyText) -> None:
    """Raise `InputError` if almost every token of `text` is the only one in its document."""
    paired_count = text.token_count - sum(text.map_shards(_count_single_token_documents))
    remedy = (
        "put a complete sentence or session on each line, group a log that has one item per row "
        "by its session column, or lower min_count."
    )
    if paired_count == 0:
        raise NoPairsError(
            f"No document has two words of the vocabulary, so no word has a context; {remedy}"
        )
    if paired_count < _MIN_PAIRED_FRACTION * text.token_count:
        raise InputError(
            f"Only {paired_count:,} of {text.token_count:,} tokens have a context, since almost "
            f"every document has one word of the vocabulary; {remedy}"
        )


def _count_single_token_documents(text: Documents) -> int:
    return sum(int(np.count_nonzero(lengths == 1)) for lengths in text.iterate_lengths())


def compute_max_document_length(text: AnyText) -> int:
    return max(text.map_shards(_compute_shard_max_length))


def _compute_shard_max_length(text: Documents) -> int:
    return max((int(lengths.max()) for lengths in text.iterate_lengths()), default=0)
