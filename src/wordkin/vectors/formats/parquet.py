"""The Parquet format: a `word` column of strings or integers, and a `vector` column of lists."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as arrow
import pyarrow.parquet

from wordkin.arrays import Floats
from wordkin.errors import InputError
from wordkin.io.files import PathLike, describe_path
from wordkin.io.table_writer import write_parquet
from wordkin.text.options import Word
from wordkin.vectors.formats.row_buffer import ImportedVectors, RowBuffer

_ROW_GROUP_ELEMENTS = 1 << 24  # 64 MiB; trades buffer memory against overhead per row group


def to_arrow_array(words: Sequence[Word]) -> Any:
    try:
        return arrow.array(words, arrow.string() if isinstance(words[0], str) else arrow.int64())
    except arrow.ArrowException, OverflowError, UnicodeError:
        raise InputError(
            "A Parquet column cannot store these words: they must be all strings or all 64-bit "
            "integers. Use another format."
        ) from None


def write_vectors(path: PathLike, words: Sequence[Word], matrix: Floats) -> None:
    dim = matrix.shape[1]
    vectors = arrow.FixedSizeListArray.from_arrays(matrix.ravel(), dim)
    columns = [("word", to_arrow_array(words)), ("vector", vectors)]
    row_group_size = max(_ROW_GROUP_ELEMENTS // dim, 1)
    write_parquet(path, columns, use_dictionary=False, row_group_size=row_group_size)


def read_vectors(path: PathLike, blocks: Iterable[bytes], limit: int | None) -> ImportedVectors:
    name, buffer = describe_path(path), None
    try:
        file = arrow.parquet.ParquetFile(arrow.BufferReader(b"".join(blocks)))
        word_column, vector_column = _find_columns(name, file.schema_arrow)
        for batch in file.iter_batches(columns=[word_column, vector_column]):
            words, vectors = batch[word_column], batch[vector_column]
            lengths = vectors.value_lengths().unique().to_pylist()
            buffer = buffer or RowBuffer(path, file.metadata.num_rows, lengths[0] or 0, limit)
            if words.null_count or lengths != [buffer.dim]:
                raise InputError(
                    f"{name} has a missing word or vector, or vectors of different lengths."
                )
            values = vectors.flatten().cast(arrow.float32()).to_numpy(zero_copy_only=False)
            buffer.append_rows(words.to_pylist(), np.reshape(values, (-1, buffer.dim)))
            if buffer.is_full:
                break
    except (arrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{name} is truncated or damaged: {error}") from None
    if buffer is None:
        raise InputError(f"{name} is empty; download or write it again.")
    return buffer.build_vectors("Parquet")


def _find_columns(name: str, schema: Any) -> tuple[str, str]:
    """Return the word and vector columns: by name, or else the only scalar and list columns."""
    list_columns = [field.name for field in schema if hasattr(field.type, "value_field")]
    scalar_columns = [column for column in schema.names if column not in list_columns]
    word_columns = ["word"] if "word" in scalar_columns else scalar_columns
    vector_columns = ["vector"] if "vector" in list_columns else list_columns
    if len(word_columns) != 1 or len(vector_columns) != 1:
        raise InputError(
            f"{name} must have the columns 'word' and 'vector' (lists), but has {schema.names}."
        )
    return word_columns[0], vector_columns[0]
