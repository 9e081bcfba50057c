import random
import unicodedata

import numpy as np
import pytest
import regex

from wordkin import Corpus
from wordkin.text.tokenization.interner import Interner
from wordkin.text.tokenization.splitter import split_block, tokenize_text

ALPHABET = [
    *"abcABC019_  \t\n\r'-.,\0\x1c\x85\xa0\u2003\u2028\u3000\u2019\xad",
    *"éÉЖжΣİ\u0301कि\u094d\u200d河のカーกั·한🦦\U00020000\U0001d400",
    "international",
    "internationally",
]


def generate_texts():
    generator = random.Random(0)
    texts = ["".join(generator.choices(ALPHABET, k=generator.randrange(40))) for _ in range(1500)]
    # Letter runs are split 64 bytes at a time. These letters end in 0x85 and 0xA0, as spaces do.
    runs = [run * length for run in ("a", "ab \t", "\u0445\u0420 ") for length in range(70)]
    return texts + [f"x{run}{text}" for run, text in zip(runs * 3, texts, strict=False)]


def tokenize_reference(text):
    ideograph, marks = r"[[\p{Han}\p{Hiragana}]&&[\p{L}\p{N}]]", r"[\p{M}\u200c\u200d]*"
    scripts, joiner = ["[カー]", "ก"], r"['\u2019\xad]"
    letter = rf"[[\p{{L}}\p{{N}}_]--{ideograph}--[カーก]]"
    connector = rf"(?:{joiner}|(?<![0-9])·(?![0-9]))?"
    runs = [rf"{script}{marks}(?:{joiner}?{script}{marks})*" for script in scripts]
    run = "(?>" + "|".join([*runs, rf"{letter}{marks}(?:{connector}{letter}{marks})*"]) + ")"
    word = rf"{ideograph}{marks}|{run}(?:(?:(?<=_)|(?=_)){run})*"
    tokens = regex.findall(word, text, regex.VERSION1)
    spellings = str.maketrans({"\u2019": "'", "\xad": None, "İ": "i"})
    return [unicodedata.normalize("NFC", token.translate(spellings).lower()) for token in tokens]


def test_whitespace_matches_str_split():
    every_character = "x".join(chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000)
    for text in [*generate_texts(), every_character]:
        assert tokenize_text(text, "whitespace") == text.split()


def test_words_matches_reference_regex():
    for text in generate_texts():
        assert tokenize_text(text, "words") == tokenize_reference(text), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don\u2019t 'quote' dogs' e-mail", ["don't", "quote", "dogs", "e", "mail"]),
        ("snake_case 3.14 R2D2!", ["snake_case", "3", "14", "r2d2"]),
        ("CAFE\u0301 café", ["café", "café"]),
        ("हिन्दी भाषा।", ["हिन्दी", "भाषा"]),
        ("Выдра—зверь", ["выдра", "зверь"]),
        ("我爱Python。", ["我", "爱", "python"]),
        ("<s> a <UNK>\n</s>", ["<s>", "a", "<unk>", "</s>"]),
        ("<s>old</s> x<unk> <unk>y <sun> <", ["s", "old", "s", "x", "unk", "unk", "y", "sun"]),
        ("hy\xadphen ❤\ufe0f", ["hyphen"]),
        ("İyi I\u0307yi iyi", ["iyi"] * 3),
        ("novel·la 3·14 a· צה\u05f4ל", ["novel·la", "3", "14", "a", "צה\u05f4ל"]),
        ("Pythonプログラム3 データ_ベース", ["python", "プログラム", "3", "データ_ベース"]),
        ("ｶﾞｲﾄﾞbook iPhoneรุ่น", ["ｶﾞｲﾄﾞ", "book", "iphone", "รุ่น"]),
    ],
)
def test_words_tokenizer_examples(text, expected):
    assert tokenize_text(text, "words") == expected


def test_letter_boundaries_follow_annex_29():
    generator = random.Random(0)
    for _ in range(500):
        text = "".join(generator.choices("abé1жカー한· ", k=12))
        segments = regex.split(r"\b", text, flags=regex.WORD | regex.VERSION1)
        expected = [segment for segment in segments if segment.strip("· ")]
        assert tokenize_text(text, "words") == expected, text


def test_segmented_chinese_warns():
    with pytest.warns(UserWarning, match="tokenizer='whitespace'"):
        Corpus.from_texts(["我 喜欢 软件"] * 5)
    assert len(Corpus.from_texts(["我喜欢软件。 他开发软件。"] * 5).vocabulary) == 8


def test_hash_collision_gives_distinct_ids():
    words = ["international", "internationax", "internationally", "xnternational"] * 2
    tokens, _ = split_block(" ".join(words).encode(), "whitespace")
    tokens.keys[:] = tokens.keys[0]
    assert Interner().intern_tokens(tokens).tolist() == [0, 1, 2, 3] * 2


def test_ids_are_stable_across_rehash():
    generator, interner, expected_ids = np.random.default_rng(0), Interner(), {}
    for size in (10, 1000, 10, 30_000, 1000):
        words = [
            f"w{number}" * (1 + number % 4) for number in generator.integers(20_000, size=size)
        ]
        ids = interner.intern_tokens(split_block(" ".join(words).encode(), "whitespace")[0])
        assert ids.tolist() == [expected_ids.setdefault(word, len(expected_ids)) for word in words]
    assert interner.get_spellings().decode().split() == list(expected_ids)
