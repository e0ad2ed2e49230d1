"""The boards and armies, and the tables that follow from them.

Each side numbers the squares from its own seat: row by row from its back row, left to right. So the two
numberings are each other's reverse, and both sides share every table.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

SPY, SCOUT, MINER, GENERAL, MARSHAL, FLAG, BOMB = 1, 2, 3, 9, 10, 11, 12
DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)], np.int32)
"""These steps in rows and columns lead forward, back, right and left."""


@dataclass(frozen=True)
class Variant:
    rows: int
    columns: int
    pieces: tuple[int, ...]
    """One side's ranks, the flag first."""
    home_rows: int
    max_moves: int
    lakes: tuple[tuple[int, int], ...] = ()

    @property
    def squares(self) -> int:
        return self.rows * self.columns

    @property
    def home_squares(self) -> int:
        return self.home_rows * self.columns

    @property
    def distances(self) -> int:
        """How far the fastest piece can move."""
        return max(self.rows, self.columns) - 1 if SCOUT in self.pieces else 1

    @property
    def moves(self) -> int:
        """How many moves are numbered for each square: every distance in every direction."""
        return len(DIRECTIONS) * self.distances

    @property
    def actions(self) -> int:
        return self.squares * self.moves

    @cached_property
    def ranks(self) -> np.ndarray:
        return np.array(self.pieces, np.int32)

    @cached_property
    def kinds(self) -> np.ndarray:
        """The different ranks, in rising order."""
        return np.unique(self.ranks)

    @cached_property
    def of_kind(self) -> np.ndarray:
        """An entry says whether the row's kind is that of the column's piece."""
        return self.kinds[:, None] == self.ranks[None]

    @cached_property
    def speeds(self) -> np.ndarray:
        """Each of the M pieces moves at most this many squares."""
        return np.select([self.ranks >= FLAG, self.ranks == SCOUT], [0, self.distances], 1).astype(np.int32)

    @cached_property
    def combat(self) -> np.ndarray:
        """An entry is 1 if the row's piece wins by attacking the column's, -1 if it loses, 0 if both fall."""
        attacker, defender = self.ranks[:, None], self.ranks[None]
        upsets = (attacker == SPY) & (defender == MARSHAL) | (attacker == MINER) & (defender == BOMB)
        return np.where(upsets | (defender == FLAG), 1, np.sign(attacker - defender)).astype(np.int32)

    @cached_property
    def land(self) -> np.ndarray:
        """Each of the Q squares is land, but for the lakes."""
        return np.array([place not in self.lakes for place in product(range(self.rows), range(self.columns))])

    @cached_property
    def room(self) -> np.ndarray:
        """This many squares [Q, 4] lie in each direction between a square and the edge or a lake."""
        land = np.pad(self.land.reshape(self.rows, self.columns), 1)
        room = np.zeros((self.squares, len(DIRECTIONS)), np.int32)
        for square, (direction, step) in product(range(self.squares), enumerate(DIRECTIONS)):
            place = np.add(divmod(square, self.columns), 1)
            while land[tuple(place := place + step)]:
                room[square, direction] += 1
        return room

    @cached_property
    def strides(self) -> np.ndarray:
        """One step in each of the four directions adds this to a square's number."""
        return DIRECTIONS @ np.array([self.columns, 1], np.int32)


VARIANTS = {
    "barrage": Variant(
        rows=10,
        columns=10,
        pieces=(FLAG, BOMB, SPY, SCOUT, SCOUT, MINER, GENERAL, MARSHAL),
        home_rows=4,
        max_moves=1000,
        lakes=tuple(product((4, 5), (2, 3, 6, 7))),
    ),
    "micro": Variant(rows=3, columns=4, pieces=(FLAG, 5, 6), home_rows=1, max_moves=20),
    "tiny": Variant(rows=4, columns=4, pieces=(FLAG, 5, 6, 7), home_rows=1, max_moves=100),
    "fives": Variant(rows=5, columns=5, pieces=(FLAG, 4, 5, 6, 7), home_rows=1, max_moves=60),
    "medium": Variant(rows=6, columns=6, pieces=(FLAG, 4, 5, 6, 7, 8), home_rows=1, max_moves=200),
}
