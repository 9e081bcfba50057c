"""Validation of file content. A checksum detects corruption, but not invalid written values."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from wordkin.errors import InputError
from wordkin.io.files import PathLike, describe_path

# The exceptions that decoding raises for a missing key, or for a value of the wrong type or size.
DECODING_ERRORS = LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError


class NewerFormatError(Exception):
    """Valid content that this version does not support. The message is a noun phrase naming it."""


@contextmanager
def report_newer_format(path: PathLike) -> Iterator[None]:
    try:
        yield
    except NewerFormatError as error:
        raise InputError(
            f"{describe_path(path)} was written by a newer wordkin: it has {error}; "
            "upgrade to open it."
        ) from None


@contextmanager
def report_invalid(path: PathLike) -> Iterator[None]:
    """Convert errors from decoding the content of `path` to an `InputError` that names the file."""
    with report_newer_format(path):
        try:
            yield
        except DECODING_ERRORS as error:
            cause = f"{error} is missing" if type(error) is KeyError else str(error).rstrip(".")
            raise InputError(f"{describe_path(path)} is damaged: {cause}.") from error


def require_valid(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def require_indices(name: str, indices: NDArray[np.integer], length: int) -> None:
    """Require 0 <= index < `length`, in one pass: as unsigned, a negative index is too large."""
    is_valid = not indices.size or int(indices.view(f"u{indices.itemsize}").max()) < min(
        length, 1 << (8 * indices.itemsize - 1)
    )
    require_valid(is_valid, f"{name} has an index outside 0 to {length - 1}")


def require_offsets(name: str, offsets: NDArray[np.integer], total: int) -> None:
    is_valid = offsets[0] == 0 and offsets[-1] == total and is_ascending(offsets)
    require_valid(is_valid, f"{name} does not ascend from 0 to {total}")


def is_ascending(values: NDArray[Any]) -> bool:
    return bool((values[:-1] <= values[1:]).all())


def get_value(values: Mapping[str, Any], name: str, hint: Any) -> Any:
    """Return the JSON value `values[name]`, which must match the type `hint`."""
    value = values[name]
    if not _matches_type([value], hint):
        raise InputError(f"{name} has the invalid value {reprlib.repr(value)}")
    return value


def _matches_type(values: Sequence[Any], hint: Any) -> bool:
    """Return whether all `values` match `hint`. Large lists are checked by column, for speed."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return True
    if origin is Literal:
        return all(value in arguments for value in values)
    if origin is list:
        return _matches_type(values, list) and _matches_type(
            values[0] if len(values) == 1 else [*chain.from_iterable(values)], arguments[0]
        )
    if origin is tuple:
        return (
            _matches_type(values, list)
            and set(map(len, values)) <= {len(arguments)}
            and all(
                _matches_type([row[index] for row in values], item_hint)
                for index, item_hint in enumerate(arguments)
            )
        )
    types = set(arguments) if origin in (Union, UnionType) else {hint}
    if NoneType in types and len(types) == 2:
        [inner_type] = types - {NoneType}
        return _matches_type([value for value in values if value is not None], inner_type)
    return set(map(type, values)) <= (types | {int} if float in types else types)
