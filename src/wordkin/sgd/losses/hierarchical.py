"""Hierarchical softmax: a binary decision at each inner node on the target's path in a tree.

In a tree over n classes, entry i < n is class i, and entry n + k is inner node k, which has output
row k. An entry is 2 * parent, plus 1 for a right child. Inner nodes are ordered by descending
weight; the root, node 0, has the entry -1.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wordkin.arrays import Doubles, Ids
from wordkin.sgd.losses.huffman_update import update_huffman_tree
from wordkin.sgd.losses.logistic import LogisticLoss, compute_log_sigmoid
from wordkin.sgd.losses.softmax import compute_cross_entropy
from wordkin.sgd.protocols import Counts, OutputMapping
from wordkin.sgd.stability import TREE_LIMITS

if TYPE_CHECKING:
    from wordkin.sgd.kernels.paths import HuffmanPaths


class HierarchicalLoss(LogisticLoss):
    limits = TREE_LIMITS

    def __init__(self, counts: Counts, tree: Ids | None = None) -> None:
        """Without a `tree`, it uses the Huffman tree of `counts`, which must descend."""
        super().__init__(counts)
        self._tree = tree

    @property
    def row_count(self) -> int:
        return len(self.counts) - 1

    @property
    def tree(self) -> Ids:
        if self._tree is None:
            from wordkin.sgd.kernels.paths import build_huffman_tree

            self._tree = build_huffman_tree(self.counts)
        return self._tree

    @cached_property
    def selector(self) -> HuffmanPaths:
        from wordkin.sgd.kernels.paths import HuffmanPaths

        return HuffmanPaths(self.tree, self.counts)

    def get_tables(self) -> tuple[None, HuffmanPaths]:
        return None, self.selector

    def count_row_occurrences(self, class_counts: Doubles) -> Doubles:
        return self.selector.sum_per_node(class_counts)

    def estimate_accesses(self, frequencies: Doubles) -> Doubles:
        return self.selector.sum_per_node(frequencies)

    def remap_outputs(self, old_classes: Ids, counts: Counts) -> OutputMapping:
        return OutputMapping(*update_huffman_tree(self.tree, old_classes, counts))

    def compute_unigram_loss(self, fitted: Doubles, actual: Doubles) -> float:
        return compute_cross_entropy(actual, fitted)  # for any tree, by the chain rule

    def compute_probabilities(self, scores: Doubles) -> Doubles:
        """All classes ascend the tree together, and sum the log probabilities of their branches."""
        class_count, tree = len(self.counts), self.tree
        branch_logs = compute_log_sigmoid(np.column_stack([scores, -scores]).ravel())
        sums, branches = np.zeros(class_count), tree[:class_count].copy()
        while (is_active := branches >= 0).any():
            sums[is_active] += branch_logs[branches[is_active]]
            branches[is_active] = tree[class_count + branches[is_active] // 2]
        return np.exp(sums)
