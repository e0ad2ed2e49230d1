"""This module opens an executor, on this machine or on the Ray cluster that the user names.

It never starts a cluster, or looks for one.
"""

import os
import socket
from contextlib import AbstractContextManager, closing
from urllib.parse import urlsplit

from sparring.errors import InputError
from sparring.executors.contract import Executor
from sparring.executors.processes import Processes
from sparring.executors.ray_actors import Actors
from sparring.executors.ray_driver import ADVICE

_PROBE_SECONDS = 5.0
_HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])


def open_executor(ray: str | None = None) -> AbstractContextManager[Executor]:
    """Run workers on this machine, or on the Ray cluster at HOST:PORT. They all end with the block."""
    if ray is None:
        return closing(Processes())
    _probe(ray, *_parse(ray))
    return closing(Actors(ray))


def _parse(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and "@" not in address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(
        f"'{address}' is not the address of a Ray cluster, and Sparring neither starts nor looks for one. "
        f"{ADVICE} One machine needs no Ray: use --workers."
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
            f"No Ray cluster answers at {address}: {error.strerror or error}. {ADVICE}"
        ) from error
    if answer[3:] != b"\x04":
        raise InputError(f"What answers at {address} is not the head of a Ray cluster. {ADVICE}")
