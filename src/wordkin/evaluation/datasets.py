"""Parsers for analogy and similarity datasets, as published or as exported from a spreadsheet."""

import csv
import math
import re
from collections import Counter
from typing import NamedTuple

from wordkin.errors import InputError
from wordkin.io.files import PathLike, describe_path, read_utf8

_SCORE_HEADER = re.compile(r"score|sim|mean|rating|relat|human|gold", re.IGNORECASE)
_WORD_HEADER = re.compile(r"word|term|item", re.IGNORECASE)
_INDEX_HEADER = re.compile(r"|#|id|index|no\.?|unnamed: 0", re.IGNORECASE)
_SECTION_HEADER = re.compile(r"section|category|relation|type", re.IGNORECASE)
_ANALOGY_HEADERS = [
    re.compile(rf"{names}|(word|w)\W?_?[{names[0]}{number}]", re.IGNORECASE)
    for number, names in enumerate(("a", "b", "c", "d|target|answer|expected"), 1)
]
# A number, a malformed number or a missing value: a line with such a score cell is not a header.
_DATA_CELL = re.compile(r"[\W\d].*|.*\d[.,]\d+|nan|n/?a|inf\w*|null|none|", re.IGNORECASE)
# Allows a multi-line title, but limits how many malformed lines can be skipped without an error.
_MAX_TITLE_LINES = 10
# Lines sampled to detect the delimiter and field count: enough to outnumber titles and headers.
_SAMPLE_LINES = 100


class Pair(NamedTuple):
    first: str
    second: str
    score: float


class Question(NamedTuple):
    section: str
    words: list[str]
    """a, b, c and d in "a is to b as c is to d"."""


class _Line(NamedTuple):
    number: int
    cells: list[str]


def read_pairs(path: PathLike, encoding: str) -> list[Pair]:
    """Read two words and a score from each line of `path`, in the columns that a header names or
    else in the first three."""
    lines = _read_table(path, encoding, min_fields=3)
    columns, field_count = [0, 1, 2], len(lines[0].cells)
    if field_count >= 3 and not _DATA_CELL.fullmatch(lines[0].cells[2]):
        columns = _find_pair_columns(path, lines.pop(0))
    pairs = []
    for line in lines:
        if len(line.cells) > field_count == 3:  # an unquoted decimal comma or multi-word phrase
            raise _build_line_error(path, line, f"expected 3 fields, found {len(line.cells)}")
        first, second, score = _select_cells(path, line, columns, "two words and a score")
        if math.isnan(_parse_score(score)):
            raise _build_line_error(path, line, f"score {score!r} is not a finite number")
        pairs.append(Pair(first, second, _parse_score(score)))
    if not pairs:
        raise InputError(f"{describe_path(path)} has a header but no pairs.")
    return pairs


def read_questions(path: PathLike, encoding: str) -> list[Question]:
    """Read four words from each line of `path`. The section is that of the preceding `: section`
    line, or of a section column."""
    lines, section, questions = _read_table(path, encoding, min_fields=4), "", []
    columns, field_count = [0, 1, 2, 3], 4
    if header_columns := _find_question_columns(path, lines[0]):
        columns, field_count = header_columns, len(lines.pop(0).cells)
    for line in lines:
        if line.cells[0] == ":":
            section = line.cells[-1]
            continue
        if len(line.cells) > field_count:
            raise _build_line_error(
                path, line, f"expected {field_count} fields, found {len(line.cells)}"
            )
        cells = _select_cells(path, line, columns, "four words")
        questions.append(Question(cells[4] if len(cells) > 4 else section, cells[:4]))
    if not questions:
        raise InputError(f"{describe_path(path)} has headers but no questions.")
    return questions


def _find_question_columns(path: PathLike, line: _Line) -> list[int]:
    """Return the columns of a, b, c, d and the optional section, or [] if `line` is no header."""
    matches = [
        [index for index, name in enumerate(line.cells) if pattern.fullmatch(name)][:1]
        for pattern in (*_ANALOGY_HEADERS, _SECTION_HEADER)
    ]
    word_columns = [index for indices in matches[:4] for index in indices]
    if len(word_columns) < 3 and len(line.cells) <= 4:
        return []
    if len(word_columns) < 4:
        raise _build_line_error(
            path, line, "expected four words, or a header with the columns a, b, c and d"
        )
    return word_columns + matches[4]


def _read_table(path: PathLike, encoding: str, min_fields: int) -> list[_Line]:
    """Return the lines of `path` without comments and titles. The delimiter is the first that
    splits most sampled lines into at least `min_fields` fields, or else whitespace."""
    text = b"".join(read_utf8(path, encoding)).decode()
    raw_lines = [(n, line) for n, line in enumerate(re.split(r"\r\n?|\n", text), 1) if line.strip()]
    sample = [line for _, line in raw_lines[:_SAMPLE_LINES] if not line.startswith((":", "# "))]
    delimiters = (
        candidate
        for candidate in "\t;,|"
        if 2 * sum(line.count(candidate) >= min_fields - 1 for line in sample) > len(sample)
    )
    delimiter = next(delimiters, None)
    lines = [_Line(n, cells) for n, line in raw_lines if (cells := _split_line(line, delimiter))]
    histogram = Counter(len(line.cells) for line in lines[:_SAMPLE_LINES] if line.cells[0] != ":")
    modal_field_count = max(histogram, key=histogram.__getitem__, default=0)
    if modal_field_count < min_fields:
        raise InputError(
            f"{describe_path(path)} is empty, or its lines have fewer than {min_fields} fields."
        )
    # A title is a line with one cell, which is detectable only with an explicit delimiter.
    title_count = 0
    while delimiter and title_count < _MAX_TITLE_LINES and _is_title(lines[title_count].cells):
        title_count += 1
    return lines[title_count:]


def _is_title(cells: list[str]) -> bool:
    return cells[0] != ":" and sum(map(bool, cells)) == 1


def _split_line(line: str, delimiter: str | None) -> list[str]:
    """Return the cells of `line`: [] for a comment, and [":", name] for a section line."""
    if line.startswith("# "):
        return []
    if delimiter is None:
        return [":", line[2:].strip()] if line.startswith(": ") else line.split()
    cells = next(
        csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
    )
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return [":", cells[0][2:].strip()] if len(cells) == 1 and cells[0].startswith(": ") else cells


def _find_pair_columns(path: PathLike, header: _Line) -> list[int]:
    """Return the columns of the two words and the score in `header`."""
    names = header.cells
    columns = [index for index, name in enumerate(names) if not _INDEX_HEADER.fullmatch(name)]
    score_columns = [index for index in columns if _SCORE_HEADER.search(names[index])][:1]
    if not score_columns and len(columns) == 3:
        score_columns = columns[2:]
    other_columns = [index for index in columns if index not in score_columns]
    word_columns = [index for index in other_columns if _WORD_HEADER.search(names[index])]
    word_columns = word_columns if len(word_columns) == 2 else other_columns[:2]
    if len(word_columns + score_columns) != 3:
        raise _build_line_error(
            path, header, "expected a header with the columns word1, word2 and score"
        )
    return word_columns + score_columns


def _select_cells(path: PathLike, line: _Line, columns: list[int], expected: str) -> list[str]:
    if max(columns) < len(line.cells) and all(cells := [line.cells[index] for index in columns]):
        return cells
    raise _build_line_error(path, line, f"expected {expected}")


def _parse_score(cell: str) -> float:
    """Parse `cell`, with a decimal point or comma. Return NaN unless it is a finite number."""
    try:
        score = float(cell.replace(",", "."))
    except ValueError:
        return math.nan
    return score if math.isfinite(score) else math.nan


def _build_line_error(path: PathLike, line: _Line, cause: str) -> InputError:
    return InputError(
        f"{describe_path(path)}, line {line.number} ({' '.join(line.cells)[:60]!r}): {cause}."
    )
