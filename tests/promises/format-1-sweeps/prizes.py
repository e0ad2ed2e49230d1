"""A game of one move, whose prize comes from this module, its neighbour and a data file."""

import json
from pathlib import Path

from gymnasium import spaces
from pettingzoo import ParallelEnv

import bonus

FACTOR = 1


class Prizes(ParallelEnv):
    def __init__(self):
        self.metadata, self.possible_agents = {"name": "prizes"}, ["left", "right"]
        self.prize = FACTOR * json.loads(Path(__file__).with_name("prize.json").read_text()) + bonus.BONUS

    def observation_space(self, agent):
        return spaces.Discrete(2)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return self._each(0), self._each({})

    def step(self, actions):
        self.agents = []
        lead = self.prize * (int(actions["left"]) - int(actions["right"]))
        return (
            self._each(1),
            {"left": lead, "right": -lead},
            self._each(True),
            self._each(False),
            self._each({}),
        )

    def _each(self, value):
        return dict.fromkeys(self.possible_agents, value)


parallel_env = Prizes
