"""Write a result table as CSV, TSV, JSON Lines or Parquet."""

import csv
import json
import math
import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from wordkin.io.files import PathLike, require_suffix
from wordkin.io.output import write_atomically

Columns = list[tuple[str, Any]]
"""Each column's name, which may repeat, and its values as a list or an Arrow array."""

_SUFFIXES = ".csv", ".tsv", ".jsonl", ".parquet"
# Spreadsheets evaluate a cell with one of these prefixes as a formula, unless it is a number.
_FORMULA = re.compile(r"(?![-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\Z)[-+=@\t\r]")

_encode_json = partial(json.dumps, default=str)


def get_table_format(path: PathLike) -> str:
    return require_suffix(path, _SUFFIXES, "a table")


def write_columns(path: PathLike, columns: Columns) -> None:
    if get_table_format(path) == ".parquet":
        write_parquet(path, columns)
        return
    lists = (values if isinstance(values, list) else values.to_pylist() for _, values in columns)
    write_records(path, [name for name, _ in columns], zip(*lists, strict=True))


def write_parquet(path: PathLike, columns: Columns, **options: Any) -> None:
    import pyarrow.parquet

    def convert_column(values: Any) -> Any:
        try:
            return pyarrow.array(values) if isinstance(values, list) else values
        except pyarrow.ArrowException, OverflowError:  # a JSON field with values of several types
            return pyarrow.array([None if item is None else _encode_json(item) for item in values])

    names, arrays = zip(*columns, strict=True)
    table = pyarrow.table(list(map(convert_column, arrays)), names=names)
    with write_atomically(path) as temporary:
        pyarrow.parquet.write_table(table, temporary, **options)


def write_records(path: PathLike, names: Sequence[str], records: Iterable[Sequence[Any]]) -> None:
    """Write `records` as CSV, TSV or JSON Lines. CSV and TSV escape formulas with an apostrophe."""
    suffix = get_table_format(path)
    with (
        write_atomically(path) as temporary,
        temporary.open("w", encoding="utf-8", newline="") as file,
    ):
        if suffix == ".jsonl":
            objects = (
                dict(zip(names, map(replace_nonfinite, record), strict=True)) for record in records
            )
            file.writelines(f"{_encode_json(item)}\n" for item in objects)
            return
        writer = csv.writer(file, "excel" if suffix == ".csv" else "excel-tab")
        writer.writerow(map(_format_cell, names))
        writer.writerows(map(_format_cell, record) for record in records)


def replace_nonfinite(value: Any) -> Any:
    """Return `value`, or None for infinity and NaN, which JSON cannot represent."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _format_cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return _encode_json(value) if isinstance(value, list | dict) else value
