"""The disk cache of compiled kernels. An invalid entry causes a recompilation.

Numba's own layout numbers the entries in a shared index, so concurrent writers can map a signature
to another one's code. Here each entry is one file, named after its key, with a checksum.
"""

import pickle
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps
from xxhash import xxh3_64_digest, xxh3_64_hexdigest

from wordkin.limits import require_kernel_memory

_CHECKSUM_BYTES = 8  # XXH3-64


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A cache with one file per entry. Numba chooses the directory and serializes the code."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the cached code for `signature`, or None.

        Unlike the base class, skip importing the compiler: a third of a short command's run time.
        """
        key = self._index_key(signature, context.codegen())
        try:
            content = self._get_path(key).read_bytes()
        except OSError:
            return None
        payload = content[_CHECKSUM_BYTES:]
        if content[:_CHECKSUM_BYTES] != xxh3_64_digest(payload):
            return None
        stored_key, code = pickle.loads(payload)
        if stored_key != key:
            return None
        require_kernel_memory()
        return self._impl.rebuild(context, code)

    def save_overload(self, signature: Any, result: Any) -> None:
        if not self._impl.check_cachable(result):
            return
        key = self._index_key(signature, result.codegen)
        payload, path = dumps((key, self._impl.reduce(result))), self._get_path(key)
        temporary = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
        with suppress(OSError):  # a full or read-only disk: the next process recompiles
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                temporary.write_bytes(xxh3_64_digest(payload) + payload)
                temporary.replace(path)
            finally:
                temporary.unlink(missing_ok=True)

    def _get_path(self, key: tuple[Any, ...]) -> Path:
        signature, *target = key
        identity = [*map(str, signature), *target, numba.__version__, llvmlite.__version__]
        digest = xxh3_64_hexdigest(repr(identity).encode())
        return Path(self.cache_path, f"{self._impl.filename_base}.{digest}.nbc")
