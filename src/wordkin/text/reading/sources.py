"""Files, directories and strings as one stream of UTF-8 blocks, with one line per document."""

import os
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, starmap
from pathlib import Path
from typing import Any, get_args

import numpy as np

from wordkin.errors import InputError, validate_choice
from wordkin.io.files import (
    BLOCK_BYTES,
    COMPRESSED_SUFFIXES,
    PARQUET_SIGNATURE,
    STANDARD_INPUT,
    PathLike,
    create_not_found_error,
    describe_path,
    read_blocks,
    to_utf8,
)
from wordkin.text import options
from wordkin.text.reading.blocks import (
    JSON_OBJECT,
    chunk_bytes,
    replace_line_breaks,
    terminate_lines,
)
from wordkin.text.reading.delimited import detect_table_header
from wordkin.text.reading.directories import walk_directory

_TABLE_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet"}
_SPREADSHEET_SUFFIXES = {".xlsx", ".xls", ".ods"}
_ARROW_BATCH_ROWS = 4096  # amortizes `to_pylist`, and bounds the Python objects that it creates


@dataclass(frozen=True)
class Files:
    """Files and directories, with the options that divide them into documents."""

    paths: Sequence[PathLike]
    encoding: str = options.ENCODING
    column: str | None = None
    document: options.DocumentUnit = options.DOCUMENT
    keep_blank: bool = False
    """Whether a blank line, or an empty or null cell, is also a document."""

    def __post_init__(self) -> None:
        validate_choice("document", self.document, get_args(options.DocumentUnit))
        if self.column is not None and not isinstance(self.column, str):
            raise InputError(f"column must be a name in the header, not {self.column!r}.")
        if self.column is not None and self.document == "file":
            raise InputError(
                f"document='file' conflicts with column={self.column!r}, in which each cell is a "
                "document; omit document."
            )

    @property
    def name(self) -> str:
        return describe_path(self.paths[0]) if len(self.paths) == 1 else "The corpus"

    def read_content(self) -> tuple[bool, Iterator[Any]]:
        """Return (False, UTF-8 blocks with a line per document) or (True, Arrow token lists)."""
        paths = list_files(self.paths)
        content = chain.from_iterable(starmap(self._read_file, enumerate(paths)))
        if self.column is None:
            for path in paths:
                if _get_format_suffix(path) in _TABLE_SUFFIXES:
                    raise _create_column_required_error(path)
            return False, content
        from wordkin.text.reading import tables  # imports Arrow

        # An all-null batch has no type, so the first non-null value determines the column's type.
        head: list[Any] = []
        for cells in content:
            head.append(cells)
            if cells.null_count < len(cells):
                break
        has_lists = bool(head) and tables.is_list_array(head[-1])

        def convert_batches() -> Iterator[Any]:
            for cells in chain(head, content):
                if cells.null_count == len(cells):
                    cells = tables.create_null_cells(len(cells), head[-1])
                if tables.is_list_array(cells) != has_lists:
                    raise create_mixed_column_error(self.column)
                yield from [cells] if has_lists else tables.to_line_blocks(cells)

        return has_lists, convert_batches()

    def _read_file(self, index: int, path: PathLike) -> Iterator[Any]:
        """Yield the text blocks or cell batches of `path`, which is file number `index`."""
        if self.column is None:
            return self._read_plain_text(path)
        from wordkin.text.reading import tables

        batches = tables.read_batches(path, self.column, self.encoding)
        columns = (batch.cells if self.keep_blank else batch.cells.drop_null() for batch in batches)
        return filter(len, columns)

    def _read_plain_text(self, path: PathLike) -> Iterator[bytes]:
        raw_blocks = read_blocks(path)
        raw_head = next(raw_blocks, b"")
        if PARQUET_SIGNATURE.match(raw_head):
            raise _create_column_required_error(path)
        utf8_blocks = to_utf8(path, chain([raw_head], raw_blocks), self.encoding)
        head = next(utf8_blocks, b"")
        if JSON_OBJECT.match(head) or detect_table_header(head):
            raise _create_column_required_error(path)
        blocks = chain([head], utf8_blocks)
        if self.document == "line" and self.keep_blank:
            yield from terminate_lines(blocks)
            return
        yield from map(replace_line_breaks, blocks) if self.document == "file" else blocks
        yield b"\n"


def to_paths(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def list_files(paths: Iterable[PathLike]) -> list[PathLike]:
    """Return `paths` with each directory expanded to its data files, in sorted order."""
    files: list[PathLike] = []
    for path in paths:
        if os.path.isdir(path):
            files += walk_directory(Path(path))
        elif path == STANDARD_INPUT or os.path.exists(path):
            files.append(path)
        else:
            raise create_not_found_error(path)
    for path in files:
        if _get_format_suffix(path) in _SPREADSHEET_SUFFIXES:
            raise InputError(f"{path} is a spreadsheet; export it as CSV, and specify --column.")
    return files


def _get_format_suffix(path: PathLike) -> str:
    name = Path(Path(path).name.lower())
    return (name.with_suffix("") if name.suffix in {*COMPRESSED_SUFFIXES, ".zip"} else name).suffix


def _create_column_required_error(path: PathLike) -> InputError:
    return InputError(
        f"{describe_path(path)} is a table, not plain text; specify its text column with --column."
    )


def create_empty_input_error(source_name: str) -> InputError:
    return InputError(f"{source_name} is empty or has no words; at least one token is required.")


def create_mixed_column_error(column: str | None) -> InputError:
    return InputError(f"The column {column!r} contains both strings and lists; use one type.")


def iterate_documents(documents: Any) -> Iterator[Any]:
    """Iterate over the items of a list, generator or column, converting Arrow scalars to Python."""
    if isinstance(documents, np.ndarray) and documents.shape[1:] == (1,):
        documents = documents[:, 0] if documents.dtype.kind in "OUT" else documents  # strings
    # Iterating over a string or a table yields characters or columns, not documents.
    is_string_or_table = isinstance(documents, str | bytes) or hasattr(documents, "columns")
    if not is_string_or_table and hasattr(documents, "to_pylist"):
        starts = range(0, len(documents), _ARROW_BATCH_ROWS)
        batches = (documents[start : start + _ARROW_BATCH_ROWS] for start in starts)
        return chain.from_iterable(batch.to_pylist() for batch in batches)
    if is_string_or_table or not isinstance(documents, Iterable):
        type_name = type(documents).__name__
        raise InputError(f"Expected a list or a column of documents, not one {type_name}.")
    return iter(documents)


def validate_texts(texts: Iterable[str]) -> Iterator[str]:
    """Yield the items of `texts`, and raise `InputError` at the first that is not a string."""
    for index, text in enumerate(iterate_documents(texts)):
        if not isinstance(text, str):
            raise InputError(
                f"Text {index} is {reprlib.repr(text)}, not a string; "
                "drop missing values, and pass token lists to Corpus.from_tokens."
            )
        yield text


def encode_texts(texts: Iterable[str]) -> Iterator[bytes]:
    """Yield UTF-8 blocks with one line per string. Line breaks inside a string become spaces."""
    for text in texts:
        line = text.replace("\n", " ").replace("\r", " ").replace("\ufeff", "") + "\n"
        try:
            block = line.encode()
        except UnicodeEncodeError as error:
            excerpt = line[max(0, error.start - 20) : error.end]
            raise InputError(
                f"The text {excerpt!r} has a lone surrogate; decode it with the correct encoding."
            ) from None
        if len(block) <= BLOCK_BYTES:
            yield block
        else:
            yield from chunk_bytes(block)
