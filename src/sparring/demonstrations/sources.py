"""A file's suffix says which reader gives its decisions."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sparring.demonstrations import demos, logs
from sparring.demonstrations.recorded import Reader, Recorded
from sparring.errors import InputError
from sparring.games.spec import GameSpec

READERS: dict[str, Reader] = {logs.SUFFIX: logs.read_log, demos.SUFFIX: demos.read_demo}


def read_decisions(path: Path, spec: GameSpec | None) -> Iterator[Recorded]:
    """Yield a file's decisions, and refuse a file that has none. An unknown suffix means a log."""
    if not path.is_file():
        raise InputError(
            f"{path} is a folder. Name its files." if path.is_dir() else f"There is no file {path}"
        )
    decision = None
    for decision in READERS.get(path.suffix.lower(), logs.read_log)(path, spec):
        yield decision
    if decision is None:
        raise InputError(f"{path} holds no decisions.")


def holds_decisions(path: Path) -> bool:
    return path.suffix.lower() in READERS


def files_in(path: Path) -> list[Path]:
    """List a folder's files of decisions, or else give the path itself."""
    if not path.is_dir():
        return [path]
    if not (files := sorted(filter(holds_decisions, path.glob("[!.]*")))):
        raise InputError(f"The folder {path} has no file that ends in {' or '.join(READERS)}.")
    return files


def summary(path: Path) -> dict[str, Any]:
    """Read a whole file, and count its games and each seat's decisions."""
    games, seats = set(), Counter[str]()
    for decision in read_decisions(path, None):
        games.add(decision.game)
        seats[str(decision.seat)] += 1
    return {"file": str(path), "games": len(games), "decisions": seats.total(), "seats": dict(seats)}
