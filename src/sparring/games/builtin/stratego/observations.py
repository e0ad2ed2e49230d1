"""A seat observes the board in its own numbering of the squares."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, Int8

from sparring.games.builtin.stratego import rules
from sparring.games.builtin.stratego.rules import MOST_SHUTTLES, Army
from sparring.games.builtin.stratego.variants import Variant
from sparring.games.spaces import Box, Dict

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


def space(variant: Variant) -> Dict:
    kinds = len(variant.kinds)
    board = Box((variant.rows, variant.columns, 2 * kinds + len(_MARKS)), 0, 1, "int8")
    tally = Box((2 * (kinds + MOST_SHUTTLES) + _CLOCK_MARKS,), 0, 2, "int8")
    return Dict({"board": board, "tally": tally})


def board(variant: Variant, own: Army, enemy: Army) -> Int8[Array, "rows columns planes"]:
    """A square's planes are first gathered as the bits of one word."""
    kinds = len(variant.kinds)
    kind = (1 << np.searchsorted(variant.kinds, variant.ranks)).astype(np.int32)
    bit = {name: 1 << 2 * kinds + index for index, name in enumerate(_MARKS)}
    ours = kind + own.revealed * bit["own revealed"] + own.moved * bit["own moved"]
    theirs = jnp.where(enemy.revealed, kind << kinds, bit["enemy hidden"]) + enemy.moved * bit["enemy moved"]
    trails = np.array(
        [bit[f"{side} {end}"] for side in ("own", "enemy") for end in ("origin", "target")], np.int32
    )
    squares = jnp.concatenate([_places(own), rules.turned(variant, _places(enemy))])
    words = rules.on_board(variant, squares, jnp.concatenate([ours, trails[:2], theirs, trails[2:]]))
    words += variant.land * np.int32(bit["land"])
    planes = words[:, None] >> jnp.arange(2 * kinds + len(_MARKS))[None] & 1
    return planes.astype(jnp.int8).reshape(variant.rows, variant.columns, -1)


def tally(
    variant: Variant, own: Army, enemy: Army, moves: Int[Array, ""], max_moves: int
) -> Int8[Array, "_"]:
    """Each side's losses by kind and its shuttles in unary; then, in unary, the ninths of the cap used."""
    of_kind = variant.kinds[:, None] == variant.ranks[None]
    parts = []
    for army in (own, enemy):
        parts += [(of_kind & ~army.alive[None]).sum(axis=1), army.shuttles > np.arange(MOST_SHUTTLES)]
    marks = np.ceil(np.arange(1, _CLOCK_MARKS + 1) * max_moves / (_CLOCK_MARKS + 1)).astype(np.int32)
    return jnp.concatenate([part.astype(jnp.int8) for part in (*parts, moves >= marks)])


def _places(army: Army) -> Int[Array, "M+2"]:
    return jnp.concatenate([army.square, army.origin[None], army.target[None]])
