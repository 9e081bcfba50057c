"""String interning: assigns ids to the distinct tokens in order of first occurrence."""

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Bytes
from wordkin.errors import InputError
from wordkin.jit.ascii_codes import NEWLINE
from wordkin.jit.compiler import inline_function, kernel, signed, unsigned
from wordkin.jit.memory import load_uint64, prefetch
from wordkin.text.tokenization.splitter import KEY_BYTES, Tokens, split_block

MAX_DISTINCT_TOKENS = 2**31 - 1  # ids are int32

_PREFETCH_DISTANCE = 16  # tokens; must cover the latency of a cache miss in the table


class Interner:
    """A hash table with linear probing. `_spellings` stores the distinct tokens, one per line."""

    def __init__(self) -> None:
        self._reset_table(slot_count=1 << 10)

    def _reset_table(self, slot_count: int) -> None:
        self._count = 0
        self._table = np.zeros((slot_count, 2), np.uint64)  # rows of (key, id + 1); zeros if empty
        self._starts = np.zeros(slot_count // 2 + 1, np.int64)
        self._spellings = np.empty(0, np.uint8)

    def get_spellings(self) -> bytes:
        """Return the distinct tokens in id order, each followed by a line break."""
        return self._spellings[: self._starts[self._count]].tobytes()

    def intern_tokens(self, tokens: Tokens) -> NDArray[np.int32]:
        """Return the id of each of `tokens`, inserting the new ones."""
        max_count = self._count + len(tokens.keys)
        if max_count > MAX_DISTINCT_TOKENS:
            raise InputError("The text has over 2 billion distinct tokens; check the tokenizer.")
        if 2 * max_count > len(self._table):  # rehash, to keep the load factor at most 1/2
            existing_tokens, _ = split_block(self.get_spellings(), "fields")
            self._reset_table(slot_count=2 << max_count.bit_length())
            self.intern_tokens(existing_tokens)
        max_bytes = self._starts[self._count] + len(tokens.text) + len(tokens.keys)
        if max_bytes > len(self._spellings):
            self._spellings = np.concatenate([self._spellings, np.empty(max_bytes, np.uint8)])
        ids = np.empty(len(tokens.keys), np.int32)
        self._count = _insert_tokens(
            tokens, self._table, self._spellings, self._starts, self._count, ids
        )
        return ids


@inline_function
def _hash_key(key: np.uint64, slot_count: int) -> np.uint64:
    mixed = (key ^ key >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed >> np.uint64(32) & np.uint64(slot_count - 1)


@inline_function
def _are_bytes_equal(text: Bytes, start: int, other: Bytes, other_start: int, length: int) -> bool:
    compared = 0
    while compared < length:
        offset = min(compared, length - KEY_BYTES)
        if load_uint64(text, start + offset) != load_uint64(other, other_start + offset):
            return False
        compared += KEY_BYTES
    return True


@kernel
def _insert_tokens(
    tokens: Tokens,
    table: NDArray[np.uint64],
    spellings: Bytes,
    starts: NDArray[np.int64],
    distinct_count: int,
    ids: NDArray[np.int32],
) -> int:
    """Write the id of each token to `ids`, and return the new `distinct_count`."""
    text, bounds, keys = tokens
    for token in range(len(keys)):
        prefetch_key = keys[unsigned(min(token + _PREFETCH_DISTANCE, len(keys) - 1))]
        prefetch(table, 2 * signed(_hash_key(prefetch_key, len(table))))
        key, start = keys[token], signed(bounds[2 * token])
        length = bounds[2 * token + 1] - start
        slot = _hash_key(key, len(table))
        while True:
            token_id = signed(table[slot, 1]) - 1
            if token_id < 0:
                token_id = distinct_count
                distinct_count += 1
                table[slot, 0], table[slot, 1] = key, distinct_count
                for offset in range(length):
                    spellings[starts[token_id] + offset] = text[start + offset]
                spellings[starts[token_id] + length] = NEWLINE
                starts[distinct_count] = starts[token_id] + length + 1
                break
            if table[slot, 0] == key and (
                length <= KEY_BYTES
                or (
                    starts[token_id + 1] - starts[token_id] == length + 1
                    and _are_bytes_equal(text, start, spellings, starts[token_id], length)
                )
            ):
                break
            slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
        ids[token] = token_id
    return distinct_count
