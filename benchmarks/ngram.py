"""N-gram language models versus KenLM."""

from functools import partial

from processes import WORDKIN, call_peer, measure_median, measure_process
from report import format_timings, print_header, print_row
from timing import time_call

import wordkin


def write_held_out_text(arguments):
    """Write the documents, normalized like the corpus, in lines of 25 tokens. Return the path."""
    path = arguments.temp_directory / "held_out.txt"
    corpus = wordkin.Corpus.read(arguments.documents, min_count=1)
    lines = (tokens[start : start + 25] for tokens in corpus for start in range(0, len(tokens), 25))
    path.write_text("".join(" ".join(line) + "\n" for line in lines), "utf-8")
    return path


def benchmark_ngram(arguments):
    directory, text_path = arguments.temp_directory, write_held_out_text(arguments)
    peer_path, scoring_rows = directory / "kenlm.arpa", []
    print_header("Order", "lmplz s", "To ARPA s", "Speedup", "To .wk s", "Speedup", "Peak MB")
    for order in (2, 3, 5):
        peer_run = measure_process(
            *(arguments.lmplz, "-o", order, "-S", "4G", "-T", directory),
            *("--text", arguments.corpus, "--arpa", peer_path),
        )
        command = (
            *(*WORDKIN, "ngram", "train", arguments.corpus),
            *("--order", order, "--threads", 2, "--tokenizer=whitespace"),
        )
        runs = [
            measure_median(3, *command, "-o", directory / name, track_memory=True)
            for name in ("wordkin.arpa", "wordkin.wk")
        ]
        cells = (f"{run.seconds:.2f} | {peer_run.seconds / run.seconds:.1f}" for run in runs)
        peak_rss_mb = max(run.peak_rss_mb for run in runs)
        print_row(str(order), f"{peer_run.seconds:.1f}", *cells, f"{peak_rss_mb:.0f}")
        scoring_rows.append(compare_scoring(directory / "wordkin.wk", peer_path, text_path))
    print_header(
        "Order", "Score s", "kenlm s", "Speedup", "Perplexity", "Read ARPA s", "kenlm s", "Speedup"
    )
    for cells in scoring_rows:
        print_row(*cells)


def compare_scoring(model_path, peer_path, text_path):
    """Return the cells for scoring `text_path` with each model, and for loading `peer_path`."""
    load_seconds, _ = time_call(partial(wordkin.NgramModel.load, peer_path), 1)
    model = wordkin.NgramModel.load(model_path)
    score_seconds, result = time_call(partial(model.evaluate, text_path))
    peer_load_seconds, peer_score_seconds, peer_perplexity = call_peer(
        "time_kenlm", peer_path, text_path, result.tokens
    )
    return (
        str(model.order),
        *format_timings(score_seconds, peer_score_seconds),
        f"{result.perplexity:.3f} / {peer_perplexity:.3f}",
        *format_timings(load_seconds, peer_load_seconds),
    )
