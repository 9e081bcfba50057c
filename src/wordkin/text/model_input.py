"""Batches of documents for a trained model, preprocessed like its training corpus."""

import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, count, islice

import numpy as np

from wordkin.arrays import Ids, Offsets
from wordkin.errors import InputError
from wordkin.io.files import PathLike
from wordkin.text.corpus import Corpus
from wordkin.text.options import ENCODING, Word
from wordkin.text.preprocessor import TextPreprocessor
from wordkin.text.reading.sources import Files, iterate_documents
from wordkin.text.selection import DROPPED, gather_segments, remap_scan
from wordkin.text.sharded import ShardedCorpus
from wordkin.text.tokenization.scan import Scan, scan_files, scan_strings, scan_tokens
from wordkin.text.vocabulary import WordList, parse_integer

Text = PathLike | Files | Corpus | Iterable[PathLike] | Iterable[Iterable[Word]]
"""A path or a list of `Path`s, a corpus, or documents as strings or as lists of words."""


def scan_text(
    text: Text,
    preprocessor: TextPreprocessor,
    threads: int | None,
    encoding: str = ENCODING,
    *,
    keep_blank: bool = False,
) -> Scan:
    """Scan and preprocess `text`. With `keep_blank`, blank lines and cells are documents too, so
    that results align with the rows of a file."""
    if isinstance(text, ShardedCorpus):
        raise InputError("Only a new model can be trained on a ShardedCorpus; pass its paths.")
    if isinstance(text, Corpus):
        scan = _scan_corpus(text, preprocessor)
    elif files := _convert_to_files(text, encoding):
        scan = _scan_files(replace(files, keep_blank=keep_blank), preprocessor, threads)
    else:
        assert isinstance(text, Iterable)
        scan = _scan_documents(text, preprocessor, threads)
    if scan.tokenizer and preprocessor.matches_vocabulary:
        scan = _replace_words(scan, preprocessor.matcher.match_fields(list(map(str, scan.words))))
    elif scan.tokenizer and preprocessor.has_integer_words:
        scan = _replace_words(scan, [[parse_integer(str(word))] for word in scan.words])
    if stop_words := preprocessor.stop_words:
        word_of_id = np.arange(len(scan.words), dtype=np.int32)
        ids, offsets = remap_scan(scan, word_of_id.copy(), stop_words)
        scan = scan._replace(word_of_id=word_of_id, ids=ids, offsets=offsets)
    is_joined = isinstance(text, Corpus) and text.phrases
    return scan if is_joined else preprocessor.phrases.join_scan(scan)


def encode_tokens(scan: Scan, words: WordList) -> tuple[Ids, Offsets]:
    """Return the text as indices into `words`, and its offsets. `scan` is not modified."""
    return remap_scan(scan, words.indices(scan.words, DROPPED), ())


def _convert_to_files(text: Text, encoding: str) -> Files | None:
    if isinstance(text, str | os.PathLike | Files):
        return text if isinstance(text, Files) else Files([text], encoding)
    if not isinstance(text, list | tuple) or not text:
        return None
    if all(isinstance(item, os.PathLike) for item in text):
        return Files(text, encoding)
    if all(isinstance(item, str) and "." in item and os.path.isfile(item) for item in text):
        raise InputError(
            f"{text[0]!r} is both a document and the name of a file; pass files as pathlib.Path "
            "objects, or the document as a list of tokens."
        )
    return None


def _scan_corpus(corpus: Corpus, preprocessor: TextPreprocessor) -> Scan:
    if corpus.phrases and corpus.phrases != preprocessor.phrases:
        raise InputError(
            "The corpus has phrases that differ from the model's; omit with_phrases, since the "
            "model joins its own phrases."
        )
    if preprocessor.tokenizer and corpus.tokenizer not in (None, preprocessor.tokenizer):
        raise InputError(
            f"The model's tokenizer is {preprocessor.tokenizer!r} and the corpus's is "
            f"{corpus.tokenizer!r}; read the text with tokenizer={preprocessor.tokenizer!r}."
        )
    return corpus.with_rare_words().to_scan()


def _scan_files(files: Files, preprocessor: TextPreprocessor, threads: int | None) -> Scan:
    can_tokenize = preprocessor.tokenizer or preprocessor.matches_vocabulary
    if can_tokenize and not preprocessor.has_integer_words:
        return scan_files(files, preprocessor.get_split_mode(), threads)
    return scan_files(files, preprocessor.get_custom_token_splitter(), threads)


def _scan_documents(
    documents: Iterable[object], preprocessor: TextPreprocessor, threads: int | None
) -> Scan:
    remaining = iterate_documents(documents)
    first = list(islice(remaining, 1))
    if first and isinstance(first[0], str):
        return scan_strings(chain(first, remaining), preprocessor.get_split_mode(), threads)
    return scan_tokens(chain(first, remaining))


def _replace_words(scan: Scan, replacements: list[list[Word]]) -> Scan:
    """Replace each occurrence of `scan.words[i]` by the words `replacements[i]`."""
    words = WordList(dict(zip(chain.from_iterable(replacements), count())))
    flat_ids = words.indices(chain.from_iterable(replacements), DROPPED)
    lengths = np.fromiter(map(len, replacements), np.int64)
    if (lengths == 1).all():
        return scan._replace(words=words.words, word_of_id=flat_ids[scan.word_of_id])
    old_ids = scan.word_of_id[scan.ids]
    ids, bounds = gather_segments(flat_ids, np.append(0, np.cumsum(lengths)), old_ids)
    word_of_id = np.arange(len(words), dtype=np.int32)
    return Scan(words.words, word_of_id, ids, bounds[scan.offsets], scan.tokenizer)
