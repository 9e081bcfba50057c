"""The output rows of `losses.combined`: a window's negative samples, and then its path."""

import numpy as np

from wordkin.arrays import Ids, Offsets
from wordkin.jit.compiler import kernel
from wordkin.jit.simd import LANES
from wordkin.sgd.batch import OutputRows
from wordkin.sgd.kernels.negative_sampler import NegativeSampler
from wordkin.sgd.kernels.paths import HuffmanPaths


class CombinedSelector:
    """An `OutputSelector`."""

    def __init__(self, sampler: NegativeSampler, paths: HuffmanPaths) -> None:
        self._selectors = sampler, paths
        self.tile_size, self.uncached_row_count = paths.tile_size, sampler.uncached_row_count
        self._sample_rows = -(-sampler.max_rows // self.tile_size) * self.tile_size
        self.max_rows = self._sample_rows + paths.max_rows
        self.squared_multiplicity = sampler.squared_multiplicity + paths.squared_multiplicity

    def select_outputs(self, targets: Ids, key: np.uint64) -> OutputRows:
        samples, paths = (selector.select_outputs(targets, key) for selector in self._selectors)
        lengths = self._sample_rows + paths.stops - paths.starts
        stops = np.cumsum(lengths)
        rows, signs = np.zeros(stops[-1], np.int32), np.zeros(stops[-1] + LANES, np.int8)
        combined = OutputRows(rows, signs, stops - lengths, stops)
        _copy_interleaved(samples, 0, combined.starts, combined)
        _copy_interleaved(paths, 1, combined.starts + self._sample_rows, combined)
        return combined


@kernel
def _copy_interleaved(source: OutputRows, parity: int, starts: Offsets, target: OutputRows) -> None:
    for window in range(len(starts)):
        shift = starts[window] - source.starts[window]
        for index in range(source.starts[window], source.stops[window]):
            target.rows[index + shift] = 2 * source.rows[index] + parity
            target.signs[index + shift] = source.signs[index]
