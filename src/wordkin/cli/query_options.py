"""Options and word parsing shared by the query commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wordkin.errors import InputError
from wordkin.io.files import read_utf8, split_nonblank_lines
from wordkin.text.options import Word
from wordkin.text.preprocessor import TextPreprocessor
from wordkin.text.vocabulary import WordList

VectorsArgument = Annotated[Path, Argument(metavar="VECTORS", help="Vectors in any format.")]
TopKOption = Annotated[int, Option("-k", "--k", help="The number of results.")]
LimitOption = Annotated[int | None, Option(help="Load only the first N vectors.")]


def parse_text(preprocessor: TextPreprocessor, arguments: list[str]) -> str | list[Word]:
    """Return `arguments` as one string or, if `preprocessor` has no tokenizer, as tokens."""
    vocabulary = preprocessor.vocabulary
    words = parse_words(vocabulary, arguments)
    if preprocessor.tokenizer is None and all(word in vocabulary for word in words):
        return words
    if preprocessor.tokenizer or preprocessor.matches_vocabulary:
        return " ".join(arguments)
    token_lists = ([text] if text in vocabulary else text.split() for text in arguments)
    return parse_words(vocabulary, [token for tokens in token_lists for token in tokens])


def parse_words(vocabulary: WordList, strings: list[str]) -> list[Word]:
    """Return `strings` as words: "7" becomes 7 if only the integer is in `vocabulary`."""
    return list(map(vocabulary.resolve_word, strings))


def read_word_file(vocabulary: WordList, path: Path | None, encoding: str) -> list[Word] | None:
    if path is None:
        return None
    if not (words := parse_words(vocabulary, read_word_lines(vocabulary, path, encoding))):
        raise InputError(f"{path} is empty; expected one word per line.")
    return words


def read_word_lines(vocabulary: WordList, path: Path, encoding: str) -> list[str]:
    lines = split_nonblank_lines(read_utf8(path, encoding))
    return [line if line in vocabulary else line.strip() for line in lines]
