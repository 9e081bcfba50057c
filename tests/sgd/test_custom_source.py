"""A method that supplies only a source gets threads, seeds, checkpoints and progress.

Its inputs and targets have different vocabularies, unlike those of word2vec.
"""

import logging
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from wordkin import InputError
from wordkin.options import declare_option
from wordkin.sgd.batch import Batch
from wordkin.sgd.encoder import Encoder
from wordkin.sgd.losses.factory import create_loss
from wordkin.sgd.options import RunOptions, SgdSettings
from wordkin.sgd.protocols import ExampleSource, Frequencies, Problem
from wordkin.sgd.training import train_weights

INPUT_COUNT, TARGET_COUNT = 7, 12
CONDITIONAL = np.random.default_rng(0).dirichlet(np.ones(TARGET_COUNT) / 2, INPUT_COUNT)
CONDITIONAL = CONDITIONAL[:, np.argsort(-CONDITIONAL.sum(axis=0))]
"""The planted P(target | input), with the most frequent targets first."""


class PairSource(ExampleSource):
    def __init__(self, count, seed):
        random = np.random.default_rng(seed)
        cells = random.choice(CONDITIONAL.size, count, p=CONDITIONAL.ravel() / INPUT_COUNT)
        self.inputs, self.targets = np.divmod(cells.astype(np.int32), TARGET_COUNT)

    @property
    def position_count(self):
        return len(self.inputs)

    def estimate_frequencies(self):
        return Frequencies(*(np.bincount(each) / len(each) for each in self.list_arrays()))

    def build_batch(self, chunk, max_length):
        return Batch.from_pairs(*(each[chunk.start : chunk.stop] for each in self.list_arrays()))

    def list_arrays(self):
        return [self.inputs, self.targets]


@dataclass(frozen=True, kw_only=True)
class LaterSettings(SgdSettings):
    margin: float = declare_option(0.5, "A setting of a later version.", default_if_absent=0.0)


SOURCE = PairSource(100_000, seed=0)


def train_pairs(loss="negative", pooling="mean", source=SOURCE, cls=SgdSettings, **options):
    settings = cls.select_from({"dim": 37, "epochs": 4, "seed": 0} | options)
    loss = create_loss(loss, np.sort(np.bincount(source.targets))[::-1].copy(), 5, 0.75)
    problem = Problem(source, Encoder(pooling), loss, settings)
    result = train_weights(
        problem, RunOptions.select_from(options), held_out=options.get("held_out")
    )
    return result, loss


def interrupt_third_epoch(progress):
    if progress.epoch == 3:
        raise KeyboardInterrupt


@pytest.mark.parametrize("seed", [None, 0], ids=["hogwild", "seeded"])
@pytest.mark.parametrize(
    ("loss", "pooling"),
    [
        *((name, "mean") for name in ("negative", "hierarchical", "both", "softmax")),
        *((name, "none") for name in ("negative", "hierarchical")),
    ],
)
def test_planted_probabilities_are_recovered(loss, pooling, seed):
    result, loss = train_pairs(loss, pooling, seed=seed, threads=2)
    inputs, outputs = result.weights
    assert (inputs.shape, outputs.shape) == ((INPUT_COUNT, 37), (loss.row_count, 37))
    actual = [loss.compute_probabilities(np.float64(outputs @ hidden)) for hidden in inputs]
    assert_allclose(actual, CONDITIONAL, atol=0.05)


def test_seed_gives_identical_weights_with_any_thread_count():
    first, second = (train_pairs(threads=count)[0] for count in (1, 3))
    assert_array_equal(np.vstack(first.weights), np.vstack(second.weights))
    assert not np.array_equal(first.weights[0], train_pairs(seed=1)[0].weights[0])


def test_checkpoint_resumes_and_reports_progress(tmp_path):
    path, reports = tmp_path / "checkpoint", []
    with pytest.raises(KeyboardInterrupt):
        train_pairs(checkpoint=path, progress=interrupt_third_epoch)
    resumed, _ = train_pairs(checkpoint=path, progress=reports.append)
    assert_array_equal(np.vstack(resumed.weights), np.vstack(train_pairs()[0].weights))
    assert (reports[0].epoch, reports[0].resumed, reports[-1].tokens_done) == (3, True, 400_000)
    with pytest.raises(InputError, match="a run with another corpus"):
        train_pairs(checkpoint=path, source=PairSource(100_000, seed=1))


def test_checkpoint_without_new_setting_has_its_declared_value(tmp_path):
    path, reports = tmp_path / "checkpoint", []
    with pytest.raises(KeyboardInterrupt):
        train_pairs(checkpoint=path, progress=interrupt_third_epoch)
    with pytest.raises(InputError, match=r"a run with margin 0\.0, not 0\.5"):
        train_pairs(checkpoint=path, cls=LaterSettings)
    train_pairs(checkpoint=path, cls=LaterSettings, margin=0.0, progress=reports.append)
    assert reports[0].epoch == 3
    with pytest.raises(InputError, match="newer wordkin: it has the unknown key 'margin'"):
        train_pairs(checkpoint=path)


def test_held_out_loss_reaches_conditional_entropy():
    result, _ = train_pairs("softmax", held_out=PairSource(50_000, seed=1), patience=2)
    entropy = -np.sum(CONDITIONAL * np.log(CONDITIONAL)) / INPUT_COUNT
    assert result.state.held_out_history[result.epoch - 1] == pytest.approx(entropy, rel=0.01)


def test_cluster_is_refused():
    with pytest.raises(InputError, match="trains only on local CPUs"):
        train_pairs(cluster="local")


def test_training_logs_only_when_asked(caplog, capfd):
    train_pairs()
    assert (caplog.records, *capfd.readouterr()) == ([], "", "")
    with caplog.at_level(logging.INFO, "wordkin"):
        result, _ = train_pairs()
    assert caplog.messages[0].startswith("Training with ReplicatedBackend: 4 slots")
    assert caplog.messages[-1] == f"Epoch 4 of 4: loss {result.loss:.4f}"
