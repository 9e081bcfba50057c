"""Python threads for kernels that release the GIL. Unlike `prange`, they are fork-safe."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from wordkin.errors import validate_integer
from wordkin.jit.blas_threads import limit_blas_threads
from wordkin.jit.pool import Task, ThreadPool
from wordkin.limits import get_cpu_count

MAX_THREADS = 1024  # rejects implausible values before per-thread buffers are allocated
_PENDING_PER_THREAD = 3  # tasks; trades memory for results against idle threads


def resolve_thread_count(threads: int | None) -> int:
    """Validate and return `threads`; for None, return the CPU count available to this process."""
    if threads is not None:
        validate_integer("threads", threads, 1, MAX_THREADS)
        return int(threads)
    return get_cpu_count()


def resolve_pool_size(threads: int | None) -> int:
    """Return the `pool_size` for `map_in_order` if the caller mostly blocks: 0 for one thread."""
    thread_count = resolve_thread_count(threads)
    return thread_count if thread_count > 1 else 0


def map_in_order[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], *, pool_size: int
) -> Iterator[Result]:
    """Map `items` in order, with bounded lookahead, on `pool_size` threads (0: the caller's)."""
    if pool_size == 0:
        yield from map(function, items)
        return
    pending: deque[Task[Result]] = deque()
    with ThreadPool(pool_size) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > _PENDING_PER_THREAD * pool_size:
                yield pending.popleft().get_result()
        while pending:
            yield pending.popleft().get_result()


class ParallelExecutor(contextlib.AbstractContextManager["ParallelExecutor"]):
    """Persistent threads for many short `map` calls. A single item runs on the calling thread."""

    def __init__(self, threads: int | None) -> None:
        self.size = resolve_thread_count(threads)
        self._pool = ThreadPool(self.size)

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        if self.size == 1 or len(items) == 1:
            return list(map(function, items))
        tasks = [self._pool.submit(function, item) for item in items]
        return [task.get_result() for task in tasks]

    def __exit__(self, *_error: object) -> None:
        self._pool.close()


@contextlib.contextmanager
def create_blas_executor(threads: int | None) -> Iterator[ParallelExecutor]:
    """Yield an executor whose threads call single-threaded BLAS.

    BLAS's own threads would busy-wait between calls, on the cores that the executor uses.
    """
    thread_count = resolve_thread_count(threads)
    with limit_blas_threads(thread_count), ParallelExecutor(thread_count) as executor:
        yield executor


def split_range(length: int, max_length: int) -> list[slice]:
    """Split `range(length)` evenly into slices of at most `max_length`; at least one slice."""
    slice_count = max(1, -(-length // max_length))
    boundaries = (length * index // slice_count for index in range(slice_count + 1))
    return [slice(*bounds) for bounds in pairwise(boundaries)]
