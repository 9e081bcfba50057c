"""Numba decorators: kernels, which Python calls, and inline functions and intrinsics for them."""

import contextlib
import hashlib
import logging
import signal
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba import extending
from numba.core.compiler_lock import global_compiler_lock

from wordkin.jit.cache import KernelCache
from wordkin.jit.forking import hold_during_fork
from wordkin.limits import require_compiler_memory

_logger = logging.getLogger(__name__)

Lowered = tuple[Any, Callable[..., Any]]  # a signature, and a function that generates LLVM code

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",  # no zero check before each division
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},  # preserves NaN and infinity semantics
    "_nrt": False,  # no reference counting, hence no allocation: callers pass all arrays
    "no_cfunc_wrapper": True,
}

# Casts for kernels. Numba omits its negative-index check for an unsigned index.
signed = cast("Callable[[Any], int]", np.int64)
unsigned = cast("Callable[[Any], int]", np.uint64)


class Constant:
    """An integer argument that is a compile-time constant: each value specializes the kernel."""

    def __init__(self, value: int) -> None:
        self._value = value
        self._numba_type_ = numba.types.literal(value)

    def __int__(self) -> int:
        return self._value


def _compute_sources_digest() -> str:
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


SOURCES_DIGEST = _compute_sources_digest()

hold_during_fork(global_compiler_lock)


@contextlib.contextmanager
def _defer_interrupts() -> Iterator[None]:
    """Defer SIGINT: in an LLVM callback it would be ignored or corrupt the compiler's state."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or not callable(signal.getsignal(signal.SIGINT)):
        yield
        return
    deferred_signals: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _frame: deferred_signals.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if deferred_signals:
            signal.raise_signal(signal.SIGINT)


@contextlib.contextmanager
def _prepare_compilation(kernel_name: str) -> Iterator[None]:
    require_compiler_memory()
    _logger.debug("Compiling the kernel %s", kernel_name)
    yield


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on its first call, cache it on disk, and run it without the GIL."""
    name = f"{function.__module__}.{function.__qualname__}"
    # Numba's cache checks only the kernel's source file, not those of its inline functions.
    function.__qualname__ += f"_{SOURCES_DIGEST}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled.compile = _defer_interrupts()(compiled.compile)
    compiled._compiler.compile = _prepare_compilation(name)(compiled._compiler.compile)
    with contextlib.suppress(RuntimeError):  # no writable cache directory: compile in each process
        compiled._cache = KernelCache(function)
    return cast("Function", compiled)


def inline_function[Function: Callable[..., Any]](function: Function) -> Function:
    """Make `function` callable from kernels, which inline it."""
    return cast("Function", extending.register_jitable(forceinline=True, **_OPTIONS)(function))


def intrinsic(function: Callable[..., Lowered]) -> Callable[..., Any]:
    """Define a Numba intrinsic. `function` receives the argument types and generates LLVM code."""
    return cast("Callable[..., Any]", extending.intrinsic(function))
