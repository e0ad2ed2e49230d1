"""Naive PSRO (McAleer et al. 2020): several learners each respond to the meta-strategy of all the members.

They do not know of each other, so they often find the same response.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from sparring.training.schemes.matchmakers import Vector
from sparring.training.schemes.psro.sequential import PSRO

if TYPE_CHECKING:
    from sparring.training.learner import Learner


class NaivePSRO(PSRO):
    parallel = True

    def new_target(self, learner: Learner) -> Vector:
        return self.solve_for(learner, self.answer_support())

    def may_freeze(self, learner: Learner) -> bool:
        return learner.name not in self.waiting

    def outdated_by_freezing(self, learner: Learner) -> Iterable[Learner]:
        """The others finish the response that they have begun."""
        return [learner]
