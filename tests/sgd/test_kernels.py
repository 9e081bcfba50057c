"""Each kernel's loss, and its update at a small learning rate, against the float64 reference."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from wordkin.jit.memory import allocate_padded_matrix
from wordkin.models.word2vec import reference
from wordkin.models.word2vec.options import Word2VecSettings
from wordkin.sgd.batch import Batch, RowView, WindowSize
from wordkin.sgd.protocols import Problem

COUNTS = np.array([600, 300, 150, 70, 40, 20, 10, 5, 5, 3, 1])  # paths of 1 to 9 nodes
WORDS = [3, 0, 3, 10, 0, 0, 7, 1, 3, 9, 2]
# (centre, start, stop): repeats, a context of one, and pieces that exclude their centre.
WINDOWS = [(0, 0, 3), (3, 0, 7), (4, 3, 6), (5, 0, 11), (10, 9, 11), (8, 2, 5), (1, 6, 9)]
RATE = 2e-4
KEY = np.uint64(5)


def create_batch(windows):
    inputs = np.array(WORDS, np.int32)
    (centres, starts, stops) = np.array(windows, np.uint32).T.copy()
    return Batch(inputs, inputs[centres], centres, starts, stops)


def create_optimizer(settings, loss):
    source = SimpleNamespace(window_size=WindowSize(5, 5, 6))
    return loss.create_optimizer(Problem(source, settings.create_encoder(), loss, settings), 1)


def list_reference_losses(settings, loss, targets, list_paths):
    """Return the reference's loss function for each window."""
    if settings.loss == "softmax":
        return [reference.compute_softmax_loss] * len(targets)
    sampler, paths = loss.get_tables()
    node_loss = paths and reference.create_hierarchical_loss(list_paths(loss.tree))
    if sampler is None:
        return [node_loss] * len(targets)
    rows = sampler.select_outputs(targets, KEY).rows.reshape(len(targets), -1)
    word_losses = [reference.create_negative_loss(row[1 : settings.negative + 1]) for row in rows]
    return [reference.combine_losses(each, node_loss) if paths else each for each in word_losses]


def compare_with_reference(settings, list_paths, scale=1.0):
    batch, loss, dim = create_batch(WINDOWS), settings.create_loss(COUNTS), settings.dim
    optimizer, row_count = create_optimizer(settings, loss), max(len(COUNTS), loss.row_count)
    losses = list_reference_losses(settings, loss, batch.targets, list_paths)

    inputs, outputs = allocate_padded_matrix(row_count, dim), allocate_padded_matrix(row_count, dim)
    random = np.random.default_rng(dim)
    for matrix in (inputs, outputs):
        matrix[:, :dim] = random.normal(scale=scale * dim**-0.25, size=(row_count, dim))
    before = np.array([inputs[:, :dim], outputs[:, :dim]], np.float64)

    expected_loss, expected_count, gradients = 0.0, 0, np.zeros_like(before)
    for (centre, start, stop), compute_loss in zip(WINDOWS, losses, strict=True):
        context = [WORDS[index] for index in range(start, stop) if index != centre]
        if settings.architecture == "cbow":
            examples = reference.list_cbow_examples(WORDS[centre], context)
        elif settings.loss == "softmax":
            examples = reference.list_skipgram_examples(WORDS[centre], context)
        else:  # each context word predicts the centre
            examples = [
                reference.list_skipgram_examples(word, [WORDS[centre]])[0] for word in context
            ]
        size = len(examples[0][0])
        sum_factor = 1 if settings.cbow_mean else size  # a sum is a mean of longer vectors
        value, input_gradient, output_gradient = reference.compute_objective(
            sum_factor * before[0], before[1], examples, compute_loss
        )
        expected_loss += value
        expected_count += len(examples)
        # CBOW's input side takes the exact gradient times the size of the context.
        gradients[0] += input_gradient * size / sum_factor
        gradients[1] += output_gradient

    output_rows = optimizer.select_outputs(batch.targets, KEY)
    views = RowView.from_matrix(inputs), RowView.from_matrix(outputs)
    actual_loss, example_count = optimizer.train_batch(0, batch, output_rows, views, RATE)
    assert example_count == expected_count
    assert_allclose(actual_loss, expected_loss, rtol=0.01)
    for matrix, old, gradient in zip((inputs, outputs), before, gradients, strict=True):
        assert_allclose((old - matrix[:, :dim]) / RATE, gradient, atol=0.015 * abs(gradient).max())
        assert not matrix[:, dim:].any()
    # With a zero rate, no row changes between windows, and the loss must be exact.
    inputs[:, :dim], outputs[:, :dim] = before
    actual_loss, _ = optimizer.train_batch(0, batch, output_rows, views, 0.0)
    assert_allclose(actual_loss, expected_loss, rtol=1e-4)


@pytest.mark.parametrize("dim", [1, 37, 100, 300])
def test_update_matches_gradient(architecture, loss, dim, list_paths):
    compare_with_reference(
        Word2VecSettings(architecture=architecture, loss=loss, dim=dim), list_paths
    )


def test_sum_pooling_divides_update(list_paths):
    compare_with_reference(
        Word2VecSettings(architecture="cbow", cbow_mean=False, dim=7), list_paths, scale=0.5
    )


@pytest.mark.parametrize("negative", [1, 12, 23])
def test_update_matches_gradient_for_any_negative_count(architecture, negative, list_paths):
    compare_with_reference(
        Word2VecSettings(architecture=architecture, dim=7, negative=negative), list_paths
    )


def test_large_scores_keep_finite_loss_and_gradient(architecture, loss, list_paths):
    compare_with_reference(
        Word2VecSettings(architecture=architecture, loss=loss, dim=7), list_paths, scale=3
    )


@pytest.mark.parametrize("dim", [7, 100])
def test_position_weight_update_matches_gradient(dim):
    """The gradient here is by finite differences of the formula, with the full softmax."""
    centre, start, stop = 3, 1, 7
    batch = create_batch([(centre, start, stop)])
    context = [WORDS[index] for index in range(start, stop) if index != centre]
    position_rows = [
        5 + index - centre - (index > centre) for index in range(start, stop) if index != centre
    ]

    def compute_loss(inputs, outputs, positions):
        scores = outputs @ np.mean(inputs[context] * positions[position_rows], axis=0)
        return np.logaddexp.reduce(scores) - scores[WORDS[centre]]

    random, matrices = np.random.default_rng(0), [allocate_padded_matrix(11, dim) for _ in range(3)]
    for matrix in matrices:
        matrix[:, :dim] = random.normal(scale=dim**-0.1, size=(11, dim))
    before = np.array([matrix[:, :dim] for matrix in matrices], np.float64)
    settings = Word2VecSettings(architecture="cbow", loss="softmax", dim=dim)
    optimizer = create_optimizer(settings, settings.create_loss(COUNTS))
    output_rows = optimizer.select_outputs(batch.targets, KEY)
    views = [*map(RowView.from_matrix, matrices)]
    loss, _ = optimizer.train_batch(0, batch, output_rows, views, 1e-3)
    assert_allclose(loss, compute_loss(*before), rtol=1e-4)
    for matrix_index, rate_factor in enumerate([len(context), 1, 0.01 * len(context)]):
        perturbation = np.zeros_like(before)
        perturbation[matrix_index] = random.normal(size=(11, dim))
        derivative = (
            compute_loss(*before + 1e-6 * perturbation)
            - compute_loss(*before - 1e-6 * perturbation)
        ) / 2e-6
        step = (before[matrix_index] - matrices[matrix_index][:, :dim]) / 1e-3
        assert_allclose(
            np.sum(step * perturbation[matrix_index]), rate_factor * derivative, rtol=0.02
        )
