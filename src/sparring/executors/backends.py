"""This module opens an executor, on this machine or on the Ray cluster that the user names.

It never starts a cluster, or looks for one.
"""

import ipaddress
import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from types import ModuleType
from urllib.parse import urlsplit

from sparring.errors import InputError
from sparring.executors.contract import Executor
from sparring.executors.processes import Processes
from sparring.executors.ray_actors import Actors
from sparring.plugins import import_extra
from sparring.process import default_variable

_PROBE_SECONDS = 5.0
_HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])
_ADVICE = "Give the HOST:PORT that `ray start --head` printed, and run this on a node of that cluster."


@contextmanager
def open_executor(ray: str | None = None) -> Iterator[Executor]:
    """Run workers on this machine, or on the Ray cluster at HOST:PORT. They all end with the block."""
    if ray is None:
        with closing(Processes()) as processes:
            yield processes
    else:
        with _connect(ray) as module, closing(Actors(module)) as actors:
            yield actors


@contextmanager
def _connect(address: str) -> Iterator[ModuleType]:
    """Give the `ray` module, connected to this cluster. A connection that was already there stays open."""
    host, port = _parse(address)
    _probe(address, host, port)
    with default_variable("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0"):  # It would upload the working directory.
        ray = import_extra("ray", "ray>=2.50")
    if ray.is_initialized():
        _require_same_cluster(ray, address, host, port)
        yield ray
        return
    try:
        _join(ray, address)
        yield ray
    finally:
        ray.shutdown()


def _parse(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and "@" not in address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(
        f"'{address}' is not the address of a Ray cluster, and Sparring neither starts nor looks for one. "
        f"{_ADVICE} One machine needs no Ray: use --workers."
    )


def _probe(address: str, host: str, port: int) -> None:
    """Ray would retry a wrong address for minutes. A head speaks gRPC, which opens with a SETTINGS frame."""
    try:
        with socket.create_connection((host, port), _PROBE_SECONDS) as connection:
            if os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true"):
                return
            connection.sendall(_HTTP2_PREFACE)
            answer = connection.recv(4, socket.MSG_WAITALL)
    except OSError as error:
        raise InputError(
            f"No Ray cluster answers at {address}: {error.strerror or error}. {_ADVICE}"
        ) from error
    if answer[3:] != b"\x04":
        raise InputError(f"What answers at {address} is not the head of a Ray cluster. {_ADVICE}")


def _join(ray: ModuleType, address: str) -> None:
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        # Ray would print the cluster's logs on standard output, which may be promised to one JSON document.
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        raise InputError(f"The Ray cluster at {address} cannot be joined: {error}\n{_ADVICE}") from error
    finally:
        if on_terminate is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray's own handler exits before a run can save.


def _require_same_cluster(ray: ModuleType, address: str, host: str, port: int) -> None:
    current = ray.get_runtime_context().gcs_address
    current_host, current_port = _parse(current)
    wanted = _addresses(host)
    local = any(ipaddress.ip_address(one).is_loopback for one in wanted)  # Ray rewrites those.
    if port != current_port or not (local or wanted & _addresses(current_host)):
        raise InputError(
            f"This process is already connected to the Ray cluster at {current}, not {address}. "
            "Give that address, or call ray.shutdown() first."
        )


def _addresses(host: str) -> set[str]:
    return {str(entry[4][0]) for entry in socket.getaddrinfo(host, None)}
