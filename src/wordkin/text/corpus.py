"""`Corpus`: documents as word ids, the training input of every model."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from wordkin.errors import PACKAGE_PREFIXES, InputError
from wordkin.io.files import PathLike
from wordkin.io.output import write_atomically
from wordkin.text import options
from wordkin.text.documents import Documents
from wordkin.text.joining import find_phrases
from wordkin.text.options import StopWords, Tokenizer, TokenizerName, Word
from wordkin.text.phrases import NO_PHRASES, Phrase, Phrases
from wordkin.text.reading import sources
from wordkin.text.selection import RareTokens, VocabularyOptions, filter_scan, gather_segments
from wordkin.text.sharded import ShardedCorpus
from wordkin.text.streams import insert_separators
from wordkin.text.tokenization.scan import Scan, scan_files, scan_strings, scan_tokens
from wordkin.text.vocabulary import Vocabulary, to_fields

_SAVE_BATCH_DOCUMENTS = 1024  # trades the overhead per write against the size of each string

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents of word ids. Create one with `read`, `from_texts` or `from_tokens`.

    Stop words, words with a count below `min_count` and words ranked below `max_vocabulary` are
    removed, so the tokens around them become adjacent. A document that becomes empty keeps its
    index. Large arrays are memory-mapped temporary files.

    Attributes:
        vocabulary: The retained words and their counts.
        ids: The word ids of all documents, concatenated.
        offsets: The document boundaries: document i is `ids[offsets[i] : offsets[i + 1]]`.
        rare: The tokens that `min_count` and `max_vocabulary` removed; see `with_rare_words`.
        tokenizer: The built-in tokenizer, or None for token lists or a tokenizer function.
        stop_words: The normalized stop words.
        min_count: The value as passed. None means 5, which does not apply to a language model.
        max_vocabulary: The maximum vocabulary size, or None.
        phrases: The word pairs that `with_phrases` joined.
    """

    vocabulary: Vocabulary
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    rare: RareTokens
    tokenizer: TokenizerName | None
    stop_words: frozenset[Word]
    min_count: int | None
    max_vocabulary: int | None
    phrases: Phrases = NO_PHRASES

    @classmethod
    def read(
        cls,
        paths: PathLike | Iterable[PathLike],
        *,
        tokenizer: Tokenizer = options.TOKENIZER,
        min_count: int | None = None,
        max_vocabulary: int | None = None,
        stop_words: StopWords = None,
        encoding: str = options.ENCODING,
        column: str | None = None,
        document: options.DocumentUnit = options.DOCUMENT,
        threads: int | None = None,
    ) -> Self:
        """Read a corpus from text files or from a column of tables.

        Args:
            paths: One or more files or directories, or "-" for standard input.
            tokenizer: "words", "whitespace", or a function from a string to its tokens.
            min_count: Remove words with a lower count. Default: 5.
            max_vocabulary: Keep only this number of the most frequent words.
            stop_words: Words to remove: "english", the path of a file, or an iterable of words.
            encoding: The encoding of files that have no byte order mark.
            column: The column of CSV, TSV, JSON Lines or Parquet files whose cells are documents.
            document: What a document is in plain text: each non-blank "line", or each "file".
            threads: The maximum number of threads. Default: the usable cores.
        """
        files = sources.Files(sources.to_paths(paths), encoding, column, document)
        vocabulary_options = VocabularyOptions(tokenizer, min_count, max_vocabulary, stop_words)
        return cls._from_scan(scan_files(files, tokenizer, threads), vocabulary_options, files.name)

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        *,
        tokenizer: Tokenizer = options.TOKENIZER,
        min_count: int | None = None,
        max_vocabulary: int | None = None,
        stop_words: StopWords = None,
        threads: int | None = None,
    ) -> Self:
        """Build a corpus by tokenizing strings.

        Args:
            texts: An iterable with one string per document, which may be empty or multiline.
            tokenizer: "words", "whitespace", or a function from a string to its tokens.
            min_count: Remove words with a lower count. Default: 5.
            max_vocabulary: Keep only this number of the most frequent words.
            stop_words: Words to remove: "english", the path of a file, or an iterable of words.
            threads: The maximum number of threads. Default: the usable cores.
        """
        vocabulary_options = VocabularyOptions(tokenizer, min_count, max_vocabulary, stop_words)
        return cls._from_scan(scan_strings(texts, tokenizer, threads), vocabulary_options)

    @classmethod
    def from_tokens(
        cls,
        documents: Iterable[Iterable[Word]],
        *,
        min_count: int | None = None,
        max_vocabulary: int | None = None,
        stop_words: StopWords = None,
    ) -> Self:
        """Build a corpus from tokenized documents, without normalizing the tokens.

        Args:
            documents: An iterable with one sequence of strings or integers per document.
            min_count: Remove words with a lower count. Default: 5.
            max_vocabulary: Keep only this number of the most frequent words.
            stop_words: Words to remove: "english", the path of a file, or an iterable of words.
        """
        vocabulary_options = VocabularyOptions(list, min_count, max_vocabulary, stop_words)
        return cls._from_scan(scan_tokens(documents), vocabulary_options)

    @classmethod
    def _from_scan(
        cls, scan: Scan, vocabulary_options: VocabularyOptions, source: str = "The corpus"
    ) -> Self:
        if len(scan.ids) == 0:
            raise sources.create_empty_input_error(source)
        if scan.splits_segmented_words:
            warnings.warn(
                f"{source} has spaces between ideographic words, but tokenizer='words' makes each "
                "character a token; use tokenizer='whitespace' to keep the words.",
                skip_file_prefixes=PACKAGE_PREFIXES,
            )
        stop_words = vocabulary_options.get_stop_words(scan.tokenizer)
        min_count, max_vocabulary = vocabulary_options.min_count, vocabulary_options.max_vocabulary
        filtered = filter_scan(
            scan,
            min_count=vocabulary_options.effective_min_count,
            max_vocabulary=max_vocabulary,
            stop_words=stop_words,
        )
        corpus = cls(*filtered, scan.tokenizer, stop_words, min_count, max_vocabulary)
        _logger.info(
            "Read a corpus of %d documents, %d tokens and %d words",
            len(corpus),
            len(corpus.ids),
            len(corpus.vocabulary),
        )
        return corpus

    @property
    def text(self) -> Documents:
        return Documents(self.ids, self.offsets)

    def with_rare_words(self) -> Self:
        """Return a corpus with the rare words restored and appended to the vocabulary."""
        vocabulary, ids, offsets = self.rare.restore_tokens(self.vocabulary, self.ids, self.offsets)
        no_rare_tokens = RareTokens.from_counts(self.rare.words, 0 * self.rare.counts)
        return replace(self, vocabulary=vocabulary, ids=ids, offsets=offsets, rare=no_rare_tokens)

    def with_phrases(
        self,
        *,
        score: options.PhraseScore = options.PHRASE_SCORE,
        threshold: float | None = None,
        threads: int | None = None,
    ) -> Self:
        """Return a corpus in which collocations are joined into one token, such as new_york.

        A pair must occur at least `min_count` times. A second call finds longer phrases.

        Args:
            score: "npmi" (normalized pointwise mutual information) or "word2vec" (word2phrase).
            threshold: The score that a pair must exceed. Default: 0.5 (npmi) or 100 (word2vec).
            threads: The maximum number of threads. Default: the usable cores.
        """
        threshold = options.resolve_phrase_threshold(score, threshold)
        min_count, unfiltered = self.min_count or options.MIN_COUNT, self.with_rare_words()
        text = unfiltered.vocabulary, unfiltered.ids, unfiltered.offsets
        pairs = find_phrases(*text, score, threshold, min_count, threads)
        if not pairs:
            return self
        new_phrases = tuple(map(Phrase._make, pairs))
        scan = Phrases((new_phrases,)).join_scan(unfiltered.to_scan())
        vocabulary, ids, offsets, rare = filter_scan(
            scan, min_count=min_count, max_vocabulary=self.max_vocabulary, stop_words=()
        )
        phrases = Phrases((*self.phrases.passes, new_phrases), self.stop_words)
        return replace(
            self, vocabulary=vocabulary, ids=ids, offsets=offsets, rare=rare, phrases=phrases
        )

    def save(self, path: PathLike) -> None:
        """Write the tokens, including rare ones, as UTF-8 text with one document per line.

        Args:
            path: The output file.
        """
        unfiltered = self.with_rare_words()
        spellings = to_fields(unfiltered.vocabulary, "text")
        words = np.array([*(f"{word} " for word in spellings), "\n"], object)
        with (
            write_atomically(path) as temporary,
            temporary.open("w", encoding="utf-8", newline="") as file,
        ):
            stream = insert_separators(unfiltered.ids, unfiltered.offsets, len(spellings))[1:]
            ends = np.flatnonzero(stream == len(spellings))
            batch_ends = ends[_SAVE_BATCH_DOCUMENTS - 1 :: _SAVE_BATCH_DOCUMENTS] + 1
            for batch in np.split(stream, batch_ends):
                file.write("".join(words[batch].tolist()).replace(" \n", "\n"))

    def to_scan(self) -> Scan:
        word_of_id = np.arange(len(self.vocabulary), dtype=np.int32)
        return Scan(self.vocabulary.words, word_of_id, self.ids, self.offsets, self.tokenizer)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, index: int) -> list[Word]: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[np.integer | np.bool_]) -> Self: ...
    def __getitem__(self, index: Any) -> list[Word] | Self:
        """Return the words of one document, or a corpus of several documents.

        Args:
            index: An integer for one document. A slice, a list of indices or a boolean mask gives
                a corpus whose documents keep their words, and whose counts are recomputed.
        """
        if isinstance(index, slice) or np.ndim(index):
            return self._select_documents(np.arange(len(self))[index])
        document = range(len(self))[index]
        ids = self.ids[self.offsets[document] : self.offsets[document + 1]]
        return [self.vocabulary.words[word] for word in ids.tolist()]

    def _select_documents(self, indices: NDArray[np.intp]) -> Self:
        scan = self.with_rare_words().to_scan()
        ids, offsets = gather_segments(scan.ids, scan.offsets, indices)
        scan = scan._replace(ids=ids, offsets=offsets)
        if not (scan.ids < len(self.vocabulary)).any():
            raise sources.create_empty_input_error("The selection of documents")
        vocabulary, ids, offsets, rare = filter_scan(
            scan,
            min_count=1,
            max_vocabulary=None,
            stop_words=(),
            candidate_count=len(self.vocabulary),
        )
        return replace(self, vocabulary=vocabulary, ids=ids, offsets=offsets, rare=rare)

    def __iter__(self) -> Iterator[list[Word]]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        sizes = f"{len(self):,} documents, {len(self.ids):,} tokens, {len(self.vocabulary):,} words"
        return f"<Corpus of {sizes}>"


AnyCorpus = Corpus | ShardedCorpus


def require_local_corpus(corpus: AnyCorpus) -> Corpus:
    require_corpus(corpus)
    if isinstance(corpus, ShardedCorpus):
        raise InputError(
            "A ShardedCorpus supports only word2vec and window counts; use Corpus.read."
        )
    return corpus


def require_corpus(corpus: object) -> None:
    if not isinstance(corpus, Corpus | ShardedCorpus):
        raise InputError(
            f"Training requires a Corpus, not a {type(corpus).__name__}; "
            "create one with Corpus.read, Corpus.from_texts or Corpus.from_tokens."
        )
