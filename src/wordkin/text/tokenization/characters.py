"""Unicode character categories and token normalization for each tokenizer."""

import sys
import unicodedata
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from wordkin.text.options import TokenizerName

# The first three categories do not depend on adjacent characters. Bit 0 means "inside a token".
SPACE = 0
LETTER = 1
PUNCTUATION = 2
LINE_BREAK = 4
MARK = 5  # continues a token, but cannot start one
JOINER = 6  # belongs to a token only between two of its letters
MIDDLE_DOT = 7  # a JOINER, unless adjacent to a digit
ANGLE_BRACKET = 8  # may start <s>, </s> or <unk>, which are single tokens for language models
# Unicode Standard Annex 29 puts a word boundary between these scripts and any other.
IDEOGRAPH = 9  # a token by itself
KATAKANA = 10  # a run is a token
SOUTHEAST_ASIAN = 11  # likewise: Thai, Lao, Khmer and Myanmar, which need a dictionary to segment

SplitMode = Literal[TokenizerName, "fields"]  # fields end only at a space, a tab or a line break
ByteRanges = tuple[tuple[int, int], ...]  # inclusive bounds
# A character of only these bytes is a LETTER. Multibyte spaces start with 0xC2, or 0xE1 to 0xE3.
LETTER_RANGES: dict[SplitMode, ByteRanges] = {
    "words": ((ord("0"), ord("9")), (ord("A"), ord("Z")), (ord("a"), ord("z"))),
    "whitespace": ((0x21, 0xC1), (0xC3, 0xE0), (0xE4, 0xFF)),
    "fields": ((0x21, 0xFF),) * 3,
}

_IDEOGRAPH = r"[[\p{Han}\p{Hiragana}]&&[\p{L}\p{N}]]"
_WORD_CATEGORIES = (
    (LETTER, r"[\p{L}\p{N}_]+"),
    (MARK, r"[\p{M}\u200c\u200d\uff9e\uff9f]+"),
    (JOINER, r"['\u2019\u00ad\u2060]+"),
    (MIDDLE_DOT, r"[\u00b7\u0387\u05f4\u2027]+"),
    (ANGLE_BRACKET, "<"),
    (IDEOGRAPH, rf"{_IDEOGRAPH}+"),
    (KATAKANA, r"[\p{Word_Break=Katakana}&&\p{L}]+"),
    (SOUTHEAST_ASIAN, r"[\p{Line_Break=Complex_Context}&&\p{L}]+"),
)
# Above this code point Unicode has only private use, tags and variation selectors.
_LAST_LETTER = 0x3FFFF
_LAST_SPACE = 0x3000
_SAMPLE_BYTES = 1 << 15  # bounds the time that `is_segmented` adds to every scan
_MAX_SEGMENT_LENGTH = 3  # the mean length of segmented words is about 1.6, and of clauses about 10


@cache
def build_category_table(mode: SplitMode) -> NDArray[np.uint8]:
    """Return the category of each code point under `mode`."""
    categories = np.full(sys.maxunicode + 1, PUNCTUATION if mode == "words" else LETTER, np.uint8)
    if mode == "words":
        import regex  # slow to import

        codes = np.arange(_LAST_LETTER, dtype="<u4")
        codes[0xD800:0xE000] = 0  # surrogates are not characters
        characters = codes.tobytes().decode("utf-32-le")
        for category, pattern in _WORD_CATEGORIES:
            for run in regex.finditer(pattern, characters, regex.VERSION1):
                categories[run.start() : run.end()] = category
    spaces = " \t" if mode == "fields" else filter(str.isspace, map(chr, range(_LAST_SPACE + 1)))
    categories[list(map(ord, spaces))] = SPACE
    categories[[ord("\n"), ord("\r")]] = LINE_BREAK
    return categories


def normalize_tokens(tokens: str, tokenizer: SplitMode) -> str:
    """Convert raw `tokens`, one per line, to vocabulary form: lowercase and NFC for "words"."""
    if tokenizer != "words":
        return tokens
    if tokens.isascii():
        return tokens.lower()
    cleaned = tokens.replace("\u2019", "'").replace("\u00ad", "").replace("\u2060", "")
    # Python's lowercase of U+0130 (Turkish dotted I) is "i" with a redundant U+0307.
    return unicodedata.normalize("NFC", cleaned.lower().replace("i\u0307", "i"))


def is_segmented(block: bytes | bytearray) -> bool:
    """Return whether `block` starts with space-separated ideographic words."""
    sample = block[:_SAMPLE_BYTES].decode(errors="ignore")
    if max(sample, default="") < "\u3000":
        return False
    import regex

    runs = regex.findall(rf"({_IDEOGRAPH}+)( (?={_IDEOGRAPH}))?", sample, regex.VERSION1)
    ideograph_count = sum(len(run) for run, _ in runs)
    space_count = sum(len(space) for _, space in runs)
    is_mostly_ideographs = 4 * ideograph_count > len(sample)
    has_short_words = len(runs) < ideograph_count < _MAX_SEGMENT_LENGTH * len(runs)
    return is_mostly_ideographs and has_short_words and 3 * space_count > len(runs)
