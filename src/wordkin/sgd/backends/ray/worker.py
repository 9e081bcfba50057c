"""A worker's part in training: a full replica of the model, and the merging of one row partition.

Of P workers, worker k merges the rows k, k + P, k + 2 P and so on. In a round each worker trains
with a CPU back end, sends its dirty rows to the workers that merge them, and receives the merged
rows from all. So no row passes through the driver, and no unchanged row is sent.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats
from wordkin.jit.blas_threads import limit_blas_threads
from wordkin.jit.memory import allocate_padded_matrix
from wordkin.jit.threads import ParallelExecutor, split_range
from wordkin.sgd.backends.cpu import create_cpu_backend
from wordkin.sgd.backends.ray.quantization import QuantizedRows, dequantize_rows, quantize_rows
from wordkin.sgd.batch import INPUT
from wordkin.sgd.chunks import Chunks, LossStats, sum_stats
from wordkin.sgd.protocols import Problem
from wordkin.sgd.sources.windows import WindowSource
from wordkin.sgd.stores.merging import ReplicaRows, merge_replicas
from wordkin.text.documents import Documents

_ROWS_PER_TASK = 16_384  # of a merge: enough to amortize handing the task to a thread

Message = list[QuantizedRows] | None
"""Rows of each matrix. A restarted worker has lost its replica and sends None, and so does every
worker that receives None."""


class RoundId(NamedTuple):
    """A worker runs only the round that it expects, so calls of a failed attempt have no effect."""

    generation: int
    """Counts the times that the driver has loaded the weights into the workers."""
    round: int

    def get_next(self) -> RoundId:
        return RoundId(self.generation, self.round + 1)


class WorkerInfo(NamedTuple):
    slot_count: int
    chunk_size: int
    chance_loss: float
    row_counts: list[int]


class Replica:
    def __init__(
        self, shard: Documents, problem: Problem, rank: int, worker_count: int, thread_count: int
    ) -> None:
        assert isinstance(problem.source, WindowSource)
        self._rank, self._worker_count = rank, worker_count
        self._source, self._dim = problem.source, problem.settings.dim
        # One thread is deterministic without replicas of its own.
        slot_count = thread_count if problem.settings.seed is None else 1
        local_problem = problem._replace(
            source=self._source.replace_text(shard), settings=replace(problem.settings, seed=None)
        )
        self._backend = create_cpu_backend(local_problem, slot_count)
        self._executor, self._weights = ParallelExecutor(thread_count), self._backend.get_weights()
        self._dirty_masks = [np.zeros(len(matrix), np.bool_) for matrix in self._weights]
        self._backend.chunk_trainer.dirty_masks = self._dirty_masks
        self._trainable_masks = [np.ones_like(mask) for mask in self._dirty_masks]
        if problem.encoder.composition is not None:
            self._trainable_masks[INPUT] = problem.encoder.composition.is_trainable
        sizes = [-(-len(matrix) // worker_count) for matrix in self._weights]
        self._partitions = [allocate_padded_matrix(size, self._dim) for size in sizes]
        """This worker's rows of each matrix, as they were before the round."""
        self._received = [
            ReplicaRows(
                np.zeros(worker_count * size, np.int32),
                allocate_padded_matrix(worker_count * size, self._dim),
                *np.tile(np.arange(worker_count) * size, (2, 1)),
            )
            for size in sizes
        ]
        self._round_id: RoundId | None = None

    def get_info(self) -> WorkerInfo:
        backend, row_counts = self._backend, [len(matrix) for matrix in self._weights]
        return WorkerInfo(backend.slot_count, backend.chunk_size, backend.chance_loss, row_counts)

    def load_weights(self, round_id: RoundId, weights: list[Floats]) -> None:
        for matrix, partition, values in zip(self._weights, self._partitions, weights, strict=True):
            matrix[:, : self._dim] = values[:, : self._dim]
            own_rows = matrix[self._rank :: self._worker_count]
            partition[: len(own_rows)] = own_rows
        for mask in self._dirty_masks:
            mask[:] = False
        self._round_id = round_id

    def train_round(
        self,
        round_id: RoundId,
        text: Documents,
        chunks: Chunks,
        position_count: float,
        learning_rate: float,
        *merged: Message,
    ) -> tuple[LossStats | Message, ...]:
        """Return the statistics, and then the dirty rows for each worker. `position_count` and
        `learning_rate` are means over all workers; `merged` are their previous round's results."""
        if not self._can_run(round_id, merged):
            return (None,) * (1 + self._worker_count)
        self._executor.map(lambda rank: self._apply_merged(rank, merged[rank]), range(len(merged)))
        with limit_blas_threads():
            self._curvatures = self._backend.chunk_trainer.curvature_estimator.estimate_curvature(
                self._weights, position_count, learning_rate
            )
        stats = sum_stats(self._backend.train_chunks(self._source.replace_text(text), chunks))
        collect_rows = partial(self._collect_dirty_rows, has_changed=learning_rate > 0)
        return stats, *self._executor.map(collect_rows, range(self._worker_count))

    def merge_round(self, round_id: RoundId, order: list[int], *messages: Message) -> Message:
        """Merge the workers' `messages` in `order`, and return the partition's changed rows."""
        if not self._can_run(round_id, messages):
            return None
        ranks = range(self._worker_count)
        self._executor.map(lambda rank: self._receive_rows(rank, messages[rank]), ranks)
        merged = []
        for partition, received, curvature in zip(
            self._partitions, self._received, self._curvatures, strict=True
        ):
            ordered = received._replace(starts=received.starts[order], stops=received.stops[order])
            accesses = curvature.accesses[self._rank :: self._worker_count].copy()
            merge = partial(
                merge_replicas, partition, ordered, curvature._replace(accesses=accesses)
            )
            self._executor.map(merge, split_range(len(partition), _ROWS_PER_TASK))
            has_changed = np.zeros(len(partition), np.bool_)
            for start, stop in zip(received.starts, received.stops, strict=True):
                has_changed[received.rows[start:stop]] = True
            indices = np.flatnonzero(has_changed).astype(np.int32)
            merged.append(quantize_rows(partition, indices, indices, self._dim))
            dequantize_rows(merged[-1], partition, indices)  # so that it equals all replicas
        self._round_id = round_id.get_next()
        return merged

    def get_partitions(self, round_id: RoundId) -> list[Floats] | None:
        if round_id != self._round_id:
            return None
        return [partition[:, : self._dim].copy() for partition in self._partitions]

    def _can_run(self, round_id: RoundId, messages: Sequence[Message]) -> bool:
        return round_id == self._round_id and None not in messages

    def _apply_merged(self, rank: int, message: Message) -> None:
        assert message is not None
        for matrix, rows in zip(self._weights, message, strict=True):
            dequantize_rows(rows, matrix, rank + self._worker_count * rows.indices)

    def _collect_dirty_rows(self, rank: int, has_changed: bool) -> list[QuantizedRows]:
        """Return the dirty rows in the partition of worker `rank`, and mark them clean."""
        message, partition = [], slice(rank, None, self._worker_count)
        for matrix, is_dirty, is_trainable in zip(
            self._weights, self._dirty_masks, self._trainable_masks, strict=True
        ):
            is_sent = is_dirty[partition] & is_trainable[partition] & has_changed
            indices = np.flatnonzero(is_sent).astype(np.int32)
            is_dirty[partition] = False
            rows = rank + self._worker_count * indices
            message.append(quantize_rows(matrix, rows, indices, self._dim))
        if rank == self._rank:  # no need to send it
            self._receive_rows(rank, message)
            return []
        return message

    def _receive_rows(self, rank: int, message: Message) -> None:
        assert message is not None
        for received, rows in zip(self._received, message, strict=False):
            start = received.starts[rank]
            received.stops[rank] = stop = start + len(rows.indices)
            received.rows[start:stop] = rows.indices
            dequantize_rows(rows, received.values, np.arange(start, stop, dtype=np.int32))
