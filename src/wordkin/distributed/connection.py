"""Start a local Ray instance, or connect to an existing cluster."""

import logging
import os
import socket
from typing import Any
from urllib.parse import urlsplit

from wordkin.errors import InputError, import_optional, validate_integer

_logger = logging.getLogger(__name__)

LOCAL, AUTO = "local", "auto"
MAX_WORKERS = 256  # a training round exchanges workers^2 messages

_CONNECT_TIMEOUT_SECONDS = 3  # trades fast failure against tolerance of a slow network
# Ray's head node serves gRPC, so it responds to the HTTP/2 preface with a SETTINGS frame.
_HTTP2_PREFACE, _HTTP2_SETTINGS = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\x04"
_gcs_addresses: dict[str, str] = {}  # GCS address by the address passed to `connect_cluster`


def require_workers(cluster: str | None, workers: int | None) -> None:
    if workers is not None:
        validate_integer("workers", workers, 1, MAX_WORKERS)
        if cluster is None:
            raise InputError(f"workers={workers} requires cluster; set cluster, or use threads.")


def connect_cluster(address: str) -> Any:
    """Connect to `address` and return the `ray` module. A process has one permanent connection."""
    if not isinstance(address, str):
        raise _create_address_error(address)
    ray = _import_ray()
    if ray.is_initialized():
        current_address = ray.get_runtime_context().gcs_address
        if address != AUTO and _gcs_addresses.get(address, address) != current_address:
            raise InputError(
                f"This process is connected to the Ray cluster at {current_address}, "
                f"not {address}; set cluster to 'auto' to use it, or call ray.shutdown() first."
            )
        return ray

    # Otherwise Ray's log messages would be interleaved with wordkin's output.
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address == LOCAL:
        # Access to Ray's ports allows code execution. Only this flag binds them to loopback.
        import_optional("ray._private.ray_constants", "ray").ENABLE_RAY_CLUSTER = False
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        options |= {"include_dashboard": False, "num_cpus": 0, "num_gpus": 0}
    elif address != AUTO:
        _require_reachable(address)
    try:
        ray.init(address, **options)
    except ConnectionError as error:
        raise InputError(f"Cannot connect to the Ray cluster at {address!r}: {error}") from None
    _gcs_addresses[address] = ray.get_runtime_context().gcs_address
    action = "Started" if address == LOCAL else "Joined"
    _logger.info("%s the Ray cluster at %s", action, _gcs_addresses[address])
    return ray


def _import_ray() -> Any:
    try:
        return import_optional("ray", "ray")
    except ModuleNotFoundError as error:
        message = f"{error} That extra requires Python 3.14: Ray has no build for Python 3.15."
        raise ModuleNotFoundError(message, name=error.name) from None


def _require_reachable(address: str) -> None:
    """Fail fast unless a gRPC server listens at `address`; Ray would retry for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        raise _create_address_error(address) from None
    if not host or not port or parts.path:
        raise _create_address_error(address)
    try:
        with socket.create_connection((host, port), _CONNECT_TIMEOUT_SECONDS) as connection:
            if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
                connection.sendall(_HTTP2_PREFACE)
                if connection.recv(4, socket.MSG_WAITALL)[3:] != _HTTP2_SETTINGS:
                    raise OSError("the service on that port is not Ray")
    except OSError as error:
        raise InputError(
            f"The Ray cluster at {address} is unreachable ({error.strerror or error}); "
            "check the address, and that its head node is running."
        ) from None


def _create_address_error(address: object) -> InputError:
    return InputError(
        f"cluster must be 'local', 'auto' or a head node's HOST:PORT, not {address!r}."
    )
