"""gensim's sentence iterables, and the conversion of its training inputs to a `Corpus`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any

import numpy as np

from wordkin.errors import validate_integer
from wordkin.io.files import PathLike, read_utf8
from wordkin.text.corpus import Corpus
from wordkin.text.options import Word
from wordkin.text.reading.blocks import rechunk_at_delimiters
from wordkin.text.reading.sources import create_empty_input_error
from wordkin.text.selection import RareTokens, select_vocabulary
from wordkin.text.vocabulary import to_words

MAX_SENTENCE_LENGTH = 10_000  # gensim's default


@dataclass
class LineSentence:
    """An iterable of the whitespace-separated tokens on each line of a UTF-8 file.

    Args:
        source: A path, or a seekable file object.
        max_sentence_length: A line with more tokens is split into sentences of this length.
        limit: Read only this many leading lines.
    """

    source: PathLike | IO[Any]
    max_sentence_length: int = MAX_SENTENCE_LENGTH
    limit: int | None = None

    def __iter__(self) -> Iterator[list[str]]:
        for line in islice(self._read_lines(), self.limit):
            yield from _split_sentence(
                (line if isinstance(line, str) else line.decode()).split(), self.max_sentence_length
            )

    def _read_lines(self) -> Iterator[Any]:
        if isinstance(self.source, str | os.PathLike):
            for block in rechunk_at_delimiters(read_utf8(self.source), b"\n"):
                yield from block.splitlines()
        else:
            self.source.seek(0)
            yield from chain(self.source)  # chain keeps the file open when the generator closes


@dataclass
class Text8Corpus:
    """An iterable of fixed-length token lists from a UTF-8 file, ignoring line breaks.

    Args:
        fname: The file's path.
        max_sentence_length: The number of tokens in each list but the last.
    """

    fname: PathLike
    max_sentence_length: int = MAX_SENTENCE_LENGTH

    def __iter__(self) -> Iterator[list[str]]:
        blocks = rechunk_at_delimiters(read_utf8(self.fname))
        return _split_sentence(
            (word for block in blocks for word in block.decode().split()), self.max_sentence_length
        )


def _split_sentence(words: Iterable[str], max_length: int) -> Iterator[list[str]]:
    iterator = iter(words)
    return iter(lambda: list(islice(iterator, max_length)), [])


def build_corpus_from_counts(
    word_counts: Mapping[Word, int], min_count: int, max_vocabulary: int | None
) -> Corpus:
    """Return a corpus with the vocabulary of `word_counts` and no documents."""
    if not word_counts:
        raise create_empty_input_error("word_freq")
    for word, count in word_counts.items():
        validate_integer(f"The count of {word!r}", count, 0)
    words, counts = to_words(word_counts), np.fromiter(word_counts.values(), np.int64)
    vocabulary = select_vocabulary(words, counts, min_count, max_vocabulary)[0]
    ids, offsets = np.empty(0, np.int32), np.zeros(1, np.int64)
    rare_tokens = RareTokens.from_counts(words, counts)
    return Corpus(
        vocabulary, ids, offsets, rare_tokens, None, frozenset(), min_count, max_vocabulary
    )


def build_corpus(
    sentences: Iterable[Iterable[Word]] | None,
    corpus_file: PathLike | None,
    threads: int,
    **corpus_options: Any,
) -> Corpus:
    """Return the corpus of `sentences` or `corpus_file`. A `LineSentence` or `Text8Corpus` with
    default arguments is read directly from its path, which is much faster than iterating it."""
    if (sentences is None) == (corpus_file is None):
        raise TypeError("Exactly one of sentences and corpus_file is required.")
    # The default max_sentence_length reflects a limit of gensim's trainer that wordkin lacks.
    if isinstance(sentences, Text8Corpus) and sentences == Text8Corpus(sentences.fname):
        corpus_file, corpus_options["document"] = sentences.fname, "file"
    elif isinstance(sentences, LineSentence) and sentences == LineSentence(sentences.source):
        corpus_file = sentences.source if isinstance(sentences.source, str | os.PathLike) else None
    if corpus_file is not None:
        return Corpus.read(corpus_file, tokenizer="whitespace", threads=threads, **corpus_options)
    return Corpus.from_tokens(sentences if sentences is not None else (), **corpus_options)
