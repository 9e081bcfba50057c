"""How the input rows of a window become hidden vectors."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Doubles, Ids, Offsets
from wordkin.sgd.batch import RowSelection

Pooling = Literal["mean", "sum", "none", "centre"]
"""- mean: the inputs' mean predicts the target, and each input gets the whole gradient (CBOW).
- sum: their sum predicts it, and the gradient is divided among them. Logistic losses only.
- none: each input predicts the target by itself (skip-gram). Logistic losses only.
- centre: the centre predicts each input, so both must be in one vocabulary. Full softmax only."""


class RowComposition(NamedTuple):
    """Input i is the mean of the matrix rows `rows[starts[i]:starts[i + 1]]`; the first is its own.
    Training changes only the rows where `is_trainable`."""

    rows: Ids
    starts: Offsets
    is_trainable: NDArray[np.bool_]

    @property
    def max_row_count(self) -> int:
        return int(np.diff(self.starts).max())

    def sum_per_row(self, values: Doubles) -> Doubles:
        """Return, for each matrix row, the sum of `values` over the inputs that contain it."""
        sums = np.bincount(self.rows, np.repeat(values, np.diff(self.starts)))
        return sums.astype(np.float64)

    def estimate_coupling(self, frequencies: Doubles) -> float:
        """Return the fraction of an update that reaches other inputs through shared rows, among
        the inputs that share most: one iteration of the power method."""
        sums = np.add.reduceat(self.sum_per_row(frequencies)[self.rows], self.starts[:-1])
        shared = np.maximum(sums / np.diff(self.starts) - frequencies, 1e-9)
        return float(np.average(shared, weights=frequencies * shared))

    def select_rows(self, inputs: Ids) -> RowSelection:
        distinct = np.flatnonzero(np.bincount(inputs))
        return RowSelection(self.rows, self.starts[distinct], self.starts[distinct + 1])


@dataclass(frozen=True, eq=False)
class Encoder:
    pooling: Pooling = "mean"
    composition: RowComposition | None = None
    """None if each input is one trainable row."""
    has_shared_rows: bool = False
    """Whether inputs share rows of the composition, as subwords do."""
    has_position_weights: bool = False
    """Whether each position in the window has a trained vector that multiplies its input."""

    @property
    def is_pooled(self) -> bool:
        return self.pooling in ("mean", "sum")
