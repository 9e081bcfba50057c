"""Types and defaults of the text options, shared by the Python API and the command line."""

import math
from collections.abc import Callable, Iterable
from typing import Final, Literal, get_args

from wordkin.errors import validate_choice, validate_number
from wordkin.io.files import PathLike

Word = str | int
TokenizerName = Literal["words", "whitespace"]
Tokenizer = TokenizerName | Callable[[str], Iterable[Word]]
DocumentUnit = Literal["line", "file"]
PhraseScore = Literal["npmi", "word2vec"]
StopWords = PathLike | Iterable[Word] | None

TOKENIZER: Final = "words"
DOCUMENT: Final = "line"
PHRASE_SCORE: Final = "npmi"
MIN_COUNT = 5  # the default of word2vec and gensim
ENCODING = "utf-8"


def resolve_phrase_threshold(score: PhraseScore, threshold: float | None) -> float:
    validate_choice("score", score, get_args(PhraseScore))
    default, low, high = (0.5, -1, 1.0) if score == "npmi" else (100.0, 0, math.inf)
    if threshold is not None:
        validate_number(f"The threshold of the {score} score", threshold, low, high)
    return default if threshold is None else threshold
