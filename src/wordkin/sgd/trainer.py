"""The epoch loop: shuffling, the learning-rate schedule and the divergence check."""

import logging
import math
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from wordkin.errors import InputError, NoPairsError
from wordkin.sgd.chunks import Chunks, LossStats, sum_stats
from wordkin.sgd.protocols import Backend, ExampleSource, Problem
from wordkin.sgd.stability import MAX_LOSS_RATIO, MAX_WEIGHT
from wordkin.sgd.state import TrainerState

_PRIOR_EXAMPLE_COUNT = 20  # with zero loss, so that a few hard examples do not count as divergence
_INITIAL_LOSS_CHUNKS = 32  # a sample that costs little beside an epoch
_ROUNDS_PER_GROUP = 256  # slots idle at the end of a group, but only then can weights be saved

_logger = logging.getLogger(__name__)


class Callback:
    """Observes a run. Callbacks are called in order, on the calling thread."""

    def handle_progress(self, trainer: Trainer) -> None:
        """Called after each chunk or round, while others are in training."""

    def handle_pause(self, trainer: Trainer) -> None:
        """Called within an epoch when no chunk is in training, so the weights are consistent."""

    def handle_epoch_end(self, trainer: Trainer) -> None:
        """Called after the epoch's loss has been appended to `trainer.state.history`."""

    def should_stop(self, trainer: Trainer) -> bool:
        return False


class Trainer:
    def __init__(self, problem: Problem, backend: Backend, state: TrainerState) -> None:
        self.source, self.settings = problem.source, problem.settings
        self.backend, self.state = backend, state
        self.completed_position_count = 0
        """Over all epochs."""

    def train_epochs(self, callbacks: Sequence[Callback]) -> None:
        """Train the epochs that `state.history` lacks."""
        state = self.state
        while len(state.history) < self.settings.epochs:
            if any(callback.should_stop(self) for callback in callbacks):
                break
            self._train_epoch(callbacks)
            loss, count = state.epoch_loss, state.epoch_example_count
            state.history.append(loss / count if count else math.nan)
            state.summed_loss += loss
            state.completed_chunk_count, state.epoch_loss, state.epoch_example_count = 0, 0.0, 0
            _logger.info(
                "Epoch %d of %d: loss %.4f",
                len(state.history), self.settings.epochs, state.history[-1],
            )  # fmt: skip
            for callback in callbacks:
                callback.handle_epoch_end(self)
        if all(map(math.isnan, state.history)):
            raise NoPairsError(f"No epoch had a training example; {self.source.empty_remedy}.")

    def measure_loss(self, source: ExampleSource) -> LossStats:
        """Return the loss on `source`, with no updates and the same random draws in each call."""
        return sum_stats(self.backend.train_chunks(source, self._create_fixed_chunks(source)))

    def measure_initial_loss(self) -> None:
        """Pretrained weights may do far worse than chance on new data without having diverged."""
        chunks = self._create_fixed_chunks(self.source)[:_INITIAL_LOSS_CHUNKS]
        self.state.initial_loss = max(
            stats.summed_loss / max(stats.example_count, 1)
            for stats in self.backend.train_chunks(self.source, chunks)
        )

    def require_bounded_weights(self) -> None:
        """The loss precedes each update, so only the weights show that the last ones diverged."""
        weights = self.backend.get_weights()
        if not all(max(matrix.max(), -matrix.min()) <= MAX_WEIGHT for matrix in weights):
            raise self._create_divergence_error()

    def _train_epoch(self, callbacks: Sequence[Callback]) -> None:
        state, epoch = self.state, len(self.state.history)
        chunks = self._create_epoch_chunks(epoch)
        # An unseeded run that resumes with another thread count may have another chunk count.
        state.completed_chunk_count = state.completed_chunk_count * len(chunks) // state.chunk_count
        state.chunk_count = len(chunks)
        self.completed_position_count = (
            epoch * self.source.position_count
            + chunks[: state.completed_chunk_count].position_count
        )
        while state.completed_chunk_count < len(chunks):
            for callback in callbacks if state.completed_chunk_count else ():
                callback.handle_pause(self)
            group = chunks[state.completed_chunk_count :]
            group = group[: _ROUNDS_PER_GROUP * self.backend.slot_count]
            with closing(self.backend.train_chunks(self.source, group)) as results:
                for stats in results:
                    self.completed_position_count += stats.position_count
                    state.epoch_loss += stats.summed_loss
                    state.epoch_example_count += stats.example_count
                    self._require_bounded_loss(epoch)
                    for callback in callbacks:
                        callback.handle_progress(self)
            state.completed_chunk_count += len(group)

    def _create_epoch_chunks(self, epoch: int) -> Chunks:
        settings = self.settings
        final_rate = settings.final_learning_rate if settings.decay else settings.learning_rate
        first_rate, last_rate = np.interp(
            [epoch, epoch + 1], [0, settings.epochs], [settings.learning_rate, final_rate]
        )
        random = np.random.default_rng([self.state.base_seed, epoch])
        return Chunks.create_shuffled(
            self.source.position_count, self.backend.chunk_size, (first_rate, last_rate), random
        )

    def _create_fixed_chunks(self, source: ExampleSource) -> Chunks:
        random = np.random.default_rng(0)
        return Chunks.create_shuffled(
            source.position_count, self.backend.chunk_size, (0, 0), random
        )

    def _require_bounded_loss(self, epoch: int) -> None:
        """A part of the data may be much harder than the whole, so the limit starts wider."""
        state = self.state
        epoch_fraction = self.completed_position_count / self.source.position_count - epoch
        limit = MAX_LOSS_RATIO * max(self.backend.chance_loss, state.initial_loss)
        loss = state.epoch_loss / (state.epoch_example_count + _PRIOR_EXAMPLE_COUNT)
        if not loss * math.sqrt(epoch_fraction) <= limit:  # true for NaN too
            raise self._create_divergence_error()

    def _create_divergence_error(self) -> InputError:
        rate = self.settings.learning_rate
        return InputError(f"Training diverged; lower the learning rate, which is {rate:g}.")
