"""All that changes as a run trains. A checkpoint is a copy of it."""

import numpy as np

from sparring.runs.checkpoints import SHARED, Checkpoint
from sparring.runs.folder import RunFolder
from sparring.runs.records import LearnerRecord, Position, RunState
from sparring.training.config.hardware import mention_change
from sparring.training.config.setup import Setup
from sparring.training.config.stages import Stage
from sparring.training.imitator import Imitator
from sparring.training.jobs.tasks import Dispatcher
from sparring.training.learner import Learner
from sparring.training.neural_learner import NeuralLearner
from sparring.training.oracle import Oracle
from sparring.training.population import Population
from sparring.training.solver import Solver

_LEARNERS: dict[str, type[Learner]] = {"mixing": Oracle, "cfr": Solver, "imitation": Imitator}
"""The algorithms with these sections play no games."""


class TrainingState:
    """The state holds the population, with its learners, and the scheme.

    They are restored from the checkpoint, or else are new. Only then does `budget` matter.
    """

    def __init__(
        self,
        setup: Setup,
        folder: RunFolder,
        dispatcher: Dispatcher,
        checkpoint: Checkpoint | None = None,
        budget: int | None = None,
    ) -> None:
        self.setup, self.dispatcher, self.scheme = setup, dispatcher, setup.scheme
        saved = checkpoint or Checkpoint(_first_state(setup, budget), {})
        self.population = population = Population(setup, saved, folder, dispatcher)
        kind = _LEARNERS.get(setup.experiment.section, NeuralLearner)
        for name in saved.state.learners:
            population.learners[name] = learner = kind(setup, population, name)
            learner.begin(checkpoint)
        self.scheme.attach(population, saved.part(SHARED, "scheme"))

    @property
    def stage(self) -> Stage:
        return self.setup.stages[self.population.position.stage]

    def checkpoint(self) -> Checkpoint:
        """Its arrays are the live ones, so write it or read it before the next update."""
        population, answer = self.population, self.scheme.answer()
        if hardware := self.dispatcher.hardware:
            mention_change(population.state.hardware, hardware)
            population.state.hardware = hardware
        population.state.mixture = {}
        if answer is not None:
            odds = population.by_team(answer)[:, population.first_member :]
            odds /= odds.sum(axis=1, keepdims=True)
            drawn = np.flatnonzero(odds.any(axis=0))
            population.state.mixture = dict(zip(drawn.tolist(), odds.T[drawn].tolist(), strict=True))
        shared = {"scheme": self.scheme.save(), "payoffs": population.payoffs.save()}
        tensors = Checkpoint.named(SHARED, shared)
        for name, learner in population.learners.items():
            tensors |= Checkpoint.named(name, learner.save())
        return Checkpoint(population.state, tensors)


def _first_state(setup: Setup, budget: int | None) -> RunState:
    experiment, elo = setup.experiment, setup.experiment.evaluation.initial_elo
    learners = {
        name: LearnerRecord(header=setup.header(name), teams=placement.teams, elo=elo)
        for name, placement in setup.placements.items()
    }
    position = Position(budget=budget or int(experiment.steps), stage_name=experiment.stages[0].name)
    position.horizon = max(position.budget, int(experiment.steps))
    fixed = dict.fromkeys(experiment.opponents.fixed, elo)
    return RunState(position=position, learners=learners, guest_elo=fixed)
