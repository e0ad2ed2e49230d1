"""In both board games, two seats place stones in turn, and the first line wins."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.games.contract import Status
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec


class Board(NamedTuple):
    """A board holds stones as bit sets. Its leaves are scalars, so a batch steps as whole vectors."""

    mover: Any
    """The stones of the seat to move."""
    waiting: Any
    moves: Int[Array, ""]
    won: Bool[Array, ""]
    """The last move made a line."""


def board_spec(name: str, rows: int, columns: int, actions: int) -> GameSpec:
    """An observation has two planes: the observer's stones, then the other seat's."""
    board = Box((rows, columns, 2), 0, 1, "int8")
    return GameSpec.symmetric(
        name, board, Discrete(actions), turn_based=True, perfect_information=True, zero_sum=True, stake=1
    )


def opening(empty: Any) -> Board:
    return Board(empty, empty, jnp.int32(0), jnp.bool_(False))


def only_deal(position: Board) -> tuple[Board, Float[Array, "1"]]:
    return jax.tree.map(lambda x: x[None], position), jnp.ones(1)


def chosen(position: Board, actions: Int[Array, "2"]) -> Int[Array, ""]:
    """The mover's action."""
    return jnp.where(position.moves & 1, actions[1], actions[0])


def advance(position: Board, stones: Any, won: Bool[Array, ""]) -> tuple[Board, Float[Array, "2"]]:
    """Give the mover these `stones`, and pass the turn."""
    position = Board(position.waiting, stones, position.moves + 1, won)
    return position, _utility(position)


def status(position: Board, cells: int) -> Status:
    over = position.won | (position.moves == cells)
    return Status(_to_move(position) & ~over, over, _utility(position))


def sides(position: Board, seat: Any) -> tuple[Any, Any]:
    """The seat's own stones, then the other's."""
    pair = position.mover, position.waiting
    return jax.tree.map(lambda a, b: jnp.where((position.moves & 1) == seat, a, b), pair, pair[::-1])


def win_or_block(
    wins: Bool[Array, "A"], blocks: Bool[Array, "A"], legal: Bool[Array, "A"], key: PRNGKeyArray
) -> Int[Array, ""]:
    """A uniform choice among the winning moves, or else the blocking ones, or else the legal ones."""
    urgency = jnp.where(wins, 4.0, jnp.where(blocks, 2.0, 0.0))
    return jnp.argmax(jnp.where(legal, urgency + jax.random.uniform(key, legal.shape), -1.0))


def _to_move(position: Board) -> Bool[Array, "2"]:
    return (position.moves & 1) == np.arange(2)


def _utility(position: Board) -> Float[Array, "2"]:
    return jnp.where(position.won, jnp.where(_to_move(position), -1, 1), 0).astype(jnp.float32)
