"""The six word2vec objectives and their gradients in plain float64 NumPy.

This module is slow. It documents the mathematics, and the kernels are tested against it.

An architecture turns a window into examples. An example is a list of input rows, whose mean is the
hidden vector h, and a target word. A loss scores h against the output vectors u.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Example = tuple[list[int], int]
# From the scores u.h of all output rows and the target, to the loss and its gradient in the scores.
LossFunction = Callable[[Array, int], tuple[float, Array]]


def list_cbow_examples(centre: int, context: Sequence[int]) -> list[Example]:
    """The whole context predicts the centre."""
    return [(list(context), centre)]


def list_skipgram_examples(centre: int, context: Sequence[int]) -> list[Example]:
    """The centre predicts each context word."""
    return [([centre], word) for word in context]


def compute_softmax_loss(scores: Array, target: int) -> tuple[float, Array]:
    """-u_t.h + log sum_w exp(u_w.h). The gradient is p, minus 1 at the target."""
    log_normalizer = np.logaddexp.reduce(scores)
    gradient = np.exp(scores - log_normalizer)
    gradient[target] -= 1
    return log_normalizer - scores[target], gradient


def _compute_logistic_loss(scores: Array, labels: Sequence[tuple[int, int]]) -> tuple[float, Array]:
    """-log sigmoid(sign * score), summed over the (row, sign) pairs."""
    loss, gradient = 0.0, np.zeros_like(scores)
    for row, sign in labels:
        probability = 1 / (1 + np.exp(-sign * scores[row]))
        loss -= np.log(probability)
        gradient[row] -= sign * (1 - probability)
    return loss, gradient


def create_negative_loss(noise: Sequence[int]) -> LossFunction:
    """The target has the sign +1, and each noise word other than the target -1."""
    return lambda scores, target: _compute_logistic_loss(
        scores, [(target, +1)] + [(word, -1) for word in noise if word != target]
    )


def create_hierarchical_loss(paths: Sequence[Sequence[tuple[int, int]]]) -> LossFunction:
    """`paths[word]` lists the inner nodes above the word, with +1 to go left and -1 right."""
    return lambda scores, target: _compute_logistic_loss(scores, paths[target])


def combine_losses(word_loss: LossFunction, node_loss: LossFunction) -> LossFunction:
    """Return the sum of two losses whose output rows are interleaved."""

    def compute_loss(scores: Array, target: int) -> tuple[float, Array]:
        gradient = np.empty_like(scores)
        first, gradient[::2] = word_loss(scores[::2], target)
        second, gradient[1::2] = node_loss(scores[1::2], target)
        return first + second, gradient

    return compute_loss


def compute_objective(
    inputs: Array, outputs: Array, examples: Sequence[Example], loss: LossFunction
) -> tuple[float, Array, Array]:
    """Return the summed loss of the examples, and its gradients in `inputs` and `outputs`."""
    total, input_gradient, output_gradient = 0.0, np.zeros_like(inputs), np.zeros_like(outputs)
    for rows, target in examples:
        hidden = inputs[rows].mean(axis=0)
        value, gradient = loss(outputs @ hidden, target)
        total += value
        output_gradient += np.outer(gradient, hidden)
        for row in rows:
            input_gradient[row] += gradient @ outputs / len(rows)
    return total, input_gradient, output_gradient
