"""An engine announces a behaviour only with its first agent, so random play finds out what a game is."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sparring.errors import GameError, InputError
from sparring.games.actions import ActionLayout
from sparring.games.engines.episodes import Episode, Episodes, Reading
from sparring.games.engines.instance import Instance
from sparring.games.engines.link import Parameters, Report
from sparring.games.engines.outcomes import Referee
from sparring.games.spec import GameSpec, Role, Seat

_SECONDS, _FEWEST_STEPS = 10.0, 50
_WAIT_FOR_AN_END = 5
"""A survey goes on this many times as long while no episode has ended."""


class RandomStep(NamedTuple):
    report: Report
    reading: Reading
    dropped: list[Episode]
    """A failure of the game has ended these episodes, just before the report."""


def random_play(instance: Instance, parameters: Parameters, seed: int) -> Iterator[RandomStep]:
    """Reset the game, and play it at random for as long as steps are asked for."""
    episodes, random, layouts = Episodes(), np.random.default_rng(seed), {}
    instance.reset(parameters)
    while True:
        dropped = []
        while (report := instance.receive(lambda: None)) is None:
            dropped += episodes.drop()
        yield RandomStep(report, episodes.read(report), dropped)
        actions = []
        for behaviour, legal in ((each.behaviour, each.legal[~each.done]) for each in report.records):
            if behaviour not in layouts:
                layouts[behaviour] = ActionLayout.of(behaviour.action)
            shape = len(legal), layouts[behaviour].width
            actions.append(layouts[behaviour].sample(legal, random.random(shape, np.float32)).reshape(shape))
        instance.act(actions)


class Survey:
    """A survey holds what has been seen of one process. Teams go by the engine's own numbers."""

    def __init__(self, game: str, referee: Referee) -> None:
        self._game, self.referee = game, referee
        self._roles: dict[str, Role] = {}
        self.seats: Counter[tuple[int, str]] = Counter()
        """By team and role, this is the most agents that one group has had."""
        self.episodes: Counter[int] = Counter()
        """By team, this is the most episodes that have been in progress at once."""
        self.masked: set[str] = set()
        self._ends = self._opposed_ends = 0

    @property
    def teams(self) -> list[int]:
        return sorted(self.episodes)

    @property
    def seems_contested(self) -> bool:
        """Whether there have been winners, and each time with as many losers."""
        return 0 < self._opposed_ends == self._ends

    def watch(self, steps: Iterator[RandomStep], patience: int) -> None:
        """Watch until so many steps have shown nothing new, or a slow game has had its time."""
        running, quiet, deadline, has_ended = Counter[int](), 0, None, False
        for count, (report, reading, dropped) in enumerate(steps):
            deadline, known = (
                deadline or time.monotonic() + _SECONDS,
                (self.seats.total(), self.episodes.total()),
            )
            running.update(episode.team for episode in reading.begun)
            running.subtract(episode.team for episode in (*reading.ended, *dropped))
            self.episodes |= running
            self._note(report, reading)
            has_ended |= bool(reading.ended)
            quiet = quiet + 1 if known == (self.seats.total(), self.episodes.total()) else 0
            out_of_time = count >= _FEWEST_STEPS and time.monotonic() > deadline
            if out_of_time or quiet >= patience * (1 if has_ended else _WAIT_FOR_AN_END):
                return

    def spec(self) -> GameSpec:
        """The name leaves out the path, so that a policy from the editor can play a build."""
        if not self.seats:
            raise GameError(f"No agent of {self._game} asked for a decision. Has the scene any that do?")
        teams, roles = self.teams, dict(sorted(self._roles.items()))
        seats = [
            Seat(f"{role}_{team}_{place}", teams.index(team), role)
            for (team, role), size in sorted(self.seats.items())
            for place in range(size)
        ]
        name, contested = f"{self._game.partition(':')[0]}:{'+'.join(roles)}", len(teams) > 1
        facts: dict[str, Any] = {"turn_based": False, "truncates": True, "zero_sum": contested}
        return GameSpec(name, tuple(seats), tuple(roles.values()), stake=1.0 if contested else None, **facts)

    def _note(self, report: Report, reading: Reading) -> None:
        for agent in reading.joined:
            behaviour = agent.behaviour
            role, key = (
                Role(behaviour.name, behaviour.observation, behaviour.action),
                (behaviour.team, behaviour.name),
            )
            if self._roles.setdefault(role.name, role) != role:
                raise InputError(
                    f"In {self._game}, agents of the behaviour {role.name} differ in their sensors or "
                    "actions. Give each kind of agent a name of its own."
                )
            self.seats[key] = max(self.seats[key], agent.place + 1)
        self.masked |= {each.behaviour.name for each in report.records if not each.legal[~each.done].all()}
        if signs := Counter(episode.sign for episode in reading.ended if episode.sign):
            self._ends, self._opposed_ends = self._ends + 1, self._opposed_ends + (signs[1] == signs[-1])
            self.referee.judge(reading.ended, self.teams, 0)  # It learns how many episodes make a game.
