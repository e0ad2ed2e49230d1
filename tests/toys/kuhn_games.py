"""Kuhn poker as a user would write it with PettingZoo, which declares nothing about itself."""

import itertools

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

BET = 1
_TO_MOVE = ((), (0,), (1,), (0, 1))


class Kuhn(AECEnv):
    """A seat sees its card and the betting. With `once`, it sees the card only at its first decision."""

    metadata = {"name": "kuhn"}  # noqa: RUF012
    possible_agents = ("first", "second")

    def __init__(self, once: bool = False):
        super().__init__()
        self.once = once

    def observation_space(self, agent):
        return spaces.Box(0, 1, (7,), np.int8)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.cards, self.bets = np.random.default_rng(seed).permutation(3), ()
        self.agents, self.agent_selection = list(self.possible_agents), "first"
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0), dict.fromkeys(self.agents, 0)
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        return sight(self.cards[self.possible_agents.index(agent)], self.bets, self.once)

    def step(self, action):
        if self.terminations[self.agent_selection]:
            return self._was_dead_step(action)
        self.bets += (int(action),)
        if self.bets not in _TO_MOVE:
            stakes = 1 + (BET in self.bets[::2]), 1 + (self.bets[1] == BET)
            first_wins = self.cards[0] > self.cards[1] if stakes[0] == stakes[1] else stakes[0] > stakes[1]
            chips = min(stakes) if first_wins else -min(stakes)
            self.rewards = {"first": chips, "second": -chips}
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()
        self.agent_selection = self.possible_agents[len(self.bets) % 2]
        return None


def shown_once():
    return Kuhn(once=True)


def sight(card, bets, once):
    seen = np.zeros(7, np.int8)
    seen[card] = not (once and len(bets) > 1)
    for turn, bet in enumerate(bets[:2]):
        seen[3 + 2 * turn + bet] = 1
    return seen


def exploitability(policy, once):
    """Give OpenSpiel's figure for a policy, which is led through each seat's earlier decision."""
    import pyspiel

    table = {}
    for card, bets in itertools.product(range(3), _TO_MOVE):
        player = policy.start(len(bets) % 2)
        if len(bets) == 2:
            player.act(sight(card, (), once))
        chances = np.asarray(player.probabilities(sight(card, bets, once)), float)
        table[str(card) + "".join("pb"[bet] for bet in bets)] = list(enumerate(chances / chances.sum()))
    return pyspiel.exploitability(pyspiel.load_game("kuhn_poker"), pyspiel.TabularPolicy(table))
