"""An append-only array that spills to a temporary file when it exceeds its memory capacity."""

import tempfile
import weakref
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class SpillBuffer:
    def __init__(self, dtype: DTypeLike, *, memory_capacity: int) -> None:
        self._buffer = np.empty(memory_capacity, dtype)  # the OS commits pages only on first write
        self._length = 0
        self._file: IO[bytes] | None = None

    def __len__(self) -> int:
        return self._length

    def extend(self, values: NDArray[Any]) -> None:
        start, self._length = self._length, self._length + len(values)
        if self._length <= len(self._buffer):
            self._buffer[start : self._length] = values
            return
        if self._file is None:
            # The file is unlinked, so the OS deletes it with its last mapping, even after a crash.
            self._file = tempfile.TemporaryFile(prefix="wordkin-")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            self._file.write(self._buffer[:start].data)
            self._buffer = np.empty(0, self._buffer.dtype)
        self._file.write(np.ascontiguousarray(values, self._buffer.dtype).data)

    def to_array(self) -> NDArray[Any]:
        """Return all appended values as a writable array, which is memory-mapped after a spill."""
        if self._file is None:
            self._buffer.resize(self._length, refcheck=False)
            return self._buffer
        self._file.flush()
        return np.asarray(np.memmap(self._file, self._buffer.dtype, mode="r+"))
