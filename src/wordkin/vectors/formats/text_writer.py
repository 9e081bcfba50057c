"""Writing of the text formats. Each float32 gets the shortest decimal form that round-trips."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wordkin.arrays import Bytes, Floats
from wordkin.errors import InputError
from wordkin.io.files import PathLike
from wordkin.io.output import write_atomically
from wordkin.jit.ascii_codes import NEWLINE
from wordkin.jit.compiler import kernel, unsigned
from wordkin.jit.numbers import NUMBER_BYTES, write_float32
from wordkin.jit.threads import map_in_order, resolve_pool_size, split_range
from wordkin.text.options import Word
from wordkin.text.vocabulary import to_fields
from wordkin.vectors.formats.row_buffer import get_metadata_path

_ELEMENTS_PER_TASK = 1 << 17  # trades each thread's buffer size against per-task overhead
# The Projector skips blank lines, and treats a tab as a column separator.
_INVALID_LABEL = re.compile(r"\A\s*\Z|[\t\r\n\0\ud800-\udfff]")


def write_vectors(
    path: PathLike, words: Sequence[Word], matrix: Floats, *, has_header: bool
) -> None:
    """Write the word2vec text format if `has_header`, and otherwise the GloVe format."""
    labels = to_fields(words, "word2vec" if has_header else "GloVe")
    if not has_header:
        _reject_leading_bom(labels, "GloVe")
    with write_atomically(path) as temporary_path:
        header = b"%d %d\n" % matrix.shape if has_header else b""
        _write_rows(temporary_path, header, labels, matrix)


def write_projector_files(path: PathLike, words: Sequence[Word], matrix: Floats) -> None:
    labels = to_fields(words, "Projector", _INVALID_LABEL)
    _reject_leading_bom(labels, "Projector")
    with (
        write_atomically(get_metadata_path(path)) as metadata_path,
        write_atomically(path) as vectors_path,
    ):
        metadata_path.write_bytes("".join(f"{label}\n" for label in labels).encode())
        _write_rows(vectors_path, b"", None, matrix)


def _reject_leading_bom(words: list[str], format_name: str) -> None:
    if words[0].startswith("\ufeff"):
        raise InputError(
            f"The {format_name} format cannot store {words[0]!r} as the first word, because U+FEFF "
            "is read as a byte-order mark; save as .wk."
        )


def _write_rows(path: Path, header: bytes, words: list[str] | None, matrix: Floats) -> None:
    def format_chunk(chunk: slice) -> memoryview:
        labels = b"" if words is None else (" ".join(words[chunk]) + " ").encode()
        rows = np.ascontiguousarray(matrix[chunk])
        rows.flags.writeable = False
        text = np.empty(len(labels) + (rows.size + 1) * NUMBER_BYTES, np.uint8)
        separator = ord("\t" if words is None else " ")
        return text[: _format_rows(np.frombuffer(labels, np.uint8), rows, separator, text)].data

    chunks = split_range(len(matrix), max(_ELEMENTS_PER_TASK // matrix.shape[1], 1))
    with path.open("wb") as stream:
        stream.write(header)
        stream.writelines(map_in_order(format_chunk, chunks, pool_size=resolve_pool_size(None)))


@kernel
def _format_rows(labels: Bytes, rows: Floats, separator: int, text: Bytes) -> int:
    """Write a line per row into `text`, and return the byte count.

    `labels` is empty, or has each row's word followed by `separator`.
    """
    offset = label_offset = 0
    for row in rows:
        while label_offset < len(labels):
            text[offset] = labels[label_offset]
            offset, label_offset = offset + 1, label_offset + 1
            if labels[label_offset - 1] == separator:
                break
        for value in row:
            offset = write_float32(text, offset, value) + 1
            text[unsigned(offset - 1)] = separator
        text[offset - 1] = NEWLINE
    return offset
