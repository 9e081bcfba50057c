"""The state of a run: what a checkpoint stores, and what a `progress` function receives."""

from dataclasses import dataclass, field


@dataclass
class TrainerState:
    base_seed: int
    """Together with an epoch's index, it determines every random draw of that epoch."""
    history: list[float] = field(default_factory=list)
    held_out_history: list[float] = field(default_factory=list)
    initial_loss: float = 0.0
    """The loss of pretrained weights on this data; 0 for random weights."""
    summed_loss: float = 0.0
    completed_chunk_count: int = 0
    """This field and the following ones describe the current epoch."""
    chunk_count: int = 1
    epoch_loss: float = 0.0
    epoch_example_count: int = 0

    @property
    def best_epoch(self) -> int:
        """The first epoch, counted from 1, with the lowest held-out loss."""
        return 1 + self.held_out_history.index(min(self.held_out_history))


@dataclass(frozen=True)
class Progress:
    """The progress of a run.

    Attributes:
        epoch: The current epoch, counted from 1.
        epochs: The total number of epochs.
        tokens_done: The tokens processed in all epochs so far, counted before subsampling.
        tokens_total: The value that `tokens_done` will reach.
        loss: The mean loss of this epoch so far.
        ends_epoch: True once for each epoch, after its checkpoint is saved.
        held_out_loss: At the end of an epoch, the loss on `held_out`, if that was given.
        resumed: Whether the run resumed from a checkpoint.
    """

    epoch: int
    epochs: int
    tokens_done: int
    tokens_total: int
    loss: float
    ends_epoch: bool = False
    held_out_loss: float | None = None
    resumed: bool = False
