"""Each feature versus its peer, as a Python call and as a CLI process, sorted by speedup."""

import json
import os
import re
import sys
import tempfile
from typing import NamedTuple

import numpy as np
from inputs import InputCache
from processes import WORDKIN, build_job_command, measure_median, measure_process
from report import format_timings, print_header, print_row
from word2vec import REFERENCE_JOB

import wordkin

# Command templates. Their fields are `source`, `output` and the job's options.
INPUT = "{source} --tokenizer=whitespace"
TRAIN = f"train {INPUT} -o {{output}} " + " ".join(f"--{key}={{{key}}}" for key in REFERENCE_JOB)
# Restricts Numba, OpenBLAS and NumPy to AVX2.
AVX2_ENV = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+prfchw",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4",
}


class Feature(NamedTuple):
    job_name: str
    """A key of `JOBS` in `wordkin_jobs.py` and, except for "ngram", in `peer.py`."""
    command_template: str | None
    output_suffix: str = ".bin"
    options: dict = {}  # noqa: RUF012


CBOW, HIERARCHICAL = {"architecture": "cbow"}, {"loss": "hierarchical"}
FEATURES = {
    "vocab": Feature("vocab", f"vocab {INPUT} --min-count={{min-count}}"),
    "skip-gram": Feature("train", TRAIN),
    "CBOW": Feature("train", TRAIN, options=CBOW),
    "skip-gram, hierarchical": Feature("train", TRAIN, options=HIERARCHICAL),
    "CBOW, hierarchical": Feature("train", TRAIN, options=CBOW | HIERARCHICAL),
    "subwords": Feature("train", f"{TRAIN} --subwords 3 6", options=CBOW | {"subwords": (3, 6)}),
    "lists": Feature("train_on_lists", None, options=CBOW),
    "update": Feature("update", "update {model-stem}.wk {source} -o {output}"),
    "phrases": Feature("phrases", f"phrases {INPUT} -o {{output}}", ".txt"),
    "SVD": Feature(
        "svd",
        f"svd {INPUT} -o {{output}} --min-count={{min-count}} --window={{window}} --dim={{dim}}",
        ".wk",
    ),
    "LSA": Feature(
        "lsa", f"svd {INPUT} -o {{output}} --min-count=1 --matrix=document --dim={{dim}}", ".wk"
    ),
    "3-gram": Feature("ngram", f"ngram train {INPUT} -o {{output}} --order=3", ".arpa"),
    "perplexity": Feature("perplexity", "ngram perplexity {arpa-path} {source}"),
    "convert": Feature("convert", "convert {vectors-path} -o {output}", ".vec"),
    "nearest": Feature("nearest", "nearest {vectors-path} {word}"),
    "neighbours": Feature("neighbours", "nearest-many {vectors-path} -o {output}", ".csv"),
    "evaluate": Feature("evaluate", "evaluate {vectors-path} --analogies {analogies}"),
    "classes": Feature("classes", "word-classes {vectors-path} -k 100"),
}
TEXT_FEATURES = ["vocab", "skip-gram", "CBOW", "phrases", "SVD", "LSA", "3-gram", "perplexity"]
QUERY_FEATURES = ["convert", "nearest", "neighbours", "evaluate", "classes"]
CLI_FEATURES = [name for name in FEATURES if name != "lists"]


class Case(NamedTuple):
    name: str
    feature_names: list[str]
    input_name: str = "1M tokens"
    options: dict = {}  # noqa: RUF012


def _make_case(input_name, feature_names, **options):
    options = {key.replace("_", "-"): value for key, value in options.items()}
    return Case(input_name, feature_names, input_name, options)


CASES = [
    _make_case("50k tokens", CLI_FEATURES),
    _make_case("1M tokens", CLI_FEATURES),
    _make_case("five-token lines", TEXT_FEATURES),
    _make_case("single line", [name for name in TEXT_FEATURES if name != "LSA"]),
    _make_case("Cyrillic", [*TEXT_FEATURES, "subwords"]),
    _make_case("integer ids", ["vocab", "CBOW", "lists", "3-gram"]),
    _make_case("documents", [*TEXT_FEATURES, *QUERY_FEATURES]),
    _make_case(
        "large vocabulary", ["vocab", "CBOW", "3-gram", "perplexity"], min_count=1, epochs=1
    ),
    _make_case("corpus", ["vocab", "skip-gram", "CBOW", "phrases", "LSA", "subwords"]),
    _make_case("10x corpus", ["vocab", "skip-gram", "CBOW", "3-gram"], min_count=50, epochs=1),
    *(
        Case(f"{option} {value}", ["skip-gram", "CBOW", *extra_features], options={option: value})
        for option, values, extra_features in [
            ("dim", (32, 50, 300), ["SVD"]),
            ("window", (2, 15), ["SVD"]),
            ("negative", (2, 10, 25), []),
        ]
        for value in values
    ),
    Case("AVX2 only", ["skip-gram", "CBOW", "CBOW, hierarchical", "SVD"]),
    Case("cold compile", ["vocab", "skip-gram", "CBOW", "SVD", "3-gram"]),
]


def _format_number(number):
    return (
        f"{number:,.0f}" if number >= 1000 else f"{number:.3f}" if number < 10 else f"{number:.2f}"
    )


def build_cli_command(feature, options, source, output):
    fields = options | {"source": source, "output": output}
    return [*WORDKIN, *(part.format_map(fields) for part in feature.command_template.split())]


def _ensure_output(feature, options, source, stem):
    """Run `feature` on `source` unless its output for `stem` exists. Return the output's path."""
    path = f"{stem}{feature.output_suffix}"
    if not os.path.exists(path):
        measure_process(*build_cli_command(feature, options, source, path))
    return path


class SweepRunner:
    def __init__(self, arguments):
        self._arguments, self._inputs = arguments, InputCache(arguments)

    def compare_feature(self, case, feature_name):
        """Return the minimum of the call and process speedups, and the table row's cells."""
        feature, input_file = FEATURES[feature_name], self._inputs.get_input(case.input_name)
        directory, source = self._arguments.temp_directory, input_file.path
        options = self._prepare_options(case, feature_name, input_file)
        options |= feature.options | case.options
        output, env = directory / f"output{feature.output_suffix}", os.environ.copy()
        if case.name == "AVX2 only":
            env |= AVX2_ENV
        run_count = 3 if source.stat().st_size < 1e7 else 1

        command = build_job_command("wordkin_jobs", feature.job_name, source, output, options)
        call_seconds, result = json.loads(measure_process(*command, env=env).stdout)
        if result is None:
            result = self._evaluate_output(feature, input_file, output)
        if case.name == "cold compile":
            env["NUMBA_CACHE_DIR"], run_count = tempfile.mkdtemp(dir=directory), 1
        process_seconds = None
        if feature.command_template:
            command = build_cli_command(feature, options, source, output)
            process_seconds = measure_median(run_count, *command, env=env).seconds
        peer_call_seconds, peer_result, peer_process_seconds = self._run_peer(
            feature, input_file, output, options, env
        )

        cells, speedups = [feature_name, case.name], []
        timings = (call_seconds, peer_call_seconds), (process_seconds, peer_process_seconds)
        for seconds, peer_seconds in timings:
            cells += format_timings(seconds, peer_seconds) if seconds else [""] * 3
            if seconds:
                speedups.append(peer_seconds / seconds)
        results = () if result is None else (result, peer_result)
        return min(speedups), [*cells, " / ".join(map(_format_number, results))]

    def _prepare_options(self, case, feature_name, input_file):
        """Create the files that the feature reads. Return `REFERENCE_JOB` with their paths."""
        directory, source = self._arguments.temp_directory, input_file.path
        stem, small_source = directory / case.input_name, self._inputs.get_input("50k tokens").path
        word = input_file.encode_word("city")
        options = REFERENCE_JOB | {"warm-up": str(small_source), "word": word}
        if feature_name == "lists":
            options["warm-up"] = str(source)
        if feature_name == "update":
            options["model-stem"], output = str(directory / "model"), directory / "model.bin"
            for module in ("wordkin_jobs", "peer"):
                command = build_job_command(module, "train", small_source, output, options | CBOW)
                measure_process(*command)
        if feature_name == "perplexity":
            options["arpa-path"] = _ensure_output(FEATURES["3-gram"], options, source, stem)
        if feature_name in QUERY_FEATURES:
            options["vectors-path"] = _ensure_output(FEATURES["skip-gram"], options, source, stem)
            options["analogies"] = self._arguments.analogies
        return options

    def _run_peer(self, feature, input_file, output, options, env):
        """Return the peer's (call seconds, result, process seconds)."""
        source = input_file.path
        if feature.job_name == "ngram":
            memory_bytes = max(100 << 20, min(20 * source.stat().st_size, 4 << 30))
            flags = "-o", 3, "-S", f"{memory_bytes}b", "-T", output.parent, "--discount_fallback"
            run = measure_process(self._arguments.lmplz, *flags, "--text", source, "--arpa", output)
            call_seconds, result = run.seconds, None
        else:
            command = build_job_command("peer", feature.job_name, source, output, options)
            run = measure_process(*command, env=env)
            call_seconds, result = json.loads(run.stdout)
        if result is None:
            result = self._evaluate_output(feature, input_file, output)
        return call_seconds, result, run.seconds

    def _evaluate_output(self, feature, input_file, output):
        """Return an ARPA file's 3-gram count, a `.bin` file's mean similarity score, or None."""
        if feature.output_suffix == ".arpa":
            with output.open("rb") as file:
                return int(re.search(rb"ngram 3=(\d+)", file.read(1000))[1])
        if feature.output_suffix != ".bin":
            return None
        vectors, encode_word, scores = wordkin.Vectors.load(output), input_file.encode_word, []
        encoded_path = output.with_name("pairs.txt")
        for path in self._arguments.similarity:
            pairs = re.findall(r"^(\w+)\s+(\w+)\s+([\d.]+)", path.read_text().lower(), re.M)
            lines = (
                f"{encode_word(first)} {encode_word(second)} {rating}\n"
                for first, second, rating in pairs
            )
            encoded_path.write_text("".join(lines))
            scores.append(wordkin.evaluate_similarity(vectors, encoded_path))
        pair_counts = [score.covered for score in scores]
        return np.average([score.spearman or 0 for score in scores], weights=pair_counts)


def benchmark_sweep(arguments):
    runner, rows = SweepRunner(arguments), []
    for case in CASES:
        for feature_name in case.feature_names:
            if re.search(arguments.match, f"{feature_name}: {case.name}"):
                rows.append(runner.compare_feature(case, feature_name))
                print(*rows[-1][1], sep=" | ", file=sys.stderr, flush=True)
    timing_columns = "Call s", "Peer s", "Speedup", "Process s", "Peer s", "Speedup"
    print_header("Feature", "Input", *timing_columns, "Result")
    for _, cells in sorted(rows):
        print_row(*cells)


def benchmark_growth(arguments):
    """Measure how time and memory grow from the corpus to ten copies of it."""
    inputs = InputCache(arguments)
    print_header("Feature", "Seconds", "Growth factor", "Peak MB", "Growth factor")
    for feature_name in ("vocab", "skip-gram", "phrases", "SVD", "LSA", "3-gram"):
        feature, runs = FEATURES[feature_name], []
        output = arguments.temp_directory / f"output{feature.output_suffix}"
        # The first run is a warm-up. Scaling min_count with the corpus keeps the same vocabulary.
        for input_name, min_count in (("50k tokens", 5), ("corpus", 5), ("10x corpus", 50)):
            options = REFERENCE_JOB | {"min-count": min_count, "epochs": 1}
            command = build_cli_command(feature, options, inputs.get_input(input_name).path, output)
            runs.append(measure_process(*command, track_memory=True))
        pairs = zip(*((run.seconds, run.peak_anonymous_mb) for run in runs[1:]), strict=True)
        print_row(feature_name, *(f"{base:.4g} | {scaled / base:.1f}" for base, scaled in pairs))
