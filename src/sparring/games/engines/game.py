"""Sparring holds an engine game as what a survey found, and the processes that play it.

Starting a build takes seconds, and the editor takes a person. So processes stay up from the survey on, serve
every learner and every rating in turn, and stop when the verb that opened them returns.
"""

import atexit
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from sparring.errors import GameError, InputError
from sparring.games.abilities import Abilities
from sparring.games.engines.instance import Instance
from sparring.games.engines.launching import Launch
from sparring.games.engines.link import Parameters
from sparring.games.engines.lockstep import Lockstep
from sparring.games.engines.outcomes import Referee
from sparring.games.engines.parameters import parameters, read_curricula
from sparring.games.engines.survey import Survey, random_play
from sparring.games.settings import GameSettings

_LONGEST_GAME = 10_000


class _Running(NamedTuple):
    """These are a game's processes, and what surveys of them have found under different settings."""

    identity: Hashable
    instances: list[Instance]
    surveys: dict[str, Survey]


_running: dict[str, _Running] = {}
_depth = 0


class Engine:
    """Opening the game starts its first process, and plays it at random for a moment."""

    abilities = Abilities()

    def __init__(self, settings: GameSettings) -> None:
        self.settings, self.launch = settings, Launch.of(settings)
        self.curricula = read_curricula(settings.args)
        self.lessons: Mapping[str, int] = {}
        """A run puts here the lesson that each parameter has reached. Otherwise it is the last."""
        self.steps = Counter[str]()
        """The processes have made so many steps of `training`, and so many of `evaluation`."""
        surveys, engine = self._processes().surveys, self.launch.settings
        if (key := repr((self.curricula, engine.survey, engine.cut_short))) not in surveys:
            surveys[key] = self._surveyed()
        self.survey = surveys[key]
        self.spec, self.referee = self.survey.spec(), self.survey.referee

    @property
    def instances(self) -> list[Instance]:
        return self._processes().instances

    @property
    def arenas(self) -> int:
        """The games in progress in all processes. Each of a team's agents without a group counts as one."""
        return max(self.survey.episodes.values()) * self.launch.settings.processes

    @property
    def games_in_a_process(self) -> int:
        running, size = self.survey.episodes, self.referee.episodes_in_a_game
        return min(running[team] // size(team) for team in running)

    @property
    def max_steps(self) -> int:
        """A game that is longer than this counts as endless."""
        return self.settings.max_steps or _LONGEST_GAME

    @cached_property
    def lockstep(self) -> Lockstep:
        return Lockstep(self)

    def parameters(self, process: int) -> Parameters:
        return parameters(self.curricula, self.lessons, self.launch.options(process).seed)

    def endless(self) -> GameError:
        return GameError(
            f"A game of {self.settings.name} had not ended after {self.max_steps:,} steps. Give it a step "
            "limit or, if it is only long, raise game.max_steps. With evaluation.games at 0, nobody is rated."
        )

    def _processes(self) -> _Running:
        launch, name = self.launch, self.launch.name
        if name in _running and _running[name].identity != launch.identity:
            _close([name])  # They may hold its port.
        if name not in _running:
            instances = [Instance(launch, number) for number in range(launch.settings.processes)]
            _running[name] = _Running(launch.identity, instances, {})
        return _running[name]

    def _surveyed(self) -> Survey:
        """A later lesson may bring other agents, so the first lessons and the last are both played."""
        launch = self.launch
        survey = Survey(launch.name, Referee(rates_cut_short=launch.settings.cut_short == "draw"))
        first = {name: 0 for name, lessons in self.curricula.items() if len(lessons) > 1}
        for lessons in [first, {}] if first else [{}]:
            values = parameters(self.curricula, lessons, launch.options(0).seed)
            survey.watch(random_play(self.instances[0], values, seed=0), launch.settings.survey)
        if (
            launch.engine == "godot"
            and launch.teams is None
            and len(survey.teams) == 1
            and survey.seems_contested
        ):
            raise InputError(
                f"The agents of {launch.name} seem to play each other, and the scene does not say who is on "
                "which team. Set game.teams to the places in an arena, as in [[0], [1]], or to together."
            )
        return survey


@contextmanager
def closing_engines() -> Iterator[None]:
    """Stop every engine's processes when the outermost of these blocks ends. It also decorates a verb."""
    global _depth
    _depth += 1
    try:
        yield
    finally:
        _depth -= 1
        if not _depth:
            _close(list(_running))


def _close(names: list[str]) -> None:
    for name in names:
        for instance in _running.pop(name).instances:
            instance.close()


atexit.register(lambda: _close(list(_running)))
