"""The sum of negative sampling and hierarchical softmax, on the same hidden vectors.

Their output rows are interleaved: row 2 i is class i, and row 2 k + 1 is inner node k. So the most
frequent rows of both come first, as the parameter stores expect.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Doubles, Ids
from wordkin.sgd.losses.hierarchical import HierarchicalLoss
from wordkin.sgd.losses.logistic import LogisticLoss
from wordkin.sgd.losses.negative import NegativeSamplingLoss
from wordkin.sgd.protocols import Counts, OutputMapping
from wordkin.sgd.stability import TREE_LIMITS

if TYPE_CHECKING:
    from wordkin.sgd.kernels.combined import CombinedSelector
    from wordkin.sgd.kernels.negative_sampler import NegativeSampler
    from wordkin.sgd.kernels.paths import HuffmanPaths


class CombinedLoss(LogisticLoss):
    limits = TREE_LIMITS

    def __init__(self, negative: NegativeSamplingLoss, hierarchical: HierarchicalLoss) -> None:
        super().__init__(negative.counts)
        self._negative, self._hierarchical = self._parts = negative, hierarchical

    @property
    def row_count(self) -> int:
        return sum(part.row_count for part in self._parts)

    @property
    def tree(self) -> Ids:
        return self._hierarchical.tree

    @cached_property
    def selector(self) -> CombinedSelector:
        from wordkin.sgd.kernels.combined import CombinedSelector

        return CombinedSelector(*self.get_tables())

    def get_tables(self) -> tuple[NegativeSampler, HuffmanPaths]:
        return self._negative.selector, self._hierarchical.selector

    def count_row_occurrences(self, class_counts: Doubles) -> Doubles:
        return _interleave_rows(*(part.count_row_occurrences(class_counts) for part in self._parts))

    def estimate_accesses(self, frequencies: Doubles) -> Doubles:
        return _interleave_rows(*(part.estimate_accesses(frequencies) for part in self._parts))

    def remap_outputs(self, old_classes: Ids, counts: Counts) -> OutputMapping:
        tree, old_nodes = self._hierarchical.remap_outputs(old_classes, counts)
        return OutputMapping(tree, _interleave_rows(2 * old_classes, 2 * old_nodes + 1))

    def compute_unigram_loss(self, fitted: Doubles, actual: Doubles) -> float:
        return sum(part.compute_unigram_loss(fitted, actual) for part in self._parts)

    def compute_probabilities(self, scores: Doubles) -> Doubles:
        return self._hierarchical.compute_probabilities(scores[1::2])


def _interleave_rows[Number: np.generic](
    class_rows: NDArray[Number], node_rows: NDArray[Number]
) -> NDArray[Number]:
    return np.insert(class_rows, np.arange(1, len(class_rows)), node_rows)
