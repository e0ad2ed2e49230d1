"""A learner that reads the game's tree in place of playing games."""

import numpy as np

from sparring.exact import values
from sparring.exact.tree import Strategy, Tree
from sparring.policies.weights import Tensors
from sparring.training.config.setup import Setup
from sparring.training.jobs.tasks import Task, done
from sparring.training.learner import Learner, Update
from sparring.training.population import PolicyId, Population
from sparring.training.schemes.matchmakers import Vector


class Oracle(Learner):
    """An oracle moves a table towards the exact best response to its opponents: π ← (1 − r) π + r BR.

    The mixing is by reach, so r = 1 is the best response itself.
    """

    def __init__(self, setup: Setup, population: Population, name: str) -> None:
        super().__init__(setup, population, name)
        assert setup.layout is not None
        self._tree, self._layout = setup.layout.tree, setup.layout
        self._seats = np.flatnonzero(np.isin(setup.spec.teams, self.placement.teams)).tolist()
        self._rate = setup.experiment.mixing.rate if setup.experiment.algorithm == "mixing" else 1.0
        self._weights: Tensors = {}

    def weights(self) -> Tensors:
        return self._weights

    def tabulate(self, tree: Tree, weights: Tensors) -> dict[int, Strategy]:
        return self._layout.strategies(weights)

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
        tree, rate = self._tree, self._rate
        mixed = [self._population.strategies(tree, PolicyId(int(i))) for i in np.flatnonzero(shares)]
        own, utilities = self._layout.strategies(self._weights), []
        for seat in self._seats:
            profile = [values.mix(tree, 1 - seat, [each[1 - seat] for each in mixed], shares[shares > 0])] * 2
            profile[seat] = own[seat]
            response, _ = values.best_response(tree, profile, seat)
            if rate < 1:
                response = values.mix(tree, seat, [own[seat], response], [1 - rate, rate])
            profile[seat] = own[seat] = response
            utilities.append(values.expected_returns(tree, profile)[seat])
        self._weights = self._layout.weights({seat: own[seat] for seat in self._seats})
        utility = float(np.mean(utilities))
        return done(Update.without_games(tree.spec, np.array([utility]), {"return": utility}))
