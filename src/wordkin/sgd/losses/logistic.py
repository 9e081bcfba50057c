"""What negative sampling and hierarchical softmax have in common.

Both score a hidden vector h against a few output rows u, each with the loss
-log sigmoid(sign * u.h). They differ only in the rows and signs that they select.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from wordkin.arrays import Doubles
from wordkin.sgd.protocols import Loss, Optimizer, Problem

if TYPE_CHECKING:
    from wordkin.sgd.kernels.logistic import OutputSelector
    from wordkin.sgd.kernels.negative_sampler import NegativeSampler
    from wordkin.sgd.kernels.paths import HuffmanPaths


class LogisticLoss(Loss):
    """Subclasses build their tables on first use, since that imports Numba."""

    @property
    @abstractmethod
    def selector(self) -> OutputSelector: ...

    @abstractmethod
    def get_tables(self) -> tuple[NegativeSampler | None, HuffmanPaths | None]:
        """Return the parts of `selector`, for a back end that selects rows on its own device."""

    def compute_chance_loss(self, accesses: Doubles) -> float:
        return float(np.log(2) * accesses.sum())

    def create_optimizer(self, problem: Problem, slot_count: int) -> Optimizer:
        from wordkin.sgd.kernels.logistic import LogisticOptimizer

        return LogisticOptimizer(self.selector, problem, slot_count)


def compute_log_sigmoid(x: Doubles) -> Doubles:
    return np.asarray(-np.logaddexp(0, -x))
