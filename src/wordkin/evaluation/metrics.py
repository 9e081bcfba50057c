"""Analogy accuracy and word similarity correlation, each with its vocabulary coverage."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import repeat
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from wordkin.errors import validate_choice, validate_integer
from wordkin.evaluation.datasets import Pair, Question, read_pairs, read_questions
from wordkin.io.files import PathLike
from wordkin.text.options import ENCODING, Word
from wordkin.text.tokenization.characters import normalize_tokens
from wordkin.vectors.normalized import AnalogyMethod, NormalizedMatrix, compute_analogy_scores
from wordkin.vectors.search import RowIndices, TileScorer, find_top_rows_batched
from wordkin.vectors.vectors import Vectors

DEFAULT_RESTRICT = 30_000  # the vocabulary limit of word2vec.c's evaluation protocol

# Candidates retrieved in addition to a question's 3 words, whose case variants can also rank first.
_EXTRA_CANDIDATES = 5
_Z_95 = 1.959964  # the 0.975 quantile of the standard normal distribution


@dataclass(frozen=True)
class AnalogyScore:
    """The result of `evaluate_analogies`.

    Args:
        correct: The number of questions answered correctly.
        covered: The number of questions with all four words in the restricted vocabulary.
        total: The number of questions.
        sections: The score of each named section.
    """

    correct: int
    covered: int
    total: int
    sections: dict[str, AnalogyScore] = field(default_factory=dict, repr=False)

    @property
    def accuracy(self) -> float | None:
        """`correct / covered`, or None if no question is covered."""
        return self.correct / self.covered if self.covered else None

    @property
    def coverage(self) -> float:
        """The fraction of `total` that is `covered`."""
        return self.covered / max(self.total, 1)


@dataclass(frozen=True)
class SimilarityScore:
    """The result of `evaluate_similarity`.

    A correlation is None if fewer than two pairs are covered, or if their cosines or human scores
    are constant.

    Args:
        spearman: The rank correlation of the cosines with the human scores.
        interval: The 95% confidence interval of `spearman`.
        pearson: The linear correlation of the cosines with the human scores.
        covered: The number of pairs with both words in the vocabulary.
        total: The number of pairs.
    """

    spearman: float | None
    interval: tuple[float, float] | None
    pearson: float | None
    covered: int
    total: int

    @property
    def coverage(self) -> float:
        """The fraction of `total` that is `covered`."""
        return self.covered / max(self.total, 1)


def evaluate_analogies(
    vectors: Vectors,
    path: PathLike,
    *,
    method: AnalogyMethod = "add",
    restrict: int = DEFAULT_RESTRICT,
    case_sensitive: bool = False,
    encoding: str = ENCODING,
    threads: int | None = None,
) -> AnalogyScore:
    """Return the accuracy and coverage of vectors on an analogy dataset.

    Args:
        vectors: The vectors to evaluate.
        path: A file with four words on each line under `: section` lines, or a table with a header.
        method: "add" for 3CosAdd, or "mul" for 3CosMul.
        restrict: Use only this many leading words of `vectors`; 0 uses all.
        case_sensitive: Match case. Otherwise the first of a word's case variants represents them.
        encoding: The file's text encoding.
        threads: The number of threads, by default one for each available core.
    """
    validate_choice("method", method, get_args(AnalogyMethod))
    validate_integer("restrict", restrict, 0)
    questions = read_questions(path, encoding)
    covered, correct = score_questions(
        vectors, questions, method, restrict, case_sensitive, threads
    )
    section_indices = defaultdict(list)
    for index, question in enumerate(questions):
        section_indices[question.section].append(index)
    sections = {
        name: AnalogyScore(int(correct[indices].sum()), int(covered[indices].sum()), len(indices))
        for name, indices in section_indices.items()
        if name
    }
    return AnalogyScore(int(correct.sum()), int(covered.sum()), len(questions), sections)


def score_questions(
    vectors: Vectors,
    questions: list[Question],
    method: AnalogyMethod,
    restrict: int,
    case_sensitive: bool,
    threads: int | None,
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return two masks over `questions`: all four words are among the first `restrict` (0 for
    all), and the predicted word is the expected one."""
    words = vectors.words[: restrict or None]
    lookup = _WordLookup(words, case_sensitive)
    question_words = (word for question in questions for word in question.words)
    rows = lookup.find_rows(question_words).reshape(-1, 4)
    covered = rows.min(axis=1) >= 0
    query_rows, expected_rows = rows[covered, :3], rows[covered, 3]
    candidates = vectors.normalized_matrix.select_rows(slice(len(words)))
    answers = lookup.find_rows(words)[_find_top_answers(candidates, query_rows, method, threads)]
    is_eligible = (answers[:, :, None] != query_rows[:, None, :]).all(axis=2)
    first_eligible = np.arange(len(answers)), is_eligible.argmax(axis=1)
    correct = covered.copy()
    correct[covered] = is_eligible[first_eligible] & (answers[first_eligible] == expected_rows)
    return covered, correct


def _find_top_answers(
    candidates: NormalizedMatrix, query_rows: RowIndices, method: AnalogyMethod, threads: int | None
) -> RowIndices:
    def build_scorer(batch: slice) -> TileScorer:
        # Words repeat across questions, so compute the cosines of each unique word once.
        unique_rows, questions = np.unique(query_rows[batch], return_inverse=True)
        unit_vectors = candidates[unique_rows]
        return lambda tile: compute_analogy_scores(
            np.ascontiguousarray(candidates.compute_cosines(unit_vectors, tile)), questions, method
        )

    word_count, dim = candidates.matrix.shape
    return find_top_rows_batched(
        build_scorer, (len(query_rows), word_count, dim), 3 + _EXTRA_CANDIDATES, threads
    )[0]


def evaluate_similarity(
    vectors: Vectors, path: PathLike, *, case_sensitive: bool = False, encoding: str = ENCODING
) -> SimilarityScore:
    """Return the correlation of cosine similarities with the human scores of word pairs.

    Args:
        vectors: The vectors to evaluate.
        path: A file with two words and a score on each line, or a table with a header.
        case_sensitive: Match case. Otherwise the first of a word's case variants represents them.
        encoding: The file's text encoding.
    """
    pairs = read_pairs(path, encoding)
    cosines = compute_pair_cosines(vectors, pairs, 0, case_sensitive)
    covered = ~np.isnan(cosines)
    human_scores, cosines = np.array([pair.score for pair in pairs])[covered], cosines[covered]
    spearman = _compute_correlation(_compute_ranks(human_scores), _compute_ranks(cosines))
    interval = None if spearman is None else _compute_confidence_interval(spearman, len(cosines))
    pearson = _compute_correlation(human_scores, cosines)
    return SimilarityScore(spearman, interval, pearson, len(cosines), len(pairs))


def compute_pair_cosines(
    vectors: Vectors, pairs: list[Pair], restrict: int, case_sensitive: bool
) -> NDArray[np.float64]:
    """Return each pair's cosine, or NaN if a word is not among the first `restrict` (0 for all)."""
    lookup, words = _WordLookup(vectors.words[: restrict or None], case_sensitive), vectors.words
    rows = lookup.find_rows(word for pair in pairs for word in pair[:2]).reshape(-1, 2).tolist()
    return np.array(
        [vectors.similarity(words[a], words[b]) if min(a, b) >= 0 else np.nan for a, b in rows]
    )


class _WordLookup:
    """Maps normalized words to rows. Words with equal normalized forms map to the first row."""

    def __init__(self, words: list[Word], case_sensitive: bool) -> None:
        # Normalize as the `words` tokenizer does: `str.casefold` would merge "maße" and "masse".
        lowercase = partial(normalize_tokens, tokenizer="words")
        self._normalizer = partial(unicodedata.normalize, "NFC") if case_sensitive else lowercase
        normalized_words = map(self._normalizer, map(str, reversed(words)))
        self._rows = dict(zip(normalized_words, reversed(range(len(words))), strict=True))

    def find_rows(self, words: Iterable[Word]) -> RowIndices:
        """Return the row of each of `words`, or -1 if it is unknown."""
        normalized_words = map(self._normalizer, map(str, words))
        return np.fromiter(map(self._rows.get, normalized_words, repeat(-1)), np.intp)


def _compute_ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the 1-based ranks of `values`; ties get the mean of their ranks."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[inverse])


def _compute_correlation(x: NDArray[np.float64], y: NDArray[np.float64]) -> float | None:
    if len(x) < 2 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return None
    return float(np.corrcoef(x, y)[0, 1])


def _compute_confidence_interval(spearman: float, pair_count: int) -> tuple[float, float]:
    """Return the 95% interval of `spearman`, by Fisher's transformation with Bonett and Wright's
    variance (1 + r² / 2) / (pair_count - 3)."""
    if pair_count <= 3:
        return -1.0, 1.0
    # Clamp |r| to its value after one adjacent swap; at |r| = 1 the interval has zero width.
    max_correlation = 1 - 12 / (pair_count**3 - pair_count)
    centre = math.atanh(min(max(spearman, -max_correlation), max_correlation))
    margin = _Z_95 * math.sqrt((1 + spearman**2 / 2) / (pair_count - 3))
    return min(math.tanh(centre - margin), spearman), max(math.tanh(centre + margin), spearman)
