"""Every kind of file that holds decisions is read into the same records."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from sparring.games.spec import GameSpec


class Recorded(NamedTuple):
    """A record is one decision. Its values are native, as arrays or nested lists, and are not yet checked."""

    place: str
    """This says where it is in its file, for an error: `line 12`, or `record 12`."""
    game: int | str
    """This names its game within its file. Games may be interleaved, and a seat's decisions are in order."""
    seat: int | str
    """This is the seat's number from 0, or its name."""
    observation: Any
    legal: Any
    """This is a mask, true where legal, or None if every action is."""
    action: Any


class Reader(Protocol):
    """A reader yields a file's decisions one at a time, so that the file need not fit in memory."""

    def __call__(self, path: Path, spec: GameSpec | None) -> Iterator[Recorded]:
        """Raise `InputError`, with the file and the place, where the file is not of its kind.

        The records are in the spaces of `spec`. Without one, as in `sparring check FILE`, only their places,
        games and seats are looked at.
        """
