"""A journal is an append-only file. A checkpoint records its length, and a resume cuts it back to that."""

import json
import logging
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from io import FileIO
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from sparring.storage.atomic import require_in_place, sync_file, sync_folder, writing

T = TypeVar("T")
Row = dict[str, Any]

_SAMPLE_BYTES = 1 << 18
_FEWEST_LINES = 48
_BLOCK_BYTES = 1 << 20

logger = logging.getLogger("sparring")


class Journal:
    """This is one writer's handle on an append-only file, which is created if it is absent.

    `checksum` is the CRC-32 of all that was ever appended, so it tells whether the file still holds that.
    """

    def __init__(self, path: Path, checksum: int = 0) -> None:
        self.path, self.checksum = path, checksum
        with writing(path):
            self._file = FileIO(path, "a+")
            try:
                require_in_place()  # From here on it is an open file, which follows its folder.
                sync_folder(path.parent)
            except BaseException:
                self._file.close()
                raise

    def append(self, data: bytes) -> None:
        """Add the data. Readers see it at once, and it is durable after `sync`."""
        with writing(self.path):
            remaining = memoryview(data)
            while remaining:  # A disk that is nearly full takes a part without complaint.
                remaining = remaining[self._file.write(remaining) :]
        self.checksum = zlib.crc32(data, self.checksum)

    def end_line(self) -> None:
        """Close the last line if the file was cut within it, so that it does not spoil the next one."""
        self._file.seek(max(0, self._file.seek(0, os.SEEK_END) - 1))
        if self._file.read(1) not in (b"", b"\n"):
            self.append(b"\n")

    def sync(self) -> int:
        """Make everything appended durable, and return the file's length in bytes."""
        with writing(self.path):
            sync_file(self._file.fileno())
            return os.fstat(self._file.fileno()).st_size

    def close(self) -> None:
        with writing(self.path):
            self._file.close()


def checksum_of(path: Path, length: int) -> int:
    """Return the CRC-32 of the file's first `length` bytes."""
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(min(_BLOCK_BYTES, length - file.tell())):
            checksum = zlib.crc32(block, checksum)
    return checksum


def cut_back(path: Path, length: int, aside: Path) -> None:
    """Move what lies past `length` to the end of `aside`. A shorter or absent file is left alone."""
    if not path.exists() or path.stat().st_size <= length:
        return
    with writing(aside):
        aside.parent.mkdir(parents=True, exist_ok=True)
    with writing(path), path.open("r+b") as file, closing(Journal(aside)) as kept:
        file.seek(length)
        kept.append(file.read())
        kept.sync()
        file.truncate(length)
        sync_file(file.fileno())


def parse_row(line: bytes) -> Row:
    """Parse a line of a run's log. Anything else raises a ValueError."""
    row = json.loads(line)
    if not (isinstance(row, dict) and isinstance(row.get("steps"), int)):
        raise ValueError("A row has the steps at which it was written.")
    return row


def read_lines(
    path: Path,
    parse: Callable[[bytes], T],
    *,
    sampled: bool = False,
    on_damage: Callable[[str], object] = logger.warning,
) -> Iterator[T]:
    """Parse the whole lines one at a time. An absent file has none, and the last may still be half written.

    A line for which `parse` raises a ValueError is left out, and `on_damage` gets one sentence about all such
    lines. A `sampled` file that is long gives its first line, its last, and others evenly spaced in bytes.
    """
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return
    damaged = 0
    with file:
        for line in _sample(file) if sampled else file:
            try:
                if line.endswith(b"\n"):
                    yield parse(line)
            except (ValueError, RecursionError, OverflowError):
                damaged += 1
    if damaged:
        lines = "1 damaged line, which is" if damaged == 1 else f"{damaged:,} damaged lines, which are"
        on_damage(f"{path} has {'at least ' * sampled}{lines} left out.")


def _sample(file: BinaryIO) -> Iterator[bytes]:
    size = os.fstat(file.fileno()).st_size
    start, last = _last_line(file, size)
    wanted = max(_FEWEST_LINES, _SAMPLE_BYTES // max(1, len(last)))
    # A power of two, so that a file that grows keeps its sample and the curves hold still.
    stride = 1 if size <= _SAMPLE_BYTES else 1 << (size // wanted).bit_length()
    file.seek(0)
    while file.tell() < start and (line := file.readline()):  # A resume may cut the file back meanwhile.
        yield line
        if ahead := -file.tell() % stride:
            file.seek(ahead - 1, os.SEEK_CUR)
            file.readline()
    yield last


def _last_line(file: BinaryIO, size: int) -> tuple[int, bytes]:
    """Return where the last whole line starts, and the line."""
    window = 4096
    while True:
        offset = file.seek(max(0, size - window))
        tail = file.read(size - offset)
        end = tail.rfind(b"\n") + 1
        start = tail.rfind(b"\n", 0, max(0, end - 1)) + 1
        if start or not offset:
            return offset + start, tail[start:end]
        window *= 8
