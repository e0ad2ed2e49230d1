"""Stratego as its rules are told, on a dict of squares. It shares no code and no table with the game.

A square is (row, column) from the first seat's back left corner, for both seats.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

SPY, SCOUT, MINER, GENERAL, MARSHAL, FLAG, BOMB = 1, 2, 3, 9, 10, 11, 12
WAYS = ((1, 0), (-1, 0), (0, 1), (0, -1))


class Box(NamedTuple):
    rows: int
    columns: int
    ranks: list
    cap: int
    longest: int = 1
    home: int = 1
    lakes: frozenset = frozenset()


LAKES = frozenset((row, column) for row in (4, 5) for column in (2, 3, 6, 7))
BOXES = {
    "micro": Box(3, 4, [5, 6, FLAG], 20),
    "tiny": Box(4, 4, [5, 6, 7, FLAG], 100),
    "fives": Box(5, 5, [4, 5, 6, 7, FLAG], 60),
    "medium": Box(6, 6, [4, 5, 6, 7, 8, FLAG], 200),
    "barrage": Box(10, 10, [SPY, SCOUT, SCOUT, MINER, GENERAL, MARSHAL, FLAG, BOMB], 1000, 9, 4, LAKES),
}


class Piece(NamedTuple):
    seat: int
    rank: int
    revealed: bool = False
    moved: bool = False


def fight(attacker, defender):
    if defender == FLAG or (attacker, defender) in ((SPY, MARSHAL), (MINER, BOMB)):
        return "wins"
    if defender == BOMB or attacker < defender:
        return "loses"
    return "ties" if attacker == defender else "wins"


@dataclass(frozen=True)
class Table:
    box: Box
    pieces: dict
    history: tuple = ()
    """Each move so far, or None for an attack."""

    @property
    def turn(self):
        return len(self.history) % 2

    def ranks(self, seat):
        return [piece.rank for piece in self.pieces.values() if piece.seat == seat]

    def shuttles(self, seat):
        """How many of the seat's latest moves went to and fro between two squares."""
        moves, count = self.history[seat::2], 0
        while count < len(moves) and (move := moves[-1 - count]):
            if count and move != moves[-count][::-1]:
                break
            count += 1
        return count

    def moves(self, seat):
        found = []
        for start, piece in self.pieces.items():
            if piece.seat == seat and piece.rank not in (FLAG, BOMB):
                found += [(start, end) for way in WAYS for end in self._line(start, way)]
        if self.shuttles(seat) >= 3:
            back = self.history[seat::2][-1][::-1]
            found = [move for move in found if move != back or move[1] in self.pieces]
        return found

    def _line(self, start, way):
        piece, end = self.pieces[start], start
        while True:
            end = end[0] + way[0], end[1] + way[1]
            if not (0 <= end[0] < self.box.rows and 0 <= end[1] < self.box.columns) or end in self.box.lakes:
                return
            if end not in self.pieces or self.pieces[end].seat != piece.seat:
                yield end
            if end in self.pieces or piece.rank != SCOUT:
                return

    def after(self, start, end):
        pieces = dict(self.pieces)
        piece, defender = pieces.pop(start)._replace(moved=True), pieces.pop(end, None)
        if defender is None:
            pieces[end] = piece._replace(revealed=piece.revealed or gap(start, end) > 1)
        elif (result := fight(piece.rank, defender.rank)) != "ties":
            pieces[end] = (piece if result == "wins" else defender)._replace(revealed=True)
        return replace(self, pieces=pieces, history=(*self.history, None if defender else (start, end)))

    def ending(self):
        """The seat to move has lost by `flag` or `stuck`, or the `cap` has made a draw, or None."""
        if FLAG not in self.ranks(self.turn):
            return "flag"
        if not self.moves(self.turn):
            return "stuck"
        return "cap" if len(self.history) >= self.box.cap else None

    def could_be(self, square):
        """The ranks that the other side cannot rule out for this piece."""
        piece = self.pieces[square]
        if piece.revealed:
            return {piece.rank}
        hidden = [each for each in self.pieces.values() if each.seat == piece.seat and not each.revealed]
        fixed = sum(each.rank in (FLAG, BOMB) for each in hidden)
        others_unmoved = sum(not each.moved for each in hidden) - (not piece.moved)
        return {
            each.rank
            for each in hidden
            if (not piece.moved if each.rank in (FLAG, BOMB) else others_unmoved >= fixed)
        }

    # The interface, as docs/reference/stratego.md gives it.

    def facing(self, seat, square):
        return (self.box.rows - 1 - square[0], self.box.columns - 1 - square[1]) if seat else square

    def number(self, seat, square):
        row, column = self.facing(seat, square)
        return row * self.box.columns + column

    def action(self, seat, move):
        (start, end), distance = (self.facing(seat, square) for square in move), gap(*move)
        way = WAYS.index(((end[0] - start[0]) // distance, (end[1] - start[1]) // distance))
        return (self.number(seat, move[0]) * 4 + way) * self.box.longest + distance - 1

    def board(self, seat):
        kinds = sorted(set(self.box.ranks))
        board = np.zeros((self.box.rows, self.box.columns, 2 * len(kinds) + 9), np.int8)
        own, enemy, marks = np.split(board, [len(kinds), 2 * len(kinds)], axis=2)
        for square, piece in self.pieces.items():
            place = self.facing(seat, square)
            if piece.seat == seat:
                own[place][kinds.index(piece.rank)] = 1
                marks[place][:2] = piece.revealed, piece.moved
            else:
                enemy[place] = [piece.revealed and piece.rank == kind for kind in kinds]
                marks[place][2:4] = not piece.revealed, piece.moved
        for plane, side in ((4, seat), (6, 1 - seat)):
            for offset, square in enumerate((None, *self.history[side::2])[-1] or ()):
                marks[self.facing(seat, square)][plane + offset] = 1
        marks[..., 8] = 1
        for lake in self.box.lakes:
            marks[lake][8] = 0
        return board

    def piece_row(self, seat, square):
        """The row of the view `pieces`, but for the columns that say which own piece it is."""
        piece, last = self.pieces[square], (None, *self.history[self.pieces[square].seat :: 2])[-1]
        came = self.action(piece.seat, last) // self.box.longest % 4 if last and last[1] == square else None
        row = [*self.facing(seat, square), piece.revealed, piece.moved, not (piece.revealed or piece.moved)]
        row += [way == came for way in range(4)]
        if piece.seat != seat:
            return row + [kind in self.could_be(square) for kind in sorted(set(self.box.ranks))]
        ways = [(-rows, -columns) if seat else (rows, columns) for rows, columns in WAYS]
        lines = [list(self._line(square, way)) if piece.rank < FLAG else [] for way in ways]
        met = [self.could_be(line[-1]) if line and line[-1] in self.pieces else set() for line in lines]
        row += [bool(line) for line in lines] + [FLAG in ranks for ranks in met]
        for result in ("wins", "ties", "loses"):
            row += [any(fight(piece.rank, rank) == result for rank in ranks) for ranks in met]
        distances = range(1, self.box.longest + 1)
        return row + [
            bool(ranks) and len(line) == each
            for line, ranks in zip(lines, met, strict=True)
            for each in distances
        ]

    def tally(self, seat):
        tally = []
        for side in (seat, 1 - seat):
            lost = Counter(self.box.ranks) - Counter(self.ranks(side))
            tally += [lost[kind] for kind in sorted(set(self.box.ranks))]
            tally += [self.shuttles(side) >= count for count in (1, 2, 3)]
        return tally + [9 * len(self.history) >= ninths * self.box.cap for ninths in range(1, 9)]


def gap(start, end):
    return abs(start[0] - end[0]) + abs(start[1] - end[1])
