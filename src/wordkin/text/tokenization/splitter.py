"""The tokenizer kernels, which find the token and line boundaries in a block of UTF-8."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Bytes
from wordkin.jit.ascii_codes import NINE, SPACE, UNDERSCORE, ZERO
from wordkin.jit.bits import MASK_BYTES, count_trailing_zeros, mask_byte_range
from wordkin.jit.compiler import inline_function, kernel, signed, unsigned
from wordkin.jit.memory import load_uint64
from wordkin.jit.random import mix_bits
from wordkin.text.tokenization.characters import (
    ANGLE_BRACKET,
    IDEOGRAPH,
    JOINER,
    LETTER,
    LETTER_RANGES,
    LINE_BREAK,
    MARK,
    MIDDLE_DOT,
    PUNCTUATION,
    ByteRanges,
    SplitMode,
    build_category_table,
    normalize_tokens,
)

KEY_BYTES = 8  # a token of at most this length is stored in its key

_START, _END, _UNKNOWN = (int.from_bytes(text, "little") for text in (b"<s>", b"</s>", b"<unk>"))
_LOWERCASE_BITS = int.from_bytes(b"\0   ", "little")  # convert <UNK> to <unk>


class Tokens(NamedTuple):
    """Token i is `text[bounds[2 * i] : bounds[2 * i + 1]]`. Equal tokens have equal `keys`."""

    text: Bytes
    bounds: NDArray[np.uint32]
    keys: NDArray[np.uint64]


class Lines(NamedTuple):
    """For each line, the number of tokens before its end and whether it has non-whitespace.
    The last entry describes the text after the last line break."""

    ends: NDArray[np.int64]
    is_nonblank: NDArray[np.bool_]


def split_block(block: bytes | bytearray, mode: SplitMode) -> tuple[Tokens, Lines]:
    """Split `block`, which must be valid UTF-8 and must not end inside a token."""
    size = len(block)
    text = np.empty(size + MASK_BYTES, np.uint8)  # padded, since loads extend past the last token
    text[:size], text[size:] = np.frombuffer(block, np.uint8), ord("\n")
    bounds = np.empty(size + 3, np.uint32)
    lines = Lines(np.empty(size + 1, np.int64), np.empty(size + 1, np.bool_))
    categories, letter_ranges = build_category_table(mode), LETTER_RANGES[mode]
    token_count, line_count = _find_bounds(text, size + 1, categories, letter_ranges, bounds, lines)
    tokens = Tokens(text, bounds, np.empty(token_count, np.uint64))
    _compute_keys(tokens)
    return tokens, Lines(lines.ends[:line_count], lines.is_nonblank[:line_count])


def tokenize_text(text: str, mode: SplitMode) -> list[str]:
    """Return the normalized tokens of a short `text`, identical to those in a corpus."""
    block = text.encode()
    tokens, _ = split_block(block, mode)
    return [
        normalize_tokens(block[start:stop].decode(), mode) for start, stop in list_bounds(tokens)
    ]


def list_bounds(tokens: Tokens) -> list[list[int]]:
    """Return the start and stop byte offsets of each token."""
    return list(tokens.bounds[: 2 * len(tokens.keys)].reshape(-1, 2).tolist())


@inline_function
def _classify_character(text: Bytes, offset: int, categories: Bytes) -> tuple[int, int]:
    """Return the category of the character at `offset`, and the offset of the next character."""
    code = signed(text[offset])
    length = 1 + (code >= 0xC0) + (code >= 0xE0) + (code >= 0xF0)
    if length > 1:
        code &= 0x7F >> length
        code = code << 6 | text[offset + 1] & 0x3F
        if length > 2:
            code = code << 6 | text[offset + 2] & 0x3F
            if length > 3:
                code = code << 6 | text[offset + 3] & 0x3F
    return signed(categories[code]), offset + length


@inline_function
def _is_digit(byte: int) -> bool:
    return ZERO <= byte <= NINE


@inline_function
def _skip_script_run(text: Bytes, offset: int, categories: Bytes, run_category: int) -> int:
    """Return the end of the run of marks and `run_category` characters that starts at `offset`.
    An ideograph is extended only by marks."""
    while True:
        category, next_offset = _classify_character(text, offset, categories)
        if category == JOINER:
            category, next_offset = _classify_character(text, next_offset, categories)
        elif category == MARK:
            offset = next_offset
            continue
        if category != run_category or category == IDEOGRAPH:
            return offset
        offset = next_offset


@inline_function
def _match_marker(text: Bytes, offset: int) -> int:
    """Return the length of a whitespace-delimited <s>, </s> or <unk> at `offset`, or 0."""
    prefix = signed(load_uint64(text, offset)) & 0xFF_FFFF_FFFF
    length = 3 * (prefix & 0xFF_FFFF == _START) + 4 * (prefix & 0xFFFF_FFFF == _END)
    length += 5 * (prefix | _LOWERCASE_BITS == _UNKNOWN)
    is_delimited = (offset == 0 or text[offset - 1] <= SPACE) and text[offset + length] <= SPACE
    return length if is_delimited else 0


@inline_function
def _split_letter_run(
    text: Bytes,
    offset: int,
    letter_ranges: ByteRanges,
    bounds: NDArray[np.uint32],
    bound_count: int,
) -> tuple[int, int]:
    """Append the token bounds in a run of letters and spaces, using masks with one bit per byte.
    Return the end of the run and the new `bound_count`, which is odd inside a token."""
    length = MASK_BYTES
    while length == MASK_BYTES:
        letter_mask = 0
        space_mask = mask_byte_range(text, offset, 0x20, 0x20) | mask_byte_range(
            text, offset, 0x09, 0x09
        )
        for low, high in letter_ranges:
            letter_mask |= mask_byte_range(text, offset, low, high)
        other_mask = ~(letter_mask | space_mask)
        run_mask = other_mask - 1 & ~other_mask  # the bits below the lowest one of `other_mask`
        transitions = (letter_mask ^ (letter_mask << 1 | bound_count & 1)) & run_mask
        while transitions:
            bounds[unsigned(bound_count)] = offset + count_trailing_zeros(transitions)
            transitions, bound_count = transitions & transitions - 1, bound_count + 1
        length = count_trailing_zeros(other_mask)
        offset += length
    return offset, bound_count


@kernel
def _find_bounds(
    text: Bytes,
    size: int,
    categories: Bytes,
    letter_ranges: ByteRanges,
    bounds: NDArray[np.uint32],
    lines: Lines,
) -> tuple[int, int]:
    """Fill `bounds` and `lines` from `text[:size]`, and return the token and line counts."""
    offset = bound_count = in_token = line_categories = line = 0
    while offset < size:
        byte = text[unsigned(offset)]
        category, next_offset = signed(categories[byte]), offset + 1
        if byte >= 0x80 or category > PUNCTUATION:
            category, next_offset = _classify_character(text, offset, categories)
            if category == LINE_BREAK:
                lines.ends[line] = (bound_count + 1) // 2
                lines.is_nonblank[line] = line_categories != 0
                line += 1
                line_categories = category = 0
            elif category == MARK:
                category = LETTER if in_token else PUNCTUATION
            elif category <= MIDDLE_DOT and category >= JOINER:
                joins = in_token and _classify_character(text, next_offset, categories)[0] == LETTER
                if joins and category == MIDDLE_DOT:
                    joins = not (_is_digit(text[offset - 1]) or _is_digit(text[next_offset]))
                category = LETTER if joins else PUNCTUATION
            elif category == ANGLE_BRACKET:
                length = _match_marker(text, offset)
                if length > 0:
                    next_offset = offset + length
                    bounds[bound_count], bounds[bound_count + 1] = offset, next_offset
                    bound_count += 2
                category = PUNCTUATION
            elif category >= IDEOGRAPH:
                next_offset = _skip_script_run(text, next_offset, categories, category)
                # An underscore joins a run to the adjacent token, as in a phrase.
                if not (in_token and category != IDEOGRAPH and text[offset - 1] == UNDERSCORE):
                    bounds[bound_count] = bounds[bound_count + in_token] = offset
                    bound_count += in_token + 1
                in_token = category != IDEOGRAPH and text[next_offset] == UNDERSCORE
                bounds[bound_count] = next_offset
                bound_count += 1 - in_token
                category = LETTER if in_token else PUNCTUATION
        # Always store, and advance only at a boundary: a branch would mispredict once per token.
        bounds[unsigned(bound_count)] = offset
        bound_count += (category ^ in_token) & 1
        in_token = category & 1
        line_categories |= category
        offset = next_offset
        if in_token and byte <= letter_ranges[-1][1]:  # not after letters of other scripts
            offset, bound_count = _split_letter_run(
                text, offset, letter_ranges, bounds, bound_count
            )
            in_token = bound_count & 1
    return bound_count // 2, line


@kernel
def _compute_keys(tokens: Tokens) -> None:
    """Fill `tokens.keys`. A short token's key is its bytes padded with 0xFF; a long token's is a
    hash whose last byte is 0xFE. Neither byte occurs in UTF-8, so only long tokens can collide."""
    text, bounds, keys = tokens
    for token in range(len(keys)):
        start, stop = signed(bounds[2 * token]), signed(bounds[2 * token + 1])
        key = load_uint64(text, start)
        if stop - start <= KEY_BYTES:
            keys[token] = key | np.uint64(-2 << (8 * (stop - start) - 1))
            continue
        for offset in range(start + KEY_BYTES, stop, KEY_BYTES):
            key = mix_bits(key) ^ load_uint64(text, min(offset, stop - KEY_BYTES))
        keys[token] = mix_bits(key) >> np.uint64(8) | np.uint64(0xFE << 56)
