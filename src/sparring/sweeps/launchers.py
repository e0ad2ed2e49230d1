"""A launcher is a process that does a sweep's runs, by itself or with workers. Its lock shows that it lives.

It is found and stopped through the sweep's folder, so that works from any machine that sees the folder.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sparring.storage.atomic import writing
from sparring.storage.lock import Lock, holder_of, is_locked
from sparring.sweeps.folder import SweepFolder, make_folder
from sparring.sweeps.tasks import ShouldStop

_FOLDER = "launchers"


@contextmanager
def launching(sweep: SweepFolder, launch: str) -> Iterator[ShouldStop]:
    """Show that this process is at work for the length of the block. Give a test for a request to stop."""
    make_folder(folder := sweep.path / _FOLDER)
    for other in folder.glob("*.lock"):
        if holder_of(other) and not is_locked(other):  # It was killed. One that is starting has no holder.
            _remove(other)
    lock = folder / f"{launch}.lock"
    try:
        with Lock(lock):
            yield lock.with_suffix(".stop").exists
    finally:
        _remove(lock)


def live(sweep: SweepFolder) -> dict[str, str]:
    """Return the process and the machine of each launcher that is at work, by the name of its launch."""
    return {lock.stem: holder_of(lock) for lock in _held_locks(sweep)}


def ask_to_stop(sweep: SweepFolder) -> bool:
    """Ask every launcher to save its runs and exit, and tell whether there is any."""
    for lock in (locks := _held_locks(sweep)):
        with writing(request := lock.with_suffix(".stop")):
            request.touch()
    return bool(locks)


def _held_locks(sweep: SweepFolder) -> list[Path]:
    return list(filter(is_locked, sorted((sweep.path / _FOLDER).glob("*.lock"))))


def _remove(lock: Path) -> None:
    for file in (lock, lock.with_suffix(".stop")):
        with suppress(OSError):
            file.unlink()
