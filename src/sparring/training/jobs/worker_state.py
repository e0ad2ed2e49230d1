"""What a process keeps between jobs, so that each program is compiled once. None of it is the run's state."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from sparring.playing.referee import Referee
from sparring.playing.roster import gather
from sparring.playing.table import Results
from sparring.policies.files import StoredPolicy
from sparring.policies.weights import Tensors
from sparring.training import runtime
from sparring.training.bench import Bench
from sparring.training.config.experiment import Experiment
from sparring.training.config.setup import Setup, prepare
from sparring.training.desk import Desk
from sparring.training.schemes.settings import PSROSettings

OPPONENTS_AT_ONCE = 8
"""In one job for the payoff table."""


@dataclass(frozen=True)
class Games:
    """A job: games between frozen weights and the run's guests."""

    purpose: Literal["ratings", "payoffs"]
    stage: int
    weights: list[Tensors]
    entrants: np.ndarray
    """[N, P] A guest's number, or −1 − i for the i-th weights."""
    home: np.ndarray
    random: np.random.Generator

    def __call__(self, workshop: "Workshop") -> Results:
        return workshop.court(self.purpose).play(self)


class Court:
    """Keeps one set of `Players` for the whole run."""

    def __init__(self, setup: Setup, slots: int, guests: bool, width: int) -> None:
        roles = tuple(role.name for role in setup.spec.roles)
        self._stages, self._width = setup.stages, width
        self._bench = Bench(setup.spec, roles, setup.experiment.network, slots)
        entrants = list(setup.guests.values()) if guests else []
        self._roster = gather(entrants, setup.spec.num_teams, self._bench.stack)
        self._referee = Referee(setup.stages[0].game, width)

    def play(self, games: Games) -> Results:
        if self._referee.game is not (game := self._stages[games.stage].game):
            self.close()
            self._referee = Referee(game, self._width)
        for slot, weights in enumerate(games.weights):
            self._bench.put(slot, weights)
        seating = self._roster.seating(games.entrants, games.random)
        return self._referee.play(self._roster.players, seating, games.home, games.random).results

    def close(self) -> None:
        self._referee.close()


class Workshop:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._courts: dict[str, Court] = {}
        self._desks: dict[str, Desk] = {}

    def court(self, purpose: str) -> Court:
        if purpose not in self._courts:
            setup, scheme = self.setup, self.setup.experiment.scheme
            if purpose == "payoffs":
                assert isinstance(scheme, PSROSettings)
                court = Court(
                    setup, 1 + OPPONENTS_AT_ONCE, False, min(scheme.games, 64 if setup.hosted else 1024)
                )
            else:
                slots = 1 + setup.experiment.evaluation.rivals
                court = Court(setup, slots, True, min(setup.games, 32 if setup.hosted else 256))
            self._courts[purpose] = court
        return self._courts[purpose]

    def desk(self, learner: str) -> Desk:
        """With weights of the right shapes, which a job then replaces."""
        if learner not in self._desks:
            self._desks[learner] = Desk(self.setup, learner)
            self._desks[learner].start(None, np.random.default_rng(0))
        return self._desks[learner]

    def close(self) -> None:
        for court in self._courts.values():
            court.close()
        for desk in self._desks.values():
            desk.close()


def open_workshop(experiment: dict[str, Any], outside: dict[str, StoredPolicy]) -> Callable[[Any], Any]:
    """In a worker: a function that does a job, and also gives the seconds spent starting and compiling."""
    started = time.perf_counter()
    settings = Experiment.model_validate(experiment)
    game = settings.game.replace(workers=0) if settings.game.workers == "auto" else settings.game
    workshop = Workshop(prepare(settings.replace(game=game, callbacks=()), outside.__getitem__, trust=True))
    overhead = [time.perf_counter() - started]

    def work(job: Callable[[Workshop], Any]) -> tuple[Any, float]:
        with runtime.Compilations() as compilations:
            result = job(workshop)
        return result, compilations.take() + (overhead.pop() if overhead else 0.0)

    return work
