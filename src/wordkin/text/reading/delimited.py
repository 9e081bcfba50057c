"""Detection of the header row and the separator of a CSV or TSV file."""

import csv
import re
from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"  # for a single column, whose commas are text
_HEAD_LINES, _HEAD_BYTES = 50, 1 << 16  # a larger sample allows more title lines, but is slower
_MAX_HEADER_LENGTH = 2000  # characters; bounds the time to match `_COLUMN_NAMES`
_LINE = re.compile(rb"[^\r\n]+")
_COLUMN_NAMES = re.compile(
    r'(?>"?(?:[^\W\d][\w .:()-]{0,40})?"?[,\t;|])+"?[^\W\d][\w .:()-]{0,40}"?'
)
_NUMBER = re.compile(r"[-+]?\d[\d.:/ -]*")


class Header(NamedTuple):
    names: list[str]
    separator: str
    end: int
    """The byte offset of the line break after the header."""


def list_header_candidates(head: bytes | bytearray) -> list[Header]:
    """Split each leading line of `head` at each separator; order by line, then most cells first."""
    headers = []
    for line in islice(_LINE.finditer(head), _HEAD_LINES):
        text = line[0][:_HEAD_BYTES].decode(errors="ignore")
        candidates = [
            Header(
                [name.strip() for name in next(csv.reader([text], delimiter=separator))],
                separator,
                line.end(),
            )
            for separator in [char for char in _SEPARATORS if char in text] or [_NO_SEPARATOR]
        ]
        headers += sorted(candidates, key=lambda header: -len(header.names))
    return headers


def find_column_indices(column: str, names: Sequence[str]) -> list[int]:
    """Return the indices of `column` in `names`, falling back to case-insensitive matches."""
    exact = [index for index, name in enumerate(names) if name == column]
    folded = column.casefold()
    return exact or [index for index, name in enumerate(names) if name.casefold() == folded]


def find_header(head: bytes | bytearray, column: str) -> Header | None:
    """Return the first line that contains `column`, preferring a multi-column line to a title."""
    candidates = list_header_candidates(head)
    matches = [header for header in candidates if find_column_indices(column, header.names)]
    return next(chain((header for header in matches if any(header.names[1:])), matches), None)


def detect_table_header(head: bytes) -> list[str] | None:
    """Return the column names if `head` starts with a header and rows of equal width, in which
    one column is all numbers or mostly prose. Delimited lists of items do not qualify."""
    nonempty_lines = islice(filter(None, head[:_HEAD_BYTES].splitlines()), _HEAD_LINES)
    lines = [line.decode(errors="ignore") for line in nonempty_lines]
    for index, line in enumerate(lines[:4]):
        if len(line) > _MAX_HEADER_LENGTH or not _COLUMN_NAMES.fullmatch(line):
            continue
        names, *rows = csv.reader(lines[index:], delimiter=max(_SEPARATORS, key=line.count))
        # The last row may be truncated.
        if len(rows) > 2 and all(len(row) == len(names) for row in rows[:-1]):
            for name, *cells in zip(names, *rows[:-1], strict=True):
                prose_count = sum(len(cell.split()) > len(name.split()) + 1 for cell in cells)
                if 2 * prose_count > len(cells) or all(map(_NUMBER.fullmatch, cells)):
                    return names
    return None
