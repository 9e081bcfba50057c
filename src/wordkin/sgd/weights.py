"""The initial values of the weight matrices, and the removal of their padding."""

import math

import numpy as np

from wordkin.arrays import Floats
from wordkin.sgd.batch import INPUT, POSITIONS

BLOCK_ROWS = 4096  # per operation on a matrix, so that its temporary arrays stay in the cache


def initialize_weights(weights: list[Floats], dim: int, random: np.random.Generator) -> None:
    """Fill zero matrices. Inputs are uniform in +-1/sqrt(dim): word2vec.c's +-1/dim starts slower
    and ends no better. Outputs stay 0, and position weights are 1."""
    for start in range(0, len(weights[INPUT]), BLOCK_ROWS):
        rows = weights[INPUT][start : start + BLOCK_ROWS, :dim]
        rows[:] = (2 * random.random(rows.shape, np.float32) - 1) / math.sqrt(dim)
    for positions in weights[POSITIONS:]:
        positions[:, :dim] = 1


def remove_padding(matrix: Floats, dim: int) -> Floats:
    """Return the first `dim` columns, compacted in place: a copy would double the memory."""
    result = matrix.ravel()[: len(matrix) * dim].reshape(-1, dim)
    for start in range(0, len(result), BLOCK_ROWS):
        result[start : start + BLOCK_ROWS] = matrix[start : start + BLOCK_ROWS, :dim]
    return result
