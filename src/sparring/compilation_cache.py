"""This module looks after JAX's cache of compiled programs.

JAX writes an entry straight to its final name and never replaces one, so an entry that a kill or a full
disk has cut short would stay broken. JAX's own size limit does not serve either: it has all processes queue
for one lock, and one interrupted write makes all later ones fail.
"""

import importlib
import os
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import platformdirs

LIMIT_BYTES = 512 * 2**20
"""Sparring's own folder is cut back to this size. A folder that the user has chosen is not."""

_MARKER = ".sparring-checked"
_ZSTANDARD_MAGIC = b"\x28\xb5\x2f\xfd"
_ZSTANDARD = "compression.zstd" if sys.version_info >= (3, 14) else "zstandard"  # As JAX chooses.


def default_folder() -> Path:
    """The cache holds executable code, so it is the user's own and never lies in a run."""
    return platformdirs.user_cache_path("sparring") / "jax"


def tidy(folder: Path) -> None:
    """Delete the broken entries, which JAX then writes again, and the least recently used past the limit.

    Other processes may be using the folder. At worst, one of them has to compile a program again.
    """
    room = LIMIT_BYTES if folder == default_folder() else sys.maxsize
    last_check = _begin_check(folder / _MARKER)
    for path, status in _newest_first(folder):
        room -= status.st_size
        with suppress(OSError):
            if room < 0 or (status.st_mtime_ns >= last_check and _is_broken(Path(path).read_bytes())):
                Path(path).unlink()


def _begin_check(marker: Path) -> int:
    """Return when the last check began, by the file system's clock, so that each entry is read only once."""
    last_check = 0
    with suppress(OSError):
        last_check = marker.stat().st_mtime_ns
    with suppress(OSError):
        marker.touch()
    return last_check


def _newest_first(folder: Path) -> list[tuple[str, os.stat_result]]:
    found = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith("-cache"):
                with suppress(OSError):
                    found.append((entry.path, entry.stat()))
    return sorted(found, key=lambda each: -max(each[1].st_atime, each[1].st_mtime))


def _is_broken(entry: bytes) -> bool:
    try:
        library = importlib.import_module(_ZSTANDARD) if entry.startswith(_ZSTANDARD_MAGIC) else zlib
        library.decompress(entry)
    except ImportError:  # Another environment wrote it, and this one's JAX never asks for it.
        return False
    except Exception:  # Each library has an error type of its own.
        return True
    return False
