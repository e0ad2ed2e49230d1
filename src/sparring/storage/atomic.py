"""This module writes a file so that a crash at any moment leaves either the old one or the new one."""

import errno
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from sparring.errors import StorageError

_PLAIN_CAUSES = {
    errno.ENOSPC: "the disk is full. Free some space and try again",
    errno.EDQUOT: "your disk quota is full. Free some space and try again",
    errno.ENOENT: "its folder does not exist",
}
_READER_SECONDS = 5.0 if sys.platform == "win32" else 0.0

guard: ContextVar[Callable[[], None]] = ContextVar("guard", default=lambda: None)
"""It holds a function that raises if paths no longer lead to the writer's folder. A held `Lock` sets it."""


def require_in_place() -> None:
    """Raise if the folder that this process has locked is no longer at its path."""
    guard.get()()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report whatever the operating system refuses in this block as a failure to write `path`."""
    try:
        yield
    except OSError as error:
        cause = _PLAIN_CAUSES.get(error.errno or 0, error.strerror or error)
        raise StorageError(f"Could not write {path}: {cause}.") from error


def write_atomic(path: Path, data: bytes) -> None:
    """Replace the file in one rename, and return once the change would survive a power cut."""
    # Not `tempfile`, whose files only their owner can read.
    temporary = path.parent / f".{path.name}.{os.urandom(4).hex()}.tmp"
    with writing(path):
        try:
            with temporary.open("xb") as file:
                file.write(data)
                file.flush()
                sync_file(file.fileno())
            # A folder that moves after this check takes the temporary file along, and the rename fails.
            require_in_place()
            _when_closed(temporary.replace, path)
        except BaseException:
            with suppress(OSError):
                temporary.unlink()
            raise
        sync_folder(path.parent)


def remove(path: Path) -> None:
    """Delete a file or a whole folder, if it exists."""
    with writing(path), suppress(FileNotFoundError), _in_open_folder(path) as (name, folder):
        _when_closed(shutil.rmtree if path.is_dir() else os.unlink, name, dir_fd=folder)


def move(source: Path, target: Path) -> None:
    """Rename a file, in place of any other of that name."""
    with (
        writing(target),
        _in_open_folder(source) as (old, old_folder),
        _in_open_folder(target) as (new, new_folder),
    ):
        _when_closed(os.replace, old, new, src_dir_fd=old_folder, dst_dir_fd=new_folder)


def sync_file(descriptor: int) -> None:
    """Make what was written to an open file durable."""
    os.fsync(descriptor)
    if sys.platform == "darwin":  # There, `fsync` leaves the data in the drive's cache.
        import fcntl

        with suppress(OSError):  # Some file systems cannot do more.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync_folder(folder: Path) -> None:
    """Make the folder's list of names durable, where the file system can."""
    if os.name != "posix":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network file systems cannot.
            raise
    finally:
        os.close(descriptor)


def remove_leftovers(folder: Path) -> None:
    """Delete the temporary files of killed writers, in subfolders too. No writer may be at work."""
    for temporary in folder.rglob(".*.*.tmp"):
        with suppress(StorageError):
            remove(temporary)


def _when_closed(change: Callable[..., object], *args: Any, **kwargs: Any) -> None:
    """Windows refuses to replace or delete a file that a reader has open, so this waits for the reader."""
    deadline = time.monotonic() + _READER_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            change(*args, **kwargs)
            return
        time.sleep(0.02)
    change(*args, **kwargs)


@contextmanager
def _in_open_folder(path: Path) -> Iterator[tuple[str, int | None]]:
    """Give a name and an open folder, which mean the same file even if the folder is moved meanwhile."""
    if os.name != "posix":  # Windows moves no folder that holds an open file.
        yield str(path), None
        return
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        require_in_place()
        yield path.name, folder
    finally:
        os.close(folder)
