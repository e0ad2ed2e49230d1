"""The episodes of all processes are laid out as rows of seats, so that one call can decide for every agent.

A row has room for one episode of each team, from one process. Those episodes need not be of one game, so
each team's seats begin and end by themselves. Rows are added if a process runs short of them.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sparring.errors import GameError
from sparring.games import spaces
from sparring.games.contract import Cutoff, View
from sparring.games.engines.episodes import Agent, Episode, Reading
from sparring.games.engines.link import Behaviour, Report, Statistic
from sparring.games.spec import GameSpec, Role

if TYPE_CHECKING:
    from jaxtyping import Bool, Float


class Finished(NamedTuple):
    """A finished episode lay in this row, with these totals."""

    row: int
    team: int
    returns: Float[np.ndarray, "S"]
    length: int


class Events(NamedTuple):
    """Events are what followed the last decisions. Only `begun` and `joined` are of new episodes."""

    reward: Float[np.ndarray, "G S"]
    finished: dict[Episode, Finished]
    """These episodes have ended, or have been dropped."""
    ended: list[tuple[int, list[Episode]]]
    """Each entry is a process, and the episodes that one of its reports ended."""
    cut_off: list[tuple[int, int, np.ndarray]]
    """Each entry is a row, a seat that a limit or a reset has stopped, and its last observation."""
    begun: list[tuple[int, Episode]]
    joined: list[tuple[int, int]]
    """A new agent has taken each of these rows and seats."""
    statistics: list[Statistic]


class _Places(NamedTuple):
    """A behaviour's agents have this role, and by their place in a group these seats and lanes."""

    role: Role
    seats: np.ndarray
    lanes: np.ndarray


class Rows:
    """`teams` has the engine's number for each team, and `process` the process of each row."""

    def __init__(self, spec: GameSpec, teams: list[int], process: np.ndarray) -> None:
        self._spec, self._teams, self.process = spec, teams, process
        self.members: Bool[np.ndarray, "P S"] = spec.teams == np.arange(spec.num_teams)[:, None]
        self.view = self._blank_view()
        self._taken = np.zeros((len(process), spec.num_teams), bool)
        self._length = np.zeros(self._taken.shape, int)
        self._returns = np.zeros((len(process), spec.num_seats), np.float32)
        self._row: dict[Episode, int] = {}
        self._places: dict[Behaviour, _Places] = {}
        self._asking: dict[int, list[tuple[str, np.ndarray, np.ndarray]]] = {}
        """For each of a process's latest records, these are the role, and its agents' rows and lanes."""

    def team_of(self, episode: Episode) -> int:
        return self._teams.index(episode.team)

    def row_of(self, episode: Episode) -> int:
        return self._row[episode]

    def deciding(self) -> Bool[np.ndarray, "G P"]:
        return self.view.acting @ self.members.T

    def no_events(self) -> Events:
        return Events(np.zeros_like(self._returns), {}, [], [], [], [], [])

    def decided(self) -> None:
        self._length += self.deciding()
        self.view.acting[:] = False

    def answer(self, process: int, actions: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        """Pick out of all the lanes' actions those that a process's latest report asked for."""
        return [
            actions[role][rows, lanes].reshape(len(rows), self._spec.role(role).layout.width)
            for role, rows, lanes in self._asking[process]
        ]

    def take_in(self, process: int, report: Report, reading: Reading, events: Events) -> None:
        """Add what a report meant to the events, and show the agents that are to decide."""
        events.statistics.extend(report.statistics)
        self._pay(reading, events)
        for episode in reading.ended:
            events.cut_off.extend(
                (self._row[episode], self._seat(one), seen) for one, seen in episode.cut_off
            )
            self._finish(episode, events)
        if reading.ended:
            events.ended.append((process, reading.ended))
        places = [self._places_of(records.behaviour) for records in report.records]
        for episode in reading.begun:
            self._row[episode] = self._free_row(process, self.team_of(episode))
            events.begun.append((process, episode))
        events.joined.extend((self._row[agent.episode], self._seat(agent)) for agent in reading.joined)
        self._asking[process] = []
        for records, agents, (role, *by_place) in zip(report.records, reading.deciding, places, strict=True):
            rows = np.array([self._row[each.episode] for each in agents], int)
            seats, lanes = (each[np.array([agent.place for agent in agents], int)] for each in by_place)
            deciding = slice(None) if len(agents) == len(records.done) else ~records.done
            self.view.acting[rows, seats] = True
            self.view.observation[role.name][rows, lanes] = records.observation[deciding]
            self.view.legal[role.name][rows, lanes] = records.legal[deciding]
            self._asking[process].append((role.name, rows, lanes))

    def drop(self, process: int, episodes: list[Episode], events: Events) -> None:
        """Cut off a process's episodes at what their agents last saw."""
        for episode in episodes:
            for agent in episode.members.values():
                row, (role, lane) = self._row[episode], self._spec.place(seat := self._seat(agent))
                events.cut_off.append((row, seat, self.view.observation[role][row, lane].copy()))
            self._finish(episode, events)
        self.view.acting[self.process == process] = False

    def cutoff(self, events: Events) -> Cutoff:
        blank = self._blank_view()
        for row, seat, observation in events.cut_off:
            role, lane = self._spec.place(seat)
            blank.acting[row, seat], blank.observation[role][row, lane] = True, observation
        return Cutoff(blank.acting, blank.observation)

    def _pay(self, reading: Reading, events: Events) -> None:
        for agent, reward in reading.rewards:
            place = self._row[agent.episode], self._seat(agent)
            events.reward[place] += reward
            self._returns[place] += reward
        for episode, reward in reading.group_rewards:
            row, shared = self._row[episode], self.members[self.team_of(episode)] * np.float32(reward)
            events.reward[row] += shared
            self._returns[row] += shared

    def _finish(self, episode: Episode, events: Events) -> None:
        row, team = self._row.pop(episode), self.team_of(episode)
        returns = self._returns[row] * self.members[team]
        events.finished[episode] = Finished(row, team, returns, int(self._length[row, team]))
        self._returns[row] -= returns
        self._taken[row, team], self._length[row, team] = False, 0

    def _free_row(self, process: int, team: int) -> int:
        own = self.process == process
        if not (free := own & ~self._taken[:, team]).any():
            self._add(process, 1 + int(own.sum()) // 2)  # Each new size has to be compiled.
            return self._free_row(process, team)
        self._taken[row := int(free.argmax()), team] = True
        return row

    def _add(self, process: int, count: int) -> None:
        self.process = np.append(self.process, [process] * count)
        size, old = len(self.process), self.view
        self._taken, self._length = padded(self._taken, size), padded(self._length, size)
        self._returns, self.view = padded(self._returns, size), self._blank_view()
        self.view.acting[:-count] = old.acting
        for role in old.observation:
            self.view.observation[role][:-count] = old.observation[role]
            self.view.legal[role][:-count] = old.legal[role]

    def _seat(self, agent: Agent) -> int:
        return int(self._places[agent.behaviour].seats[agent.place])

    def _places_of(self, behaviour: Behaviour) -> _Places:
        if behaviour not in self._places:
            spec, role = self._spec, Role(behaviour.name, behaviour.observation, behaviour.action)
            seats = np.array(spec.seats_of(role.name), int)
            lanes = np.flatnonzero(np.array(self._teams)[spec.teams[seats]] == behaviour.team)
            if role not in spec.roles or not len(lanes):
                raise GameError(
                    f"{spec.name} has a behaviour {role.name} on team {behaviour.team} that its first steps "
                    "did not show. Raise game.engine.survey."
                )
            self._places[behaviour] = _Places(role, seats[lanes], lanes)
        return self._places[behaviour]

    def _blank_view(self) -> Any:
        acting: Any = np.zeros((len(self.process), self._spec.num_seats), bool)
        view: Any = View(acting, {}, {})
        for role in self._spec.roles:
            lanes, seen = (len(acting), self._spec.lanes(role.name)), role.observation
            view.observation[role.name] = np.zeros((*lanes, seen.size), spaces.flat_dtype(seen))
            view.legal[role.name] = np.ones((*lanes, role.layout.mask_size), bool)
        return view


def padded(array: Any, rows: int) -> Any:
    """Add zeros for the rows that have been added since the array was made."""
    missing = rows - len(array)
    return np.pad(array, [(0, missing)] + [(0, 0)] * (array.ndim - 1)) if missing else array
