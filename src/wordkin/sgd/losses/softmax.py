"""The full softmax over all classes."""

import numpy as np

from wordkin.arrays import Doubles
from wordkin.sgd.protocols import Loss, Optimizer, Problem
from wordkin.sgd.stability import SOFTMAX_LIMITS


class SoftmaxLoss(Loss):
    limits, is_dense = SOFTMAX_LIMITS, True

    def estimate_accesses(self, frequencies: Doubles) -> Doubles:
        return 2 * frequencies  # once as the target, and once through the predicted probability

    def compute_chance_loss(self, accesses: Doubles) -> float:
        return float(np.log(self.row_count))

    def compute_unigram_loss(self, fitted: Doubles, actual: Doubles) -> float:
        return compute_cross_entropy(actual, fitted)

    def compute_probabilities(self, scores: Doubles) -> Doubles:
        return compute_softmax(scores)

    def create_optimizer(self, problem: Problem, slot_count: int) -> Optimizer:
        from wordkin.sgd.kernels.softmax import SoftmaxOptimizer

        return SoftmaxOptimizer(problem, slot_count)


def compute_softmax(scores: Doubles) -> Doubles:
    weights: Doubles = np.exp(scores - scores.max())
    return weights / float(weights.sum())


def compute_cross_entropy(weights: Doubles, probabilities: Doubles) -> float:
    """Return -sum(weight * log(probability)), finite even if a probability rounds to 0."""
    return float(-np.sum(weights * np.log(np.maximum(probabilities, np.finfo(float).tiny))))
