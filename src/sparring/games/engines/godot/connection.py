"""The socket that a Godot game dials. A message is its length in four bytes, and then JSON."""

import json
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from sparring.games.engines.link import POLL_SECONDS, LinkError, Waiting
from sparring.games.engines.listening import listen, require_small

T = TypeVar("T")

_LENGTH = struct.Struct("<I")
_EXCERPT = 30


class Connection:
    """A connection serves the first game that dials."""

    def __init__(self, port: int) -> None:
        self._listener = listen(port)
        self._listener.settimeout(POLL_SECONDS)
        self.port: int = self._listener.getsockname()[1]
        self._socket: socket.socket | None = None

    def accept(self, waiting: Waiting) -> None:
        self._socket, _ = _patiently(self._listener.accept, waiting)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, kind: str, **fields: Any) -> None:
        assert self._socket is not None
        text = json.dumps({"type": kind, **fields}, separators=(",", ":")).encode()
        try:
            self._socket.settimeout(None)
            self._socket.sendall(_LENGTH.pack(len(text)) + text)
        except OSError as error:
            raise LinkError("it hung up") from error

    def receive(self, kind: str, waiting: Waiting) -> dict[str, Any]:
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size, waiting))
        require_small(length)
        text = self._read(length, waiting).decode(errors="replace")
        try:
            message = json.loads(text)
        except json.JSONDecodeError as error:  # Before Godot 4.5, NaN was written as a bare `nan`.
            excerpt = text[max(0, error.pos - _EXCERPT) : error.pos + _EXCERPT]
            raise LinkError(f"it sent what is not JSON, near {excerpt!r}") from error
        if not isinstance(message, dict) or message.get("type") != kind:
            raise LinkError(f"it sent {text[: 2 * _EXCERPT]!r} where a message of the type '{kind}' was due")
        return message

    def close(self) -> None:
        if self._socket is not None:
            with self._socket, suppress(LinkError):
                self.send("close")
        self._listener.close()

    def _read(self, size: int, waiting: Waiting) -> bytearray:
        assert self._socket is not None
        self._socket.settimeout(POLL_SECONDS)
        buffer = bytearray(size)
        rest = memoryview(buffer)
        while rest:
            if not (count := _patiently(partial(self._socket.recv_into, rest), waiting)):
                raise LinkError("it hung up")
            rest = rest[count:]
        return buffer


def _patiently(call: Callable[[], T], waiting: Waiting) -> T:
    while True:
        try:
            return call()
        except TimeoutError:
            pass
        except ConnectionError as error:
            raise LinkError("it hung up") from error
        waiting()
