"""Read a safetensors file through one descriptor, so that a concurrent rename cannot mix versions.

The safetensors library takes only a path, and maps the file even when it copies the tensors.
"""

import json
import math
import os
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

# Every numeric type shared with NumPy, so that files from newer versions pass their checksum.
_DTYPES = {"BOOL": "?"} | {
    f"{letter.upper()}{8 * size}": f"<{letter}{size}"
    for letter in "fiu"
    for size in (1, 2, 4, 8)
    if (letter, size) != ("f", 1)
}
_LENGTH_BYTES = 8  # the uint64 header length that starts the file
_MAX_HEADER_BYTES = 100_000_000  # the format's limit


def read_header(file: IO[bytes]) -> tuple[dict[str, str], dict[str, Any]]:
    """Return the metadata, and each tensor's type, shape and offsets by name."""
    length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
    if length > _MAX_HEADER_BYTES:
        raise ValueError(f"the header length is {length}")
    entries = json.loads(file.read(length))
    return entries.pop("__metadata__"), entries


def read_tensors(
    file: IO[bytes], entries: dict[str, Any], *, mmap: bool
) -> dict[str, NDArray[Any]]:
    """Return read-only copies of the tensors that follow the header or, with `mmap`, views."""
    data_start, file_size = file.tell(), os.fstat(file.fileno()).st_size
    mapping = np.asarray(np.memmap(file, np.uint8, mode="r")) if mmap else None
    tensors, offset = {}, data_start
    for name, entry in sorted(entries.items(), key=lambda item: item[1]["data_offsets"]):
        dtype = np.dtype(_DTYPES[entry["dtype"]])
        start, stop = (data_start + bound for bound in entry["data_offsets"])
        size = math.prod(map(int, entry["shape"])) * dtype.itemsize
        if start != offset or stop != start + size or not start <= stop <= file_size:
            raise ValueError(f"the offsets of {name!r} do not match its shape or the file size")
        content = np.empty(size, np.uint8) if mapping is None else mapping[start:stop]
        if mapping is None and file.readinto(content.data) != size:  # type: ignore[attr-defined]
            raise ValueError("the file was truncated while it was read")
        tensor = np.require(content.view(dtype).reshape(entry["shape"]), requirements="A")
        tensor.flags.writeable = False
        tensors[name], offset = tensor, stop
    if offset != file_size:
        raise ValueError("data follows the last tensor")
    return tensors
