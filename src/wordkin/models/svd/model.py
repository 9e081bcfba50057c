"""SVD vectors, with document search and fold-in of new text."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from wordkin.arrays import Doubles, Floats
from wordkin.counts.documents import count_documents
from wordkin.counts.factorization import Factors, compute_scales
from wordkin.counts.options import FactorizationOptions
from wordkin.counts.pipeline import CountPipeline, Marginals
from wordkin.counts.weighting import weight_matrix
from wordkin.counts.windows import count_windows
from wordkin.errors import InputError, validate_number
from wordkin.io import container
from wordkin.io.files import PathLike
from wordkin.io.schema import StoredFile, decode_options, encode_options
from wordkin.io.validation import report_invalid
from wordkin.text.corpus import Corpus
from wordkin.text.model_input import Text, encode_tokens, scan_text
from wordkin.text.options import Word
from wordkin.text.preprocessor import Document
from wordkin.text.vocabulary import WordList, parse_integer
from wordkin.vectors.search import DEFAULT_TOP_K, Ranking
from wordkin.vectors.vectors import Vectors

_KIND = "svd"


class SvdVectors(Vectors):
    """The result of `svd`, `pca` and `train_svd`: for X ≈ U S V', the rows of U S^power.

    Args:
        words: The word of each row.
        factors: The factorization, with its row vectors already scaled to U S^power.
        pipeline: The preprocessing, window and weighting that produced X.
        settings: The options of the factorization.
    """

    def __init__(
        self,
        words: Iterable[Word],
        factors: Factors,
        pipeline: CountPipeline,
        settings: FactorizationOptions,
    ) -> None:
        # `Vectors` does not copy a read-only matrix.
        factors.row_vectors.flags.writeable = factors.column_vectors.flags.writeable = False
        super().__init__(words, factors.row_vectors, **pipeline.get_text_options())
        self._factors, self.pipeline, self.settings = factors, pipeline, settings

    @property
    def singular_values(self) -> Doubles:
        """The diagonal of S, in descending order."""
        return self._factors.singular_values

    @property
    def explained_variance(self) -> Doubles:
        """Each component's fraction of the matrix's sum of squares (with PCA, of its variance)."""
        return self.singular_values**2 / self._factors.sum_of_squares

    @cached_property
    def documents(self) -> Vectors:
        """The rows of V S, for the word-document matrix. A document's key is its index."""
        self._require_documents()
        return Vectors(range(len(self._factors.column_vectors)), self._factors.column_vectors)

    def search(self, query: Document, *, k: int = DEFAULT_TOP_K) -> Ranking:
        """Return the indices of the documents most similar to `query`, with their cosines.

        Args:
            query: A string or a list of words. Unknown words are skipped.
            k: The number of documents to return.
        """
        self._require_documents()
        words = self.filter_known_words(self.preprocessor.preprocess_document(query))
        return self.documents.nearest(self.embed([words])[0], k=k)

    def embed(self, documents: Text, *, threads: int | None = None) -> Floats:
        """Return a matrix with a vector per new document, in the space of `self.documents`.

        Args:
            documents: A path, a `Corpus`, or a list of strings or of token lists. Unknown words
                are skipped.
            threads: The number of threads. Default: all usable cores.
        """
        self._require_documents()
        ids, offsets = encode_tokens(
            scan_text(documents, self.preprocessor, threads, keep_blank=True), self
        )
        return self._project_columns(count_documents(ids, offsets, len(self), threads), threads)[0]

    def fold_in(self, text: Text, *, threads: int | None = None) -> Self:
        """Return these vectors, extended with the new words of `text` that have a known context.
        For a word-document matrix, the documents of `text` are appended too.

        Args:
            text: A path, a `Corpus`, or a list of strings or of token lists. A `Corpus` adds only
                the words of its vocabulary.
            threads: The number of threads. Default: all usable cores.
        """
        scan, known_count = scan_text(text, self.preprocessor, threads), len(self)
        candidates = scan.words
        if isinstance(text, Corpus):  # its rare words are not added
            candidates = text.vocabulary.words
            if text.tokenizer and self.preprocessor.has_integer_words:
                candidates = list(dict.fromkeys(parse_integer(str(word)) for word in candidates))
        excluded = self.pipeline.stop_words.union(self.words)
        words = WordList([*self.words, *(word for word in candidates if word not in excluded)])
        ids, offsets = encode_tokens(scan, words)
        columns, marginals = self._factors.column_vectors, self.pipeline.marginals
        if self.pipeline.window:
            counts = count_windows(ids, offsets, len(words), self.pipeline.window, threads)
            rows, new_marginals = self._project_rows(
                counts[known_count:, : len(columns)], columns, marginals, threads
            )
        else:
            counts = count_documents(ids, offsets, len(words), threads)
            new_columns, new_marginals = self._project_columns(counts[:known_count], threads)
            rows, new_marginals = self._project_rows(
                counts[known_count:], new_columns, new_marginals, threads
            )
            columns = np.concatenate([columns, new_columns])
            marginals = marginals._replace(
                columns=np.append(marginals.columns, new_marginals.columns)
            )

        nonzero_rows = np.flatnonzero(rows.any(axis=1))
        scales = self._compute_scales(self.settings.power - 1)
        rows = (rows[nonzero_rows] - self._factors.projected_mean) * scales
        rows = np.concatenate([self.matrix, rows])
        marginals = marginals._replace(
            rows=np.append(marginals.rows, new_marginals.rows[nonzero_rows])
        )
        return type(self)(
            self.words + [words.words[known_count + row] for row in nonzero_rows],
            self._factors._replace(row_vectors=rows, column_vectors=columns),
            replace(self.pipeline, marginals=marginals),
            self.settings,
        )

    def _project_rows(
        self, counts: csr_array, columns: Floats, marginals: Marginals, threads: int | None
    ) -> tuple[Floats, Marginals]:
        """Return x V for each weighted row x of `counts`, and the marginals used. `columns` is
        V S, and `marginals` provides the total and the column marginals."""
        weighted, new_marginals = weight_matrix(
            counts,
            self.pipeline.weighting,
            threads,
            total=marginals.total,
            columns=marginals.columns,
        )
        return weighted @ columns * self._compute_scales(-1), new_marginals

    def _project_columns(self, counts: csr_array, threads: int | None) -> tuple[Floats, Marginals]:
        """Return d' U for each weighted column d of `counts`, and the marginals used."""
        total, rows, _ = self.pipeline.marginals
        weighted, new_marginals = weight_matrix(
            counts, self.pipeline.weighting, threads, total=total, rows=rows
        )
        return weighted.T @ self.matrix * self._compute_scales(-self.settings.power), new_marginals

    def _compute_scales(self, power: float) -> Floats:
        return compute_scales(self.singular_values, power)

    def _require_documents(self) -> None:
        if self.pipeline.window:
            raise InputError(
                "Document vectors require a word-document matrix, but this model has window "
                "counts; train with matrix='document' (--matrix document)."
            )

    @staticmethod
    def load(
        path: PathLike, *, limit: int | None = None, mmap: bool = False, no_header: bool = False
    ) -> SvdVectors:
        """Load an SVD model, including the state for `search`, `embed` and `fold_in`.

        Args:
            path: A `.wk` file written by `save`.
            limit: Must be None. `Vectors.load` can load the first rows as plain vectors.
            mmap: Memory-map the file instead of copying it, as in `Vectors.load`.
            no_header: Ignored; accepted for compatibility with `Vectors.load`.
        """
        if limit is not None:
            raise InputError(f"SvdVectors.load does not support limit={limit}; use Vectors.load.")
        stored = container.read_container(path, _KIND, mmap=mmap)
        with report_invalid(path):
            sum_of_squares, word_count = stored.get_value("sum_of_squares"), len(stored.words)
            rows = stored.get_array("vectors", word_count, None)
            dim = rows.shape[1]
            validate_number("sum_of_squares", sum_of_squares, 0, sys.float_info.max)
            factors = Factors(
                rows,
                stored.get_array("singular_values", dim),
                stored.get_array("column_vectors", None, dim),
                stored.get_array("mean", dim),
                sum_of_squares,
            )
            pipeline = CountPipeline.from_stored(stored, len(factors.column_vectors))
            return SvdVectors(
                stored.words,
                factors,
                pipeline,
                decode_options(FactorizationOptions, stored.get_value("settings")),
            )

    def to_stored(self) -> StoredFile:
        base, (metadata, arrays) = super().to_stored(), self.pipeline.to_stored()
        metadata |= {
            "settings": encode_options(self.settings),
            "sum_of_squares": self._factors.sum_of_squares,
        }
        arrays |= {
            "vectors": self._factors.row_vectors,
            "singular_values": self._factors.singular_values,
            "column_vectors": self._factors.column_vectors,
            "mean": self._factors.projected_mean,
        }
        return StoredFile(_KIND, self.words, {**base.metadata, **metadata}, arrays)
