"""An engine reports agents one by one, and never says which arena they are in. Here they form episodes.

An episode is one group's part of a game. It begins with the first decision of any member, and ends when no
member is left. An agent without a group is a group of one.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from sparring.games.engines.link import NO_GROUP, Behaviour, Records, Report


@dataclass(eq=False, slots=True)
class Episode:
    team: int
    """The engine's own number for the team."""
    group: int
    spare: bool = False
    """It holds an agent for which its group had no seat, and so is no game of its own."""
    members: dict[tuple[str, int], "Agent"] = field(default_factory=dict)
    """The living members are keyed by role and place."""
    group_return: float = 0.0
    sign: int = 0
    """It is 1 if the episode seems won, and -1 if it seems lost."""
    cut_short: bool = False
    cut_off: list[tuple["Agent", np.ndarray]] = field(default_factory=list)
    """These members were stopped by a limit, with these last observations."""


@dataclass(eq=False, slots=True)
class Agent:
    episode: Episode
    behaviour: Behaviour
    place: int
    """Its number among its group's members of one role. One that joins takes the first that is free."""
    group_return: float
    """The group's return as of the agent's latest record."""


class Reading(NamedTuple):
    """A reading is what one report meant. Its parts happened in this order."""

    rewards: list[tuple[Agent, float]]
    group_rewards: list[tuple[Episode, float]]
    """Each is due to every seat of the group, whether its agent is alive or not."""
    ended: list[Episode]
    begun: list[Episode]
    joined: list[Agent]
    deciding: list[list[Agent]]
    """For each of the report's records, these agents take its rows of actions."""


class _Record(NamedTuple):
    """One row of `Records` is read as plain numbers, which is faster than indexing its arrays."""

    place: int
    agent: int
    group: int
    reward: float
    group_reward: float


_Ending = tuple[Agent, Records, _Record]


class Episodes:
    """These are the episodes in progress in one process. `seats` may bound a group, by team and role."""

    def __init__(self, seats: Mapping[tuple[int, str], int] | None = None) -> None:
        self._seats = seats
        self._agents: dict[int, Agent] = {}
        self._groups: dict[tuple[int, int], Episode] = {}

    def drop(self) -> list[Episode]:
        """Forget the episodes in progress, and list them. A reset ends them without a record."""
        dropped = list(dict.fromkeys(agent.episode for agent in self._agents.values()))
        self._agents, self._groups = {}, {}
        return dropped

    def read(self, report: Report) -> Reading:
        """An agent may end and begin again in one report, in either order on the wire, so ends come first."""
        reading = Reading([], [], [], [], [], [])
        endings: dict[Episode, list[_Ending]] = defaultdict(list)
        deciders: list[list[_Record]] = []
        for records in report.records:
            columns = records.agent, records.group, records.reward, records.group_reward
            rows = map(_Record, count(), *(each.tolist() for each in columns))
            deciders.append([])
            for row, done in zip(rows, records.done.tolist(), strict=True):
                if not done:
                    deciders[-1].append(row)
                elif agent := self._agents.pop(row.agent, None):  # Or else it never decided.
                    self._pay(reading, agent, row)
                    del agent.episode.members[agent.behaviour.name, agent.place]
                    endings[agent.episode].append((agent, records, row))
        for episode, last in endings.items():
            if not episode.members:
                self._end(reading, episode, last)
        known = self._agents.get
        for row in chain(*deciders):  # No action has earned the reward of an agent's first record.
            if (row.reward or row.group_reward) and (agent := known(row.agent)):
                self._pay(reading, agent, row)
        for records, own in zip(report.records, deciders, strict=True):
            reading.deciding.append([known(row.agent) or self._join(reading, records, row) for row in own])
        return reading

    def _pay(self, reading: Reading, agent: Agent, row: _Record) -> None:
        """Every member reports the group's reward at its own time, and the first to do so is believed."""
        if row.reward:
            reading.rewards.append((agent, row.reward))
        episode, agent.group_return = agent.episode, agent.group_return + row.group_reward
        if row.group_reward and (news := agent.group_return - episode.group_return):
            reading.group_rewards.append((episode, news))
            episode.group_return = agent.group_return

    def _end(self, reading: Reading, episode: Episode, last: list[_Ending]) -> None:
        """Unless the game states the outcome, it is the sign of the last reward plus the group's."""
        outcomes = (float(each.outcome[row.place]) for _, each, row in last if each.outcome is not None)
        stated = [outcome for outcome in outcomes if not math.isnan(outcome)]
        episode.cut_off = [
            (agent, each.observation[row.place]) for agent, each, row in last if each.cut_short[row.place]
        ]
        episode.cut_short = bool(episode.cut_off) and not stated
        total = sum(stated or [row.reward + row.group_reward for *_, row in last])
        episode.sign = 0 if episode.cut_short else (total > 0) - (total < 0)
        self._groups.pop((episode.team, episode.group), None)
        reading.ended.append(episode)

    def _join(self, reading: Reading, records: Records, row: _Record) -> Agent:
        behaviour, group = records.behaviour, row.group
        team, role = behaviour.team, behaviour.name
        episode = self._groups.get((team, group))
        place = next(n for n in count() if (role, n) not in episode.members) if episode else 0
        if episode is None or (self._seats is not None and place >= self._seats.get((team, role), 1)):
            episode, place = Episode(team, NO_GROUP if episode else group, spare=episode is not None), 0
            reading.begun.append(episode)
            if episode.group != NO_GROUP:
                self._groups[team, group] = episode
        agent = Agent(episode, behaviour, place, episode.group_return)
        self._agents[row.agent] = episode.members[role, place] = agent
        reading.joined.append(agent)
        return agent
