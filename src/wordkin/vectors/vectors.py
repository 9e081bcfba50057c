"""`Vectors`: an immutable embedding matrix with its words, queries and conversions."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from wordkin.arrays import Floats
from wordkin.errors import (
    InputError,
    RepeatedWordError,
    UnknownWordError,
    validate_choice,
    validate_integer,
)
from wordkin.io import container
from wordkin.io.files import PathLike
from wordkin.io.schema import StoredFile
from wordkin.io.validation import report_invalid
from wordkin.limits import require_blas_buffers
from wordkin.text.options import TokenizerName, Word
from wordkin.text.phrases import NO_PHRASES, Phrases
from wordkin.text.preprocessor import Document, TextPreprocessor
from wordkin.text.vocabulary import WordList, to_word_list, to_words
from wordkin.vectors import formats, matrices
from wordkin.vectors.clustering import cluster_rows
from wordkin.vectors.neighbours import Neighbours, find_neighbours
from wordkin.vectors.normalized import (
    AnalogyMethod,
    NormalizedMatrix,
    compute_analogy_scores,
    normalize_vectors,
)
from wordkin.vectors.queries import Query, parse_query, validate_query_vector
from wordkin.vectors.search import DEFAULT_TOP_K, Ranking, RowIndices, find_top_words
from wordkin.vectors.subwords import Subwords

if TYPE_CHECKING:
    from pandas import DataFrame


class Vectors(WordList):
    """Word vectors. Similarity is the cosine, which is defined as 0 for a zero vector.

    Args:
        words: Distinct strings or integers.
        matrix: Row i is the vector of `words[i]`. It is copied unless it is read-only float32.
            A SciPy sparse matrix stays sparse.
        tokenizer: The tokenizer of the training corpus, if known.
        phrases: The phrases that were joined in the training corpus.
        subwords: Character n-gram vectors, which give out-of-vocabulary words a vector.
        stop_words: The words that were removed from the training corpus.
        has_custom_tokens: Whether the user tokenized the corpus, so text must be a token list.
    """

    stop_words: frozenset[Word] = frozenset()
    has_custom_tokens = False

    def __init__(
        self,
        words: Iterable[Word],
        matrix: ArrayLike,
        *,
        tokenizer: TokenizerName | None = None,
        phrases: Phrases = NO_PHRASES,
        subwords: Subwords | None = None,
        stop_words: Iterable[Word] = (),
        has_custom_tokens: bool = False,
    ) -> None:
        super().__init__(words)
        # The row lengths are cached, so the matrix must be immutable.
        self.matrix = matrices.to_read_only(matrix)
        self.tokenizer, self.phrases, self.subwords = tokenizer, phrases, subwords
        self.stop_words, self.has_custom_tokens = frozenset(stop_words), has_custom_tokens
        if self.matrix.ndim != 2 or self.matrix.shape[0] != len(self) or 0 in self.matrix.shape:
            raise InputError(
                f"matrix must be non-empty with a row for each of the {len(self):,} words, "
                f"but its shape is {self.matrix.shape}."
            )

    @staticmethod
    def load(
        path: PathLike, *, limit: int | None = None, mmap: bool = False, no_header: bool = False
    ) -> "Vectors":
        """Load vectors, detecting the format and the compression from the content.

        Args:
            path: A file or a pipe.
            limit: The maximum number of vectors, read from the start of the file.
            mmap: Memory-map a `.wk` file, which then must not be overwritten in place.
            no_header: Read every line as a word and its vector, even if the word is numeric.
        """
        if limit is not None:
            validate_integer("limit", limit, 1)
        content = formats.read_vector_file(
            path, limit, *formats.VECTOR_KINDS, mmap=mmap, no_header=no_header
        )
        if isinstance(content, StoredFile):
            with report_invalid(path):
                vectors = Vectors.from_stored(content, limit)
            if not mmap and len(vectors) < len(content.words):  # a view would retain all rows
                vectors.matrix = matrices.to_read_only(vectors.matrix.copy())
            return vectors
        content.matrix.flags.writeable = False
        try:
            return Vectors(content.words, content.matrix, subwords=content.subwords)
        except RepeatedWordError:
            return Vectors(*content.drop_duplicates(path)[1:3], subwords=content.subwords)

    def save(self, path: PathLike, *, format: formats.Format | None = None) -> None:
        """Write the vectors to a file.

        Args:
            path: Its suffix selects the format: `.wk`, `.bin` (word2vec binary), `.vec` or `.txt`
                (word2vec text), `.parquet`, or `.tsv` (the TensorBoard Projector's two files).
            format: Overrides the suffix: "native", "binary", "text", "glove", "parquet" or
                "projector".
        """
        format = formats.resolve_output_format(path, format)
        if format == "native":
            container.write_container(path, self.to_stored())
            return
        matrix = matrices.to_dense(self.matrix)
        matrices.require_finite_rows(self.words, matrix, "The matrix")
        formats.export_vectors(path, self.words, matrix, format)

    @staticmethod
    def from_gensim(keyed_vectors: Any) -> "Vectors":
        """Create vectors from gensim's.

        Args:
            keyed_vectors: A gensim `KeyedVectors`, such as `model.wv`.
        """
        return Vectors(keyed_vectors.index_to_key, keyed_vectors.vectors)

    def to_gensim(self) -> Any:
        """Return a copy as gensim's `KeyedVectors`."""
        from gensim.models import KeyedVectors

        keyed_vectors = KeyedVectors(self.dim)
        keyed_vectors.add_vectors(self.words, matrices.to_dense(self.matrix))
        return keyed_vectors

    @staticmethod
    def from_frame(frame: "DataFrame") -> "Vectors":
        """Create vectors from a pandas DataFrame.

        Args:
            frame: Indexed by word. All columns must be numeric, without missing values.
        """
        for name, dtype in frame.dtypes.items():
            if dtype.kind not in "fiub":
                raise InputError(f"The column {name!r} is not numeric; set the words as the index.")
        for word in frame.index[frame.isna().any(axis=1)]:
            raise InputError(f"The row of {word!r} has a missing value; drop or fill it.")
        return Vectors(frame.index, frame.to_numpy(np.float32, copy=True))

    def to_frame(self) -> "DataFrame":
        """Return a copy as a pandas DataFrame indexed by word."""
        from pandas import DataFrame, Index

        return DataFrame(matrices.to_dense(self.matrix), Index(self.words, name="word"), copy=True)

    def __sklearn_clone__(self) -> Self:
        return self  # immutable, so a grid search needs no copy

    @staticmethod
    def from_stored(stored: StoredFile, limit: int | None = None) -> "Vectors":
        matrix = matrices.decode_matrix(stored)
        if limit is not None and limit < len(stored.words):
            matrix = matrix[:limit]
        tokenizer = stored.get_value("tokenizer")
        return Vectors(
            WordList.from_unique_words(stored.words[:limit]),
            matrix,
            tokenizer=tokenizer,
            stop_words=stored.get_value("stop_words"),
            has_custom_tokens=tokenizer is None and stored.get_value("has_custom_tokens"),
            phrases=Phrases.from_stored(stored.get_value("phrases")),
            subwords=Subwords.from_stored(stored, matrix.shape[1]),
        )

    def to_stored(self) -> StoredFile:
        metadata = {
            "tokenizer": self.tokenizer,
            "phrases": self.phrases.to_stored(),
            "stop_words": sorted(self.stop_words, key=repr),
            "has_custom_tokens": self.has_custom_tokens,
        }
        arrays = matrices.to_arrays(self.matrix) | (
            self.subwords.to_arrays() if self.subwords else {}
        )
        return StoredFile("vectors", self.words, metadata, arrays)

    @property
    def dim(self) -> int:
        """The number of dimensions."""
        return int(self.matrix.shape[1])

    @cached_property
    def normalized_matrix(self) -> NormalizedMatrix:
        require_blas_buffers()
        lengths = matrices.compute_row_lengths(self.matrix)
        matrices.require_finite_rows(self.words, lengths[:, None], "The matrix")
        inverse_lengths = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
        return NormalizedMatrix(self.matrix, inverse_lengths)

    @cached_property
    def preprocessor(self) -> TextPreprocessor:
        is_external = self.tokenizer is None and not self.has_custom_tokens
        vocabulary = self.share_words()  # a reference cycle would delay freeing the matrix
        return TextPreprocessor(
            vocabulary, self.tokenizer, self.phrases, self.stop_words, is_external
        )

    def __getitem__(self, word: Word | Iterable[Word]) -> Floats:
        """Return the vector of `word` or, for a list of words, a matrix with a row for each."""
        if not isinstance(word, str | int):
            if isinstance(word, slice):
                raise InputError("An integer is a word, not a row index; slice vectors.matrix.")
            if isinstance(word, Iterable):
                rows = [self[item] for item in to_words(word)]
                return np.array(rows, np.float32).reshape(-1, self.dim)
        vector = None if word in self else self._compute_subword_vector(word)
        return matrices.get_row(self.matrix, self.index(word)) if vector is None else vector

    def __repr__(self) -> str:
        return f"<Vectors of {len(self):,} words, {self.dim} dimensions>"

    def similarity(self, first: Query, second: Query) -> float:
        """Return the cosine similarity of two queries.

        Args:
            first: A word, a vector of floats, or a list of either, whose unit vectors are summed.
            second: The other query, in the same forms.
        """
        a, b = (self._combine_terms(parse_query(query), []) for query in (first, second))
        return min(max(float(a @ b), -1.0), 1.0)

    def nearest(
        self,
        query: Query,
        *,
        minus: Query = (),
        k: int = DEFAULT_TOP_K,
        among: Iterable[Word] | None = None,
    ) -> Ranking:
        """Return the most similar words as (word, cosine) pairs, excluding the query's words.

        Args:
            query: A word, a vector of floats, or a list of either, whose unit vectors are summed.
            minus: Words or vectors whose unit vectors are subtracted from that sum.
            k: The maximum number of results.
            among: The candidate words, by default all. Unknown words are skipped.
        """
        positive, negative = parse_query(query), parse_query(minus)
        query_vector = self._combine_terms(positive, negative)
        query_words = [term for term in positive + negative if not isinstance(term, np.ndarray)]
        ranking = self._rank_words(
            self.normalized_matrix.compute_cosines(query_vector), k, query_words, among
        )
        return [(word, min(max(cosine, -1.0), 1.0)) for word, cosine in ranking]

    def analogy(
        self,
        a: Word,
        b: Word,
        c: Word,
        *,
        k: int = DEFAULT_TOP_K,
        method: AnalogyMethod = "add",
        among: Iterable[Word] | None = None,
    ) -> Ranking:
        """Solve "a is to b as c is to x". Return (x, score) pairs, excluding `a`, `b` and `c`.

        Args:
            a: The first word of the example pair, such as "man".
            b: The second word of the example pair, such as "king".
            c: The first word of the pair to complete, such as "woman".
            k: The maximum number of results.
            method: "add" (3CosAdd) scores x by its cosine with b - a + c, and "mul" (3CosMul) by
                s(x, b) * s(x, c) / s(x, a), where s = (1 + cosine) / 2.
            among: The candidate words, by default all. Unknown words are skipped.
        """
        validate_choice("method", method, get_args(AnalogyMethod))
        if method == "add":
            return self.nearest([b, c], minus=[a], k=k, among=among)
        unit_vectors = np.array([*map(self._normalize_term, to_words([a, b, c]))])
        cosines = self.normalized_matrix.compute_cosines(unit_vectors)
        [scores] = compute_analogy_scores(cosines, np.array([[0, 1, 2]]), method)
        return self._rank_words(scores, k, [a, b, c], among)

    def nearest_many(
        self,
        words: Iterable[Word] | None = None,
        *,
        k: int = DEFAULT_TOP_K,
        among: Iterable[Word] | None = None,
        threads: int | None = None,
    ) -> Neighbours:
        """Return `nearest` for many words, in batches that are much faster than a loop.

        Args:
            words: The query words, by default all.
            k: The maximum number of neighbours per word.
            among: The candidate words, by default all. Unknown words are skipped.
            threads: The number of threads, by default one per available core.
        """
        validate_integer("k", k, 1)
        query_rows = np.arange(len(self)) if words is None else self.rows_of(words)
        candidate_rows = None if among is None else self._find_candidates(among)
        return find_neighbours(
            self.words, self.normalized_matrix, query_rows, candidate_rows, k, threads
        )

    def odd_one_out(self, words: Iterable[Word]) -> Word:
        """Return the word that is least similar to the mean of the words' unit vectors.

        Args:
            words: At least 3 distinct words.
        """
        candidates = to_word_list(words)
        if (count := len(set(candidates))) < 3:
            raise InputError(f"odd_one_out requires at least 3 distinct words, but got {count}.")
        unit_vectors = np.array([*map(self._normalize_term, candidates)])
        return candidates[np.argmin(unit_vectors @ unit_vectors.sum(axis=0))]

    def mean_vector(self, text: Document) -> Floats:
        """Return the mean vector of a text, skipping words that have no vector.

        Args:
            text: A string or a list of tokens. It is preprocessed as the training corpus was.
        """
        words = self.filter_known_words(self.preprocessor.preprocess_document(text))
        rows = self.rows_of(word for word in words if word in self)
        subword_sum = sum(self[word] for word in words if word not in self)
        return np.asarray((self.matrix[rows].sum(axis=0) + subword_sum) / len(words), np.float32)

    def word_classes(self, k: int, *, seed: int = 0, threads: int | None = None) -> dict[Word, int]:
        """Cluster the words by spherical k-means. Return each word's class, numbered from 0.

        Args:
            k: The maximum number of classes, from 1 to the number of words.
            seed: The seed of the centroid initialization.
            threads: The number of threads, by default one per available core.
        """
        validate_integer("k", k, 1, len(self))
        validate_integer("seed", seed, 0)
        labels = cluster_rows(self.normalized_matrix, k, seed, threads)
        return dict(zip(self.words, labels.tolist(), strict=True))

    def rows_of(self, words: Iterable[Word]) -> RowIndices:
        """Return each word's row index in `matrix`.

        Args:
            words: Words in the vocabulary. Any other raises `UnknownWordError`.
        """
        return np.fromiter(map(self.index, to_word_list(words)), np.intp)

    def filter_known_words(self, words: list[Word]) -> list[Word]:
        """Return the `words` that have a row or a subword vector. Raise if there are none."""
        if not words:
            raise InputError("The text has no words; at least one is required.")
        known_words = [
            word for word in words if word in self or self._compute_subword_vector(word) is not None
        ]
        if not known_words:
            raise UnknownWordError(words[0], self.words)
        return known_words

    def _compute_subword_vector(self, word: Word) -> Floats | None:
        if self.subwords and isinstance(word, str):
            return self.subwords.compute_vector(word)
        return None

    def _find_candidates(self, among: Iterable[Word]) -> RowIndices:
        """Return the sorted rows of the known words in `among`. Raise if all are unknown."""
        words = to_word_list(among)
        rows = self.indices(words, -1)
        if words and rows.max() < 0:
            raise UnknownWordError(words[0], self.words)
        self.preprocessor.validate_spellings(words[index] for index in np.flatnonzero(rows < 0))
        return np.unique(rows[rows >= 0]).astype(np.intp)

    def _combine_terms(self, positive: list[Any], negative: list[Any]) -> Floats:
        """Return the normalized sum of the unit vectors of `positive` minus those of `negative`."""
        vectors = [self._normalize_term(term) for term in positive]
        vectors += [-self._normalize_term(term) for term in negative]
        if not vectors:
            raise InputError("The query has no words; at least one is required.")
        return vectors[0] if len(vectors) == 1 else normalize_vectors(np.sum(vectors, axis=0))

    def _normalize_term(self, term: Word | Floats) -> Floats:
        if not isinstance(term, np.ndarray):
            if term in self:
                return np.asarray(
                    self[term] * self.normalized_matrix.inverse_lengths[self.index(term)]
                )
            term = self[term]
        validate_query_vector(term, self.dim)
        return normalize_vectors(term).astype(np.float32)

    def _rank_words(
        self, scores: Floats, k: int, excluded: list[Word], among: Iterable[Word] | None
    ) -> Ranking:
        if among is not None:
            rows = self._find_candidates(among)
            all_scores, scores = scores, np.full_like(scores, -np.inf)
            scores[rows] = all_scores[rows]
        return find_top_words(self, scores, k, [word for word in excluded if word in self])
