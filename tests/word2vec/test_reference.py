import numpy as np
import pytest
from numpy.testing import assert_allclose

from wordkin.models.word2vec import reference
from wordkin.sgd.kernels.paths import build_huffman_tree


@pytest.mark.parametrize("loss", ["negative", "hierarchical", "softmax"])
def test_gradients_match_finite_differences(architecture, loss, list_paths):
    weights = np.random.default_rng(0).normal(size=(2, 6, 3))
    examples = getattr(reference, f"list_{architecture}_examples")(2, [0, 2, 5, 0])
    compute_loss = {
        "softmax": reference.compute_softmax_loss,
        "negative": reference.create_negative_loss([1, 2, 1, 5]),
        "hierarchical": reference.create_hierarchical_loss(
            list_paths(build_huffman_tree(np.arange(6, 0, -1)))
        ),
    }[loss]
    gradient = np.zeros_like(weights)
    for index in np.ndindex(weights.shape):
        perturbation = np.zeros_like(weights)
        perturbation[index] = 1e-6
        above, below = (
            reference.compute_objective(*(weights + sign * perturbation), examples, compute_loss)[0]
            for sign in (1, -1)
        )
        gradient[index] = (above - below) / 2e-6
    assert_allclose(
        reference.compute_objective(*weights, examples, compute_loss)[1:], gradient, atol=1e-7
    )


def test_losses_with_zero_scores():
    scores = np.zeros(8)
    assert_allclose(reference.compute_softmax_loss(scores, 3)[0], np.log(8))
    assert_allclose(reference.create_negative_loss([1, 3, 1])(scores, 3)[0], 3 * np.log(2))
    assert_allclose(
        reference.create_hierarchical_loss([[(0, 1), (4, -1)]])(scores, 0)[0], np.log(4)
    )
