"""A weight matrix that threads share, with private copies of its most frequent rows.

Threads update the matrix without locks (Hogwild): of two simultaneous updates to a row one may be
lost, which SGD tolerates. But a row that every thread writes constantly moves between their caches,
and that can make two threads slower than one. So each slot trains its own copy of such a row, and
merges its change after each chunk.

The more copies a row has, the smaller the fraction of each change that a merge may keep, which only
the most frequent rows can afford. The next tier has half as many copies, each shared by two slots,
and so on.

A merge computes

    shared += fraction * (copy - base - decay * (shared - base))

where base is the row after this copy's last merge. With decay 0, the changes of all copies add up.
That suits a row that a chunk moves only a little. A row with thousands of updates in a chunk
reaches an optimum in each copy, and since a score is a product of two rows, the sum of two such
changes is no optimum: on a small vocabulary the error grows with the weights until training
diverges. So decay is 1 - exp(-updates / RELAXATION_UPDATE_COUNT). At 1, the merge is a convex
combination of shared and copy, which cannot overshoot for any number or order of threads.
"""

import threading
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats
from wordkin.jit.compiler import kernel
from wordkin.jit.memory import allocate_padded_matrix
from wordkin.jit.simd import LANES, load, store
from wordkin.sgd.batch import RowSelection, RowView
from wordkin.sgd.stability import RELAXATION_UPDATE_COUNT, compute_merge_fraction

_MIN_CHUNK_ACCESSES = 12  # a merge costs about as much as this many contended accesses
_MIN_RUN_ACCESSES = 50_000  # a row with this many updates in a run can afford to lose some


class _Tier(NamedTuple):
    """Rows with the same copy count. Slot s trains copy s % `copy_count`; slot c merges copy c."""

    rows: range
    copy_count: int
    first_copy_row: int
    """From this row of the matrix on, each copy is followed by its base."""
    decays: Floats
    lock: threading.Lock

    def get_copy_row(self, slot: int) -> int:
        return self.first_copy_row + 2 * len(self.rows) * (slot % self.copy_count)


def _count_copied_rows(chunk_accesses: Floats, chunk_count: int, copy_count: int) -> int:
    fraction = compute_merge_fraction(copy_count)  # it slows down the row's learning
    is_affordable = chunk_accesses * chunk_count * fraction >= _MIN_RUN_ACCESSES * (1 - fraction)
    is_contended = chunk_accesses >= _MIN_CHUNK_ACCESSES
    return int(np.argmin(np.append(is_affordable & is_contended, False)))


class HogwildStore:
    def __init__(
        self, chunk_accesses: Floats, dim: int, *, chunk_count: int, slot_count: int
    ) -> None:
        """`chunk_accesses` is how often a chunk writes each row; frequent rows must come first."""
        self._tiers: list[_Tier] = []
        copy_count, copied_count, row_count = slot_count, 0, len(chunk_accesses)
        while copy_count > 1:
            if rows := range(
                copied_count, _count_copied_rows(chunk_accesses, chunk_count, copy_count)
            ):
                exponents = -chunk_accesses[rows] / RELAXATION_UPDATE_COUNT
                decays = -np.expm1(exponents, dtype=np.float32)
                self._tiers.append(_Tier(rows, copy_count, row_count, decays, threading.Lock()))
                copied_count, row_count = rows.stop, row_count + 2 * copy_count * len(rows)
            copy_count = -(-copy_count // 2)

        self._is_acquired = [False] * slot_count
        self.matrix = allocate_padded_matrix(row_count, dim)
        self._views = [
            RowView(self.matrix, np.zeros(copied_count + 1, np.int32)) for _ in range(slot_count)
        ]
        for slot, view in enumerate(self._views):
            for tier in self._tiers:
                view.shifts[tier.rows] = tier.get_copy_row(slot) - tier.rows.start

    def acquire_rows(self, slot: int, selection: RowSelection) -> RowView:
        self._is_acquired[slot] = True
        return self._views[slot]

    def release_rows(self, slot: int) -> None:
        """Merge the slot's copies with the shared rows, and refresh them."""
        # A copy that was not acquired is stale, and must not undo changes to the shared rows.
        was_acquired, self._is_acquired[slot] = self._is_acquired[slot], False
        for tier in self._tiers:
            if slot < tier.copy_count:
                decays = tier.decays if was_acquired else np.zeros_like(tier.decays)
                fraction = np.float32(compute_merge_fraction(tier.copy_count))
                copy_row = tier.get_copy_row(slot)
                with tier.lock:
                    _merge_copy(self.matrix, tier.rows.start, copy_row, decays, fraction)


@kernel
def _merge_copy(
    matrix: Floats, shared_row: int, copy_row: int, decays: Floats, fraction: np.float32
) -> None:
    stride, row_count = matrix.shape[1], len(decays)
    shared, copy, base = shared_row * stride, copy_row * stride, (copy_row + row_count) * stride
    for row in range(row_count):
        for offset in range(row * stride, (row + 1) * stride, LANES):
            current, previous = load(matrix, shared, offset), load(matrix, base, offset)
            delta = load(matrix, copy, offset) - previous - decays[row] * (current - previous)
            store(matrix, (shared, copy, base), offset, current + fraction * delta)
