"""What a tracking tool has to offer for a run to be copied to it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

Ending = Literal["finished", "stopped", "failed"]
PROJECT = "sparring"
"""Records go into the project of this name, unless the tool's own environment variable names another."""


class Point(NamedTuple):
    """A point holds one row of a run's metrics, each named `LEARNER/NAME`."""

    steps: int
    numbers: dict[str, float]


class Record(Protocol):
    """A record is a run as the tool knows it. It is made from the `Run`, and an id if it exists already."""

    id: str

    def add(self, points: Sequence[Point]) -> None: ...

    def finish(self, files: Sequence[Path], ending: Ending) -> None:
        """Store the files, in place of any of the same names, and close the record."""
