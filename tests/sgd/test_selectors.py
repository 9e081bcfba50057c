import heapq

import numpy as np
import pytest
from scipy.stats import chisquare

from wordkin.sgd.kernels.negative_sampler import NegativeSampler
from wordkin.sgd.kernels.paths import build_huffman_tree
from wordkin.sgd.losses.negative import NegativeSamplingLoss

ZIPF = 100_000 // np.arange(1, 201)


@pytest.mark.parametrize("power", [-0.5, 0, 0.75, 1])
def test_negative_samples_follow_noise_distribution(power):
    draws = NegativeSamplingLoss(ZIPF, 5, power).selector.alias_sampler.draw_samples(
        1_000_000, np.uint64(3)
    )
    expected = ZIPF**power / np.sum(ZIPF**power) * len(draws)
    assert chisquare(np.bincount(draws, minlength=len(ZIPF)), expected).pvalue > 0.001


@pytest.mark.parametrize("negative", [2, 5, 12])
def test_negative_samples_of_window_are_independent(negative):
    count, probabilities = 200_000, np.array([0.5, 0.3, 0.2])
    sampler = NegativeSampler(probabilities, negative)
    rows = sampler.select_outputs(np.zeros(count, np.int32), np.uint64(3)).rows.reshape(count, -1)
    for first, second in [(rows[:, 1], rows[:, column]) for column in range(2, negative + 1)]:
        joint = np.bincount(3 * first + second) / count
        assert abs(joint - np.outer(probabilities, probabilities).ravel()).max() < 0.005


@pytest.mark.parametrize(
    "counts",
    [[1, 1], [5, 5, 5], [7] * 64, ZIPF, 2 ** np.arange(45, 0, -1)],
    ids=["two", "three", "uniform", "zipf", "deep"],
)
def test_tree_is_optimal_prefix_code(counts, list_paths):
    heap, min_length = sorted(int(count) for count in counts), 0
    while len(heap) > 1:
        merged = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, merged)
        min_length += merged
    paths = list_paths(build_huffman_tree(np.array(counts)))
    assert np.dot(counts, [len(path) for path in paths]) == min_length
    assert len({tuple(path) for path in paths}) == len(counts)
    assert sum(0.5 ** len(path) for path in paths) == 1
