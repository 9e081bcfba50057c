"""A seed gives bit-identical results with any thread count, after a fork, and after a kill."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

from wordkin import Corpus, InputError, Word2Vec, train_word2vec
from wordkin.sgd import callbacks, trainer

SMALL_OPTIONS = {"dim": 7, "epochs": 3, "seed": 1}
EXTRA_OPTIONS = {
    "architecture": "cbow",
    "subwords": (2, 3),
    "position_weights": True,
    "remove_top": 1,
}


def assert_identical(model, other):
    assert_array_equal(model.vectors.matrix, other.vectors.matrix)
    assert_array_equal(model.output_matrix, other.output_matrix)
    assert (model.history, model.report) == (other.history, other.report)


def create_interrupter(epoch, after_tokens=0):
    def interrupt_training(state):
        if state.epoch == epoch and state.tokens_done > after_tokens:
            raise KeyboardInterrupt

    return interrupt_training


def test_thread_count_does_not_affect_result(clustered, architecture, loss):
    options = SMALL_OPTIONS | {"architecture": architecture, "loss": loss}
    first = train_word2vec(clustered, threads=1, **options)
    for threads in (2, 3, 9):
        assert_identical(first, train_word2vec(clustered, threads=threads, **options))
    other = train_word2vec(clustered, **options | {"seed": 2})
    assert not np.allclose(first.vectors.matrix, other.vectors.matrix)


def test_files_are_identical_with_extra_options(clustered, clustered_lines, tmp_path):
    for threads in (1, 4):
        model = train_word2vec(clustered, threads=threads, **SMALL_OPTIONS, **EXTRA_OPTIONS)
        model.update(clustered_lines, threads=threads).save(tmp_path / f"{threads}.wk")
    assert (tmp_path / "1.wk").read_bytes() == (tmp_path / "4.wk").read_bytes()


@pytest.mark.parametrize("options", [{}, {"loss": "hierarchical"}, EXTRA_OPTIONS])
def test_resumed_run_equals_uninterrupted_run(clustered, options, tmp_path):
    options, path, states = SMALL_OPTIONS | options, tmp_path / "state", []
    with pytest.raises(KeyboardInterrupt):
        train_word2vec(
            clustered, checkpoint=path, progress=create_interrupter(3), threads=1, **options
        )
    resumed = train_word2vec(clustered, checkpoint=path, progress=states.append, **options)
    assert {(state.epoch, state.resumed) for state in states} == {(3, True)}
    assert_identical(resumed, train_word2vec(clustered, **options))
    assert_identical(
        resumed,
        train_word2vec(clustered, checkpoint=path, progress=create_interrupter(3), **options),
    )
    assert [each.name for each in tmp_path.iterdir()] == ["state"]


@pytest.mark.parametrize("seed", [1, None])
def test_checkpoint_resumes_mid_epoch(clustered, seed, tmp_path, monkeypatch, cluster_purity):
    monkeypatch.setattr(trainer, "_ROUNDS_PER_GROUP", 3)
    monkeypatch.setattr(callbacks, "_CHECKPOINT_INTERVAL", 0)
    options = SMALL_OPTIONS | {"seed": seed, "dim": 37, "checkpoint": tmp_path / "state"}
    states = []
    with pytest.raises(KeyboardInterrupt):
        train_word2vec(clustered, progress=create_interrupter(1, 60_000), threads=1, **options)
    resumed = train_word2vec(clustered, progress=states.append, threads=3, **options)
    assert 40_000 < states[0].tokens_done < 65_000
    assert cluster_purity(resumed.vectors) == 1
    if seed:
        assert_identical(resumed, train_word2vec(clustered, **options | {"checkpoint": None}))


def test_checkpoint_of_other_run_is_refused_and_kept(clustered, clustered_lines, tmp_path):
    path = tmp_path / "state"
    model = train_word2vec(clustered, checkpoint=path, **SMALL_OPTIONS)
    before = path.read_bytes()
    with pytest.raises(InputError, match="a run with dim 7, not 8"):
        train_word2vec(clustered, checkpoint=path, **SMALL_OPTIONS | {"dim": 8})
    swapped = Corpus.from_texts([*clustered_lines[:-2], *clustered_lines[:-3:-1]])
    with pytest.raises(InputError, match="a run with another corpus"):
        train_word2vec(swapped, checkpoint=path, **SMALL_OPTIONS)
    with pytest.raises(InputError, match="a run with another start"):
        train_word2vec(clustered, checkpoint=path, start=model.vectors, **SMALL_OPTIONS)
    assert path.read_bytes() == before
    model.save(tmp_path / "model.wk")
    with pytest.raises(InputError, match="holds a word2vec model, not a checkpoint"):
        train_word2vec(clustered, checkpoint=tmp_path / "model.wk", **SMALL_OPTIONS)


def test_command_resumes_after_kill(clustered, clustered_lines, tmp_path):
    (tmp_path / "text").write_text("\n".join(clustered_lines))
    flags = "train text -o model.wk --dim 7 --epochs 20 --seed 1 --checkpoint state"
    command = [sys.executable, "-m", "wordkin", *flags.split()]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if line.startswith(b"epoch 2/"))
        process.kill()
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    uninterrupted = train_word2vec(clustered, **SMALL_OPTIONS | {"epochs": 20})
    assert_identical(Word2Vec.load(tmp_path / "model.wk"), uninterrupted)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["model.wk", "state", "text"]


def test_concurrent_runs_restore_blas_threads(clustered, loss):
    expected = train_word2vec(clustered, loss=loss, **SMALL_OPTIONS)
    before = {each["filepath"]: each["num_threads"] for each in threadpool_info()}
    with ThreadPoolExecutor(2) as pool:
        for model in pool.map(
            lambda _: train_word2vec(clustered, loss=loss, **SMALL_OPTIONS), range(4)
        ):
            assert_identical(model, expected)
    assert {each["filepath"]: each["num_threads"] for each in threadpool_info()} == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_training_works_after_fork(clustered, clustered_lines, loss, tmp_path):
    def train_and_save():
        corpus = Corpus.from_texts(clustered_lines)
        train_word2vec(corpus, loss=loss, threads=2, **SMALL_OPTIONS).save(tmp_path / "child.wk")

    parent = train_word2vec(clustered, loss=loss, threads=2, **SMALL_OPTIONS)
    child = multiprocessing.get_context("fork").Process(target=train_and_save, daemon=True)
    child.start()
    child.join(120)
    assert_identical(Word2Vec.load(tmp_path / "child.wk"), parent)
