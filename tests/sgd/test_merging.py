"""The merge of replicas, against sequential training."""

from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose

from wordkin import train_word2vec
from wordkin.jit.memory import allocate_padded_matrix
from wordkin.models.word2vec.fitting import create_source
from wordkin.models.word2vec.options import Word2VecSettings
from wordkin.models.word2vec.spec import TrainingSpec
from wordkin.sgd.backends import cpu
from wordkin.sgd.backends.ray.quantization import dequantize_rows, quantize_rows
from wordkin.sgd.protocols import Problem
from wordkin.sgd.statistics import RowStatistics
from wordkin.sgd.stores.curvature import Curvature, CurvatureEstimator
from wordkin.sgd.stores.merging import ReplicaRows, merge_replicas


def pad_rows(rows):
    matrix = allocate_padded_matrix(*np.shape(rows))
    matrix[:, : np.shape(rows)[1]] = rows
    return matrix


def merge_row(final_rows, curvatures=(0, 0, 0), max_gain=99.0):
    """Return a row of ones, after merging replicas that moved it to `final_rows`."""
    matrix, gains = pad_rows(np.ones((2, 3))), np.zeros(16, np.float32)
    gains[:3] = curvatures[2], *np.subtract(curvatures[:2], curvatures[2])
    starts, rows = np.arange(len(final_rows)), np.ones(len(final_rows), np.int32)
    curvature = Curvature(pad_rows(np.eye(3)[:2]), gains, np.ones(2, np.float32), max_gain, True)
    merge_replicas(
        matrix, ReplicaRows(rows, pad_rows(final_rows), starts, starts + 1), curvature, slice(0, 2)
    )
    assert matrix[0].sum() == 3
    return matrix[1, :3]


def test_small_updates_are_summed():
    assert_allclose(merge_row([[1.1, 1.2, 1], [1.3, 1, 1.5]]), [1.4, 1.2, 1.5], rtol=1e-4)


def test_large_orthogonal_updates_are_clipped():
    assert_allclose(merge_row(1 + 3 * np.eye(3)), 1 + 3**0.5, rtol=1e-4)


@pytest.mark.parametrize("replica_count", [2, 4, 32])
def test_merge_equals_sequential_training(replica_count):
    optima = np.random.default_rng(0).normal(1, 0.3, (replica_count, 3))
    curvatures = np.array([5, 0.3, 0.01])

    def train_row(row, optimum):
        return optimum + (row - optimum) * np.exp(-curvatures)

    assert_allclose(
        merge_row(train_row(1, optima), curvatures), reduce(train_row, optima, 1), atol=1e-3
    )


def test_unpredicted_agreement_is_clipped_to_max_gain():
    assert_allclose(merge_row([[1.4, 1.2, 1.6]] * 32, max_gain=1.5), [1.6, 1.3, 1.9], rtol=1e-3)


def test_curvature_is_high_along_long_opposite_rows(clustered):
    settings, random = Word2VecSettings(architecture="skipgram", dim=40), np.random.default_rng(0)
    spec = TrainingSpec.from_corpus(clustered, settings)
    problem = Problem(create_source(spec), settings.create_encoder(), spec.loss, settings)
    statistics = RowStatistics(problem)
    estimator = CurvatureEstimator(problem, statistics, statistics.access_frequencies)
    lengths = np.ones((2, 40))
    lengths[0, [3, 4]] = lengths[1, [3, 7]] = 100, 10
    weights = [pad_rows(random.choice([-1, 1], (96, 40)) * each) for each in lengths]
    inputs, outputs = estimator.estimate_curvature(weights, 1000, 0.025)
    assert abs(inputs.directions[:2]).argmax(axis=1).tolist() == [3, 7]
    assert abs(outputs.directions[:2]).argmax(axis=1).tolist() == [3, 4]
    assert_allclose(outputs.gains[[2, 0]] / outputs.gains[1], [1e-2, 0.7e-4], rtol=0.2)


@pytest.mark.parametrize("replica_count", [8, 32])
def test_many_replicas_reach_sequential_loss(
    clustered, architecture, loss, replica_count, monkeypatch
):
    options = {"architecture": architecture, "loss": loss, "dim": 37, "epochs": 10, "threads": 1}
    options["held_out"] = [clustered[index] for index in range(500)]
    sequential = train_word2vec(clustered, **options)
    monkeypatch.setattr(cpu, "REPLICA_COUNT", replica_count)
    monkeypatch.setattr(cpu, "_MIN_POSITIONS_PER_SLOT", 1)
    replicated = train_word2vec(clustered, seed=0, **options)
    assert replicated.report.held_out_loss == pytest.approx(
        sequential.report.held_out_loss, rel=0.06
    )


def test_quantization_error_is_relative_to_row_scale():
    values = np.random.default_rng(0).normal(size=(4, 37)) * [[0], [1e-12], [1], [1e6]]
    rows, restored = np.arange(4, dtype=np.int32), pad_rows(np.ones((4, 37)))
    dequantize_rows(quantize_rows(pad_rows(values), rows, rows, 37), restored, rows)
    assert np.all(abs(restored[:, :37] - values) <= abs(values).max(axis=1, keepdims=True) / 64_000)
