"""A seat observes the board in its own numbering of the squares."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, Int8

from sparring.games.builtin.stratego import rules
from sparring.games.builtin.stratego.rules import MOST_SHUTTLES, NOWHERE, Army
from sparring.games.builtin.stratego.variants import Variant
from sparring.games.spaces import Box

_MARKS = (
    "own revealed",
    "own moved",
    "enemy hidden",
    "enemy moved",
    "own origin",
    "own target",
    "enemy origin",
    "enemy target",
    "land",
)
"""The board's planes, after one for each kind of own piece and one for each kind of revealed enemy."""
_CLOCK_MARKS = 8


def board_space(variant: Variant) -> Box:
    return Box((variant.rows, variant.columns, 2 * len(variant.kinds) + len(_MARKS)), 0, 1, "int8")


def tally_space(variant: Variant) -> Box:
    return Box((2 * (len(variant.kinds) + MOST_SHUTTLES) + _CLOCK_MARKS,), 0, 2, "int8")


def board(variant: Variant, own: Army, enemy: Army) -> Int8[Array, "rows columns planes"]:
    kinds, kind = len(variant.kinds), np.searchsorted(variant.kinds, variant.ranks)
    plane = {name: 2 * kinds + index for index, name in enumerate(_MARKS)}
    theirs = rules.turned(variant, enemy.square)
    marks: list[tuple[Any, Any]] = [
        (own.square, kind),
        (jnp.where(own.revealed, own.square, NOWHERE), plane["own revealed"]),
        (jnp.where(own.moved, own.square, NOWHERE), plane["own moved"]),
        (theirs, jnp.where(enemy.revealed, kinds + kind, plane["enemy hidden"])),
        (jnp.where(enemy.moved, theirs, NOWHERE), plane["enemy moved"]),
        (own.origin, plane["own origin"]),
        (own.target, plane["own target"]),
        (rules.turned(variant, enemy.origin), plane["enemy origin"]),
        (rules.turned(variant, enemy.target), plane["enemy target"]),
    ]
    squares, planes = map(jnp.hstack, zip(*(jnp.broadcast_arrays(*mark) for mark in marks), strict=True))
    empty = np.zeros((variant.squares, 2 * kinds + len(_MARKS)), np.int8)
    empty[:, plane["land"]] = variant.land
    return rules.placed(empty, (squares, planes), 1).reshape(variant.rows, variant.columns, -1)


def tally(
    variant: Variant, own: Army, enemy: Army, moves: Int[Array, ""], max_moves: int
) -> Int8[Array, "_"]:
    """Each side's losses by kind and its shuttles in unary; then, in unary, the ninths of the cap used."""
    parts = []
    for army in (own, enemy):
        parts += [(variant.of_kind & ~army.alive[None]).sum(axis=1), army.shuttles > np.arange(MOST_SHUTTLES)]
    marks = np.ceil(np.arange(1, _CLOCK_MARKS + 1) * max_moves / (_CLOCK_MARKS + 1)).astype(np.int32)
    return jnp.concatenate([part.astype(jnp.int8) for part in (*parts, moves >= marks)])
