"""Tests on a real Ray cluster. `word2vec/test_contract.py` also runs on one."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import wordkin
from wordkin import Corpus, InputError, ShardedCorpus, Word2Vec, train_word2vec
from wordkin.counts.windows import _add_counts
from wordkin.distributed.workers import WorkerLostError, WorkerPool

pytestmark = pytest.mark.cluster

VOCABULARY_OPTIONS = {"min_count": 2, "max_vocabulary": 150, "stop_words": ["C0W0"]}
SEEDED_OPTIONS = {"architecture": "skipgram", "dim": 37, "epochs": 4, "seed": 1}


@pytest.fixture(scope="module")
def corpus_directory(tmp_path_factory, clustered_lines):
    """Sorted lines, so that the shards differ. Many words tie at the `max_vocabulary` cutoff."""
    corpus_directory = tmp_path_factory.mktemp("text")
    lines = [
        f"{line} c{line[1]}r{index // 2}" for index, line in enumerate(sorted(clustered_lines))
    ]
    for name, file_lines in (("a.txt", lines[:500]), ("b.txt", lines[500:])):
        (corpus_directory / name).write_text("\n".join(file_lines))
    return corpus_directory


@pytest.fixture(scope="module")
def sharded(two_nodes, corpus_directory):
    return ShardedCorpus.read(
        corpus_directory, cluster=two_nodes.address, workers=3, threads=1, **VOCABULARY_OPTIONS
    )


@pytest.fixture(scope="module")
def reference_model(sharded):
    return train_word2vec(sharded, **SEEDED_OPTIONS)


def get_worker_states(corpus):
    """Return each worker's process ID, node ID and token count."""

    def get_state(shard):
        import ray

        return os.getpid(), ray.get_runtime_context().get_node_id(), shard.token_count

    return list(corpus.text.map_shards(get_state))


def test_vocabulary_and_window_counts_match_local(sharded, corpus_directory):
    local_corpus = Corpus.read(corpus_directory, **VOCABULARY_OPTIONS)
    assert sharded.vocabulary.words == local_corpus.vocabulary.words
    assert_array_equal(sharded.vocabulary.counts, local_corpus.vocabulary.counts)
    assert (len(sharded), sharded.text.token_count) == (len(local_corpus), len(local_corpus.ids))
    for ramp, tolerance in (("linear", 0), ("harmonic", 3e-7)):
        actual, expected = (
            wordkin.cooccurrence(corpus, ramp=ramp).matrix for corpus in (sharded, local_corpus)
        )
        assert_allclose(actual.toarray(), expected.toarray(), rtol=tolerance)
    _, nodes, sizes = zip(*get_worker_states(sharded), strict=True)
    assert len(set(nodes)) == 2
    assert max(sizes) < 0.35 * len(local_corpus.ids)


def test_counts_beyond_float32_precision_are_exact():
    assert _add_counts(*(csr_array(np.float32([[n]])) for n in (2**24 - 1, 2)))[0, 0] == 2**24 + 1


def test_heterogeneous_shards_train_valid_model(reference_model, corpus_directory, tmp_path):
    reference_model.save(tmp_path / "model.wk")
    model = Word2Vec.load(tmp_path / "model.wk")
    local_model = train_word2vec(Corpus.read(corpus_directory, **VOCABULARY_OPTIONS))
    for cluster in "1234567":
        assert {word[1] for word, _ in model.vectors.nearest(f"c{cluster}w1")} == {cluster}
    assert model.report.tokens == local_model.report.tokens
    assert_array_equal(
        model.vocabulary_policy.pending_keys, local_model.vocabulary_policy.pending_keys
    )


def test_worker_restart_is_bit_identical(sharded, reference_model):
    initial_workers, token_counts = get_worker_states(sharded), []

    def kill_worker(state):
        token_counts.append(state.tokens_done)
        if state.epoch == 2 and state.tokens_done > 120_000 and token_counts[-2] <= 120_000:
            os.kill(initial_workers[1][0], signal.SIGKILL)

    model = train_word2vec(sharded, progress=kill_worker, **SEEDED_OPTIONS)
    assert get_worker_states(sharded)[1][0] != initial_workers[1][0]
    assert_array_equal(model.vectors.matrix, reference_model.vectors.matrix)
    assert model.history == reference_model.history
    assert token_counts == sorted(token_counts)


def test_word_missing_from_start_is_initialized(sharded, reference_model):
    words = [word for word in reference_model.vectors if word != "c3w3"]
    start = wordkin.Vectors(words, [reference_model.vectors[word] for word in words])
    with pytest.warns(UserWarning, match="learned next to nothing"):
        model = train_word2vec(sharded, start=start, **SEEDED_OPTIONS | {"learning_rate": 1e-9})
    assert {word[:2] for word, _ in model.vectors.nearest("c3w3")} == {"c3"}


def test_unsupported_shard_operations_are_rejected(sharded, reference_model, two_nodes, tmp_path):
    with pytest.raises(InputError, match="supports only word2vec and window counts"):
        wordkin.train_ngram(sharded)
    with pytest.raises(InputError, match="Only a new model"):
        reference_model.update(sharded)
    with pytest.raises(InputError, match="is on 3 workers"):
        train_word2vec(sharded, cluster=two_nodes.address, workers=2)
    with pytest.raises(InputError, match="connected to the Ray cluster at"):
        ShardedCorpus.read(__file__, cluster="local")
    with pytest.raises(InputError, match="9 workers of 1 threads do not fit"):
        ShardedCorpus.read(__file__, cluster="auto", workers=9)
    with pytest.raises(InputError, match="cannot read standard input"):
        ShardedCorpus.read("-", cluster="auto")
    (tmp_path / "text").write_bytes(b"caf\xe9")
    with pytest.raises(InputError, match=r"^/\S+text, line 1, is not UTF-8"):
        ShardedCorpus.read(tmp_path / "text", cluster="auto", workers=1, threads=1)


def test_connection_and_worker_loss_are_logged(two_nodes, caplog):
    script = f"""
import logging
from wordkin.distributed.connection import connect_cluster
logging.basicConfig(level=logging.INFO)
connect_cluster({two_nodes.address!r})
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "INFO:wordkin.distributed.connection:Joined the Ray cluster at" in result.stderr

    workers = WorkerPool(two_nodes.address, 1, 1)
    with (
        caplog.at_level(logging.INFO, "wordkin"),
        pytest.raises(WorkerLostError, match="repeatedly"),
    ):
        list(workers.map(lambda status: os._exit(status), [1]))
    del workers  # releases its core
    assert any(message.startswith("Lost a worker") for message in caplog.messages)


def test_restarted_worker_detects_changed_files(two_nodes, tmp_path):
    (tmp_path / "text").write_text("a b\n" * 9)
    corpus = ShardedCorpus.read(tmp_path / "text", cluster="auto", workers=1, threads=1)
    (tmp_path / "text").write_text("a c\n" * 9)
    os.kill(get_worker_states(corpus)[0][0], signal.SIGKILL)
    with pytest.raises(InputError, match="they have changed"):
        get_worker_states(corpus)


def build_train_command(corpus_directory, flags):
    return [
        sys.executable,
        "-m",
        "wordkin",
        "train",
        corpus_directory,
        "-o",
        "model.wk",
        *flags.split(),
    ]


def test_killed_driver_resumes_and_local_ray_binds_loopback(sharded, corpus_directory, tmp_path):
    flags = "--architecture skipgram --dim 37 --epochs 20 --seed 1 --checkpoint state --workers 3"
    (tmp_path / "stop").write_text("c0w0")
    vocabulary_flags = "--min-count 2 --max-vocabulary 150 --stop-words stop"
    command = build_train_command(corpus_directory, f"{flags} {vocabulary_flags} --cluster local")
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as driver:
        next(line for line in driver.stderr if line.startswith(b"epoch 2/"))
        processes = [
            psutil.Process(driver.pid),
            *psutil.Process(driver.pid).children(recursive=True),
        ]
        sockets = [item for process in processes for item in process.net_connections()]
        driver.kill()
    hosts = {item.laddr.ip.removeprefix("::ffff:") for item in sockets if item.status == "LISTEN"}
    assert hosts == {"127.0.0.1"}

    command[-1] = sharded.text.workers.cluster
    resumed = subprocess.run(
        [*command, "--threads=1"], cwd=tmp_path, capture_output=True, check=True
    )
    assert b"Resuming from the checkpoint" in resumed.stderr
    expected = train_word2vec(sharded, **SEEDED_OPTIONS | {"epochs": 20})
    assert_array_equal(Word2Vec.load(tmp_path / "model.wk").vectors.matrix, expected.vectors.matrix)


def test_non_ray_port_is_rejected(loopback_only, corpus_directory, tmp_path):
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        command = build_train_command(corpus_directory, f"--cluster 127.0.0.1:{server.server_port}")
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2
    assert "the service on that port is not Ray" in result.stderr


def test_workers_migrate_after_node_failure(two_nodes, corpus_directory, reference_model):
    nodes = [two_nodes.add_node(num_cpus=9, object_store_memory=100 << 20)]
    corpus = ShardedCorpus.read(
        corpus_directory, cluster="auto", workers=1, threads=5, **VOCABULARY_OPTIONS
    )
    nodes.append(two_nodes.add_node(num_cpus=9, object_store_memory=100 << 20))

    def remove_first_node(state):
        if state.epoch == 2 and len(nodes) == 2:
            two_nodes.remove_node(nodes.pop(0))

    try:
        model = train_word2vec(
            corpus, progress=remove_first_node, **SEEDED_OPTIONS | {"seed": None}
        )
    finally:
        for node in nodes:
            two_nodes.remove_node(node)
    assert len(nodes) == 1
    assert model.history[-1] == pytest.approx(reference_model.history[-1], rel=0.05)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--cluster 127.0.0.1:{port}", "is unreachable (Connection refused)"),
        ("--cluster head", "HOST:PORT, not 'head'"),
        ("--workers 2", "workers=2 requires cluster"),
        ("--cluster local --device cuda", "trains on its CPUs"),
        ("--cluster local --phrases npmi", "Phrase detection is incompatible with --cluster"),
    ],
)
def test_invalid_flags_report_cause(loopback_only, corpus_directory, flags, message, tmp_path):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        command = build_train_command(
            corpus_directory, flags.format(port=unlistening_socket.getsockname()[1])
        )
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2
    assert message in result.stderr
