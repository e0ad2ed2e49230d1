"""The histories of OpenSpiel's larger games are kept on disk, since walking a game takes seconds or minutes.

An entry is a safetensors file with a checksum, which appears in one rename. So processes need no lock, and at
worst two of them build the same tree. A cache that cannot be read or written only costs time.
"""

import dataclasses
import hashlib
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from sparring.errors import SparringError
from sparring.exact import histories, openspiel
from sparring.exact.histories import Histories
from sparring.games.spec import GameSpec
from sparring.storage.tensors import read_tensors, write_tensors

VARIABLE = "SPARRING_TREE_CACHE"
LIMIT_BYTES = 2 * 2**30
_KIND = "tree"
_BY_SEAT = ("observations", "legal")


def folder() -> Path:
    return Path(os.environ.get(VARIABLE) or platformdirs.user_cache_path("sparring") / "trees")


def key_of(game: Any, spec: GameSpec) -> str | None:
    """Hash all that decides a game's histories. A game that is written in Python has no key.

    That is its parameters, the files that they name, OpenSpiel's binary, and the code that walks the game.
    """
    pyspiel, parameters = sys.modules["pyspiel"], game.get_parameters()
    named = list(_flattened(parameters))
    wrapped = (each for each in named if isinstance(each, dict) and each)
    inner = (pyspiel.load_game(each["name"], _without_name(each)) for each in wrapped)
    if not all(type(each).__module__.partition(".")[0] == "pyspiel" for each in (game, *inner)):
        return None
    binary = Path(str(pyspiel.__file__)).stat()  # A build from source keeps its version as it is edited.
    facts = (
        spec,
        game.get_type().short_name,
        parameters,
        pyspiel.__version__,
        binary.st_size,
        binary.st_mtime_ns,
    )
    files = [each for each in named if isinstance(each, str) and os.path.isfile(each)]  # noqa: PTH113
    contents = [Path(str(file)).read_bytes() for file in (histories.__file__, openspiel.__file__, *files)]
    return hashlib.sha256(repr((facts, contents)).encode()).hexdigest()


def load(key: str, spec: GameSpec) -> Histories | None:
    """Read an entry, unless it is missing or damaged."""
    try:
        header, arrays = read_tensors(path := _path(key), _KIND)
    except SparringError:
        return None
    if header["key"] != key:
        return None
    with suppress(OSError):
        path.touch()
    seats = range(spec.num_seats)
    by_seat = {name: tuple(arrays.pop(f"{name}.{seat}") for seat in seats) for name in _BY_SEAT}
    return Histories(spec, public=header["public"], **arrays, **by_seat)  # type: ignore[arg-type]


def store(key: str, found: Histories) -> None:
    """Write an entry, and delete the least recently used that no longer fit."""
    fields = {field.name: getattr(found, field.name) for field in dataclasses.fields(found)}
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    arrays |= {f"{name}.{seat}": table for name in _BY_SEAT for seat, table in enumerate(fields[name])}
    if (room := LIMIT_BYTES - sum(each.nbytes for each in arrays.values())) < 0:
        return
    with suppress(OSError, SparringError):
        folder().mkdir(parents=True, exist_ok=True)
        _cut_back(room)
        write_tensors(_path(key), _KIND, {"key": key, "public": found.public}, arrays)


def _path(key: str) -> Path:
    return folder() / f"{key}.tree"


def _cut_back(room: int) -> None:
    """The temporary files of killed writers count as entries, and so go in their turn."""
    entries = []
    for path in (*folder().glob("*.tree"), *folder().glob(".*.tree.*.tmp")):
        with suppress(FileNotFoundError):  # Another process has just deleted it.
            entries.append((path.stat(), path))
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        if (room := room - status.st_size) < 0:
            path.unlink(missing_ok=True)


def _flattened(parameters: Mapping[str, Any]) -> Iterator[Any]:
    """Give every value of the parameters. That of a wrapped game is a dict, which has parameters too."""
    for value in parameters.values():
        yield value
        if isinstance(value, dict):
            yield from _flattened(value)


def _without_name(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in parameters.items() if key != "name"}
