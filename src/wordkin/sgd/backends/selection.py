"""Choosing the back end for a run, and refusing what it does not support."""

import logging

from wordkin.distributed.connection import require_workers
from wordkin.distributed.workers import WorkerPool
from wordkin.errors import InputError, import_optional
from wordkin.jit.threads import resolve_thread_count
from wordkin.sgd.backends.cpu import create_cpu_backend
from wordkin.sgd.backends.ray.driver import RayBackend
from wordkin.sgd.encoder import Encoder
from wordkin.sgd.options import RunOptions
from wordkin.sgd.protocols import Backend, Problem
from wordkin.sgd.sources.windows import WindowSource
from wordkin.text.documents import Shards

_NO_GPU_ON_CLUSTER = "A cluster trains on its CPUs; leave out device='cuda', or the cluster."

_logger = logging.getLogger(__name__)


def validate_backend(encoder: Encoder, seed: int | None, options: RunOptions) -> None:
    """This requires no data, so a method can call it before a long read."""
    resolve_thread_count(options.threads)
    require_workers(options.cluster, options.workers)
    if options.device == "cpu":
        return
    if options.cluster is not None:
        raise InputError(_NO_GPU_ON_CLUSTER)
    if seed is not None:
        raise InputError(
            f"seed={seed} requires device='cpu', also in an update of a seeded model: "
            "CUDA updates are nondeterministic."
        )
    if encoder.has_position_weights:
        raise InputError("position_weights=True requires device='cpu'.")
    if encoder.pooling == "sum":
        raise InputError("A model with cbow_mean=0 requires device='cpu'.")
    if encoder.has_shared_rows:
        raise InputError("subwords requires device='cpu'; with a preset, set subwords to 0 and 0.")
    import_optional("triton", "cuda")
    if not import_optional("torch", "cuda").cuda.is_available():
        raise InputError(
            "PyTorch finds no GPU. device='cuda' requires an NVIDIA card, its driver, and a CUDA "
            "build of PyTorch, which wordkin's extra [cuda] installs on Linux."
        )


def create_backend(problem: Problem, options: RunOptions) -> Backend:
    validate_backend(problem.encoder, problem.settings.seed, options)
    backend = _choose_backend(problem, options)
    _logger.info(
        "Training with %s: %d slots, chunks of %d positions",
        type(backend).__name__, backend.slot_count, backend.chunk_size,
    )  # fmt: skip
    return backend


def _choose_backend(problem: Problem, options: RunOptions) -> Backend:
    source = problem.source
    if isinstance(source, WindowSource) and isinstance(source.text, Shards):
        _validate_sharded_run(source.text.workers, options)
        return RayBackend(problem, source.text, options.threads or source.text.workers.threads)
    if options.device == "cpu" and options.cluster is None:
        return create_cpu_backend(problem, resolve_thread_count(options.threads))
    # These back ends move the sequences themselves, and build the windows remotely.
    if not isinstance(source, WindowSource):
        raise InputError("This method trains only on local CPUs; leave out device and cluster.")
    if options.cluster is not None:
        assert not isinstance(source.text, Shards)
        workers = WorkerPool(options.cluster, options.workers, options.threads)
        return RayBackend(problem, source.text.distribute_shards(workers, "text"), workers.threads)
    from wordkin.sgd.backends.cuda.backend import CudaBackend

    return CudaBackend(problem, import_optional("torch", "cuda").device("cuda"))


def _validate_sharded_run(workers: WorkerPool, options: RunOptions) -> None:
    if options.device != "cpu":
        raise InputError(_NO_GPU_ON_CLUSTER)
    if options.cluster not in (None, workers.cluster) or options.workers not in (
        None,
        len(workers),
    ):
        raise InputError(
            f"The corpus is on {len(workers)} workers of the cluster {workers.cluster!r}, "
            "and is trained there; leave out cluster and workers."
        )
