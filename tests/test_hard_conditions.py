"""Corrupt files, SIGKILL, full disks, memory limits, read-only installs and invalid headers."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import wordkin
from wordkin import Corpus, InputError, NgramModel, SvdVectors, Vectors, Word2Vec, limits

LOADERS = {
    "vectors": Vectors,
    "hierarchical": Word2Vec,
    "document": SvdVectors,
    "ngram": NgramModel,
}
SUFFIXES = [".wk", ".bin", ".txt", ".parquet", ".tsv"]
LARGE_VECTORS = "wordkin.Vectors(map(str, range(9000)), numpy.random.rand(9000, 20))"


def run_python(script, directory, **environment):
    program = "import os, resource, signal, numpy, wordkin\n" + textwrap.dedent(script)
    command = [sys.executable, "-c", program]
    return subprocess.run(
        command,
        cwd=directory,
        capture_output=True,
        text=True,
        env=os.environ | environment,
        timeout=200,
    )


@pytest.mark.parametrize("name", LOADERS)
def test_truncation_and_bit_flips_are_detected(data, name, tmp_path):
    content, path = (data / "version1" / f"{name}.wk").read_bytes(), tmp_path / "file.wk"
    for offset in range(0, len(content), 3):
        flipped = bytearray(content)
        flipped[offset] ^= 1 << offset % 8
        for corrupt_content in (content[:offset], flipped):
            path.write_bytes(corrupt_content)
            with pytest.raises(InputError, match=r"file\.wk"):
                LOADERS[name].load(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_full_disk_leaves_directory_unchanged(suffix, tmp_path):
    Vectors(["old"], [[1, 2]]).save(tmp_path / f"file{suffix}")
    original_files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    script = f"""
        resource.setrlimit(resource.RLIMIT_FSIZE, [300_000] * 2)
        {LARGE_VECTORS}.save("file{suffix}")
    """
    assert run_python(script, tmp_path).stderr.splitlines()[-1].startswith("OSError")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == original_files


def test_killed_save_keeps_file_and_next_save_cleans_up(tmp_path):
    Vectors(["old"], [[1, 2]]).save(tmp_path / "file.wk")
    script = f"""
        os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
        {LARGE_VECTORS}.save("file.wk")
    """
    assert run_python(script, tmp_path).returncode == -9
    assert (Vectors.load(tmp_path / "file.wk").words, len(os.listdir(tmp_path))) == (["old"], 2)
    Vectors(["new"], [[1, 2]]).save(tmp_path / "file.wk")
    assert os.listdir(tmp_path) == ["file.wk"]


def test_memory_limit_rejects_only_large_models(tmp_path):
    script = """
        import psutil
        corpus = wordkin.Corpus.from_tokens(numpy.arange(250_000).reshape(-1, 5) % 50_000)
        wordkin.train_word2vec(corpus, dim=7, epochs=1, threads=1), wordkin.train_svd
        limit = psutil.Process().memory_info().vms + (1 << 30)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        word2vec, svd = wordkin.train_word2vec, wordkin.train_svd
        for train, dim in (word2vec, 10_000), (svd, 2000), (word2vec, 7):
            try:
                print(train(corpus, dim=dim, threads=1))
            except wordkin.InputError as error:
                print(error)
    """
    word2vec, svd, small = run_python(script, tmp_path).stdout.splitlines()
    assert word2vec.startswith("A model of 50,000 words in 10,000 dimensions requires")
    assert svd.startswith("An SVD of 2,000 components requires")
    assert small.startswith("<Word2Vec")


@pytest.mark.parametrize("body", [b"a 1 2\n", b"a " + np.ones(2, "<f4").tobytes()])
def test_oversized_row_count_is_rejected(body, tmp_path):
    (tmp_path / "file").write_bytes(b"1000000000000 2\n" + body)
    with pytest.raises(InputError, match="declares 1,000,000,000,000 rows"):
        Vectors.load(tmp_path / "file")


def test_training_without_writable_cache(tmp_path):
    # A regular file at each cache directory's path blocks even root, unlike permissions.
    package = shutil.copytree(
        Path(wordkin.__file__).parent,
        tmp_path / "wordkin",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for directory in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (directory / "__pycache__").touch()
    script = """
        corpus = wordkin.Corpus.from_tokens([[1, 2], [3, 4]] * 500)
        print(wordkin.__file__, wordkin.train_word2vec(corpus, dim=7).predict([1])[0][0])
    """
    environment = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(package / "__pycache__")
    )
    assert run_python(script, tmp_path, **environment).stdout.split() == [
        str(package / "__init__.py"),
        "2",
    ]
    assert not list(tmp_path.rglob("*.nbc"))


def test_ngram_training_checks_free_memory(monkeypatch):
    corpus = Corpus.from_tokens([[1, 2] * 600_000])
    monkeypatch.setattr(limits, "_get_free_memory", lambda: 10**7)
    with pytest.raises(InputError, match=r"Counting 1,200,001 tokens requires 0\.02 GB"):
        wordkin.train_ngram(corpus)


def test_update_checks_memory_for_weight_copy(monkeypatch):
    text = [range(11_000)] * 5
    with pytest.warns(UserWarning, match="next to nothing"):
        model = wordkin.train_word2vec(Corpus.from_tokens(text), dim=112, epochs=1)
    monkeypatch.setattr(limits, "_get_free_memory", lambda: 15 * 10**6)
    with pytest.raises(InputError, match=r"requires 0\.02 GB.*leave out held_out"):
        model.update(text, epochs=1, held_out=text)
