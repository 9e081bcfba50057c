"""The back ends that train chunks on this machine's threads.

Without a seed the threads share the weights (Hogwild), which is fastest. With one, a fixed number
of replicas train a round of chunks and then merge, so the thread count does not affect the result.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import pairwise
from operator import call
from queue import SimpleQueue
from typing import Any

from wordkin.arrays import Floats
from wordkin.jit.blas_threads import limit_blas_threads
from wordkin.jit.memory import compute_padded_size
from wordkin.jit.threads import ParallelExecutor, map_in_order
from wordkin.limits import require_memory
from wordkin.sgd.backends.chunk_trainer import ChunkTrainer
from wordkin.sgd.chunks import Chunk, Chunks, LossStats
from wordkin.sgd.protocols import ExampleSource, ParameterStore, Problem
from wordkin.sgd.stores.hogwild import HogwildStore
from wordkin.sgd.stores.replicated import ReplicatedStore

REPLICA_COUNT = 4  # the most threads that a seeded run uses; more would merge more often

_MIN_POSITIONS_PER_SLOT = 20_000  # less work does not pay for a thread
_MIN_CHUNK_SIZE = 256  # amortizes the Python calls of a chunk
_MAX_HOGWILD_CHUNK_SIZE = 1 << 16  # private copies of frequent rows merge once per chunk
_MAX_REPLICA_CHUNK_SIZE = 180_000  # larger, since all of its rows must be copied and merged
_MAX_CHUNK_OPERATIONS = 5e9  # multiply-adds: a fraction of a second, since Ctrl-C waits for a chunk
_MIN_OPERATION_LENGTH = 64  # a shorter row takes about as long, because of the fixed costs
_MIN_CHUNKS_PER_SLOT = 32  # in an epoch: the rate falls smoothly, and no thread idles for long
_MIN_ROUNDS, _MIN_ROUNDS_PER_EPOCH = 120, 2  # fewer are faster, but leave the replicas staler
_MIN_PARTITION_ROWS, _MAX_PARTITIONS = 4096, 6  # merge tasks: enough to balance the threads


def create_cpu_backend(problem: Problem, thread_count: int) -> CpuBackend:
    is_seeded = problem.settings.seed is not None
    max_slots = problem.source.position_count // _MIN_POSITIONS_PER_SLOT
    slot_count = max(1, min(REPLICA_COUNT if is_seeded else thread_count, max_slots))
    cls = ReplicatedBackend if is_seeded and slot_count > 1 else HogwildBackend
    return cls(problem, slot_count, min(thread_count, slot_count))


class CpuBackend(ABC):
    def __init__(self, problem: Problem, slot_count: int, thread_count: int) -> None:
        self._problem, self.slot_count, self._thread_count = problem, slot_count, thread_count
        self.chunk_trainer = trainer = ChunkTrainer(problem, slot_count)
        self.chance_loss = trainer.chance_loss
        row_length = max(problem.settings.dim, _MIN_OPERATION_LENGTH)
        max_size = _MAX_CHUNK_OPERATIONS / (trainer.optimizer.row_operation_count * row_length)
        self.chunk_size = int(
            max(1, min(max_size, max(self._choose_chunk_size(), _MIN_CHUNK_SIZE)))
        )
        self._stores = self._allocate_stores()

    def get_weights(self) -> list[Floats]:
        return [
            store.matrix[: len(accesses)]
            for store, accesses in zip(self._stores, self.chunk_trainer.accesses, strict=True)
        ]

    def train_chunks(self, source: ExampleSource, chunks: Chunks) -> Generator[LossStats]:
        # Our threads occupy the cores already, so BLAS must start none.
        with (
            limit_blas_threads(self._thread_count) if self._problem.loss.is_dense else nullcontext()
        ):
            yield from self._run_chunks(source, list(chunks))

    def _require_memory(self, copied_row_count: int) -> None:
        problem, dim = self._problem, self._problem.settings.dim
        row_count = sum(map(len, self.chunk_trainer.accesses))
        size = compute_padded_size(row_count + copied_row_count + problem.result_row_count, dim)
        model = f"A model of {len(problem.loss.counts):,} words in {dim:,} dimensions"
        require_memory(size, model, "lower dim, or raise min_count")

    @abstractmethod
    def _choose_chunk_size(self) -> float: ...

    @abstractmethod
    def _allocate_stores(self) -> Sequence[ParameterStore]: ...

    @abstractmethod
    def _run_chunks(self, source: ExampleSource, chunks: list[Chunk]) -> Iterator[LossStats]: ...


class HogwildBackend(CpuBackend):
    def _choose_chunk_size(self) -> float:
        chunk_count = _MIN_CHUNKS_PER_SLOT * self.slot_count
        return min(_MAX_HOGWILD_CHUNK_SIZE, self._problem.source.position_count / chunk_count)

    def _allocate_stores(self) -> list[HogwildStore]:
        self._require_memory(0)
        problem, settings = self._problem, self._problem.settings
        # A dense loss needs its output rows contiguous, so no row gets private copies.
        position_count = 0 if problem.loss.is_dense else self.chunk_size
        chunk_count = settings.epochs * problem.source.position_count // self.chunk_size
        return [
            HogwildStore(
                accesses * position_count,
                settings.dim,
                chunk_count=chunk_count,
                slot_count=self.slot_count,
            )
            for accesses in self.chunk_trainer.accesses
        ]

    def _run_chunks(self, source: ExampleSource, chunks: list[Chunk]) -> Iterator[LossStats]:
        free_slots: SimpleQueue[int] = SimpleQueue()
        for slot in range(self.slot_count):
            free_slots.put(slot)

        def train_chunk(chunk: Chunk) -> LossStats:
            slot = free_slots.get()
            try:
                return self.chunk_trainer.train_chunk(slot, source, chunk, self._stores)
            finally:
                free_slots.put(slot)

        self._merge_copies()  # the caller may have changed the weights
        worker_count = self.slot_count if self.slot_count > 1 else 0
        yield from map_in_order(train_chunk, chunks, pool_size=worker_count)
        self._merge_copies()

    def _merge_copies(self) -> None:
        for store in self._stores:
            for slot in range(self.slot_count):
                store.release_rows(slot)


class ReplicatedBackend(CpuBackend):
    _stores: list[ReplicatedStore]

    def _choose_chunk_size(self) -> float:
        position_count = self._problem.source.position_count
        min_rounds = max(_MIN_ROUNDS / self._problem.settings.epochs, _MIN_ROUNDS_PER_EPOCH)
        max_round_size = _MAX_REPLICA_CHUNK_SIZE * self.slot_count
        round_count = math.ceil(max(min_rounds, position_count / max_round_size))
        return math.ceil(position_count / (round_count * self.slot_count))

    def _allocate_stores(self) -> list[ReplicatedStore]:
        dim = self._problem.settings.dim
        capacities = self.chunk_trainer.count_max_rows(self.chunk_size)
        self._require_memory(self.slot_count * sum(capacities))
        return [
            ReplicatedStore(len(accesses), dim, slot_count=self.slot_count, capacity=capacity)
            for accesses, capacity in zip(self.chunk_trainer.accesses, capacities, strict=True)
        ]

    def _run_chunks(self, source: ExampleSource, chunks: list[Chunk]) -> Iterator[LossStats]:
        with (
            ParallelExecutor(self._thread_count) as executor,
            limit_blas_threads(self._thread_count),
        ):
            for first in range(0, len(chunks), self.slot_count):
                yield from self._run_round(
                    executor, source, chunks[first : first + self.slot_count]
                )

    def _run_round(
        self, executor: ParallelExecutor, source: ExampleSource, chunks: list[Chunk]
    ) -> list[LossStats]:
        trainer, rate = self.chunk_trainer, chunks[0].learning_rate
        tasks: list[Callable[[], Any]] = [
            partial(trainer.train_chunk, slot, source, chunk, self._stores)
            for slot, chunk in enumerate(chunks)
        ]
        # The estimate runs last, on a thread that would otherwise idle.
        estimate = trainer.curvature_estimator.estimate_curvature
        tasks.append(partial(estimate, self.get_weights(), self.chunk_size, rate))
        *stats, curvatures = executor.map(call, tasks)
        merges = [
            partial(store.merge_partition, curvature, partition)
            for store, curvature in zip(self._stores, curvatures, strict=True)
            for partition in _partition_rows(len(store.matrix))
        ]
        if rate > 0:
            executor.map(call, merges)
        for store in self._stores:
            store.clear_replicas()
        return stats


def _partition_rows(row_count: int) -> list[slice]:
    """The first partitions are the smallest, since more replicas update their rows."""
    count = min(row_count // _MIN_PARTITION_ROWS + 1, _MAX_PARTITIONS)
    bounds = (row_count * index**2 // count**2 for index in range(count + 1))
    return [slice(start, stop) for start, stop in pairwise(bounds)]
