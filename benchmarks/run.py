"""Benchmark wordkin against its peers and print Markdown tables. See docs/benchmarks.md."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

# Section NAME is the function `benchmark_NAME` of its module. Modules are imported lazily, so
# only the selected sections need their dependencies.
SECTIONS_BY_MODULE = {
    "sweep": ["sweep", "growth"],
    "word2vec": ["trainers", "softmax", "latency"],
    "quality": ["defaults", "small", "subwords"],
    "long_runs": ["seeded", "updates", "tables"],
    "compat": ["lists", "graph"],
    "counts": ["windows", "svd", "svd_quality"],
    "ngram": ["ngram"],
    "vectors": ["vectors"],
    "gpu": ["gpu"],
    "cluster": ["replicas", "cluster"],
}
MODULE_BY_SECTION = {
    section: module for module, sections in SECTIONS_BY_MODULE.items() for section in sections
}
OPT_IN_SECTIONS = "gpu", "replicas", "cluster"  # these require a GPU or a network namespace


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="plain text, about 1,000 tokens per line")
    parser.add_argument(
        "--analogies", required=True, help="analogy questions, grouped by ': section' lines"
    )
    parser.add_argument(
        "--similarity",
        required=True,
        nargs="+",
        type=Path,
        help="similarity data sets, with two words and a score per line",
    )
    parser.add_argument(
        "--documents", required=True, type=Path, help="a second corpus, one document per line"
    )
    parser.add_argument("--lmplz", default="lmplz", help="path of KenLM's lmplz, if not on PATH")
    parser.add_argument(
        "--match", default="", help="regular expression that selects sweep rows by 'feature: input'"
    )
    parser.add_argument(
        "--only",
        nargs="+",
        choices=MODULE_BY_SECTION,
        default=[section for section in MODULE_BY_SECTION if section not in OPT_IN_SECTIONS],
        help=f"sections to run (default: all except {', '.join(OPT_IN_SECTIONS)})",
    )
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as temp_directory:
        arguments.temp_directory = Path(temp_directory)
        for section in arguments.only:
            getattr(import_module(MODULE_BY_SECTION[section]), f"benchmark_{section}")(arguments)


if __name__ == "__main__":
    main()
