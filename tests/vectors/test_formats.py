import gzip
import json
import os
import random
import threading
import zipfile
from pathlib import Path

import numpy as np
import pandas
import peer_calls
import pytest
from numpy.testing import assert_array_equal

from wordkin import InputError, Vectors
from wordkin.io import container, files
from wordkin.text.reading import sources
from wordkin.vectors.formats import row_buffer, text_writer

WORDS = ["otter", "Выдра", "%s", "no\xa0break", "🦦"]
DATA_DIRECTORY = Path(__file__).parent.parent / "data" / "vectors"
EXPECTED_VECTORS = json.loads((DATA_DIRECTORY / "expected.json").read_text())


@pytest.fixture
def vectors():
    generator = np.random.default_rng(0)
    matrix = generator.standard_normal((5, 9)) * 10.0 ** generator.integers(-9, 9, (5, 9))
    return Vectors(WORDS, matrix)


def assert_vectors_equal(actual, expected):
    assert actual.words == expected.words
    assert_array_equal(actual.matrix, expected.matrix)


@pytest.mark.parametrize("suffix", [".wk", ".bin", ".vec", ".txt", ".parquet"])
def test_round_trip_is_exact_after_rename(vectors, suffix, tmp_path):
    vectors.save(tmp_path / f"vectors{suffix}")
    assert_vectors_equal(
        Vectors.load((tmp_path / f"vectors{suffix}").rename(tmp_path / "other")), vectors
    )


@pytest.mark.parametrize("suffix", [".bin", ".vec"])
def test_word2vec_formats_interoperate_with_gensim(vectors, suffix, tmp_path):
    vectors.save(tmp_path / f"wordkin{suffix}")
    content, options = (tmp_path / f"wordkin{suffix}").read_bytes(), {"binary": suffix == ".bin"}
    assert_vectors_equal(Vectors(*peer_calls.load_word2vec_format(content, options)), vectors)
    content = peer_calls.save_word2vec_format(WORDS, vectors.matrix, "theirs.gz", options)
    (tmp_path / "gensim.gz").write_bytes(content)
    assert_vectors_equal(Vectors.load(tmp_path / "gensim.gz"), vectors)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("rows", ["a 1 2\nb 3 4", "a 1 2 \r\nb 3 4 \r\n\r\n", "a\t1\t2\nb\t3\t4\n"])
def test_text_encodings_and_separators(rows, encoding, tmp_path):
    (tmp_path / "v").write_bytes(f"2 2\n{rows}".encode(encoding))
    assert_vectors_equal(Vectors.load(tmp_path / "v"), Vectors("ab", [[1, 2], [3, 4]]))


def test_wk_preserves_any_word_with_mmap(tmp_path):
    vectors = Vectors([7, "7", "new york\n", ""], np.eye(4), tokenizer="whitespace")
    vectors.save(tmp_path / "v.wk")
    loaded = Vectors.load(tmp_path / "v.wk", mmap=True)
    assert_vectors_equal(loaded, vectors)
    assert loaded.tokenizer == "whitespace"
    array = loaded.matrix
    while not isinstance(array, np.memmap | None):
        array = array.base
    assert array is not None


@pytest.mark.parametrize("words", [["a b", "c"], ["", "c"], ["a\n", "c"], [7, "7"]])
def test_binary_format_rejects_unsupported_words(words, tmp_path):
    with pytest.raises(InputError, match=r"save as \.wk"):
        Vectors(words, np.eye(2)).save(tmp_path / "v.bin")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html>\n<html>", "an HTML page"),
        (b"3 2\na 1 2\nb 3 4\n", "truncated: it declares 3 rows but contains 2"),
        (b"1000000000000 200\na 1 2\n", "1,000,000,000,000 rows"),
        (b"1 2\na 1 2\nb 3 4\n", "outdated header"),
        (b"2 3\na 1.5 2.5\nb 3 4\n", "3 numbers expected, 2 found"),
        (b"2 2\n\na 1.5 2.5 3\nb 3 4\n", "line 3: 2 numbers expected, 3 found"),
        (b"a 1 2\nb 3 4c 5 6\n", "line 2: 2 numbers expected, 4 found"),
        (b"0.5 1.5\n2.5 1\n", "numbers but no words"),
        (b"a,0.5,1.5\nb,2.5,1\n", "line 1.*neither a header"),
        (b"\x80\x04\x95", "a pickle"),
        (b"\\data\\\nngram 1=2", "a language model"),
        (b"PAR1\x15 and no more", "truncated"),
        (b"PK\x03\x04 and no more", "truncated"),
        (b"a 1 1e39\n", "'a' is not finite"),
        (b"2 2\na 0,5 2\nb 3 4\n", "0,5"),
        (b"2 2\na 1 2\nb -nan 4\n", "'b' is not finite"),
        (b"2 1\na \0\0\x80?\nb \0\0", "truncated"),
        (b"1 1\na b \0\0\x80?\n", "misaligned rows"),
        (b"2 1\na bc \0\0\x80?d \0\0\x80?", "misaligned rows"),
        (gzip.compress(b"2 2\na 1 2\nb 3 4\n")[:-9], "truncated"),
    ],
)
def test_invalid_file_error_names_path_and_cause(content, message, tmp_path):
    (tmp_path / "invalid").write_bytes(content)
    with pytest.raises(InputError, match=f"/invalid.*{message}"):
        Vectors.load(tmp_path / "invalid")


def test_truncated_or_newer_wk_is_rejected(vectors, tmp_path, monkeypatch):
    path = tmp_path / "v.wk"
    vectors.save(path)
    content = path.read_bytes()
    for length in (0, 5, 100, len(content) - 1):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="truncated"):
            Vectors.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT_VERSION", container.FORMAT_VERSION + 1)
        vectors.save(path)
    with pytest.raises(InputError, match="newer wordkin"):
        Vectors.load(path)


@pytest.mark.parametrize("name", ["v.wk", "v.vec"])
def test_failed_save_preserves_existing_file(vectors, name, tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError("No space left on device")

    (tmp_path / name).write_text("old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        vectors.save(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_overwrite_preserves_file_mode(vectors, tmp_path):
    (tmp_path / "v.wk").touch(0o600)
    vectors.save(tmp_path / "v.wk")
    assert (tmp_path / "v.wk").stat().st_mode & 0o777 == 0o600


EXPECTED_ERRORS = {
    "header_too_high.vec": "declares 5 rows but contains 4",
    "header_too_low.txt": "declares 3 rows but contains more",
    "header_wrong_dim.txt": "line 2: 4 numbers expected, 3 found",
    "header_three_fields.txt": "line 1.* header",
    "cut_mid_row_glove.txt": "line 4: 3 numbers expected, 2 found",
    "latin1.txt": "line 3, is not UTF-8",
    "nan.vec": "'heron' is not finite",
    "decimal_comma.txt": "line 2: '0,5' is not a number",
    "space_in_token.bin": "misaligned rows",
    "cut.bin": "truncated: it declares 4 rows but contains 3",
    "cut.txt.gz": "truncated",
    "html_page.bin": "HTML",
    "empty.txt": "empty",
}


@pytest.mark.filterwarnings("ignore:.*more than once")
@pytest.mark.parametrize("name", EXPECTED_VECTORS)
def test_sample_files_load_or_raise_expected_error(name):
    if name in EXPECTED_ERRORS:
        with pytest.raises(InputError, match=f"{name}.*{EXPECTED_ERRORS[name]}"):
            Vectors.load(DATA_DIRECTORY / name)
    else:
        expected = Vectors(EXPECTED_VECTORS[name]["words"], EXPECTED_VECTORS[name]["vectors"])
        assert_vectors_equal(Vectors.load(DATA_DIRECTORY / name), expected)


def test_duplicate_word_warns():
    with pytest.warns(UserWarning, match="'otter' more than once.*dropped: 1"):
        Vectors.load(DATA_DIRECTORY / "duplicate.txt")


@pytest.mark.parametrize("format", ["native", "binary", "text", "glove", "parquet", "projector"])
@pytest.mark.parametrize("dim", [1, 7])
def test_floats_round_trip_across_blocks_with_limit(format, dim, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 500)
    monkeypatch.setattr(sources, "BLOCK_BYTES", 500)
    monkeypatch.setattr(text_writer, "_ELEMENTS_PER_TASK", 500)
    monkeypatch.setattr(row_buffer, "_SEGMENT_ELEMENTS", 100)
    bits = np.random.default_rng(dim).integers(2**32, size=(400, dim), dtype=np.uint32)
    vectors = Vectors(map(str, range(400)), np.nan_to_num(bits.view(np.float32), nan=-0.0))
    vectors.save(tmp_path / "v.data", format=format)
    for limit in (None, 1, 123, 400, 999):
        loaded = Vectors.load(tmp_path / "v.data", limit=limit)
        assert loaded.words == vectors.words[:limit]
        assert loaded.matrix.tobytes() == vectors.matrix[:limit].tobytes()


def test_limit_stops_before_invalid_row():
    assert Vectors.load(DATA_DIRECTORY / "cut_mid_row_glove.txt", limit=3).words[-1] == "reed"
    assert Vectors.load(DATA_DIRECTORY / "cut.bin", limit=3).words[-1] == "reed"


@pytest.mark.parametrize("suffix", [".wk", ".bin", ".vec", ".parquet"])
def test_load_from_gzip_zip_and_pipe(vectors, suffix, tmp_path):
    vectors.save(tmp_path / f"v{suffix}")
    content = (tmp_path / f"v{suffix}").read_bytes()
    (tmp_path / "v.gz").write_bytes(gzip.compress(content))
    with zipfile.ZipFile(tmp_path / "v.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.mkdir("directory")
        archive.writestr("directory/v", content)
        archive.writestr("__MACOSX/directory/._v", "resource fork")
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[content], daemon=True).start()
    for name in ("pipe", "v.gz", "v.zip"):
        assert_vectors_equal(Vectors.load(tmp_path / name), vectors)
    with zipfile.ZipFile(tmp_path / "v.zip", "a") as archive:
        archive.writestr("other", content)
    with pytest.raises(InputError, match=r"zip of 2 files.*other"):
        Vectors.load(tmp_path / "v.zip")


def test_external_tools_read_glove_parquet_and_projector(vectors, tmp_path):
    vectors.save(tmp_path / "glove.txt", format="glove")
    with (tmp_path / "glove.txt").open(encoding="utf-8") as lines:
        fields = [line.split(" ") for line in lines]
    assert_vectors_equal(Vectors([row[0] for row in fields], [row[1:] for row in fields]), vectors)
    vectors.save(tmp_path / "v.parquet")
    frame = pandas.read_parquet(tmp_path / "v.parquet")
    assert_vectors_equal(Vectors(frame["word"], np.stack(frame["vector"])), vectors)
    Vectors(["new york", *WORDS[1:]], vectors.matrix).save(tmp_path / "v.tsv")
    assert_array_equal(np.loadtxt(tmp_path / "v.tsv", np.float32, delimiter="\t"), vectors.matrix)
    labels = (tmp_path / "v.metadata.tsv").read_text("utf-8").split("\n")
    assert labels == ["new york", *WORDS[1:], ""]


def test_external_parquet_columns_are_validated(tmp_path):
    path = tmp_path / "v.parquet"
    pandas.DataFrame({"item": [7, 3], "embedding": [[1.0, 2], [3, 4]]}).to_parquet(path)
    assert_vectors_equal(Vectors.load(path), Vectors([7, 3], [[1, 2], [3, 4]]))
    for columns, message in [
        ({"word": ["a", "b"], "vector": [[1.0, 2], [3]]}, "different lengths"),
        ({"word": ["a", None], "vector": [[1.0], [3]]}, "missing word"),
        ({"word": ["a", "b"], "vector": [[1.0], None]}, "missing word or vector"),
        ({"word": ["a"], "x": [1.0]}, "must have the columns"),
    ]:
        pandas.DataFrame(columns).to_parquet(path)
        with pytest.raises(InputError, match=message):
            Vectors.load(path)


@pytest.mark.parametrize(
    ("name", "words", "value", "message"),
    [
        ("v.parquet", ["a", 7], 0, "cannot store these words"),
        ("v.parquet", [7, 2**70], 0, "cannot store these words"),
        ("v.tsv", ["a", "b\tc"], 0, "cannot hold the word"),
        ("v.tsv", ["a", " "], 0, "cannot hold the word"),
        ("v.vec", ["a", "\ud800"], 0, "cannot hold the word"),
        ("v.vec", ["a", "b"], np.inf, "not finite"),
    ],
)
def test_unrepresentable_data_writes_no_file(name, words, value, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Vectors(words, [[1], [value]]).save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore:.*more than once")
@pytest.mark.parametrize("name", ["plain.txt", "plain_glove.txt", "newline.bin"])
def test_mutated_file_loads_or_is_rejected(name, tmp_path):
    generator, content, outcomes = random.Random(0), (DATA_DIRECTORY / name).read_bytes(), set()
    replacements = [b"", b"\n", b" ", b"9e99", b"\xff", b"0", b"a", b"nan", b"\r"]
    for _ in range(300):
        start = generator.randrange(len(content))
        replacement = generator.choice(replacements)
        stop = start + generator.choice([0, 1, 5, 99])
        (tmp_path / "v").write_bytes(content[:start] + replacement + content[stop:])
        try:
            outcomes.add(bool(np.isfinite(Vectors.load(tmp_path / "v").matrix).all()))
        except InputError:
            outcomes.add("rejected")
    assert outcomes == {"rejected", True}
