"""The word2vec binary format: a header line "word_count dim", then for each row the word, a space,
`dim` little-endian float32 values and an optional newline."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from wordkin.arrays import Floats
from wordkin.errors import InputError
from wordkin.io.files import BLOCK_BYTES, PathLike, describe_path
from wordkin.io.output import write_atomically
from wordkin.jit.threads import split_range
from wordkin.text.options import Word
from wordkin.text.vocabulary import to_fields
from wordkin.vectors.formats.row_buffer import HEADER_PATTERN, ImportedVectors, RowBuffer

_MAX_WORD_BYTES = 1 << 20  # bounds the unparsed bytes that a misaligned file can accumulate
_PRINTABLE_ASCII = re.compile(rb"[ -~\t]+")


def is_binary(head: bytes) -> bool:
    """Return whether `head` has a word2vec header that is not followed by a text row."""
    header, _, body = head.partition(b"\n")
    match = HEADER_PATTERN.fullmatch(header.decode("latin-1"))
    if match is None or not body.strip():
        return False
    # A text row has about `dim` decimal numbers; a binary row has 4 * dim arbitrary bytes.
    dim, line = int(match[2]), body.lstrip(b"\r\n").partition(b"\n")[0]
    has_word = not line[:1].isspace() or len(line.split()) > dim  # false if the word is empty
    numbers = b" ".join(line.split()[has_word:][-dim:])
    try:
        if len([float(number) for number in numbers.split()]) == dim:
            return False
    except ValueError:
        pass
    return len(numbers) < min(2 * dim - 1, 32) or not _PRINTABLE_ASCII.fullmatch(numbers)


def read_vectors(path: PathLike, blocks: Iterator[bytes], limit: int | None) -> ImportedVectors:
    header, _, body = next(blocks).partition(b"\n")
    declared_count, dim = map(int, header.split())
    buffer, remainder = RowBuffer(path, declared_count, dim, limit), b""
    row_or_remainder = re.compile(rb"\n?+([^ ]*+) (.{%d})|(.+)" % (4 * dim), re.DOTALL)
    for block in chain([body], blocks):
        matches = row_or_remainder.findall(remainder + block)
        remainder = matches.pop()[2] if matches and matches[-1][2] else b""
        if len(remainder) > 4 * dim + _MAX_WORD_BYTES:
            raise _create_alignment_error(path)
        if matches:
            encoded_words, encoded_vectors, _ = zip(*matches, strict=True)
            matrix = np.frombuffer(b"".join(encoded_vectors), "<f4").reshape(-1, dim)
            buffer.append_rows(_decode_words(path, encoded_words), matrix)
        if buffer.is_full:
            return buffer.build_vectors("word2vec binary")
    vectors = buffer.build_vectors("word2vec binary")
    if remainder.strip():
        raise _create_alignment_error(path)
    return vectors


def _decode_words(path: PathLike, encoded_words: Sequence[bytes]) -> list[str]:
    joined = b" ".join(encoded_words)
    if b"\0" in joined or b"\n" in joined:
        raise _create_alignment_error(path)
    text = joined.decode(errors="replace")
    words = text.split(" ")
    # word2vec.c may truncate a word's last character. Other invalid bytes are vector data.
    if "\ufffd" in text and not all(
        encoded_word.startswith(word[:-1].encode())
        for encoded_word, word in zip(encoded_words, words, strict=True)
    ):
        raise _create_alignment_error(path)
    return words


def _create_alignment_error(path: PathLike) -> InputError:
    return InputError(
        f"{describe_path(path)} has misaligned rows: a word contains a space or is not UTF-8, "
        "or the header is incorrect."
    )


def write_vectors(path: PathLike, words: Sequence[Word], matrix: Floats) -> None:
    labels = to_fields(words, "word2vec")
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as stream:
        stream.write(b"%d %d\n" % matrix.shape)
        for chunk in split_range(len(matrix), BLOCK_BYTES // matrix[0].nbytes + 1):
            rows = np.ascontiguousarray(matrix[chunk], "<f4").view(f"V{matrix[0].nbytes}").ravel()
            records = zip(map(str.encode, labels[chunk]), rows.tolist(), strict=True)
            stream.writelines([b"\n".join(map(b" ".join, records)), b"\n"])
