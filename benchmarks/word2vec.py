"""word2vec training versus gensim, full-softmax throughput, and command latency."""

import itertools
import os
import re
import signal
import subprocess
import tempfile
import time
import timeit

import numpy as np
from inputs import write_corpus_prefix
from processes import WORDKIN, build_job_command, measure_median, measure_process
from report import format_score_pairs, print_header, print_row, score_with_gensim

import wordkin
from wordkin.sgd.sources.subsampling import compute_keep_probabilities

# gensim's defaults with sg=1, on two threads. The keys are flags of `wordkin train`.
REFERENCE_JOB = {
    "architecture": "skipgram",
    "loss": "negative",
    "min-count": 5,
    "dim": 100,
    "window": 5,
    "negative": 5,
    "noise-power": 0.75,
    "sample": 1e-3,
    "learning-rate": 0.025,
    "epochs": 5,
    "vectors": "input",
    "threads": 2,
}
# The same options as keyword arguments of `train_word2vec`.
REFERENCE_OPTIONS = {
    name.replace("-", "_"): value
    for name, value in REFERENCE_JOB.items()
    if name not in ("min-count", "threads")
}
TRAINERS = [
    {"architecture": architecture, "loss": loss}
    for loss in ("negative", "hierarchical")
    for architecture in ("skipgram", "cbow")
]


def build_train_command(corpus, output, **overrides):
    flags = [f"--{name}={value}" for name, value in (REFERENCE_JOB | overrides).items()]
    return [*WORDKIN, "train", str(corpus), "-o", str(output), "--tokenizer=whitespace", *flags]


def parse_throughput(run):
    """Return the tokens per second over all epochs, from the last progress line of `run`."""
    number, unit = re.findall(r"([\d.]+)([kM]) tokens/s", run.stderr)[-1]
    return float(number) * {"k": 1e3, "M": 1e6}[unit]


def benchmark_trainers(arguments):
    print_header(
        "Job", "wordkin s", "gensim s", "Speedup", "Analogies", "Similarity", "Two-thread speedup"
    )
    corpus, output = arguments.corpus, arguments.temp_directory / "vectors.bin"
    for trainer in TRAINERS:
        serial_run = measure_median(3, *build_train_command(corpus, output, **trainer, threads=1))
        run = measure_median(3, *build_train_command(corpus, output, **trainer))
        wordkin_scores = score_with_gensim(arguments, output)
        peer_command = build_job_command("peer", "train", corpus, output, REFERENCE_JOB | trainer)
        peer_run = measure_process(*peer_command)
        training_speedup = parse_throughput(run) / parse_throughput(serial_run)
        print_row(
            ", ".join(f"{name} {value}" for name, value in trainer.items()),
            f"{run.seconds:.1f}",
            f"{peer_run.seconds:.1f}",
            f"{peer_run.seconds / run.seconds:.1f}",
            *format_score_pairs(wordkin_scores, score_with_gensim(arguments, output)),
            f"{training_speedup:.2f} / {serial_run.seconds / run.seconds:.2f}",
        )


def build_softmax_corpus(arguments):
    """Return every tenth line of the corpus, restricted to the 10,000 most frequent words."""
    corpus = wordkin.Corpus.read(arguments.corpus, max_vocabulary=10_000)
    return wordkin.Corpus.from_tokens(itertools.islice(corpus, 0, None, 10), min_count=1)


def benchmark_softmax(arguments):
    corpus = build_softmax_corpus(arguments)
    counts = corpus.vocabulary.counts
    # Each window takes three matrix products of 2 * vocabulary size * dim operations.
    flop_count = 6 * (counts @ compute_keep_probabilities(counts, 1e-3)) * len(counts) * 100
    matrix = np.ones((4000, 4000), np.float32)
    peak_flops = 2 * 4000**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=5))
    wordkin.train_word2vec(wordkin.Corpus.from_tokens([corpus[0]], min_count=1), loss="softmax")
    title = f"Full softmax, {len(counts):,} words"
    print_header(title, "GFLOP/s", "Matrix product GFLOP/s", "Fraction")
    for architecture in ("skipgram", "cbow"):
        start_time = time.perf_counter()
        wordkin.train_word2vec(
            corpus,
            architecture=architecture,
            loss="softmax",
            window=5,
            sample=1e-3,
            learning_rate=0.025,
            epochs=1,
            threads=2,
        )
        flops = flop_count / (time.perf_counter() - start_time)
        fraction = f"{flops / peak_flops:.0%}"
        print_row(architecture, f"{flops / 1e9:.0f}", f"{peak_flops / 1e9:.0f}", fraction)


def measure_interrupt_latency(command):
    """Send SIGINT to `command` during training, and return the seconds until it exits."""
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        time.sleep(2)
        start_time = time.perf_counter()
        process.send_signal(signal.SIGINT)
        process.communicate()
    if process.returncode != 130:
        raise RuntimeError(f"Expected exit status 130 after SIGINT, got {process.returncode}.")
    return time.perf_counter() - start_time


def benchmark_latency(arguments):
    def measure_cold_start(*command):
        cache_directory = tempfile.mkdtemp(dir=arguments.temp_directory)
        return measure_process(*command, env=os.environ | {"NUMBA_CACHE_DIR": cache_directory})

    def print_latency(label, run):
        print_row(label, f"{run.seconds:.2f}")

    corpus, model_path = arguments.corpus, arguments.temp_directory / "model.wk"
    train_command = build_train_command(write_corpus_prefix(arguments, 50), model_path)
    print_header("Command", "Seconds")
    print_latency("Train on 50 lines, cold compile", measure_cold_start(*train_command))
    print_latency("Train on 50 lines, warm cache", measure_median(3, *train_command))
    print_latency("`wordkin demo`, cold compile", measure_cold_start(*WORDKIN, "demo"))
    measure_process(*build_train_command(corpus, model_path, epochs=1))
    word = wordkin.Vectors.load(model_path).words[100]
    print_latency("`wordkin --help`", measure_median(5, *WORDKIN, "--help"))
    print_latency("`wordkin nearest`", measure_median(5, *WORDKIN, "nearest", model_path, word))
    latencies = [
        measure_interrupt_latency(build_train_command(corpus, model_path, **overrides))
        for overrides in ({}, {"loss": "softmax"}, {"dim": 1000, "window": 500})
    ]
    print_row("Ctrl-C to exit, maximum of three jobs", f"{max(latencies):.2f}")
