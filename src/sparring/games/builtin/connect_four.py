"""Connect Four. An action is a column; row 0 of an observation is the top of the board."""

from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Int8, PRNGKeyArray, UInt32

from sparring.games.builtin import board_display, boards
from sparring.games.builtin.boards import Board
from sparring.games.contract import Status
from sparring.games.spec import GameSpec
from sparring.games.symmetries import Symmetry

ROWS, COLUMNS = 6, 7
_DIRECTIONS = (1, 7, 8, 9)  # Bits between neighbours: up, falling diagonal, across, rising diagonal.
_CELLS = 8 * np.arange(COLUMNS) + np.arange(ROWS)[::-1, None]


class Stones(NamedTuple):
    """A stone is bit 8 * column + height of a 64-bit set, which takes two of JAX's 32-bit words.

    The two spare bits on top of a column stay empty, so no line runs on into the next column.
    """

    low: UInt32[Array, ""]
    high: UInt32[Array, ""]

    def __and__(self, other: "Stones") -> "Stones":
        return Stones(self.low & other.low, self.high & other.high)

    def __or__(self, other: "Stones") -> "Stones":
        return Stones(self.low | other.low, self.high | other.high)

    def __rshift__(self, bits: int) -> "Stones":
        return Stones(self.low >> bits | self.high << (32 - bits), self.high >> bits)

    def at(self, cells: np.ndarray) -> UInt32[Array, "..."]:
        """Give 1 for each cell that holds a stone."""
        return jnp.where(cells < 32, self.low, self.high) >> (cells % 32).astype(np.uint32) & 1


class ConnectFour(eqx.Module):
    spec: ClassVar[GameSpec] = boards.board_spec("connect_four", ROWS, COLUMNS, COLUMNS)
    tree_size: ClassVar[int] = 10**12
    symmetries: ClassVar[tuple[Symmetry, ...]] = (Symmetry(np.fliplr, np.flip),)

    def reset(self, key: PRNGKeyArray) -> Board:
        return _opening()

    def deals(self) -> tuple[Board, Float[Array, "1"]]:
        return boards.only_deal(_opening())

    def step(
        self, state: Board, actions: Int[Array, "2"], key: PRNGKeyArray
    ) -> tuple[Board, Float[Array, "2"]]:
        stones = state.mover | _landing(state, boards.chosen(state, actions))
        return boards.advance(state, stones, _has_line(stones))

    def status(self, state: Board) -> Status:
        return boards.status(state, ROWS * COLUMNS)

    def observe(self, state: Board, seat: Any) -> Int8[Array, "6 7 2"]:
        # One long axis vectorises; stacking two planes on an axis of length two does not.
        own, other = boards.sides(state, seat)
        cells, is_own = _CELLS.repeat(2), np.tile([True, False], ROWS * COLUMNS)
        planes = jnp.where(is_own, own.at(cells), other.at(cells))
        return planes.astype(jnp.int8).reshape(ROWS, COLUMNS, 2)

    def legal_actions(self, state: Board, seat: Any) -> Bool[Array, "7"]:
        return (state.mover | state.waiting).at(_CELLS[0]) == 0

    def scripted(self, state: Board, seat: Any, key: PRNGKeyArray) -> Int[Array, ""]:
        """Win if possible, else block, else move at random."""
        landings = jax.vmap(lambda column: _landing(state, column))(jnp.arange(COLUMNS))
        wins, blocks = (_has_line(stones | landings) for stones in boards.sides(state, seat))
        return boards.win_or_block(wins, blocks, self.legal_actions(state, seat), key)

    def render(self, state: Board) -> np.ndarray:
        return board_display.render(np.asarray(self.observe(state, 0)), 4, drops=True)

    def describe(self, state: Board, seat: int) -> str:
        return board_display.describe(np.asarray(self.observe(state, 0)), seat, drops=True)

    def action_name(self, state: Board, seat: int, action: int) -> str:
        return str(action + 1)


def _opening() -> Board:
    return boards.opening(Stones(jnp.uint32(0), jnp.uint32(0)))


def _landing(state: Board, column: Int[Array, ""]) -> Stones:
    """Find where a stone lands: adding the column's bottom bit carries up to its first empty cell."""
    taken = state.mover | state.waiting
    bottom = jnp.uint32(1) << (8 * (column & 3)).astype(jnp.uint32)
    low, high = jnp.where(column < 4, bottom, 0), jnp.where(column < 4, 0, bottom)
    return Stones((taken.low + low) & ~taken.low, (taken.high + high) & ~taken.high)


def _has_line(stones: Stones) -> Bool[Array, "..."]:
    found = jnp.uint32(0)
    for distance in _DIRECTIONS:
        pairs = stones & stones >> distance
        fours = pairs & pairs >> 2 * distance
        found |= fours.low | fours.high
    return found != 0
