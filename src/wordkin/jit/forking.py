"""Fork hooks that delay `fork` until no other thread holds a lock that the child would inherit."""

import importlib
import logging  # noqa: F401  # see the end of this file
import os
import sys
import threading
import time
from contextlib import AbstractContextManager, ExitStack
from typing import Any
from weakref import WeakSet

# wordkin imports these on first use, so any call can be inside one of their imports.
_LAZY_PACKAGES = {"wordkin", "numba", "numpy", "proclimits", "psutil", "pyarrow", "scipy"}
_POLL_SECONDS = 0.005  # trades a fork's latency against contention with the importing thread

_registry_lock = threading.RLock()
_locks: list[AbstractContextManager[Any]] = []
_thread_locks: WeakSet[threading.RLock] = WeakSet()
_current_thread = threading.local()
_acquired_by_thread: dict[int, ExitStack] = {}


def hold_during_fork(lock: AbstractContextManager[Any]) -> None:
    """Acquire the reentrant `lock` before each fork, and release it in both processes after."""
    _locks.append(lock)


def get_fork_guard() -> threading.RLock:
    """Return a thread-local lock, which blocks a fork but no other thread.

    Hold it around multithreaded BLAS calls: OpenBLAS stops its threads at a fork, and a call in
    progress then never returns.
    """
    if not hasattr(_current_thread, "lock"):
        with _registry_lock:
            lock = threading.RLock()
            _thread_locks.add(lock)
            _current_thread.lock = lock
    return _current_thread.lock  # type: ignore[no-any-return]


def _is_other_thread_importing() -> bool:
    """Check the per-module import locks, which Python does not reset in the child."""
    module_locks = importlib._bootstrap._module_locks.copy()  # type: ignore[attr-defined]
    return any(
        getattr(reference(), "owner", None) not in (None, threading.get_ident())
        for name, reference in module_locks.items()
        if name.partition(".")[0] in _LAZY_PACKAGES
    )


def _acquire_locks() -> None:
    while True:
        with ExitStack() as stack:
            locks = _locks.copy()
            for lock in [*locks, _registry_lock]:
                stack.enter_context(lock)
            for lock in list(_thread_locks):
                stack.enter_context(lock)
            if locks == _locks and not _is_other_thread_importing():
                _acquired_by_thread[threading.get_ident()] = stack.pop_all()
                return
        time.sleep(_POLL_SECONDS)  # with the locks released, since the import may need them


def _release_locks() -> None:
    _acquired_by_thread.pop(threading.get_ident(), ExitStack()).close()


# `before` hooks run in reverse order of registration. This one must precede that of `logging`,
# which takes a lock that the compiler and imports also acquire.
if sys.platform != "win32":
    os.register_at_fork(
        before=_acquire_locks, after_in_parent=_release_locks, after_in_child=_release_locks
    )
