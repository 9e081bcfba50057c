"""Greedy longest-match tokenization, for a vocabulary whose tokenizer is unknown."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from wordkin.text.options import Word
from wordkin.text.tokenization.characters import normalize_tokens
from wordkin.text.tokenization.splitter import list_bounds, split_block
from wordkin.text.vocabulary import WordList

_MAX_MATCH_TOKENS = 8  # `words` tokens in one vocabulary word; bounds the lookups per token
_CASE_SAMPLE_SIZE = 1000  # leading words tested for uppercase, instead of the entire vocabulary


class WordMatcher:
    """A whitespace-delimited field that is in the vocabulary is kept. Any other field is split at
    the `words` tokenizer's boundaries, and its longest spans in the vocabulary are matched left to
    right: "(Paris)" gives "Paris" or else "paris", and "e-mail," may give "e-mail"."""

    def __init__(self, vocabulary: WordList) -> None:
        self._vocabulary = vocabulary
        self._is_cased = not "".join(map(str, vocabulary.words[:_CASE_SAMPLE_SIZE])).islower()

    def match_fields(self, fields: Sequence[str]) -> list[list[Word]]:
        matches: list[list[Word]] = [[self._vocabulary.resolve_word(field)] for field in fields]
        unknown = [index for index, [word] in enumerate(matches) if word not in self._vocabulary]
        if not unknown:
            return matches
        block = "".join(f"{fields[index]}\n" for index in unknown).encode()
        tokens, lines = split_block(block, "words")
        bounds, token_ranges = list_bounds(tokens), pairwise([0, *lines.ends.tolist()])
        for index, (first, stop) in zip(unknown, token_ranges, strict=False):
            matches[index] = list(self._match_spans(block, bounds, first, stop))
        return matches

    def _match_spans(
        self, block: bytes, bounds: list[list[int]], first: int, stop: int
    ) -> Iterator[Word]:
        vocabulary = self._vocabulary
        while first < stop:
            for last in range(min(first + _MAX_MATCH_TOKENS, stop) - 1, first - 1, -1):
                span = block[bounds[first][0] : bounds[last][1]].decode()
                word = vocabulary.resolve_word(span)
                if word in vocabulary or (word := normalize_tokens(span, "words")) in vocabulary:
                    break
            else:  # an unknown token may have character n-grams, in the vocabulary's case
                word = span if self._is_cased else word
            yield word
            first = last + 1
