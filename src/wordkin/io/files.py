"""File input with transparent decompression and transcoding."""

import codecs
import os
import re
import tempfile
import zipfile
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import webencodings

from wordkin.errors import InputError

PathLike = str | os.PathLike[str]

STANDARD_INPUT = "-"
BLOCK_BYTES = 1 << 19  # a block and its derived arrays fit in a core's cache

COMPRESSED_SUFFIXES = {".gz", ".bz2", ".xz", ".zst"}
PARQUET_SIGNATURE = re.compile(rb"PAR1\x15")

_ZIP_SIGNATURE = re.compile(rb"PK\x03\x04")
_IGNORED_MEMBER = re.compile(r"/$|(^|/)(__MACOSX/|\.DS_Store$)")  # directories, macOS metadata


def describe_path(path: PathLike) -> str:
    """Return the name of `path` for messages."""
    return "standard input" if path == STANDARD_INPUT else os.fspath(path)


def create_not_found_error(path: PathLike) -> InputError:
    return InputError(f"{path} does not exist; check the path.")


def read_blocks(path: PathLike) -> Generator[bytes]:
    """Yield the bytes of `path`, decompressing gzip, bzip2, xz, Zstandard or a one-member zip."""
    from xopen import xopen  # slow to import, and a `.wk` file does not need it

    try:
        with (
            _open_single_member(path)
            if has_signature(path, _ZIP_SIGNATURE)
            else xopen(path, "rb", threads=0) as stream
        ):
            yield from iter(lambda: stream.read(BLOCK_BYTES), b"")
    except FileNotFoundError:
        raise create_not_found_error(path) from None
    except EOFError, zipfile.BadZipFile:
        raise InputError(
            f"{describe_path(path)} is truncated; download or copy it again."
        ) from None
    except Exception as error:  # each decompressor defines its own exception classes
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{describe_path(path)} cannot be read: {reason}.") from error


def has_signature(path: PathLike, signature: re.Pattern[bytes]) -> bool:
    """Return whether `path` starts with `signature`. False for a pipe: reading would consume it."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as stream:
        return bool(signature.match(stream.read(16)))


def _open_single_member(path: PathLike) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not _IGNORED_MEMBER.search(name)]
        if len(names) != 1:
            raise ValueError(
                f"it is a zip of {len(names)} files, {names[:5]}; extract the required file"
            )
        return archive.open(names[0])


@contextmanager
def create_temporary_copy(path: PathLike, blocks: Iterable[bytes]) -> Iterator[Path]:
    """Write `blocks` to a temporary file and yield its path. Errors name `path` instead."""
    with tempfile.TemporaryDirectory(prefix="wordkin-", ignore_cleanup_errors=True) as directory:
        temporary = Path(directory, "content")
        with temporary.open("wb") as stream:
            stream.writelines(blocks)
        try:
            yield temporary
        except InputError as error:
            raise InputError(str(error).replace(str(temporary), describe_path(path))) from None


def read_utf8(
    path: PathLike, encoding: str = "utf-8", *, keep_bom: bool = False
) -> Iterator[bytes]:
    return to_utf8(path, read_blocks(path), encoding, keep_bom=keep_bom)


def to_utf8(
    path: PathLike, blocks: Iterable[bytes], encoding: str = "utf-8", *, keep_bom: bool = False
) -> Iterator[bytes]:
    """Yield the `blocks` of `path` as valid UTF-8. A leading byte-order mark overrides `encoding`.

    Later byte-order marks, as in concatenated files, are removed unless `keep_bom` is set: a
    model's word may contain one.
    """
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"{encoding!r} is not a text encoding; try utf-8 or cp1252.") from None
    fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
    line_number = 1
    try:
        for text in webencodings.iter_decode(blocks, fallback, errors="strict")[0]:
            if "\0" in text:
                raise InputError(
                    f"{describe_path(path)} contains NUL bytes, so it is binary data or UTF-16 "
                    "without a byte-order mark; for the latter, set --encoding utf-16-le."
                )
            block = (text if keep_bom else text.replace("\ufeff", "")).encode()
            line_number += count_lines(block)
            yield block
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line_number += error.object[: error.start].count(b"\n")
        raise InputError(
            f"{describe_path(path)}, line {line_number}, is not {encoding.upper()} text; "
            "save it as UTF-8 or, for a corpus, specify its encoding (--encoding cp1252)."
        ) from None


def count_lines(block: bytes | bytearray) -> int:
    # Faster than `bytes.count`.
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def split_nonblank_lines(blocks: Iterable[bytes]) -> Iterator[str]:
    """Yield the nonblank lines of the UTF-8 `blocks`. Lines may end in LF, CRLF or CR."""
    pending: list[bytes] = []
    for block in chain(blocks, [b"\n"]):
        *line_ends, remainder = block.replace(b"\r", b"\n").split(b"\n")
        for line_end in line_ends:
            line = b"".join([*pending, line_end]).decode()
            pending.clear()
            if line.strip():
                yield line
        pending.append(remainder)


def require_suffix(path: PathLike, suffixes: Collection[str], content: str) -> str:
    """Return the lowercase suffix of `path`, which must be one of the `suffixes` for `content`."""
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        *others, last = suffixes
        choices = f"{', '.join(others)} or {last}"
        raise InputError(f"{path} has an invalid suffix for {content}; use {choices}.")
    return suffix
