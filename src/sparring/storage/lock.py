"""This module has an exclusive lock that the operating system releases when its holder dies.

The lock is on the open file, so a lock file left on disk means nothing. It is never deleted: that would
let two processes lock two different files of one name.
"""

import os
import socket
import time
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Self
from weakref import WeakSet

import portalocker

from sparring.errors import InputError, SparringError, StorageError
from sparring.storage.atomic import guard, writing

_ACQUIRE_SECONDS = 10.0
_open_files: WeakSet[FileIO] = WeakSet()


class Lock:
    """The lock is held for the length of a `with` block. The file says who holds it.

    The lock follows its folder when that is moved, and paths do not. So within the block, `write_atomic`
    refuses once the path leads to another lock file, or to none.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def __enter__(self) -> Self:
        with writing(self.path):
            file = FileIO(self.path, "a+")
            try:
                self._acquire(file)
                file.truncate(0)
                file.write(f"process {os.getpid()} on {socket.gethostname()}\n".encode())
            except BaseException:
                file.close()
                raise
        self._file, self._identity = file, os.fstat(file.fileno())
        _open_files.add(file)
        self._guard = guard.set(self.require_in_place)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        guard.reset(self._guard)
        with self._file as file, suppress(OSError, ValueError, portalocker.LockException):
            file.truncate(0)
            portalocker.unlock(file.fileno())
        if isinstance(error, SparringError | OSError):
            self.require_in_place()  # A move is then the cause of whatever went wrong.

    def require_in_place(self) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            if os.path.samestat(self._identity, self.path.stat()):
                return
        raise StorageError(
            f"{self.path.parent} was moved, replaced or deleted while in use, so this process has stopped. "
            "If it was moved, go on from its new place."
        )

    def _acquire(self, file: FileIO) -> None:
        """Wait out `is_locked`, which shares the lock for an instant, but never wait for a holder."""
        deadline = time.monotonic() + _ACQUIRE_SECONDS
        try:
            while not _try_lock(file, portalocker.LOCK_EX):
                if is_locked(self.path) or time.monotonic() > deadline:
                    user = holder_of(self.path) or "another process"
                    raise InputError(
                        f"{self.path.parent} is in use by {user}. Stop it, or wait until it ends."
                    )
                time.sleep(0.001)
        except portalocker.LockException as error:
            raise StorageError(
                f"Could not lock {self.path}: {error.__cause__ or error}. "
                "Use a folder on a file system that supports locks."
            ) from error


def holder_of(path: Path) -> str:
    """Name the process that took a lock and has not let go of it, dead or alive. It is empty if none has."""
    with suppress(OSError):
        return path.read_text(errors="replace").strip()
    return ""


def is_locked(path: Path) -> bool:
    """Say whether a `Lock` is held on this path. It needs only the right to read."""
    try:
        with FileIO(path) as file:
            return not _try_lock(file, portalocker.LOCK_SH)
    except (OSError, portalocker.LockException):
        return False


def _try_lock(file: FileIO, mode: portalocker.LockFlags) -> bool:
    try:
        portalocker.lock(file.fileno(), mode | portalocker.LOCK_NB)
    except portalocker.AlreadyLocked:
        return False
    return True


def _close_inherited_files() -> None:
    """A forked child shares its parent's open files, and would keep a killed parent's lock alive."""
    for file in _open_files:
        file.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_inherited_files)
