"""The two ways in which a learner improves: by playing games, or by reading the game's tree."""

from typing import NamedTuple, Protocol

import numpy as np

from sparring.algorithms.settings import PlayingSettings
from sparring.exact import values
from sparring.metagame.scoring import Scores, Scoring
from sparring.playing.table import Results
from sparring.policies.weights import Tensors
from sparring.runs.checkpoints import Checkpoint
from sparring.training.config.experiment import Experiment
from sparring.training.config.setup import Setup
from sparring.training.config.stages import Stage
from sparring.training.desk import Desk
from sparring.training.evaluation.payoffs import MetaGame
from sparring.training.jobs.tasks import Task, done
from sparring.training.jobs.updates import Here, OnRolloutWorkers, OnWorker, Practice
from sparring.training.matchmaking import Matchmaking
from sparring.training.objective import Objective
from sparring.training.population import Population
from sparring.training.schemes.contract import Scheme
from sparring.training.schemes.matchmakers import History, Vector
from sparring.training.schemes.settings import NFSPSettings
from sparring.training.scorekeeping import scored


class Update(NamedTuple):
    """What one update did."""

    results: Results
    scores: Scores
    opponents: np.ndarray
    """[N, O] The contestant in each other team of each finished game."""
    utility: np.ndarray
    """The learner's, in each finished game; or from a tree, its one exact expectation."""
    metrics: dict[str, float]


class Engine(Protocol):
    def start(self, weights: Tensors | None, random: np.random.Generator) -> None:
        """Begin again from these weights, or from fresh ones."""

    def update(self, stage: Stage, progress: float, random: np.random.Generator) -> Task[Update]: ...

    def opponents(self) -> list[Vector]:
        """For each side that it faces, every contestant's share of its latest update."""

    def weights(self) -> Tensors: ...

    def record(self) -> History:
        """Its results against every contestant."""

    def save(self) -> dict[str, Tensors]:
        """Whatever it needs beside its weights, in named parts."""

    def restore(self, checkpoint: Checkpoint) -> None:
        """After `start`."""

    def abandon_games(self) -> None: ...


class Playing:
    """Draws opponents, plays them, and learns from the games."""

    def __init__(self, setup: Setup, name: str, population: Population, scheme: Scheme, workers: int) -> None:
        self._setup, self._name, self._part = setup, name, setup.cast.parts[name]
        self._desk = desk = Desk(setup, name)
        self._learner, self.matchmaking = desk.learner, Matchmaking(setup, desk, population, scheme)
        self._state = population.state
        self._objective = Objective(setup.experiment, setup.spec)
        self._practice: Practice = Here(desk)
        if workers:
            shards = max(1, workers // len(setup.cast.parts))
            self._practice = OnRolloutWorkers(desk, shards) if setup.hosted else OnWorker(desk)
        self.weights, self.record = desk.learner.published, self.matchmaking.history
        population.playing[name] = desk.learner.playing
        self.abandon_games = self._practice.abandon_games

    def start(self, weights: Tensors | None, random: np.random.Generator) -> None:
        self.abandon_games()
        self._desk.start(weights, random)
        self.matchmaking.forget()

    def opponents(self) -> list[Vector]:
        return self.matchmaking.shares

    def update(self, stage: Stage, progress: float, random: np.random.Generator) -> Task[Update]:
        values = _values(self._setup.experiment, self._desk.settings, progress) | self._objective.at(progress)
        numbers = stage.numbers(values, self._part.teams)
        before = self._practice.running()
        results, losses = yield from self._practice.update(
            stage, numbers, self.matchmaking.draw(before), random
        )
        scores = scored(self._state, stage, results)
        self.matchmaking.note(results, scores, before, self._practice.running())
        self._objective.note(results)
        metrics = losses | {"learning_rate": float(numbers.settings["learning_rate"])}
        opponents = self.matchmaking.contestants()[scores.of_others(results.seating)]
        return Update(
            results, scores, opponents, results.home_mean(self._setup.spec, results.utility), metrics
        )

    def save(self) -> dict[str, Tensors]:
        return {
            "learner": self._learner.save(),
            "matchmaking": self.matchmaking.saved,
            "objective": self._objective.saved,
        }

    def restore(self, checkpoint: Checkpoint) -> None:
        self._learner.restore(checkpoint.part(self._name, "learner"))
        self._objective.saved |= checkpoint.part(self._name, "objective")
        self.matchmaking.saved = {
            key: array.copy() for key, array in checkpoint.part(self._name, "matchmaking").items()
        }


def _values(experiment: Experiment, settings: PlayingSettings, progress: float) -> dict[str, float | None]:
    """The numbers of an update after this fraction of the horizon."""
    values, scheme = settings.at(progress), experiment.scheme
    if isinstance(scheme, NFSPSettings):
        values |= {"average_rate": scheme.learning_rate.at(progress), "recency": scheme.recency}
    if experiment.curiosity:
        values |= experiment.curiosity.at(progress)
    return values


class Oracle:
    """Moves a table towards the exact best response to its opponents: π ← (1 − r) π + r BR.

    The mixing is by reach, so r = 1 is the best response itself.
    """

    def __init__(
        self, setup: Setup, name: str, population: Population, scheme: Scheme, meta: MetaGame
    ) -> None:
        tree, layout = setup.stages[0].tree, setup.layout
        assert tree is not None
        assert layout is not None
        self._name, self._population, self._scheme, self._meta = name, population, scheme, meta
        self._tree, self._layout, part = tree, layout, setup.cast.parts[name]
        self._seats = [index for index, seat in enumerate(setup.spec.seats) if seat.team in part.teams]
        (self._away,) = part.opponents
        self._rate = setup.experiment.mixing.rate if setup.experiment.algorithm == "mixing" else 1.0
        self._weights: Tensors = {}
        self._shares: list[Vector] = []

    def start(self, weights: Tensors | None, random: np.random.Generator) -> None:
        """A fresh mixing oracle is random, as in the paper, and a fresh exact one is uniform."""
        legal = {seat: self._tree.legal[seat] for seat in self._seats}
        drawn = {
            seat: each * (random.random(each.shape) if self._rate < 1 else 1.0)
            for seat, each in legal.items()
        }
        self._weights = weights or self._layout.weights(
            {seat: p / p.sum(axis=1, keepdims=True) for seat, p in drawn.items()}
        )

    def update(self, stage: Stage, progress: float, random: np.random.Generator) -> Task[Update]:
        tree, shares = self._tree, self._scheme.shares(self._name, self._away, self.record())
        self._shares = [shares]
        opponents = [self._meta.strategies(tree, each) for each in np.flatnonzero(shares).tolist()]
        own, utilities = self._layout.strategies(self._weights), []
        for seat in self._seats:
            profile = [
                values.mix(tree, 1 - seat, [each[1 - seat] for each in opponents], shares[shares > 0])
            ] * 2
            profile[seat] = own[seat]
            response, _ = values.best_response(tree, profile, seat)
            mixed = (
                response
                if self._rate == 1
                else values.mix(tree, seat, [own[seat], response], [1 - self._rate, self._rate])
            )
            profile[seat] = own[seat] = mixed
            utilities.append(values.expected_returns(tree, profile)[seat])
        self._weights = self._layout.weights({seat: own[seat] for seat in self._seats})
        utility = float(np.mean(utilities))
        scores = (none := Results.none(tree.spec)).scored(tree.spec, Scoring())
        return done(Update(none, scores, scores.others, np.array([utility]), {"return": utility}))

    def opponents(self) -> list[Vector]:
        return self._shares

    def weights(self) -> Tensors:
        return self._weights

    def record(self) -> History:
        return History(np.full(len(self._population), 0.5), np.zeros(len(self._population)))

    def save(self) -> dict[str, Tensors]:
        return {}

    def restore(self, checkpoint: Checkpoint) -> None:
        """Its weights are all that it has."""

    def abandon_games(self) -> None:
        """It plays none."""
