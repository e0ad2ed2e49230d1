"""Files of decisions are read once, into temporary files of encoded rows that can be drawn in any order.

Only an index stays in memory, so a minibatch is a uniform sample even of files that are larger than memory.
"""

import functools
import tempfile
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int, Shaped

from sparring import plugins
from sparring.demonstrations.encoding import encode, row_type, seat_of
from sparring.demonstrations.sources import read_decisions
from sparring.games.spec import GameSpec, Role
from sparring.grouping import group_by_key
from sparring.storage.atomic import writing

_NUMBERS_AT_ONCE = 1 << 16


class Examples(NamedTuple):
    """Examples are recorded decisions, in B columns. Down a column, a seat's T decisions are in order."""

    observation: Shaped[Any, "... T B D"]
    legal: Bool[Any, "... T B A"]
    action: Shaped[Any, "..."]
    first: Bool[Any, "... T B"]
    """This is a seat's first decision in its game."""


@dataclass(frozen=True)
class Demonstrations:
    """These are one role's decisions. The index lists them by game, then by seat, and then in order."""

    rows: np.ndarray
    row: Int[np.ndarray, "N"]
    game: Int[np.ndarray, "N"]
    """The games of all the files are numbered together."""
    turn: Int[np.ndarray, "N"]
    """The seat had made so many decisions in its game."""
    _starts: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def games(self) -> int:
        return len(np.unique(self.game))

    def __len__(self) -> int:
        return len(self.row)

    def split(self, shares: Sequence[float], random: np.random.Generator) -> list["Demonstrations"]:
        """Deal out whole games, to parts with these shares and to the rest, which always keeps a game."""
        games, which = np.unique(self.game, return_inverse=True)
        rank = random.permutation(len(games))[which]
        order = np.argsort(rank, kind="stable")
        ends = np.cumsum(np.ceil(np.multiply(shares, len(games)))).clip(max=len(games) - 1)
        edges = (0, *np.searchsorted(rank[order], ends), len(self))
        parts = (order[start:end] for start, end in pairwise(edges))
        return [Demonstrations(self.rows, self.row[part], self.game[part], self.turn[part]) for part in parts]

    def draw(self, minibatches: int, size: int, length: int, random: np.random.Generator) -> Examples:
        """Draw minibatches of about `size` decisions, in columns of `length`.

        A column begins where a seat's game does, or a multiple of `length` into it, and runs on into others.
        """
        if length > 1 and length not in self._starts:
            self._starts[length] = np.flatnonzero(self.turn % length == 0)
        starts = random.choice(self._starts.get(length, len(self)), (minibatches, 1, max(1, size // length)))
        return self._at((starts + np.arange(length)[None, :, None]) % len(self))

    def in_order(self, length: int) -> Iterator[tuple[Examples, int]]:
        """Yield all the decisions in single columns, each with its number of rows before any padding."""
        for start in range(0, len(self), length):
            yield self._at((start + np.arange(length)[:, None]) % len(self)), min(length, len(self) - start)

    def _at(self, places: np.ndarray) -> Examples:
        rows = np.asarray(self.rows[self.row[places]])
        observation, legal, action = (rows[name].copy() for name in ("observation", "legal", "action"))
        return Examples(observation, legal, action, self.turn[places] == 0)


def read_demonstrations(files: Iterable[str], spec: GameSpec) -> dict[str, Demonstrations]:
    """Give the decisions of each role that the files have any of. The latest files are not read again."""
    paths = tuple(plugins.present(Path(file)) for file in files)
    stats = [path.stat() for path in paths if path.is_file()]
    return _read(paths, spec, tuple((each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in stats))


@functools.lru_cache(maxsize=1)
def _read(paths: tuple[Path, ...], spec: GameSpec, versions: object) -> dict[str, Demonstrations]:
    spools = {role.name: _Spool(row_type(spec, role)) for role in spec.roles}
    at_once, games = max(1, _NUMBERS_AT_ONCE // max(map(_numbers_in, spec.roles))), 0
    for path in paths:
        records, numbers = read_decisions(path, spec), dict[int | str, int]()
        while some := list(islice(records, at_once)):
            seated = ((seat_of(spec, record, path), record) for record in some)
            for role, own in group_by_key((spec.seats[each[0]].role, each) for each in seated).items():
                seats, own_records = zip(*own, strict=True)
                own_games = (games + numbers.setdefault(each.game, len(numbers)) for each in own_records)
                spools[role].add(encode(spec, spec.role(role), own_records, path), own_games, seats)
        games += len(numbers)
    return {role: spool.finish() for role, spool in spools.items() if spool.games}


def _numbers_in(role: Role) -> int:
    return role.observation.size + role.layout.size


class _Spool:
    """A spool writes one role's rows to a file without a name, which vanishes with the process."""

    def __init__(self, dtype: np.dtype) -> None:
        self._dtype, self._file = dtype, tempfile.TemporaryFile(prefix="sparring-")  # noqa: SIM115
        self.games, self._seats = array("i"), array("i")

    def add(self, rows: np.ndarray, games: Iterable[int], seats: Iterable[int]) -> None:
        with writing(Path(tempfile.gettempdir())):
            self._file.write(rows.tobytes())
            self._file.flush()
        self.games.extend(games)
        self._seats.extend(seats)

    def finish(self) -> Demonstrations:
        with self._file:
            rows = np.memmap(self._file, self._dtype, "r")
        order = np.lexsort((self._seats, self.games))
        game, seat = np.asarray(self.games)[order], np.asarray(self._seats)[order]
        place = np.arange(len(order))
        begins = (np.diff(game, prepend=-1) != 0) | (np.diff(seat, prepend=-1) != 0)
        return Demonstrations(
            rows, order, game, (place - np.maximum.accumulate(place * begins)).astype(np.int32)
        )
