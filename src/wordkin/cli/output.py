"""Printing of results to standard output and of status messages to standard error."""

import json
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from typing import Annotated

import typer

from wordkin.text.display import escape_controls
from wordkin.text.options import Word

_LINES_PER_WRITE = 4096  # trades the number of write calls against memory and output latency

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def print_table(
    rows: Iterable[tuple[Word, float]], column: str, *, as_json: bool, key: str = "word"
) -> None:
    """Print `rows` as tab-separated lines, or as JSON objects with the keys `key` and `column`."""
    if as_json:
        print(json.dumps([{key: word, column: value} for word, value in rows]))
        return
    print_lines(
        f"{escape_controls(str(word))}\t{value if isinstance(value, int) else f'{value:.4f}'}"
        for word, value in rows
    )


def print_lines(lines: Iterable[str]) -> None:
    """Print `lines` in batches, which is fast even if standard output is unbuffered."""
    iterator = iter(lines)
    while batch := list(islice(iterator, _LINES_PER_WRITE)):
        print("\n".join(batch))


def print_status(message: str) -> None:
    """Print `message` to standard error, with control characters escaped."""
    print(escape_controls(message), file=sys.stderr, flush=True)


def show_spinner(message: str) -> AbstractContextManager[object]:
    """Return a context manager that shows a spinner and `message` if stderr is a terminal."""
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.console import Console  # slow to import

    return Console(stderr=True).status(message)
