"""Text as a stream of UTF-8 blocks that fit in the CPU cache."""

import re
from collections.abc import Iterable, Iterator

from wordkin.errors import InputError
from wordkin.io.files import BLOCK_BYTES

MAX_UNDELIMITED_BYTES = 64 << 20  # bounds the buffer for input that has no delimiter
JSON_OBJECT = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')

_LINE_BREAKS_TO_SPACES = bytes.maketrans(b"\r\n", b"  ")


def replace_line_breaks(block: bytes) -> bytes:
    return block.translate(_LINE_BREAKS_TO_SPACES)


def terminate_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield `blocks` with exactly one line break byte after each line, including the last."""
    last_byte = b"\n"
    for block in filter(None, blocks):
        text = block.removeprefix(b"\n") if last_byte == b"\r" else block
        yield text.replace(b"\r\n", b"\n") if b"\r" in text else text  # `in` is much faster
        last_byte = block[-1:]
    if last_byte not in b"\r\n":
        yield b"\n"


def chunk_bytes(text: bytes) -> Iterator[bytes]:
    return (text[start : start + BLOCK_BYTES] for start in range(0, len(text), BLOCK_BYTES))


def rechunk_at_delimiters(
    blocks: Iterable[bytes], delimiters: bytes = b" \t\r\n"
) -> Iterator[bytearray]:
    """Regroup `blocks` into blocks of about `BLOCK_BYTES` that end in one of `delimiters`."""
    pending = bytearray()
    for block in blocks:
        pending += block
        if len(pending) < BLOCK_BYTES:
            continue
        end = 1 + max(pending.rfind(delimiter, -len(block)) for delimiter in delimiters)
        if end:
            complete, pending = pending, pending[end:]
            del complete[end:]
            yield complete
        elif len(pending) > MAX_UNDELIMITED_BYTES:
            raise InputError(
                f"The text has over {MAX_UNDELIMITED_BYTES >> 20} MB without a delimiter, "
                "which exceeds the limit for a token and for a line of a table."
            )
    if pending:
        yield pending
