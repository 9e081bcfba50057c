"""Held-out evaluation, early stopping, checkpoints and progress reports."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from wordkin.arrays import Floats
from wordkin.errors import InputError
from wordkin.sgd.checkpoint import CheckpointFile
from wordkin.sgd.protocols import ExampleSource
from wordkin.sgd.state import Progress
from wordkin.sgd.trainer import Callback, Trainer

WeightTransform = Callable[[list[Floats]], None]

_CHECKPOINT_INTERVAL = 600.0  # seconds within an epoch: the most work that a crash loses

_logger = logging.getLogger(__name__)


@dataclass
class HeldOutEvaluation(Callback):
    """Measures the loss on `source` of the weights as they would be if training ended now."""

    source: ExampleSource
    finalize_weights: WeightTransform | None

    def handle_epoch_end(self, trainer: Trainer) -> None:
        with self._use_final_weights(trainer):
            stats = trainer.measure_loss(self.source)
        if not stats.example_count:
            raise InputError(
                f"held_out yields no example; give more, or {self.source.empty_remedy}."
            )
        trainer.state.held_out_history.append(stats.summed_loss / stats.example_count)
        _logger.info("Held-out loss %.4f", trainer.state.held_out_history[-1])

    @contextmanager
    def _use_final_weights(self, trainer: Trainer) -> Iterator[None]:
        if self.finalize_weights is None:
            yield
            return
        backup = [matrix.copy() for matrix in trainer.backend.get_weights()]
        self.finalize_weights(trainer.backend.get_weights())
        yield
        _copy_matrices(backup, trainer.backend.get_weights())


class EarlyStopping(Callback):
    """Keeps the weights of the epoch with the lowest held-out loss."""

    def __init__(self, patience: int, weights: Sequence[Floats]) -> None:
        self._patience = patience
        self.best_weights = [np.zeros_like(matrix) for matrix in weights]

    def handle_epoch_end(self, trainer: Trainer) -> None:
        losses = trainer.state.held_out_history
        if losses[-1] == min(losses):
            _copy_matrices(trainer.backend.get_weights(), self.best_weights)

    def should_stop(self, trainer: Trainer) -> bool:
        state = trainer.state
        return bool(state.history) and len(state.history) - state.best_epoch >= self._patience

    def restore_best(self, trainer: Trainer) -> None:
        _logger.info("Keeping the weights of epoch %d", trainer.state.best_epoch)
        _copy_matrices(self.best_weights, trainer.backend.get_weights())


class Checkpointing(Callback):
    """Saves the state, the weights and `extra_matrices` after each epoch, and within a long one."""

    def __init__(self, file: CheckpointFile, extra_matrices: Sequence[Floats]) -> None:
        self._file, self._extra_matrices = file, extra_matrices
        self._save_time = time.monotonic()

    def resume_run(self, trainer: Trainer) -> bool:
        """Load the checkpoint into `trainer`, and return whether there was one."""
        matrices = [*trainer.backend.get_weights(), *self._extra_matrices]
        saved = self._file.load_state([len(matrix) for matrix in matrices])
        if saved is None:
            return False
        (trainer.state, saved_matrices), dim = saved, trainer.settings.dim
        for matrix, values in zip(matrices, saved_matrices, strict=True):
            matrix[:, :dim] = values[:, :dim]  # the padding differs between CPUs
        _logger.info("Resuming from the checkpoint after %d epochs", len(trainer.state.history))
        return True

    def handle_pause(self, trainer: Trainer) -> None:
        if time.monotonic() - self._save_time > _CHECKPOINT_INTERVAL:
            self.handle_epoch_end(trainer)

    def handle_epoch_end(self, trainer: Trainer) -> None:
        matrices = [*trainer.backend.get_weights(), *self._extra_matrices]
        self._file.save_state(trainer.state, matrices)
        self._save_time = time.monotonic()


@dataclass
class ProgressReporting(Callback):
    report_progress: Callable[[Progress], None]
    is_resumed: bool

    def handle_progress(self, trainer: Trainer) -> None:
        state = trainer.state
        loss = state.epoch_loss / max(state.epoch_example_count, 1)
        self._send_report(trainer, len(state.history) + 1, loss)

    def handle_epoch_end(self, trainer: Trainer) -> None:
        history, held_out_history = trainer.state.history, trainer.state.held_out_history
        held_out_loss = held_out_history[-1] if held_out_history else None
        self._send_report(trainer, len(history), history[-1], True, held_out_loss)

    def _send_report(
        self,
        trainer: Trainer,
        epoch: int,
        loss: float,
        ends_epoch: bool = False,
        held_out_loss: float | None = None,
    ) -> None:
        epochs = trainer.settings.epochs
        counts = trainer.completed_position_count, epochs * trainer.source.position_count
        self.report_progress(
            Progress(epoch, epochs, *counts, loss, ends_epoch, held_out_loss, self.is_resumed)
        )


def _copy_matrices(sources: Sequence[Floats], targets: Sequence[Floats]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target[:] = source
