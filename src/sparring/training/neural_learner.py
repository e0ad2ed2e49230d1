"""A neural learner plays games against its opponents, and an algorithm improves its networks from them."""

import numpy as np

from sparring import user_code
from sparring.algorithms.algorithm import Weights, first_weights
from sparring.algorithms.warmup import freedom
from sparring.compiling import new_key
from sparring.demonstrations.store import Examples
from sparring.policies.network import make_networks
from sparring.policies.weights import Tensors, from_tensors, to_tensors
from sparring.runs.checkpoints import Checkpoint
from sparring.training.config.imitation import examples_for_update
from sparring.training.config.setup import Setup
from sparring.training.evaluation.scoring import scored
from sparring.training.jobs.engine_games import EngineGames
from sparring.training.jobs.hosted_games import HostedGames
from sparring.training.jobs.tasks import Task
from sparring.training.jobs.updates import CompiledGames, TrainingGames, UpdateInputs
from sparring.training.learner import Learner, Update
from sparring.training.objective import Objective
from sparring.training.opponents import Opponents
from sparring.training.population import Population
from sparring.training.schemes.matchmakers import Vector


class NeuralLearner(Learner):
    """This learner plays games to train a network for each role. A failed update changes no weight."""

    _weights: Weights
    _published: tuple[Weights | None, Tensors] = None, {}

    def __init__(self, setup: Setup, population: Population, name: str) -> None:
        super().__init__(setup, population, name)
        self._opponents = Opponents(setup, population, name)
        self._objective = Objective(setup.experiment, setup.spec)
        self._games = _training_games(setup, self.placement.teams, population.dispatcher.workers)

    def weights(self) -> Tensors:
        """The answer is kept until the next update, since every other learner may ask for it."""
        if self._published[0] is not self._weights:
            self._published = self._weights, to_tensors(self._setup.algorithm.published(self._weights))
        return self._published[1]

    def playing_weights(self) -> Tensors:
        return to_tensors(self._weights.networks)

    def start(self, weights: Tensors | None, random: np.random.Generator) -> None:
        setup, shape = self._setup, (self._setup.spec, self.placement.roles, self._setup.experiment.network)
        networks = make_networks(*shape, new_key(random)) if weights is None else self._networks(weights)
        self._weights = first_weights(setup.algorithm, setup.spec, networks, new_key(random))
        for part in (self._games, self._opponents, self._results):
            part.reset()

    def enter_stage(self) -> None:
        self._games.reset()
        super().enter_stage()

    def _improve(self, opponents: list[Vector], progress: float, random: np.random.Generator) -> Task[Update]:
        stage, teams, before = self._stage, self.placement.teams, self._games.running
        values = self._setup.experiment.at(progress) | self._objective.at(progress)
        if warmup := getattr(self._setup.experiment.training, "warmup", 0):
            values["freedom"] = freedom(self.record.steps, warmup)
        numbers = stage.numbers(values, teams)._replace(examples=self._examples(random))
        draw = self._opponents.prepare(opponents, stage.homes(self.name, teams), before)
        inputs = UpdateInputs(self.name, stage.index, self._opponents.weights, draw, numbers)
        self._weights, ended, losses = yield from self._games.play_and_learn(self._weights, inputs, random)
        losses |= self._objective.adapt(losses, values)
        results = ended.where(ended.rated)
        update = Update(
            results,
            scored(self._population.state, stage, results),
            self._opponents.ids()[results.seating],
            results.home_mean(self._setup.spec, results.utility),
            losses | {"learning_rate": float(numbers.settings["learning_rate"])},
            ended,
            self._games.infos,
        )
        self.shares = self._opponents.settle(ended, before, self._games.running)
        self._objective.note(ended)
        self._note_results(update)
        return update

    def _examples(self, random: np.random.Generator) -> dict[str, Examples] | None:
        (trained, _), recorded = self._stage.roles[self.name], self._setup.demonstrations
        own = {role: recorded[role] for role in trained if role in recorded}
        return examples_for_update(self._setup.experiment, own, random)

    def _note_results(self, update: Update) -> None:
        size = len(self.history)  # On a worker, others may have been frozen meanwhile.
        for opponent, points in update.points_against(but=self.id):
            self._results.add(opponent, points)
        if requalify := getattr(self.matchmaker, "requalify", None):
            wins = np.bincount(update.opponents.ravel(), update.scores.margins.ravel().clip(0), size)
            for names in filter(None, dict.fromkeys(self.placement.opponents.values())):
                past = self._population.snapshots(self._population.learners[name] for name in names)
                evidence = self.history.of(past), wins[past], self._opponents.drawn_at[past]
                self._results.quality[past] = user_code.call(requalify, *evidence)

    def save(self) -> dict[str, Tensors]:
        return super().save() | {
            "learner": to_tensors(self._weights, "weights.") | self._games.save(),
            "matchmaking": self._opponents.save() | self._results.save(),
            "objective": self._objective.saved,
        }

    def _restore(self, checkpoint: Checkpoint) -> None:
        super()._restore(checkpoint)
        saved, matchmaking = checkpoint.part(self.name, "learner"), checkpoint.part(self.name, "matchmaking")
        self._weights = from_tensors(self._weights, saved, "The checkpoint", "weights.")
        self._games.restore(saved)
        self._opponents.restore(matchmaking)
        self._results.restore(matchmaking)
        self._objective.saved |= checkpoint.part(self.name, "objective")


def _training_games(setup: Setup, teams: tuple[int, ...], workers: int) -> TrainingGames:
    if setup.engine:
        return EngineGames(setup.engine, teams, setup.experiment.training.steps_per_update)
    home = np.resize(np.roll(np.array(teams, np.int32), 1), setup.games)
    if setup.hosted:
        shards = min(max(1, workers // len(setup.placements)), setup.games)
        return HostedGames(setup, np.array_split(home, shards))
    bots = (setup.baselines[name] for name in setup.experiment.opponents.fixed)
    return CompiledGames(home, stay=any(hasattr(bot, "apart") for bot in bots))
