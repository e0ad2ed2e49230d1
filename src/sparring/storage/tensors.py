"""This module stores named arrays and a JSON header in one safetensors file, under one checksum.

The file's metadata has the single key `sparring`, because safetensors writes several keys in no fixed
order. Its value is the JSON object `{"kind", "format", "header", "sha256"}`. Every format version keeps
that envelope, so that a newer file can be told from a damaged one.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes
import numpy as np
import safetensors.numpy

from sparring.errors import DivergenceError, InputError
from sparring.storage import formats
from sparring.storage.atomic import write_atomic

_METADATA_KEY = "sparring"
_LENGTH_BYTES = 8  # A safetensors file opens with the length of its JSON table of contents.
_DTYPES: dict[str, Any] = {  # `safetensors.numpy.load` knows only NumPy's own.
    **{f"{kind}{bits}": f"<{kind.lower()}{bits // 8}" for kind in "IUF" for bits in (16, 32, 64)},
    "BOOL": "?",
    "I8": "i1",
    "U8": "u1",
    "C64": "<c8",
    "BF16": ml_dtypes.bfloat16,
}


class DamagedFileError(InputError):
    """A file is cut short, has changed since it was written, or is not Sparring's at all."""


def write_tensors(path: Path, kind: str, header: dict[str, Any], tensors: Mapping[str, np.ndarray]) -> None:
    """Write atomically. Equal content gives equal bytes; the order of the header's keys is content."""
    arrays = {name: _packed(array) for name, array in tensors.items()}
    envelope = {"kind": kind, "format": formats.FORMAT_VERSION, "header": header}
    try:
        metadata = json.dumps({**envelope, "sha256": _checksum(envelope, arrays)}, allow_nan=False)
    except ValueError as error:
        raise DivergenceError(f"{path} was not written, since one of its figures is not finite.") from error
    write_atomic(path, safetensors.numpy.save(arrays, {_METADATA_KEY: metadata}))


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the header as it was written, and the arrays in the order of their names."""
    envelope: dict[str, Any] = {}
    try:
        with path.open("rb") as file:
            envelope = _envelope(file)  # First, so that a huge foreign file is refused unread.
            file.seek(0)
            tensors = _arrays(file.read())
        intact = envelope.pop("sha256") == _checksum(envelope, tensors)
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror}.") from error
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        problem = f"is cut short, damaged, or not a Sparring {kind} file"
        raise _damage(path, problem, envelope) from error
    if not intact:
        raise _damage(path, "is damaged: its content does not match its checksum", envelope)
    formats.check_format(envelope, kind, path)
    return envelope["header"], tensors


def peek_header(path: Path) -> dict[str, Any]:
    """Read only the header, which is therefore unchecked. It is empty if it cannot be read."""
    try:
        with path.open("rb") as file:
            return dict(_envelope(file)["header"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return {}


def digest(tensors: Mapping[str, np.ndarray]) -> str:
    """Return the SHA-256 of each array's name, dtype, shape and little-endian bytes, in order of name."""
    hasher = hashlib.sha256()
    for name in sorted(tensors):
        array = _packed(tensors[name])
        dtype = array.dtype.name if array.dtype.kind == "V" else array.dtype.str  # bfloat16's is just "<V2".
        hasher.update(json.dumps([name, dtype, array.shape]).encode())
        hasher.update(array.reshape(-1).view(np.uint8).data)
    return hasher.hexdigest()


def _arrays(content: bytes) -> dict[str, np.ndarray]:
    views = dict(safetensors.deserialize(content))
    return {
        name: np.frombuffer(view["data"], _DTYPES[view["dtype"]]).reshape(view["shape"])
        for name, view in sorted(views.items())
    }


def _packed(array: np.ndarray) -> np.ndarray:
    """Make the array row-major and little-endian. `ascontiguousarray` would give a scalar an axis."""
    array = np.asarray(array)
    return np.asarray(array, array.dtype.newbyteorder("<"), order="C")


def _checksum(envelope: dict[str, Any], tensors: Mapping[str, np.ndarray]) -> str:
    return hashlib.sha256((json.dumps(envelope) + digest(tensors)).encode()).hexdigest()


def _envelope(file: BinaryIO) -> dict[str, Any]:
    length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
    if length > os.fstat(file.fileno()).st_size:
        raise ValueError("the table of contents is longer than the file")
    return dict(json.loads(json.loads(file.read(length))["__metadata__"][_METADATA_KEY]))


def _damage(path: Path, problem: str, envelope: dict[str, Any]) -> DamagedFileError:
    """A newer file may hold arrays that this release cannot read, and so cannot check."""
    if type(version := envelope.get("format")) is int and version > formats.FORMAT_VERSION:
        problem = f"is damaged, or needs a newer Sparring: it says that it has format {version}"
    return DamagedFileError(f"{path} {problem}.")
