"""The base class of `KeyedVectors`: mutable storage of keys and vectors, and file I/O."""

import dataclasses
import weakref
from collections.abc import Callable, Iterable
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from wordkin.arrays import Floats
from wordkin.compat.arguments import parse_mmap_mode, reject_unsupported_attribute, require_defaults
from wordkin.errors import InputError, UnknownWordError
from wordkin.io import container
from wordkin.io.files import COMPRESSED_SUFFIXES, PathLike
from wordkin.io.output import compress_file
from wordkin.io.validation import report_invalid
from wordkin.jit.locks import synchronize_method
from wordkin.text.options import Word
from wordkin.text.vocabulary import to_words
from wordkin.vectors import formats, matrices
from wordkin.vectors.formats import Format
from wordkin.vectors.normalized import NormalizedMatrix, normalize_vectors
from wordkin.vectors.vectors import Vectors

_UNSUPPORTED_ATTRIBUTES = (
    "expandos",
    "next_index",
    "syn0",
    "syn0norm",
    "vectors_norm",
    "vocab",
    "index2word",
)


class KeyedStore:
    _lock_factors: Floats | None = None
    _directions: NormalizedMatrix | None = None
    _get_alias: Callable[[], Floats | None] | None = None
    """Returns the writable alias of `_matrix` that a caller holds, or None once it is freed."""

    def __init__(self, vector_size: int, count: int = 0, dtype: DTypeLike = np.float32) -> None:
        require_defaults({"count": count, "dtype": np.dtype(dtype)}, count=0, dtype=np.float32)
        self.vector_size = vector_size
        self._set_rows([], np.empty((0, vector_size), np.float32))

    def _set_rows(self, keys: list[Word], matrix: Floats, counts: Iterable[int] = ()) -> None:
        if matrix is not getattr(self, "_matrix", None):
            self._get_alias = None
        self._directions = None
        self.index_to_key, self._matrix, self._counts = keys, matrix, list(counts)
        self.key_to_index = dict(zip(keys, range(len(keys)), strict=True))
        # Whether an integer argument may be interpreted as a row index.
        self._numbered = not any(isinstance(key, int) for key in keys)
        self._native: Vectors | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        reject_unsupported_attribute(name, _UNSUPPORTED_ATTRIBUTES)
        super().__setattr__(name, value)

    def set_native_vectors(
        self, vectors: Vectors, counts: Iterable[int] = (), *, copy: bool = True
    ) -> Self:
        """Replace the contents with `vectors` and `counts`. With `copy`, a writable matrix of the
        same shape is overwritten in place, because callers may hold a reference to it."""
        matrix = matrices.to_dense(vectors.matrix)
        if copy and self._matrix.shape == matrix.shape and self._matrix.flags.writeable:
            self._matrix[:], matrix = matrix, self._matrix
        elif copy:
            matrix = np.array(matrix)
        self.vector_size = vectors.dim
        self._set_rows(list(vectors.words), matrix, counts)
        return self

    @property
    def native(self) -> Vectors:
        """A `wordkin.Vectors` that shares this object's matrix."""
        if self._native is None or self._native.words != self.index_to_key:
            view = self._matrix.view()
            view.flags.writeable = False
            self._native = Vectors(self.index_to_key, view)
        vars(self._native).pop("normalized_matrix", None)  # the cached row norms may be stale
        return self._native

    def __getstate__(self) -> dict[str, Any]:
        # Omit the views of `_matrix`: their copies would not share memory with its copy.
        return vars(self) | dict.fromkeys(["_native", "_directions", "_get_alias"])

    @property
    def vectors(self) -> Floats:
        """The matrix, with a row for each key. Writes to it affect later queries and training."""
        if self._get_alias and (alias := self._get_alias()) is not None:
            return alias
        # Views of an array over a memoryview keep that array alive, not the matrix.
        new_alias = cast("Floats", np.asarray(memoryview(self._matrix)))
        self._get_alias = weakref.ref(new_alias) if new_alias.flags.writeable else None
        return new_alias

    @vectors.setter
    def vectors(self, matrix: ArrayLike) -> None:
        if self._get_alias is None or matrix is not self._get_alias():  # `/=` reassigns the alias
            self._matrix = alias = np.asarray(matrix, np.float32)
            self._get_alias, self._native = lambda: alias, None
            self.vector_size = alias.shape[-1]

    def _get_normalized_matrix(self) -> NormalizedMatrix:
        """Return the normalized matrix, recomputing its norms while a writable alias exists."""
        if self._directions is None or self._get_alias is not None:
            if self._get_alias is not None and self._get_alias() is None:
                self._get_alias = None
            self._directions = self.native.normalized_matrix
        return self._directions

    @property
    def vectors_lockf(self) -> Floats:
        """The lock factors, one for each row or one for all: 0 freezes a row, and 1 trains it."""
        if self._lock_factors is None:
            self._lock_factors = np.ones(1, np.float32)
        return self._lock_factors

    @vectors_lockf.setter
    def vectors_lockf(self, factors: ArrayLike) -> None:
        self._lock_factors = _validate_lock_factors(np.atleast_1d(np.asarray(factors, np.float32)))

    def find_locked_rows(self) -> NDArray[np.bool_]:
        factors = _validate_lock_factors(self.vectors_lockf)  # it may be modified in place
        if len(factors) not in (1, len(self)):
            raise InputError(
                f"vectors_lockf has {len(factors):,} elements for {len(self):,} keys; assign it "
                "again after the vocabulary changes."
            )
        return np.broadcast_to(factors == 0, len(self))

    @property
    def norms(self) -> Floats:
        """The L2 norm of each row, computed on access. Assigning None has no effect."""
        return matrices.compute_row_lengths(self._matrix)

    @norms.setter
    def norms(self, value: None) -> None:
        if value is not None:
            reject_unsupported_attribute("norms", ["norms"])

    def fill_norms(self, force: bool = False) -> None:
        """Do nothing, because `norms` is always current.

        Args:
            force: Ignored.
        """

    def unit_normalize_all(self) -> None:
        """Scale every nonzero vector to unit length, in place."""
        self.vectors[:] = normalize_vectors(self._matrix)

    def init_sims(self, replace: bool = False) -> None:
        """Optionally normalize the vectors, as in gensim 3.

        Args:
            replace: Call `unit_normalize_all`; otherwise do nothing.
        """
        if replace:
            self.unit_normalize_all()

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __contains__(self, key: Word) -> bool:
        return self.get_index(key, -1) >= 0

    def has_index_for(self, key: Word) -> bool:
        """Return whether `key` has a vector."""
        return key in self

    def get_index(self, key: Word, default: int | None = None) -> int:
        """Return the row index of a key.

        Args:
            key: A key or, if no key is an integer, a row index.
            default: The result for an unknown key. With None, `UnknownWordError` is raised.
        """
        if key in self.key_to_index:
            return self.key_to_index[key]
        is_index = isinstance(key, Integral) and 0 <= int(key) < len(self)
        if is_index and self._numbered and isinstance(self.index_to_key[0], str):
            return int(key)
        if default is None:
            raise UnknownWordError(key, self.index_to_key)
        return default

    def get_vector(self, key: Word, norm: bool = False) -> Floats:
        """Return the vector of a key, as a read-only array.

        Args:
            key: A key or, if no key is an integer, a row index.
            norm: Scale the result to unit length.
        """
        vector = self._matrix[self.get_index(key)]
        vector = normalize_vectors(vector) if norm else vector
        vector.flags.writeable = False
        return vector

    def __getitem__(self, keys: Word | Iterable[Word]) -> Floats:
        if isinstance(keys, str) or not isinstance(keys, Iterable):
            return self.get_vector(keys)
        return self._matrix[[self.get_index(key) for key in keys]]

    def get_normed_vectors(self) -> Floats:
        """Return a copy of the matrix with every nonzero row scaled to unit length."""
        return normalize_vectors(self._matrix)

    def get_vecattr(self, key: Word, attr: str) -> int:
        """Return an attribute of a key.

        Args:
            key: A key in the vocabulary of a trained model.
            attr: Only "count", the key's corpus frequency, is supported.
        """
        row = self.get_index(key)
        if attr != "count" or row >= len(self._counts):
            raise KeyError(
                f"Key {key!r} has no attribute {attr!r}; only 'count' is stored, and only for a "
                "model's vocabulary."
            )
        return self._counts[row]

    @synchronize_method
    def add_vectors(
        self, keys: Any, weights: ArrayLike, extras: None = None, replace: bool = False
    ) -> None:
        """Append keys and their vectors.

        Args:
            keys: A key, or an iterable of keys.
            weights: A vector of length `vector_size` for each key.
            extras: Only None is supported.
            replace: Overwrite the vectors of existing keys; otherwise they are unchanged.
        """
        require_defaults({"extras": extras}, extras=None)
        keys = to_words([keys] if isinstance(keys, str | Integral) else keys)
        rows = np.atleast_2d(np.asarray(weights, np.float32))
        if rows.shape != (len(keys), self.vector_size):
            raise InputError(
                f"weights must have shape {(len(keys), self.vector_size)}, not {rows.shape}."
            )
        new_rows = {
            key: row for key, row in zip(keys, rows, strict=True) if key not in self.key_to_index
        }
        if replace:
            for key, row in zip(keys, rows, strict=True):
                if key not in new_rows:
                    self.vectors[self.key_to_index[key]] = row
        if new_rows:
            self._set_rows(
                [*self.index_to_key, *new_rows],
                np.vstack([self._matrix, *new_rows.values()]),
                self._counts,
            )

    def add_vector(self, key: Word, vector: ArrayLike) -> int:
        """Append a key and its vector, and return the key's row index.

        Args:
            key: The key. If it exists, its vector is unchanged.
            vector: An array of length `vector_size`.
        """
        self.add_vectors([key], vector)
        return self.get_index(key)

    def __setitem__(self, keys: Any, weights: ArrayLike) -> None:
        self.add_vectors(keys, weights, replace=True)

    @classmethod
    def load_word2vec_format(
        cls,
        fname: PathLike,
        fvocab: None = None,
        binary: bool = False,
        *,
        limit: int | None = None,
        no_header: bool = False,
        **others: Any,
    ) -> Self:
        """Load vectors from a word2vec text or binary file.

        Args:
            fname: The file's path. The file may be compressed.
            fvocab: Only None is supported.
            binary: Ignored; the format is detected from the content.
            limit: Read only this many leading vectors.
            no_header: Parse the first line as a vector, as in GloVe files.
            **others: `encoding`, `unicode_errors` and `datatype`, of which only the defaults are
                supported.
        """
        if str(others.get("encoding")).lower() == "utf-8":
            del others["encoding"]
        require_defaults(
            {"fvocab": fvocab, **others},
            fvocab=None,
            encoding="utf8",
            unicode_errors="strict",
            datatype=np.float32,
        )
        return cls(0).set_native_vectors(Vectors.load(fname, limit=limit, no_header=no_header))

    def save_word2vec_format(
        self,
        fname: PathLike,
        fvocab: None = None,
        binary: bool = False,
        *,
        write_header: bool = True,
        **others: Any,
    ) -> None:
        """Write the vectors in word2vec's text or binary format.

        Args:
            fname: The output path. A suffix such as `.gz` selects compression.
            fvocab: Only None is supported.
            binary: Write the binary format.
            write_header: Start with the matrix's shape. False requires `binary=False`.
            **others: `total_vec`, `prefix`, `append` and `sort_attr`, of which only the defaults
                are supported.
        """
        require_defaults(
            {"fvocab": fvocab, **others},
            fvocab=None,
            total_vec=None,
            prefix="",
            append=False,
            sort_attr="count",
        )
        if binary:
            require_defaults({"write_header": write_header}, write_header=True)
        format: Format = "binary" if binary else "text" if write_header else "glove"
        if Path(fname).suffix not in COMPRESSED_SUFFIXES:
            self.native.save(fname, format=format)
            return
        with TemporaryDirectory(prefix="wordkin-") as directory:
            self.native.save(Path(directory, "uncompressed"), format=format)
            compress_file(Path(directory, "uncompressed"), fname)

    def save(self, fname: PathLike) -> None:
        """Write the vectors and their counts in the `.wk` format.

        Args:
            fname: The output path. Its suffix does not affect the format.
        """
        stored = self.native.to_stored()
        arrays = {**stored.arrays, "counts": np.array(self._counts, np.int64)}
        container.write_container(fname, dataclasses.replace(stored, arrays=arrays))

    @classmethod
    def load(cls, fname: PathLike, mmap: str | None = None) -> Self:
        """Load vectors from any format that `Vectors.load` reads. A gensim pickle is rejected.

        Args:
            fname: The file's path.
            mmap: "r" memory-maps a `.wk` file read-only; "c" and None copy it into memory.
        """
        use_mmap = parse_mmap_mode(mmap)
        if not container.is_native(fname):
            return cls(0).set_native_vectors(Vectors.load(fname), copy=not use_mmap)
        stored = container.read_container(fname, *formats.VECTOR_KINDS, mmap=use_mmap)
        with report_invalid(fname):
            has_counts = "counts" in stored.arrays
            counts = stored.get_array("counts", None).tolist() if has_counts else []
            return cls(0).set_native_vectors(Vectors.from_stored(stored), counts, copy=not use_mmap)


def _validate_lock_factors(factors: Floats) -> Floats:
    if factors.ndim != 1 or not np.isin(factors, (0, 1)).all():
        raise InputError("vectors_lockf must be one-dimensional and contain only 0 and 1.")
    return factors
