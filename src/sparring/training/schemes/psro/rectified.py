"""Rectified PSRO (Balduzzi et al. 2019), which differs from naive PSRO in what each learner responds to.

In naive PSRO every learner responds to the whole meta-strategy. Here each policy in its support gives one
target: the meta-strategy cut down to the policies that it beats or ties. Those targets are a generation.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from sparring.training.schemes.matchmakers import Vector
from sparring.training.schemes.psro.naive import NaivePSRO

if TYPE_CHECKING:
    from sparring.training.learner import Learner

_SUPPORT = 1e-4
_TIE = 1e-9


class RectifiedPSRO(NaivePSRO):
    """`state["jobs"]` holds the generation's targets that no learner has taken yet."""

    needs_zero_sum = needs_shared_population = True

    def meta_strategy(self, learner: Learner) -> Vector:
        target, self.state["jobs"] = self.state["jobs"][0], self.state["jobs"][1:]
        return target

    def turns(self, learners: list[Learner]) -> list[Learner]:
        """The learners share out a generation's targets, and the next generation waits for the last one."""
        if not (self.targets or len(self.state.get("jobs", ()))):
            members = self.population.members
            if not self.population.payoffs.request(members, members):
                return []
            self.state["jobs"] = self._generation()
        for learner in learners:
            if len(self.state["jobs"]):
                self.target(learner)
        return [learner for learner in learners if learner.name in self.targets]

    def _generation(self) -> np.ndarray:
        (strategy,) = self.meta_solver.solve(self.population, self.answer_support()).values()
        payoffs = self.population.payoffs.table.mean
        lead = np.nan_to_num(payoffs - payoffs.T)
        targets = strategy * (lead[strategy > _SUPPORT] >= -_TIE)
        return targets / targets.sum(axis=1, keepdims=True)
