"""A sensor's readings become arrays, whether they come as floats or as PNG files."""

import io
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from sparring.games.engines.link import LinkError
from sparring.games.engines.unity.messages import Message
from sparring.games.spaces import Box

_PLAIN, _SPATIAL, _VARIABLE = 1, 2, 4
_CHANNELS_FIRST = {(_PLAIN, _SPATIAL, _SPATIAL): True, (_SPATIAL, _SPATIAL, _PLAIN): False}
_PNG_SIGNATURE_BYTES = 8
_PNG_CHUNK = struct.Struct(">I4s")
_PNG_CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class Sensor:
    """A sensor keeps the shape and the encoding that its first reading had."""

    name: str
    space: Box
    is_png: bool
    mapping: tuple[int, ...]
    """The channel that each plane of the PNG files belongs to, or -1 for none."""

    @classmethod
    def of(cls, reading: Message, name: str, channels_first: bool) -> "Sensor":
        """Describe a reading's sensor. `channels_first` holds for an image that does not name its axes."""
        shape, kinds = tuple(reading.shape), tuple(reading.axis_kinds)
        if min(shape, default=0) < 1 or (reading.is_png and len(shape) != 3):
            raise LinkError(f"its sensor {name} has the shape {shape}, which cannot be read")
        first = len(shape) == 3 and _CHANNELS_FIRST.get(kinds, channels_first)
        if reading.is_png:
            return cls(name, Box(shape, 0, 255, "uint8", first), True, tuple(reading.mapping))
        space = Box(shape, channels_first=first, variable_length=kinds == (_VARIABLE, _PLAIN))
        return cls(name, space, False, ())

    def rows(self, readings: Sequence[Message]) -> np.ndarray:
        """Give each reading as a flat row."""
        if self.is_png:
            return np.stack([self._image(reading.pngs).ravel() for reading in readings])
        packed = [reading.floats.packed for reading in readings]
        if wrong := set(map(len, packed)) - {4 * self.space.size}:
            raise LinkError(
                f"its sensor {self.name} sent {wrong.pop() // 4:,} numbers for the shape {self.space.shape}"
            )
        return np.frombuffer(b"".join(packed), "<f4").reshape(len(packed), -1)

    def _image(self, pngs: bytes) -> np.ndarray:
        shape = self.space.shape
        height, width, channels = (*shape[1:], shape[0]) if self.space.channels_first else shape
        try:
            planes = np.dstack([self._planes(png, height, width) for png in _files(pngs)])
        except (OSError, SyntaxError, ValueError, struct.error, Image.DecompressionBombError) as error:
            raise LinkError(f"its sensor {self.name} sent an image that is not a whole PNG file") from error
        image = self._mapped(planes, channels)
        return image.transpose(2, 0, 1) if self.space.channels_first else image

    def _planes(self, png: bytes, height: int, width: int) -> np.ndarray:
        image = Image.open(io.BytesIO(png), formats=["PNG"])
        if image.size != (width, height):
            raise LinkError(
                f"its sensor {self.name} sent an image {image.width} wide and {image.height} high "
                f"for the shape {self.space.shape}"
            )
        return np.asarray(image)

    def _mapped(self, planes: np.ndarray, channels: int) -> np.ndarray:
        """Make each channel the mean of its planes. With no mapping, one channel is grey."""
        count = planes.shape[-1]
        unstated = [0 if channels == 1 else plane if plane < channels else -1 for plane in range(count)]
        mapping = np.array(self.mapping or unstated)
        members = mapping[:, None] == np.arange(channels)
        if len(mapping) != count or not members.any(axis=0).all():
            raise LinkError(
                f"its sensor {self.name} sent {count} planes for {channels} channels, "
                f"with the mapping {list(self.mapping)}"
            )
        if members.sum() == channels:
            return planes[..., members.argmax(axis=0)]
        return np.rint(planes @ (members / members.sum(axis=0))).astype(np.uint8)


def _files(pngs: bytes) -> Iterator[bytes]:
    """Cut PNG files apart by their chunks, since the signature can also occur within a file."""
    start = 0
    while start < len(pngs):
        end, kind = start + _PNG_SIGNATURE_BYTES, b""
        while kind != b"IEND":
            length, kind = _PNG_CHUNK.unpack_from(pngs, end)
            end += _PNG_CHUNK.size + length + _PNG_CHECKSUM_BYTES
        yield pngs[start:end]
        start = end
