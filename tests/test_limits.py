"""Limits of nested cgroups, on a mock hierarchy, and of the address space."""

import os
import subprocess
import sys

import proclimits
import pytest

import wordkin
from wordkin import InputError
from wordkin.jit.threads import resolve_thread_count

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses cgroups and RLIMIT_AS")


@pytest.fixture
def cgroup_root(tmp_path, monkeypatch):
    """The root of a cgroup v2 hierarchy. The process is in pod/container, and has 6 cores."""
    root = tmp_path / "cgroup"
    for directory in root, root / "pod", root / "pod" / "container":
        directory.mkdir()
        (directory / "cgroup.controllers").write_text("cpu memory\n")
        (directory / "cpu.max").write_text("max 100000\n")
        (directory / "memory.max").write_text("max\n")
        (directory / "memory.current").write_text("1000\n")
        (directory / "memory.stat").write_text("inactive_file 0\nfile_dirty 0\nfile_writeback 0\n")
    contents = {
        "_PROC_SELF_CGROUP": "0::/pod/container\n",
        "_PROC_SELF_MOUNTINFO": f"1 0 0:1 / {root} rw - cgroup2 cgroup2 rw\n",
        "_SYS_CPU_ONLINE": "0-7\n",
    }
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
        monkeypatch.setattr(f"proclimits._cgroup.{name}", tmp_path / name)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)))
    proclimits.clear_cache()
    yield root
    proclimits.clear_cache()


@pytest.mark.parametrize("level", [".", "pod", "pod/container"])
@pytest.mark.parametrize(("quota", "expected"), [("max", 6), ("700000", 6), ("250000", 3)])
def test_default_thread_count_is_affinity_within_quota(cgroup_root, level, quota, expected):
    (cgroup_root / level / "cpu.max").write_text(f"{quota} 100000\n")
    assert resolve_thread_count(None) == expected


@pytest.mark.parametrize("level", [".", "pod", "pod/container"])
def test_memory_limit_applies_from_any_level(cgroup_root, level, clustered):
    (cgroup_root / level / "memory.max").write_text("20000000\n")
    with pytest.raises(InputError, match="GB of memory"):
        wordkin.train_word2vec(clustered, dim=10_000, subwords=(1, 6))


def test_native_allocations_are_rejected_near_address_space_limit(tmp_path):
    """Without the checks, OpenBLAS or LLVM aborts the process, or a thread cannot start."""
    script = """
import resource, numpy, proclimits, psutil, wordkin
from wordkin.jit.blas import get_sgemm_address
from wordkin.jit.compiler import kernel
from wordkin.jit.threads import ParallelExecutor

vectors = wordkin.Vectors(range(2000), numpy.ones((2000, 100)))
limit = psutil.Process().memory_info().vms + (6 << 20)
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for call in (
    lambda: vectors.nearest(1),
    lambda: vectors.nearest_many(threads=2),
    lambda: ParallelExecutor(2).map(abs, [1, 2]),
    get_sgemm_address,
    kernel(lambda: 1),
):
    try:
        call()
    except wordkin.InputError as error:
        print(error)
"""
    command = [sys.executable, "-c", script]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert [line.partition(" requires ")[0] for line in result.stdout.splitlines()] == [
        *["A matrix product"] * 2,
        "Starting a thread",
        "Loading SciPy's BLAS",
        "Compiling a kernel",
    ], result.stderr
    assert result.stdout.count("raise ulimit -v") == 5
