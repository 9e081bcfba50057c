"""Vector quality: defaults, the preset and subwords versus gensim; word2vec versus SVD."""

from inputs import TOKENS_PER_LINE, write_corpus_prefix, write_tokenized_documents
from processes import WORDKIN, build_job_command, measure_median, measure_process
from report import compute_score_cells, get_score_names, print_header, print_row
from word2vec import REFERENCE_JOB, build_train_command


def benchmark_defaults(arguments):
    output = arguments.temp_directory / "vectors.bin"
    flags_by_label = {
        "Defaults": [],
        "`--architecture skipgram`": ["--architecture=skipgram"],
        "`--preset best`": ["--preset=best"],
    }
    for corpus in (arguments.corpus, write_tokenized_documents(arguments)):
        print_header(corpus.name, "Seconds", *get_score_names(arguments))
        run = measure_process(*build_job_command("peer", "train", corpus, output, REFERENCE_JOB))
        scores = compute_score_cells(arguments, output)
        print_row("gensim's default skip-gram", f"{run.seconds:.1f}", *scores)
        for label, flags in flags_by_label.items():
            run = measure_process(*WORDKIN, "train", corpus, "-o", output, "--threads=2", *flags)
            print_row(label, f"{run.seconds:.1f}", *compute_score_cells(arguments, output))


def benchmark_small(arguments):
    """Compare word2vec with SVD on small prefixes of the corpus."""
    output = arguments.temp_directory / "vectors.bin"
    print_header("Tokens", "Command", *get_score_names(arguments))
    for line_count in (50, 300, 1000, 3000):
        for command in ("train", "svd"):
            source = write_corpus_prefix(arguments, line_count)
            measure_process(*WORDKIN, command, source, "-o", output)
            scores = compute_score_cells(arguments, output)
            print_row(f"{line_count * TOKENS_PER_LINE:,}", f"`{command}`", *scores)


def benchmark_subwords(arguments):
    corpus, output = arguments.corpus, arguments.temp_directory / "vectors.bin"
    print_header("Subwords of 3 to 6 characters", "Seconds", "Speedup", *get_score_names(arguments))
    for architecture in ("skipgram", "cbow"):
        options = REFERENCE_JOB | {"architecture": architecture, "subwords": (3, 6)}
        peer_run = measure_process(*build_job_command("peer", "train", corpus, output, options))
        scores = compute_score_cells(arguments, output)
        print_row(f"{architecture}, gensim", f"{peer_run.seconds:.1f}", "", *scores)

        command = build_train_command(corpus, output, architecture=architecture)
        run = measure_median(3, *command, "--subwords", 3, 6)
        speedup = f"{peer_run.seconds / run.seconds:.1f}"
        scores = compute_score_cells(arguments, output)
        print_row(f"{architecture}, wordkin", f"{run.seconds:.1f}", speedup, *scores)
