"""Benchmark input files, generated from the corpus and the documents."""

import itertools
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import wordkin

TOKENS_PER_LINE = 1000  # as in the corpus
_LATIN_TO_CYRILLIC = {ord("a") + offset: 0x430 + offset for offset in range(26)}


class InputFile(NamedTuple):
    path: Path
    encode_word: Callable[[str], str] = str
    """Maps an English word to its token in this file."""


def _to_cyrillic(word):
    return word.translate(_LATIN_TO_CYRILLIC)


def _to_integer_id(word):
    return str(zlib.crc32(word.encode()))


def write_tokenized_documents(arguments):
    """Write the documents as `words` tokens, which a peer can split on spaces. Return the path."""
    path = arguments.temp_directory / "documents.txt"
    wordkin.Corpus.read(arguments.documents).save(path)
    return path


def write_corpus_prefix(arguments, line_count):
    path = arguments.temp_directory / f"first{line_count}.txt"
    with arguments.corpus.open("rb") as lines:
        path.write_bytes(b"".join(itertools.islice(lines, line_count)))
    return path


class InputCache:
    """`get_input(name)` generates the named input on first use."""

    def __init__(self, arguments):
        self._arguments = arguments
        self._tokens = arguments.corpus.read_text("utf-8")[-20_000_000:].split()[1:]
        self.get_input = cache(self._generate_input)

    def _generate_input(self, name):
        arguments, tokens = self._arguments, self._tokens[-1_000_000:]
        match name:
            case "50k tokens":
                return self._write_input(name, tokens[:50_000], 100)
            case "1M tokens":
                return self._write_input(name, tokens, TOKENS_PER_LINE)
            case "five-token lines":
                return self._write_input(name, tokens, 5)
            case "single line":
                return self._write_input(name, tokens, len(tokens))
            case "Cyrillic":
                return self._write_input(name, tokens, TOKENS_PER_LINE, _to_cyrillic)
            case "integer ids":
                return self._write_input(name, tokens, TOKENS_PER_LINE, _to_integer_id)
            case "large vocabulary":  # every third token is made unique: a million distinct words
                tokens = np.array(self._tokens[-3_000_000:], object)
                tokens[::3] += np.arange(len(tokens[::3])).astype(str).astype(object)
                return self._write_input(name, tokens, TOKENS_PER_LINE)
            case "documents":
                return InputFile(write_tokenized_documents(arguments))
            case "corpus":
                return InputFile(arguments.corpus)
            case "10x corpus":
                path = arguments.temp_directory / f"{name}.txt"
                with path.open("wb") as stream:
                    stream.writelines([arguments.corpus.read_bytes()] * 10)
                return InputFile(path)

    def _write_input(self, name, tokens, tokens_per_line, encode_word=str):
        path = self._arguments.temp_directory / f"{name}.txt"
        lines = (
            " ".join(map(encode_word, tokens[start : start + tokens_per_line]))
            for start in range(0, len(tokens), tokens_per_line)
        )
        path.write_text("\n".join(lines) + "\n", "utf-8")
        return InputFile(path, encode_word)
