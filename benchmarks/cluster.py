"""Training on Ray versus local threads. Requires a network namespace that has only loopback."""

import os
import signal
from contextlib import contextmanager

import numpy as np
import psutil
import ray.cluster_utils
from processes import time_training
from report import format_score_pairs, print_header, print_row, score_with_wordkin
from word2vec import REFERENCE_OPTIONS

import wordkin

OPTIONS_BY_JOB = {
    "skip-gram": REFERENCE_OPTIONS,
    "CBOW": REFERENCE_OPTIONS | {"architecture": "cbow"},
    "defaults": {},
}

if [name for name, interface in psutil.net_if_stats().items() if interface.isup] != ["lo"]:
    raise SystemExit(__doc__)
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"


def read_corpus(arguments, **cluster_options):
    corpus_class = wordkin.ShardedCorpus if cluster_options else wordkin.Corpus
    return corpus_class.read(arguments.corpus, tokenizer="whitespace", **cluster_options)


def compute_mean_scores(arguments, corpus, options, run_count):
    models = (wordkin.train_word2vec(corpus, **options) for _ in range(run_count))
    return np.mean([score_with_wordkin(arguments, model.vectors) for model in models], axis=0)


def benchmark_replicas(arguments):
    local_corpus = read_corpus(arguments)
    local_scores = {
        name: compute_mean_scores(arguments, local_corpus, options, 3)
        for name, options in OPTIONS_BY_JOB.items()
    }
    print_header("Job", "Workers", "Analogies", "Similarity")
    for worker_count, run_count, job_names in ((8, 2, OPTIONS_BY_JOB), (32, 1, ["skip-gram"])):
        sharded = read_corpus(arguments, cluster="local", workers=worker_count)
        for name in job_names:
            scores = compute_mean_scores(arguments, sharded, OPTIONS_BY_JOB[name], run_count)
            print_row(name, str(worker_count), *format_score_pairs(scores, local_scores[name]))
    ray.shutdown()


@contextmanager
def start_two_node_cluster():
    node_options = {"num_cpus": 1, "object_store_memory": 1 << 30}
    head_options = node_options | {"include_dashboard": False}
    cluster = ray.cluster_utils.Cluster(True, head_node_args=head_options)
    try:
        cluster.add_node(**node_options)
        yield cluster.address
    finally:
        ray.shutdown()
        cluster.shutdown()


def benchmark_cluster(arguments):
    local_corpus = read_corpus(arguments)
    with start_two_node_cluster() as address:
        sharded = read_corpus(arguments, cluster=address)
        print_header(
            "Job",
            "Time, Ray / threads",
            "Rounds",
            "Seconds per round",
            "MB per round",
            "Analogies",
            "Similarity",
        )
        for name, options in OPTIONS_BY_JOB.items():
            for corpus in (local_corpus, sharded):  # warm-up: compiles the kernels
                wordkin.train_word2vec(corpus, **options | {"epochs": 1, "sample": 1e-6})
            runs = [
                compare_with_threads(arguments, local_corpus, sharded, options) for _ in range(3)
            ]
            medians = np.median([run[:4] for run in runs], axis=0)
            slowdown, round_count, seconds_per_round, bytes_per_round = medians
            print_row(
                name,
                f"{slowdown:.2f}",
                f"{round_count:.0f}",
                f"{seconds_per_round:.3f}",
                f"{bytes_per_round / 1e6:.0f}",
                *format_score_pairs(*np.mean([run[4:] for run in runs], axis=0)),
            )

        pids_to_kill = list(sharded.text.map_shards(lambda _: os.getpid()))[1:]

        def kill_worker_halfway(progress):
            if pids_to_kill and progress.tokens_done > progress.tokens_total / 2:
                os.kill(pids_to_kill.pop(), signal.SIGKILL)

        _, seconds, vectors = time_training(sharded, kill_worker_halfway, **REFERENCE_OPTIONS)
        print_header("Skip-gram", "Seconds", "Analogies", "Similarity")
        print_row(
            "One worker killed halfway",
            f"{seconds:.1f}",
            *(f"{score:.3f}" for score in score_with_wordkin(arguments, vectors)),
        )


def compare_with_threads(arguments, local_corpus, sharded, options):
    """Return the slowdown, round count, seconds and bytes per round, and Ray and local scores."""
    _, local_seconds, local_vectors = time_training(local_corpus, threads=2, **options)
    reports, initial_bytes_sent = [], psutil.net_io_counters().bytes_sent
    _, seconds, vectors = time_training(sharded, reports.append, **options)
    round_count = sum(not progress.ends_epoch for progress in reports)
    bytes_per_round = (psutil.net_io_counters().bytes_sent - initial_bytes_sent) / round_count
    scores = score_with_wordkin(arguments, vectors), score_with_wordkin(arguments, local_vectors)
    return seconds / local_seconds, round_count, seconds / round_count, bytes_per_round, *scores
