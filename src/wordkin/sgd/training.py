"""The entry point of the SGD core: from a `Problem` to trained weight matrices."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats
from wordkin.limits import require_memory
from wordkin.sgd.backends.selection import create_backend
from wordkin.sgd.callbacks import (
    Checkpointing,
    EarlyStopping,
    HeldOutEvaluation,
    ProgressReporting,
    WeightTransform,
)
from wordkin.sgd.checkpoint import HELD_OUT_DATA, TRAINING_DATA, CheckpointFile, RunIdentity
from wordkin.sgd.options import RunOptions
from wordkin.sgd.protocols import Backend, ExampleSource, Problem
from wordkin.sgd.state import TrainerState
from wordkin.sgd.trainer import Trainer
from wordkin.sgd.weights import initialize_weights, remove_padding


class TrainingResult(NamedTuple):
    weights: list[Floats]
    """The input matrix, the output matrix and any position weights."""
    state: TrainerState
    chance_loss: float
    epoch: int
    """The epoch, counted from 1, that the weights come from."""

    @property
    def loss(self) -> float:
        """The mean loss of `epoch`, or of the last one before it that had an example."""
        losses = self.state.history[self.epoch - 1 :: -1]
        return next((loss for loss in losses if not math.isnan(loss)), math.nan)


def train_weights(
    problem: Problem,
    options: RunOptions,
    *,
    held_out: ExampleSource | None = None,
    initialize: Callable[[list[Floats], np.random.Generator], None] | None = None,
    previous_epoch_count: int = 0,
    finalize: WeightTransform | None = None,
    identity: RunIdentity | None = None,
) -> TrainingResult:
    """Train the matrices of `problem`. All parameters after `options` serve optional features.

    Args:
        problem: The data, encoder, loss and settings.
        options: The device, threads, checkpoint, patience and progress function.
        held_out: `options.held_out` as a source of the same class as `problem.source`.
        initialize: Fills the padded zero matrices; by default, `initialize_weights` does.
        previous_epoch_count: How long the weights that `initialize` provides have been trained.
        finalize: Changes the padded matrices after training. Held-out losses include its effect.
        identity: What else a checkpoint must match, such as pretrained weights. Its arrays named
            `TRAINING_DATA` follow the source's own.
    """
    assert (held_out is None) == (options.held_out is None)
    settings, backend = problem.settings, create_backend(problem, options)
    _require_memory_for_copies(backend, options, finalize is not None)
    random = create_generator(settings.seed, previous_epoch_count)
    trainer = Trainer(problem, backend, TrainerState(int(random.integers(2**63))))

    evaluation = stopping = checkpointing = reporting = None
    if held_out is not None:
        evaluation = HeldOutEvaluation(held_out, finalize)
    if options.patience is not None:
        stopping = EarlyStopping(options.patience, backend.get_weights())
    if options.checkpoint is not None:
        identity = _complete_identity(identity, problem.source, held_out, options)
        file = CheckpointFile(options.checkpoint, settings, identity)
        checkpointing = Checkpointing(file, stopping.best_weights if stopping else [])
    is_resumed = checkpointing is not None and checkpointing.resume_run(trainer)
    if options.progress is not None:
        reporting = ProgressReporting(options.progress, is_resumed)

    if not is_resumed:
        if initialize:
            initialize(backend.get_weights(), random)
        else:
            initialize_weights(backend.get_weights(), settings.dim, random)
        if previous_epoch_count:
            trainer.measure_initial_loss()
    trainer.train_epochs(
        [each for each in (evaluation, stopping, checkpointing, reporting) if each]
    )
    if stopping:
        stopping.restore_best(trainer)
    trainer.require_bounded_weights()
    if finalize:
        finalize(backend.get_weights())
    weights = [remove_padding(matrix, settings.dim) for matrix in backend.get_weights()]
    epoch = trainer.state.best_epoch if stopping else len(trainer.state.history)
    return TrainingResult(weights, trainer.state, backend.chance_loss, epoch)


def create_generator(seed: int | None, previous_epoch_count: int) -> np.random.Generator:
    """Each further run on a seeded model gets different draws."""
    return np.random.default_rng(None if seed is None else [seed, previous_epoch_count])


def _require_memory_for_copies(backend: Backend, options: RunOptions, is_finalized: bool) -> None:
    """Early stopping copies the weights, and so does a held-out loss of finalized weights."""
    copy_count = (options.patience is not None) + (is_finalized and options.held_out is not None)
    if copy_count:
        size = (1 + copy_count) * sum(matrix.nbytes for matrix in backend.get_weights())
        remedy = "leave out held_out" if is_finalized else "leave out patience"
        require_memory(size, "Comparing the epochs", remedy)


def _complete_identity(
    identity: RunIdentity | None,
    source: ExampleSource,
    held_out: ExampleSource | None,
    options: RunOptions,
) -> RunIdentity:
    method_options, method_arrays = identity or RunIdentity({}, {})
    arrays = {
        TRAINING_DATA: [*source.list_arrays(), *method_arrays.get(TRAINING_DATA, ())],
        **{name: each for name, each in method_arrays.items() if name != TRAINING_DATA},
        HELD_OUT_DATA: held_out.list_arrays() if held_out else [],
    }
    return RunIdentity({"patience": options.patience, **method_options}, arrays)
