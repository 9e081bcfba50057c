"""User-facing exceptions, and validation of option values."""

import difflib
import math
import os
from collections.abc import Collection, Iterable
from importlib import import_module
from itertools import islice
from numbers import Integral, Real
from typing import Any

# Words are sorted by descending frequency; searching more is slow and rarely finds a better match.
_MAX_SUGGESTION_CANDIDATES = 50_000
_MIN_SIMILARITY = 0.75  # difflib's ratio; trades missed typos against unrelated suggestions

PACKAGE_PREFIXES = (os.path.dirname(__file__) + os.sep,)
"""The `skip_file_prefixes` that attribute a warning to the caller's code."""


class InputError(ValueError):
    """An invalid file, text or option. The message names the cause."""


class RepeatedWordError(InputError):
    """A duplicate in a list of words that must be unique."""


class NoPairsError(InputError):
    """A corpus without any (word, context) pair to train on."""


class UnknownWordError(KeyError):
    """A word that is not in the vocabulary. The message suggests similar spellings.

    Args:
        word: The word that was not found.
        known: The vocabulary, most frequent word first, from which suggestions are taken.
    """

    def __init__(self, word: object, known: Iterable[object] = ()) -> None:
        super().__init__(word)
        self._known = known

    def __str__(self) -> str:
        # The search is lazy, so that catching the error without formatting it is cheap.
        word = self.args[0]
        candidates = list(islice(self._known, _MAX_SUGGESTION_CANDIDATES))
        # Of words that differ only in case, the most frequent is kept.
        spellings = {str(known).lower(): known for known in reversed(candidates)}
        matches = difflib.get_close_matches(str(word).lower(), spellings, cutoff=_MIN_SIMILARITY)
        if not matches:
            return f"{word!r} is not in the vocabulary."
        suggestions = " or ".join(repr(spellings[spelling]) for spelling in matches)
        return f"{word!r} is not in the vocabulary; did you mean {suggestions}?"


def import_optional(module: str, extra: str) -> Any:
    """Import `module`, an optional dependency. If it is missing, the error names `extra`."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        message = f"This feature requires {error.name}; install wordkin with its extra [{extra}]."
        raise ModuleNotFoundError(message, name=error.name) from None


def validate_integer(name: str, value: object, low: int, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise InputError(f"{name} must be an integer {limits}, not {value!r}.")


def validate_number(name: str, value: object, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")


def validate_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
