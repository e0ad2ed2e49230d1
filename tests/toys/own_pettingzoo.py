"""PettingZoo games as a user would write them."""

import copy
import random

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv


class Nim(AECEnv):
    """Take one to three stones, and the last one wins. A move pays its `toll` to the other player.

    With `dice`, a stone may then fall off the pile.
    """

    mask_key = "action_mask"

    def __init__(self, stones=10, toll=0.0, dice=False):
        self.metadata = {"name": "nim", "perfect_information": True, "deterministic": not dice}
        self.possible_agents, self.first, self.toll, self.has_dice = ["a", "b"], stones, toll, dice

    def observation_space(self, agent):
        return spaces.Dict({"stones": spaces.Discrete(self.first + 1), self.mask_key: spaces.MultiBinary(3)})

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.pile, self.dice = [self.first], random.Random(seed)
        self.agents, self.agent_selection = list(self.possible_agents), "a"
        self.rewards, self._cumulative_rewards = dict.fromkeys("ab", 0), dict.fromkeys("ab", 0)
        self.terminations, self.truncations = dict.fromkeys("ab", False), dict.fromkeys("ab", False)
        self.infos = {agent: {} for agent in "ab"}

    def observe(self, agent):
        return {"stones": self.pile[0], self.mask_key: (np.arange(3) < self.pile[0]).astype(np.int8)}

    def step(self, action):
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
        else:
            self.move(action)

    def move(self, action):
        mover, other = sorted("ab", key=lambda agent: agent != self.agent_selection)
        self.pile[0] = max(0, self.pile[0] - action - 1)
        if self.has_dice and self.pile[0] > 1:
            self.pile[0] -= self.dice.randrange(2)
        gain = (self.pile[0] == 0) - self.toll
        self._cumulative_rewards[mover], self.rewards = 0, {mover: gain, other: -gain}
        self._accumulate_rewards()
        self.terminations, self.agent_selection = dict.fromkeys("ab", self.pile[0] == 0), other

    def copy(self, seed):
        other = copy.deepcopy(self)
        other.dice = random.Random(seed)
        return other


class Guess(ParallelEnv):
    def __init__(self):
        self.metadata, self.possible_agents = {"name": "guess", "zero_sum": True}, ["a", "b"]

    def observation_space(self, agent):
        return spaces.Discrete(1)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys("ab", 0), {}

    def step(self, actions):
        gain, self.agents = 1 if actions["a"] == actions["b"] else -1, []
        return dict.fromkeys("ab", 0), {"a": gain, "b": -gain}, dict.fromkeys("ab", True), {}, {}
