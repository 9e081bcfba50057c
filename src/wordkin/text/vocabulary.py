"""Indexed word lists, and vocabularies with counts."""

import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import repeat
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordkin.errors import InputError, RepeatedWordError, UnknownWordError
from wordkin.text.options import Word

_INTEGER = re.compile(r"-?[0-9]{1,100}")
# An empty word, a separator, or a character that is invalid in UTF-8 text.
_INVALID_FIELD = re.compile(r"^$|[ \t\r\n\0\ud800-\udfff]")


def to_words(values: Iterable[Any]) -> list[Word]:
    """Convert `values` to the built-in `str` and `int`, the only valid word types."""
    words = list(values)
    return words if set(map(type, words)) <= {str, int} else [_to_word(word) for word in words]


def _to_word(value: object) -> Word:
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    raise InputError(
        f"A word must be a string or an integer, not {reprlib.repr(value)}; "
        "drop missing values and convert other types."
    )


def to_word_list(words: Iterable[Word]) -> list[Word]:
    if isinstance(words, str | Integral):
        raise InputError(f"Expected a list of words, not the single word {words!r}.")
    return to_words(words)


def to_fields(
    words: Iterable[Word], format_name: str, forbidden: re.Pattern[str] = _INVALID_FIELD
) -> list[str]:
    """Convert `words` to strings for a whitespace-delimited format; reject `forbidden` matches."""
    originals = list(words)
    spellings = list(map(str, originals))
    joined = "".join(spellings)
    if not (all(spellings) and joined.isprintable() and " " not in joined):  # rare: slow path
        for word in filter(forbidden.search, spellings):
            raise InputError(
                f"The {format_name} format cannot hold the word {word!r}; save as .wk."
            )
    if spellings != originals and len(set(spellings)) < len(spellings):
        raise InputError(f"The {format_name} format cannot distinguish 7 from '7'; save as .wk.")
    return spellings


def parse_integer(token: str) -> Word:
    """Return `token` as an integer if it is a decimal integer, and otherwise unchanged."""
    return int(token) if token[-1:].isdigit() and _INTEGER.fullmatch(token) else token


class WordList:
    """An ordered set of words. An integer argument is always a word, never an index."""

    def __init__(self, words: Iterable[Word]) -> None:
        if isinstance(words, WordList):
            self.words: list[Word] = words.words.copy()
            return
        self.words = to_words(words)
        self._positions  # noqa: B018  # raises for a duplicate word

    @staticmethod
    def from_unique_words(words: Iterable[Word]) -> WordList:
        """Wrap `words`, deferring the index and its duplicate check, which cost more than I/O."""
        result = WordList.__new__(WordList)
        result.words = list(words)
        return result

    def share_words(self) -> WordList:
        """Return a `WordList` that shares the words and index, with no reference to `self`."""
        result = WordList.__new__(WordList)
        result.words, result._positions = self.words, self._positions
        return result

    @cached_property
    def _positions(self) -> dict[Word, int]:
        positions = dict(zip(self.words, range(len(self.words)), strict=True))
        if len(positions) < len(self.words):
            [(duplicate, _)] = Counter(self.words).most_common(1)
            raise RepeatedWordError(f"The word {duplicate!r} is listed more than once; keep one.")
        return positions

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self._positions

    def index(self, word: Word) -> int:
        """Return the index of a word, which is its id in a corpus and its row in a matrix.

        Args:
            word: The word to look up. An unknown word raises `UnknownWordError`.
        """
        try:
            return self._positions[word]
        except KeyError:
            raise UnknownWordError(word, self.words) from None

    def resolve_word(self, token: str) -> Word:
        """Return `token`, or its integer value if only the integer is in the list."""
        if token not in self and (integer := parse_integer(token)) in self:
            return integer
        return token

    def indices(self, words: Iterable[Word], unknown: int) -> NDArray[np.int32]:
        """Return the index of each word.

        Args:
            words: The words to look up.
            unknown: The value to return for a word that is not in the list.
        """
        return np.fromiter(map(self._positions.get, words, repeat(unknown)), np.int32)


class Vocabulary(WordList):
    """The words of a corpus by descending frequency, and their counts.

    Args:
        words: Distinct strings or integers. The index of a word is its id.
        counts: The number of occurrences of each word.
    """

    def __init__(self, words: Iterable[Word], counts: ArrayLike) -> None:
        super().__init__(words)
        self.counts = np.asarray(counts, np.int64)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} words>"
