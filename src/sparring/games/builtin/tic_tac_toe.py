"""Tic-tac-toe. An action is a cell, counted along the rows; a seat's stones are nine bits."""

import functools
import operator
from typing import Any, ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Int8, PRNGKeyArray

from sparring.games.builtin import board_display, boards
from sparring.games.builtin.boards import Board
from sparring.games.contract import Status
from sparring.games.spec import GameSpec
from sparring.games.symmetries import Symmetry, square

_CELLS = 1 << np.arange(9, dtype=np.int32)
_LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o124, 0o421)  # An octal digit is a row.


class TicTacToe(eqx.Module):
    spec: ClassVar[GameSpec] = boards.board_spec("tic_tac_toe", 3, 3, 9)
    tree_size: ClassVar[int] = 549_946
    symmetries: ClassVar[tuple[Symmetry, ...]] = square(3)

    def reset(self, key: PRNGKeyArray) -> Board:
        return boards.opening(jnp.int32(0))

    def deals(self) -> tuple[Board, Float[Array, "1"]]:
        return boards.only_deal(boards.opening(jnp.int32(0)))

    def step(
        self, state: Board, actions: Int[Array, "2"], key: PRNGKeyArray
    ) -> tuple[Board, Float[Array, "2"]]:
        stones = state.mover | 1 << boards.chosen(state, actions)
        return boards.advance(state, stones, _has_line(stones))

    def status(self, state: Board) -> Status:
        return boards.status(state, 9)

    def observe(self, state: Board, seat: Any) -> Int8[Array, "3 3 2"]:
        planes = [(stones & _CELLS) != 0 for stones in boards.sides(state, seat)]
        return jnp.stack(planes, axis=-1).astype(jnp.int8).reshape(3, 3, 2)

    def legal_actions(self, state: Board, seat: Any) -> Bool[Array, "9"]:
        return ((state.mover | state.waiting) & _CELLS) == 0

    def scripted(self, state: Board, seat: Any, key: PRNGKeyArray) -> Int[Array, ""]:
        """Win if possible, else block, else move at random."""
        wins, blocks = (_has_line(stones | _CELLS) for stones in boards.sides(state, seat))
        return boards.win_or_block(wins, blocks, self.legal_actions(state, seat), key)

    def render(self, state: Board) -> np.ndarray:
        return board_display.render(np.asarray(self.observe(state, 0)), 3, drops=False)

    def describe(self, state: Board, seat: int) -> str:
        return board_display.describe(np.asarray(self.observe(state, 0)), seat, drops=False)

    def action_name(self, state: Board, seat: int, action: int) -> str:
        return str(action + 1)


def _has_line(stones: Int[Array, "..."]) -> Bool[Array, "..."]:
    return functools.reduce(operator.or_, [(stones & line) == line for line in _LINES])
