"""Preprocessing of all input to a trained model: tokenizer, stop words and phrases."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse
from typing import TYPE_CHECKING

from wordkin.errors import InputError, UnknownWordError
from wordkin.text.options import Tokenizer, TokenizerName, Word
from wordkin.text.phrases import NO_PHRASES, Phrases
from wordkin.text.tokenization.characters import SplitMode, normalize_tokens
from wordkin.text.vocabulary import WordList, parse_integer, to_words

if TYPE_CHECKING:
    from wordkin.text.tokenization.matching import WordMatcher

Document = Word | Iterable[Word]
"""A string to tokenize, a list of words, or one integer word."""

_UNICODE_SPACE = re.compile(r"[^\S \t\r\n]")


@dataclass(frozen=True, eq=False)
class TextPreprocessor:
    """`model_input.scan_text` applies the same steps to a batch of documents."""

    vocabulary: WordList
    tokenizer: TokenizerName | None
    phrases: Phrases = NO_PHRASES
    stop_words: frozenset[Word] = frozenset()
    matches_vocabulary: bool = False
    """Whether to use `WordMatcher`: for imported vectors, whose tokenizer is unknown."""

    def preprocess_document(self, document: Document) -> list[Word]:
        if isinstance(document, str):
            words = self._split_text(document)
        else:
            words = to_words(document if isinstance(document, Iterable) else [document])
        return self.phrases.join_words([word for word in words if word not in self.stop_words])

    def _split_text(self, text: str) -> list[Word]:
        from wordkin.text.tokenization.splitter import tokenize_text  # imports Numba

        tokens = tokenize_text(text.replace("\ufeff", ""), self.get_split_mode())
        if self.matches_vocabulary:
            return [word for words in self.matcher.match_fields(tokens) for word in words]
        return list(tokens)

    def validate_spellings(self, words: Iterable[Word]) -> None:
        """Raise `UnknownWordError` if one of `words` is in the vocabulary only in another case,
        Unicode form or type. Callers that skip unknown words would otherwise ignore it."""
        for word in filterfalse(self.vocabulary.__contains__, words):
            spelling = normalize_tokens(str(word), self.tokenizer or "whitespace")
            if self.vocabulary.resolve_word(spelling) in self.vocabulary:
                raise UnknownWordError(word, self.vocabulary)

    def parse_word(self, token: str) -> Word:
        """Return the word for a `token` from a file or command line, where 7 and "7" are equal."""
        return (
            parse_integer(token) if self.has_integer_words else self.vocabulary.resolve_word(token)
        )

    def get_split_mode(self) -> SplitMode:
        if self.tokenizer is None and not self.matches_vocabulary:
            raise InputError(
                "This model was trained on your own tokens, so it has no tokenizer for a string; "
                "give a list of tokens."
            )
        if self.tokenizer == "words":
            return "words"
        # Other tools split only at ASCII whitespace, so their words may contain U+00A0.
        return "fields" if self._has_unicode_spaces else "whitespace"

    def get_custom_token_splitter(self) -> Tokenizer:
        """Return the file tokenizer for a model of user-supplied tokens. Integers are split at
        whitespace; other text raises the error of `get_split_mode`; list columns are not split."""
        return "whitespace" if self.has_integer_words else self.preprocess_document

    @cached_property
    def matcher(self) -> WordMatcher:
        from wordkin.text.tokenization.matching import WordMatcher  # imports Numba

        return WordMatcher(self.vocabulary)

    @cached_property
    def has_integer_words(self) -> bool:
        """Whether all words are integers, apart from a language model's markers."""
        return all(
            isinstance(word, int) or word in ("<s>", "</s>", "<unk>") for word in self.vocabulary
        )

    @cached_property
    def _has_unicode_spaces(self) -> bool:
        joined = "".join(map(str, self.vocabulary))
        return not joined.isprintable() and _UNICODE_SPACE.search(joined) is not None
