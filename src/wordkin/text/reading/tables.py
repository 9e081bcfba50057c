"""Arrow-based readers for CSV, TSV, JSON Lines and Parquet files."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as arrow
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet

from wordkin.errors import InputError
from wordkin.io.files import (
    PARQUET_SIGNATURE,
    PathLike,
    count_lines,
    create_temporary_copy,
    describe_path,
    has_signature,
    read_blocks,
    to_utf8,
)
from wordkin.io.table_writer import Columns
from wordkin.text.reading import delimited
from wordkin.text.reading.blocks import (
    JSON_OBJECT,
    chunk_bytes,
    rechunk_at_delimiters,
    replace_line_breaks,
    terminate_lines,
)
from wordkin.text.reading.quoting import RowBlock, standardize_rows

Cells = Any  # an Arrow array of strings or of lists
LineBlocks = Iterable[bytes | bytearray]

_JSON_TYPES = arrow.string(), arrow.list_(arrow.int64()), arrow.list_(arrow.string())
_NOT_A_NUMBER = re.compile(rb'(\w": ?)(?:NaN|-?Infinity)(?=[,}])')  # json.dumps writes these
_PARQUET_BATCH_ROWS = 8192  # trades per-batch overhead against memory
_MAX_LISTED_COLUMNS = 30  # keeps the error message for a wide table short


class Batch(NamedTuple):
    cells: Cells
    rows: Any
    """With `all_columns`, the complete rows: an Arrow table, or a list of JSON objects."""


class _ReadRequest(NamedTuple):
    path: PathLike
    column: str
    encoding: str
    all_columns: bool


def read_batches(
    path: PathLike, column: str, encoding: str, *, all_columns: bool = False
) -> Iterator[Batch]:
    """Yield the cells of `column`, one per row. The format is detected from the content."""
    with closing(read_blocks(path)) as blocks:
        head = next(blocks, b"")
        read_table = _read_parquet if PARQUET_SIGNATURE.match(head) else _read_text_table
        try:
            for cells, rows in read_table(
                _ReadRequest(path, column, encoding, all_columns), chain([head], blocks)
            ):
                yield Batch(_normalize_cells(cells, path, column), rows)
        except (arrow.ArrowException, OSError, UnicodeError) as error:
            raise InputError(f"{describe_path(path)} is truncated or damaged: {error}") from None


def concatenate_batches(batches: Sequence[Batch]) -> Columns:
    """Return the columns of all `batches`. A column that a batch lacks is null in its rows."""
    parts = [batch.rows for batch in batches]
    if parts and not any(isinstance(part, list) for part in parts):
        with suppress(arrow.ArrowException):  # the files' columns differ
            table = arrow.concat_tables(parts)
            return list(zip(table.column_names, table.columns, strict=True))
    rows = [row for part in parts for row in (part if isinstance(part, list) else part.to_pylist())]
    names = dict.fromkeys(chain.from_iterable(rows))
    return [(name, [row.get(name) for row in rows]) for name in names]


def is_list_array(cells: Cells) -> bool:
    return hasattr(cells.type, "value_field")


def create_null_cells(count: int, template: Cells) -> Cells:
    return arrow.nulls(count, template.type)


def to_line_blocks(cells: Cells) -> Iterator[bytes]:
    """Return UTF-8 blocks with one line per string of `cells`."""
    cells = cells.fill_null("")
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets, np.int64)[cells.offset :][: len(cells) + 1]
    text = np.frombuffer(replace_line_breaks(data[bounds[0] : bounds[-1]].to_pybytes()), np.uint8)
    lines = np.insert(text, bounds[1:] - bounds[0], ord("\n")).tobytes()
    return chunk_bytes(lines.replace("\ufeff".encode(), b""))


def _normalize_cells(cells: Cells, path: PathLike, column: str) -> Cells:
    """Return `cells` as large strings or large lists: Arrow's kernels lack the other layouts."""
    if is_list_array(cells):
        values, lengths = _decode_values(cells.flatten()), cells.value_lengths().fill_null(0)
        offsets = np.append(0, np.cumsum(lengths.to_numpy(), dtype=np.int64))
        return arrow.LargeListArray.from_arrays(offsets, values, mask=cells.is_null())
    if cells.null_count == len(cells):  # such a column may have any type
        return arrow.nulls(len(cells), arrow.large_string())
    if (cells := _decode_values(cells)).type != arrow.large_string():
        raise InputError(
            f"The column {column!r} of {describe_path(path)} has type {cells.type}, "
            "not text or lists."
        )
    return cells


def _decode_values(values: Cells) -> Cells:
    if arrow.types.is_dictionary(values.type):
        return _decode_values(values.dictionary).take(values.indices)
    if re.search("string|binary", str(values.type).partition("<")[0]):
        values = values.cast(arrow.large_string())
        values.validate(full=True)  # the kernels require UTF-8, and Parquet's reader does not check
    return values


def _create_missing_column_error(path: PathLike, column: str, names: Iterable[str]) -> InputError:
    name_list = ", ".join(repr(name[:40]) for name in list(names)[:_MAX_LISTED_COLUMNS])
    return InputError(
        f"{describe_path(path)} has no column {column!r}; its columns are {name_list}."
    )


def _get_column_index(path: PathLike, column: str, names: list[str]) -> int:
    if not (indices := delimited.find_column_indices(column, names)):
        raise _create_missing_column_error(path, column, names)
    if len(indices) > 1:
        raise InputError(f"{describe_path(path)} has two columns named {column!r}; rename one.")
    return indices[0]


def _read_parquet(request: _ReadRequest, blocks: Iterable[bytes]) -> Iterator[Batch]:
    path = request.path
    with ExitStack() as stack:
        uncompressed_path = (
            path
            if has_signature(path, PARQUET_SIGNATURE)
            else stack.enter_context(create_temporary_copy(path, blocks))
        )
        file = arrow.parquet.ParquetFile(
            stack.enter_context(Path(uncompressed_path).open("rb")), pre_buffer=False
        )
        names = file.schema_arrow.names
        column = names[_get_column_index(path, request.column, names)]
        columns = None if request.all_columns else [column]
        for batch in file.iter_batches(_PARQUET_BATCH_ROWS, columns=columns, use_threads=False):
            yield Batch(batch[column], arrow.table(batch))


def _read_text_table(request: _ReadRequest, blocks: Iterable[bytes]) -> Iterator[Batch]:
    text = to_utf8(request.path, blocks, request.encoding)
    lines = rechunk_at_delimiters(terminate_lines(text), b"\r\n")
    head = next(lines, bytearray())
    if JSON_OBJECT.match(head):
        yield from _read_json_lines(request, head, lines)
    elif head.strip():
        yield from _read_delimited(request, head, lines)


def _read_json_lines(request: _ReadRequest, head: bytearray, tail: LineBlocks) -> Iterator[Batch]:
    path, column, line_number, has_values = request.path, request.column, 1, False
    for block in chain([head], tail):
        cells = _parse_json_cells(block, column)
        if cells is None:  # Arrow reports no line number, so bisect the block
            lines = block.split(b"\n")
            while len(lines) > 1:
                half = len(lines) // 2
                is_valid = _parse_json_cells(b"\n".join([*lines[:half], b""]), column) is not None
                line_number += half if is_valid else 0
                lines = lines[half:] if is_valid else lines[:half]
            raise InputError(
                f"{describe_path(path)}, line {line_number}, is not a JSON object whose "
                f"{column!r} is text, or a list of strings or of integers, matching the other "
                "lines; JSON Lines requires one object per line."
            )
        has_values |= cells.null_count < len(cells)
        line_number += count_lines(block)
        rows = filter(bytes.strip, bytes(block).splitlines()) if request.all_columns else ()
        yield Batch(cells.combine_chunks(), list(map(json.loads, rows)))
    if not has_values:
        raise _create_missing_column_error(
            path, column, json.JSONDecoder().raw_decode(head.decode().lstrip())[0]
        )


def _parse_json_cells(block: bytes | bytearray, column: str) -> Cells | None:
    if b"NaN" in block or b"Infinity" in block:
        block = _NOT_A_NUMBER.sub(rb"\1null", block)
    read_options = arrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
    for cell_type in _JSON_TYPES:
        schema = arrow.schema([(column, cell_type)])  # the other columns may have any type
        parse_options = arrow.json.ParseOptions(
            explicit_schema=schema, unexpected_field_behavior="ignore"
        )
        with suppress(arrow.ArrowInvalid):
            table = arrow.json.read_json(arrow.BufferReader(block), read_options, parse_options)
            return table[column]
    return None


def _read_delimited(request: _ReadRequest, head: bytearray, tail: LineBlocks) -> Iterator[Batch]:
    path, header = request.path, delimited.find_header(head, request.column)
    if header is None:
        widest = max(delimited.list_header_candidates(head)[:8], key=lambda line: len(line.names))
        raise _create_missing_column_error(path, request.column, widest.names)
    index = _get_column_index(path, request.column, header.names)
    indices = range(len(header.names)) if request.all_columns else [index]
    line_number = 2 + count_lines(head[: header.end])
    for block in standardize_rows(chain([head[header.end + 1 :]], tail), header.separator):
        table = _parse_rows(block, header, indices, describe_path(path), line_number)
        line_number += count_lines(block.original)
        rows = table.rename_columns([header.names[i] for i in indices])
        yield Batch(table[str(index)].combine_chunks(), rows)


def _parse_rows(
    block: RowBlock,
    header: delimited.Header,
    indices: Sequence[int],
    file_name: str,
    first_line: int,
) -> Any:
    table, invalid_row = _parse_block(block.standard, header, indices, quote_char='"')
    may_be_unquoted = invalid_row or len(table) != count_lines(block.original)
    if may_be_unquoted and header.separator == "\t" and b'"' in block.original:
        # Most TSV files have no quoting, and there two quotes may enclose several cells or rows.
        literal, literal_invalid_row = _parse_block(
            block.original, header, indices, quote_char=False
        )
        if not literal_invalid_row and (invalid_row or len(literal) != len(table)):
            if invalid_row or block.has_bare_quotes:
                return literal
            lines = enumerate(block.original.split(b"\n"), first_line)
            line_number = next(
                (number for number, text in lines if text.count(b'"') % 2), first_line
            )
            raise InputError(
                f"{file_name}, line {line_number}, has a quote that is either literal or the start "
                "of a multiline cell; save the table as CSV, JSON Lines or Parquet."
            )
    if invalid_row:
        pattern = rb"(?<![^\r\n])%b[\r\n]" % re.escape(invalid_row.text.encode())
        line_number = first_line + count_lines(re.split(pattern, block.standard)[0])
        raise InputError(
            f"{file_name}, line {line_number}, has {invalid_row.actual_columns} cells, but the "
            f"header has {len(header.names)}; fix or remove the row, and quote cells that contain "
            f"{header.separator!r}."
        )
    return table


def _parse_block(
    text: bytes, header: delimited.Header, indices: Sequence[int], *, quote_char: str | bool
) -> tuple[Any, Any]:
    """Return the columns `indices` as strings, and the first row of the wrong width or None."""
    names = list(map(str, range(len(header.names))))  # the header may have duplicate names
    invalid_rows = []

    def handle_invalid_row(row: Any) -> str:
        if row.text.replace(header.separator, "").strip():
            invalid_rows.append(row)
        return "skip"

    table = arrow.csv.read_csv(
        arrow.BufferReader(text),
        arrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
        arrow.csv.ParseOptions(
            delimiter=header.separator,
            quote_char=quote_char,
            newlines_in_values=True,
            ignore_empty_lines=len(names) > 1,  # with one column, they are empty cells
            invalid_row_handler=handle_invalid_row,
        ),
        arrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, arrow.string()),
            include_columns=[names[index] for index in indices],
        ),
    )
    return table, next(iter(invalid_rows), None)
