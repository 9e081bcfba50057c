"""The contents of each kind of `.wk` file: literal keys, types and defaults.

Nothing here depends on a class or field name, so those can change without changing the format.
A key that is added needs a default, which older files get. `docs/formats.md` explains each key.
"""

import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.io.validation import NewerFormatError, get_value, require_valid
from wordkin.options import Options, list_options

FORMAT_VERSION = 1


class Field(NamedTuple):
    """A JSON value, required unless it has a default. `attribute` is its name, if not the key."""

    type: Any
    default: Any = ...
    attribute: str | None = None


class Record(dict[str, Field]):
    """A JSON object, as its fields by key."""

    def encode_attributes(self, instance: object) -> dict[str, Any]:
        return {key: getattr(instance, field.attribute or key) for key, field in self.items()}

    def decode_attributes(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the type-checked `values` by attribute name, with defaults for absent keys."""
        for key in values.keys() - self.keys():
            raise NewerFormatError(f"the unknown key {key!r}")
        return {
            field.attribute or key: self.decode_value(values, key) for key, field in self.items()
        }

    def decode_value(self, values: Mapping[str, Any], key: str) -> Any:
        field = self[key]
        if key not in values and field.default is not ...:
            return field.default
        return get_value(values, key, field.type)


def build_options_record(cls: type[Options]) -> Record:
    """Return the stored form of `cls`. Its constructor validates the values."""
    return Record(
        (option.key or option.name, Field(Any, option.default_if_absent, option.name))
        for option in list_options(cls)
    )


def encode_options(options: Options) -> dict[str, Any]:
    return build_options_record(type(options)).encode_attributes(options)


def decode_options[Class: Options](cls: type[Class], values: Mapping[str, Any]) -> Class:
    return cls(**build_options_record(cls).decode_attributes(values))


PHRASES = Record(
    passes=Field(
        list[list[tuple[str | int, str | int, int, float]]]
    ),  # first, second, count, score
    stop_words=Field(list[str | int]),
)
REPORT = Record(
    tokens=Field(int),
    tokens_dropped=Field(int),
    subsampled=Field(float),
    new_words=Field(int),
    loss=Field(float),
    summed_loss=Field(float),
    chance_loss=Field(float),
    mean_cosine=Field(float),
    epoch=Field(int),
    held_out_loss=Field(float | None),
    held_out_coverage=Field(float | None),
    unigram_loss=Field(float | None, None),
    isolated_words=Field(int, 0),
    has_independent_words=Field(bool, False),
)
TRAINER_STATE = Record(
    entropy=Field(int, attribute="base_seed"),
    history=Field(list[float]),
    held_out_history=Field(list[float]),
    starting_loss=Field(float, attribute="initial_loss"),
    summed_loss=Field(float),
    spans_done=Field(int, attribute="completed_chunk_count"),
    spans=Field(int, attribute="chunk_count"),
    loss=Field(float, attribute="epoch_loss"),
    examples=Field(int, attribute="epoch_example_count"),
)
GENSIM_ATTRIBUTES = Record(
    (key, Field(bool | float | str | None))
    for key in (
        *("vector_size", "window", "shrink_windows", "sg", "hs", "cbow_mean", "negative"),
        *("ns_exponent", "sample", "alpha", "min_alpha", "epochs", "min_count", "max_final_vocab"),
        *("seed", "workers", "batch_words", "compute_loss", "running_training_loss"),
        *("corpus_count", "corpus_total_words"),
    )
)


class Kind(NamedTuple):
    """`arrays` has each array's data types. In its name, N stands for a number."""

    description: str
    metadata: Record
    arrays: Mapping[str, tuple[type[np.generic], ...]]


_FLOAT32, _FLOAT64, _INT32, _INT64 = (np.float32,), (np.float64,), (np.int32,), (np.int64,)
_TEXT = Record(
    tokenizer=Field(Literal["words", "whitespace"] | None),
    phrases=Field(dict | None),
    stop_words=Field(list[str | int]),
)
_MODEL_TEXT = Record(_TEXT, has_custom_tokens=Field(bool, True))
_SUBWORD_ARRAYS: dict[str, tuple[type[np.generic], ...]] = {
    "ngram_rule": _INT64,
    "ngram_keys": _INT64,
    "ngram_vectors": _FLOAT32,
    "ngram_adjustment": _FLOAT32,
}

KINDS = {
    "vectors": Kind(
        "plain vectors",
        Record(_TEXT, stop_words=Field(list[str | int], ()), has_custom_tokens=Field(bool, False)),
        {
            "vectors": _FLOAT32,
            "counts": _INT64,
            "shape": _INT64,
            "starts": _INT32 + _INT64,
            "columns": _INT32 + _INT64,
            "values": _FLOAT32,
            **_SUBWORD_ARRAYS,
        },
    ),
    "word2vec": Kind(
        "a word2vec model",
        Record(
            _MODEL_TEXT,
            settings=Field(dict),
            min_count=Field(int),
            max_vocabulary=Field(int | None),
            scale=Field(float),
            history=Field(list[float]),
            held_out_history=Field(list[float]),
            report=Field(dict | None),
            compat=Field(dict, None),
        ),
        {
            "vectors": _FLOAT32,
            "input": _FLOAT32,
            "output": _FLOAT32,
            "positions": _FLOAT32,
            "adjustment": _FLOAT32,
            "counts": _INT64,
            "tree": _INT32,
            "waiting_keys": _INT64,
            "waiting_counts": _INT64,
            "vectors_lockf": _FLOAT32,
            **_SUBWORD_ARRAYS,
        },
    ),
    "svd": Kind(
        "an SVD model",
        Record(
            _MODEL_TEXT,
            window=Field(dict | None),
            weighting=Field(dict),
            settings=Field(dict),
            total=Field(float),
            sum_of_squares=Field(float),
        ),
        {
            "vectors": _FLOAT32,
            "singular_values": _FLOAT64,
            "column_vectors": _FLOAT32,
            "mean": _FLOAT32,
            "row_margins": _FLOAT64,
            "column_margins": _FLOAT64,
        },
    ),
    "ngram": Kind(
        "a language model",
        Record(_TEXT, training=Field(dict)),
        {
            "wordsN": _INT32,
            "log_probabilitiesN": _FLOAT32,
            "backoffsN": _FLOAT32,
            "childrenN": _INT32,
        },
    ),
    "checkpoint": Kind(
        "a checkpoint of training",
        Record(options=Field(dict), inputs=Field(dict), state=Field(dict)),
        {"matrixN": _FLOAT32},
    ),
}


@dataclass(frozen=True)
class StoredFile:
    """The contents of a `.wk` file. Its getters check them against the schema of `kind`."""

    kind: str
    words: Sequence[str | int]
    metadata: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]

    def get_value(self, key: str) -> Any:
        return KINDS[self.kind].metadata.decode_value(self.metadata, key)

    def get_array(self, name: str, *shape: int | None) -> NDArray[Any]:
        """Return the array `name`, which must have `shape`. None allows any length."""
        array, dtypes = self.arrays[name], self._get_dtypes(name)
        has_shape = array.ndim == len(shape) and all(
            expected in (None, length) for expected, length in zip(shape, array.shape, strict=True)
        )
        require_valid(
            array.dtype in dtypes and has_shape,
            f"{name} is {array.dtype} of shape {array.shape}, expected "
            f"{' or '.join(dtype.__name__ for dtype in dtypes)} of shape "
            + str(shape).replace("None", "any"),
        )
        return array

    def list_undeclared_keys(self) -> list[str]:
        return [
            *(self.metadata.keys() - KINDS[self.kind].metadata.keys()),
            *(name for name in self.arrays if not self._get_dtypes(name)),
        ]

    def _get_dtypes(self, name: str) -> tuple[type[np.generic], ...]:
        stem = name.rstrip(string.digits)
        return KINDS[self.kind].arrays.get(name if stem == name else f"{stem}N", ())
