"""The back end that trains on a GPU, a round of up to a few thousand chunks at a time.

Each chunk has a slot: a Triton program that trains its windows in sequence, and adds its updates to
the shared weights atomically. So no update is lost, but concurrent updates of a row all start from
the same values. On a frequent row their sum would overshoot, and the atomics would serialize. So
each row has a rate limit, and applies only a matching random fraction of its updates.
"""

import math
from collections.abc import Generator, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from wordkin.arrays import Floats
from wordkin.errors import InputError
from wordkin.sgd.backends.cuda.logistic import CudaLogisticOptimizer
from wordkin.sgd.backends.cuda.rounds import RoundBuilder
from wordkin.sgd.backends.cuda.rows import Matrix, Model, align_length
from wordkin.sgd.backends.cuda.softmax import CudaSoftmaxOptimizer
from wordkin.sgd.batch import INPUT
from wordkin.sgd.chunks import Chunks, LossStats
from wordkin.sgd.protocols import ExampleSource, Problem
from wordkin.sgd.sources.windows import WindowSource
from wordkin.sgd.statistics import RowStatistics

_MIN_WINDOWS_PER_SLOT = 20_000  # in a run: a rate-limited row learns only once per window of a slot
_MIN_ROUNDS = 32  # in a run, so that the learning rate falls smoothly
_MIN_CHUNK_SIZE, _MAX_CHUNK_SIZE = 16, 4096  # trade the margins' overhead against a round's time
_MAX_ROUND_SIZE = 1 << 25  # tokens, with the chunks' margins: bounds a round's GPU memory


class CudaBackend:
    def __init__(self, problem: Problem, device: torch.device) -> None:
        source, settings, statistics = problem.source, problem.settings, RowStatistics(problem)
        assert isinstance(source, WindowSource)
        self.chance_loss = statistics.chance_loss
        windows_per_position = statistics.frequencies.windows_per_position
        self._round_builder = RoundBuilder(source, windows_per_position, device)
        cls = CudaSoftmaxOptimizer if problem.loss.is_dense else CudaLogisticOptimizer
        self._optimizer = cls(problem, statistics, device)

        updates = [
            accesses * factor
            for accesses, factor in zip(
                statistics.access_frequencies, statistics.updates_per_access, strict=True
            )
        ]
        gain, size = problem.loss.limits.max_cuda_gain, source.position_count
        unlimited_slots = gain / (settings.learning_rate * max(map(np.max, updates)))
        affordable_slots = settings.epochs * size * windows_per_position / _MIN_WINDOWS_PER_SLOT
        capacity = _MAX_ROUND_SIZE / self._round_builder.compute_width(_MAX_CHUNK_SIZE)
        max_slots = min(self._optimizer.max_slots, capacity, size / _MIN_CHUNK_SIZE)
        self.slot_count = max(1, int(min(max(unlimited_slots, affordable_slots), max_slots)))
        max_round_size = self.slot_count * min(_MAX_CHUNK_SIZE, self._optimizer.max_chunk_size)
        round_count = math.ceil(max(_MIN_ROUNDS / settings.epochs, size / max_round_size))
        self.chunk_size = max(math.ceil(size / (round_count * self.slot_count)), _MIN_CHUNK_SIZE)

        max_rates = [gain / np.maximum((self.slot_count - 1) * each, 1e-9) for each in updates]
        if problem.encoder.composition is not None:
            max_rates[INPUT] *= problem.encoder.composition.is_trainable
        stride = align_length(settings.dim)
        with _translate_memory_error():
            matrices = [Matrix.from_rate_limits(rates, stride, device) for rates in max_rates]
        self._model = Model.from_matrices(settings.dim, *matrices)
        self._weights = [np.zeros((len(rates), stride), np.float32) for rates in max_rates]
        self._is_on_device = False

    def get_weights(self) -> list[Floats]:
        self._move_weights(to_device=False)
        return self._weights

    def train_chunks(self, source: ExampleSource, chunks: Chunks) -> Generator[LossStats]:
        assert isinstance(source, WindowSource)
        self._move_weights(to_device=True)
        builder, size = self._round_builder, self.slot_count
        text = builder.gather_text(source.text, chunks[:size])
        for first in range(0, len(chunks), size):
            with _translate_memory_error():
                totals = self._optimizer.train_round(builder.build_round(text), self._model)
            if next_chunks := chunks[first + size : first + 2 * size]:
                text = builder.gather_text(source.text, next_chunks)  # overlaps the GPU's work
            loss, example_count = totals.cpu().numpy().sum(axis=0)
            position_count = chunks[first : first + size].position_count
            yield LossStats(position_count, float(loss), int(example_count))

    def _move_weights(self, *, to_device: bool) -> None:
        if to_device != self._is_on_device:
            for matrix, values in zip(self._model, self._weights, strict=False):
                host, device = torch.from_numpy(values), matrix.weights
                device.copy_(host) if to_device else host.copy_(device)
            self._is_on_device = to_device


@contextmanager
def _translate_memory_error() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise InputError(
            "The model does not fit in the GPU's free memory; lower dim, or raise min_count."
        ) from None
