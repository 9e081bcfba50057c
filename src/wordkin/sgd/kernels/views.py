"""Addressing rows through a `RowView`, and marking those of a `RowSelection`."""

import numpy as np
from numpy.typing import NDArray

from wordkin.jit.compiler import inline_function, kernel, unsigned
from wordkin.sgd.batch import RowSelection, RowView


@kernel
def mark_rows(selection: RowSelection, is_selected: NDArray[np.bool_]) -> None:
    for segment in range(len(selection.starts)):
        for index in range(selection.starts[segment], selection.stops[segment]):
            is_selected[unsigned(selection.rows[unsigned(index)])] = True


@inline_function
def get_row_offset(view: RowView, row: int) -> int:
    """Return the flat offset of `row` in `view.matrix`."""
    shift = view.shifts[unsigned(min(row, len(view.shifts) - 1))]
    return int((row + shift) * view.matrix.shape[1])
