"""Small card games with hidden hands, and bots for them."""

from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from sparring.games.contract import Status
from sparring.games.spaces import Discrete
from sparring.games.spec import GameSpec

CARDS = 12


class Tricks(AECEnv):
    """Twelve cards, numbered from 0, are dealt to 2, 3 or 4 players, who each play one to every trick.

    The highest card takes the trick and leads the next. A player is paid the tricks that they took. Holding
    high cards is luck, and spending no more than a trick needs is skill.
    """

    metadata: ClassVar = {"name": "tricks", "render_modes": ["ansi"]}

    def __init__(self, players=4, render_mode=None, seeded=True):
        """Unless it is `seeded`, the deal is not the seed's."""
        super().__init__()
        self.render_mode, self.seeded = render_mode, seeded
        self.possible_agents = [f"player_{seat}" for seat in range(players)]

    def observation_space(self, agent):
        return spaces.Dict(dict.fromkeys(("action_mask", "hand", "trick"), spaces.MultiBinary(CARDS)))

    def action_space(self, agent):
        return spaces.Discrete(CARDS)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        deck = (np.random.default_rng(seed) if self.seeded else _UNSEEDED).permutation(CARDS)
        hands = deck.reshape(len(self.agents), -1).tolist()
        self.hands, self.trick = dict(zip(self.agents, map(set, hands), strict=True)), {}
        self.taken, self.rewards, self._cumulative_rewards = (self._each(0.0) for _ in range(3))
        self.terminations, self.truncations = self._each(False), self._each(False)
        self.infos, self.agent_selection = self._each({}), self.agents[0]

    def observe(self, agent):
        hand, trick = np.zeros((2, CARDS), np.int8)
        hand[list(self.hands[agent])] = trick[list(self.trick)] = 1
        return {"action_mask": hand.copy(), "hand": hand, "trick": trick}

    def step(self, action):
        mover, seats = self.agent_selection, self.possible_agents
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        self.hands[mover].remove(action)
        self.trick[int(action)] = mover
        self.agent_selection = seats[(seats.index(mover) + 1) % len(seats)]
        if len(self.trick) == len(seats):
            self.agent_selection, self.trick = self.trick[max(self.trick)], {}
            self.taken[self.agent_selection] += 1
        if not any(self.hands.values()):
            self.rewards, self.terminations = dict(self.taken), self._each(True)
            self._accumulate_rewards()

    def render(self):
        return f"On the table: {list(self.trick)}. Tricks: {[int(each) for each in self.taken.values()]}."

    def describe(self, seat):
        return f"You hold {sorted(self.hands[self.possible_agents[seat]])}. {self.render()}"

    def action_name(self, seat, action):
        return f"card {action}"

    def _each(self, value):
        return dict.fromkeys(self.possible_agents, value)


_UNSEEDED = np.random.default_rng(0)


class Draws(eqx.Module):
    """In this compiled game, a number is drawn after each of two moves, and the first seat wins their sum."""

    spec: ClassVar = GameSpec.symmetric("draws", Discrete(1), Discrete(2), turn_based=True)

    def reset(self, key):
        return jnp.int32(0), jnp.float32(0)

    def step(self, state, actions, key):
        return (state[0] + 1, state[1] + jax.random.normal(key)), jnp.zeros(2)

    def status(self, state):
        return Status(jnp.arange(2) == state[0], state[0] == 2, jnp.stack([state[1], -state[1]]))

    def observe(self, state, seat):
        return jnp.int32(0)

    def legal_actions(self, state, seat):
        return jnp.ones(2, bool)


def lowest():
    return lambda observation, legal: int(np.flatnonzero(legal)[0])


def highest():
    return lambda observation, legal: int(np.flatnonzero(legal)[-1])


def thrifty():
    """It plays the lowest card that beats the trick so far, or else its lowest."""

    def act(observation, legal):
        hand, top = np.flatnonzero(legal), np.flatnonzero(observation["trick"]).max(initial=-1)
        return int(hand[np.argmax(hand > top)])

    return act
