"""Huffman trees, laid out as `losses.hierarchical` says, and the output rows on their paths."""

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Doubles, Ids, Offsets
from wordkin.jit.compiler import kernel
from wordkin.jit.simd import LANES
from wordkin.sgd.batch import OutputRows
from wordkin.sgd.protocols import Counts


def build_huffman_tree(counts: Counts) -> Ids:
    """`counts` must descend."""
    tree = np.full(2 * len(counts) - 1, -1, np.int32)
    _merge_smallest(
        np.concatenate([counts, np.zeros(len(counts) - 1, np.int64)]), len(counts), tree
    )
    return tree


class HuffmanPaths:
    """An `OutputSelector` of the inner nodes on each class's path, from its leaf up to the root."""

    tile_size = 4  # paths differ in length, and larger tiles would have more padding
    uncached_row_count = 4  # the nodes nearer to the root are frequent

    def __init__(self, tree: Ids, counts: Counts) -> None:
        depths = np.empty_like(counts)
        _measure_depths(tree, depths)
        lengths = -(-depths // self.tile_size) * self.tile_size
        self.max_rows = int(lengths.max())
        self.squared_multiplicity = float(np.average(depths, weights=counts))
        self.starts = np.concatenate([[0], np.cumsum(lengths)])
        self.rows = np.zeros(self.starts[-1], np.int32)
        self.signs = np.zeros(self.starts[-1] + LANES, np.int8)
        _list_paths(tree, self.starts, self.rows, self.signs)

    def sum_per_node(self, values: Doubles) -> Doubles:
        """Return, for each inner node, the sum of `values` over the classes below it."""
        weights = np.repeat(values, np.diff(self.starts)) * np.abs(self.signs[:-LANES])
        return np.bincount(self.rows, weights).astype(np.float64)

    def select_outputs(self, targets: Ids, key: np.uint64) -> OutputRows:
        starts, stops = self.starts.take(targets), self.starts[1:].take(targets)
        return OutputRows(self.rows, self.signs, starts, stops)


@kernel
def _merge_smallest(weights: Counts, leaf_count: int, tree: Ids) -> None:
    # Two queues, each read from its smallest weight: the leaves, and the inner nodes so far.
    leaf, node = leaf_count - 1, len(tree) - 1
    for parent in range(len(tree) - 1, leaf_count - 1, -1):
        for side in range(2):
            if node == parent or (leaf >= 0 and weights[leaf] <= weights[node]):
                child, leaf = leaf, leaf - 1
            else:
                child, node = node, node - 1
            tree[child] = 2 * (parent - leaf_count) + side
            weights[parent] += weights[child]


@kernel
def _measure_depths(tree: Ids, depths: Counts) -> None:
    for leaf in range(len(depths)):
        branch, depth = tree[leaf], 0
        while branch >= 0:
            branch, depth = tree[len(depths) + branch // 2], depth + 1
        depths[leaf] = depth


@kernel
def _list_paths(tree: Ids, starts: Offsets, rows: Ids, signs: NDArray[np.int8]) -> None:
    leaf_count = len(starts) - 1
    for leaf in range(leaf_count):
        branch, index = tree[leaf], starts[leaf]
        while branch >= 0:
            rows[index], signs[index] = branch // 2, 1 - 2 * (branch % 2)
            branch, index = tree[leaf_count + branch // 2], index + 1
