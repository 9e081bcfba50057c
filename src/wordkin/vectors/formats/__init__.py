"""Vector file formats. Writing selects the format by suffix; reading detects it from content."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Literal, get_args

from wordkin.arrays import Floats
from wordkin.errors import InputError, validate_choice
from wordkin.io import container
from wordkin.io.files import (
    PARQUET_SIGNATURE,
    PathLike,
    create_temporary_copy,
    describe_path,
    read_blocks,
    require_suffix,
)
from wordkin.io.output import require_outputs, require_regular_output
from wordkin.io.schema import StoredFile
from wordkin.text.options import Word
from wordkin.vectors.formats import binary, fasttext
from wordkin.vectors.formats.row_buffer import ImportedVectors, get_metadata_path

Format = Literal["native", "binary", "text", "glove", "parquet", "projector"]

VECTOR_KINDS = "vectors", "word2vec", "svd"  # the kinds of `.wk` file that contain vectors

_FORMAT_BY_SUFFIX: dict[str, Format] = {
    ".wk": "native",
    ".bin": "binary",
    ".vec": "text",
    ".txt": "text",
    ".parquet": "parquet",
    ".tsv": "projector",
}
_UNSUPPORTED_SIGNATURES = {
    rb"(?i)\s*<(!doctype )?html\b(?!>[ \t][-0-9])": "an HTML page; download the raw file",
    rb"version https://git-lfs": "a Git LFS pointer; fetch its content with git lfs pull",
    rb"\x80[\x02-\x05]": "a pickle; export a gensim model with model.wv.save_word2vec_format",
    rb"\x93NUMPY": "a NumPy array without words; in Python, use Vectors(words, matrix)",
}
_ARPA_HEADER = re.compile(rb"^(\xef\xbb\xbf)?\\data\\\s+ngram", re.MULTILINE)


class LanguageModelError(InputError):
    """The file contains an ARPA language model, but vectors were expected."""


def resolve_output_format(path: PathLike, format: Format | None = None) -> Format:
    """Return the validated `format` or, if it is None, the format for the suffix of `path`."""
    if format is not None:
        validate_choice("format", format, get_args(Format))
        return format
    return _FORMAT_BY_SUFFIX[require_suffix(path, _FORMAT_BY_SUFFIX, "vectors")]


def list_output_files(path: PathLike, format: Format | None = None) -> list[PathLike]:
    """Return every file that saving vectors to `path` writes."""
    if resolve_output_format(path, format) != "projector":
        return [path]
    require_regular_output(path, "the Projector's pair of files")
    return [path, get_metadata_path(path)]


def list_input_files(path: PathLike | None) -> list[PathLike]:
    """Return every file that loading vectors from `path` may read. A pipe's format is unknown."""
    if path is None:
        return []
    if not Path(path).name or not get_metadata_path(path).is_file() or container.is_native(path):
        return [path]
    content = read_vector_file(path, 1, *VECTOR_KINDS, mmap=True) if Path(path).is_file() else None
    is_projector = content is None or getattr(content, "format", None) == "Projector"
    return [path, get_metadata_path(path)] if is_projector else [path]


def export_vectors(path: PathLike, words: Sequence[Word], matrix: Floats, format: Format) -> None:
    """Write `words` and `matrix` in any `format` except "native"."""
    if format == "binary":
        binary.write_vectors(path, words, matrix)
        return
    if format == "parquet":
        from wordkin.vectors.formats import parquet  # imports Arrow

        parquet.write_vectors(path, words, matrix)
        return
    from wordkin.vectors.formats import text_writer  # imports Numba

    if format == "projector":
        require_outputs(list_output_files(path, format))
        text_writer.write_projector_files(path, words, matrix)
    else:
        text_writer.write_vectors(path, words, matrix, has_header=format == "text")


def read_vector_file(
    path: PathLike, limit: int | None, *kinds: str, mmap: bool = False, no_header: bool = False
) -> ImportedVectors | StoredFile:
    """Read a `.wk` file of one of `kinds`, or at most `limit` vectors in another format.

    Any file but an uncompressed `.wk` is read sequentially and once, so `path` may be a pipe.
    """
    if container.is_native(path):
        return container.read_container(path, *kinds, mmap=mmap)
    with closing(read_blocks(path)) as remaining_blocks:
        head = next(remaining_blocks, b"")
        blocks = chain([head], remaining_blocks)
        if not container.SIGNATURE.match(head):
            return _import_vectors(path, head, blocks, limit, no_header)
        with create_temporary_copy(path, blocks) as temporary_path:
            return container.read_container(temporary_path, *kinds, mmap=mmap)


def _import_vectors(
    path: PathLike, head: bytes, blocks: Iterator[bytes], limit: int | None, no_header: bool
) -> ImportedVectors:
    """Detect the format from `head`, which is also the first of `blocks`, and parse `blocks`."""
    for signature, description in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, head):
            raise InputError(f"{describe_path(path)} is not a vector file: it is {description}.")
    if _ARPA_HEADER.search(head, 0, 1 << 16):
        raise LanguageModelError(
            f"{describe_path(path)} contains a language model; use wordkin ngram."
        )
    if PARQUET_SIGNATURE.match(head):
        from wordkin.vectors.formats import parquet  # imports Arrow

        return parquet.read_vectors(path, blocks, limit)
    if fasttext.is_model(head):
        return fasttext.read_vectors(path, blocks, limit)
    if not no_header and binary.is_binary(head):
        return binary.read_vectors(path, blocks, limit)
    from wordkin.vectors.formats import text_reader  # imports Numba

    return text_reader.read_vectors(path, blocks, limit, no_header)
