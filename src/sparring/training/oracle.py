"""A learner that reads the game's tree in place of playing games."""

import numpy as np

from sparring.policies.weights import Tensors
from sparring.training.config.setup import Setup
from sparring.training.jobs.responses import Respond
from sparring.training.jobs.tasks import Request, Task
from sparring.training.learner import Learner, Update
from sparring.training.population import Population
from sparring.training.schemes.matchmakers import Vector


class Oracle(Learner):
    """An oracle moves a table towards the exact best response to its opponents, or all the way to it."""

    def __init__(self, setup: Setup, population: Population, name: str) -> None:
        super().__init__(setup, population, name)
        assert setup.layout is not None
        self._tree, self._layout = setup.layout.tree, setup.layout
        self._seats = np.flatnonzero(np.isin(setup.spec.teams, self.placement.teams)).tolist()
        self._rate = setup.experiment.mixing.rate if setup.experiment.algorithm == "mixing" else 1.0
        self._weights: Tensors = {}

    def weights(self) -> Tensors:
        return self._weights

    def start(self, weights: Tensors | None, random: np.random.Generator) -> None:
        """A fresh mixing oracle is random, as in the paper, and a fresh exact one is uniform."""
        fresh = {}
        for seat in self._seats:
            legal = self._tree.legal[seat]
            drawn = legal * (random.random(legal.shape) if self._rate < 1 else 1.0)
            fresh[seat] = drawn / drawn.sum(axis=1, keepdims=True)
        self._weights = weights or self._layout.weights(fresh)

    def _improve(self, opponents: list[Vector], progress: float, random: np.random.Generator) -> Task[Update]:
        self.shares = (shares,) = opponents
        against = {seat: self._population.mixed_plan(self._tree, 1 - seat, shares) for seat in self._seats}
        job = Respond(self._weights, against, self._rate)
        ((self._weights, utility),) = yield [Request(job, f"train {self.name}", "learner")]
        return Update.without_games(self._tree.spec, np.array([utility]), {"return": utility})
