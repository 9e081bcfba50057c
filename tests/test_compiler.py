import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import wordkin
from wordkin.jit.compiler import intrinsic, kernel

PROBE_SCRIPT = """
import sys
import numpy as np
from wordkin.jit.alias_sampler import _draw_samples
words = np.empty(20, np.int32)
_draw_samples(np.full((1000, 2), 2**32 - 1, np.uint32), np.uint64(1), words)
hits = sum(_draw_samples.stats.cache_hits.values())
assert ("numba.np.arraymath" in sys.modules) == (hits == 0), "only a miss imports the compiler"
print(hits, words.tolist())
"""


def run_probe(directory):
    result = subprocess.run(
        [sys.executable, "-c", PROBE_SCRIPT], cwd=directory, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    hits, words = result.stdout.split(" ", 1)
    return int(hits), words


def test_inline_function_edit_invalidates_cache(tmp_path):
    package = tmp_path / "wordkin"
    shutil.copytree(Path(wordkin.__file__).parent, package, ignore=shutil.ignore_patterns("__pyc*"))
    hits, words = run_probe(tmp_path)
    assert hits == 0
    assert run_probe(tmp_path) == (1, words)

    source = package / "jit" / "random.py"
    source.write_text(source.read_text().replace("0x9E3779B97F4A7C15", "0x9E3779B97F4A7C17 + 0"))
    hits, new_words = run_probe(tmp_path)
    assert hits == 0
    assert new_words != words


def test_sigint_is_deferred_during_compilation(monkeypatch, tmp_path, request):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))

    @intrinsic
    def raise_sigint(_typing):
        signal.raise_signal(signal.SIGINT)
        return numba.void(), lambda *_: None

    @kernel
    def return_constant():
        raise_sigint()
        return 42

    with pytest.raises(KeyboardInterrupt):
        return_constant()
    assert return_constant.signatures == [()]
    assert return_constant() == 42


def test_cached_text_kernels_do_not_import_string_support(tmp_path):
    script = """
import sys, wordkin
vectors = wordkin.one_hot(wordkin.Corpus.from_texts(["otter 7"] * 5).vocabulary)
vectors.save("vectors.txt")
wordkin.Vectors.load("vectors.txt")
print("numba.cpython.unicode" in sys.modules)
"""
    for _ in range(2):  # the first run may compile
        output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert output.strip() == b"False"
