"""A scikit-learn transformer that maps texts to mean word vectors."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from wordkin.arrays import Floats
from wordkin.errors import UnknownWordError, import_optional
from wordkin.io.files import PathLike
from wordkin.models.word2vec.options import Architecture, Preset, Window, Word2VecSettings
from wordkin.models.word2vec.training import train_word2vec
from wordkin.text.corpus import Corpus
from wordkin.text.model_input import scan_text
from wordkin.text.options import TOKENIZER, TokenizerName
from wordkin.text.reading.sources import iterate_documents
from wordkin.vectors import matrices
from wordkin.vectors.vectors import Vectors

import_optional("sklearn", "sklearn")
from sklearn.base import BaseEstimator, TransformerMixin  # noqa: E402
from sklearn.utils.validation import check_is_fitted  # noqa: E402

_TRAINING_OPTIONS = (
    "preset",
    "architecture",
    "dim",
    "window",
    "subwords",
    "epochs",
    "seed",
    "threads",
)


class MeanVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Map each text or token list to the mean of its word vectors, or to zeros if it has none.

    The options from `preset` on are passed to `train_word2vec`, where None selects the default.

    Args:
        vectors: Pretrained vectors, or their path. With None, `fit` trains word2vec.
        tokenizer: The tokenizer for training, by default "words". If set, it also applies to
            pretrained `vectors` that have no tokenizer.
        min_count: The minimum corpus frequency of a vocabulary word.
        preset: A named set of training defaults.
        architecture: "cbow" or "skipgram".
        dim: The dimension of the vectors.
        window: The maximum distance between a word and its context, or "document".
        subwords: The minimum and maximum length of character n-grams.
        epochs: The number of passes over the texts.
        seed: The random seed, which makes training deterministic.
        threads: The number of threads for tokenization and training.

    Attributes:
        vectors_: The pretrained or trained vectors, set by `fit`.
    """

    def __init__(
        self,
        vectors: Vectors | PathLike | None = None,
        *,
        tokenizer: TokenizerName | None = None,
        min_count: int | None = None,
        preset: Preset | None = None,
        architecture: Architecture = Word2VecSettings.architecture,
        dim: int | None = None,
        window: Window | None = None,
        subwords: tuple[int, int] | None = None,
        epochs: int | None = None,
        seed: int | None = None,
        threads: int | None = None,
    ) -> None:
        self.vectors, self.tokenizer, self.min_count = vectors, tokenizer, min_count
        self.preset, self.architecture, self.dim, self.window = preset, architecture, dim, window
        self.subwords, self.epochs, self.seed, self.threads = subwords, epochs, seed, threads

    def fit(self, texts: Any, y: object = None) -> Self:
        """Set `vectors_`, by loading `vectors` or by training word2vec.

        Args:
            texts: An iterable of strings or of token lists. Ignored if `vectors` is set.
            y: Ignored.
        """
        if self.vectors is not None:
            self.vectors_ = (
                self.vectors if isinstance(self.vectors, Vectors) else Vectors.load(self.vectors)
            )
            return self
        documents = list(iterate_documents(texts))
        if documents and isinstance(documents[0], str):
            corpus = Corpus.from_texts(
                documents,
                tokenizer=self.tokenizer or TOKENIZER,
                min_count=self.min_count,
                threads=self.threads,
            )
        else:
            corpus = Corpus.from_tokens(documents, min_count=self.min_count)
        self.vectors_ = train_word2vec(
            corpus, **{name: getattr(self, name) for name in _TRAINING_OPTIONS}
        ).vectors
        return self

    def fit_transform(self, texts: Any, y: object = None) -> Floats:
        """Fit the transformer and return the mean vector of each text.

        Args:
            texts: An iterable of strings or of token lists. It may be a one-shot iterator.
            y: Ignored.
        """
        documents = list(texts) if isinstance(texts, Iterator) else texts  # iterated twice
        return self.fit(documents).transform(documents)

    def transform(self, texts: Any) -> Floats:
        """Return a float32 matrix with the mean vector of each text as a row.

        Args:
            texts: An iterable of strings or of token lists.
        """
        check_is_fitted(self)
        vectors, preprocessor = self.vectors_, self.vectors_.preprocessor
        if self.tokenizer and not vectors.tokenizer:
            preprocessor = replace(preprocessor, tokenizer=self.tokenizer, matches_vocabulary=False)
        scan = scan_text(iterate_documents(texts), preprocessor, self.threads)
        rows = vectors.indices(scan.words, -1)
        matrix, has_vector = matrices.to_dense(vectors.matrix[rows]), rows >= 0
        for index in np.flatnonzero(~has_vector).tolist() if vectors.subwords else ():
            with suppress(UnknownWordError):
                matrix[index], has_vector[index] = vectors[scan.words[index]], True
        columns = scan.word_of_id[scan.ids]
        shape = len(scan.offsets) - 1, len(rows)
        counts = csr_array(
            (has_vector[columns].astype(np.float32), columns, scan.offsets), shape=shape
        )
        return np.asarray(counts @ matrix / np.maximum(counts.sum(axis=1), 1)[:, None], np.float32)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the output column names: "meanvectorizer0", "meanvectorizer1" and so on.

        Args:
            input_features: Ignored.
        """
        check_is_fitted(self)
        return np.array([f"meanvectorizer{column}" for column in range(self.vectors_.dim)], object)
