"""The episodes of all processes are laid out as rows of seats, so that one call can decide for every agent.

A row has room for one episode of each team, from one process. Those episodes need not be of one game, so
each team's seats begin and end by themselves. Rows are added if a process runs short of them.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sparring.errors import GameError
from sparring.games import spaces
from sparring.games.contract import Cutoff, View
from sparring.games.engines.episodes import Agent, Episode, Episodes, Reading
from sparring.games.engines.link import Behaviour, Report, Statistic

if TYPE_CHECKING:
    from jaxtyping import Bool, Float

    from sparring.games.engines.game import Engine

logger = logging.getLogger("sparring")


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


class Rows:
    """One user at a time has the rows. Between calls, each process waits for its agents' actions."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._spec, self._teams = engine, engine.spec, engine.survey.teams
        spec, processes = engine.spec, engine.launch.settings.processes
        self._episodes = [Episodes(engine.survey.seats) for _ in range(processes)]
        self._deciding: list[list[tuple[str, Any, Any]]] = [[] for _ in range(processes)]
        self._places: dict[Behaviour, tuple[np.ndarray, np.ndarray]] = {}
        self._row: dict[Episode, int] = {}
        self._had_spare = False
        self._release: Callable[[], None] | None = None
        self.members: Bool[np.ndarray, "P S"] = spec.teams == np.arange(spec.num_teams)[:, None]
        self.process = np.zeros(0, int)
        """Each row's process."""
        self.view: Any = self._blank_view(0)
        self._taken, self._length = np.zeros((0, spec.num_teams), bool), np.zeros((0, spec.num_teams), int)
        self._returns = np.zeros((0, spec.num_seats), np.float32)
        self._add(np.repeat(np.arange(processes), engine.arenas // processes))

    def claim(self, release: Callable[[], None] | None) -> bool:
        """Become the user, once the one before has been let to finish, and say whether that is a change."""
        before, self._release = self._release, release
        if before not in (None, release):
            before()
        return before != release or release is None

    def team_of(self, episode: Episode) -> int:
        return self._teams.index(episode.team)

    def row_of(self, episode: Episode) -> int:
        return self._row[episode]

    def deciding(self) -> Bool[np.ndarray, "G P"]:
        return self.view.acting @ self.members.T

    def drop(self, processes: Iterable[int]) -> Events:
        """Give up the episodes of these processes, which then wait for a reset."""
        events = self._no_events()
        for process in processes:
            self._drop(process, events)
        return events

    def reset(self, processes: list[int], interrupt: Callable[[], None]) -> Events:
        self.drop(processes)
        for process in processes:
            self._engine.instances[process].reset(self._engine.parameters(process))
        return self._receive(processes, interrupt)

    def step(
        self, actions: Mapping[str, np.ndarray], processes: list[int], interrupt: Callable[[], None]
    ) -> Events:
        """Send the actions, and wait until each of these processes asks for more."""
        flat = {role: np.reshape(each, (*each.shape[:2], -1)) for role, each in actions.items()}
        self._length += self.deciding()
        self.view.acting[:] = False
        instances = self._engine.instances
        for process in processes:
            instances[process].act([flat[role][rows, lanes] for role, rows, lanes in self._deciding[process]])
        return self._receive(processes, interrupt)

    def cutoff(self, events: Events) -> Cutoff:
        blank = self._blank_view(len(self.process))
        for row, seat, observation in events.cut_off:
            role, lane = self._spec.place(seat)
            blank.acting[row, seat], blank.observation[role][row, lane] = True, observation
        return Cutoff(blank.acting, blank.observation)

    def _receive(self, processes: list[int], interrupt: Callable[[], None]) -> Events:
        events, instances = self._no_events(), self._engine.instances
        for process in processes:
            while True:
                if (report := instances[process].receive(interrupt)) is None:
                    self._drop(process, events)
                    continue
                reading = self._episodes[process].read(report)
                self._close(process, reading, events)
                events.statistics.extend(report.statistics)
                if any(reading.deciding):
                    self._open(process, report, reading, events)
                    break
                roles = [self._role(each.behaviour).layout for each in report.records]
                instances[process].act([np.zeros((0, each.width), each.dtype) for each in roles])
        return events._replace(reward=padded(events.reward, len(self.process)))

    def _close(self, process: int, reading: Reading, events: Events) -> None:
        paid = [(self._row[agent.episode], self._seat(agent), reward) for agent, reward in reading.rewards]
        for episode, reward in reading.group_rewards:
            everyone = np.flatnonzero(self.members[self.team_of(episode)]).tolist()
            paid += [(self._row[episode], seat, reward) for seat in everyone]
        if paid:
            rows, seats, rewards = map(np.array, zip(*paid, strict=True))
            for totals in (events.reward, self._returns):
                np.add.at(totals, (rows, seats), rewards.astype(np.float32))
        for episode in reading.ended:
            events.cut_off.extend(
                (self._row[episode], self._seat(one), last) for one, last in episode.cut_off
            )
            self._finish(episode, events)
        if reading.ended:
            events.ended.append((process, reading.ended))

    def _open(self, process: int, report: Report, reading: Reading, events: Events) -> None:
        for agent in reading.joined:
            self._role(agent.behaviour)
        for episode in reading.begun:
            self._row[episode] = self._free_row(process, self.team_of(episode))
            events.begun.append((process, episode))
            if episode.spare and not self._had_spare:
                self._had_spare = True
                logger.warning(
                    "A group in %s has more agents than its first steps showed. The others learn as if each "
                    "were alone. To give them seats, raise game.engine.survey.",
                    self._engine.settings.name,
                )
        events.joined.extend((self._row[agent.episode], self._seat(agent)) for agent in reading.joined)
        self._deciding[process] = []
        for records, agents in zip(report.records, reading.deciding, strict=True):
            role, places = self._role(records.behaviour).name, np.array([each.place for each in agents], int)
            rows = np.array([self._row[each.episode] for each in agents], int)
            seats, lanes = (each[places] for each in self._places[records.behaviour])
            deciding = slice(None) if len(agents) == len(records.done) else ~records.done
            self.view.acting[rows, seats] = True
            self.view.observation[role][rows, lanes] = records.observation[deciding]
            self.view.legal[role][rows, lanes] = records.legal[deciding]
            self._deciding[process].append((role, rows, lanes))

    def _drop(self, process: int, events: Events) -> None:
        for episode in self._episodes[process].drop():
            for agent in episode.members.values():
                row, (role, lane) = self._row[episode], self._spec.place(seat := self._seat(agent))
                events.cut_off.append((row, seat, self.view.observation[role][row, lane].copy()))
            self._finish(episode, events)
        self.view.acting[self.process == process] = False

    def _finish(self, episode: Episode, events: Events) -> None:
        row, team = self._row.pop(episode), self.team_of(episode)
        returns = self._returns[row] * self.members[team]
        events.finished[episode] = Finished(row, team, returns, int(self._length[row, team]))
        self._returns[row] -= returns
        self._taken[row, team], self._length[row, team] = False, 0

    def _free_row(self, process: int, team: int) -> int:
        own = self.process == process
        if not (free := own & ~self._taken[:, team]).any():
            self._add(np.full(1 + own.sum() // 2, process))  # Each new size has to be compiled.
            return self._free_row(process, team)
        self._taken[row := int(free.argmax()), team] = True
        return row

    def _seat(self, agent: Agent) -> int:
        return int(self._places[agent.behaviour][0][agent.place])

    def _role(self, behaviour: Behaviour) -> Any:
        """Give a behaviour's role, having noted the seat and the lane of each of its places."""
        spec, name = self._spec, behaviour.name
        if behaviour not in self._places:
            role = spec.role(name) if (behaviour.team, name) in self._engine.survey.seats else None
            if role is None or (role.observation, role.action) != (behaviour.observation, behaviour.action):
                raise GameError(
                    f"{self._engine.settings.name} has a behaviour {name} on team {behaviour.team} that its "
                    "first steps did not show. Raise game.engine.survey."
                )
            seats = np.array(spec.seats_of(name))
            lanes = np.flatnonzero(spec.teams[seats] == self._teams.index(behaviour.team))
            self._places[behaviour] = seats[lanes], lanes
        return spec.role(name)

    def _no_events(self) -> Events:
        return Events(np.zeros_like(self._returns), {}, [], [], [], [], [])

    def _blank_view(self, rows: int) -> Any:
        spec, observation, legal = self._spec, dict[str, Any](), dict[str, Any]()
        for role in spec.roles:
            lanes = rows, spec.lanes(role.name)
            observation[role.name] = np.zeros(
                (*lanes, role.observation.size), spaces.flat_dtype(role.observation)
            )
            legal[role.name] = np.ones((*lanes, role.layout.mask_size), bool)
        acting: Any = np.zeros((rows, spec.num_seats), bool)
        return View(acting, observation, legal)

    def _add(self, processes: np.ndarray) -> None:
        self.process = np.append(self.process, processes)
        size, old = len(self.process), self.view
        self._taken, self._length, self._returns = (
            padded(x, size) for x in (self._taken, self._length, self._returns)
        )
        self.view = new = self._blank_view(size)
        for target, source in zip(
            (new.acting, *new.observation.values(), *new.legal.values()),
            (old.acting, *old.observation.values(), *old.legal.values()),
            strict=True,
        ):
            target[: len(source)] = source


def padded(array: Any, rows: int) -> Any:
    """Add zeros for the rows that have been added since the array was made."""
    return (
        array if len(array) == rows else np.pad(array, [(0, rows - len(array))] + [(0, 0)] * (array.ndim - 1))
    )
