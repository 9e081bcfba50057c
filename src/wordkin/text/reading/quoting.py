"""Conversion of CSV and TSV quoting to RFC 4180, the only form that Arrow reads without loss."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from wordkin.text.reading.blocks import MAX_UNDELIMITED_BYTES

# An opening quote and the cell's content. RFC 4180 doubles a quote, and Spark escapes it.
_DOUBLED_QUOTE_CELL = rb'"(?:[^"]++|"")*+'
_ESCAPED_QUOTE_CELL = rb'"(?:[^"\\]++|\\[\s\S])*+'
_ESCAPE = re.compile(rb'\\(["\\])')


class RowBlock(NamedTuple):
    """Complete rows, as read and in RFC 4180 form."""

    original: bytes
    standard: bytes
    has_bare_quotes: bool
    """Whether the file so far has a quote outside quoted cells, which implies it has no quoting."""


class _Grammar:
    def __init__(self, separator: bytes, *, has_escapes: bool) -> None:
        quoted = _ESCAPED_QUOTE_CELL if has_escapes else _DOUBLED_QUOTE_CELL
        end = rb'" *(?=[%b\r\n])' % separator
        standard = rb'"[^"\\]*+' if has_escapes else quoted
        cells = rb'(?:[^"\r\n]++|(?<=[^%b\r\n])"|%b%b)*+' % (separator, standard, end)
        self.standard_cells = re.compile(cells)
        self.standard_rows = re.compile(rb"(?:%b[\r\n])*+" % cells)
        self.quoted_cell = re.compile(rb"(?<![^%b\r\n])%b%b" % (separator, quoted, end))
        self.unterminated_cell = re.compile(quoted + rb"\Z")
        self.unquoted_cell = re.compile(rb"[^%b\r\n]*+" % separator)

    def count_bare_quotes(self, text: bytes) -> int:
        return self.quoted_cell.sub(b"", text).count(b'"')


def standardize_rows(lines: Iterable[bytes | bytearray], separator: str) -> Iterator[RowBlock]:
    """Regroup blocks of complete `lines`, so that none ends inside a quoted cell."""
    delimiter = re.escape(separator.encode())
    grammar, escape_grammar = (_Grammar(delimiter, has_escapes=flag) for flag in (False, True))
    pending, has_bare_quotes = b"", False
    for block in chain(lines, [None]):
        pending += block or b""
        if b'\\"' in pending:
            grammar = min(
                grammar, escape_grammar, key=lambda option: option.count_bare_quotes(pending)
            )
        standard, end = _standardize_block(pending, grammar, is_last=block is None)
        original, pending = pending[:end], pending[end:]
        if separator == "\t":  # the flag is used only for TSV
            has_bare_quotes = has_bare_quotes or grammar.count_bare_quotes(original) > 0
        if original:
            yield RowBlock(original, standard, has_bare_quotes)


def _standardize_block(text: bytes, grammar: _Grammar, *, is_last: bool) -> tuple[bytes, int]:
    """Return the complete rows at the start of `text` in RFC 4180, and their length in `text`."""
    if b'"' not in text:
        return text, len(text)
    parts: list[bytes] = []
    offset = row_start = row_part_count = 0
    while True:
        end = _find_match_end(grammar.standard_rows, text, offset)
        if end > offset:
            parts.append(text[offset:end])
            row_start, row_part_count = end, len(parts)
        quote = _find_match_end(grammar.standard_cells, text, end)
        may_continue = not is_last and len(text) - quote < MAX_UNDELIMITED_BYTES
        if quote == len(text) or (may_continue and grammar.unterminated_cell.match(text, quote)):
            return b"".join(parts[:row_part_count]), row_start
        if escaped := grammar.quoted_cell.match(text, quote):
            offset, content = escaped.end(), _ESCAPE.sub(rb"\1", escaped[0].rstrip(b" ")[1:-1])
        else:  # in a file written without quoting, the quote is a literal character
            offset = _find_match_end(grammar.unquoted_cell, text, quote)
            content = text[quote:offset]
        parts += text[end:quote], b'"%b"' % content.replace(b'"', b'""')


def _find_match_end(pattern: re.Pattern[bytes], text: bytes, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start
