"""A compiled game that can be made long, endless or not finite without compiling it again."""

import equinox as eqx
import jax.numpy as jnp

from sparring.games.contract import Status
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec


class Walk(eqx.Module):
    """It lasts `length` steps and shows `view`. It pays nothing, and the first seat's utility is `prize`."""

    length: float
    prize: float = 1.0
    view: float = 0.0
    spec = GameSpec.symmetric("walk", Box((1,)), Discrete(2), turn_based=False, zero_sum=True, stake=1)

    def reset(self, key):
        return jnp.int32(0)

    def step(self, state, actions, key):
        return state + 1, jnp.zeros(2)

    def status(self, state):
        return Status(jnp.ones(2, bool), state >= self.length, self.prize * jnp.array([1.0, -1.0]))

    def observe(self, state, seat):
        return jnp.full(1, self.view)

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)
