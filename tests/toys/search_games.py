"""Small games whose best first move is known, and which a careless search gets wrong."""

import equinox as eqx
import jax
import jax.numpy as jnp

from sparring.games.contract import Status
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec


class Tree(eqx.Module):
    """A binary tree of depth two. `second[a]` moves after seat 0 chose a; `payoffs[a][b]` ends it."""

    second: jax.Array = eqx.field(converter=jnp.array)
    payoffs: jax.Array = eqx.field(converter=jnp.array)
    chance: jax.Array = eqx.field(converter=jnp.array, default=(1.0, 1.0))
    """After the first move a, the probability that the payoffs are not negated."""
    start: int = 0

    @property
    def spec(self):
        facts = {"turn_based": True, "perfect_information": True, "players": self.payoffs.shape[-1]}
        return GameSpec.symmetric("tree", Box((2,)), Discrete(2, self.start), **facts)

    def reset(self, key):
        return jnp.int32(0), jnp.zeros(2, jnp.int32), jnp.float32(1)

    def step(self, state, actions, key):
        depth, moves, sign = state
        action = actions[jnp.argmax(self.status(state).acting)] - self.start
        unlucky = (depth == 0) & ~jax.random.bernoulli(key, self.chance[action])
        state = depth + 1, moves.at[depth].set(action), jnp.where(unlucky, -sign, sign)
        return state, self.status(state).utility

    def status(self, state):
        depth, moves, sign = state
        mover = jnp.where(depth == 0, 0, self.second[moves[0]])
        acting = jnp.arange(self.spec.num_seats) == mover
        return Status(acting, depth == 2, self.payoffs[moves[0], moves[1]] * sign * (depth == 2))

    def observe(self, state, seat):
        return state[1]

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)
