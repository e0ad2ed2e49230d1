"""Side channels carry the engine's settings and the parameters to the game, and its statistics back."""

import struct
from collections.abc import Iterator
from typing import Literal
from uuid import UUID

from sparring.errors import InputError
from sparring.games.engines.link import LinkError, Options, Parameters, Sampler, Statistic

_ENGINE = UUID("e951342c-4f7e-11ea-b238-784f4387d1f7").bytes_le
_PARAMETERS = UUID("534c891e-810f-11ea-a9d0-822485860400").bytes_le
_STATISTICS = UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520").bytes_le

_FRAME = struct.Struct("<16sI")
_SAMPLERS = ("uniform", "gaussian", "intervals")
_SUMMARIES: dict[int, Literal["latest", "sum"]] = {1: "latest", 2: "sum"}
"""The others are a mean, and a histogram, of which the mean is kept."""


def engine_settings(options: Options) -> bytes:
    settings = (
        struct.pack("<iii", 0, options.width, options.height),
        struct.pack("<ii", 1, options.quality_level),
        struct.pack("<if", 2, options.time_scale),
        struct.pack("<ii", 3, options.target_frame_rate),
        struct.pack("<ii", 4, options.capture_frame_rate),
    )
    return b"".join(_framed(_ENGINE, setting) for setting in settings)


def parameters(values: Parameters) -> bytes:
    return b"".join(_framed(_PARAMETERS, _name(name) + _value(value)) for name, value in values.items())


def statistics(frames: bytes) -> list[Statistic]:
    """Read the statistics. A game may have channels of its own, which are passed over."""
    try:
        return [_statistic(payload) for channel, payload in _unframed(frames) if channel == _STATISTICS]
    except struct.error as error:
        raise LinkError("it sent a message on a side channel that is cut off") from error


def _framed(channel: bytes, payload: bytes) -> bytes:
    return _FRAME.pack(channel, len(payload)) + payload


def _unframed(frames: bytes) -> Iterator[tuple[bytes, bytes]]:
    end = 0
    while end < len(frames):
        channel, length = _FRAME.unpack_from(frames, end)
        start, end = end + _FRAME.size, end + _FRAME.size + length
        yield channel, frames[start:end]


def _name(name: str) -> bytes:
    if not name.isascii():
        raise InputError(f"Unity reads the names of parameters as ASCII, so it would never find '{name}'.")
    return struct.pack("<i", len(name)) + name.encode()


def _value(value: float | Sampler) -> bytes:
    if not isinstance(value, Sampler):
        return struct.pack("<if", 0, value)
    count = len(value.values)
    head = struct.pack("<iii", 1, value.seed % 2**31, _SAMPLERS.index(value.kind))
    counted = struct.pack("<i", count) if value.kind == "intervals" else b""
    return head + counted + struct.pack(f"<{count}f", *value.values)


def _statistic(payload: bytes) -> Statistic:
    (length,) = struct.unpack_from("<I", payload)
    name, value, summary = struct.unpack_from(f"<{length}sfi", payload, 4)
    return Statistic(name.decode("ascii", "replace"), value, _SUMMARIES.get(summary, "mean"))
