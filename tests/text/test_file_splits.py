"""For any split count, the file splits contain every document exactly once, in order."""

import gzip
import json

import numpy as np
import pytest

from wordkin import InputError
from wordkin.io import files
from wordkin.text.reading import file_splits
from wordkin.text.reading.sources import Files
from wordkin.text.tokenization.scan import scan_files

GENERATOR = np.random.default_rng(0)
LINES = [
    " ".join(GENERATOR.choice(["a", "кот", "naïve", "x" * 30], size))
    for size in [*GENERATOR.integers(5, size=40), 100, 2]
]
TEXT = "\n".join(LINES)
FILE_FORMATS = {
    "plain": (TEXT.encode(), {}),
    "windows": (TEXT.replace("\n", "\r\n").encode("utf-8-sig"), {}),
    "old mac": (TEXT.replace("\n", "\r").encode(), {}),
    "utf-16": (TEXT.encode("utf-16"), {}),
    "gb18030": (TEXT.encode("gb18030"), {"encoding": "gb18030"}),
    "gzip": (gzip.compress(TEXT.encode()), {}),
    "file documents": (TEXT.encode(), {"document": "file"}),
    "csv": ("\n".join(["id,t", *(f'1,"{line}\nend"' for line in LINES)]).encode(), {"column": "t"}),
    "lists": (
        "\n".join(json.dumps({"t": line.split()}) for line in LINES).encode(),
        {"column": "t"},
    ),
}


def read_documents(source):
    words, word_of_id, ids, offsets, *_ = scan_files(source, "whitespace", 1)
    return [[words[i] for i in word_of_id[segment]] for segment in np.split(ids, offsets[1:])[:-1]]


@pytest.mark.parametrize("block_bytes", [64, 1 << 19])
@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_splits_partition_documents(file_format, block_bytes, tmp_path, monkeypatch):
    for module in (files, file_splits):
        monkeypatch.setattr(module, "BLOCK_BYTES", block_bytes)
    content, options = FILE_FORMATS[file_format]
    for name in "ac":
        (tmp_path / name).write_bytes(content)
    source = Files([tmp_path], **options)
    expected = read_documents(source)
    for split_count in (1, 3, 8, 61):
        splits = list(map(read_documents, file_splits.split_files(source, split_count)))
        assert [document for split in splits for document in split] == expected
    assert sum(map(bool, splits)) > (1 if file_format == "file documents" else 20)


def test_split_at_every_byte_offset(tmp_path):
    (tmp_path / "text").write_bytes("a b\r\n\r\nnaïve\nc\rd e\n".encode())
    splits = map(read_documents, file_splits.split_files(Files([tmp_path / "text"]), 50))
    assert [" ".join(words) for split in splits for words in split] == ["a b", "naïve", "c", "d e"]


def test_decode_error_reports_split_offset(tmp_path):
    (tmp_path / "text").write_bytes(b"a b\n" * 200_000 + b"caf\xe9\n")
    with pytest.raises(InputError, match="after byte 400,002, line 100000, is not UTF-8"):
        read_documents(file_splits.split_files(Files([tmp_path / "text"]), 2)[1])
