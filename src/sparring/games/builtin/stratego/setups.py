"""The generators of set-ups. Setting up is no part of the game that is learned."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from sparring.games.builtin.stratego.variants import BOMB, FLAG, GENERAL, MARSHAL, MINER, SCOUT, SPY, Variant

_DRAWN = 2**16
# These are rounded shares, in percent, among the 3,944 Barrage set-ups of people on Gravon that the authors
# of Pipeline PSRO published. Rows count from the back, and columns from either edge.
_ROWS = {
    FLAG: (63, 18, 9, 10),
    BOMB: (46, 25, 11, 19),
    **dict.fromkeys((SCOUT, MINER), (25, 23, 17, 35)),
    **dict.fromkeys((SPY, GENERAL, MARSHAL), (14, 19, 19, 48)),
}
_COLUMNS = {FLAG: (53, 11, 9, 20, 8), BOMB: (37, 24, 9, 18, 12)}
_OTHER_COLUMNS = (27, 30, 12, 11, 20)
_GUARDS = {(0, 1): 8, (1, 0): 11, (-1, 0): 9}
"""So many rows ahead of the flag, and columns to either side, the bomb is this many times as likely."""


@cache
def like_peoples(variant: Variant) -> Int[np.ndarray, "N M"]:
    """Draw Barrage set-ups in which each piece may stand anywhere, about as often as people put it there."""
    random = np.random.default_rng(0)
    row, column = np.divmod(np.arange(variant.home_squares), variant.columns)
    from_edge = np.minimum(column, variant.columns - 1 - column)
    squares, free = np.zeros((_DRAWN, len(variant.pieces)), np.int8), np.ones((_DRAWN, len(row)), np.int32)
    for piece, rank in enumerate(variant.pieces):
        odds = free * (np.take(_ROWS[rank], row) * np.take(_COLUMNS.get(rank, _OTHER_COLUMNS), from_edge))
        for (ahead, aside), factor in _GUARDS.items() if rank == BOMB else ():
            flag = squares[:, :1]
            odds[(row - row[flag] == ahead) & (abs(column - column[flag]) == aside)] *= factor
        passed = odds.cumsum(axis=1)
        squares[:, piece] = (passed > random.random((_DRAWN, 1)) * passed[:, -1:]).argmax(axis=1)
        free[np.arange(_DRAWN), squares[:, piece]] = 0
    return squares


def with_flag_behind(variant: Variant, key: PRNGKeyArray) -> Int[Array, "2 M"]:
    """Both sides' squares. The flag is in the back row, and a bomb usually guards it; the rest is uniform."""
    count = len(variant.pieces)
    uniform = jax.random.uniform(key, (2, count + 1))
    choices = variant.home_squares - np.arange(count, dtype=np.int32)
    choices[0] = variant.columns
    picks = (uniform[:, :count] * choices[None]).astype(jnp.int32)
    if variant.pieces[1] == BOMB:
        guard = _guard(variant, picks[:, 0], picks[:, 1], uniform[:, count])
        picks = jnp.where(np.arange(count)[None] == 1, guard[:, None], picks)
    return _distinct(picks)


def _guard(
    variant: Variant, flag: Int[Array, "2"], anywhere: Int[Array, "2"], uniform: Float[Array, "2"]
) -> Int[Array, "2"]:
    """The bomb's pick: in front of the flag half the time, beside it a quarter, and otherwise anywhere."""
    beside = jnp.clip(flag - (uniform < 0.625), 0, variant.columns - 2)
    return jnp.where(uniform < 0.5, flag + variant.columns - 1, jnp.where(uniform < 0.75, beside, anywhere))


def _distinct(picks: Int[Array, "2 M"]) -> Int[Array, "2 M"]:
    """Pick m counts only the squares that earlier pieces left free (a Lehmer code). This needs no sort."""
    squares, order = picks, np.arange(picks.shape[1])[None]
    for earlier in reversed(range(picks.shape[1] - 1)):
        squares += (order > earlier) & (squares >= picks[:, earlier, None])
    return squares
