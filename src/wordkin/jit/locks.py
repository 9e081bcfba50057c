"""Per-object locks, stored outside the objects so that these remain picklable."""

import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, cast
from weakref import WeakValueDictionary

from wordkin.jit.forking import hold_during_fork

_registry_lock = threading.RLock()
_locks: WeakValueDictionary[int, threading.RLock] = WeakValueDictionary()


def get_lock(owner: object) -> threading.RLock:
    """Return the reentrant lock of `owner`. It exists only while a caller holds or awaits it."""
    with _registry_lock:
        return _locks.setdefault(id(owner), threading.RLock())


def synchronize_method[Method: Callable[..., Any]](method: Method) -> Method:
    """Wrap `method` so that it holds the lock of its instance."""

    @functools.wraps(method)
    def call_with_lock(self: object, *arguments: Any, **options: Any) -> Any:
        with get_lock(self):
            return method(self, *arguments, **options)

    return cast("Method", call_with_lock)


hold_during_fork(_registry_lock)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_locks.clear)  # their owning threads do not exist there
