"""An n-gram language model, trained by wordkin or loaded from any tool's ARPA file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from wordkin.arrays import Doubles, Floats, Ids, Offsets
from wordkin.errors import InputError, validate_integer, validate_number
from wordkin.io import container
from wordkin.io.files import PathLike
from wordkin.io.schema import StoredFile
from wordkin.io.validation import report_invalid
from wordkin.models.ngram import arpa_reader, arpa_writer, scoring
from wordkin.models.ngram.options import MAX_WORDS, Seed, create_generator, get_output_format
from wordkin.models.ngram.results import Evaluation, RowScores
from wordkin.models.ngram.sentences import build_stream
from wordkin.models.ngram.trie import END, MARKERS, START, UNKNOWN, UNKNOWN_ALIAS, Level
from wordkin.models.ngram.unknown_words import compute_unknown_penalty
from wordkin.models.ngram.validation import decode_levels, decode_metadata, encode_levels
from wordkin.text.model_input import Text, scan_text
from wordkin.text.options import ENCODING, TokenizerName, Word
from wordkin.text.phrases import NO_PHRASES, Phrases
from wordkin.text.preprocessor import Document, TextPreprocessor
from wordkin.text.selection import remap_scan
from wordkin.text.vocabulary import WordList
from wordkin.vectors.search import DEFAULT_TOP_K, Ranking, find_top_words

_KIND = "ngram"

Sentence = Document


class _Stream(NamedTuple):
    ids: Ids
    boundaries: Offsets
    penalized_indices: Offsets
    """Indices into `ids[1:]` of the unknown words, excluding literal <unk> tokens."""


@dataclass(frozen=True, eq=False, repr=False)
class NgramModel:
    """The result of `train_ngram`. An out-of-vocabulary word is mapped to <unk>; in the score of a
    text it gets only a fraction of <unk>'s probability (see `with_unknown_penalty`).

    Args:
        vocabulary: <s>, </s> and <unk>, followed by the words.
        levels: The trie, with one level per order.
        tokenizer: The tokenizer for strings, or None for a model trained on token lists.
        stop_words: The words that are deleted from all input.
        training: The settings, each order's discounts and any notes; empty for another tool's
            model.
        phrases: The phrases that are joined in all input.
        unknown_penalty: Whether the unknown-word penalty applies. None enables it except for
            another tool's model, which must reproduce KenLM's scores.
    """

    vocabulary: WordList
    levels: Sequence[Level]
    tokenizer: TokenizerName | None
    stop_words: frozenset[Word] = frozenset()
    training: dict[str, Any] = field(default_factory=dict)
    phrases: Phrases = NO_PHRASES
    unknown_penalty: bool | None = None

    @cached_property
    def preprocessor(self) -> TextPreprocessor:
        return TextPreprocessor(self.vocabulary, self.tokenizer, self.phrases, self.stop_words)

    def with_unknown_penalty(self, is_enabled: bool) -> Self:
        """Return a copy of this model with the unknown-word penalty enabled or disabled.

        Args:
            is_enabled: If true, an unknown word gets <unk>'s probability divided by the estimated
                number of words that <unk> represents. If false, it gets all of it.
        """
        return replace(self, unknown_penalty=is_enabled)

    @property
    def order(self) -> int:
        return len(self.levels)

    @property
    def ngram_counts(self) -> list[int]:
        """The number of distinct n-grams of each order."""
        return [len(level.words) for level in self.levels]

    def probability(self, word: Word, history: Sentence = (), *, start: bool = True) -> float:
        """Return P(word | history).

        Args:
            word: The predicted word. It must be a single token and not a stop word.
            history: The preceding words, as a string or a list of words.
            start: Whether `history` follows <s>.
        """
        is_text = self.tokenizer and isinstance(word, str)
        words = self.preprocessor.preprocess_document(word if is_text else [word])
        if len(words) != 1:
            raise InputError(
                f"word={word!r} is a stop word or is not a single token; use log_probability for "
                "a sentence."
            )
        if words[0] == MARKERS[START]:
            return 0.0
        word_ids = self.vocabulary.indices(words, UNKNOWN)
        stream = np.concatenate([self._encode_sentence(history, start).ids[:-1], word_ids])
        return scoring.compute_power_of_ten(
            scoring.score_stream(self.levels, stream, start=start, threads=1)[-1]
        )

    def probabilities(self, history: Sentence = (), *, start: bool = True) -> Doubles:
        """Return P(word | history) for each word of `vocabulary`.

        Args:
            history: The preceding words, as a string or a list of words.
            start: Whether `history` follows <s>.
        """
        return scoring.compute_distribution(
            self.levels, self._unigrams, self._encode_history(history, start)
        )

    def predict(
        self, history: Sentence = (), *, k: int = DEFAULT_TOP_K, start: bool = True
    ) -> Ranking:
        """Return the most probable next words, including </s> and <unk>, with their probabilities.

        Args:
            history: The preceding words, as a string or a list of words.
            k: The maximum number of words. Those with probability 0 are omitted.
            start: Whether `history` follows <s>.
        """
        ranking = find_top_words(self.vocabulary, self.probabilities(history, start=start), k)
        return [(word, probability) for word, probability in ranking if probability > 0]

    def generate(
        self, history: Sentence = (), *, max_words: int = MAX_WORDS, seed: Seed = None
    ) -> list[Word]:
        """Sample a continuation of `history` word by word, until </s> is sampled.

        Args:
            history: The start of the sentence, as a string or a list of words.
            max_words: The maximum number of words to return.
            seed: An integer or a NumPy `Generator`; None uses fresh entropy.
        """
        validate_integer("max_words", max_words, 1)
        rng, ids, words = create_generator(seed), self._encode_history(history, start=True), []
        for _ in range(max_words):
            cumulative = scoring.compute_distribution(self.levels, self._unigrams, ids).cumsum()
            ids.append(int(np.searchsorted(cumulative, rng.random() * cumulative[-1], "right")))
            # In another tool's model, every word can have probability 0 after a history.
            if ids[-1] in (END, len(cumulative)):
                break
            words.append(self.vocabulary.words[ids[-1]])
        return words

    def word_log_probabilities(
        self, sentence: Sentence, *, start: bool = True, end: bool = True, base: float = math.e
    ) -> list[tuple[Word, float]]:
        """Return each token after preprocessing, with its conditional log probability.

        Args:
            sentence: A string or a list of words.
            start: Whether a sentence follows <s>; False scores it as a fragment.
            end: Whether to score the final </s>.
            base: The base of the logarithms, from 2 to 10.
        """
        stream = self._encode_sentence(sentence, start and end)
        scores, scale = self._score_stream(stream, start, 1).tolist(), _compute_log_scale(base)
        words = [self.vocabulary.words[word_id or END] for word_id in stream.ids[1:].tolist()]
        pairs = [(word, score * scale) for word, score in zip(words, scores, strict=True)]
        return pairs if end else pairs[:-1]

    def log_probability(
        self, sentence: Sentence, *, start: bool = True, end: bool = True, base: float = math.e
    ) -> float:
        """Return the log probability of a sentence.

        Args:
            sentence: A string or a list of words.
            start: Whether a sentence follows <s>; False scores it as a fragment.
            end: Whether to score the final </s>.
            base: The base of the logarithms, from 2 to 10.
        """
        scores = self.word_log_probabilities(sentence, start=start, end=end, base=base)
        return math.fsum(score for _, score in scores)

    def log_probabilities(
        self,
        text: Text,
        *,
        start: bool = True,
        end: bool = True,
        base: float = math.e,
        encoding: str = ENCODING,
        threads: int | None = None,
    ) -> Doubles:
        """Return the `log_probability` of each row. A blank line is an empty sentence.

        Args:
            text: A path, a `Corpus`, or a list of sentences.
            start: Whether a sentence follows <s>; False scores it as a fragment.
            end: Whether to score the final </s>.
            base: The base of the logarithms, from 2 to 10.
            encoding: The encoding of the files, if `text` is a path.
            threads: The number of threads. Default: all usable cores.
        """
        return self.score_rows(
            text, start=start, end=end, base=base, encoding=encoding, threads=threads
        ).log_probability

    def score_rows(
        self,
        text: Text,
        *,
        start: bool = True,
        end: bool = True,
        base: float = math.e,
        encoding: str = ENCODING,
        threads: int | None = None,
    ) -> RowScores:
        """Return each row's log probability, token count, unknown count and perplexity.

        Args:
            text: A path, a `Corpus`, or a list of sentences. A blank line is an empty sentence.
            start: Whether a sentence follows <s>; False scores it as a fragment.
            end: Whether to score the final </s>.
            base: The base of the logarithms, from 2 to 10.
            encoding: The encoding of the files, if `text` is a path.
            threads: The number of threads. Default: all usable cores.
        """
        scale = _compute_log_scale(base)
        stream = self._encode_text(text, start and end, encoding, threads, keep_blank=True)
        scores, boundaries = self._score_stream(stream, start, threads), stream.boundaries
        if not end:
            scores[boundaries[1:] - 1] = 0
        sums = np.add.reduceat(scores, boundaries[:-1], dtype=np.float64)
        unknown = np.diff(np.searchsorted(np.flatnonzero(stream.ids == UNKNOWN), boundaries))
        tokens = np.diff(boundaries) - (not end)
        with np.errstate(over="ignore", invalid="ignore"):  # infinite, or NaN with no tokens
            return RowScores(sums * scale, tokens, unknown, 10 ** (-sums / tokens))

    def evaluate(
        self, text: Text, *, encoding: str = ENCODING, threads: int | None = None
    ) -> Evaluation:
        """Return the perplexity of `text` with and without unknown words, and its token counts.

        Args:
            text: A path, a `Corpus`, or a list of sentences. A file's blank lines are skipped.
            encoding: The encoding of the files, if `text` is a path.
            threads: The number of threads. Default: all usable cores.
        """
        stream = self._encode_text(text, True, encoding, threads, keep_blank=False)
        if len(stream.ids) == len(stream.boundaries):
            raise InputError("The text has no words, so it has no perplexity.")
        scores = self._score_stream(stream, True, threads)
        known = scores[stream.ids[1:] != UNKNOWN]
        return Evaluation(
            perplexity=scoring.compute_power_of_ten(-scores.mean(dtype=np.float64)),
            perplexity_known=scoring.compute_power_of_ten(-known.mean(dtype=np.float64)),
            tokens=len(scores),
            unknown=len(scores) - len(known),
            sentences=len(stream.boundaries) - 1,
        )

    def perplexity(
        self, text: Text, *, encoding: str = ENCODING, threads: int | None = None
    ) -> float:
        """Return 1 / the geometric mean of the probabilities of the words and sentence ends.

        Args:
            text: A path, a `Corpus`, or a list of sentences. A file's blank lines are skipped.
            encoding: The encoding of the files, if `text` is a path.
            threads: The number of threads. Default: all usable cores.
        """
        return self.evaluate(text, encoding=encoding, threads=threads).perplexity

    @cached_property
    def _unigrams(self) -> Doubles:
        return scoring.compute_powers_of_ten(self.levels[0].log_probabilities)

    @cached_property
    def _log_penalty(self) -> float:
        is_enabled = bool(self.training) if self.unknown_penalty is None else self.unknown_penalty
        return compute_unknown_penalty(self.levels) if is_enabled else 0

    def _score_stream(self, stream: _Stream, start: bool, threads: int | None) -> Floats:
        scores = scoring.score_stream(self.levels, stream.ids, start=start, threads=threads)
        scores[stream.penalized_indices] -= self._log_penalty
        return scores

    def _encode_history(self, history: Sentence, start: bool) -> list[int]:
        return list(self._encode_sentence(history, start).ids[int(not start) : -1].tolist())

    def _encode_sentence(self, sentence: Sentence, allow_markers: bool) -> _Stream:
        ids = self._encode_words(self.preprocessor.preprocess_document(sentence))
        return self._prepare_stream(ids, np.array([0, len(ids)]), allow_markers)

    def _encode_text(
        self,
        text: Text,
        allow_markers: bool,
        encoding: str,
        threads: int | None,
        *,
        keep_blank: bool,
    ) -> _Stream:
        scan = scan_text(text, self.preprocessor, threads, encoding, keep_blank=keep_blank)
        return self._prepare_stream(
            *remap_scan(scan, self._encode_words(scan.words), ()), allow_markers
        )

    def _encode_words(self, words: Sequence[Word]) -> Ids:
        """Return the ids of `words`, with `len(vocabulary)` for an unknown word."""
        ids = self.vocabulary.indices(words, len(self.vocabulary))
        if UNKNOWN_ALIAS in words and UNKNOWN_ALIAS not in self.vocabulary:
            ids[[word == UNKNOWN_ALIAS for word in words]] = UNKNOWN
        return ids

    def _prepare_stream(self, ids: Ids, offsets: Offsets, allow_markers: bool) -> _Stream:
        stream, boundaries = build_stream(ids, offsets, replacement_id=len(self.vocabulary))
        if not allow_markers and len(stream) - len(boundaries) < len(ids):
            raise InputError(
                "The text has <s> or </s>, but start or end is False; remove the markers, or "
                "enable both options."
            )
        unknown = np.flatnonzero(stream == len(self.vocabulary))
        stream[unknown] = UNKNOWN
        return _Stream(stream, boundaries, unknown - 1)

    def save(self, path: PathLike, *, threads: int | None = None) -> None:
        """Write the model to a file.

        Args:
            path: Its suffix selects the format: `.wk` loads without parsing, and other tools read
                `.arpa`.
            threads: The number of threads that format ARPA. Default: all usable cores.
        """
        metadata = {
            "tokenizer": self.tokenizer,
            "phrases": self.phrases.to_stored(),
            "stop_words": sorted(self.stop_words, key=repr),
            "training": self.training,
        }
        if get_output_format(path) == ".arpa":
            arpa_writer.write_arpa(path, self.vocabulary.words, self.levels, metadata, threads)
            return
        arrays = encode_levels(self.levels)
        container.write_container(path, StoredFile(_KIND, self.vocabulary.words, metadata, arrays))

    @classmethod
    def load(cls, path: PathLike, *, threads: int | None = None, mmap: bool = False) -> Self:
        """Load a language model from a file.

        Args:
            path: A `.wk` file, or an ARPA file that may be compressed.
            threads: The number of threads that parse ARPA. Default: all usable cores.
            mmap: Memory-map a `.wk` file instead of copying it, as in `Vectors.load`.
        """
        if container.is_native(path):
            stored = container.read_container(path, _KIND, mmap=mmap)
            with report_invalid(path):
                levels = decode_levels(stored)
                return cls(WordList(stored.words), levels, **decode_metadata(stored.metadata))
        words, levels, metadata = arpa_reader.read_arpa(path, threads)
        return cls(WordList(words), levels, **decode_metadata(metadata))

    def __repr__(self) -> str:
        sizes = f"{len(self.vocabulary):,} words, {sum(self.ngram_counts):,} n-grams"
        return f"<NgramModel of order {self.order}, {sizes}>"


def _compute_log_scale(base: float) -> float:
    """Return the factor that converts a base-10 logarithm to `base`."""
    validate_number("base", base, 2, 10)
    return math.log(10) / math.log(base)
