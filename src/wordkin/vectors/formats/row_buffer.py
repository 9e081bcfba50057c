"""Code shared by the format readers: a buffer that validates and accumulates parsed rows."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats
from wordkin.errors import PACKAGE_PREFIXES, InputError
from wordkin.io.files import PathLike, describe_path
from wordkin.text.options import Word
from wordkin.vectors.matrices import require_finite_rows
from wordkin.vectors.subwords import Subwords

HEADER_PATTERN = re.compile(r"[ \t]*([0-9]{1,18})[ \t]+([0-9]{1,9})\s*")  # word count and dim
MAX_DIM = 1_000_000  # bounds the row size that an invalid header can declare

_SEGMENT_ELEMENTS = 1 << 24  # large enough that a freed segment returns to the OS immediately


class ImportedVectors(NamedTuple):
    """The content of a vector file in any format but `.wk`. `words` may contain duplicates."""

    format: str
    words: Sequence[Word]
    matrix: Floats
    subwords: Subwords | None = None

    def drop_duplicates(self, path: PathLike) -> ImportedVectors:
        """Keep the first row of each word, with a warning that names `path`."""
        first_rows: dict[Word, int] = {}
        duplicates = [
            word for row, word in enumerate(self.words) if first_rows.setdefault(word, row) < row
        ]
        warnings.warn(
            f"{describe_path(path)} lists {duplicates[0]!r} more than once. Each word keeps "
            f"its first vector; rows dropped: {len(duplicates):,}.",
            skip_file_prefixes=PACKAGE_PREFIXES,
        )
        matrix = self.matrix[list(first_rows.values())]
        return ImportedVectors(self.format, list(first_rows), matrix)


class RowBuffer:
    """Accumulates at most `limit` rows, and checks their number against `declared_count`."""

    def __init__(
        self, path: PathLike, declared_count: int | None, dim: int, limit: int | None
    ) -> None:
        self._name, self._declared_count, self._limit = describe_path(path), declared_count, limit
        self._words: list[Word] = []
        self.dim = dim
        if declared_count == 0 or not 0 < dim <= MAX_DIM:
            raise InputError(
                f"{self._name} is empty, or its vectors have more than {MAX_DIM:,} dimensions."
            )
        capacity = min(declared_count or _SEGMENT_ELEMENTS // dim, limit or np.inf)
        try:
            self._segments, self._offset = [np.empty((int(capacity), dim), np.float32)], 0
        except MemoryError, ValueError:
            raise InputError(
                f"{self._name} declares {capacity:,} rows of {dim:,} dimensions, which exceeds the "
                "available memory; check its header, or set limit."
            ) from None

    @property
    def is_full(self) -> bool:
        return len(self._words) == self._limit

    def append_rows(self, words: Sequence[Word], matrix: Floats) -> None:
        if self._limit is not None:
            remaining_count = self._limit - len(self._words)
            words, matrix = words[:remaining_count], matrix[:remaining_count]
        require_finite_rows(words, matrix, self._name)
        self._words += words
        extra_words = [] if self._declared_count is None else self._words[self._declared_count :]
        # `glove -write-header 1` does not count the row that it appends for <unk>.
        if extra_words not in ([], ["<unk>"]):
            raise InputError(
                f"{self._name} has an outdated header: it declares {self._declared_count:,} rows "
                "but contains more."
            )
        if self._offset + len(matrix) > len(self._segments[-1]):
            self._segments[-1] = self._segments[-1][: self._offset]
            capacity = max(len(matrix), _SEGMENT_ELEMENTS // matrix.shape[1])
            self._segments.append(np.empty((capacity, matrix.shape[1]), np.float32))
            self._offset = 0
        self._segments[-1][self._offset : self._offset + len(matrix)] = matrix
        self._offset += len(matrix)

    def build_vectors(self, format: str) -> ImportedVectors:
        """Concatenate the segments, freeing each after it is copied to bound peak memory."""
        row_count = len(self._words)
        if row_count < (self._declared_count or 0) and not self.is_full:
            raise InputError(
                f"{self._name} is truncated: it declares {self._declared_count:,} rows "
                f"but contains {row_count:,}."
            )
        matrix = self._segments.pop()[: self._offset]
        if self._segments:
            self._segments.append(matrix)
            matrix, stop = np.empty((row_count, matrix.shape[1]), np.float32), row_count
            while self._segments:
                segment = self._segments.pop()
                matrix[stop - len(segment) : stop] = segment
                stop -= len(segment)
        return ImportedVectors(format, self._words, matrix)


def get_metadata_path(path: PathLike) -> Path:
    """Return the path of the file that lists the words for the Projector vector file `path`."""
    return Path(path).with_suffix(".metadata.tsv")
