"""Append-only files. A checkpoint records their length, and a resume cuts them back to it."""

import os
from contextlib import closing
from io import FileIO
from pathlib import Path

from sparring.storage.atomic import sync_folder, writing


class Journal:
    """One writer's handle on an append-only file, which is created if it is absent."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with writing(path):
            self._file = FileIO(path, "a")
            sync_folder(path.parent)

    def append(self, data: bytes) -> None:
        """Readers see the data at once; it is durable after `sync`."""
        with writing(self.path):
            remaining = memoryview(data)
            while remaining:  # A disk that is nearly full takes a part without complaint.
                remaining = remaining[self._file.write(remaining) :]

    def sync(self) -> int:
        """Make everything appended durable, and return the file's length in bytes."""
        with writing(self.path):
            os.fsync(self._file.fileno())
            return os.fstat(self._file.fileno()).st_size

    def close(self) -> None:
        with writing(self.path):
            self._file.close()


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
        os.fsync(file.fileno())
