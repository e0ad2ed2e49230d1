"""PettingZoo environments that follow a script, so that a test knows what each agent is owed."""

from typing import ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv


class Beat(NamedTuple):
    """What happens after a move. Agents are given by their number."""

    rewards: tuple = ()
    terminate: tuple = ()
    truncate: tuple = ()
    join: tuple = ()
    turn: int = 0
    """Picks the next mover among the living."""
    infos: tuple = ()


class Scripted:
    """The first beat runs at the reset. An observation is [beats so far, the agent's number]."""

    metadata: ClassVar = {"name": "scripted_v0"}
    render_mode = None

    def __init__(self, script, names=("player_0", "player_1"), starters=None):
        self.script, self.possible_agents = script, list(names)
        self.starters = list(names) if starters is None else [names[number] for number in starters]
        self.observed = 0

    def observation_space(self, agent):
        return spaces.Box(0, 99, (2,))

    def action_space(self, agent):
        return spaces.Discrete(3)

    def observe(self, agent):
        self.observed += 1
        return np.array([self.clock, self.possible_agents.index(agent)], np.float32)

    def play_beat(self):
        beat, names = self.script[self.clock], self.possible_agents
        self.clock += 1
        self.agents += [names[number] for number in beat.join if names[number] not in self.agents]
        rewards, infos = (
            dict(zip(names, beat.rewards, strict=False)),
            dict(zip(names, beat.infos, strict=False)),
        )
        self.rewards = {agent: rewards.get(agent, 0) for agent in self.agents}
        self.infos = {agent: infos.get(agent, {}) for agent in self.agents}
        self.terminations = {agent: names.index(agent) in beat.terminate for agent in self.agents}
        self.truncations = {agent: names.index(agent) in beat.truncate for agent in self.agents}
        for agent, reward in self.rewards.items():
            self.paid[names.index(agent)] += reward
        return beat, [a for a in self.agents if not (self.terminations[a] or self.truncations[a])]

    def start(self):
        self.clock, self.agents, self.paid = 0, list(self.starters), [0] * len(self.possible_agents)


class Turns(Scripted, AECEnv):
    def reset(self, seed=None, options=None):
        self.start()
        self._cumulative_rewards, self._skip_agent_selection = {}, None
        self.advance()

    def step(self, action):
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            self._was_dead_step(action)
        else:
            assert (action is None) == (self.agent_selection == "env")
            self._cumulative_rewards[self.agent_selection] = 0
            self.advance()

    def advance(self):
        beat, living = self.play_beat()
        self._cumulative_rewards = {agent: self._cumulative_rewards.get(agent, 0) for agent in self.agents}
        self._accumulate_rewards()
        self.agent_selection = (living or self.agents)[beat.turn % len(living or self.agents)]
        if living:
            self._deads_step_first()


class Together(Scripted, ParallelEnv):
    def reset(self, seed=None, options=None):
        self.start()
        return {agent: self.observe(agent) for agent in self.agents}, {agent: {} for agent in self.agents}

    def step(self, actions):
        assert sorted(actions) == sorted(self.agents)
        _, living = self.play_beat()
        observations = {agent: self.observe(agent) for agent in self.agents}
        self.agents = living
        return observations, self.rewards, self.terminations, self.truncations, self.infos


def env(moves=2):
    """Lets this module be opened as a user's game."""
    return Turns([Beat(turn=turn) for turn in range(moves)] + [Beat((1, -1), terminate=(0, 1))])


def parallel_env(**args):
    from pettingzoo.utils.conversions import aec_to_parallel

    return aec_to_parallel(env(**args))
