"""CPU and memory limits of this process. An operation that exceeds them fails before it starts."""

import math
import os
import platform
import sys

from wordkin.errors import InputError

_MIN_CHECKED_BYTES = 16 << 20  # smaller allocations skip the cost of querying the limits
_M_ARENA_MAX = -8  # from malloc.h

# Address space that native code maps without checking for failure.
_BLAS_BUFFER_BYTES = 33 << 20  # OpenBLAS, for each calling thread
_THREAD_BYTES = 16 << 20  # the default stack of 8 MB, and thread-local data
_SCIPY_BLAS_BYTES = 48 << 20  # the code of SciPy's copy of OpenBLAS and of `scipy.linalg`
_COMPILER_BYTES = 64 << 20  # Numba and LLVM, to compile a kernel
_KERNEL_BYTES = 16 << 20  # LLVM, to load a cached kernel


def get_cpu_count() -> int:
    """Return the CPU count of the affinity mask, capped by the quota of every enclosing cgroup."""
    import proclimits

    count = _get_affinity_count()
    return min(count, math.ceil(proclimits.get_cpu_limit() or count))


def require_memory(size: float, operation: str, remedy: str) -> None:
    """Raise an `InputError` that names `operation` and `remedy` unless `size` bytes are free."""
    if size > _MIN_CHECKED_BYTES and size > (free_bytes := _get_free_memory()):
        raise InputError(
            f"{operation} requires {size / 1e9:,.2f} GB of memory and "
            f"{free_bytes / 1e9:,.2f} GB is free; {remedy}."
        )


def limit_malloc_arenas() -> None:
    """Under `ulimit -v`, prevent glibc from reserving 64 MB of address space for each thread."""
    if _get_free_address_space() < math.inf and platform.libc_ver()[0] == "glibc":
        import ctypes

        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def require_thread_stack() -> None:
    _require_address_space(_THREAD_BYTES, "Starting a thread")


def require_blas_buffers(thread_count: int = 1) -> None:
    size = thread_count * _BLAS_BUFFER_BYTES + (thread_count - 1) * 2 * _THREAD_BYTES
    _require_address_space(size, "A matrix product")


def require_scipy_blas() -> None:
    _require_address_space(_get_scipy_blas_bytes(), "Loading SciPy's BLAS")


def require_kernel_memory() -> None:
    _require_address_space(_KERNEL_BYTES, "Loading a kernel")


def require_compiler_memory() -> None:
    size = _COMPILER_BYTES + _get_scipy_blas_bytes()  # Numba's compiler imports `scipy.linalg`
    _require_address_space(size, "Compiling a kernel")


def _get_scipy_blas_bytes() -> int:
    """Return the bytes that importing `scipy.linalg` maps, with a thread and buffer per core."""
    if "scipy.linalg" in sys.modules:
        return 0
    return _SCIPY_BLAS_BYTES + _get_affinity_count() * (_BLAS_BUFFER_BYTES + _THREAD_BYTES)


def _require_address_space(size: int, operation: str) -> None:
    """Require `size` bytes under `ulimit -v`, where OpenBLAS, LLVM and libc would abort."""
    if size > (free_bytes := max(_get_free_address_space(), 0)):
        raise InputError(
            f"{operation} requires {size / 1e6:,.0f} MB of address space and the limit leaves "
            f"{free_bytes / 1e6:,.0f} MB; raise ulimit -v, or use fewer threads."
        )


def _get_affinity_count() -> int:
    return os.process_cpu_count() or 1


def _get_free_address_space() -> float:
    if sys.platform != "linux":  # other systems do not enforce RLIMIT_AS
        return math.inf
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY:
        return math.inf
    import psutil

    return int(limit - psutil.Process().memory_info().vms)


def _get_free_memory() -> float:
    """Return the bytes available within system memory, all enclosing cgroups and `ulimit -v`."""
    import proclimits
    import psutil

    free_bytes = [psutil.virtual_memory().available + psutil.swap_memory().free]
    if budget := proclimits.get_memory_budget():
        # `budget.available` would count the active page cache, which the kernel can reclaim.
        usage = psutil.Process().memory_info()
        free_bytes.append(budget.limit - usage.rss + getattr(usage, "shared", 0))
    return max(min(*free_bytes, _get_free_address_space()), 0)
