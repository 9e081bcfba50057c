"""The arrays that pass between a source, a loss, a parameter store and a kernel."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats, Ids, Offsets

INPUT, OUTPUT, POSITIONS = range(3)  # the weight matrices; the last only with position weights

MAX_WINDOW = 10_000  # inputs on each side; scratch memory grows with it

Indices = NDArray[np.uint32]


class WindowSize(NamedTuple):
    """The maximum number of inputs on each side of a centre, and their mean number in all."""

    left: int
    right: int
    mean: float

    @property
    def maximum(self) -> int:
        return self.left + self.right


class Batch(NamedTuple):
    """Window i predicts the class `targets[i]` from the input rows `inputs[starts[i]:stops[i]]`,
    except the one at index `centres[i]`. Windows ascend, may overlap, and are never empty."""

    inputs: Ids
    targets: Ids
    centres: Indices
    starts: Indices
    stops: Indices

    @classmethod
    def from_pairs(cls, inputs: Ids, targets: Ids) -> Self:
        """Return the batch in which `inputs[i]` alone predicts `targets[i]`."""
        bounds = np.arange(len(inputs) + 1, dtype=np.uint32)
        return cls(inputs, targets, bounds[1:], bounds[:-1], bounds[1:])

    def select_windows(self, windows: slice) -> Batch:
        columns = self.centres[windows], self.starts[windows], self.stops[windows]
        return Batch(self.inputs, self.targets[windows], *columns)


class OutputRows(NamedTuple):
    """Window i is scored against the output rows `rows[starts[i]:stops[i]]`, a multiple of the tile
    size. A sign is 1, -1, or 0 for padding. `signs` extends `LANES` elements past the end."""

    rows: Ids
    signs: NDArray[np.int8]
    starts: Offsets
    stops: Offsets


class RowSelection(NamedTuple):
    """The rows that a chunk will access: `rows[starts[i]:stops[i]]` for each i."""

    rows: Ids
    starts: Offsets
    stops: Offsets

    @classmethod
    def from_rows(cls, rows: Ids) -> Self:
        return cls(rows, np.array([0]), np.array([len(rows)]))


class RowView(NamedTuple):
    """Maps row r to row `r + shifts[r]` of `matrix`, which may be a private copy.
    The last shift applies to all later rows too."""

    matrix: Floats
    shifts: Ids

    @classmethod
    def from_matrix(cls, matrix: Floats) -> Self:
        return cls(matrix, np.zeros(1, np.int32))
