"""Parsing of the text formats: word2vec and fastText (with the header "word_count dim"), GloVe
(without a header), and the TensorBoard Projector (with the words in a metadata file)."""

import re
from collections.abc import Iterable
from itertools import chain, islice, repeat, takewhile
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats
from wordkin.errors import InputError
from wordkin.io.files import PathLike, describe_path, read_utf8, split_nonblank_lines, to_utf8
from wordkin.jit.threads import map_in_order, resolve_pool_size
from wordkin.text.tokenization.fields import (
    Fields,
    LineBlock,
    is_number,
    iterate_line_blocks,
    split_fields,
)
from wordkin.vectors.formats.row_buffer import (
    HEADER_PATTERN,
    ImportedVectors,
    RowBuffer,
    get_metadata_path,
)

_DECIMAL_FRACTION = re.compile(r"[-+]?[0-9]*\.[0-9]+([eE][-+]?[0-9]+)?")


class _ParsedRows(NamedTuple):
    """The rows before the first invalid line, and that line's error message."""

    words: list[str]
    matrix: Floats
    error: str | None


def read_vectors(
    path: PathLike, content: Iterable[bytes], limit: int | None, no_header: bool
) -> ImportedVectors:
    blocks = iterate_line_blocks(to_utf8(path, content, keep_bom=True))
    head = next((lines for lines in map(split_fields, blocks) if len(lines.first_tokens)), None)
    if head is None:
        raise InputError(f"{describe_path(path)} is empty; download or write it again.")
    declared_count, labels = None, None
    if no_header:
        format_name, dim = "GloVe", _infer_dim(path, head)
    elif header := HEADER_PATTERN.fullmatch(head.get_line(0)):
        format_name, head = "word2vec text", head.slice_lines(slice(1, None))
        declared_count, dim = map(int, header.groups())
    elif _has_only_numbers(head):
        format_name, labels, dim = "Projector", _read_labels(path), int(head.field_counts[0])
        declared_count = len(labels)
    else:
        format_name, dim = "GloVe", _infer_dim(path, head)

    def parse_block(block: LineBlock) -> _ParsedRows:
        return _parse_rows(split_fields(block), dim, has_words=labels is None)

    buffer = RowBuffer(path, declared_count, dim, limit)
    remaining_labels = chain(labels or [], repeat(""))
    tail = map_in_order(parse_block, blocks, pool_size=resolve_pool_size(None))
    for words, matrix, error in chain([_parse_rows(head, dim, has_words=labels is None)], tail):
        row_words = words if labels is None else list(islice(remaining_labels, len(matrix)))
        buffer.append_rows(row_words, matrix)
        if buffer.is_full:
            break
        if error:
            raise InputError(f"{describe_path(path)}, {error}.")
    return buffer.build_vectors(format_name)


def _has_only_numbers(lines: Fields) -> bool:
    """Return whether the first column of `lines` is vector data. Integers alone are word ids."""
    first_column = lines.decode_spans(lines.first_tokens, lines.first_tokens)
    return all(map(is_number, first_column)) and any(map(_DECIMAL_FRACTION.fullmatch, first_column))


def _read_labels(path: PathLike) -> list[str]:
    metadata_path = get_metadata_path(path)
    if not metadata_path.is_file():
        raise InputError(
            f"{describe_path(path)} has numbers but no words; list one word per line in "
            f"{metadata_path}. If the first number of each line is its word, load it with "
            "no_header=True, or use wordkin convert --no-header."
        )
    lines = list(split_nonblank_lines(read_utf8(metadata_path, keep_bom=True)))
    has_header = bool(lines) and "\t" in lines[0]  # only a multi-column file has a header
    return [line.partition("\t")[0] for line in lines[has_header:]]


def _infer_dim(path: PathLike, lines: Fields) -> int:
    """Return the count of trailing numbers on the first of `lines`, for a file without a header."""
    fields = re.split(r"[ \t]+", lines.get_line(0))
    if all(map(str.isdecimal, fields)) and len(set(lines.field_counts[:2])) > 1:
        error = "is not a header of two integers, the word count and the dimension"
    elif len(fields) < 2 or not is_number(fields[-1]):
        error = "is neither a header nor a word and its vector, separated by spaces or tabs"
    else:
        return len(list(takewhile(is_number, reversed(fields[1:]))))
    raise InputError(
        f"{describe_path(path)}, line {lines.get_line_number(0)}: "
        f"{lines.get_line(0)[:40]!r} {error}."
    )


def _parse_rows(lines: Fields, dim: int, *, has_words: bool) -> _ParsedRows:
    """Parse each line's last `dim` fields as the vector, and all text before them as the word."""
    extra_counts = lines.field_counts - dim - has_words
    # If the word is empty or whitespace, the line starts with a separator.
    blank_words = {
        line: indent[:-1]
        for line in np.flatnonzero((extra_counts == -1) & has_words).tolist()
        if (indent := lines.get_indent(line))
    }
    extra_counts[list(blank_words)] = 0
    valid_count, error = len(extra_counts), None
    for line in np.flatnonzero(extra_counts).tolist():
        extra_fields = lines.first_tokens[line] + 1 + np.arange(extra_counts[line])
        if (
            extra_counts[line] < 0
            or not has_words
            or any(map(is_number, lines.decode_spans(extra_fields, extra_fields)))
        ):
            valid_count, error = line, f"{dim} numbers expected, {dim + extra_counts[line]} found"
            break
    vector_starts = (lines.first_tokens + lines.field_counts - dim)[:valid_count]
    matrix = lines.parse_numbers(vector_starts, dim)
    if np.isnan(matrix).any():
        line, column = np.argwhere(np.isnan(matrix))[0].tolist()
        [field] = lines.decode_spans(vector_starts[[line]] + column, vector_starts[[line]] + column)
        if not is_number(field):
            valid_count, error = line, f"{field[:40]!r} is not a number"
    last_word_fields = np.maximum(vector_starts[:valid_count] - 1, lines.first_tokens[:valid_count])
    words = (
        lines.decode_spans(lines.first_tokens[:valid_count], last_word_fields) if has_words else []
    )
    for line in filter(range(valid_count).__contains__, blank_words):
        words[line] = blank_words[line]
    message = error and f"line {lines.get_line_number(valid_count)}: {error}"
    return _ParsedRows(words, matrix[:valid_count], message)
