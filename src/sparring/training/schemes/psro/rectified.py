"""Rectified PSRO (Balduzzi et al. 2019), which differs from naive PSRO in what each learner responds to.

A learner's target is the mixture that it trains against. In naive PSRO that is the whole meta-strategy. Here
each policy in its support gives a narrower target, and those targets together are a generation.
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
_QUEUE = "jobs"  # Checkpoints hold it under this name.


def rectified_targets(meta_strategy: Vector, payoffs: np.ndarray) -> np.ndarray:
    """Give a row for each policy in the support: the meta-strategy over those that it beats or ties."""
    lead = np.nan_to_num(payoffs - payoffs.T)
    targets = meta_strategy * (lead[meta_strategy > _SUPPORT] >= -_TIE)
    return targets / targets.sum(axis=1, keepdims=True)


class RectifiedPSRO(NaivePSRO):
    """A learner takes one target from the generation's queue, and keeps it until it is frozen."""

    needs_zero_sum = needs_shared_population = True

    def new_target(self, learner: Learner) -> Vector:
        target, self.state[_QUEUE] = self.state[_QUEUE][0], self.state[_QUEUE][1:]
        return target

    def turns(self, learners: list[Learner]) -> list[Learner]:
        """Only learners with a target train, and the next generation waits for the last of them."""
        if not (self.targets or len(self.state.get(_QUEUE, ()))):
            members, payoffs = self.population.members, self.population.payoffs
            if not payoffs.request(members, members):
                return []
            (meta_strategy,) = self.meta_solver.solve(self.population, {0: members}).values()
            self.state[_QUEUE] = rectified_targets(meta_strategy, payoffs.table.mean)
        for learner in learners:
            if len(self.state[_QUEUE]):
                self.target(learner)  # It takes a new one if it has none.
        return [learner for learner in learners if learner.name in self.targets]
