"""Finding the runs and sweeps below a folder, in one pass that follows no link."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sparring.runs.folder import MANIFEST
from sparring.sweeps.folder import MARKER

_DEEPEST = 6


@dataclass
class Survey:
    """A survey lists what is below a folder, without entering the runs and sweeps that it finds."""

    runs: list[Path] = field(default_factory=list)
    sweeps: list[Path] = field(default_factory=list)
    links: list[Path] = field(default_factory=list)
    version: int = 0
    """This number changes when any of the files that were passed does."""


def survey(folder: Path) -> Survey:
    found = Survey()
    _visit(str(folder), 0, found)  # A sweep may have 50,000 folders, and `Path` would be most of the cost.
    return found


def _visit(folder: str, depth: int, found: Survey) -> None:
    entries = {}
    with suppress(OSError), os.scandir(folder) as listing:
        entries = {entry.name: entry for entry in listing}
    if depth and MANIFEST in entries:
        found.runs.append(Path(folder))
    elif depth and MARKER in entries:
        found.sweeps.append(Path(folder))
    elif depth < _DEEPEST:
        for entry in entries.values():
            with suppress(OSError):  # It may have gone since it was listed.
                if entry.is_symlink():
                    found.links.append(Path(entry))
                elif entry.is_dir():
                    _visit(entry.path, depth + 1, found)
                else:
                    found.version ^= hash((entry.path, entry.stat().st_size, entry.stat().st_mtime_ns))
