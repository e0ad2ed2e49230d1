"""Pipeline PSRO (McAleer et al. 2020): several levels train at once, each against all those below it.

A learner does not wait for the ones below to be frozen, so its target follows them as they move.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from sparring.training.schemes.psro.sequential import PSRO

if TYPE_CHECKING:
    from sparring.training.learner import Learner


class PipelinePSRO(PSRO):
    parallel = True

    def after_update(self, learner: Learner) -> None:
        """Now and then the learner's payoffs are measured again, and those above it get new targets."""
        population = self.population
        if learner.updates % self.settings.refresh == 0:
            population.payoffs.refresh(learner.id)
            level = self.level(learner)
            above = np.concatenate([self.levels(side)[level + 1 :] for side in population.sides])
            self.outdate(map(population.owner, above[above < population.first_member].tolist()))
        super().after_update(learner)
