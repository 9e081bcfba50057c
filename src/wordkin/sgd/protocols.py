"""The interfaces of the SGD core. They are called once per chunk, never per example.

A CPU back end trains a chunk as: `ExampleSource.build_batch`, `Optimizer.select_outputs`,
`ParameterStore.acquire_rows`, `Optimizer.train_batch`, `ParameterStore.release_rows`.
A slot is one of the chunks that may be in training at once; each has its own scratch memory.
"""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Doubles, Floats, Ids
from wordkin.sgd.batch import Batch, OutputRows, RowSelection, RowView, WindowSize
from wordkin.sgd.chunks import Chunk, Chunks, LossStats
from wordkin.sgd.encoder import Encoder
from wordkin.sgd.options import SgdSettings
from wordkin.sgd.stability import LossLimits

Counts = NDArray[np.int64]


class Problem(NamedTuple):
    """Everything that a method specifies."""

    source: ExampleSource
    encoder: Encoder
    loss: Loss
    settings: SgdSettings
    result_row_count: int = 0
    """The rows that the method allocates after training. Back ends check that they will fit."""


class Frequencies(NamedTuple):
    """The probability of each input and of each target class. Both should descend, since only the
    first rows of a matrix get private copies, and a Huffman tree requires it."""

    inputs: Doubles
    targets: Doubles
    windows_per_position: float = 1.0


class ExampleSource(ABC):
    """Training data as a range of positions, each of which yields at most one window."""

    window_size = WindowSize(left=1, right=0, mean=1)  # that of `Batch.from_pairs`
    empty_remedy = "add data"
    """Ends the error message if an epoch yields no example."""

    @property
    @abstractmethod
    def position_count(self) -> int: ...

    @abstractmethod
    def estimate_frequencies(self) -> Frequencies: ...

    @abstractmethod
    def build_batch(self, chunk: Chunk, max_length: int) -> Batch:
        """Return the windows of `chunk`, splitting any with `stops[i] - starts[i] > max_length`.
        Threads call this concurrently, and the kernels do not check its indices."""

    @abstractmethod
    def list_arrays(self) -> list[NDArray[Any]]:
        """Return arrays that identify the data, so that a checkpoint of other data is refused."""

    def count_max_inputs(self, position_count: int) -> int:
        """Return an upper bound on `len(batch.inputs)` for a chunk of `position_count`."""
        return position_count * self.window_size.maximum


class OutputMapping(NamedTuple):
    """The output side after the classes have changed."""

    tree: Ids | None
    old_rows: Ids
    """For each output row, its previous index, or a negative number if it is new."""


class Loss(ABC):
    """A loss over classes with the given `counts`. The defaults suit one output row per class."""

    limits: LossLimits
    is_dense = False
    """Whether every update writes all output rows, through BLAS."""

    def __init__(self, counts: Counts) -> None:
        self.counts = counts

    @property
    def row_count(self) -> int:
        return len(self.counts)

    @property
    def tree(self) -> Ids | None:
        """The tree over the classes, if the loss has one. A model must store it."""
        return None

    def count_row_occurrences(self, class_counts: Doubles) -> Doubles:
        """Return, for each output row, the sum of `class_counts` over the classes that use it."""
        return class_counts

    def remap_outputs(self, old_classes: Ids, counts: Counts) -> OutputMapping:
        """`old_classes` has each new class's previous index, or -1; `counts` are the new ones."""
        return OutputMapping(None, old_classes)

    @abstractmethod
    def estimate_accesses(self, frequencies: Doubles) -> Doubles:
        """Return how often a window updates each output row, given the targets' `frequencies`."""

    @abstractmethod
    def compute_chance_loss(self, accesses: Doubles) -> float:
        """Return the mean loss with zero weights, given the result of `estimate_accesses`."""

    @abstractmethod
    def compute_unigram_loss(self, fitted: Doubles, actual: Doubles) -> float:
        """Return the mean loss of the best model that ignores its input, if it is trained on
        classes with the probabilities `fitted` and evaluated on `actual` ones."""

    @abstractmethod
    def compute_probabilities(self, scores: Doubles) -> Doubles:
        """Return each class's probability, given the scores u.h of all output rows."""

    @abstractmethod
    def create_optimizer(self, problem: Problem, slot_count: int) -> Optimizer: ...


class Optimizer(Protocol):
    """A loss's fused forward, backward and update kernel, with scratch memory for each slot."""

    max_output_rows: int
    """Per window."""
    row_operation_count: float
    """About how many times a window multiplies or adds a whole row."""

    def get_max_length(self, learning_rate: float) -> int:
        """Return the length of the longest window that is stable at `learning_rate`."""

    def select_outputs(self, targets: Ids, key: np.uint64) -> OutputRows: ...

    def train_batch(
        self,
        slot: int,
        batch: Batch,
        outputs: OutputRows,
        views: Sequence[RowView],
        learning_rate: float,
    ) -> tuple[float, int]:
        """Update the rows in `views`; return the summed loss and the number of examples."""


class ParameterStore(Protocol):
    """A weight matrix that several slots train at once."""

    matrix: Floats

    def acquire_rows(self, slot: int, selection: RowSelection) -> RowView: ...

    def release_rows(self, slot: int) -> None: ...


class Backend(Protocol):
    slot_count: int
    chunk_size: int
    chance_loss: float

    def get_weights(self) -> list[Floats]:
        """Return the matrices, padded with zeros after `dim` columns. The caller may change them
        until the next `train_chunks`, and must then call this again."""

    def train_chunks(self, source: ExampleSource, chunks: Chunks) -> Generator[LossStats]:
        """`source` is the problem's own, or held-out data of the same class."""
