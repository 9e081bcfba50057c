"""Every parser reads a randomly mutated file or raises `InputError`, and nothing else."""

import contextlib
import random

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

import wordkin
from wordkin import Corpus, InputError, NgramModel, Vectors

pytestmark = pytest.mark.filterwarnings("ignore:.*more than once")

MUTATION_COUNT = 400
VECTORS = Vectors(list("abcd"), np.arange(12).reshape(4, 3) ** 2 / 7)
TEXT = "a b c\nDon't <s> 河狸 हिन्दी\r\nb c d\n"
FRAGMENTS = [b"", b"\n", b" ", b'"', b"\xff", b"9" * 19, b"-", b"\t", b"\0", b"e", b"[", b"nan"]


def mutate_bytes(content, generator):
    content = bytearray(content)
    for _ in range(generator.randint(1, 4)):
        start = generator.randrange(len(content) + 1)
        fragment = generator.choice([*FRAGMENTS, generator.randbytes(2)])
        length = generator.choice([0, 1, 1, 9, len(fragment)])
        content[start : start + length] = fragment
    return content


def fuzz_file(path, load_file):
    content, generator, success_count = path.read_bytes(), random.Random(0), 0
    for _ in range(MUTATION_COUNT):
        path.write_bytes(mutate_bytes(content, generator))
        with contextlib.suppress(InputError):
            load_file(path)
            success_count += 1
    assert 0 < success_count < MUTATION_COUNT


def load_vectors(path):
    assert np.isfinite(Vectors.load(path).matrix).all()


def load_corpus(path, column="text"):
    corpus = Corpus.read(path, min_count=1, column=column)
    assert sum(map(len, corpus)) == corpus.vocabulary.counts.sum()


@pytest.mark.parametrize("format", ["text", "glove", "binary", "parquet", "projector"])
def test_fuzz_vectors(format, tmp_path):
    VECTORS.save(tmp_path / "file", format=format)
    fuzz_file(tmp_path / "file", load_vectors)


def test_fuzz_fasttext(data, tmp_path):
    (tmp_path / "file").write_bytes((data / "fasttext" / "supervised.bin").read_bytes())
    fuzz_file(tmp_path / "file", load_vectors)


def test_fuzz_arpa(tmp_path):
    def query_language_model(path):
        model = NgramModel.load(path, threads=1)
        model.evaluate(["a b x"], threads=1)
        model.predict("a")

    corpus = Corpus.from_texts(["a b c", "b c d"], min_count=1, stop_words=["x"])
    wordkin.train_ngram(corpus, smoothing="add-k").save(tmp_path / "file.arpa")
    fuzz_file(tmp_path / "file.arpa", query_language_model)


@pytest.mark.parametrize(
    "metadata", ['{"training": 1}', '{"stop_words": 1}', '{"phrases": {"passes": [[1]]}}']
)
def test_arpa_comment_with_invalid_metadata_is_rejected(metadata, tmp_path):
    path = tmp_path / "file.arpa"
    wordkin.train_ngram(Corpus.from_texts(["a b"], min_count=1), smoothing="add-k").save(path)
    comment, body = path.read_text().split("\n", 1)
    path.write_text(f"{comment.partition('{')[0]}{metadata}\n{body}")
    with pytest.raises(InputError, match="has invalid metadata"):
        NgramModel.load(path)


@pytest.mark.parametrize(
    ("content", "load_file"),
    [
        (TEXT, lambda path: load_corpus(path, None)),
        (f'n,text\n1,"{TEXT}"\n2,"a ""b"""\n3,c\n', load_corpus),
        ("n\ttext\n1\ta b\n2\t河狸\n", load_corpus),
        ('{"n": 1, "text": [1, 2]}\n{"text": [3]}\n', load_corpus),
        ('{"n": 1, "text": ["a", "\\u6cb3"]}\n{"text": ["b"]}\n', load_corpus),
        ('{"n": NaN, "text": "a \\u6cb3"}\n{"text": "b"}\n', load_corpus),
        (": s\na b c d\nb a d c\n", lambda path: wordkin.evaluate_analogies(VECTORS, path)),
        ("a b 1\nb c 2.5\na d 3\nc d 0\n", lambda path: wordkin.evaluate_similarity(VECTORS, path)),
    ],
    ids=["text", "csv", "tsv", "json ids", "json tokens", "json text", "analogies", "pairs"],
)
def test_fuzz_text_and_tables(content, load_file, tmp_path):
    (tmp_path / "file").write_bytes(content.encode())
    fuzz_file(tmp_path / "file", load_file)


@pytest.mark.parametrize(
    "cells", [["a b", TEXT], [["a", "河狸"], ["b"]], [[1, 2], [3]]], ids=["text", "tokens", "ids"]
)
def test_fuzz_parquet_table(cells, tmp_path):
    table = pyarrow.table({"text": cells})
    pyarrow.parquet.write_table(table, tmp_path / "file", compression=None, store_schema=False)
    fuzz_file(tmp_path / "file", load_corpus)
