"""Limit BLAS to one thread while any of wordkin's threads requires it."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import OpenBLASController, get_cached_controller

from wordkin.jit.forking import hold_during_fork
from wordkin.jit.pool import call_on_new_thread
from wordkin.limits import require_blas_buffers

_lock = threading.RLock()
_active_contexts: dict[object, int] = {}  # thread identifier by the token of each active limit
_original_counts: dict[str, tuple[Any, int]] = {}  # by library path: its controller, thread count


@contextmanager
def limit_blas_threads(thread_count: int = 1) -> Iterator[None]:
    """Make BLAS single-threaded in this context, in which `thread_count` threads will call it.

    The limit is process-wide, so it lasts until the last concurrent context exits.
    """
    require_blas_buffers(thread_count)
    token = object()
    try:
        _active_contexts[token] = threading.get_ident()
        _update_limit()
        yield
    finally:
        try:
            _active_contexts.pop(token, None)
            _update_limit()
        except BaseException:  # a signal handler raised during the cleanup
            _active_contexts.pop(token, None)
            _update_limit()
            raise


def _update_limit() -> None:
    """Call `_set_thread_counts`, but never on the main thread.

    Signal handlers run only there, and their exceptions can leak threadpoolctl's locks.
    """
    if threading.get_ident() != threading.main_thread().ident:
        _set_thread_counts()
    elif not sys.is_finalizing():
        call_on_new_thread(_set_thread_counts)


def _set_thread_counts() -> None:
    """Apply the limit if any context is active, or else restore the thread counts. Idempotent."""
    with _lock:
        if is_limited := bool(_active_contexts):
            # Other threading layers have per-thread limits, which another thread cannot restore.
            libraries = get_cached_controller().select(threading_layer="pthreads").lib_controllers
            for library in libraries:
                _original_counts.setdefault(library.filepath, (library, library.num_threads))
        for library, original_count in _original_counts.values():
            # threadpoolctl ignores every thread but the one that last set a limit.
            OpenBLASController.clear_controlling_thread(force=True)
            library.set_num_threads(1 if is_limited else original_count)
            OpenBLASController.clear_controlling_thread()
        if not is_limited:
            _original_counts.clear()


def _remove_inherited_contexts() -> None:
    for token, thread_id in list(_active_contexts.items()):
        if thread_id != threading.get_ident():
            del _active_contexts[token]
    _set_thread_counts()


hold_during_fork(_lock)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_remove_inherited_contexts)
