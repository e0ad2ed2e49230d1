"""Finding the runs and sweeps below a folder, in one pass that follows no link."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from sparring.runs import folder as layout
from sparring.sweeps.folder import MARKER, PLANS

Kind = Literal["run", "sweep"]
Entries = Mapping[str, os.DirEntry[str]]

_DEEPEST, _HEAD = 6, 256
_SIGNS: dict[Kind, tuple[str, set[str]]] = {
    "run": (layout.MANIFEST, {layout.LOCK, layout.ANSWER}),
    "sweep": (MARKER, {PLANS}),
}
"""Each kind of folder has a file that says what it is, and other entries that say so if that is damaged."""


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


def kind_of(folder: Path) -> Kind | None:
    """Tell a run or a sweep from another program's folder, which may have files of the same names."""
    return _kind(_entries(str(folder)))


def _visit(folder: str, depth: int, found: Survey) -> None:
    entries = _entries(folder)
    if depth and (kind := _kind(entries)):
        (found.runs if kind == "run" else found.sweeps).append(Path(folder))
    elif depth < _DEEPEST:
        for entry in entries.values():
            with suppress(OSError):  # It may have gone since it was listed.
                if entry.is_symlink():
                    found.links.append(Path(entry))
                elif entry.is_dir():
                    _visit(entry.path, depth + 1, found)
                else:
                    found.version ^= hash((entry.path, entry.stat().st_size, entry.stat().st_mtime_ns))


def _entries(folder: str) -> Entries:
    with suppress(OSError), os.scandir(folder) as listing:
        return {entry.name: entry for entry in listing}
    return {}


def _kind(entries: Entries) -> Kind | None:
    for kind, (marker, others) in _SIGNS.items():
        if marker in entries and (others <= entries.keys() or _says(entries[marker], kind)):
            return kind
    return None


def _says(marker: os.DirEntry[str], kind: Kind) -> bool:
    with suppress(OSError):
        if marker.is_file(follow_symlinks=False):
            with Path(marker).open("rb") as file:
                return bool(re.search(f'"kind":\\s*"{kind}"'.encode(), file.read(_HEAD)))
    return False
