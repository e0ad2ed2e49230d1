"""The two ways in which a learner improves: by playing games, or by reading the game's tree."""

from typing import NamedTuple, Protocol

import numpy as np

from sparring.exact import values
from sparring.learners.algorithm import Algorithm, Plan
from sparring.learners.averaging import Averaging
from sparring.learners.curiosity import Curious
from sparring.learners.learner import Learner
from sparring.learners.off_policy import DoubleDQN, OffPolicy, SoftActorCritic
from sparring.learners.ppo import PPO
from sparring.learners.settings import DQNSettings, PlayingSettings, ReplaySettings
from sparring.playing.referee import new_key
from sparring.playing.table import Results
from sparring.policies.network import make_networks, outline_networks
from sparring.policies.weights import Tensors, from_tensors
from sparring.runs.checkpoints import Checkpoint
from sparring.training.matchmakers import History
from sparring.training.matchmaking import Matchmaking
from sparring.training.metagame import MetaGame
from sparring.training.population import Population
from sparring.training.schemes.contract import Scheme
from sparring.training.schemes.settings import NFSPSettings
from sparring.training.settings import Experiment
from sparring.training.setup import Setup
from sparring.training.stages import Stage


class Update(NamedTuple):
    """What one update did."""

    results: Results
    opponents: np.ndarray
    """The contestant that each finished game was scored against."""
    utility: np.ndarray
    """The learner's, in each finished game; or from a tree, its one exact expectation."""
    metrics: dict[str, float]


class Engine(Protocol):
    def start(self, weights: Tensors | None, random: np.random.Generator) -> None:
        """Begin again from these weights, or from fresh ones."""

    def update(self, stage: Stage, progress: float, random: np.random.Generator) -> Update: ...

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

    def __init__(self, setup: Setup, name: str, population: Population, scheme: Scheme) -> None:
        self._setup, self._name, self._part = setup, name, setup.cast.parts[name]
        settings = setup.experiment.training
        assert isinstance(settings, PlayingSettings)
        self._settings, self._algorithm = settings, _algorithm(setup.experiment)
        self._learner = Learner(setup.spec, self._algorithm, setup.games, self._part.teams)
        self.matchmaking = Matchmaking(setup, name, population, scheme)
        self.weights, self.record = self._learner.published, self.matchmaking.history
        self.abandon_games = self._learner.abandon_games

    def start(self, weights: Tensors | None, random: np.random.Generator) -> None:
        shape = self._setup.spec, self._part.roles, self._setup.experiment.network
        networks = (
            make_networks(*shape, new_key(random))
            if weights is None
            else from_tensors(outline_networks(*shape), weights, "A policy")
        )
        self._learner.start(networks, random)
        self.matchmaking.forget()

    def update(self, stage: Stage, progress: float, random: np.random.Generator) -> Update:
        values = _values(self._setup.experiment, self._settings, progress)
        before, numbers = self._learner.running(), stage.numbers(values, self._part.teams)
        plan = Plan(self._setup.spec, self._settings.length, self._algorithm, *stage.roles[self._name])
        opposition = self.matchmaking.opposition(before)
        results, losses = self._learner.update(stage.game, plan, numbers, opposition, random)
        self.matchmaking.note(results, before, self._learner.running())
        metrics = losses | {"learning_rate": float(numbers.settings["learning_rate"])}
        opponents = self.matchmaking.contestants()[results.opponent]
        return Update(results, opponents, results.home_mean(self._setup.spec, results.utility), metrics)

    def save(self) -> dict[str, Tensors]:
        return {"learner": self._learner.save(), "matchmaking": self.matchmaking.saved}

    def restore(self, checkpoint: Checkpoint) -> None:
        self._learner.restore(checkpoint.part(self._name, "learner"))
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
    if experiment.shaping:
        values["shaping"] = experiment.shaping.at(progress)
    return values


def _algorithm(experiment: Experiment) -> Algorithm:
    settings, scheme = experiment.training, experiment.scheme
    algorithm: Algorithm
    if isinstance(settings, ReplaySettings):
        rule = (
            DoubleDQN(settings.temperature)
            if isinstance(settings, DQNSettings)
            else SoftActorCritic(experiment.network)
        )
        algorithm = OffPolicy(rule, settings.capacity, settings.gradient_steps, settings.minibatch)
    else:
        algorithm = PPO(experiment.ppo.epochs, experiment.ppo.minibatch, experiment.ppo.normalise_advantages)
    if curiosity := experiment.curiosity:
        algorithm = Curious(algorithm, curiosity.hidden, curiosity.gradient_steps)
    if isinstance(scheme, NFSPSettings):
        return Averaging(algorithm, scheme.capacity, scheme.gradient_steps, scheme.minibatch)
    return algorithm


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

    def update(self, stage: Stage, progress: float, random: np.random.Generator) -> Update:
        tree, shares = self._tree, self._scheme.shares(self._name, self._away, self.record())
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
        return Update(Results.none(tree.spec), np.zeros(0, int), np.array([utility]), {"return": utility})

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
