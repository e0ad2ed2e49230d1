"""The generators of set-ups. Setting up is no part of the game that is learned."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from sparring.games.builtin.stratego.variants import BOMB, FLAG, GENERAL, MARSHAL, MINER, SCOUT, SPY, Variant

_DRAWN = 2**16
# These figures are fitted, by maximum likelihood, to the 3,944 Barrage set-ups of people on Gravon that the
# authors of Pipeline PSRO published. Rows count from the back, and columns from either edge.
_WEIGHTS = {
    FLAG: np.array(
        [(387, 65, 34, 113, 33), (99, 16, 18, 28, 16), (24, 10, 16, 26, 14), (18, 13, 24, 33, 13)]
    ),
    BOMB: np.outer((47, 18, 12, 24), (35, 20, 10, 22, 14)),
    **dict.fromkeys((SCOUT, MINER), np.outer((30, 20, 14, 36), (32, 27, 12, 11, 18))),
    **dict.fromkeys((SPY, GENERAL, MARSHAL), np.outer((17, 18, 15, 50), (27, 27, 11, 12, 24))),
}
_PER_NEIGHBOUR = 2.75
"""Each of up to two pieces next to a square multiplies its odds by this."""
_SAME_HALF = 2.4
"""This factor has as its exponent the share of the pieces that are in the square's half of the board."""
_SHIELDING = 1.6
"""A piece on such a square would stop a scout who could otherwise run straight at the flag."""
_PARTNERS = {BOMB: (FLAG, 2.5), GENERAL: (SPY, 3.2)}
"""A piece has this further factor next to that one."""


@cache
def like_peoples(variant: Variant) -> Int[np.ndarray, "N M"]:
    """Draw Barrage set-ups piece by piece, with the odds that people give a square beside those so far."""
    random = np.random.default_rng(0)
    row, column = np.divmod(np.arange(variant.home_squares), variant.columns)
    from_edge, is_left = np.minimum(column, variant.columns - 1 - column), column < variant.columns / 2
    is_open = variant.land.reshape(variant.rows, -1)[:, column].all(axis=0)
    # These tables have a row for a piece's square, and a column for each square that a later one may take.
    touches = (abs(row[:, None] - row) + abs(column[:, None] - column) == 1).astype(np.int8)
    shields = (column[:, None] == column) & (row[:, None] < row) & is_open
    same_half = (is_left[:, None] == is_left).astype(np.int8)
    squares = np.zeros((_DRAWN, len(variant.pieces)), np.int8)
    taken = np.zeros((_DRAWN, len(row)), bool)
    neighbours, in_half = np.zeros((2, *taken.shape), np.float32)
    for piece, rank in enumerate(variant.pieces):
        odds = ~taken * _WEIGHTS[rank][row, from_edge].astype(np.float32)
        if rank != FLAG:
            odds *= _PER_NEIGHBOUR ** neighbours.clip(max=2) * _SAME_HALF ** (in_half / piece)
            shielding = shields[squares[:, 0]]
            odds[shielding & ~(shielding & taken).any(axis=1, keepdims=True)] *= _SHIELDING
        if rank in _PARTNERS:
            partner, factor = _PARTNERS[rank]
            odds[touches[squares[:, variant.pieces.index(partner)]] > 0] *= factor
        passed = odds.cumsum(axis=1)
        squares[:, piece] = drawn = (passed > random.random((_DRAWN, 1)) * passed[:, -1:]).argmax(axis=1)
        taken[np.arange(_DRAWN), drawn] = True
        neighbours += touches[drawn]
        in_half += same_half[drawn]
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
