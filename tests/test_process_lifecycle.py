"""Interrupts, forks and interpreter shutdown neither hang the process nor lose work."""

import gc
import itertools
import subprocess
import sys
import textwrap
import threading
import time
import traceback

import pytest
from threadpoolctl import get_cached_controller, threadpool_limits

from wordkin import Vectors, Word2Vec
from wordkin.jit.blas_threads import limit_blas_threads
from wordkin.jit.threads import create_blas_executor

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork and signals")

PRELUDE = """
import os, signal, sys, threading, time, warnings
import numpy, wordkin
warnings.simplefilter("ignore")
signal.signal(signal.SIGINT, signal.default_int_handler)
vectors = wordkin.Vectors(range(300), numpy.random.default_rng(0).normal(size=(300, 16)))

def run_in_child(function):
    if os.fork() == 0:
        signal.alarm(20)
        function()
        os._exit(0)
    assert os.wait()[1] == 0, "the child hung or failed"
"""


@pytest.fixture
def run_script(tmp_path):
    def run_with_prelude(script):
        (tmp_path / "script.py").write_text(PRELUDE + textwrap.dedent(script))
        command = [sys.executable, "script.py"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=100)

    return run_with_prelude


def get_blas_thread_counts():
    libraries = get_cached_controller().select(threading_layer="pthreads")
    return {library["num_threads"] for library in libraries.info()}


@pytest.fixture
def _set_three_blas_threads():
    if not get_blas_thread_counts():
        pytest.skip("BLAS has no process-wide thread pool")
    with threadpool_limits(3, "blas"):
        yield


def count_pool_threads():
    stacks = map(traceback.walk_stack, sys._current_frames().values())
    return sum(frame.f_code.co_name == "_run_tasks" for stack in stacks for frame, _ in stack)


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def interrupt_at_event(function, event_index):
    """Raise `KeyboardInterrupt` at a function entry or a return from C, where Python runs signal
    handlers. Return whether `function` reached the event numbered `event_index`."""
    events = itertools.count()

    def handle_event(frame, event, _argument):
        is_traced_module = frame.f_globals["__name__"].startswith(("wordkin", "thread"))
        # Closing a generator expression is reported as a call, but runs no signal handler.
        is_checked = event in ("call", "c_return") and frame.f_code.co_name != "<genexpr>"
        if is_traced_module and is_checked and next(events) == event_index:
            raise KeyboardInterrupt

    sys.setprofile(handle_event)
    try:
        function()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


@pytest.mark.usefixtures("_set_three_blas_threads")
def test_interrupt_at_any_point_restores_blas_and_stops_threads():
    def run_executor():
        with create_blas_executor(2) as executor:
            assert min(executor.map(lambda _: count_pool_threads(), [1, 2])) > 0

    run_executor()
    gc.collect()  # stops the threads of pools that earlier tests abandoned
    initial_count, event_index = count_pool_threads(), 0
    while interrupt_at_event(run_executor, event_index):
        assert get_blas_thread_counts() == {3}, event_index
        wait_until(lambda: count_pool_threads() <= initial_count)
        event_index += 1
    assert event_index > 50
    other_thread = threading.Thread(target=run_executor, daemon=True)
    other_thread.start()
    other_thread.join(10)
    assert not other_thread.is_alive(), "a lock is still held"


@pytest.mark.usefixtures("_set_three_blas_threads")
def test_blas_limit_lasts_until_last_context_exits():
    first, second = limit_blas_threads(), limit_blas_threads()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert get_blas_thread_counts() == {1}
    thread = threading.Thread(target=second.__exit__, args=(None, None, None))
    thread.start()
    thread.join()
    assert get_blas_thread_counts() == {3}


def test_interrupt_during_thread_start_terminates_process(run_script):
    result = run_script("""
        from wordkin.jit import pool
        start = pool.start_new_thread

        def start_and_interrupt(*arguments):
            start(*arguments)
            signal.raise_signal(signal.SIGINT)

        pool.start_new_thread = start_and_interrupt
        vectors.nearest_many(threads=2)
    """)
    assert result.stderr.endswith("KeyboardInterrupt\n")


def test_unfinished_iterator_does_not_block_exit(run_script):
    result = run_script("""
        from wordkin.jit.threads import map_in_order
        results = map_in_order(abs, range(100), pool_size=2)
        print(next(results))
    """)
    assert (result.returncode, result.stdout, result.stderr) == (0, "0\n", "")


def test_fork_during_query_restores_blas_in_child(run_script):
    result = run_script("""
        from threadpoolctl import threadpool_info
        expected = threadpool_info()

        def repeat_query():
            while True:
                vectors.nearest_many(range(9), threads=2)

        def check_query():
            assert len(vectors.nearest_many(range(9), threads=2)) == 9
            assert threadpool_info() == expected

        threading.Thread(target=repeat_query, daemon=True).start()
        for _ in range(12):
            time.sleep(0.01)
            run_in_child(check_query)
        os._exit(0)
    """)
    assert result.returncode == 0, result.stderr


def test_fork_during_threaded_blas_call_does_not_hang_parent(run_script):
    result = run_script("""
        from threadpoolctl import threadpool_limits
        threadpool_limits(2)
        vectors = wordkin.Vectors(range(20_000), numpy.ones((20_000, 200)))
        is_done = threading.Event()

        def repeat_query():
            while not is_done.is_set():
                vectors.nearest(1, among=[2])

        signal.alarm(30)
        thread = threading.Thread(target=repeat_query)
        thread.start()
        for _ in range(20):
            time.sleep(0.005)
            run_in_child(lambda: vectors.nearest(1))
        is_done.set()
        thread.join()
    """)
    assert result.returncode == 0, result.stderr


def test_fork_during_import_or_compilation_does_not_deadlock(run_script):
    result = run_script("""
        def import_compiler():
            import wordkin.jit.compiler

        threading.Thread(target=import_compiler).start()
        while "numba" not in sys.modules:
            time.sleep(0.001)
        run_in_child(import_compiler)

        import logging, numba
        from wordkin.jit.compiler import intrinsic, kernel
        is_compiling = threading.Event()

        @intrinsic
        def delay_compilation(_typing):
            is_compiling.set()
            time.sleep(0.1)
            logging.getLogger("takes the lock of logging")
            return numba.void(), lambda *_: None

        threading.Thread(target=kernel(lambda: delay_compilation())).start()
        is_compiling.wait()
        run_in_child(kernel(lambda: 1))
    """)
    assert result.returncode == 0, result.stderr


def test_fork_during_update_releases_model_lock_in_child(run_script):
    result = run_script("""
        from wordkin.jit.locks import get_lock
        lock = get_lock(vectors)
        thread = threading.Thread(target=lock.acquire)
        thread.start()
        thread.join()
        run_in_child(lambda: get_lock(vectors).acquire())
    """)
    assert result.returncode == 0, result.stderr


def test_training_and_saving_complete_after_main_thread_ends(run_script, tmp_path):
    """Numba, SciPy and Arrow are first imported during shutdown."""
    result = run_script("""
        import atexit

        def train_and_save():
            threading.main_thread().join()
            corpus = wordkin.Corpus.from_tokens([[1, 2], [3, 4]] * 20_000)
            wordkin.train_word2vec(corpus, epochs=1, threads=2).save("model.wk")

        threading.Thread(target=train_and_save).start()
        for name in "vectors.vec", "vectors.parquet":
            atexit.register(vectors.save, name)
    """)
    assert result.stderr == ""
    assert Word2Vec.load(tmp_path / "model.wk").vocabulary.words == [1, 2, 3, 4]
    for name in "vectors.vec", "vectors.parquet":
        assert Vectors.load(tmp_path / name).matrix.shape == (300, 16)
