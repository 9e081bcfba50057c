"""What a run trains on and starts from. A new model and an update differ only in this."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Ids
from wordkin.errors import InputError
from wordkin.models.word2vec.options import FrozenWords, Word2VecSettings
from wordkin.models.word2vec.state import EmbeddingState
from wordkin.models.word2vec.vocabulary_policy import VocabularyPolicy
from wordkin.sgd.protocols import Counts, Loss
from wordkin.text.corpus import AnyCorpus
from wordkin.text.documents import AnyText, Documents
from wordkin.text.options import TokenizerName
from wordkin.text.phrases import Phrases
from wordkin.text.preprocessor import TextPreprocessor
from wordkin.text.vocabulary import Vocabulary
from wordkin.vectors.vectors import Vectors


@dataclass(frozen=True, kw_only=True)
class TrainingSpec:
    text: AnyText
    token_count: int
    """Of the original text, including unknown words but not stop words."""
    vocabulary: Vocabulary
    vocabulary_policy: VocabularyPolicy
    tokenizer: TokenizerName | None
    phrases: Phrases
    settings: Word2VecSettings
    tree: Ids | None = None
    """None to build one, if the loss requires it."""
    start: Vectors | None = None
    """The vectors that words already have."""
    previous: EmbeddingState | None = None
    """In an update, the model that `start` belongs to."""
    old_output_rows: Ids | None = None
    """Each output row's index in `previous`, or a negative number. None if no row moves."""
    freeze: FrozenWords = None
    blend: bool = False
    """Whether the rows of `previous` keep only a fraction of their update."""

    @classmethod
    def from_corpus(
        cls,
        corpus: AnyCorpus,
        settings: Word2VecSettings,
        start: Vectors | None = None,
        freeze: FrozenWords = None,
    ) -> Self:
        return cls(
            text=corpus.text,
            token_count=corpus.text.token_count + int(corpus.rare.counts.sum()),
            vocabulary=corpus.vocabulary,
            vocabulary_policy=VocabularyPolicy.from_corpus(corpus),
            tokenizer=corpus.tokenizer,
            phrases=corpus.phrases,
            settings=settings,
            start=start,
            freeze=freeze,
        )

    @cached_property
    def loss(self) -> Loss:
        return self.settings.create_loss(self.vocabulary.counts, self.tree)

    @cached_property
    def start_rows(self) -> Ids:
        """Each word's index in `start`, or -1."""
        if self.start is None:
            return np.full(len(self.vocabulary), -1, np.int32)
        return self.start.indices(self.vocabulary, -1)

    @cached_property
    def text_counts(self) -> Counts:
        """Each word's count in `text`. In an update, `vocabulary` counts earlier text too."""
        if self.previous is None:
            return self.vocabulary.counts
        assert isinstance(self.text, Documents)
        return np.bincount(self.text.ids, minlength=len(self.vocabulary))

    @property
    def previous_history(self) -> list[float]:
        return self.previous.history if self.previous else []

    @property
    def preprocessor(self) -> TextPreprocessor:
        stop_words = self.vocabulary_policy.stop_words
        return TextPreprocessor(self.vocabulary, self.tokenizer, self.phrases, stop_words)

    def find_frozen_rows(self) -> NDArray[np.intp]:
        if self.freeze is None:
            return np.empty(0, np.intp)
        if self.start is None:
            raise InputError("freeze applies only to words that have a vector; give start too.")
        rows = self.start_rows
        freezes_all = isinstance(self.freeze, str) and self.freeze == "all"
        return np.flatnonzero(
            rows >= 0 if freezes_all else np.isin(rows, self.start.rows_of(self.freeze))
        )
