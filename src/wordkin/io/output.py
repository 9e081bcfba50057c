"""File output without data loss: early validation of paths, and atomic replacement."""

import os
import platform
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from wordkin.errors import InputError
from wordkin.io.files import STANDARD_INPUT, PathLike

_STDIN_DESCRIPTOR, _STDOUT_DESCRIPTOR = 0, 1


def is_stream(path: PathLike) -> bool:
    """Return whether `path` is a FIFO, a character device or stdout, which are never replaced."""
    mode = status.st_mode if (status := _get_status(path)) else 0
    return stat.S_ISFIFO(mode) or stat.S_ISCHR(mode) or _is_same_file(path, _STDOUT_DESCRIPTOR)


def require_writable(path: PathLike) -> None:
    """Raise `InputError` if `write_atomically` cannot write to `path`."""
    if is_stream(path):
        if not os.access(path, os.W_OK):
            raise InputError(f"{path} cannot be written: permission denied.")
        return
    directory = Path(path).resolve().parent
    if Path(path).is_dir():
        raise InputError(f"{path} is a directory; specify a file path.")
    if Path(path).exists() and not Path(path).is_file():
        raise InputError(f"{path} is a socket or a block device; specify a file path.")
    if not directory.is_dir():
        raise InputError(
            f"{path} cannot be written: its directory does not exist; create it first."
        )
    if not os.access(directory, os.W_OK):
        raise InputError(f"{path} cannot be written: its directory is read-only; choose another.")


def require_regular_output(path: PathLike, content: str) -> None:
    """Like `require_writable`, but also reject a stream, to which `content` cannot be written."""
    if is_stream(path):
        raise InputError(f"{path} is a pipe or a device, and {content} requires a regular file.")
    require_writable(path)


def require_outputs(outputs: Sequence[PathLike], inputs: Iterable[PathLike | None] = ()) -> None:
    """Reject `outputs` that cannot be written, or would overwrite `inputs` or each other."""
    sources: list[PathLike | int] = [*filter(None, inputs)]
    if STANDARD_INPUT in map(str, sources):
        sources.append(_STDIN_DESCRIPTOR)
    for output in outputs:
        require_writable(output)
        if Path(output).is_char_device() or not Path(output).exists():  # no data to overwrite
            continue
        if any(_is_same_file(output, source) for source in sources):
            raise InputError(f"{output} is also an input; write to another file.")
    for first, second in combinations(outputs, 2):
        if Path(first).resolve() == Path(second).resolve():
            raise InputError(f"{first} and {second} are the same file; specify different paths.")


@contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that atomically replaces `path` on success.

    If `path` is a stream, the temporary file is copied into it instead.
    """
    require_writable(path)
    with (_copy_to_stream if is_stream(path) else _replace_file)(path) as temporary:
        yield temporary


def compress_file(source: Path, path: PathLike) -> None:
    """Compress `source` to `path`, whose suffix selects the format."""
    from xopen import xopen  # slow to import

    with (
        write_atomically(path) as temporary,
        source.open("rb") as reader,
        xopen(temporary, "wb", threads=0, format=Path(path).suffix[1:]) as writer,
    ):
        shutil.copyfileobj(reader, writer)


@contextmanager
def lock_file(path: PathLike) -> Iterator[None]:
    """Hold an advisory lock on `path`, for a process that reads the file and then replaces it."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    while True:
        # NFS grants an exclusive lock only on a descriptor that is open for writing.
        with Path(path).open("rb+" if os.access(path, os.W_OK) else "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if _is_same_file(path, file.fileno()):  # else the previous holder replaced it
                yield
                return


@contextmanager
def _copy_to_stream(path: PathLike) -> Iterator[Path]:
    """Buffer output in a regular file: the Parquet, PDF and safetensors writers seek or rename."""
    with tempfile.TemporaryDirectory(prefix="wordkin-") as directory:
        temporary = Path(directory, "part")
        yield temporary
        with temporary.open("rb") as source, Path(path).open("ab") as stream:
            shutil.copyfileobj(source, stream)


@contextmanager
def _replace_file(path: PathLike) -> Iterator[Path]:
    import psutil

    target = Path(path).resolve()
    # A killed process leaves a stale directory. The PID in its name lets a later one remove it.
    prefix = f".wordkin-{_get_pid_namespace()}-"
    for candidate in target.parent.glob(f"{prefix}*"):
        process_id = candidate.name.removeprefix(prefix).partition("-")[0]
        if process_id.isdecimal() and not psutil.pid_exists(int(process_id)):
            shutil.rmtree(candidate, ignore_errors=True)
    with tempfile.TemporaryDirectory(
        prefix=f"{prefix}{os.getpid()}-", dir=target.parent
    ) as directory:
        temporary = Path(directory, "part")
        temporary.touch()
        default_mode = temporary.stat().st_mode  # safetensors creates its file with 0o600
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            _copy_permissions(target, temporary)
        else:
            temporary.chmod(default_mode)
        temporary.replace(target)


def _copy_permissions(source: Path, target: Path) -> None:
    """Copy the group, owner, mode and extended attributes, including the access control list."""
    status = source.stat()
    if sys.platform != "win32":
        for owner, group in (-1, status.st_gid), (status.st_uid, -1):
            with suppress(OSError):  # only root may set another owner, or a group it is not in
                os.chown(target, owner, group)
    shutil.copystat(source, target)
    os.utime(target)  # `copystat` also copied the modification time


def _get_status(file: PathLike | int) -> os.stat_result | None:
    try:
        return os.stat(file)
    except OSError:
        return None


def _is_same_file(first: PathLike | int, second: PathLike | int) -> bool:
    """Compare two files, each given as a path or a file descriptor."""
    first_status, second_status = _get_status(first), _get_status(second)
    return bool(first_status and second_status and os.path.samestat(first_status, second_status))


def _get_pid_namespace() -> str:
    """Return a digest of the host name and PID namespace, outside which a PID is not valid."""
    identity = platform.node(), os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return xxh3_64_hexdigest(repr(identity).encode())[:8]
