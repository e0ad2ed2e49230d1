"""A seat observes a row for each piece, which starts with its place. A captured piece's row is zeros."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, Int8

from sparring.games.builtin.stratego import rules
from sparring.games.builtin.stratego.rules import NOWHERE, Army
from sparring.games.builtin.stratego.variants import DIRECTIONS, FLAG, Variant
from sparring.games.spaces import Box

_COMMON = 5 + len(DIRECTIONS)
"""Every row has its place, three marks for what has been seen of it, and its side's last move."""
_PER_LINE = 5


def spaces(variant: Variant) -> dict[str, Box]:
    pieces, high = len(variant.pieces), max(variant.rows, variant.columns) - 1
    columns = {"own": pieces + len(DIRECTIONS) * _PER_LINE + variant.moves, "enemy": len(variant.kinds)}
    return {
        side: Box((pieces, _COMMON + more), 0, high, "int8", variable_length=True)
        for side, more in columns.items()
    }


def own_pieces(variant: Variant, own: Army, enemy: Army) -> Int8[Array, "M _"]:
    """The rows are in the order of `Variant.pieces`, and also say what lies along each of a piece's lines."""
    count, reach = len(variant.pieces), rules.reach(variant, own, enemy)
    ends, theirs = own.square[:, None] + reach * variant.strides[None], rules.turned(variant, enemy.square)
    struck = (ends[..., None] == theirs[None, None]) & (reach > 0)[..., None]
    could_be = (struck[..., None] & rules.possible(variant, enemy)[None, None]).any(axis=2)
    outcomes = (variant.ranks == FLAG)[None], variant.combat > 0, variant.combat == 0, variant.combat < 0
    lines = [reach > 0, *((could_be & outcome[:, None]).any(axis=2) for outcome in outcomes)]
    attacks = struck.any(axis=2)[..., None] & (
        reach[..., None] == 1 + np.arange(variant.distances)[None, None]
    )
    marks = jnp.hstack([np.eye(count, dtype=bool), *lines, attacks.reshape(count, -1)])
    return _rows(variant, own, own.square, marks)


def enemy_pieces(variant: Variant, enemy: Army) -> Int8[Array, "M _"]:
    """The rows mark the kinds that a piece could be. Their order is that of the squares."""
    kinds = (rules.possible(variant, enemy)[..., None] & variant.of_kind.T[None]).any(axis=1)
    squares = rules.turned(variant, enemy.square)
    return _rows(variant, enemy, squares, kinds)[jnp.argsort(squares)]


def _rows(
    variant: Variant, army: Army, squares: Int[Array, "M"], marks: Bool[Array, "M _"]
) -> Int8[Array, "M _"]:
    seen = [army.revealed, army.moved, ~army.revealed & ~army.moved]
    heading = jnp.sign(jnp.stack(rules.offsets(variant, army.origin, army.target)))
    moved_last = (army.square == army.target) & (army.target != NOWHERE)
    last_move = moved_last[:, None] & (heading[None] == DIRECTIONS).all(axis=1)[None]
    rows = jnp.column_stack([*rules.offsets(variant, jnp.int32(0), squares), *seen, last_move, marks])
    return jnp.where(army.alive[:, None], rows, 0).astype(jnp.int8)
