"""Parsing and validation of the query arguments of `Vectors`."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from wordkin.arrays import Floats
from wordkin.errors import InputError
from wordkin.text.options import Word
from wordkin.text.vocabulary import to_words

Query = Word | Iterable[Any]
"""A word, a vector of floats, or a list of either."""


def parse_query(query: Any) -> list[Any]:
    """Flatten `query` into words and arrays. Integers are words, so a vector requires a float."""
    if type(query) in (str, int):
        return [query]
    if isinstance(query, str) or not isinstance(query, Iterable):
        return to_words([query])
    items = query.tolist() if hasattr(query, "tolist") else list(query)
    if all(isinstance(item, Real) for item in items) and not all(
        isinstance(item, Integral) for item in items
    ):
        return [np.array(items, np.float64)]
    return [term for item in items for term in parse_query(item)]


def validate_query_vector(vector: Floats, dim: int) -> None:
    if vector.shape != (dim,) or not np.isfinite(vector).all():
        raise InputError(
            f"A query vector must be {dim} finite numbers; its shape is {vector.shape}."
        )
