"""`wordkin demo`: train on the docstrings and comments of installed Python packages."""

import os
import random
import re
import sysconfig
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

import wordkin
from wordkin.cli.corpus import print_corpus_size
from wordkin.cli.options import OUTPUT_HELP
from wordkin.cli.output import print_status
from wordkin.cli.progress import show_training_progress
from wordkin.io.output import require_outputs
from wordkin.vectors.formats import list_output_files

_QUERY_WORDS = ("socket", "matrix", "thread", "polynomial", "unicode", "directory", "gaussian")
# Third-party packages and generated modules.
_EXCLUDED_DIRECTORIES = {"site-packages", "dist-packages", "encodings", "pydoc_data"}

# Single-line strings are consumed so that a # or a quote inside one does not start a match.
_DOCUMENTATION_PATTERN = re.compile(
    r'''"""(?P<double>.*?)""" | \'\'\'(?P<single>.*?)\'\'\' | (?P<comment>(?:\#[^\n]*\s*)+)
    | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' ''',
    re.DOTALL | re.VERBOSE,
)
_DOCTEST_PATTERN = re.compile(r"^[ \t]*>>>.*(?:\n.*\S.*)*", re.MULTILINE)
_NUMBER_PATTERN = re.compile(r"\b\d\w*")

_NEXT_STEPS = """
Next, try your own text (one document a line):
  wordkin train corpus.txt -o model.wk
  wordkin nearest model.wk king
  wordkin analogy model.wk man king woman
or keep these vectors and look around:
  wordkin demo -o demo.wk
  wordkin nearest demo.wk integer"""


def demo(
    output: Annotated[Path | None, typer.Option("--output", "-o", help=OUTPUT_HELP)] = None,
) -> None:
    """Train on Python's docstrings and print nearest neighbours."""
    if output is not None:
        require_outputs(list_output_files(output))
    print_status("Reading the docstrings and comments of the standard library, NumPy and SciPy.")
    # In file order each chunk covers one topic. A high learning rate fits that topic within the
    # chunk, which biases the loss of early epochs downward, so the printed loss would increase.
    passages = list(_extract_passages())
    random.Random(0).shuffle(passages)
    corpus = wordkin.Corpus.from_texts(passages)
    print_corpus_size(corpus)
    with show_training_progress() as report_progress:
        # On this small corpus, hierarchical softmax ranks fewer rare identifiers as neighbours.
        model = wordkin.train_word2vec(
            corpus,
            architecture="skipgram",
            loss="hierarchical",
            window=5,
            sample=1e-3,
            epochs=8,
            progress=report_progress,
        )
    if output is not None:
        model.save(output)
    print()
    for word in _QUERY_WORDS:
        if word in model.vectors:
            neighbours = (str(neighbour) for neighbour, _ in model.vectors.nearest(word, k=7))
            print(f"{word:>10}: {', '.join(neighbours)}")
    print(_NEXT_STEPS)


def _extract_passages() -> Iterator[str]:
    """Yield each docstring and comment block, with doctests and numbers removed."""
    for path in _find_source_files():
        for match in _DOCUMENTATION_PATTERN.finditer(path.read_text("utf-8", errors="replace")):
            if match.lastgroup:
                yield _NUMBER_PATTERN.sub("", _DOCTEST_PATTERN.sub("", match[match.lastgroup]))


def _find_source_files() -> Iterator[Path]:
    specs = [find_spec(name) for name in ("numpy", "scipy")]
    roots = [Path(spec.origin).parent for spec in specs if spec and spec.origin]
    for root in [Path(sysconfig.get_path("stdlib")), *roots]:
        for directory, subdirectories, names in os.walk(root):
            subdirectories[:] = sorted(set(subdirectories) - _EXCLUDED_DIRECTORIES)
            yield from (Path(directory, name) for name in sorted(names) if name.endswith(".py"))
