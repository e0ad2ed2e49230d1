"""On a square grid, a position is (row, column) from the top left, on the last axis."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PRNGKeyArray, Shaped

from sparring.games.spaces import Discrete

MOVES = np.array([(0, 0), (0, 1), (0, -1), (-1, 0), (1, 0)], np.int32)
MOVE_NAMES = ("stay", "right", "left", "up", "down")
ACTION = Discrete(len(MOVES))


def look_up(cells: Shaped[Any, "H W"], position: Int[Array, "... 2"]) -> Shaped[Array, "..."]:
    return jnp.asarray(cells)[position[..., 0], position[..., 1]]


def moved(
    blocked: Bool[Any, "H W"], position: Int[Array, "S 2"], actions: Int[Array, "S"]
) -> Int[Array, "S 2"]:
    """A move off the grid or into an obstacle is a stay."""
    wanted = jnp.clip(position + jnp.asarray(MOVES)[actions], 0, len(blocked) - 1)
    return jnp.where(look_up(blocked, wanted)[:, None], position, wanted)


def cell(position: Int[Array, "... 2"], size: int) -> Int[Array, "..."]:
    """Cells are numbered row by row."""
    return position[..., 0] * size + position[..., 1]


def marks(position: Int[Array, "... 2"], size: int) -> Bool[Array, "... H W"]:
    """Make a map in which only the position's cell is set."""
    flat = jax.nn.one_hot(cell(position, size), size * size, dtype=bool)
    return flat.reshape(*position.shape[:-1], size, size)


def around(position: Int[Array, "2"], view: int, blocked: Any, *others: Any) -> Int[Array, "maps V V"]:
    """Cut from each map the square of side `view` around the position. Cells off the grid are blocked."""
    padded = [jnp.pad(blocked, view // 2, constant_values=True), *(jnp.pad(x, view // 2) for x in others)]
    maps = jnp.stack(padded).astype(jnp.int8)
    return jax.lax.dynamic_slice(maps, (0, position[0], position[1]), (len(maps), view, view))


def pick(allowed: Bool[Array, "N"], key: PRNGKeyArray) -> Int[Array, ""]:
    """Draw one of the allowed indices uniformly."""
    return jnp.argmax(jnp.cumsum(allowed) > jax.random.uniform(key) * allowed.sum())


def pick_position(allowed: Bool[Array, "H W"], key: PRNGKeyArray) -> Int[Array, "2"]:
    return jnp.stack(jnp.divmod(pick(allowed.ravel(), key), len(allowed)))


def precedence(seats: int, key: PRNGKeyArray) -> Int[Array, "S"]:
    """Each seat's place in a random order, which settles ties so that they favour nobody."""
    lots = (jax.random.bits(key, (seats,)) >> 8) * seats + jnp.arange(seats, dtype=jnp.uint32)
    return (lots[None] < lots[:, None]).sum(axis=1)
