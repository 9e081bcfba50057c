"""A trained word2vec model: updating it, predicting words, and saving it."""

from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from wordkin.arrays import Doubles, Floats
from wordkin.errors import InputError, UnknownWordError
from wordkin.io import container
from wordkin.io.files import PathLike
from wordkin.io.validation import report_invalid
from wordkin.jit.forking import get_fork_guard
from wordkin.jit.locks import get_lock
from wordkin.limits import require_blas_buffers
from wordkin.models.word2vec.options import UpdateOptions
from wordkin.models.word2vec.serialization import KIND, decode_state, encode_state
from wordkin.models.word2vec.state import EmbeddingState
from wordkin.options import accept_method_options
from wordkin.text.options import Word
from wordkin.text.preprocessor import Document
from wordkin.vectors import formats
from wordkin.vectors.search import DEFAULT_TOP_K, Ranking, find_top_words

if TYPE_CHECKING:
    from wordkin.text.model_input import Text


@dataclass(eq=False, repr=False, kw_only=True)
class Word2Vec(EmbeddingState):
    """The result of `train_word2vec`.

    Attributes:
        vectors: The word vectors, as the options vectors, center, remove_top and whiten define.
        vocabulary: The words, and their counts in all text that the model was trained on.
        settings: The options, including those that were fitted to the corpus.
        input_matrix: A row for each word. With subwords, a word's input vector is the mean of this
            row and those of its n-grams.
        output_matrix: A row for each word or, with hierarchical softmax, for each inner node of
            `tree`. With both losses, the two kinds of row alternate.
        position_weights: None, or a row for each position in the window, from left to right.
        history: The mean loss of each epoch: per pair for skip-gram, per window for CBOW.
        held_out_history: The loss on the held-out text after each epoch of the last run.
        report: Statistics of the last run; `print` shows them.
    """

    @classmethod
    def from_state(cls, state: EmbeddingState) -> Self:
        return cls(**vars(state))

    @accept_method_options(UpdateOptions)
    def update(self, corpus: "Text", **options: Any) -> "Word2Vec":
        """Continue training on new text, and return this model.

        If it fails, the model is unchanged. Earlier `vectors` objects never change. Concurrent
        calls run in sequence. The options that are given apply to this update only.

        Args:
            corpus: A `Corpus`, a path or a list of documents. With `drop`, it may be empty.
        """
        from wordkin.models.word2vec.updating import update_state  # imports Numba

        update_options = UpdateOptions.select_from(options)
        with get_lock(self):
            history = self.history
            updated = update_state(self, corpus, update_options)
            if self.history is not history:
                raise InputError("update was called from a callback of this model's own update.")
            vars(self).update(vars(updated))  # atomic, so `copy` sees the old or the new model
        return self

    def predict(self, context: Document, *, k: int = DEFAULT_TOP_K) -> Ranking:
        """Return the most probable words in a context, with their probabilities.

        Args:
            context: A text, or a list of words.
            k: The number of words to return.
        """
        model = copy(self)  # another thread may finish an update
        return find_top_words(model.vocabulary, model._compute_probabilities(context), k)

    def probabilities(self, context: Document) -> Doubles:
        """Return the probability of each word of `vocabulary`, given the context's mean vector.

        Args:
            context: A text, or a list of words.
        """
        return copy(self)._compute_probabilities(context)

    def _compute_probabilities(self, context: Document) -> Doubles:
        require_blas_buffers()
        words = self.vectors.preprocessor.preprocess_document(context)
        if not words:
            raise InputError("The context has no words; give at least one.")
        hidden = np.mean([self._compute_input_vector(word) for word in words], axis=0)
        if self.position_weights is not None:  # the words' positions are unknown
            hidden *= self.position_weights.mean(axis=0)
        if self.settings.pooling == "sum":
            hidden *= len(words)
        with get_fork_guard():
            scores = (self.output_matrix @ hidden).astype(np.float64)
        if not np.isfinite(scores).all():
            raise InputError("The model has weights that are not finite; its training diverged.")
        return self.create_loss().compute_probabilities(scores)

    def _compute_input_vector(self, word: Word) -> Floats:
        rows = [self.input_matrix[self.vocabulary.index(word)]] if word in self.vocabulary else []
        if self.vectors.subwords and isinstance(word, str):
            rows += list(self.vectors.subwords.get_ngram_vectors(word))
        if not rows:
            raise UnknownWordError(word, self.vocabulary)
        return np.asarray(np.mean(rows, axis=0))

    def save(self, path: PathLike) -> None:
        """Write the model to a file.

        Args:
            path: A `.wk` file gets the whole model. Any other format of `Vectors.save` gets only
                the vectors.
        """
        if formats.resolve_output_format(path) == "native":
            container.write_container(path, encode_state(copy(self)))  # an update may finish
        else:
            self.vectors.save(path)

    @classmethod
    def load(cls, path: PathLike, *, mmap: bool = False) -> Self:
        """Open a saved model.

        Args:
            path: A `.wk` file.
            mmap: Map the file instead of copying it. Nothing may then overwrite it in place.
        """
        stored = container.read_container(path, KIND, mmap=mmap)
        with report_invalid(path):
            return cls.from_state(decode_state(stored))

    def __repr__(self) -> str:
        method = f"{self.settings.architecture}, {self.settings.loss}"
        return (
            f"<Word2Vec ({method}) of {len(self.vectors):,} words, {self.vectors.dim} dimensions>"
        )
