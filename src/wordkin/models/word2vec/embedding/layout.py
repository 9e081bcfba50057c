"""The rows of the input matrix: one for each word, and then one for each character n-gram."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats
from wordkin.errors import InputError
from wordkin.models.word2vec.options import Word2VecSettings
from wordkin.sgd.encoder import RowComposition
from wordkin.text.options import Word
from wordkin.text.vocabulary import WordList
from wordkin.vectors.subwords import (
    HashKeys,
    average_component_rows,
    build_component_rows,
    compute_ngram_keys,
)


class InputLayout:
    def __init__(
        self, vocabulary: WordList, settings: Word2VecSettings, frozen_rows: NDArray[np.intp]
    ) -> None:
        word_count = len(vocabulary)
        self.ngram_keys: HashKeys = np.empty(0, np.int64)
        self.composition: RowComposition | None = None
        ngram_rows, ngram_counts = self.ngram_keys, np.zeros(word_count, np.int64)
        if settings.has_subwords:
            keys, ngram_counts = compute_ngram_keys(_require_strings(vocabulary), settings.subwords)
            self.ngram_keys, ngram_rows = np.unique(keys, return_inverse=True)
        self.row_count = word_count + len(self.ngram_keys)
        if settings.has_subwords or len(frozen_rows):
            rows, starts = build_component_rows(ngram_rows, ngram_counts)
            is_trainable = np.ones(self.row_count, np.bool_)
            is_frozen = np.isin(np.arange(word_count), frozen_rows)
            is_trainable[rows[np.repeat(is_frozen, ngram_counts + 1)]] = False
            self.composition = RowComposition(rows, starts, is_trainable)
        self._subwords = self.composition if settings.has_subwords else None

    def compose_word_vectors(self, inputs: Floats) -> Floats:
        if self._subwords is None:
            return inputs
        return average_component_rows(self._subwords.rows, self._subwords.starts, inputs)

    def find_used_rows(self, is_used_word: NDArray[np.bool_]) -> NDArray[np.bool_]:
        if self.composition is None:
            return is_used_word
        return self.composition.sum_per_row(is_used_word.astype(np.float64)) > 0

    def compensate_for_ngrams(self, inputs: Floats, words: NDArray[np.intp]) -> None:
        """Shift the own rows of `words`, so that the mean of their parts is what that row was."""
        if self._subwords is not None:
            residuals = inputs[words] - self.compose_word_vectors(inputs)[words]
            inputs[words] += residuals * np.diff(self._subwords.starts)[words, None]


def _require_strings(words: Iterable[Word]) -> list[str]:
    strings = [word for word in words if isinstance(word, str)]
    if len(strings) < len(list(words)):
        raise InputError(
            "Integer words have no spelling to take subwords from; leave out subwords."
        )
    return strings
