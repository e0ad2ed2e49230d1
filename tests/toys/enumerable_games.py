"""Compiled games with `deals`, small enough to solve on paper."""

import equinox as eqx
import jax.numpy as jnp

from sparring.games.contract import Status
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec


class Guess(eqx.Module):
    """A coin shows 1 with probability `bias`. The one seat names a side `turns` times, as 5 or 6.

    It sees the coin only at first and, if it `remembers`, its own calls. The last call wins 1 if right.
    """

    bias: float = 0.25
    turns: int = eqx.field(static=True, default=2)
    remembers: bool = eqx.field(static=True, default=True)
    action: object = eqx.field(static=True, default=Discrete(2, start=5))
    mask: tuple = eqx.field(static=True, default=(True, True))

    @property
    def spec(self):
        return GameSpec.symmetric("guess", Box((3,)), self.action, players=1, turn_based=True)

    def reset(self, key):
        return jnp.zeros(3, jnp.int32)

    def deals(self):
        return jnp.array([[0, 0, 0], [1, 0, 0]]), jnp.array([1 - self.bias, self.bias])

    def step(self, state, actions, key):
        coin, turn, calls = state
        state = jnp.stack([coin, turn + 1, 2 * calls + actions[0] - 5])
        return state, self.status(state).utility

    def status(self, state):
        coin, turn, calls = state
        over = turn == self.turns
        return Status(~over[None], over, (over & (calls % 2 == coin))[None].astype(jnp.float32))

    def observe(self, state, seat):
        return jnp.where(self.remembers, state, state * jnp.array([state[1] == 0, 1, 0]))

    def legal_actions(self, state, seat):
        return jnp.array(self.mask)
