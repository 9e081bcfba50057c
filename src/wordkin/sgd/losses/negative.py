"""Negative sampling: the target has the sign 1, and each class drawn from the noise has -1."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wordkin.arrays import Doubles
from wordkin.sgd.losses.logistic import LogisticLoss, compute_log_sigmoid
from wordkin.sgd.losses.softmax import compute_cross_entropy, compute_softmax
from wordkin.sgd.protocols import Counts
from wordkin.sgd.stability import NEGATIVE_LIMITS

if TYPE_CHECKING:
    from wordkin.sgd.kernels.negative_sampler import NegativeSampler


class NegativeSamplingLoss(LogisticLoss):
    limits = NEGATIVE_LIMITS

    def __init__(self, counts: Counts, sample_count: int, noise_power: float) -> None:
        super().__init__(counts)
        self._sample_count, self._noise_power = sample_count, noise_power

    @cached_property
    def noise_distribution(self) -> Doubles:
        """The unigram distribution raised to `noise_power`."""
        weights: Doubles = self.counts.astype(np.float64) ** self._noise_power
        return weights / float(weights.sum())

    @cached_property
    def selector(self) -> NegativeSampler:
        from wordkin.sgd.kernels.negative_sampler import NegativeSampler

        return NegativeSampler(self.noise_distribution, self._sample_count)

    def get_tables(self) -> tuple[NegativeSampler, None]:
        return self.selector, None

    def estimate_accesses(self, frequencies: Doubles) -> Doubles:
        return frequencies + self._sample_count * self.noise_distribution

    def compute_unigram_loss(self, fitted: Doubles, actual: Doubles) -> float:
        # A class with frequency p is a negative at the rate n = sample_count * noise * (1 - p),
        # since a sample that equals the target is skipped. Its optimal sigmoid is p / (p + n).
        draw_rates = self._sample_count * self.noise_distribution
        sigmoids = fitted / (fitted + draw_rates * (1 - fitted))
        negative_loss = compute_cross_entropy(draw_rates * (1 - actual), 1 - sigmoids)
        return compute_cross_entropy(actual, sigmoids) + negative_loss

    def compute_probabilities(self, scores: Doubles) -> Doubles:
        # At the optimum, exp(score) = P / ((1 - P) * sample_count * noise).
        log_odds = scores + np.log(self._sample_count * self.noise_distribution)
        return compute_softmax(compute_log_sigmoid(log_odds))
