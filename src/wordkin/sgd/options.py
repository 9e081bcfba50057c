"""The options that every SGD method shares. A method's own options inherit from these."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from wordkin.errors import InputError
from wordkin.io.files import PathLike
from wordkin.options import Options, ThreadOptions, declare_option
from wordkin.sgd.state import Progress

if TYPE_CHECKING:
    from wordkin.text.model_input import Text

Device = Literal["cpu", "cuda"]

MAX_DIM = 10_000  # far above any useful size; it catches a mistyped value before allocation
LEARNING_RATE_LIMITS = 0, 1e6  # any sensible rate passes; the trainer detects divergence


@dataclass(frozen=True, kw_only=True)
class SgdSettings(Options):
    """Options that affect the result. They are stored with a model and with a checkpoint."""

    dim: int = declare_option(100, "The length of each vector.", limits=(1, MAX_DIM))
    epochs: int = declare_option(5, "The number of passes over the data.", limits=(1, math.inf))
    learning_rate: float = declare_option(
        0.025, "The initial learning rate.", limits=LEARNING_RATE_LIMITS
    )
    decay: bool = declare_option(True, "Decrease the learning rate linearly to 0.")
    seed: int | None = declare_option(
        None, "Makes the result bit-identical with any number of threads.", limits=(0, math.inf)
    )
    final_learning_rate: float = declare_option(
        0.0, "The rate at which decay ends.", limits=LEARNING_RATE_LIMITS, is_public=False
    )

    def validate_combination(self) -> None:
        if self.learning_rate == 0:
            raise InputError("learning_rate must be above 0, or nothing is learned.")


@dataclass(frozen=True, kw_only=True)
class RunOptions(ThreadOptions):
    """Options that say where a run executes and how it is monitored. They are not stored."""

    held_out: Text | None = declare_option(
        None,
        "Data whose loss is measured after each epoch: a path or, in Python, a corpus or a list.",
        flag_type=str,
    )
    patience: int | None = declare_option(
        None,
        "Stop after this many epochs without a lower held-out loss, and keep the best epoch.",
        limits=(1, math.inf),
    )
    checkpoint: PathLike | None = declare_option(
        None,
        "A file that is saved after each epoch. Repeating the run resumes from it.",
        flag_type=Path,
    )
    device: Device = declare_option("cpu", "cuda is an NVIDIA GPU, and requires the extra [cuda].")
    cluster: str | None = declare_option(
        None, "Train on Ray: a head node's HOST:PORT, auto or local. Requires the extra [ray]."
    )
    workers: int | None = declare_option(
        None, "The number of cluster workers.", default_help="one per node; 2 for local"
    )
    progress: Callable[[Progress], None] | None = declare_option(
        None,
        "Called many times a second on the calling thread; it may raise to stop the run.",
        flag_type=None,
    )

    def validate_combination(self) -> None:
        if self.patience is not None and self.held_out is None:
            raise InputError(
                f"patience={self.patience} monitors a held-out loss; give held_out too."
            )
