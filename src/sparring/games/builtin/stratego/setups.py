"""The set-up generator. Setting up is no part of the game that is learned."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from sparring.games.builtin.stratego.variants import BOMB, Variant


def set_up(variant: Variant, key: PRNGKeyArray) -> Int[Array, "2 M"]:
    """Both sides' squares. The flag is in the back row, and a bomb usually guards it; the rest is uniform."""
    count = len(variant.pieces)
    uniform = jax.random.uniform(key, (2, count + 1))
    choices = variant.home_rows * variant.columns - np.arange(count, dtype=np.int32)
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
