"""The cost of seeded training, incremental updates and table input, versus wordkin without them."""

import copy
from functools import partial

import numpy as np
import pandas
from processes import WORDKIN, measure_median, measure_process
from report import (
    format_score_pairs,
    print_header,
    print_row,
    score_with_gensim,
    score_with_wordkin,
)
from word2vec import TRAINERS, build_train_command

import wordkin


def benchmark_seeded(arguments):
    print_header("Job", "Seeded s", "Hogwild s", "Slowdown", "Analogies", "Similarity")
    output = arguments.temp_directory / "vectors.bin"
    commands = {
        ", ".join(trainer.values()): build_train_command(arguments.corpus, output, **trainer)
        for trainer in TRAINERS
    }
    for label, path in ("Defaults", arguments.corpus), ("Defaults, documents", arguments.documents):
        commands[label] = [*WORDKIN, "train", path, "-o", output, "--threads=2"]
    commands["cbow, negative, subwords"] = [*commands["cbow, negative"], "--subwords", 3, 6]

    def measure_run(*command):
        return measure_process(*command).seconds, *score_with_gensim(arguments, output)

    for label, command in commands.items():
        hogwild_runs = [measure_run(*command) for _ in range(2)]
        seeded_runs = [measure_run(*command, f"--seed={seed}") for seed in (1, 2)]
        hogwild_seconds, *hogwild_scores = np.mean(hogwild_runs, axis=0)
        seeded_seconds, *seeded_scores = np.mean(seeded_runs, axis=0)
        print_row(
            label,
            f"{seeded_seconds:.1f}",
            f"{hogwild_seconds:.1f}",
            f"{seeded_seconds / hogwild_seconds:.2f}",
            *format_score_pairs(seeded_scores, hogwild_scores),
        )


def benchmark_updates(arguments):
    """Train on 1,000 lines, apply ten updates of 200 lines, and score the initial vocabulary."""
    lines = arguments.corpus.read_text("utf-8").splitlines()[:3000]
    print_header("Options", "Initial", "Updated", "Without `blend`", "Retrained")
    variants = {}, {"architecture": "skipgram"}, {"loss": "hierarchical"}, {"subwords": (3, 6)}
    for options in variants:
        initial, retrained = (
            wordkin.train_word2vec(wordkin.Corpus.from_texts(lines[:line_count]), **options)
            for line_count in (1000, 3000)
        )
        blended, unblended = copy.copy(initial), copy.copy(initial)
        words, cells = initial.vectors.words, []
        for start in range(1000, 3000, 200):
            blended.update(lines[start : start + 200])
            unblended.update(lines[start : start + 200], blend=False)
        for model in (initial, blended, unblended, retrained):
            subset = wordkin.Vectors(words, model.vectors.matrix[model.vectors.rows_of(words)])
            scores = score_with_wordkin(arguments, subset)
            cells.append(" / ".join(f"{score:.3f}" for score in scores))
        print_row(str(options), *cells)


def benchmark_tables(arguments):
    print_header("`wordkin vocab` input", "Rows of 1,000 words, s", "Rows of 10 words, s")
    words, path = arguments.corpus.read_text().split(), arguments.temp_directory / "table"
    times_by_format = {}
    for words_per_row in (1000, 10):
        texts = [
            " ".join(words[start : start + words_per_row]) + ", too"  # the comma forces CSV quoting
            for start in range(0, len(words), words_per_row)
        ]
        frame = pandas.DataFrame({"id": range(len(texts)), "text": texts})
        writers = {
            "Plain text": lambda path, texts=texts: path.write_text("\n".join(texts)),
            "CSV": frame.to_csv,
            "JSON Lines": partial(frame.to_json, orient="records", lines=True),
            "Parquet": frame.to_parquet,
        }
        for format_name, write_table in writers.items():
            write_table(path)
            flags = [] if format_name == "Plain text" else ["--column=text"]
            run = measure_median(3, *WORDKIN, "vocab", path, *flags)
            times_by_format.setdefault(format_name, []).append(run.seconds)
    for format_name, times in times_by_format.items():
        print_row(format_name, *(f"{seconds:.2f}" for seconds in times))
