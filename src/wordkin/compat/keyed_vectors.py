"""The query and evaluation methods of gensim's `KeyedVectors`."""

import math
from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np

from wordkin.arrays import Floats
from wordkin.compat.arguments import require_defaults
from wordkin.compat.store import KeyedStore
from wordkin.errors import InputError, UnknownWordError
from wordkin.evaluation import datasets, metrics
from wordkin.io.files import PathLike
from wordkin.text.options import Word
from wordkin.vectors.normalized import compute_cosmul_scores, normalize_vectors
from wordkin.vectors.search import Ranking, find_top_rows
from wordkin.vectors.vectors import Vectors

_DEFAULT_RESTRICT_VOCAB = 300_000  # gensim's default


class KeyedVectors(KeyedStore):
    """A mutable mapping from keys to vectors, with gensim's queries.

    Args:
        vector_size: The dimension of the vectors.
        count: Only 0 is supported; rows are not preallocated.
        dtype: Only float32 is supported.
    """

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: None = None,
    ) -> Ranking | Floats:
        """Return the (key, cosine) pairs nearest to a weighted sum of terms, except its own keys.

        Args:
            positive: A key, a vector, or a list of keys, vectors and (term, weight) pairs. The
                default weight is 1.
            negative: As `positive`, with a default weight of -1.
            topn: The number of results, or None for an array of every candidate's cosine.
            clip_start: The index of the first candidate.
            clip_end: The index after the last candidate.
            restrict_vocab: Search only this many leading keys; overrides the clip range.
            indexer: Only None is supported.
        """
        require_defaults({"indexer": indexer}, indexer=None)
        weighted_terms = [
            term if isinstance(term, tuple | list) else (term, sign)
            for argument, sign in ((positive, 1), (negative, -1))
            for term in _list_terms(argument)
        ]
        terms = [term for term, _ in weighted_terms]
        vectors = self._stack_term_vectors(terms)
        target = normalize_vectors(
            np.array([weight for _, weight in weighted_terms], np.float32) @ vectors
        )
        rows = slice(restrict_vocab) if restrict_vocab else slice(clip_start, clip_end or None)
        cosines = self._get_normalized_matrix().compute_cosines(target)
        return self._rank_keys(cosines, rows, topn, terms)

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Ranking | Floats:
        """Return the (key, score) pairs with the highest 3CosMul score, except the query's keys.

        Args:
            positive: The keys or vectors in the numerator.
            negative: The keys or vectors in the denominator.
            topn: The number of results, or None for an array of every candidate's score.
            restrict_vocab: Search only this many leading keys.
        """
        positive, negative = _list_terms(positive), _list_terms(negative)
        terms = positive + negative
        cosines = self._get_normalized_matrix().compute_cosines(self._stack_term_vectors(terms))
        scores = compute_cosmul_scores(cosines[: len(positive)], cosines[len(positive) :])
        return self._rank_keys(scores, slice(restrict_vocab or None), topn, terms)

    def similar_by_vector(
        self, vector: Any, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Ranking | Floats:
        """Return the (key, cosine) pairs nearest to a vector.

        Args:
            vector: An array of length `vector_size`.
            topn: The number of results, or None for an array of every candidate's cosine.
            restrict_vocab: Search only this many leading keys.
        """
        return self.most_similar([np.asarray(vector)], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(
        self, word: Word, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Ranking | Floats:
        """Return the (key, cosine) pairs nearest to a key.

        Args:
            word: The query key, which is excluded from the ranking.
            topn: The number of results, or None for an array of every candidate's cosine.
            restrict_vocab: Search only this many leading keys.
        """
        return self.most_similar([word], topn=topn, restrict_vocab=restrict_vocab)

    similar_by_key = similar_by_word

    def similarity(self, w1: Word, w2: Word) -> float:
        """Return the cosine similarity of two keys, or 0 if either vector is zero.

        Args:
            w1: The first key.
            w2: The second key.
        """
        first, second = self.get_vector(w1), self.get_vector(w2)
        norm_product = math.sqrt(float(first @ first) * float(second @ second))
        return float(min(max(float(first @ second) / norm_product, -1), 1)) if norm_product else 0.0

    def distance(self, w1: Word, w2: Word) -> float:
        """Return 1 minus the cosine similarity of two keys.

        Args:
            w1: The first key.
            w2: The second key.
        """
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: Iterable[Word], ws2: Iterable[Word]) -> float:
        """Return the cosine similarity of two lists' mean vectors. Unknown keys are skipped.

        Args:
            ws1: The first list of keys.
            ws2: The second list of keys.
        """
        first, second = (
            normalize_vectors(self[self._filter_known_keys(keys)].mean(axis=0))
            for keys in (ws1, ws2)
        )
        return float(first @ second)

    def doesnt_match(self, words: Iterable[Word]) -> Word:
        """Return the key least similar to the mean of all the keys' unit vectors.

        Args:
            words: At least three distinct known keys. Unknown keys are skipped.
        """
        known_keys = self._filter_known_keys(words)
        unique_keys = list(dict.fromkeys(known_keys))
        return Vectors(unique_keys, self[unique_keys]).odd_one_out(known_keys)

    def evaluate_word_analogies(
        self,
        analogies: PathLike,
        restrict_vocab: int = _DEFAULT_RESTRICT_VOCAB,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        **others: Any,
    ) -> tuple[float, list[dict[str, Any]]]:
        """Return the 3CosAdd accuracy, and the correct and incorrect questions of each section.

        Args:
            analogies: A file with four words on each line, under `: section` lines.
            restrict_vocab: Use only this many leading keys.
            case_insensitive: Ignore case; the first of a word's case variants represents them.
            dummy4unknown: Count a question with an unknown word as incorrect; otherwise skip it.
            **others: `similarity_function`, of which only the default is supported.
        """
        require_defaults(others, similarity_function="most_similar")
        questions = datasets.read_questions(analogies, "utf-8")
        masks = metrics.score_questions(
            self.native, questions, "add", restrict_vocab, not case_insensitive, None
        )
        convert_case = str.upper if case_insensitive else str
        sections: list[dict[str, Any]] = []
        for name, group in groupby(
            zip(questions, *masks, strict=True), lambda result: result[0].section
        ):
            sections.append({"section": name, "correct": [], "incorrect": []})
            for question, is_covered, is_correct in group:
                if is_covered or dummy4unknown:
                    sections[-1]["correct" if is_correct else "incorrect"].append(
                        tuple(map(convert_case, question.words))
                    )
        correct, incorrect = (
            [words for section in sections for words in section[outcome]]
            for outcome in ("correct", "incorrect")
        )
        total = {"section": "Total accuracy", "correct": correct, "incorrect": incorrect}
        return len(correct) / max(len(correct) + len(incorrect), 1), [*sections, total]

    def evaluate_word_pairs(
        self,
        pairs: PathLike,
        delimiter: str | None = "\t",
        encoding: str = "utf8",
        restrict_vocab: int = _DEFAULT_RESTRICT_VOCAB,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """Return SciPy's Pearson and Spearman results, and the percentage of uncovered pairs.

        Args:
            pairs: A file with two words and a score on each line.
            delimiter: Ignored; the delimiter is detected from the content.
            encoding: The file's text encoding.
            restrict_vocab: Use only this many leading keys.
            case_insensitive: Ignore case; the first of a word's case variants represents them.
            dummy4unknown: Give a pair with an unknown word a cosine of 0; otherwise skip it.
        """
        from scipy.stats import pearsonr, spearmanr

        dataset = datasets.read_pairs(pairs, encoding)
        cosines = metrics.compute_pair_cosines(
            self.native, dataset, restrict_vocab, not case_insensitive
        )
        is_unknown, human_scores = np.isnan(cosines), np.array([pair.score for pair in dataset])
        if is_unknown.all():
            raise InputError(f"No pair in {pairs} has both words in the vocabulary.")
        is_included = ~is_unknown | dummy4unknown
        samples = human_scores[is_included], np.nan_to_num(cosines[is_included])
        return pearsonr(*samples), spearmanr(*samples), 100 * float(is_unknown.mean())

    def _resolve_key(self, key: Word) -> Word:
        """Return the stored key for `key`, which may be a row index."""
        return self.index_to_key[self.get_index(key)]

    def _filter_known_keys(self, keys: Iterable[Word]) -> list[Word]:
        all_keys = list(keys)
        if not (known_keys := [self._resolve_key(key) for key in all_keys if key in self]):
            if all_keys:
                raise UnknownWordError(all_keys[0], self.index_to_key)
            raise InputError("The list of keys is empty; at least one key is required.")
        return known_keys

    def _stack_term_vectors(self, terms: list[Any]) -> Floats:
        """Return a row for each of `terms`: a key's unit vector, or an array unchanged."""
        if not terms:
            raise InputError("positive and negative are empty; at least one term is required.")
        rows = [
            term if isinstance(term, np.ndarray) else self.get_vector(term, norm=True)
            for term in terms
        ]
        return np.array(rows, np.float32)

    def _rank_keys(
        self, scores: Floats, rows: slice, topn: int | None, terms: list[Any]
    ) -> Ranking | Floats:
        """Return the `topn` keys in `rows` with the highest `scores`, except those in `terms`."""
        if topn is None:
            return scores[rows]
        masked_scores = np.full_like(scores, -np.inf)
        masked_scores[rows] = scores[rows]
        excluded_rows = {self.get_index(term) for term in terms if not isinstance(term, np.ndarray)}
        indices = find_top_rows(masked_scores, topn, excluded_rows) if topn > 0 else []
        return [(self.index_to_key[index], float(masked_scores[index])) for index in indices]


def _list_terms(terms: Any) -> list[Any]:
    """Convert None, a single key or vector, or an iterable of `terms` to a list."""
    if terms is None:
        return []
    is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f"
    return (
        [terms]
        if is_vector or isinstance(terms, str) or not isinstance(terms, Iterable)
        else list(terms)
    )
