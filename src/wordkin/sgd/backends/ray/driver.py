"""The driver's side of training on a cluster, a round at a time. `worker` has the other side.

A chunk here stands for the same fraction of every shard. The driver keeps the weights as they were
before a call, so if a worker dies, the call is retried; with a seed the result is bit-identical.
"""

import logging
import math
from collections import deque
from collections.abc import Callable, Generator, Iterator
from itertools import count
from typing import Any

import numpy as np

from wordkin.arrays import Floats
from wordkin.distributed.workers import ObjectRef, RemoteValue, WorkerLostError
from wordkin.jit.memory import allocate_padded_matrix, compute_padded_size
from wordkin.limits import require_memory
from wordkin.sgd.backends.ray.worker import Replica, RoundId
from wordkin.sgd.chunks import Chunks, LossStats, sum_stats
from wordkin.sgd.protocols import ExampleSource, Problem
from wordkin.sgd.sources.windows import WindowSource
from wordkin.text.documents import AnyText, Documents, Shards

# A run has _ROUND_FACTOR * workers^3 rounds, up to _MAX_ROUNDS: more replicas merge more often.
_ROUND_FACTOR, _MAX_ROUNDS = 2.5, 640
_MIN_ROUND_SIZE = 2_000  # positions per worker, to amortize the remote calls
_MAX_ROUND_SIZE = 1 << 21  # positions per slot, which bounds how stale a replica gets
_QUEUED_ROUNDS = 2  # are submitted early, so that no worker waits for the driver
_MAX_ATTEMPTS = 5  # repeated losses suggest a lasting cause, such as too little memory
_EMPTY_TEXT = Documents(np.empty(0, np.int32), np.zeros(1, np.int64))  # a worker inserts its shard

_logger = logging.getLogger(__name__)


class RayBackend:
    def __init__(self, problem: Problem, shards: Shards, thread_count: int) -> None:
        """`shards` hold the text of `problem.source`. `thread_count` is per worker."""
        source, settings = problem.source, problem.settings
        assert isinstance(source, WindowSource)
        self._workers, self._shards = shards.workers, {id(source.text): shards}
        worker_count = len(self._workers)
        remote_problem = problem._replace(source=source.replace_text(_EMPTY_TEXT))
        self._replicas = [
            RemoteValue("replica", Replica, text, remote_problem, rank, worker_count, thread_count)
            for rank, text in enumerate(shards.remote_values)
        ]
        infos = list(self._workers.map(Replica.get_info, self._replicas))
        self.chance_loss, row_counts = infos[0].chance_loss, infos[0].row_counts
        size = 3 * compute_padded_size(sum(row_counts), settings.dim)  # kept, sent and received
        require_memory(size, "The model", "lower dim, or raise min_count")
        self._weights = [
            allocate_padded_matrix(row_count, settings.dim) for row_count in row_counts
        ]
        self._generations = count()
        self._round_id: RoundId | None = None
        """The workers' next round, or None if they must load the weights first."""
        self._merged: list[ObjectRef] = []

        position_count, worker_slots = shards.token_count, max(info.slot_count for info in infos)
        round_count = min(_ROUND_FACTOR * worker_count**3, _MAX_ROUNDS) / settings.epochs
        round_size = np.clip(
            position_count / round_count / worker_count,
            _MIN_ROUND_SIZE,
            _MAX_ROUND_SIZE * worker_slots,
        )
        round_count = max(1, round(position_count / (round_size * worker_count)))
        # No worker's part of a chunk may be larger than its own back end allows.
        max_chunk_size = min(
            info.chunk_size * position_count / shard_size
            for info, shard_size in zip(infos, shards.token_counts, strict=True)
            if shard_size
        )
        chunks_per_slot = math.ceil(position_count / (round_count * worker_slots * max_chunk_size))
        self.slot_count = worker_slots * chunks_per_slot
        self.chunk_size = math.ceil(position_count / (round_count * self.slot_count))

    def get_weights(self) -> list[Floats]:
        self._round_id = None  # the caller may change them
        return self._weights

    def train_chunks(self, source: ExampleSource, chunks: Chunks) -> Generator[LossStats]:
        assert isinstance(source, WindowSource)
        reported_count = 0
        for remaining_attempts in reversed(range(_MAX_ATTEMPTS)):
            try:
                for round_count, stats in enumerate(self._run_rounds(source.text, chunks), 1):
                    if round_count > reported_count:
                        reported_count = round_count
                        yield stats
                return
            except WorkerLostError:
                self._round_id = None
                if not remaining_attempts:
                    raise
                _logger.info("Retrying from the driver's weights, since a worker was lost")

    def _run_rounds(self, text: AnyText, chunks: Chunks) -> Iterator[LossStats]:
        workers, shards = self._workers, self._get_shards(text)
        if self._round_id is None:
            self._round_id, self._merged = RoundId(next(self._generations), 0), []
            weights = workers.put_value(self._weights)
            workers.get_result(self._submit_to_all(Replica.load_weights, self._round_id, weights))
        queue: deque[list[ObjectRef]] = deque()
        for first in range(0, len(chunks), self.slot_count):
            round_chunks = chunks[first : first + self.slot_count]
            queue.append(self._submit_round(self._round_id, round_chunks, shards))
            self._round_id = self._round_id.get_next()
            if len(queue) > _QUEUED_ROUNDS:
                yield sum_stats(self._get_results(queue.popleft()))
        futures = self._submit_to_all(Replica.get_partitions, self._round_id)
        while queue:
            yield sum_stats(self._get_results(queue.popleft()))
        for rank, partitions in enumerate(self._get_results(futures)):
            for matrix, partition in zip(self._weights, partitions, strict=True):
                rows = matrix[rank :: len(workers), : partition.shape[1]]
                rows[:] = partition[: len(rows)]

    def _submit_round(self, round_id: RoundId, chunks: Chunks, shards: Shards) -> list[ObjectRef]:
        """Submit one round's calls, and return the futures of the workers' statistics."""
        workers, replicas = self._workers, list(enumerate(self._replicas))
        means = chunks.position_count / len(workers), float(chunks.learning_rates.mean())
        results = [
            workers.submit(
                rank, Replica.train_round, replica, round_id, shards.remote_values[rank],
                _scale_to_shard(chunks, shards, rank), *means, *self._merged,
                result_count=1 + len(workers),
            )
            for rank, replica in replicas
        ]  # fmt: skip
        stats, *messages = zip(*results, strict=True)
        # A later replica has more weight in the merge, and the shards may differ, so shuffle.
        order = np.random.default_rng(chunks.loss_keys[0]).permutation(len(workers)).tolist()
        self._merged = [
            workers.submit(rank, Replica.merge_round, replica, round_id, order, *messages[rank])
            for rank, replica in replicas
        ]
        return list(stats)

    def _get_results(self, futures: list[ObjectRef]) -> list[Any]:
        results: list[Any] = self._workers.get_result(futures)
        if any(result is None for result in results):
            raise WorkerLostError(
                "The cluster keeps losing workers in training, perhaps for memory."
            )
        return results

    def _submit_to_all(
        self, function: Callable[..., object], *arguments: object
    ) -> list[ObjectRef]:
        return [
            self._workers.submit(rank, function, replica, *arguments)
            for rank, replica in enumerate(self._replicas)
        ]

    def _get_shards(self, text: AnyText) -> Shards:
        if id(text) not in self._shards:
            assert isinstance(text, Documents)
            self._shards[id(text)] = text.distribute_shards(self._workers, "held-out text")
        return self._shards[id(text)]


def _scale_to_shard(chunks: Chunks, shards: Shards, rank: int) -> Chunks:
    """Return the same fractions of one worker's shard, with random keys of their own."""
    scale, salt = shards.token_counts[rank] / shards.token_count, np.uint64(rank)
    starts, stops = (
        np.round(bounds * scale).astype(np.int64) for bounds in (chunks.starts, chunks.stops)
    )
    keys = chunks.source_key ^ salt, chunks.loss_keys ^ salt
    return Chunks(starts, stops, chunks.learning_rates, *keys)[stops > starts]
