"""Edge cases in files written by GloVe, gensim and old versions of fastText."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose

from wordkin import InputError, Vectors


@pytest.fixture
def load_content(tmp_path):
    def write_and_load(content, **options):
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return Vectors.load(tmp_path / "file", **options)

    return write_and_load


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("2 2\n", ["fox", "den", "<unk>"]),
        ("3 2\n", ["fox", "", " "]),
        ("3 2\n", ["", "fox", "den"]),
        ("3 2\n", ["\ufefffox", "fox", "\ufeff"]),
        ("\ufeff", ["fox", "a\u00a0b", ""]),
    ],
)
def test_edge_case_words_are_preserved(load_content, header, words):
    body = "".join(f"{word} {index}.5 -1\n" for index, word in enumerate(words))
    vectors = load_content(header + body)
    assert (vectors.words, vectors.matrix[:, 0].tolist()) == (words, [0.5, 1.5, 2.5])


@pytest.mark.parametrize("format", ["text", "binary", "glove", "projector"])
def test_word_with_bom_round_trips(format, tmp_path):
    words = ["fox", "\ufefffox", "a\ufeff"]
    Vectors(words, np.eye(3)).save(tmp_path / "file.tsv", format=format)
    assert Vectors.load(tmp_path / "file.tsv").words == words


def test_headerless_format_rejects_leading_bom(tmp_path):
    with pytest.raises(InputError, match=r"cannot store .* as the first word"):
        Vectors(["\ufefffox"], [[1]]).save(tmp_path / "file", format="glove")


def test_numeric_words_require_no_header_option(load_content):
    content = "250.00 0.5 1.0\n401.9 2.0 -1.0\n"
    with pytest.raises(InputError, match="no_header=True"):
        load_content(content)
    assert load_content(content, no_header=True).words == ["250.00", "401.9"]
    assert load_content("1 1\n2 5\n", no_header=True).matrix.tolist() == [[1], [5]]


def pack_fasttext_model(words, matrix, is_versioned):
    """Serialize a 3-gram skip-gram model. `matrix` has the rows of `words`, then the buckets."""
    quantized_flag, bucket_count = b"\0" * is_versioned, len(matrix) - len(words)
    return b"".join(
        [
            struct.pack("<2i", 793712314, 12) * is_versioned,
            struct.pack("<12id", matrix.shape[1], 5, 5, 1, 5, 1, 2, 2, bucket_count, 3, 3, 9, 0),
            struct.pack("<3iq", len(words), len(words), 0, 99),
            struct.pack("<q", -1) * is_versioned,
            *(word + struct.pack("<xqb", 9, 0) for word in words),
            quantized_flag + struct.pack("<2q", *matrix.shape) + matrix.astype("<f4").tobytes(),
            quantized_flag + struct.pack("<2q", 0, matrix.shape[1]),
        ]
    )


def hash_ngram(ngram):
    value = 2166136261
    for byte in ngram:
        value = (value ^ (byte if byte < 128 else byte + 0xFFFFFF00)) * 16777619 % 2**32
    return value


@pytest.mark.parametrize("is_versioned", [False, True])
def test_fasttext_non_utf8_words_keep_vectors(load_content, is_versioned):
    words, matrix = [b"</s>", b"caf\xe9", b"caf\xe8"], np.random.default_rng(0).random((14, 4))
    vectors = load_content(pack_fasttext_model(words, matrix, is_versioned))
    assert vectors.words == ["</s>", "caf\\xe9", "caf\\xe8"]
    for index, word in enumerate(words):
        ngrams = [(b"<%b>" % word)[start : start + 3] for start in range(len(word))]
        has_ngrams = word != b"</s>" or not is_versioned
        rows = [index, *(3 + hash_ngram(ngram) % 11 for ngram in ngrams * has_ngrams)]
        assert_allclose(vectors.matrix[index], matrix[rows].mean(axis=0), rtol=1e-5)
