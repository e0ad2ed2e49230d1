"""Protobuf and PNG, written out by hand."""

import struct
import zlib
from functools import cache

_SMALL = [bytes([number]) for number in range(128)]


def varint(number):
    if 0 <= number < 128:
        return _SMALL[number]
    number %= 2**64
    return bytes([number & 127 | 128]) + varint(number >> 7)


def integer(field, number):
    return varint(field << 3) + varint(int(number)) if number else b""


def real(field, number):
    return varint(field << 3 | 5) + struct.pack("<f", number) if number else b""


@cache
def key(field, length):
    return varint(field << 3 | 2) + varint(length)


def nested(field, *parts):
    body = b"".join(parts)
    return key(field, len(body)) + body


def text(field, string):
    return nested(field, string.encode())


def integers(field, numbers):
    return nested(field, *(varint(int(number)) for number in numbers)) if numbers else b""


def floats(numbers):
    return struct.pack(f"<{len(numbers)}f", *numbers)


def read_varint(data, at):
    number, shift = 0, 0
    while data[at] > 127:
        number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
    return number | data[at] << shift, at + 1


def read(data):
    """A message's fields by number, each as the list of its values: integers, or bytes."""
    fields, at = {}, 0
    while at < len(data):
        tag, at = read_varint(data, at)
        if tag & 7 == 5:
            value, at = data[at : at + 4], at + 4
        else:
            value, at = read_varint(data, at)
            if tag & 7 == 2:
                value, at = data[at : at + value], at + value
        fields.setdefault(tag >> 3, []).append(value)
    return fields


def last(fields, number, default=b""):
    return fields[number][-1] if number in fields else default


def read_floats(data):
    return struct.unpack(f"<{len(data) // 4}f", data)


def read_integers(data):
    numbers, at = [], 0
    while at < len(data):
        number, at = read_varint(data, at)
        numbers.append(number)
    return numbers


def png(rows):
    """An RGB file, from rows of (red, green, blue). A chunk holds PNG's signature, as pixels also can."""

    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    signature = b"\x89PNG\r\n\x1a\n"
    pixels = b"".join(bytes([0, *(value for pixel in row for value in pixel)]) for row in rows)
    header = struct.pack(">IIBBBBB", len(rows[0]), len(rows), 8, 2, 0, 0, 0)
    chunks = [(b"IHDR", header), (b"noTe", signature), (b"IDAT", zlib.compress(pixels)), (b"IEND", b"")]
    return signature + b"".join(chunk(*each) for each in chunks)
