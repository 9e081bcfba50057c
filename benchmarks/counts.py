"""Co-occurrence counting versus gensim's vocabulary scan, and SVD versus SciPy."""

import json
import sys
from functools import partial

import numpy as np
from processes import WORDKIN, build_job_command, measure_median, measure_process
from report import format_timings, print_header, print_row, score_with_gensim
from scipy.sparse.linalg import svds
from timing import time_call

import wordkin

# Time of GloVe's vocab_count and cooccur / time of gensim's vocabulary scan, on another machine.
GLOVE_TO_SCAN_RATIO = 3.6

COUNT_SCRIPT = """
import sys, time, wordkin
def count_cooccurrences(path):
    corpus = wordkin.Corpus.read(path, tokenizer="whitespace", threads=2)
    return corpus, wordkin.cooccurrence(corpus, window=5, threads=2)
wordkin.cooccurrence(wordkin.Corpus.from_texts(["warm up"], min_count=1))
start_time = time.perf_counter()
corpus, counts = count_cooccurrences(sys.argv[1])
print(time.perf_counter() - start_time)
"""
QUALITY_FLAGS = [
    "",
    "--shift 0.5 --context-power 1",
    "--window 5",
    "--window 4 --ramp linear --power 0.5",
    "--weighting coals",
    "--matrix document",
]


def benchmark_windows(arguments):
    print_header(
        "Text to window counts", "wordkin s", "Scan s", "Fraction of scan", "Speedup over GloVe"
    )
    run = measure_median(5, sys.executable, "-c", COUNT_SCRIPT, arguments.corpus)
    scan_command = build_job_command("peer", "vocab", arguments.corpus, "", {"min-count": 5})
    scan_run = measure_median(3, *scan_command)
    scan_call_seconds = json.loads(scan_run.stdout)[0]
    for label, seconds, scan_seconds in (
        ("Call", float(run.stdout), scan_call_seconds),
        ("Process", run.seconds, scan_run.seconds),
    ):
        print_row(
            label,
            f"{seconds:.2f}",
            f"{scan_seconds:.2f}",
            f"{seconds / scan_seconds:.2f}",
            f"{GLOVE_TO_SCAN_RATIO * scan_call_seconds / seconds:.1f}",
        )


def benchmark_svd(arguments):
    corpus = wordkin.Corpus.read(arguments.corpus, tokenizer="whitespace")
    weighted = wordkin.ppmi(wordkin.cooccurrence(corpus, window=5))
    seconds, vectors = time_call(lambda: wordkin.svd(weighted, dim=100, threads=2))
    print_header("Rank-100 SVD", "wordkin s", "SciPy s", "Speedup", "Max singular value difference")
    for solver in ("arpack", "propack"):
        run_solver = partial(svds, weighted.matrix, 100, solver=solver)
        peer_seconds, (_, peer_values, _) = time_call(run_solver, 1)
        difference = np.abs(vectors.singular_values / np.sort(peer_values)[::-1] - 1).max()
        print_row(solver.upper(), *format_timings(seconds, peer_seconds), f"{difference:.4%}")


def benchmark_svd_quality(arguments):
    output = arguments.temp_directory / "vectors.bin"
    print_header("`wordkin svd`", "Seconds", "Peak MB", "Analogies", "Similarity")
    for flags in QUALITY_FLAGS:
        command = *WORDKIN, "svd", arguments.corpus, "-o", output, *flags.split()
        run = measure_median(3, *command, track_memory=True)
        print_row(
            f"`{flags}`" if flags else "Defaults",
            f"{run.seconds:.1f}",
            f"{run.peak_rss_mb:.0f}",
            *(f"{score:.3f}" for score in score_with_gensim(arguments, output)),
        )
    script = COUNT_SCRIPT + "wordkin.svd(wordkin.ppmi(counts), dim=100)"
    run = measure_process(sys.executable, "-c", script, arguments.corpus, track_memory=True)
    label = "Window 5 in Python, keeping the raw counts"
    print_row(label, f"{run.seconds:.1f}", f"{run.peak_rss_mb:.0f}", "", "")
