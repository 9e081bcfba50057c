"""The `.wk` container: one safetensors file with a JSON header, a list of words and arrays."""

import json
import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import save_file
from xxhash import xxh3_64

from wordkin.errors import InputError
from wordkin.io.files import PathLike, create_not_found_error, has_signature
from wordkin.io.output import write_atomically
from wordkin.io.schema import FORMAT_VERSION, KINDS, StoredFile
from wordkin.io.tensors import read_header, read_tensors
from wordkin.io.validation import (
    DECODING_ERRORS,
    NewerFormatError,
    get_value,
    report_invalid,
    report_newer_format,
)
from wordkin.limits import require_memory

SIGNATURE = re.compile(rb'.{4}\0{4}\{"', re.DOTALL)  # of safetensors: a 64-bit length, then JSON
_MAX_HEADER_LENGTH = 40_000_000  # escaped as a JSON string, it stays below the limit of 100 MB

_logger = logging.getLogger(__name__)


def write_container(path: PathLike, stored: StoredFile) -> None:
    if undeclared := stored.list_undeclared_keys():
        raise ValueError(f"The schema of kind={stored.kind!r} does not declare {undeclared}.")
    # The words go in a tensor, since safetensors limits its header to 100 MB.
    tensors = {name: np.ascontiguousarray(array) for name, array in stored.arrays.items()}
    tensors["words"] = np.frombuffer(json.dumps(stored.words).encode(), np.uint8)
    fields = {"version": FORMAT_VERSION, "kind": stored.kind}
    header = json.dumps(fields | {"details": stored.metadata})
    if len(header) > _MAX_HEADER_LENGTH:
        tensors["details"] = np.frombuffer(json.dumps(stored.metadata).encode(), np.uint8)
        header = json.dumps(fields)
    tensors["checksum"] = np.frombuffer(compute_checksum(header, tensors), np.uint8)
    with write_atomically(path) as temporary:
        try:
            save_file(tensors, temporary, metadata={"wordkin": header})
        except SafetensorError as error:
            raise OSError(f"{path} was not written: {error}") from error
    _logger.info("Saved %s to %s", KINDS[stored.kind].description, path)


def is_native(path: PathLike) -> bool:
    """Return whether the file has the signature or the suffix of a `.wk` file."""
    has_suffix = Path(path).suffix.lower() == ".wk" and not Path(path).is_fifo()
    return has_signature(path, SIGNATURE) or has_suffix


def read_container(path: PathLike, *kinds: str, mmap: bool = False) -> StoredFile:
    """Open a `.wk` file of one of the `kinds`. Its arrays are read-only, and copies unless `mmap`.
    The caller validates them, and the metadata, within `report_invalid`."""
    if not Path(path).exists():
        raise create_not_found_error(path)
    if not Path(path).is_file():
        raise InputError(f"{path} is not a regular file; name a .wk file.")
    with report_newer_format(path):
        header, arrays = _read_verified(path, mmap)
        if header["kind"] not in KINDS:
            raise NewerFormatError(f"the unknown kind {header['kind']!r}")
    if header["kind"] not in kinds:
        actual, expected = (KINDS[kind].description for kind in (header["kind"], kinds[0]))
        raise InputError(f"{path} holds {actual}, not {expected}.")
    _logger.info("Loaded %s from %s", KINDS[header["kind"]].description, path)
    with report_invalid(path):
        words = get_value(
            {"words": json.loads(arrays.pop("words").tobytes())}, "words", list[str | int]
        )
        if "details" in arrays:
            header["details"] = json.loads(arrays.pop("details").tobytes())
        return StoredFile(header["kind"], words, get_value(header, "details", dict), arrays)


def _read_verified(path: PathLike, mmap: bool) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """Return the header and the arrays, after checking the version and the checksum."""
    try:
        with Path(path).open("rb") as file:
            metadata, entries = read_header(file)
            header = json.loads(metadata["wordkin"])
            if header["version"] > FORMAT_VERSION:
                raise NewerFormatError(
                    f"format version {header['version']}, and this one reads {FORMAT_VERSION}"
                )
            if not mmap:
                size = os.fstat(file.fileno()).st_size
                require_memory(size, f"Loading {path}", "in Python, load it with mmap=True")
            arrays = read_tensors(file, entries, mmap=mmap)
        if arrays.pop("checksum").tobytes() != compute_checksum(metadata["wordkin"], arrays):
            raise ValueError("the checksum does not match")
        if not isinstance(header["kind"], str):
            raise TypeError("kind is not a string")
    except InputError:
        raise
    except DECODING_ERRORS as error:
        raise InputError(f"{path} is truncated, damaged or not a wordkin file.") from error
    return header, arrays


def compute_checksum(header: str, tensors: Mapping[str, NDArray[Any]]) -> bytes:
    digest = xxh3_64(header.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(json.dumps([name, tensor.dtype.str, tensor.shape]).encode())
        digest.update(tensor.ravel().view(np.uint8).data)
    return digest.digest()
