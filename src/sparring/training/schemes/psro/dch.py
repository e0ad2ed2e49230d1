"""Deep cognitive hierarchies (Lanctot et al. 2017): a pipeline whose levels never stop training.

Freezing only takes a snapshot, and the answer mixes the newest snapshot of each level.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from sparring.training.schemes.psro.meta_solver import Policies
from sparring.training.schemes.psro.pipeline import PipelinePSRO

if TYPE_CHECKING:
    from sparring.training.learner import Learner, Restart


class DCH(PipelinePSRO):
    def levels(self, side: int) -> np.ndarray:
        learners = [learner.id for learner in self.population.learners_on(side)]
        return np.append(self.population.members_on(side)[:1], learners)

    def may_freeze(self, learner: Learner) -> bool:
        return True

    def progress(self, learner: Learner) -> float:
        return self.population.progress

    def restart(self, learner: Learner, random: np.random.Generator) -> Restart:
        self.request_payoffs()
        return "itself"

    def answer_support(self) -> Policies:
        population = self.population
        return {
            side: np.concatenate([population.snapshots([each])[-1:] for each in population.learners_on(side)])
            for side in population.sides
        }
