"""Partition of files into consecutive splits of about equal size, one for each worker."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from wordkin.errors import InputError
from wordkin.io.files import BLOCK_BYTES, PathLike, describe_path, to_utf8
from wordkin.text.reading.sources import Files, list_files

_LINE_END = re.compile(rb"[\r\n]")


@dataclass(frozen=True, kw_only=True)
class FileSplit(Files):
    """The documents that start within a byte range of each file. Of uncompressed UTF-8, only that
    range is read. Other files are read twice in full, and the range is scaled to their content."""

    ranges: tuple[tuple[int, int, int], ...]
    """The (start, stop, file size) in bytes for each of `paths`."""

    def _read_file(self, index: int, path: PathLike) -> Iterator[Any]:
        (start, stop, size), read_entire_file = self.ranges[index], super()._read_file
        if stop - start == size:
            yield from read_entire_file(index, path)
        elif self.column is None and self.document == "line" and self._is_raw_utf8(index, path):
            with open(path, "rb") as stream:
                stream.seek(start)
                raw_blocks = iter(lambda: stream.read(BLOCK_BYTES), b"")
                blocks = _slice_lines(raw_blocks, start, start, stop)
                yield from to_utf8(f"{path} after byte {start:,}" if start else path, blocks)
            yield b"\n"
        else:
            length = sum(map(len, read_entire_file(index, path)))
            start, stop = (length * bound // size for bound in (start, stop))
            if self.column is not None:
                yield from _slice_rows(read_entire_file(index, path), start, stop)
            elif stop > start:
                yield from _slice_lines(read_entire_file(index, path), 0, start, stop)

    def _is_raw_utf8(self, index: int, path: PathLike) -> bool:
        if self.encoding.lower().replace("-", "") != "utf8":
            return False
        decoded = next(super()._read_file(index, path))
        with open(path, "rb") as stream:
            raw = stream.read(BLOCK_BYTES).removeprefix("\ufeff".encode())
        return raw.startswith(decoded)


def require_regular_files(files: Files) -> None:
    for path in list_files(files.paths):
        if not os.path.isfile(path):
            raise InputError(
                f"Workers cannot read {describe_path(path)}; save the text to a regular file."
            )


def split_files(files: Files, split_count: int) -> list[FileSplit]:
    """Return `split_count` splits that contain each document of `files` exactly once, in order."""
    paths = list_files(files.paths)
    sizes = np.array([os.path.getsize(path) for path in paths], np.int64)
    file_offsets, total_size = np.cumsum(sizes) - sizes, int(sizes.sum())
    splits = []
    for bounds in pairwise(total_size * index // split_count for index in range(split_count + 1)):
        starts, stops = (np.clip(bound - file_offsets, 0, sizes) for bound in bounds)
        indices = np.flatnonzero(stops > starts)
        columns = (column[indices].tolist() for column in (starts, stops, sizes))
        ranges = tuple(zip(*columns, strict=True))
        split_paths = [os.path.abspath(paths[index]) for index in indices]
        splits.append(
            FileSplit(split_paths, files.encoding, files.column, files.document, ranges=ranges)
        )
    return splits


def _slice_lines(blocks: Iterable[bytes], offset: int, start: int, stop: int) -> Iterator[bytes]:
    """Yield the bytes after the first line break at or after `start`, through the first one at or
    after `stop`. `blocks` begin at byte `offset`. A `start` of 0 includes the first line."""
    is_in_range = start == 0
    for block in blocks:
        first = None if is_in_range else _LINE_END.search(block, max(start - offset, 0))
        last = _LINE_END.search(block, max(stop - offset, 0))
        if is_in_range := is_in_range or first is not None:
            yield block[first.end() if first else 0 : last.end() if last else None]
        if last:
            return
        offset += len(block)


def _slice_rows(batches: Iterable[Any], start: int, stop: int) -> Iterator[Any]:
    for cells in batches:
        if stop > 0 and start < len(cells):
            yield cells[max(start, 0) : stop]
        start, stop = start - len(cells), stop - len(cells)
