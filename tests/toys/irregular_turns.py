"""PettingZoo environments whose seats do not simply take turns. `make` gives the game `Irregular` as one."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv


class Common:
    metadata = {"name": "irregular"}  # noqa: RUF012
    possible_agents = ("player_0", "player_1", "player_2")

    def observation_space(self, agent):
        return spaces.Box(0, 2**24, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def begin(self, seed):
        self.random, self.agents = np.random.default_rng(seed), list(self.possible_agents)
        self.serial = self.random.integers(2**24, size=1).astype(np.float32)
        self.totals = self.each(0.0)

    def each(self, value):
        return dict.fromkeys(self.agents, value)

    def pay(self):
        """The game's own returns go out as utilities, which the adapter does not compute."""
        rewards = {agent: float(self.random.integers(-5, 6)) for agent in self.agents}
        self.totals = {agent: total + rewards.get(agent, 0) for agent, total in self.totals.items()}
        return rewards, {agent: {"utility": self.totals[agent]} for agent in self.agents}


class Turns(Common, AECEnv):
    def reset(self, seed=None, options=None):
        self.begin(seed)
        self.rewards, self._cumulative_rewards = self.each(0.0), self.each(0.0)
        self.terminations, self.truncations, self.infos = self.each(False), self.each(False), self.each({})
        self.agent_selection = self.agents[self.random.integers(3)]

    def observe(self, agent):
        return self.serial

    def step(self, action):
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        self._cumulative_rewards[self.agent_selection] = 0.0
        self.rewards, self.infos = self.pay()
        self._accumulate_rewards()
        self.terminations = self.each(bool(self.random.random() < 0.2))
        self.agent_selection = self.agents[self.random.integers(3)]


class Together(Common, ParallelEnv):
    def reset(self, seed=None, options=None):
        self.begin(seed)
        return self.each(self.serial), self.each({})

    def step(self, actions):
        (rewards, infos), observations, truncated = self.pay(), self.each(self.serial), self.each(False)
        leaving = {agent: bool(self.random.random() < 0.3) for agent in self.agents}
        self.agents = [agent for agent in self.agents if not leaving[agent]]
        return observations, rewards, leaving, truncated, infos


class Shifts(ParallelEnv):
    """The second seat joins late, and the first leaves and returns. Each decision has a right answer."""

    metadata = {"name": "shifts"}  # noqa: RUF012
    possible_agents = ("player_0", "player_1")
    ROTA = ((0,), (0, 1), (1,), (0, 1), ())

    def observation_space(self, agent):
        return spaces.Dict(observation=spaces.Discrete(10), action_mask=spaces.MultiBinary(3))

    def action_space(self, agent):
        return spaces.Discrete(3)

    def observe(self, agent):
        return {"observation": 5 * int(agent[-1]) + self.clock, "action_mask": np.int8([1, 1, 0])}

    def reset(self, seed=None, options=None):
        self.clock, self.agents = 0, ["player_0"]
        return {"player_0": self.observe("player_0")}, {"player_0": {}}

    def step(self, actions):
        assert sorted(actions) == self.agents
        right = {agent: action == self.observe(agent)["observation"] % 2 for agent, action in actions.items()}
        self.clock += 1
        self.agents = [self.possible_agents[seat] for seat in self.ROTA[self.clock]]
        concerned = sorted({*actions, *self.agents})
        return (
            {agent: self.observe(agent) for agent in concerned},
            {agent: float(right.get(agent, 0)) for agent in concerned},
            {agent: agent not in self.agents for agent in concerned},
            dict.fromkeys(concerned, False),
            {agent: {} for agent in concerned},
        )


def make(turn_based: bool):
    return Turns() if turn_based else Together()
