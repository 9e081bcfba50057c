"""A thread pool that is safe under interrupts and during interpreter shutdown.

`ThreadPoolExecutor` rejects tasks once the main thread has ended. It and `threading.Thread` also
take locks in Python code, which an exception from a signal handler can leave held. These threads
are daemons, and share only `SimpleQueue` objects, whose operations are atomic.
"""

import os
import sys
import weakref
from _thread import start_new_thread
from collections.abc import Callable
from contextlib import suppress
from operator import call
from queue import Empty, SimpleQueue
from typing import Any, Self

from wordkin.limits import require_thread_stack


class Task[Result]:
    """A call of `function(item)` on one of the pool's threads."""

    def __init__(self, function: Callable[[Any], Result], item: object) -> None:
        self._call = [(function, item)]  # popped, so that a finished task releases its input
        self._outcome: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()

    def run(self) -> None:
        function, item = self._call.pop()
        try:
            self._outcome.put((function(item), None))
        except BaseException as error:
            self._outcome.put((None, error))

    def get_result(self) -> Result:
        """Wait for the return value, or raise the call's exception. Call it only once."""
        result: Result
        result, error = self._outcome.get()
        if error is None:
            return result
        try:
            raise error
        finally:
            del error  # its traceback refers to this frame


def call_on_new_thread(function: Callable[[], None]) -> None:
    """Run `function` on a new thread and wait. It completes even if the wait is interrupted."""
    task: Task[None] = Task(call, function)
    start_new_thread(task.run, ())
    task.get_result()


class ThreadPool:
    """Up to `size` threads, started on demand. They exit on `close` or garbage collection."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._queue: SimpleQueue[Any] = SimpleQueue()
        self._exits: SimpleQueue[None] = SimpleQueue()
        self._thread_count, self._process_id = 0, os.getpid()
        # Unlike `__del__`, this callback runs no Python code, which would discard an interrupt.
        self._sentinel = weakref.ref(self, self._queue.put)

    def submit[Item, Result](self, function: Callable[[Item], Result], item: Item) -> Task[Result]:
        if self._thread_count < self._size:
            require_thread_stack()
            start_new_thread(_run_tasks, (self._queue, self._sentinel, self._exits))
            self._thread_count += 1
        task = Task(function, item)
        self._queue.put(task)
        return task

    def close(self) -> None:
        """Cancel the queued tasks, and wait for the running ones."""
        with suppress(Empty):
            while True:
                self._queue.get_nowait()
        self._queue.put(self._sentinel)
        # The threads do not run during finalization, and do not exist in a forked child.
        while self._thread_count and not sys.is_finalizing() and os.getpid() == self._process_id:
            self._thread_count -= 1
            self._exits.get()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


def _run_tasks(queue: SimpleQueue[Any], sentinel: object, exits: SimpleQueue[None]) -> None:
    while (task := queue.get()) is not sentinel:
        task.run()
        del task
    queue.put(sentinel)  # for the next thread
    exits.put(None)
