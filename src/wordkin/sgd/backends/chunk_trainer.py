"""Training one chunk on one thread: from its batch, through the stores, to the optimizer."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wordkin.jit.threads import split_range
from wordkin.sgd.batch import INPUT, Batch, OutputRows, RowSelection, RowView
from wordkin.sgd.chunks import Chunk, LossStats
from wordkin.sgd.kernels.composition import Composer
from wordkin.sgd.kernels.views import mark_rows
from wordkin.sgd.protocols import ExampleSource, ParameterStore, Problem
from wordkin.sgd.stability import COUPLING_FACTOR, compute_block_size
from wordkin.sgd.statistics import RowStatistics
from wordkin.sgd.stores.curvature import CurvatureEstimator

_MAX_COMPOSED_WINDOWS = 1024  # frequent inputs repeat within this many, and their rows stay cached


class ChunkTrainer:
    def __init__(self, problem: Problem, slot_count: int) -> None:
        self._problem, self._composition = problem, problem.encoder.composition
        settings, window_size = problem.settings, problem.source.window_size
        statistics = RowStatistics(problem)
        self.chance_loss = statistics.chance_loss
        self.optimizer = problem.loss.create_optimizer(problem, slot_count)

        if self._composition is not None:
            # Inputs that share parts update each other, which their temporary rows do not show.
            concurrency = slot_count if settings.seed is None else 1
            coupling = self._composition.estimate_coupling(statistics.frequencies.inputs)
            self._coupling = COUPLING_FACTOR * (concurrency * window_size.mean) * coupling
            capacity = _MAX_COMPOSED_WINDOWS * (window_size.maximum + 1)
            self._composers = [
                Composer(self._composition, settings.dim, capacity) for _ in range(slot_count)
            ]
        accesses = statistics.access_frequencies
        if problem.encoder.has_position_weights:
            accesses = [*accesses, np.ones(window_size.maximum)]
        windows_per_position = statistics.frequencies.windows_per_position
        self.accesses = [(each * windows_per_position).astype(np.float32) for each in accesses]
        """For each matrix, how often a position accesses each row."""
        self.curvature_estimator = CurvatureEstimator(problem, statistics, self.accesses)
        self.dirty_masks: list[NDArray[np.bool_]] = []
        """If it has an array for each matrix, the rows that chunks access are marked there."""
        self._position_rows = RowSelection.from_rows(np.arange(window_size.maximum, dtype=np.int32))

    def count_max_rows(self, position_count: int) -> list[int]:
        """Return, for each matrix, the maximum number of rows that a chunk accesses."""
        source, settings = self._problem.source, self._problem.settings
        rows_per_input = self._composition.max_row_count if self._composition else 1
        # A long window is split into pieces, each with output rows of its own.
        max_rate = max(settings.learning_rate, settings.final_learning_rate)
        pieces = -(-(source.window_size.maximum + 1) // self.optimizer.get_max_length(max_rate))
        limits = (
            source.count_max_inputs(position_count) * rows_per_input,
            position_count * pieces * self.optimizer.max_output_rows,
            source.window_size.maximum,
        )
        return [min(len(each), limit) for each, limit in zip(self.accesses, limits, strict=False)]

    def train_chunk(
        self, slot: int, source: ExampleSource, chunk: Chunk, stores: Sequence[ParameterStore]
    ) -> LossStats:
        batch = source.build_batch(chunk, self.optimizer.get_max_length(chunk.learning_rate))
        if len(batch.targets) == 0:
            return LossStats(chunk.stop - chunk.start, 0.0, 0)
        outputs = self.optimizer.select_outputs(batch.targets, chunk.loss_key)
        select_inputs = (
            self._composition.select_rows if self._composition else RowSelection.from_rows
        )
        selections = (
            select_inputs(batch.inputs),
            RowSelection(outputs.rows, outputs.starts, outputs.stops),
            self._position_rows,
        )
        for selection, mask in zip(selections, self.dirty_masks, strict=False):
            mark_rows(selection, mask)
        views = [
            store.acquire_rows(slot, selection)
            for store, selection in zip(stores, selections, strict=False)
        ]
        train_batch = self._train_composed if self._composition else self.optimizer.train_batch
        loss, example_count = train_batch(slot, batch, outputs, views, chunk.learning_rate)
        for store in stores:
            store.release_rows(slot)
        return LossStats(chunk.stop - chunk.start, loss, example_count)

    def _train_composed(
        self,
        slot: int,
        batch: Batch,
        outputs: OutputRows,
        views: Sequence[RowView],
        learning_rate: float,
    ) -> tuple[float, int]:
        composer, loss, example_count = self._composers[slot], 0.0, 0
        size = compute_block_size(learning_rate * self._coupling, _MAX_COMPOSED_WINDOWS)
        for windows in split_range(len(batch.targets), size):
            part = batch.select_windows(windows)
            low = min(part.starts.min(), part.centres[0])
            high = max(part.stops.max(), part.centres[-1] + 1)
            composed = composer.compose_rows(views[INPUT], batch.inputs[low:high])
            part_outputs = outputs._replace(
                starts=outputs.starts[windows], stops=outputs.stops[windows]
            )
            part_loss, part_count = self.optimizer.train_batch(
                slot, part, part_outputs, [composed, *views[1:]], learning_rate
            )
            composer.scatter_updates(views[INPUT])
            loss, example_count = loss + part_loss, example_count + part_count
        return loss, example_count
