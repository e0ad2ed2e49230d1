"""One-move games whose scores are known, and bots for them."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class OneMove(ParallelEnv):
    possible_agents = ("player_0", "player_1")

    def __init__(self):
        self.metadata = {"name": "one_move"}

    def observation_space(self, agent):
        return spaces.Discrete(1)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.random = list(self.possible_agents), np.random.default_rng(seed)
        return self.each(0), self.each({})

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def step(self, actions):
        rewards = dict(zip(self.agents, self.pay([actions[agent] for agent in self.agents]), strict=True))
        self.agents = []
        return self.each(0), rewards, self.each(True), self.each(False), self.each({})


class Insurance(OneMove):
    """Action 1 pays a seat that chose 0 a premium of 1 in four games of five, and otherwise collects 9."""

    def pay(self, actions):
        gain = (actions[0] - actions[1]) * (9.0 if self.random.random() < 0.2 else -1.0)
        return gain, -gain


class Wages(OneMove):
    """Action 1 is better in either seat, and the first seat always earns more."""

    def pay(self, actions):
        return 100.0 + 10 * actions[0], 0.5 * actions[1]


class Judged(Wages):
    """The same, but the game says that the higher wage wins."""

    def step(self, actions):
        *step, _ = super().step(actions)
        words = {"player_0": "win", "player_1": "loss"}
        return *step, {agent: {"result": words[agent], "utility": paid} for agent, paid in step[1].items()}


class Queue(OneMove):
    """Action 1 goes to the front. Within each group the lower seat is ahead, and no two tie."""

    possible_agents = ("player_0", "player_1", "player_2")

    def pay(self, actions):
        return [10.0 * action - seat + self.random.random() / 2 for seat, action in enumerate(actions)]


class Target(OneMove):
    """The seat that hits `target` takes 1 from a seat that does not."""

    def __init__(self, target=1):
        super().__init__()
        self.target = target

    def pay(self, actions):
        gain = float(actions[0] == self.target) - float(actions[1] == self.target)
        return gain, -gain


def zero():
    return lambda observation, legal: 0


def one():
    return lambda observation, legal: 1


class Counting:
    def reset(self):
        self.turns = 0

    def act(self, observation, legal):
        return 0


def counting_method():
    return Counting().act
