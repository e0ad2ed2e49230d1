"""Moves and combat. A state lists the pieces and not the squares, so a step costs as little on any board."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from sparring.games.builtin.stratego.variants import DIRECTIONS, Variant

NOWHERE = -1
MOST_SHUTTLES = 3


class Army(NamedTuple):
    """One side, in its own numbering of the squares. Piece m has the rank `Variant.pieces[m]`.

    So the secret is which piece stands where: all that the other side is shown must be unchanged by
    swapping pieces that are not `revealed`.
    """

    square: Int[Array, "M"]
    """A captured piece's square is `NOWHERE`."""
    revealed: Bool[Array, "M"]
    moved: Bool[Array, "M"]
    origin: Int[Array, ""]
    """The side's last move started here. After an attack, this is `NOWHERE`."""
    target: Int[Array, ""]
    shuttles: Int[Array, ""]
    """The side has made this many moves in a row between the two squares of its last move."""

    @classmethod
    def deployed(cls, square: Int[Array, "M"]) -> "Army":
        never = jnp.zeros(square.shape, bool)
        return cls(square, never, never, jnp.int32(NOWHERE), jnp.int32(NOWHERE), jnp.int32(0))

    @property
    def alive(self) -> Bool[Array, "M"]:
        return self.square != NOWHERE


class StrategoState(NamedTuple):
    mover: Army
    waiting: Army
    moves: Int[Array, ""]
    won: Bool[Array, ""]
    """The last move took the flag, or left no legal reply."""


def sides(position: StrategoState, seat: Any) -> tuple[Army, Army]:
    """The seat's own army, then the other's."""
    pair = position.mover, position.waiting
    return jax.tree.map(lambda a, b: jnp.where((position.moves & 1) == seat, a, b), pair, pair[::-1])


def turned(variant: Variant, square: Any) -> Any:
    """The other side's number for a square. `NOWHERE` stays off the board."""
    return variant.squares - 1 - square


def decode(variant: Variant, action: Any) -> tuple[Any, Any, Any]:
    """The origin, direction and distance of action (origin × 4 + direction) × distances + distance − 1."""
    line, short = action // variant.distances, action % variant.distances
    return line // len(DIRECTIONS), line % len(DIRECTIONS), short + 1


def reach(variant: Variant, own: Army, enemy: Army) -> Int[Array, "M 4"]:
    """How far each piece can go in each direction: up to a friend, or on to an enemy."""
    others = jnp.concatenate([own.square, turned(variant, enemy.square)])
    present = jnp.concatenate([own.alive, enemy.alive])[None]
    friend = np.repeat(np.array([1, 0], np.int32), len(variant.pieces))[None]
    ahead, right = offsets(variant, own.square[:, None], others[None])
    lines = ((ahead, right), (-ahead, right), (right, ahead), (-right, ahead))
    clear = [
        jnp.where(present & (along > 0) & (across == 0), along - friend, variant.distances).min(axis=1)
        for along, across in lines
    ]
    room = jnp.minimum(jnp.asarray(variant.room)[own.square], (variant.speeds * own.alive)[:, None])
    return jnp.minimum(jnp.stack(clear, axis=1), room)


def offsets(variant: Variant, start: Array, end: Array) -> tuple[Array, Array]:
    """The rows and columns from one square to another."""
    # Truncating division is cheaper than Python's, and differs only for a piece that is nowhere.
    start_row, end_row = (jax.lax.div(square, jnp.int32(variant.columns)) for square in (start, end))
    return end_row - start_row, end - start - (end_row - start_row) * variant.columns


def repetition(variant: Variant, own: Army, enemy: Army, reaches: Int[Array, "M 4"]) -> Int[Array, ""]:
    """The action within reach that the repetition rule forbids, or `NOWHERE`."""
    rows, columns = offsets(variant, own.target, own.origin)
    direction, distance = jnp.where(rows != 0, rows < 0, 2 + (columns < 0)), jnp.abs(rows + columns)
    line = (own.square == own.target)[:, None] & (direction == np.arange(len(DIRECTIONS)))[None]
    attacks = (turned(variant, enemy.square) == own.origin).any()
    forbidden = (own.shuttles >= MOST_SHUTTLES) & ~attacks & (line & (reaches >= distance)).any()
    action = (own.target * len(DIRECTIONS) + direction) * variant.distances + distance - 1
    return jnp.where(forbidden, action, NOWHERE)


def legal_by_piece(variant: Variant, own: Army, enemy: Army) -> Bool[Array, "M moves"]:
    reaches = reach(variant, own, enemy)
    within = (reaches[:, :, None] > np.arange(variant.distances)[None, None]).reshape(-1, variant.moves)
    actions = own.square[:, None] * variant.moves + np.arange(variant.moves)[None]
    return within & (actions != repetition(variant, own, enemy, reaches))


def legal_actions(variant: Variant, own: Army, enemy: Army) -> Bool[Array, "A"]:
    nothing = np.zeros((variant.squares, variant.moves), bool)
    return placed(nothing, own.square, legal_by_piece(variant, own, enemy)).ravel()


def possible(variant: Variant, enemy: Army) -> Bool[Array, "M M"]:
    """Whether the row's piece could be the column's, for all that has been seen of it."""
    hidden, fixed = ~enemy.revealed, variant.speeds == 0
    # Once all the hidden pieces that can move have done so, the rest are the flag and the bomb.
    lurking = (hidden & ~enemy.moved).sum() > (hidden & fixed).sum()
    fits = hidden[None] & jnp.where(enemy.moved[:, None], ~fixed[None], fixed[None] | lurking)
    return jnp.where(hidden[:, None], fits, np.eye(len(variant.pieces), dtype=bool))


def placed(array: Any, index: Any, values: Any) -> Array:
    """Set `array[index]`, except where the index is off the board, as `NOWHERE` is from either side.

    Pieces are few, so writing where they stand is many times quicker than asking each square what it holds.
    """
    return jnp.asarray(array).at[index].set(values, mode="drop", wrap_negative_indices=False)


def advance(variant: Variant, position: StrategoState, action: Int[Array, ""]) -> StrategoState:
    own, enemy = position.mover, position.waiting
    origin, direction, distance = decode(variant, action)
    target = origin + distance * jnp.asarray(variant.strides)[direction]
    moving, struck = own.square == origin, turned(variant, enemy.square) == target
    attack = struck.any()
    outcome = jnp.where(attack, jnp.asarray(variant.combat)[moving.argmax(), struck.argmax()], 1)
    returning = (origin == own.target) & (target == own.origin)
    own = Army(
        square=jnp.where(moving, jnp.where(outcome > 0, target, NOWHERE), own.square),
        revealed=own.revealed | moving & (attack | (distance > 1)),
        moved=own.moved | moving,
        origin=jnp.where(attack, NOWHERE, origin),
        target=jnp.where(attack, NOWHERE, target),
        shuttles=jnp.where(attack, 0, jnp.where(returning, own.shuttles + 1, 1)),
    )
    captured = struck & (outcome >= 0)
    enemy = enemy._replace(
        square=jnp.where(captured, NOWHERE, enemy.square), revealed=enemy.revealed | struck
    )
    return StrategoState(enemy, own, position.moves + 1, struck[0] | ~_can_move(variant, enemy, own))


def _can_move(variant: Variant, own: Army, enemy: Army) -> Bool[Array, ""]:
    reaches = reach(variant, own, enemy)
    return reaches.sum() > (repetition(variant, own, enemy, reaches) != NOWHERE)
