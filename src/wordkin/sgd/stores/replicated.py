"""A weight matrix whose replicas train independently for a round and then merge, with no race.

A replica holds only the rows that its chunk accesses, so it is far smaller than a large model.
"""

import numpy as np

from wordkin.arrays import Floats, Ids
from wordkin.jit.compiler import kernel, unsigned
from wordkin.jit.memory import allocate_padded_matrix, prefetch
from wordkin.jit.simd import LANES, load, store
from wordkin.sgd.batch import RowSelection, RowView
from wordkin.sgd.kernels.views import mark_rows
from wordkin.sgd.stores.curvature import Curvature
from wordkin.sgd.stores.merging import ReplicaRows, merge_replicas

_PREFETCH_DISTANCE = 8  # rows: long enough to cover the latency of memory


class ReplicatedStore:
    """Each slot has one replica."""

    def __init__(self, row_count: int, dim: int, *, slot_count: int, capacity: int) -> None:
        """`capacity` is the maximum number of rows that a chunk accesses."""
        self.matrix = allocate_padded_matrix(row_count, dim)
        starts = np.arange(slot_count) * capacity
        values = allocate_padded_matrix(slot_count * capacity, dim)
        self._replicas = ReplicaRows(np.zeros(len(values), np.int32), values, starts, starts.copy())
        self._shifts = np.zeros((slot_count, row_count), np.int32)

    def acquire_rows(self, slot: int, selection: RowSelection) -> RowView:
        """Copy the selected rows into the slot's replica."""
        rows, values, starts, stops = self._replicas
        is_selected = np.zeros(len(self.matrix), np.bool_)
        mark_rows(selection, is_selected)
        selected = np.flatnonzero(is_selected)
        stops[slot] = starts[slot] + len(selected)
        replica_rows = rows[starts[slot] : stops[slot]]
        replica_rows[:] = selected
        view = RowView(values, self._shifts[slot])
        _copy_rows(self.matrix, replica_rows, starts[slot], view)
        return view

    def release_rows(self, slot: int) -> None:
        """Do nothing: the replicas are merged at the end of the round."""

    def merge_partition(self, curvature: Curvature, partition: slice) -> None:
        merge_replicas(self.matrix, self._replicas, curvature, partition)

    def clear_replicas(self) -> None:
        self._replicas.stops[:] = self._replicas.starts


@kernel
def _copy_rows(matrix: Floats, rows: Ids, first: int, view: RowView) -> None:
    stride = matrix.shape[1]
    for index in range(len(rows)):
        row, upcoming = rows[index], rows[unsigned(min(index + _PREFETCH_DISTANCE, len(rows) - 1))]
        view.shifts[unsigned(row)] = first + index - row
        for column in range(0, stride, LANES):
            prefetch(matrix, upcoming * stride + column)
            store(view.matrix, (first + index) * stride, column, load(matrix, row * stride, column))
