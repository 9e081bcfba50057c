"""Vector file I/O and queries versus gensim."""

import sys
from functools import partial

import numpy as np
from processes import WORDKIN, call_peer, get_peer_python, measure_median, measure_process
from report import format_timings, print_header, print_row
from timing import time_call

import wordkin

QUERY_COUNT = 2000  # more queries reduce timing noise, but gensim answers them one at a time
LOAD_SCRIPT = """
import sys, time
start_time = time.perf_counter()
import wordkin
wordkin.Vectors.load(sys.argv[1])
print(time.perf_counter() - start_time)
"""
PEER_NEAREST_SCRIPT = """
import sys
from gensim.models import KeyedVectors
print(KeyedVectors.load_word2vec_format(sys.argv[1]).most_similar(sys.argv[2]))
"""


def expand_vectors(vectors, word_count=1_000_000, dim=300):
    """Return `word_count` noisy copies of the rows of `vectors`, embedded in `dim` dimensions.

    The embedding is orthogonal, so the result has a realistic neighbour structure.
    """
    rng = np.random.default_rng(0)
    embedded = vectors.matrix @ np.linalg.qr(rng.standard_normal((dim, vectors.dim)))[0].T
    matrix = rng.standard_normal((word_count, dim), np.float32) * np.float32(embedded.std() / 2)
    matrix += np.resize(embedded.astype(np.float32), (word_count, dim))
    words = (f"{word}_{copy}" if copy else word for copy in range(word_count) for word in vectors)
    return wordkin.Vectors([next(words) for _ in range(word_count)], matrix)


def compare_file_io(vectors, peer_results, directory):
    for format_name, suffix in (("text", ".vec"), ("binary", ".bin")):
        seconds, _ = time_call(partial(vectors.save, directory / f"wordkin{suffix}"))
        timings = format_timings(seconds, peer_results[f"write {format_name}"][0])
        print_row(f"Write {format_name}", *timings, "")
        peer_path = directory / f"gensim.{format_name}"
        seconds, loaded = time_call(partial(wordkin.Vectors.load, peer_path))
        timings = format_timings(seconds, peer_results[f"read {format_name}"][0])
        is_exact = np.array_equal(loaded.matrix, vectors.matrix)
        print_row(f"Read {format_name}", *timings, "exact" if is_exact else "DIFFERS")


def compare_queries(vectors, peer_results, words, analogies):
    seconds, rankings = time_call(lambda: vectors.nearest_many(words))
    peer_seconds, peer_rankings = peer_results["neighbours"]
    matches = [
        dict(ranking).keys() == dict(peer_ranking).keys()
        for ranking, peer_ranking in zip(rankings, peer_rankings, strict=True)
    ]
    print_row(
        f"Neighbours of {QUERY_COUNT:,} words",
        *format_timings(seconds, peer_seconds),
        f"{np.mean(matches):.1%} identical",
    )

    seconds, score = time_call(lambda: wordkin.evaluate_analogies(vectors, analogies))
    peer_seconds, peer_accuracy = peer_results["analogies"]
    print_row(
        "Analogy evaluation",
        *format_timings(seconds, peer_seconds),
        f"{score.accuracy:.4f} / {peer_accuracy:.4f}",
    )

    seconds, _ = time_call(lambda: list(map(vectors.nearest, words[:100])), 5)
    timings = format_timings(10 * seconds, 10 * peer_results["queries"][0])
    print_row("One query, in ms", *timings, "")


def benchmark_vectors(arguments):
    small_vectors = wordkin.train_word2vec(wordkin.Corpus.read(arguments.corpus)).vectors
    directory = arguments.temp_directory
    binary_path, native_path = directory / "wordkin.bin", directory / "wordkin.wk"
    for is_large, peer_run_count in ((False, 3), (True, 1)):
        vectors = expand_vectors(small_vectors) if is_large else small_vectors
        vectors.save(binary_path)
        words = np.random.default_rng(0).choice(vectors.words, QUERY_COUNT).tolist()
        peer_arguments = binary_path, words, arguments.analogies, directory, peer_run_count
        peer_results = call_peer("time_vector_operations", *peer_arguments)
        title = f"{len(vectors):,} by {vectors.dim}"
        print_header(title, "wordkin s", "gensim s", "Speedup", "Result")
        compare_queries(vectors, peer_results, words, arguments.analogies)
        compare_file_io(vectors, peer_results, directory)

        vectors.save(native_path)
        run = measure_median(3, sys.executable, "-c", LOAD_SCRIPT, native_path)
        print_row("Import wordkin and load a `.wk` file", f"{float(run.stdout):.2f}", "", "", "")

        query_arguments = directory / "wordkin.vec", vectors.words[100]
        run = measure_median(3, *WORDKIN, "nearest", *query_arguments)
        peer_run = measure_process(get_peer_python(), "-c", PEER_NEAREST_SCRIPT, *query_arguments)
        timings = format_timings(run.seconds, peer_run.seconds)
        print_row("Read text and run one query, as a process", *timings, "")
