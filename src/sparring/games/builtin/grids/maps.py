"""A map says where the obstacles are, and where the agents of a coverage game start."""

import math
from dataclasses import dataclass
from typing import Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from sparring.games.builtin.grids import grid

_WALK = 256
"""This many moves of the random walk are drawn at a time."""
_SCATTER = np.array([1, 1, *np.arange(1.1, 2.1, 0.1)], np.float32)
"""Each try at a start has the next of these standard deviations."""


class Layout(Protocol):
    @property
    def paying(self) -> Bool[np.ndarray, "H W"]:
        """The cells that earn something, if they are free."""

    def draw(
        self, is_cooperator: Bool[np.ndarray, "S"], key: PRNGKeyArray
    ) -> tuple[Bool[Array, "H W"], Int[Array, "S 2"]]:
        """Draw the obstacles and the agents' starts."""


@dataclass(frozen=True)
class Cave:
    """A random walk clears cells until the share `free` is clear. Everyone starts around one of them."""

    size: int
    free: float

    @property
    def paying(self) -> Bool[np.ndarray, "H W"]:
        return np.ones((self.size, self.size), bool)

    def draw(
        self, is_cooperator: Bool[np.ndarray, "S"], key: PRNGKeyArray
    ) -> tuple[Bool[Array, "H W"], Int[Array, "S 2"]]:
        walk_key, anchor_key, scatter_key = jax.random.split(key, 3)
        blocked = ~self._cleared(walk_key)
        anchors = jnp.tile(grid.pick_position(~blocked, anchor_key), (len(is_cooperator), 1))
        low, high = np.zeros(anchors.shape), np.full(anchors.shape, self.size - 1)
        return blocked, _scattered(blocked, anchors, low, high, scatter_key)

    def _cleared(self, key: PRNGKeyArray) -> Bool[Array, "H W"]:
        size, wanted, times = self.size, math.ceil(round(self.free * self.size**2, 6)), jnp.arange(_WALK)

        def move(position: Array, direction: Array) -> tuple[Array, Array]:
            return jnp.clip(position + direction, 0, size - 1), grid.cell(position, size)

        def walk(carry: tuple[Array, Array, PRNGKeyArray]) -> tuple[Array, Array, PRNGKeyArray]:
            clear, position, key = carry
            key, moves_key = jax.random.split(key)
            directions = jnp.asarray(grid.MOVES)[1 + (jax.random.bits(moves_key, (_WALK,), jnp.uint8) & 3)]
            position, cells = jax.lax.scan(move, position, directions)
            first = jnp.full(size**2, _WALK).at[cells].min(times)
            new = (first[cells] == times) & ~clear[cells]
            useful = (clear.sum() + jnp.cumsum(new) <= wanted).sum()
            return clear | (first < useful), position, key

        key, start_key = jax.random.split(key)
        start = jnp.zeros(size**2, bool), jax.random.randint(start_key, (2,), 0, size), key
        return jax.lax.while_loop(lambda carry: carry[0].sum() < wanted, walk, start)[0].reshape(size, size)


@dataclass(frozen=True)
class Rooms:
    """A wall halves the map. With a door, all start on the left, and only the door and the right pay.

    Without one, the cooperators have the right to themselves and both sides pay, so nothing is contested.
    """

    size: int
    door: bool
    together: bool
    """Both teams start around one cell, and not around one each."""

    @property
    def paying(self) -> Bool[np.ndarray, "H W"]:
        return np.tile(np.arange(self.size) >= self.door * (self.size // 2), (self.size, 1))

    def draw(
        self, is_cooperator: Bool[np.ndarray, "S"], key: PRNGKeyArray
    ) -> tuple[Bool[Array, "H W"], Int[Array, "S 2"]]:
        size, wall, (anchor_key, scatter_key) = self.size, self.size // 2, jax.random.split(key)
        blocked = np.tile(np.arange(size) == wall, (size, 1))
        blocked[wall, wall] = not self.door
        anchors = jax.random.randint(anchor_key, (2, 2), 0, np.array([[size, size // 3]]))
        anchors = anchors[(is_cooperator & (not self.together)).astype(int)]
        right = (is_cooperator & (not self.door))[:, None]
        anchors += right * np.array([[0, size - size // 3]])
        low, high = np.where(right, [0, wall + 1], 0), np.where(right, size - 1, [size - 1, wall - 1])
        obstacles = jnp.asarray(blocked)
        return obstacles, _scattered(obstacles, anchors, low, high, scatter_key, tries=1)


def shelves(size: int, length: int) -> Bool[np.ndarray, "H W"]:
    """Shelves stand on every other row, with gaps of half their length, and an aisle all round."""
    index = np.arange(size)
    inside = (index > 0) & (index < size - 1)
    period = length + max(1, length // 2)
    return np.outer(inside & (index % 2 == 1), inside & ((index - 1) % period < length))


def _scattered(
    blocked: Bool[Array, "H W"],
    anchors: Int[Array, "S 2"],
    low: np.ndarray,
    high: np.ndarray,
    key: PRNGKeyArray,
    tries: int = len(_SCATTER),
) -> Int[Array, "S 2"]:
    """The first free cell among normal draws around each anchor, or else the anchor."""
    noise = jax.random.normal(key, (tries, *anchors.shape)) * _SCATTER[:tries, None, None]
    drawn = jnp.clip(anchors[None] + noise, low[None], high[None]).astype(jnp.int32)
    drawn = jnp.concatenate([drawn, anchors[None]])
    return drawn[jnp.argmax(~grid.look_up(blocked, drawn), axis=0), jnp.arange(len(anchors))]
