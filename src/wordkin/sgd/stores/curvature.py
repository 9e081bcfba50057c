"""Estimating how far a replica moves each row toward its optimum, in each direction.

A pair's update changes its score by learning_rate * slope * x^2, where x is the other row's
component in that direction. So the loss has high curvature in one matrix where the other one's rows
are long: most of all along their mean, then along a few more directions, and about equally in the
rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Doubles, Floats, Ids
from wordkin.sgd.batch import INPUT, OUTPUT, RowView
from wordkin.sgd.kernels.composition import Composer
from wordkin.sgd.protocols import Problem
from wordkin.sgd.stability import LOW_MERGE_GAIN
from wordkin.sgd.statistics import RowStatistics

_SAMPLE_SIZE = 512  # rows that represent a matrix; the estimate is repeated in every round
_DIRECTION_COUNT = 15  # with the isotropic part, their gains fill whole registers
_POWER_ITERATIONS = 2  # the gains only damp a merge, so approximate directions suffice
_CORRELATED_INPUTS = 2  # this many inputs of a window count as one independent sample


class Curvature(NamedTuple):
    """In a replica, row r has the curvature `accesses[r] * gains[0]` in every direction, plus
    `accesses[r] * gains[1 + i]` along `directions[i]`. Those descend, and are padded with zeros."""

    directions: Floats
    gains: Floats
    accesses: Floats
    max_gain: float
    """As `LossLimits.max_merge_gain`."""
    is_inexact: bool


class CurvatureEstimator:
    def __init__(
        self, problem: Problem, statistics: RowStatistics, accesses: Sequence[Floats]
    ) -> None:
        """`accesses` is how often a position accesses each row of each matrix."""
        encoder, loss, self._dim = problem.encoder, problem.loss, problem.settings.dim
        input_accesses, output_accesses = statistics.access_frequencies
        self._accesses = accesses
        self._samples = _sample_rows(statistics.frequencies.inputs), _sample_rows(output_accesses)
        composition = encoder.composition
        self._composer = composition and Composer(composition, self._dim, _SAMPLE_SIZE)
        self._gains = [loss.limits.sigmoid_slope * each for each in statistics.updates_per_access]
        # A pooled h is a mean of this many inputs, so it varies less than they do, and each of
        # their parts moves it less. Without pooling, that correction made shared stems overshoot.
        self._pool_size = problem.source.window_size.mean if encoder.is_pooled else 1
        if encoder.is_pooled:
            self._gains[INPUT] /= self._pool_size * input_accesses.sum()
        self._max_gain = LOW_MERGE_GAIN if composition else loss.limits.max_merge_gain
        # The correlation within a mean, and the confidence of a softmax, depend on the data.
        self._is_inexact = encoder.is_pooled or encoder.has_shared_rows or loss.is_dense

    def estimate_curvature(
        self, weights: Sequence[Floats], position_count: float, learning_rate: float
    ) -> list[Curvature]:
        """Return it for each matrix, in a replica that trains on `position_count` positions.
        BLAS must run on one thread, or the result's bits may depend on its thread count."""
        (inputs, input_scales), (outputs, output_scales) = self._samples
        hidden = weights[INPUT][inputs]
        if self._composer:
            view = self._composer.compose_rows(RowView.from_matrix(weights[INPUT]), inputs)
            hidden = view.matrix[::2][: len(inputs)]
        mean = input_scales.T**2 @ hidden
        hidden = mean + (hidden - mean) * min(1, _CORRELATED_INPUTS / self._pool_size) ** 0.5
        opposite_rows = weights[OUTPUT][outputs] * output_scales, hidden * input_scales
        spectra = [
            (directions, np.float32(position_count * learning_rate * gain) * eigenvalues)
            for gain, (directions, eigenvalues) in zip(
                self._gains, map(self._compute_spectrum, opposite_rows), strict=True
            )
        ]
        spectra.append((spectra[INPUT][0], 0 * spectra[INPUT][1]))  # position weights: only clipped
        return [
            Curvature(*spectrum, accesses, self._max_gain, self._is_inexact)
            for accesses, spectrum in zip(self._accesses, spectra, strict=False)
        ]

    def _compute_spectrum(self, padded_rows: Floats) -> tuple[Floats, Floats]:
        """Return the top eigenvectors of X'X, by subspace iteration, and its eigenvalues laid out
        as `Curvature.gains`."""
        rows = padded_rows[:, : self._dim]
        basis = rows[:: -(-len(rows) // _DIRECTION_COUNT)].T
        for _ in range(_POWER_ITERATIONS):
            basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
        projected = rows @ basis
        top, rotation = np.linalg.eigh(projected.T @ projected)
        directions = np.zeros((len(top), padded_rows.shape[1]), np.float32)
        directions[:, : self._dim] = (basis @ rotation).T[::-1]
        eigenvalues = np.zeros(1 + _DIRECTION_COUNT, np.float32)
        eigenvalues[0] = (np.vdot(rows, rows) - top.sum()) / max(self._dim - len(top), 1)
        eigenvalues[1 : 1 + len(top)] = top[::-1] - eigenvalues[0]
        return directions, np.maximum(eigenvalues, 0)


def _sample_rows(accesses: Doubles) -> tuple[Ids, Floats]:
    """Return a systematic sample of the rows, and a column of the square roots of their weights."""
    quantiles = (np.arange(_SAMPLE_SIZE) + 0.5) / _SAMPLE_SIZE * accesses.sum()
    rows, counts = np.unique(np.searchsorted(np.cumsum(accesses), quantiles), return_counts=True)
    return rows.astype(np.int32), np.sqrt(counts / _SAMPLE_SIZE, dtype=np.float32)[:, None]
