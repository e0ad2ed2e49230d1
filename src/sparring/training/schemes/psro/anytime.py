"""Anytime PSRO (McAleer et al. 2022): the mixture of members learns too, against the learner's response.

It moves by exponential weights, σ ← σ exp(η u), where u is each member's payoff against the response.
Its average over a response's updates is the answer, which is the least exploitable mixture in the limit.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from sparring.training.schemes.matchmakers import Vector
from sparring.training.schemes.psro.sequential import PSRO, opposite

if TYPE_CHECKING:
    from sparring.training.learner import Learner, Restart


class AnytimePSRO(PSRO):
    solver, needs_zero_sum, oracle_updates = "nash", True, 100

    @property
    def mixtures(self) -> dict[str, Vector]:
        """Each learner's latest σ."""
        return self.state.setdefault("mixture", {})

    @property
    def totals(self) -> dict[str, Vector]:
        """Each learner's sum of σ over the updates of its response so far."""
        return self.state.setdefault("total", {})

    def new_target(self, learner: Learner) -> Vector:
        """The mixture starts evenly, and goes on if the other side's freezing has left its members alone."""
        members = self.population.members_on(opposite(learner))[: self.level(learner)]
        if learner.name in self.totals and np.count_nonzero(self.totals[learner.name]) == len(members):
            return self.mixtures[learner.name]
        self.totals.pop(learner.name, None)
        return self.population.mixture(members)

    def after_update(self, learner: Learner) -> None:
        population, name = self.population, learner.name
        mixture = population.padded(self.target(learner))
        members = np.flatnonzero(mixture)
        self.totals[name] = population.padded(self.totals.get(name, np.zeros(0))) + mixture
        population.payoffs.refresh(learner.id)
        if population.payoffs.request(np.array([learner.id]), members):
            payoffs = population.payoffs.table.mean[members, learner.id]
            logits = np.log(mixture[members]) + self.settings.eta * payoffs
            weights = np.exp((logits - logits.max()).clip(-30))
            self.targets[name] = self.mixtures[name] = population.mixture(members, weights)
        super().after_update(learner)

    def restart(self, learner: Learner, random: np.random.Generator) -> Restart:
        if learner.name in self.totals:
            self.state.setdefault("answer", {})[str(opposite(learner))] = self.totals.pop(learner.name)
        return super().restart(learner, random)

    def answer(self) -> Vector:
        population, totals = self.population, self.state.get("answer", {})
        first = {side: population.mixture(population.members_on(side)[:1]) for side in population.sides}
        return np.sum([population.padded(totals.get(str(side), first[side])) for side in first], axis=0)
