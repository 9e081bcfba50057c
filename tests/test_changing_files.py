"""Files that change during or after loading, and targets that are not regular files."""

import os
import shutil
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from wordkin import InputError, NgramModel, SvdVectors, Vectors, Word2Vec, limits, train_word2vec
from wordkin.io import container
from wordkin.io.output import lock_file, write_atomically

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses FIFOs, owners and /proc")
requires_root = pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="requires root")

VECTORS = Vectors(["otter", "heron"], [[1, 2], [3, 4]])
MODELS = {
    "vectors": (Vectors, lambda model: model.matrix),
    "subwords": (Word2Vec, lambda model: model.vectors.subwords.matrix),
    "hierarchical": (Word2Vec, lambda model: model.output_matrix),
    "document": (SvdVectors, lambda model: model.matrix),
    "ngram": (NgramModel, lambda model: model.levels[1].log_probabilities),
}


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", MODELS)
def test_only_mmap_depends_on_file_after_load(name, data):
    loader, get_array = MODELS[name]
    path = Path(shutil.copy(data / "version1" / f"{name}.wk", "model.wk"))
    copied, mapped = loader.load(path), loader.load(path, mmap=True)
    expected = get_array(mapped).copy()
    with path.open("rb+") as file:
        file.write(bytes(path.stat().st_size))
    assert expected.any()
    assert not get_array(mapped).any()
    path.write_bytes(b"")  # reading a mapping would now raise SIGBUS
    np.testing.assert_array_equal(get_array(copied), expected)


def test_limit_keeps_only_requested_rows():
    VECTORS.save("model.wk")
    matrix = Vectors.load("model.wk", limit=1).matrix
    assert (matrix.tolist(), matrix.base) == ([[1, 2]], None)


def test_file_larger_than_memory_requires_mmap(monkeypatch):
    Vectors(range(50), np.zeros((50, 100_000))).save("model.wk")
    monkeypatch.setattr(limits, "_get_free_memory", lambda: 10**7)
    with pytest.raises(InputError, match=r"Loading model\.wk requires 0\.02 GB.*mmap=True"):
        Vectors.load("model.wk")
    assert len(Vectors.load("model.wk", mmap=True)) == 50


@pytest.mark.parametrize("mmap", [False, True])
def test_load_is_consistent_during_concurrent_save(mmap, monkeypatch):
    VECTORS.save("model.wk")
    read_header = container.read_header

    def read_header_then_save(file):
        header = read_header(file)
        Vectors(["mink"], [[5, 6, 7]]).save("model.wk")
        return header

    monkeypatch.setattr(container, "read_header", read_header_then_save)
    assert Vectors.load("model.wk", mmap=mmap).matrix.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("name", ["pipe.wk", "pipe.vec", "pipe.bin", "pipe.parquet"])
def test_save_streams_into_fifo(name):
    os.mkfifo(name)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(VECTORS.save, name)
        assert Vectors.load(name).matrix.tolist() == [[1, 2], [3, 4]]
        future.result()
    assert (os.listdir(), Path(name).is_fifo()) == ([name], True)


@requires_root
def test_save_keeps_character_device():
    try:
        os.mknod("null.wk", stat.S_IFCHR | 0o666, os.makedev(1, 3))
        Path("null.wk").write_bytes(b"")
    except PermissionError:
        pytest.skip("this file system or container allows no device nodes")
    VECTORS.save("null.wk")
    assert Path("null.wk").is_char_device()


def test_save_appends_to_redirected_stdout():
    Path("log.txt").write_text("first line\n")
    script = "import wordkin; wordkin.Vectors('a', [[0]]).save('/proc/self/fd/1', format='binary')"
    with Path("log.txt").open("ab") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
    assert Path("log.txt").read_bytes() == b"first line\n1 1\na \0\0\0\0\n"


def test_unstreamable_targets_are_rejected(clustered):
    os.mkfifo("pipe.tsv")
    with pytest.raises(InputError, match="Projector's pair of files requires a regular file"):
        VECTORS.save("pipe.tsv")
    with pytest.raises(InputError, match="a checkpoint requires a regular file"):
        train_word2vec(clustered, checkpoint="pipe.tsv")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket.wk")
        with pytest.raises(InputError, match="is a socket"):
            VECTORS.save("socket.wk")
    assert sorted(os.listdir()) == ["pipe.tsv", "socket.wk"]


@requires_root
@pytest.mark.parametrize("name", ["model.wk", "model.vec"])
def test_save_keeps_owner_and_mode(name):
    Path(name).touch(0o640)
    try:
        os.chown(name, 1234, 4321)
    except OSError:
        pytest.skip("this user namespace has no other users")
    os.utime(name, (0, 0))
    VECTORS.save(name)
    status = os.stat(name)
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (1234, 4321, 0o640)
    assert status.st_mtime > 0


def test_lock_file_serializes_replacements():
    Path("count").write_text("0")

    def increment_counter(_):
        with lock_file("count"), write_atomically("count") as temporary:
            temporary.write_text(str(int(Path("count").read_text()) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment_counter, range(40)))
    assert Path("count").read_text() == "40"
