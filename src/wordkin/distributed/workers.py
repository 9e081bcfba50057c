"""A fixed-size pool of Ray actors. Ray restarts a failed actor and retries its current call."""

import copy
import logging
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from wordkin.distributed.connection import LOCAL, connect_cluster, require_workers
from wordkin.errors import InputError, import_optional
from wordkin.jit.compiler import SOURCES_DIGEST
from wordkin.jit.threads import resolve_thread_count

_logger = logging.getLogger(__name__)

ObjectRef = Any  # `ray.ObjectRef`; as a call argument, it is resolved to its value

_MAX_RETRIES = 3  # if a worker fails more often in one call, that call is the likely cause
_START_TIMEOUT_SECONDS = 120  # trades slow node startup against waiting for reserved cores


class RemoteValue:
    """A handle to a value cached on a worker. As a call argument, it is resolved to that value.

    The worker calls `factory(*arguments)` on first use, and again after a restart. It caches one
    value per `role`.
    """

    def __init__(self, role: str, factory: Callable[..., object], *arguments: object) -> None:
        self.role, self.key = role, uuid.uuid4().hex
        self.factory_reference = import_optional("ray", "ray").put((factory, arguments))


class _Worker:
    def __init__(self) -> None:
        self._cached_values: dict[str, tuple[str, object]] = {}

    def call[Result](self, function: Callable[..., Result], *arguments: object) -> Result:
        return function(*map(self._resolve_argument, arguments))

    def _resolve_argument(self, argument: object) -> object:
        if not isinstance(argument, RemoteValue):
            return argument
        if self._cached_values.get(argument.role, [None])[0] != argument.key:
            self._cached_values.pop(argument.role, None)
            factory, arguments = import_optional("ray", "ray").get(argument.factory_reference)
            # Ray's arrays are read-only, which would force a recompilation of the kernels.
            copies = [
                item if isinstance(item, RemoteValue) else copy.deepcopy(item) for item in arguments
            ]
            self._cached_values[argument.role] = argument.key, self.call(factory, *copies)
        return self._cached_values[argument.role][1]


class WorkerPool:
    """Ray actors that terminate when this object is garbage-collected."""

    def __init__(self, cluster: str, worker_count: int | None, threads: int | None) -> None:
        """Start `worker_count` workers with `threads` threads each; None selects the default."""
        require_workers(cluster, worker_count)
        threads = threads and resolve_thread_count(threads)
        self.cluster, self._ray = cluster, connect_cluster(cluster)
        if cluster == LOCAL:  # local workers may oversubscribe the cores, as threads may
            worker_count = worker_count or 2
            threads = threads or max(1, resolve_thread_count(None) // worker_count)
        else:
            nodes = [node for node in self._ray.nodes() if node["Alive"]]
            core_counts = [int(node["Resources"].get("CPU", 0)) for node in nodes]
            worker_count, threads = _resolve_pool_shape(core_counts, worker_count, threads)
        self.threads = threads
        actor_class = self._ray.remote(
            num_cpus=0 if cluster == LOCAL else threads,
            scheduling_strategy="SPREAD",
            max_restarts=-1,
            max_task_retries=_MAX_RETRIES,
        )(_Worker)
        self._actors = [actor_class.remote() for _ in range(worker_count)]
        self._require_started()

    def __len__(self) -> int:
        return len(self._actors)

    def submit(
        self,
        worker: int,
        function: Callable[..., object],
        *arguments: object,
        result_count: int = 1,
    ) -> ObjectRef:
        """Queue a call on `worker`, in FIFO order. With `result_count` > 1, return a list."""
        return (
            self._actors[worker].call.options(num_returns=result_count).remote(function, *arguments)
        )

    def put_value(self, value: object) -> ObjectRef:
        """Put `value` in Ray's object store, so that many calls can share it."""
        return self._ray.put(value)

    def get_result(self, reference: ObjectRef) -> Any:
        """Wait for `reference`, or a list of references, and return the value or values."""
        try:
            return self._ray.get(reference)
        except self._ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, InputError | OSError | MemoryError):
                raise error.cause from None
            if not isinstance(error.cause, self._ray.exceptions.RayError):
                raise
            cause = error.cause
        except self._ray.exceptions.RayError as error:
            cause = error
        _logger.info("Lost a worker (%s)", type(cause).__name__)
        raise WorkerLostError(f"A worker failed repeatedly, possibly out of memory: {cause}")

    def map[Result](
        self, function: Callable[..., Result], items: Sequence[object], *arguments: object
    ) -> Iterator[Result]:
        """Call `function(items[i], *arguments)` on each worker i, and iterate over the results."""
        shared = list(map(self.put_value, arguments))
        calls = [self.submit(index, function, item, *shared) for index, item in enumerate(items)]
        return map(self.get_result, calls)

    def _require_started(self) -> None:
        calls = [self.submit(worker, _get_sources_digest) for worker in range(len(self))]
        ready, _ = self._ray.wait(calls, num_returns=len(calls), timeout=_START_TIMEOUT_SECONDS)
        if len(ready) < len(calls):
            raise InputError(
                f"Only {len(ready)} of {len(calls)} workers started in {_START_TIMEOUT_SECONDS} s; "
                "another job or corpus may have reserved the cluster's cores."
            )
        if set(map(self.get_result, calls)) != {SOURCES_DIGEST}:
            raise InputError(
                "A node has a different wordkin version; install this one on all nodes."
            )


class WorkerLostError(OSError):
    """A result was lost with its worker or node, and Ray could not reconstruct it."""


def _get_sources_digest() -> str:
    return SOURCES_DIGEST


def _resolve_pool_shape(
    core_counts: list[int], worker_count: int | None, threads: int | None
) -> tuple[int, int]:
    """Return (workers, threads). Defaults: one worker per node, and the most threads that fit."""
    worker_count = worker_count or max(
        1, sum(core_count >= (threads or 1) for core_count in core_counts)
    )
    for thread_count in [threads] if threads else range(max(core_counts), 0, -1):
        if sum(core_count // thread_count for core_count in core_counts) >= worker_count:
            return worker_count, thread_count
    raise InputError(
        f"{worker_count} workers of {threads or 1} threads do not fit on the cluster, "
        f"whose nodes have {', '.join(map(str, core_counts))} cores; lower workers or threads."
    )
