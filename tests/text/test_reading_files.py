import bz2
import json
import lzma
from pathlib import Path

import pytest

from wordkin import Corpus, InputError

CORPUS_DIRECTORY = Path(__file__).parent.parent / "data" / "corpora"
EXPECTED = json.loads((CORPUS_DIRECTORY / "expected.json").read_text("utf-8"))
ERROR_MESSAGES = {
    "cut.txt.gz": "truncated",
    "latin1.txt": "line 2, is not UTF-8",
    "utf16_no_bom.txt": "NUL bytes",
    "empty.txt": "empty",
}


def read_documents(paths, **options):
    return list(Corpus.read(paths, min_count=1, **options))


@pytest.mark.parametrize("name", EXPECTED)
def test_sample_file_matches_expected_result(name):
    if "error" in EXPECTED[name]:
        with pytest.raises(InputError, match=f"{name}.*{ERROR_MESSAGES[name]}"):
            read_documents(CORPUS_DIRECTORY / name)
        return
    corpus = Corpus.read(CORPUS_DIRECTORY / name, tokenizer="whitespace", min_count=1)
    counts = dict(zip(corpus.vocabulary, corpus.vocabulary.counts, strict=True))
    assert (counts, len(corpus)) == (EXPECTED[name]["counts"], EXPECTED[name]["documents"])


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "utf-16-le"])
def test_explicit_encoding(encoding, tmp_path):
    (tmp_path / "text").write_bytes("un café".encode(encoding))
    assert read_documents(tmp_path / "text", encoding=encoding) == [["un", "café"]]


def test_decode_error_counts_lines_across_blocks(tmp_path):
    (tmp_path / "text").write_bytes(b"one line of text\n" * 100_000 + b"caf\xe9 au lait")
    with pytest.raises(InputError, match="line 100001,"):
        read_documents(tmp_path / "text")


def test_directory_walk_is_sorted_and_skips_hidden_files_and_cycles(tmp_path):
    for directory in ("b", ".git"):
        (tmp_path / directory).mkdir()
    (tmp_path / "a.txt").write_text("first")
    (tmp_path / "b" / "a.xz").write_bytes(lzma.compress(b"second"))
    (tmp_path / "b" / "empty").touch()
    (tmp_path / "b" / "up").symlink_to(tmp_path)
    (tmp_path / "c.bz2").write_bytes(bz2.compress(b"third\rfourth"))
    (tmp_path / ".git" / "index").write_bytes(b"\0\1")
    assert read_documents(tmp_path) == [["first"], ["second"], ["third"], ["fourth"]]
    assert read_documents([tmp_path / "c.bz2", str(tmp_path / "a.txt")]) == [
        ["third"],
        ["fourth"],
        ["first"],
    ]


def test_punctuation_line_is_empty_document(tmp_path):
    (tmp_path / "text").write_text("a\n \n---\nb")
    assert read_documents(tmp_path / "text") == [["a"], [], ["b"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("reviews.csv", b"id,text\n1,good", "is a table"),
        ("reviews.JSONL.gz", b"", "is a table"),
        ("plain.gz", b"not gzip at all", "cannot be read"),
        ("cut.xz", lzma.compress(b"some words " * 50)[:-20], "truncated"),
    ],
)
def test_invalid_file_is_rejected(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_documents(tmp_path / name)


def test_missing_file_is_reported_before_reading():
    with pytest.raises(InputError, match=r"nowhere\.txt does not exist"):
        read_documents([CORPUS_DIRECTORY / "latin1.txt", "nowhere.txt"])


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_unknown_encoding_is_rejected(encoding):
    with pytest.raises(InputError, match="not a text encoding"):
        read_documents(CORPUS_DIRECTORY / "plain.txt", encoding=encoding)
