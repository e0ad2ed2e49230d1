"""Reading a log of JSON lines at a cost that does not grow with its length."""

import json
import math
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

T = TypeVar("T")
Row = dict[str, Any]

_BUDGET_BYTES = 1 << 18
_FEWEST_LINES = 48
_NAMES = ("learner", "stage")


def sample(path: Path, parse: Callable[[bytes], T]) -> list[T]:
    """The first line, the last, and others evenly spaced in bytes; all of them if the file is short.

    A line that is half-written is left out, and so is one for which `parse` raises a ValueError.
    """
    found = []
    with suppress(FileNotFoundError), path.open("rb") as file:
        for line in _lines(file, os.fstat(file.fileno()).st_size):
            with suppress(ValueError, RecursionError, OverflowError):
                found.append(parse(line))
    return found


def sample_rows(path: Path) -> list[Row]:
    """Of a log of metrics. A row keeps its `learner`, its `stage` and its finite numbers."""
    return sample(path, _row)


def _lines(file: BinaryIO, size: int) -> Iterator[bytes]:
    start, last = _last_line(file, size)
    wanted = max(_FEWEST_LINES, _BUDGET_BYTES // max(1, len(last)))
    # A power of two, so that a file that grows keeps its sample and the curves hold still.
    stride = 1 if size <= _BUDGET_BYTES else 1 << (size // wanted).bit_length()
    file.seek(0)
    while file.tell() < start and (line := file.readline()):  # A resume may cut the file back meanwhile.
        yield line
        if ahead := -file.tell() % stride:
            file.seek(ahead - 1, os.SEEK_CUR)
            file.readline()
    yield last


def _last_line(file: BinaryIO, size: int) -> tuple[int, bytes]:
    """Where the last whole line starts, and the line."""
    window = 4096
    while True:
        offset = file.seek(max(0, size - window))
        tail = file.read(size - offset)
        end = tail.rfind(b"\n") + 1
        start = tail.rfind(b"\n", 0, max(0, end - 1)) + 1
        if start or not offset:
            return offset + start, tail[start:end]
        window *= 8


def _row(line: bytes) -> Row:
    row = json.loads(line)
    if not (isinstance(row, dict) and isinstance(row.get("steps"), int)):
        raise ValueError("It is no row of metrics.")
    return {
        key: str(value) if key in _NAMES else value
        for key, value in row.items()
        if key in _NAMES or (isinstance(value, int | float) and math.isfinite(value))
    }
