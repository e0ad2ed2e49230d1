"""A learner that solves the game's tree by CFR, in every seat at once."""

import math

import numpy as np

from sparring.exact import values
from sparring.exact.cfr import CFR
from sparring.policies.weights import Tensors
from sparring.runs.checkpoints import Checkpoint
from sparring.training.config.setup import Setup
from sparring.training.jobs.tasks import Task, done
from sparring.training.learner import Learner, Update
from sparring.training.population import Population
from sparring.training.schemes.matchmakers import Vector


class Solver(Learner):
    """A solver publishes CFR's average strategy as a table, and is done when that first meets the target."""

    def __init__(self, setup: Setup, population: Population, name: str) -> None:
        super().__init__(setup, population, name)
        assert setup.layout is not None
        self._layout, self._target = setup.layout, setup.experiment.cfr.target

    def weights(self) -> Tensors:
        return self._weights

    def start(self, weights: Tensors | None, random: np.random.Generator) -> None:
        tree, (first, *others) = self._layout.tree, self._layout.rows
        # Seats that share all their rows get one strategy. Only between two rivals does either's own do.
        is_shared = len(tree.spec.roles) == 1 and all(np.array_equal(first, each) for each in others)
        are_rivals = tree.spec.num_seats == 2 and tree.spec.zero_sum
        self._cfr, self._least = CFR(tree, self._layout.rows, is_shared and not are_rivals), math.inf
        self._weights = weights or self._average()

    def _improve(self, opponents: list[Vector], progress: float, random: np.random.Generator) -> Task[Update]:
        """The figure is of the table as it is stored, whose rounding and shared rows count too."""
        self._cfr.iterate(self.steps_per_update)
        self._weights, tree = self._average(), self._layout.tree
        profile = list(self._layout.strategies(self._weights).values())
        found, state = values.nash_conv(tree, profile) / len(profile), self._population.state
        state.exploitability, state.evaluated_at = found, None
        self.is_done = found <= self._target < self._least  # A resume goes on past a target that is met.
        self._least = min(self._least, found)
        return done(Update.without_games(tree.spec, np.zeros(0), {"exploitability": found}))

    def _average(self) -> Tensors:
        return self._layout.weights(dict(enumerate(self._cfr.average())))

    def save(self) -> dict[str, Tensors]:
        return super().save() | {"cfr": self._cfr.save() | {"least": np.asarray(self._least)}}

    def _restore(self, checkpoint: Checkpoint) -> None:
        super()._restore(checkpoint)
        self._cfr.restore(saved := checkpoint.part(self.name, "cfr"))
        self._least = float(saved["least"])
