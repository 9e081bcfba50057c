"""A kernel cache that is corrupt, unwritable or written concurrently only costs a compilation."""

import errno
import logging
from pathlib import Path

import numba
import pytest

from wordkin.jit.compiler import kernel


@pytest.fixture(autouse=True)
def _use_empty_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def create_kernel():
    """Return a kernel with an empty in-memory cache, as in a new process."""

    @kernel
    def double_number(number):
        return 2 * number

    return double_number


def count_cache_hits(*numbers):
    double_number = create_kernel()
    assert [double_number(number) for number in numbers] == [2 * number for number in numbers]
    return sum(double_number.stats.cache_hits.values())


@pytest.mark.parametrize(
    "corrupt",
    [lambda _: b"", lambda data: data[:-1], lambda data: data[:999] + bytes(500) + data[1499:]],
    ids=["empty", "truncated", "zeroed"],
)
def test_corrupt_entry_is_rebuilt(corrupt, tmp_path):
    assert count_cache_hits(1) == 0
    [entry] = tmp_path.rglob("*.nbc")
    entry.write_bytes(corrupt(entry.read_bytes()))
    assert [count_cache_hits(1), count_cache_hits(1)] == [0, 1]


def test_entry_of_other_signature_is_not_loaded(tmp_path):
    assert count_cache_hits(1, 0.25) == 0
    first, second = tmp_path.rglob("*.nbc")
    first.write_bytes(second.read_bytes())
    assert count_cache_hits(1, 0.25) == 1


def test_compilation_is_logged_only_on_cache_miss(caplog):
    with caplog.at_level(logging.DEBUG, "wordkin"):
        assert [count_cache_hits(1), count_cache_hits(1)] == [0, 1]
    [record] = [record for record in caplog.records if record.name == "wordkin.jit.compiler"]
    assert record.levelno == logging.DEBUG
    assert record.getMessage().endswith(".double_number")


def test_write_error_is_ignored(monkeypatch, tmp_path):
    def write_partially(path, _content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_partially)
    assert count_cache_hits(1) == 0
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_interleaved_writers_keep_both_entries(monkeypatch):
    replace = Path.replace

    def replace_after_other_writer(source, target):
        monkeypatch.setattr(Path, "replace", replace)
        assert count_cache_hits(0.25) == 0
        replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_after_other_writer)
    assert count_cache_hits(1) == 0
    assert count_cache_hits(1, 0.25) == 2
