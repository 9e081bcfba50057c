"""The output rows of negative sampling: the target, and then its negative samples."""

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Doubles, Ids, Offsets
from wordkin.jit.alias_sampler import AliasSampler
from wordkin.jit.compiler import kernel, unsigned
from wordkin.jit.simd import LANES
from wordkin.sgd.batch import OutputRows

# Fetching a sample's row costs more than using it, so several windows reuse a draw. They are far
# enough apart to share no input, and close enough for the row to stay in the cache.
_USES_PER_DRAW = 5
_REUSE_DISTANCE = 64  # windows
# A tile's rows and their updates must fit in the registers: 32 with AVX-512, or else 16.
_MAX_TILE_SIZE = 8 if LANES == 16 else 6


class NegativeSampler:
    """An `OutputSelector`."""

    def __init__(self, probabilities: Doubles, sample_count: int) -> None:
        self.alias_sampler, self.sample_count = AliasSampler(probabilities), sample_count
        self._draws_per_window = -(-sample_count // _USES_PER_DRAW)
        uses, columns = np.divmod(np.arange(sample_count), self._draws_per_window)
        self._draw_offsets = (uses[-1] - uses) * _REUSE_DISTANCE * self._draws_per_window + columns

        tile_count = -(-(sample_count + 1) // _MAX_TILE_SIZE)
        self.tile_size = -(-(sample_count + 1) // tile_count)
        self.max_rows = tile_count * self.tile_size
        self.uncached_row_count = 1 + self._draws_per_window
        collisions = sample_count * (sample_count - 1) * float(np.sum(probabilities**2))
        self.squared_multiplicity = 1 + sample_count + collisions

    def select_outputs(self, targets: Ids, key: np.uint64) -> OutputRows:
        count, width = len(targets), self.max_rows
        draw_count = count * self._draws_per_window + self._draw_offsets.max()
        draws = self.alias_sampler.draw_samples(draw_count, key)
        rows, signs = np.empty((count, width), np.int32), np.zeros((count + LANES, width), np.int8)
        _list_rows(targets, draws, self._draws_per_window, self._draw_offsets, rows, signs)
        bounds = np.arange(0, (count + 1) * width, width)
        return OutputRows(rows.ravel(), signs.ravel(), bounds[:-1], bounds[1:])


@kernel
def _list_rows(
    targets: Ids,
    draws: Ids,
    draws_per_window: int,
    draw_offsets: Offsets,
    rows: Ids,
    signs: NDArray[np.int8],
) -> None:
    for window in range(len(rows)):
        target = targets[window]
        rows[window, 0], signs[window, 0] = target, 1
        for column in range(1, rows.shape[1]):
            row = target  # pads the last tile
            if column <= len(draw_offsets):
                row = draws[unsigned(window * draws_per_window + draw_offsets[column - 1])]
            rows[window, column], signs[window, column] = row, -np.int8(row != target)
