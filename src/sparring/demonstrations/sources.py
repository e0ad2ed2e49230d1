"""A file's suffix says which reader gives its decisions."""

from collections.abc import Iterator
from pathlib import Path

from sparring.demonstrations import demos, logs
from sparring.demonstrations.recorded import Reader, Recorded
from sparring.errors import InputError
from sparring.games.spec import GameSpec

READERS: dict[str, Reader] = {logs.SUFFIX: logs.read_log, demos.SUFFIX: demos.read_demo}


def read_decisions(path: Path, spec: GameSpec | None) -> Iterator[Recorded]:
    """Yield a file's decisions, and refuse a file that has none. One with another suffix is taken as a log."""
    if not path.is_file():
        raise InputError(
            f"{path} is a folder. Name its files." if path.is_dir() else f"There is no file {path}"
        )
    decision = None
    for decision in READERS.get(path.suffix.lower(), logs.read_log)(path, spec):
        yield decision
    if decision is None:
        raise InputError(f"{path} holds no decisions.")
