"""Parser for lines of words and numbers that are separated by spaces or tabs."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats, Offsets
from wordkin.io.files import count_lines
from wordkin.jit.compiler import kernel, signed, unsigned
from wordkin.jit.numbers import parse_number
from wordkin.text.reading.blocks import rechunk_at_delimiters
from wordkin.text.tokenization.splitter import Tokens, split_block

_NUMBER = re.compile(r"[-+]?(([0-9]++\.?[0-9]*+|\.[0-9]+)(e[-+]?[0-9]+)?|inf|nan)", re.IGNORECASE)


class LineBlock(NamedTuple):
    """Complete lines of UTF-8."""

    text: bytearray
    first_line_number: int


class Fields(NamedTuple):
    """Non-blank lines. Line i has `field_counts[i]` fields, from token index `first_tokens[i]`."""

    block: LineBlock
    tokens: Tokens
    first_tokens: Offsets
    field_counts: Offsets

    def slice_lines(self, line_range: slice) -> Fields:
        return Fields(
            self.block, self.tokens, self.first_tokens[line_range], self.field_counts[line_range]
        )

    def get_line(self, line_index: int) -> str:
        first_token = self.first_tokens[[line_index]]
        return self.decode_spans(first_token, first_token + self.field_counts[line_index] - 1)[0]

    def get_indent(self, line_index: int) -> str:
        """Return the whitespace before the line's first field."""
        start = stop = int(self.tokens.bounds[2 * self.first_tokens[line_index]])
        while start and self.block.text[start - 1] in b" \t":
            start -= 1
        return self.block.text[start:stop].decode()

    def get_line_number(self, line_index: int) -> int:
        """Return the 1-based line number in the file, counting blank lines."""
        start = self.tokens.bounds[2 * self.first_tokens[line_index]]
        return self.block.first_line_number + self.block.text.count(b"\n", 0, start)

    def decode_spans(self, first_tokens: Offsets, last_tokens: Offsets) -> list[str]:
        """Return the text from token `first_tokens[i]` through `last_tokens[i]`, for each i."""
        bounds = self.tokens.bounds
        starts, stops = bounds[2 * first_tokens].tolist(), bounds[2 * last_tokens + 1].tolist()
        ranges = zip(starts, stops, strict=True)
        return [self.block.text[start:stop].decode() for start, stop in ranges]

    def get_first_bytes(self) -> NDArray[np.uint8]:
        return self.tokens.text.take(self.tokens.bounds.take(2 * self.first_tokens))

    def take_tokens(self, token_indices: Offsets) -> Tokens:
        text, bounds, keys = self.tokens
        pairs = bounds[: 2 * len(keys)].view(np.uint64)
        return Tokens(text, pairs.take(token_indices).view(np.uint32), keys.take(token_indices))

    def parse_numbers(self, token_indices: Offsets, width: int) -> Floats:
        """Parse a row of `width` tokens from each of `token_indices`. A non-number gives NaN."""
        numbers = np.empty((len(token_indices), width), np.float32)
        if _parse_decimals(self.tokens, token_indices, numbers):
            rows, columns = np.nonzero(np.isnan(numbers))  # such as -inf
            unparsed = token_indices[rows] + columns
            fields = self.decode_spans(unparsed, unparsed)
            with np.errstate(over="ignore"):
                numbers[rows, columns] = [
                    float(field) if is_number(field) else np.nan for field in fields
                ]
        return numbers


def is_number(field: str) -> bool:
    return _NUMBER.fullmatch(field) is not None


def iterate_line_blocks(utf8: Iterable[bytes]) -> Iterator[LineBlock]:
    line_number = 1
    for text in rechunk_at_delimiters(utf8, b"\r\n"):
        yield LineBlock(text, line_number)
        line_number += count_lines(text)


def split_fields(block: LineBlock) -> Fields:
    tokens, lines = split_block(block.text, "fields")
    ends = lines.ends[lines.is_nonblank]
    field_counts = np.diff(ends, prepend=0)
    return Fields(block, tokens, ends - field_counts, field_counts)


@kernel
def _parse_decimals(tokens: Tokens, token_indices: Offsets, numbers: Floats) -> bool:
    """Fill `numbers`, and return whether any token gave NaN."""
    text, bounds, _ = tokens
    has_failed = False
    for row in range(len(token_indices)):
        for column in range(numbers.shape[1]):
            index = unsigned(2 * (token_indices[row] + column))
            number = parse_number(text, signed(bounds[index]), signed(bounds[index + unsigned(1)]))
            numbers[row, column] = number
            has_failed |= np.isnan(number)
    return has_failed
