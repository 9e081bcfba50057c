"""Phrases: adjacent word pairs that are joined into one token, such as new_york."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from wordkin.io.schema import PHRASES
from wordkin.text.options import Word

if TYPE_CHECKING:
    from wordkin.text.joining import Joiner
    from wordkin.text.tokenization.scan import Scan


class Phrase(NamedTuple):
    """A pair of adjacent words.

    Attributes:
        first: The left word.
        second: The right word.
        occurrences: The count of the pair in the corpus.
        score: The value of the phrase score that selected the pair.
    """

    first: Word
    second: Word
    occurrences: int
    score: float

    @property
    def word(self) -> str:
        """The joined token, `first_second`."""
        return f"{self.first}_{self.second}"


@dataclass(frozen=True, repr=False)
class Phrases:
    """The pairs that each pass joins, by descending score. A model applies them to its input."""

    passes: tuple[tuple[Phrase, ...], ...] = ()
    stop_words: frozenset[Word] = frozenset()
    """Removed before the pairs were counted, so a phrase may span a stop word."""

    def __iter__(self) -> Iterator[Phrase]:
        return (phrase for phrases in self.passes for phrase in phrases)

    def __len__(self) -> int:
        return sum(map(len, self.passes))

    def __repr__(self) -> str:
        return f"<{len(self):,} Phrases>"

    def join_words(self, words: list[Word]) -> list[Word]:
        """Return the `words` of one document with the phrases joined."""
        return self._joiner.join_words(words) if self else words

    def join_scan(self, scan: Scan) -> Scan:
        return self._joiner.join_scan(scan) if self else scan

    @cached_property
    def _joiner(self) -> Joiner:
        from wordkin.text.joining import Joiner  # imports Numba

        rules = [[(pair.first, pair.second, pair.word) for pair in pairs] for pairs in self.passes]
        return Joiner(rules, self.stop_words)

    def to_stored(self) -> dict[str, Any] | None:
        stop_words = sorted(self.stop_words, key=repr)
        return {"passes": self.passes, "stop_words": stop_words} if self else None

    @classmethod
    def from_stored(cls, stored: dict[str, Any] | None) -> Self:
        if stored is None:
            return cls()
        values = PHRASES.decode_attributes(stored)
        passes = tuple(tuple(map(Phrase._make, phrases)) for phrases in values["passes"])
        return cls(passes, frozenset(values["stop_words"]))


NO_PHRASES = Phrases()
