"""Archery, whose action has discrete and continuous parts, and random action spaces of any structure.

A seat hits if it takes the bow that it is shown, sets both switches as shown, and aims within 0.5 of the
target. One of the other two bows is forbidden. So a random action hits once in 2 x 4 x 4 = 32 tries.
"""

from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces as gym
from pettingzoo import ParallelEnv

from sparring.games.contract import Status
from sparring.games.spaces import Box, Dict, Discrete, MultiBinary, Tuple
from sparring.games.spec import GameSpec

ACTION = gym.Dict(
    shot=gym.Tuple((gym.Box(2, 6, (1,)), gym.Discrete(3, start=1))), switches=gym.MultiBinary(2)
)
SIGNS = 4
"""An observation's zeros and ones give the bow (1 or 2), the target (3 or 5) and the two switches."""


def perfect(signs):
    return {"shot": (3.0 + 2 * signs[1:2], 1 + signs[0]), "switches": signs[2:]}


def hits(signs, action):
    (aim, bow), ideal = action["shot"], perfect(signs)
    near = abs(aim - ideal["shot"][0])[0] < 0.5
    return near & (bow == ideal["shot"][1]) & (action["switches"] == ideal["switches"]).all()


class Archery(eqx.Module):
    """The compiled game, in which the seats shoot in turn."""

    spec = GameSpec.symmetric(
        "archery",
        MultiBinary(SIGNS),
        Dict({"shot": Tuple((Box((1,), 2, 6), Discrete(3, start=1))), "switches": MultiBinary(2)}),
        turn_based=True,
    )

    def reset(self, key):
        return jnp.int32(0), jax.random.bernoulli(key, shape=(2, SIGNS)).astype(jnp.int8), jnp.zeros(2)

    def step(self, state, actions, key):
        mover, signs, points = state
        reward = jnp.zeros(2).at[mover].set(hits(signs[mover], actions[mover]))
        return (mover + 1, signs, points + reward), reward

    def status(self, state):
        return Status(jnp.arange(2) == state[0], state[0] == 2, state[2])

    def observe(self, state, seat):
        return state[1][seat]

    def legal_actions(self, state, seat):
        return jnp.array([True, True, False, True, True, True, True])

    def scripted(self, state, seat, key):
        return perfect(state[1][seat])


class ArcheryEnv(ParallelEnv):
    """The PettingZoo game, which refuses any action that Gymnasium does not find in its space."""

    metadata: ClassVar = {"name": "archery", "render_modes": ["ansi"]}
    possible_agents = ("red", "blue")
    signs = gym.MultiBinary(SIGNS)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def observation_space(self, agent):
        return self.signs

    def action_space(self, agent):
        return ACTION

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        drawn = np.random.default_rng(seed).integers(2, size=(2, SIGNS), dtype=np.int8)
        self.shown = dict(zip(self.agents, drawn, strict=True))
        mask = {"shot": (None, np.int8([1, 1, 0])), "switches": np.int8([2, 2])}
        return self.shown, {agent: {"action_mask": mask} for agent in self.agents}

    def step(self, actions):
        for action in actions.values():
            if not ACTION.contains(action) or action["shot"][1] == 3:
                raise ValueError(f"{action} is not allowed")
        rewards = {agent: float(hits(self.shown[agent], actions[agent])) for agent in self.agents}
        agents, self.agents = self.agents, []
        ended, cut_off = dict.fromkeys(agents, True), dict.fromkeys(agents, False)
        return self.shown, rewards, ended, cut_off, {agent: {} for agent in agents}

    def render(self):
        return str(self.shown)


def master():
    return lambda observation, legal: perfect(observation)


def overshooting():
    return lambda observation, legal: {"shot": ([99.0], 1), "switches": [0, 0]}


def forbidden_bow():
    return lambda observation, legal: {"shot": ([3.0], 3), "switches": [0, 0]}


def no_switches():
    return lambda observation, legal: {"shot": ([3.0], 1)}


def random_space(random, depth=2):
    """A Gymnasium action space, with odd starts, shapes, types and bounds."""
    shape = tuple(random.integers(1, 4, size=random.integers(1, 3)).tolist())
    kind = random.integers(8 if depth else 4)
    if kind == 0:
        return gym.Discrete(int(random.integers(1, 6)), start=int(random.integers(-3, 4)))
    if kind == 1:
        counts, dtype = random.integers(1, 5, shape), random.choice(["int8", "int32", "int64"])
        return gym.MultiDiscrete(counts, dtype, start=random.integers(-3, 4, shape))
    if kind == 2:
        return gym.MultiBinary(shape)
    if kind == 3:
        dtype = random.choice(["float16", "float32", "float64"])
        low, high = random.choice([-np.inf, -7.3, 0.1], shape), random.choice([0.3, 5.7, np.inf], shape)
        return gym.Box(low.astype(dtype), high.astype(dtype), dtype=dtype)
    parts = [random_space(random, depth - 1) for _ in range(random.integers(1, 4))]
    return gym.Tuple(parts) if kind < 6 else gym.Dict(list(zip("zay", parts, strict=False)))
